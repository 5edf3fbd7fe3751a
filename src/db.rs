//! The desk's Postgres. Every setting is local to a transaction, so that a pooler can stand in between.

use crate::problem::Code;
use crate::{DateTime, Problem, Result};
use sqlx::migrate::MigrateError;
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{ConnectOptions, Connection as _, PgPool, Postgres};
use std::time::Duration;

pub type Connection = sqlx::PgConnection;
pub(crate) type Transaction = sqlx::Transaction<'static, Postgres>;

const OLDEST_POSTGRES: u32 = 150_000;

#[derive(Clone, Debug)]
pub(crate) struct Db {
    /// Apart, so that slow pages cannot starve the engine, nor the engine the pages.
    readers: PgPool,
    writers: PgPool,
    bulk: PgPool,
}

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("cannot use the desk's database: {}. Check DATABASE_URL, and that its user may create a schema", cause(.0))]
    Connect(sqlx::Error),
    #[error("the database is Postgres {0}, and sagadesk needs 15 or later")]
    TooOld(u32),
    #[error("cannot migrate the schema `sagadesk`")]
    Migrate(#[from] MigrateError),
    #[error(transparent)]
    Other(#[from] Problem),
}

impl From<sqlx::Error> for OpenError {
    fn from(error: sqlx::Error) -> Self {
        Self::Connect(error)
    }
}

fn cause(error: &sqlx::Error) -> String {
    error.as_database_error().map_or_else(|| error.to_string(), |refusal| refusal.message().to_owned())
}

impl Db {
    pub async fn open(options: PgConnectOptions) -> Result<Self, OpenError> {
        let options = options.application_name("sagadesk").disable_statement_logging();
        migrate(&options).await?;
        let pool = |size| {
            PgPoolOptions::new()
                .max_connections(size)
                .acquire_timeout(Duration::from_secs(2))
                // A ping before each use would add a round trip; only a rested connection is likely to be dead.
                .test_before_acquire(false)
                .before_acquire(|connection, usage| {
                    Box::pin(async move {
                        if usage.idle_for > Duration::from_millis(100) {
                            connection.ping().await?;
                        }
                        Ok(true)
                    })
                })
                .connect_lazy_with(options.clone())
        };
        Ok(Self { readers: pool(6), writers: pool(8), bulk: pool(1) })
    }

    /// One snapshot for a whole page. Plans are made afresh, since a list's filters come and go.
    pub async fn read(&self) -> Result<Transaction> {
        const BEGIN: &str = "begin isolation level repeatable read read only;
            set local statement_timeout = '5s'; set local plan_cache_mode = force_custom_plan; set local jit = off";
        Ok(self.readers.begin_with(BEGIN).await?)
    }

    /// Writers go by key. Left alone, the planner would keep a table scan that it chose while the table was
    /// empty. The idle timeout frees the locks of an instance that is paused or cut off.
    pub async fn write(&self) -> Result<Transaction> {
        const BEGIN: &str = "begin isolation level read committed; set local synchronous_commit = on;
            set local statement_timeout = '20s'; set local idle_in_transaction_session_timeout = '10s';
            set local enable_seqscan = off; set local plan_cache_mode = force_generic_plan; set local jit = off";
        Ok(self.writers.begin_with(BEGIN).await?)
    }

    /// For work over a great many rows, which may scan and sort as it likes.
    pub async fn bulk(&self) -> Result<Transaction> {
        const BEGIN: &str = "begin isolation level read committed; set local synchronous_commit = on;
            set local statement_timeout = '30min'; set local idle_in_transaction_session_timeout = '1min';
            set local work_mem = '48MB'; set local cursor_tuple_fraction = 1; set local jit = off";
        Ok(self.bulk.begin_with(BEGIN).await?)
    }

    /// For single statements that need no transaction.
    pub fn pool(&self) -> &PgPool {
        &self.writers
    }

    pub async fn time(&self) -> Result<DateTime> {
        Ok(sqlx::query_scalar!(r#"select clock_timestamp() as "now!""#).fetch_one(self.pool()).await?)
    }

    pub async fn close(&self) {
        tokio::join!(self.readers.close(), self.writers.close(), self.bulk.close());
    }
}

async fn migrate(options: &PgConnectOptions) -> Result<(), OpenError> {
    let mut connection = options.connect().await?;
    if let Some(version) = connection.server_version_num().filter(|version| *version < OLDEST_POSTGRES) {
        return Err(OpenError::TooOld(version / 10_000));
    }
    let mut migrator = sqlx::migrate!();
    migrator.dangerous_set_table_name("sagadesk.migrations");
    migrator.set_locking(false);

    // sqlx's own lock belongs to the connection; this one ends with the transaction.
    let mut transaction = connection.begin().await?;
    let prepare = "select pg_advisory_xact_lock(hashtext('sagadesk.migrations'));
        do $$ begin if to_regnamespace('sagadesk') is null then create schema sagadesk; end if; end $$";
    sqlx::raw_sql(prepare).execute(&mut *transaction).await?;
    migrator.run_direct(None, &mut *transaction, false).await?;
    transaction.commit().await?;
    Ok(connection.close().await?)
}

impl From<sqlx::Error> for Problem {
    fn from(error: sqlx::Error) -> Self {
        use sqlx::Error::*;
        let is_passing = match &error {
            Io(_) | Tls(_) | PoolTimedOut | PoolClosed | Protocol(_) => true,
            // Lost connections, lack of resources, shutdowns and timeouts, and a server turned standby.
            Database(refusal) => refusal
                .code()
                .is_some_and(|code| ["08", "53", "57", "25006", "25P03"].iter().any(|class| code.starts_with(class))),
            _ => false,
        };
        if !is_passing {
            return Self::internal(error);
        }
        tracing::debug!(%error, "the database is not answering");
        Self::new(Code::Unavailable, "The desk's database is not answering. Work resumes by itself when it is back.")
    }
}

/// One field of every row, for a statement over arrays.
pub(crate) fn column<'a, Row, T>(rows: &'a [Row], field: impl Fn(&'a Row) -> T) -> Vec<T> {
    rows.iter().map(field).collect()
}

pub(crate) fn to_json(value: &impl serde::Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(Problem::internal)
}

pub(crate) fn from_json<T: serde::de::DeserializeOwned>(text: &str) -> Result<T> {
    serde_json::from_str(text).map_err(Problem::internal)
}

/// A 64-bit digest that stays the same across releases.
pub(crate) fn digest(bytes: impl AsRef<[u8]>) -> i64 {
    use sha2::Digest;
    sha2::Sha256::digest(bytes).iter().take(8).fold(0, |sum, byte| sum << 8 | i64::from(*byte))
}
