//! Brings the schema up to this release's.

use super::Connection;
use crate::Problem;
use sqlx::migrate::{MigrateError, Migrator};
use sqlx::postgres::PgConnectOptions;
use sqlx::{ConnectOptions, Connection as _};

const OLDEST_POSTGRES: u32 = 150_000;

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("cannot use the desk's database: {}. Check DATABASE_URL, and that its user may create a schema", cause(.0))]
    Connect(sqlx::Error),
    #[error("the database is Postgres {0}, and sagadesk needs 15 or later")]
    TooOld(u32),
    #[error(
        "a newer sagadesk has migrated this database to schema {found}, and this one knows only up to {known}. \
         Nothing was changed. Run the newer release, or restore a backup from before the upgrade"
    )]
    Newer { found: i64, known: i64 },
    #[error("cannot migrate the schema `sagadesk`; if another user owns it, run `sagadesk migrate` as that user")]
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

pub async fn run(options: &PgConnectOptions) -> Result<(), OpenError> {
    let mut connection = options.connect().await?;
    if let Some(version) = connection.server_version_num().filter(|version| *version < OLDEST_POSTGRES) {
        return Err(OpenError::TooOld(version / 10_000));
    }
    let mut migrator = sqlx::migrate!();
    migrator.dangerous_set_table_name("sagadesk.migrations");
    migrator.set_locking(false);

    // sqlx's own lock belongs to the connection; this one ends with the transaction.
    let mut transaction = connection.begin_with("begin isolation level read committed").await?;
    let prepare = "select pg_advisory_xact_lock(hashtext('sagadesk.migrations'));
        do $$ begin if to_regnamespace('sagadesk') is null then create schema sagadesk; end if; end $$";
    sqlx::raw_sql(prepare).execute(&mut *transaction).await?;
    // A user who may not change the schema can then run the desk.
    if !is_current(&mut transaction, &migrator).await? {
        migrator.run_direct(None, &mut *transaction, false).await?;
    }
    transaction.commit().await?;
    Ok(connection.close().await?)
}

async fn is_current(db: &mut Connection, migrator: &Migrator) -> Result<bool, OpenError> {
    if sqlx::query_scalar("select to_regclass('sagadesk.migrations') is null").fetch_one(&mut *db).await? {
        return Ok(false);
    }
    let applied: Vec<(i64, Vec<u8>)> =
        sqlx::query_as("select version, checksum from sagadesk.migrations order by version").fetch_all(db).await?;
    let own = Vec::from_iter(migrator.iter().map(|migration| (migration.version, migration.checksum.to_vec())));
    match (applied.last(), own.last()) {
        (Some(&(found, _)), Some(&(known, _))) if found > known => Err(OpenError::Newer { found, known }),
        _ => Ok(applied == own),
    }
}
