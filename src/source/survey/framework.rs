//! Recognises the frameworks that have presets, by their tables' columns.

use super::draft::{Origin, Query, Source};
use super::naming::noun;
use super::table::Table;
use crate::source::Kind;
use crate::source::preset::{self, Layout, Preset};
use crate::words::flat;
use regex::{Captures, Regex};
use serde::Deserialize;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::LazyLock;

#[expect(clippy::expect_used, reason = "the pattern is a constant, and the tests compile it")]
static STRING_OR_QUOTED_NAME: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"'[^']*'|"([^"]+)""#).expect("a valid pattern"));

#[derive(Deserialize)]
struct PresetQueries {
    queries: BTreeMap<String, PresetQuery>,
}

#[derive(Deserialize)]
struct PresetQuery {
    kind: Option<Kind>,
    sql: String,
}

/// One installation of a framework.
pub struct Installation<'a> {
    preset: Preset,
    layout: Layout,
    queries: BTreeMap<String, PresetQuery>,
    /// By placeholder.
    tables: BTreeMap<String, &'a Table>,
}

/// The best match first. Each table belongs to one at most.
pub fn recognise(tables: &[Table]) -> Result<Vec<Installation<'_>>, toml::de::Error> {
    let mut found: Vec<Installation> = Vec::new();
    loop {
        let free: Vec<_> = tables.iter().filter(|table| !found.iter().any(|known| known.owns(table))).collect();
        let matches = preset::ALL.iter().map(|preset| Installation::among(*preset, &free));
        let matches = matches.collect::<Result<Vec<_>, _>>()?.into_iter().filter(Installation::has_a_query);
        match matches.min_by_key(|found| (Reverse(found.tables.len()), found.layout.tables.len())) {
            Some(best) => found.push(best),
            None => return Ok(found),
        }
    }
}

/// The schema and the name of a preset's table.
pub fn usual_place(table: &preset::Table) -> (&str, &str) {
    table.usual.split_once('.').unwrap_or(("public", &table.usual))
}

fn has_columns(table: &Table, wanted: &preset::Table) -> bool {
    wanted.columns.iter().all(|name| table.columns.iter().any(|own| own.names[0] == flat(name)))
}

impl<'a> Installation<'a> {
    fn among(preset: Preset, free: &[&'a Table]) -> Result<Self, toml::de::Error> {
        let layout = preset.layout()?;
        let mut pairs = Vec::new();
        for (placeholder, wanted) in &layout.tables {
            for table in free.iter().filter(|table| has_columns(table, wanted)) {
                // Names tell apart tables with the same columns. Failing that, the longer list of columns does.
                let usual = noun(usual_place(wanted).1);
                let likeness = (table.sql == wanted.usual, table.noun == usual, table.noun.contains(&usual));
                pairs.push((Reverse((likeness, wanted.columns.len())), placeholder, *table));
            }
        }
        let mut tables: BTreeMap<String, &Table> = BTreeMap::new();
        let is_apart = |tables: &BTreeMap<String, &Table>, table: &Table| {
            tables.values().all(|chosen| chosen.schema != table.schema)
        };
        while let Some(&(_, placeholder, table)) =
            pairs.iter().min_by_key(|(likeness, _, table)| (is_apart(&tables, table), *likeness))
        {
            tables.insert(placeholder.clone(), table);
            pairs.retain(|(_, other_placeholder, other)| *other_placeholder != placeholder && other.sql != table.sql);
        }
        Ok(Self { preset, queries: toml::from_str::<PresetQueries>(preset.text)?.queries, layout, tables })
    }

    fn reads(&self, table: &Table) -> bool {
        self.tables.values().any(|own| own.sql == table.sql)
    }

    /// Its own tables, and the others that the framework keeps beside them.
    pub fn owns(&self, table: &Table) -> bool {
        let beside = self.tables.iter().filter(|(_, own)| own.schema == table.schema).any(|(placeholder, _)| {
            let wanted = &self.layout.tables[placeholder];
            let (usual_schema, usual_name) = usual_place(wanted);
            // Such as pg-boss's archive. With the usual name in its own, it would be a second installation.
            let is_copy = has_columns(table, wanted) && !table.noun.contains(&noun(usual_name));
            let prefix = format!("{}_", self.preset.name);
            is_copy
                || (table.schema == usual_schema && usual_schema != "public")
                || (usual_name.starts_with(&prefix) && table.name.starts_with(&prefix))
        });
        self.reads(table) || (beside && !table.noun.ends_with("saga"))
    }

    fn placeholders(&self, query: &PresetQuery) -> Vec<&String> {
        let used = self.layout.tables.keys().filter(|placeholder| query.sql.contains(&format!("{{{placeholder}}}")));
        let mut used: Vec<_> = used.collect();
        used.sort_by_key(|placeholder| !query.sql.contains(&format!("\nfrom {{{placeholder}}}")));
        used
    }

    fn tables_of(&self, query: &PresetQuery) -> Option<Vec<&'a Table>> {
        self.placeholders(query).into_iter().map(|placeholder| self.tables.get(placeholder).copied()).collect()
    }

    fn has_a_query(&self) -> bool {
        self.queries.values().any(|query| self.tables_of(query).is_some())
    }

    pub fn source(&self) -> Source<'a> {
        let moved =
            self.tables.iter().filter(|(placeholder, table)| table.sql != self.layout.tables[*placeholder].usual);
        let mut source = Source {
            preset: Some((self.preset.name, self.layout.framework.clone())),
            moved_tables: moved.map(|(placeholder, table)| (placeholder.clone(), table.sql.clone())).collect(),
            ..Source::default()
        };
        for (name, query) in &self.queries {
            match self.query(name, query) {
                Some(query) => source.queries.push(query),
                None => source.absent.push(name.clone()),
            }
        }
        source
    }

    fn query(&self, name: &str, preset: &PresetQuery) -> Option<Query<'a>> {
        let tables = self.tables_of(preset)?;
        let sql = respelled(&preset.sql, &tables);
        let origin = if sql == preset.sql { Origin::Preset } else { Origin::Adapted };
        let mut query = Query::new(preset.kind.or_else(|| name.parse().ok())?, origin, tables);
        query.name = name.to_owned();
        let places = self.tables.iter().map(|(placeholder, table)| (&**placeholder, &*table.sql, &*table.schema_sql));
        query.sql = preset::filled(sql.trim(), places);
        for (placeholder, table) in self.placeholders(preset).into_iter().zip(&query.tables) {
            let indexes = self.layout.tables[placeholder].indexes.iter();
            query.indexes.extend(indexes.map(|definition| (*table, respelled(definition, &[table]))));
        }
        Some(query)
    }
}

/// With each quoted column as these tables spell it.
fn respelled(sql: &str, tables: &[&Table]) -> String {
    let respell = |found: &Captures| {
        let mut columns = tables.iter().flat_map(|table| &table.columns);
        let column = found.get(1).and_then(|name| columns.find(|column| column.names[0] == flat(name.as_str())));
        column.map_or_else(|| found[0].to_owned(), |column| column.sql.clone())
    };
    STRING_OR_QUOTED_NAME.replace_all(sql, respell).into_owned()
}
