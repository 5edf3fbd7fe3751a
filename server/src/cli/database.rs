//! Which Postgres the desk uses.

use super::Options;
use crate::postgres::PrivatePostgres;
use anyhow::{Context, Result, ensure};
use sagadesk_core::Desk;
use sagadesk_core::config::Config;
use sqlx::postgres::PgConnectOptions;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

pub const USUAL_DATA_DIR: &str = "sagadesk-data";

pub enum Database {
    Given(Box<PgConnectOptions>),
    Private(Arc<PrivatePostgres>),
}

pub async fn migrate(options: &Options) -> Result<()> {
    let database = Database::open(options.data_dir.as_deref())?;
    let spinner = super::progress::spinner("Migrating");
    Desk::open(database.connect_options(), Config::default()).await?.close().await;
    drop(spinner);
    eprintln!("The schema is up to date.");
    Ok(())
}

impl Database {
    /// From the environment alone, since a command line is visible to other users.
    pub fn given_url() -> Option<String> {
        std::env::var("DATABASE_URL").ok().filter(|url| !url.is_empty())
    }

    pub fn open(data_dir: Option<&Path>) -> Result<Self> {
        let Some(url) = Self::given_url() else {
            return Ok(Self::Private(Arc::new(PrivatePostgres::start(data_dir.unwrap_or(Path::new(USUAL_DATA_DIR)))?)));
        };
        const REMEDY: &str = "DATABASE_URL must look like postgres://user:password@host:5432/database";
        ensure!(url.starts_with("postgres://") || url.starts_with("postgresql://"), REMEDY);
        Ok(Self::Given(Box::new(url.parse().context(REMEDY)?)))
    }

    pub fn connect_options(&self) -> PgConnectOptions {
        match self {
            Self::Given(options) => (**options).clone(),
            Self::Private(postgres) => postgres.connect_options(),
        }
    }

    pub fn url(&self) -> String {
        match self {
            Self::Given(_) => Self::given_url().unwrap_or_default(),
            Self::Private(postgres) => postgres.url(),
        }
    }

    /// Nobody else would restart a private server that has died.
    pub fn keep_running(&self) {
        let Self::Private(postgres) = self else { return };
        let postgres = Arc::downgrade(postgres);
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(Duration::from_secs(2)).await;
                let Some(postgres) = postgres.upgrade() else { return };
                if let Err(error) = tokio::task::block_in_place(|| postgres.ensure_running()) {
                    tracing::error!(error = format!("{error:#}"), "cannot restart the private Postgres");
                }
            }
        });
    }
}
