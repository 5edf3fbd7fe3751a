//! Looks at a database and proposes the config that mirrors it.
//!
//! The catalog gives each `table`. Some are a `framework`'s, and `classify` picks the home-made ones from the rest.
//! From a `sample` of their rows, `link` finds the order id and `guess` writes a query for each.

mod address;
mod advice;
mod classify;
mod database;
mod draft;
mod editable;
mod framework;
mod guess;
mod link;
mod naming;
mod print;
mod proposal;
mod relation;
mod report;
mod sample;
mod table;
mod time_zone;

pub use editable::editable_preset;

use address::Address;
use database::Database;

pub struct Survey {
    /// Commented TOML.
    pub config: String,
    /// What was found, what is unsure, and what would help.
    pub report: String,
    /// False if every query had to be commented out.
    pub is_usable: bool,
}

/// None of these holds the password.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error(
        "that is not a Postgres URL. Write postgres://USER:PASSWORD@HOST:PORT/DATABASE, \
         and percent-encode any / ? or # in the password"
    )]
    BadUrl,
    #[error("a source's name takes only lower-case letters, digits, - and _, and starts with a letter")]
    BadName,
    #[error("cannot reach Postgres at {place}: {reason}. Check the host and port, and that it accepts connections")]
    Unreachable { place: String, reason: String },
    #[error("Postgres refused the connection: {0}. Check the user, password and database in the URL")]
    Refused(String),
    #[error(
        "{database} has {tables}, and none looks like orders, sagas, an outbox, an inbox, dead letters or payments. \
         Check that this is the right database, or write the queries yourself as docs/sources.md describes"
    )]
    NothingRecognised { database: String, tables: String },
    #[error("there is no such preset. There are {0}")]
    NoSuchPreset(String),
    #[error("a built-in preset cannot be read")]
    Preset(#[from] toml::de::Error),
    #[error("the database could not be read")]
    Database(#[from] sqlx::Error),
}

/// The source is named after the database, unless `name` is given.
pub async fn survey(url: &str, name: Option<&str>) -> Result<Survey, Failure> {
    let (address, name) = (Address::parse(url)?, chosen_name(name)?);
    let mut database = Database::connect(&address).await?;
    let facts = database.facts().await?;
    let name = name.unwrap_or_else(|| naming::plain(&facts.name));
    let mut tables = database.tables().await?;
    proposal::sample_tables(&mut database, &mut tables).await?;
    let sources = proposal::sources(&mut database, &facts, &tables, &name).await?;
    database.close().await;
    if sources.is_empty() {
        let tables = crate::words::count(tables.len() as i64, "table");
        return Err(Failure::NothingRecognised { database: crate::words::one_line(&facts.name), tables });
    }
    let variable = format!("{}_DATABASE_PASSWORD", naming::plain(&name).to_uppercase());
    let url = address.printed(&variable);
    Ok(Survey {
        config: print::config(&sources, &url),
        report: report::report(
            &sources,
            &proposal::passed_over(&tables)?,
            &facts,
            url.contains(&variable).then_some(&variable),
        ),
        is_usable: sources.iter().any(draft::Source::is_usable),
    })
}

fn chosen_name(name: Option<&str>) -> Result<Option<String>, Failure> {
    let is_valid = |name: &str| {
        name.starts_with(|first: char| first.is_ascii_lowercase())
            && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_'))
    };
    name.map(|name| is_valid(name).then(|| name.to_owned()).ok_or(Failure::BadName)).transpose()
}
