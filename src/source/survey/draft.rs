//! The config that the survey proposes, before it is printed.

use super::table::{Column, Table};
use crate::source::Kind;
use crate::source::states::State;

/// Leaves room for the indentation and the closing quotes.
const LINE_WIDTH: usize = 110;

#[derive(Default)]
pub struct Source<'a> {
    pub name: String,
    /// The preset's name and its framework's.
    pub preset: Option<(&'static str, String)>,
    /// Placeholders and their tables, where those are not in the usual place.
    pub moved_tables: Vec<(String, String)>,
    /// The preset's queries that have no tables here.
    pub absent: Vec<String>,
    pub time_zone: Option<super::time_zone::Finding>,
    pub queries: Vec<Query<'a>>,
}

pub struct Query<'a> {
    pub name: String,
    pub kind: Kind,
    /// Those that it reads, its own first.
    pub tables: Vec<&'a Table>,
    pub sql: String,
    pub origin: Origin,
    pub states: Vec<Meaning>,
    pub is_completed_when_gone: bool,
    pub pointers: Vec<String>,
    /// The desk finds these pointers by itself, and others like them in payloads that were not sampled.
    pub are_pointers_usual: bool,
    /// It has payloads, but had none to look at.
    pub is_unsampled: bool,
    pub findings: Vec<String>,
    pub doubts: Vec<String>,
    /// Why it is printed commented out.
    pub obstacle: Option<String>,
    /// Tables, each with what follows `create index on TABLE`.
    pub indexes: Vec<(&'a Table, String)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Guess,
    Preset,
    /// A preset's query with other `sql`.
    Adapted,
}

pub struct Meaning {
    pub label: String,
    pub state: State,
    pub is_sure: bool,
}

impl<'a> Query<'a> {
    pub fn new(kind: Kind, origin: Origin, tables: Vec<&'a Table>) -> Self {
        Self {
            name: String::new(),
            kind,
            tables,
            sql: String::new(),
            origin,
            states: Vec::new(),
            is_completed_when_gone: false,
            pointers: Vec::new(),
            are_pointers_usual: false,
            is_unsampled: false,
            findings: Vec::new(),
            doubts: Vec::new(),
            obstacle: None,
            indexes: Vec::new(),
        }
    }
}

/// A guessed query, as its columns are chosen.
pub struct Draft<'a> {
    pub table: &'a Table,
    pub query: Query<'a>,
    pub filter: Option<String>,
    /// Result columns and their expressions.
    columns: Vec<(&'static str, String)>,
}

impl<'a> Draft<'a> {
    pub fn new(kind: Kind, table: &'a Table) -> Self {
        Self { table, query: Query::new(kind, Origin::Guess, vec![table]), filter: None, columns: Vec::new() }
    }

    /// The first expression given for a name stands.
    pub fn select(&mut self, name: &'static str, expression: impl Into<String>) {
        if !self.has(name) {
            self.columns.push((name, expression.into()));
        }
    }

    pub fn select_found(&mut self, name: &'static str, column: Option<&Column>) {
        if let Some(column) = column {
            self.select(name, &column.sql);
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.columns.iter().any(|(selected, _)| *selected == name)
    }

    pub fn doubt(&mut self, doubt: impl Into<String>) {
        self.query.doubts.push(doubt.into());
    }

    pub fn want_index(&mut self, definition: String) {
        self.query.indexes.push((self.table, definition));
    }

    /// Whether the query may look up rows of another table. If not, it says what is left out and why.
    pub fn may_read(&mut self, other: &'a Table, by: &Column, what: &str) -> bool {
        self.query.tables.push(other);
        if !other.is_readable {
            self.doubt(format!("Left out: {what}, until this user may read {}.", other.sql));
        } else if !other.can_look_up(by) {
            self.doubt(format!("Left out: {what}, until {} has an index on {}.", other.sql, by.sql));
            self.query.indexes.push((other, format!("({})", by.sql)));
        }
        other.is_readable && other.can_look_up(by)
    }

    pub fn finish(mut self) -> Query<'a> {
        let mut lines = vec!["select".to_owned()];
        for (position, (name, expression)) in self.columns.iter().enumerate() {
            let alias = if name == expression { String::new() } else { format!(" as {name}") };
            let comma = if position + 1 < self.columns.len() { "," } else { "" };
            let item = format!(" {expression}{alias}{comma}");
            match lines.last_mut() {
                Some(line) if position == 0 || line.len() + item.len() <= LINE_WIDTH => line.push_str(&item),
                _ => lines.push(format!("      {item}")),
            }
        }
        lines.push(format!("from {}", self.table.sql));
        lines.extend(self.filter.map(|filter| format!("where {filter}")));
        self.query.sql = lines.join("\n");
        self.query
    }
}

impl Source<'_> {
    pub fn is_usable(&self) -> bool {
        self.queries.iter().any(|query| query.obstacle.is_none())
    }
}
