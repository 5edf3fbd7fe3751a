//! The one connection, on which every statement has a read-only transaction and a time limit.

use super::Failure;
use super::address::Address;
use super::table::{Column, Table};
use crate::source::select::literal;
use serde::Deserialize;
use sqlx::postgres::PgRow;
use sqlx::{AssertSqlSafe, Column as _, ConnectOptions, Connection, Executor, PgConnection, Row, SqlSafeStr, TypeInfo};
use std::time::Duration;

const CONNECTING_LIMIT: Duration = Duration::from_secs(10);
const BEGIN: &str = "begin read only; set local statement_timeout = '10s'; set local lock_timeout = '2s'";

/// The connection's own `TimeZone` is always UTC. `initdb` gives `log_timezone` the same value as the server's.
const FACTS: &str = "
    select json_build_object(
        'name', current_database(),
        'role_sql', quote_ident(current_user),
        'is_superuser', current_setting('is_superuser') = 'on',
        'now', now(),
        'zone', coalesce((
            select substr(setting, length('TimeZone=') + 1)
            from pg_db_role_setting, unnest(setconfig) setting
            where setting ilike 'TimeZone=%'
              and setdatabase in (0, (select oid from pg_database where datname = current_database()))
            order by setdatabase desc, setrole limit 1), current_setting('log_timezone')))::text";

#[derive(Deserialize)]
pub struct Facts {
    pub name: String,
    pub role_sql: String,
    pub is_superuser: bool,
    pub now: crate::DateTime,
    /// The zone that an application's sessions get unless they choose one.
    pub zone: String,
}

pub struct Database(PgConnection);

impl Database {
    pub async fn connect(address: &Address) -> Result<Self, Failure> {
        let options = address.options.clone().application_name("sagadesk attach").disable_statement_logging();
        let unreachable = |reason: String| Failure::Unreachable { place: address.place(), reason };
        match tokio::time::timeout(CONNECTING_LIMIT, options.connect()).await {
            Ok(Ok(connection)) => Ok(Self(connection)),
            Ok(Err(sqlx::Error::Database(refusal))) => Err(Failure::Refused(refusal.message().to_owned())),
            Ok(Err(sqlx::Error::Io(error))) => Err(unreachable(error.to_string())),
            Ok(Err(error)) => Err(unreachable(error.to_string())),
            Err(_) => Err(unreachable(format!("no answer in {} s", CONNECTING_LIMIT.as_secs()))),
        }
    }

    /// Spares their log a line about a lost connection. All has been read by then, so a failure does not matter.
    pub async fn close(self) {
        let _ = self.0.close().await;
    }

    pub async fn facts(&mut self) -> sqlx::Result<Facts> {
        self.json(FACTS).await?.pop().ok_or(sqlx::Error::RowNotFound)
    }

    pub async fn tables(&mut self) -> sqlx::Result<Vec<Table>> {
        let mut tables: Vec<Table> = self.json(include_str!("catalog.sql")).await?;
        tables.iter_mut().for_each(Table::learn_names);
        Ok(tables)
    }

    /// Every name and value in `sql` must have been quoted.
    pub async fn rows(&mut self, sql: &str) -> sqlx::Result<Vec<PgRow>> {
        let mut transaction = self.0.begin_with(BEGIN).await?;
        let rows = sqlx::query(AssertSqlSafe(sql)).persistent(false).fetch_all(&mut *transaction).await;
        transaction.rollback().await?;
        rows
    }

    /// The first column, without its nulls.
    pub async fn texts(&mut self, sql: &str) -> sqlx::Result<Vec<String>> {
        self.rows(sql).await?.iter().filter_map(|row| row.try_get::<Option<String>, _>(0).transpose()).collect()
    }

    /// A query's result columns, as if it were a table called `q`.
    pub async fn describe(&mut self, sql: &str) -> sqlx::Result<Table> {
        let mut transaction = self.0.begin_with(BEGIN).await?;
        let statement = (&mut *transaction).prepare(AssertSqlSafe(sql).into_sql_str()).await;
        transaction.rollback().await?;
        let statement = statement?;
        let columns = sqlx::Statement::columns(&statement).iter().map(|column| Column {
            name: column.name().to_owned(),
            sql: column.name().to_owned(),
            type_name: column.type_info().name().to_lowercase(),
            ..Column::default()
        });
        let (sql, name_sql) = (format!("(\n{}\n) q", sql.trim()), "q".to_owned());
        let mut table = Table { sql, name_sql, is_readable: true, columns: columns.collect(), ..Table::default() };
        table.learn_names();
        Ok(table)
    }

    async fn json<T: serde::de::DeserializeOwned>(&mut self, sql: &str) -> sqlx::Result<Vec<T>> {
        let texts = self.texts(sql).await?;
        texts.iter().map(|text| serde_json::from_str(text).map_err(|error| sqlx::Error::Decode(error.into()))).collect()
    }
}

/// What Postgres said of a statement. Any other error means that the connection is lost, and is passed on.
pub fn complaint(error: sqlx::Error) -> sqlx::Result<Complaint> {
    let sqlx::Error::Database(error) = error else { return Err(error) };
    let is_slow = matches!(error.code().as_deref(), Some("57014" | "55P03"));
    Ok(Complaint { message: error.message().to_owned(), is_slow })
}

pub struct Complaint {
    pub message: String,
    /// It ran out of time, which is no fault of its wording.
    pub is_slow: bool,
}

pub fn literals(values: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    values.into_iter().map(|value| literal(value.as_ref())).collect::<Vec<_>>().join(", ")
}
