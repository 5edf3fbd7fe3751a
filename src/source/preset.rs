//! The queries for well-known frameworks. Each is a file in `presets/`.

use serde::Deserialize;
use std::collections::BTreeMap;

macro_rules! presets {
    ($($name:literal),* $(,)?) => {
        [$(Preset { name: $name, text: include_str!(concat!("../../presets/", $name, ".toml")) }),*]
    };
}

/// DBOS 3 still has all of 2's columns, so `dbos` comes before `dbos-2`.
pub const ALL: &[Preset] =
    &presets!["pg-boss", "dbos", "dbos-2", "laravel", "masstransit", "wolverine", "cap", "spring-modulith"];

/// The desk's own outbox table. It writes, so `attach` never proposes it.
const OWN: &[Preset] = &presets!["sagadesk"];

#[derive(Clone, Copy)]
pub struct Preset {
    pub name: &'static str,
    pub text: &'static str,
}

/// What a preset says besides its queries.
#[derive(Deserialize)]
pub struct Layout {
    /// The framework's name as its makers spell it.
    pub framework: String,
    /// By the name that stands for each in the queries, as in `{job}`.
    pub tables: BTreeMap<String, Table>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Table {
    /// As SQL, with its schema.
    pub usual: String,
    /// The table is recognised by having all of these.
    pub columns: Vec<String>,
    /// What follows `create index on TABLE` for each index that keeps a quiet poll cheap.
    #[serde(default)]
    pub indexes: Vec<String>,
}

impl Preset {
    pub fn named(name: &str) -> Option<Self> {
        ALL.iter().chain(OWN).copied().find(|preset| preset.name == name)
    }

    pub fn layout(self) -> Result<Layout, toml::de::Error> {
        toml::from_str(self.text)
    }
}

/// With each `{placeholder}` and `{schema_of:placeholder}` filled in from a placeholder, a table and its schema.
pub fn filled<'a>(text: &str, places: impl IntoIterator<Item = (&'a str, &'a str, &'a str)>) -> String {
    places.into_iter().fold(text.to_owned(), |text, (placeholder, table, schema)| {
        text.replace(&format!("{{{placeholder}}}"), table).replace(&format!("{{schema_of:{placeholder}}}"), schema)
    })
}
