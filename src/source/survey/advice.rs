//! The grants and indexes that are missing, as SQL.

use super::draft::Source;
use super::table::{Index, Table};
use crate::words::is_among;

pub fn grants<'a>(tables: impl IntoIterator<Item = &'a Table>, role: &str) -> Vec<String> {
    let both = |table: &Table| {
        [
            format!("grant usage on schema {} to {role};", table.schema_sql),
            format!("grant select on {} to {role};", table.sql),
        ]
    };
    distinct(tables.into_iter().flat_map(both))
}

pub fn indexes(sources: &[Source]) -> Vec<String> {
    let wanted = sources.iter().flat_map(|source| &source.queries).flat_map(|query| &query.indexes);
    let missing = wanted.filter(|(table, definition)| {
        !table.is_small()
            && !table.identity().is_empty()
            && !table.indexes.iter().any(|index| serves(index, definition))
    });
    distinct(missing.flat_map(|(table, definition)| statements(table, definition)))
}

/// Postgres cannot index a partitioned table concurrently, but adopts its partitions' indexes at no cost.
fn statements(table: &Table, definition: &str) -> Vec<String> {
    let definition = definition.split_whitespace().collect::<Vec<_>>().join(" ");
    let concurrently = |table: &String| format!("create index concurrently on {table} {definition};");
    match table.is_partitioned {
        true => table
            .partitions
            .iter()
            .map(concurrently)
            .chain([format!("create index on {} {definition};", table.sql)])
            .collect(),
        false => vec![concurrently(&table.sql)],
    }
}

/// Postgres rewrites what it is given, so indexes are compared by the names in them.
fn serves(index: &Index, definition: &str) -> bool {
    let leading = names(&index.leading);
    let (key, wanted_predicate) =
        definition.split_once(" where ").map_or((definition, None), |(key, predicate)| (key, Some(predicate)));
    let watched = names(wanted_predicate.unwrap_or(key));
    match &index.predicate {
        Some(predicate) => {
            wanted_predicate.is_some() && watched.first().is_some_and(|first| names(predicate).contains(first))
        }
        // A whole index cannot find the rows that differ from a value.
        None => {
            watched.starts_with(&leading)
                && !wanted_predicate.is_some_and(|wanted| wanted.contains("<>") || wanted.contains(" not in "))
        }
    }
}

/// The columns and functions in an expression, without its values, casts and key words.
fn names(expression: &str) -> Vec<String> {
    let outside_strings =
        expression.split('\'').step_by(2).collect::<Vec<_>>().join(" ").to_lowercase().replace("::", " :");
    let words = outside_strings.split(|letter: char| !letter.is_alphanumeric() && !"_:".contains(letter));
    let is_name = |word: &&str| {
        !word.is_empty() && !word.starts_with(':') && !is_among(word, "not interval at time zone without with")
    };
    words.filter(is_name).map(str::to_owned).collect()
}

fn distinct(lines: impl Iterator<Item = String>) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    lines.filter(|line| seen.insert(line.clone())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_index_serves_by_what_it_finds_not_by_its_spelling() {
        let rows = [
            ("id", None, "(id) where sent_at is null", false),
            ("sent_at", None, "(id) where sent_at is null", true),
            ("created_at", Some("sent_at IS NULL"), "(id) where sent_at is null", true),
            ("created_at", Some("sent_at IS NULL"), "(created_at)", false),
            ("id", Some("status::text = 'NEW'::text"), "(status, id)", false),
            ("status", None, "(status, id)", true),
            ("status", None, "(id) where status <> 'Handled'", false),
            ("COALESCE(sent_at, \"Made\")", None, "(coalesce(sent_at, \"Made\"))", true),
            ("sent_at", None, "(coalesce(sent_at, created_at))", false),
        ];
        for (leading, predicate, definition, expected) in rows {
            let index = Index { leading: leading.to_owned(), predicate: predicate.map(str::to_owned) };
            assert_eq!(serves(&index, definition), expected, "{leading} for {definition}");
        }
    }
}
