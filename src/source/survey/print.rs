//! Writes the proposed sources as commented TOML.

use super::draft::{Origin, Query, Source};
use crate::source::Kind;
use crate::words::one_line;
use toml::Value;

const COMMENT_WIDTH: usize = 116;

pub fn config(sources: &[Source], url: &str) -> String {
    sources.iter().map(|source| self::source(source, url)).collect::<Vec<_>>().join("\n")
}

fn source(source: &Source, url: &str) -> String {
    let mut text = format!("[sources.{}]\n{}", source.name, setting("url", url));
    if let Some((preset, framework)) = &source.preset {
        text += &comment(&format!("{framework}'s tables. `sagadesk attach --preset {preset}` prints the queries."));
        text += &setting("preset", *preset);
    }
    if !source.moved_tables.is_empty() {
        let tables =
            source.moved_tables.iter().map(|(placeholder, table)| (placeholder.clone(), table.as_str().into()));
        text += &format!("tables = {}\n", Value::Table(tables.collect()));
    }
    let blocked = source.queries.iter().filter(|query| query.origin != Origin::Guess && query.obstacle.is_some());
    let without: Vec<_> = source.absent.iter().chain(blocked.map(|query| &query.name)).cloned().collect();
    if !without.is_empty() {
        text += &comment("The preset's queries whose tables are not here, or cannot be read.");
        text += &setting("without", without);
    }
    if let Some(found) = &source.time_zone {
        let lead = if found.is_sure { "Of" } else { "Unsure. Of" };
        text += &comment(&format!("{lead} times that have no zone: {}.", found.reason));
        text += &setting("time_zone", found.zone.as_str());
    }
    text += &comment(
        "The desk only reads. To retry and discard from it, turn this on, and give each query of your own \
        a `retry` or `discard` statement.",
    );
    text += "# writes = true\n";
    for query in &source.queries {
        text += &format!("\n{}", self::query(&source.name, query));
    }
    if source.is_usable() { text } else { commented_out(&text) }
}

fn query(source: &str, query: &Query) -> String {
    let mut comments = comment(&format!("{}: {}", query.name, query.tables[0].sql));
    comments.extend(query.findings.iter().map(|finding| comment(finding)));
    comments.extend(query.doubts.iter().map(|doubt| comment(&format!("Unsure: {doubt}"))));
    comments.extend(query.obstacle.iter().map(|obstacle| comment(&format!("Off: {obstacle}"))));
    let header = format!("sources.{source}.queries.{}", query.name);
    let mut keys = String::new();
    if query.origin == Origin::Guess && query.name.parse::<Kind>() != Ok(query.kind) {
        keys += &setting("kind", query.kind.as_ref());
    }
    if query.origin != Origin::Preset || query.obstacle.is_some() {
        keys += &setting("sql", query.sql.as_str());
    }
    if query.is_completed_when_gone {
        keys += &setting("when_gone", "completed");
    }
    match &query.pointers[..] {
        [] => {}
        _ if query.are_pointers_usual => {}
        [only] => keys += &setting("order_id", only.as_str()),
        several => keys += &setting("order_id", several.to_vec()),
    }
    if !query.states.is_empty() {
        keys += &format!("\n[{header}.states]\n");
        for meaning in &query.states {
            let mark = if meaning.is_sure { "" } else { " # a guess" };
            keys += &format!("{}{mark}\n", setting(&meaning.label, meaning.state.name()).trim_end());
        }
    }
    let section = if keys.is_empty() { keys } else { format!("[{header}]\n{keys}") };
    comments + &if query.obstacle.is_some() { commented_out(&section) } else { section }
}

fn setting(key: &str, value: impl Into<Value>) -> String {
    toml::Table::from_iter([(key.to_owned(), value.into())]).to_string()
}

fn comment(text: &str) -> String {
    let mut lines = vec!["#".to_owned()];
    for word in one_line(text).split_whitespace() {
        match lines.last_mut() {
            Some(line) if line.len() + word.len() < COMMENT_WIDTH => *line += &format!(" {word}"),
            _ => lines.push(format!("# {word}")),
        }
    }
    lines.join("\n") + "\n"
}

fn commented_out(toml: &str) -> String {
    toml.lines().map(|line| format!("# {line}").trim_end().to_owned() + "\n").collect()
}
