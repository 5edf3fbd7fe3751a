//! What the catalog says of a table, with a sample of its rows.

use super::naming;
use crate::words::{flat, is_among};
use serde::Deserialize;
use std::collections::BTreeSet;

/// Up to this many rows, reading a whole table costs too little to need an index.
const SMALL_ROWS: i64 = 10_000;

/// Fields that end in `sql` are quoted, ready for a statement.
#[derive(Clone, Default, Deserialize)]
pub struct Table {
    pub schema: String,
    pub name: String,
    pub sql: String,
    pub schema_sql: String,
    pub name_sql: String,
    pub is_readable: bool,
    pub hides_rows: bool,
    /// It is in a publication, from which a relay such as Debezium reads.
    pub is_replicated: bool,
    pub is_partitioned: bool,
    pub partitions: Vec<String>,
    /// An estimate.
    pub rows: i64,
    pub columns: Vec<Column>,
    pub key: Vec<String>,
    pub indexes: Vec<Index>,
    pub references: Vec<Reference>,
    #[serde(skip)]
    pub noun: String,
}

#[derive(Clone, Default, Deserialize)]
pub struct Column {
    pub name: String,
    pub sql: String,
    pub type_name: String,
    pub is_enum: bool,
    pub is_nullable: bool,
    pub has_decimals: bool,
    /// Its comment and its default, in lower case.
    pub remarks: String,
    /// The values that its type or a check allows, and those seen if it holds a state or a sort.
    pub labels: BTreeSet<String>,
    /// One for each sampled row.
    #[serde(skip)]
    pub values: Vec<Option<Vec<u8>>>,
    /// Its flat name, and the same without a prefix that only repeats the table's.
    #[serde(skip)]
    pub names: Vec<String>,
}

#[derive(Clone, Deserialize)]
pub struct Index {
    pub leading: String,
    pub predicate: Option<String>,
}

#[derive(Clone, Deserialize)]
pub struct Reference {
    pub column: String,
    pub table: String,
    pub target: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Class {
    Text,
    Uuid,
    Integer,
    Decimal,
    Boolean,
    Time,
    Json,
    Bytes,
    Other,
}

/// The classes in which ids are kept.
pub const IDS: &[Class] = &[Class::Text, Class::Uuid, Class::Integer];

impl Table {
    pub fn learn_names(&mut self) {
        self.noun = naming::noun(&self.name);
        let words: Vec<_> = self.columns.iter().map(|column| naming::words(&column.name)).collect();
        let is_prefix = |first: &String| {
            let sharing = words.iter().filter(|words| words.len() > 1 && words[0] == *first).count();
            // In `order_events`, `order_id` is still the order's.
            (self.noun.contains(first) && (first != "order" || self.noun.ends_with("order")))
                || (sharing > 2 && sharing * 3 > words.len() * 2)
        };
        for (column, words) in self.columns.iter_mut().zip(&words) {
            column.names = vec![flat(&column.name)];
            if let [first, rest @ ..] = &words[..]
                && !rest.is_empty()
                && is_prefix(first)
            {
                column.names.push(rest.concat());
            }
        }
    }

    pub fn column(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|column| column.name == name)
    }

    pub fn has_all(&self, names: &[&str]) -> bool {
        names.iter().all(|name| self.column(name).is_some())
    }

    /// The first of the flat `names` that a column of one of these classes has.
    pub fn find(&self, names: &str, classes: &[Class]) -> Option<&Column> {
        let fitting = || self.columns.iter().filter(|column| classes.contains(&column.class()));
        names.split_whitespace().find_map(|name| {
            let at = |position| fitting().find(|column| column.names.get(position).is_some_and(|own| own == name));
            at(0).or_else(|| at(1))
        })
    }

    /// The first column that says when, or whether, one of `events` happened.
    pub fn find_event(&self, events: &str, fits: impl Fn(&Column) -> bool) -> Option<&Column> {
        events.split_whitespace().find_map(|event| {
            let tells = |column: &&Column| column.names.iter().any(|name| naming::event(name) == event);
            self.columns.iter().filter(tells).find(|column| fits(column))
        })
    }

    /// The columns that tell rows apart. A time is in a key only because the table is partitioned by it.
    pub fn identity(&self) -> Vec<&Column> {
        let key = self.key.iter().filter_map(|name| self.column(name));
        let key: Vec<_> = key.filter(|column| !self.is_partitioned || column.class() != Class::Time).collect();
        if key.is_empty() { self.find("id uuid messageid eventid", IDS).into_iter().collect() } else { key }
    }

    pub fn is_small(&self) -> bool {
        self.rows <= SMALL_ROWS
    }

    /// Whether rows can be found by this column without reading a large table.
    pub fn can_look_up(&self, column: &Column) -> bool {
        self.is_small() || self.indexes.iter().any(|index| index.predicate.is_none() && index.leading == column.sql)
    }

    /// As a subquery must name it.
    pub fn qualified(&self, column: &Column) -> String {
        format!("{}.{}", self.name_sql, column.sql)
    }
}

impl Column {
    pub fn class(&self) -> Class {
        match self.type_name.as_str() {
            _ if self.is_enum => Class::Text,
            "text" | "varchar" | "bpchar" | "char" | "citext" => Class::Text,
            "uuid" => Class::Uuid,
            "int2" | "int4" | "int8" => Class::Integer,
            "numeric" | "float4" | "float8" | "money" => Class::Decimal,
            "bool" => Class::Boolean,
            "timestamptz" | "timestamp" | "date" => Class::Time,
            "json" | "jsonb" => Class::Json,
            "bytea" => Class::Bytes,
            _ => Class::Other,
        }
    }

    /// The sampled values that are not null.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        (0..self.values.len()).filter_map(|row| self.text(row))
    }

    pub fn text(&self, row: usize) -> Option<&str> {
        std::str::from_utf8(self.values.get(row)?.as_deref()?).ok()
    }

    pub fn is_called(&self, names: &str) -> bool {
        self.names.iter().any(|name| is_among(name, names))
    }

    /// A timestamp, or a number or text that serves as one.
    pub fn is_time(&self) -> bool {
        let is_named_so = naming::event(&self.names[0]) != self.names[0].trim_start_matches("is");
        match self.class() {
            Class::Time => true,
            Class::Integer if self.texts().next().is_some() => self.texts().all(|number| number.len() >= 10),
            Class::Integer => is_named_so && self.type_name != "int2",
            Class::Text => is_named_so && self.texts().all(|text| text.get(4..5) == Some("-")),
            _ => false,
        }
    }
}
