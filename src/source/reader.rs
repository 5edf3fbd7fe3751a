//! The one connection to a source. Each read is a short read-only transaction that locks no row.

use super::column::Column;
use super::select::{self, Key, Rows, Shape};
use super::{Query, Source};
use crate::DateTime;
use crate::personal::Personal;
use futures::TryStreamExt;
use sqlx::postgres::{PgPoolOptions, PgRow};
use sqlx::{AssertSqlSafe, ConnectOptions, PgConnection, PgPool, Row as _};
use std::collections::HashSet;
use std::time::Duration;

const STATEMENT_SECONDS: u64 = 10;
/// For a source that has stopped answering without closing the connection.
const LONGEST_SILENCE: Duration = Duration::from_secs(STATEMENT_SECONDS + 5);
/// A page ends early once its payloads come to this.
pub const MOST_PAGE_BYTES: usize = 8 << 20;
const MOST_KEY_BYTES: usize = 1000;
const UNREACHABLE: &str = "it cannot be reached: ";

/// A replica that has fallen behind, or lost its primary, can speak only for the past.
const NOW: &str = "
    select case when not pg_is_in_recovery() then now()
                when pg_last_wal_receive_lsn() > pg_last_wal_replay_lsn() or not exists (select from pg_stat_wal_receiver)
                then least(coalesce(pg_last_xact_replay_timestamp(), pg_postmaster_start_time()), now())
                else now() end, now()";

pub type Transaction = sqlx::Transaction<'static, sqlx::Postgres>;

pub struct Reader {
    pool: PgPool,
    settings: String,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Fault {
    #[error("{UNREACHABLE}{0}")]
    Unreachable(String),
    #[error("{0}")]
    NoTable(String),
    #[error("{0}")]
    Query(String),
}

pub struct Row {
    pub key: Key,
    pub digest: i64,
    /// As the source writes the time by which recent rows are found.
    pub time: Option<String>,
    /// By column. A glance has none.
    values: Vec<Option<String>>,
    /// A bit for each that the query has.
    columns: u64,
    pub payload: Option<Personal>,
}

pub struct Batch {
    pub rows: Vec<Row>,
    /// There may be more.
    pub is_full: bool,
    pub bytes: usize,
}

impl Fault {
    pub fn is_unreachable(stored: &str) -> bool {
        stored.starts_with(UNREACHABLE)
    }
}

impl Batch {
    pub fn next_after(&self) -> Option<Key> {
        self.rows.last().filter(|_| self.is_full).map(|last| last.key.clone())
    }
}

impl Row {
    pub fn has(&self, column: Column) -> bool {
        self.columns & 1 << column as u32 != 0
    }

    pub fn get(&self, column: Column) -> Option<&str> {
        self.values.get(column as usize)?.as_deref().filter(|value| !value.trim().is_empty())
    }
}

impl Reader {
    pub fn new(source: &Source) -> Self {
        // With no statement kept, a pooler can stand in between.
        let options = source.database.clone().application_name("sagadesk").statement_cache_capacity(0);
        let pool = PgPoolOptions::new().max_connections(1).acquire_timeout(Duration::from_secs(5));
        let settings = format!(
            "set local statement_timeout = '{STATEMENT_SECONDS}s'; set local lock_timeout = '1s';
             set local idle_in_transaction_session_timeout = '{STATEMENT_SECONDS}s'; set local jit = off;
             set local max_parallel_workers_per_gather = 0; set local datestyle = 'ISO'; set local timezone = {}",
            select::literal(source.time_zone.name()),
        );
        Self { pool: pool.connect_lazy_with(options.disable_statement_logging()), settings }
    }

    async fn begin(&self, mode: &str) -> Result<Transaction, Fault> {
        let begin = self.pool.begin_with(AssertSqlSafe(format!("begin {mode}; {}", self.settings)));
        patiently(async { Ok(begin.await?) }).await.map_err(|fault| match fault {
            Fault::Query(cause) | Fault::NoTable(cause) => Fault::Unreachable(cause),
            fault => fault,
        })
    }

    pub async fn begin_writing(&self) -> Result<Transaction, Fault> {
        self.begin("isolation level read committed").await
    }

    async fn ask(&self, sql: String) -> Result<Vec<PgRow>, Fault> {
        let mut db = self.begin("read only").await?;
        patiently(async {
            let rows = sqlx::raw_sql(AssertSqlSafe(sql)).fetch_all(&mut *db).await?;
            db.commit().await?;
            Ok(rows)
        })
        .await
    }

    async fn ask_one(&self, sql: String) -> Result<PgRow, Fault> {
        Ok(self.ask(sql).await?.into_iter().next().ok_or(sqlx::Error::RowNotFound)?)
    }

    /// The moment that its data speaks for, by its own clock, and how long ago that is.
    pub async fn now(&self) -> Result<(DateTime, chrono::TimeDelta), Fault> {
        let row = match self.ask_one(NOW.to_owned()).await {
            // Some hosted replicas share their primary's storage, and refuse these functions.
            Err(Fault::Query(_)) => self.ask_one("select now(), now()".to_owned()).await?,
            row => row?,
        };
        let (as_of, now): (DateTime, DateTime) = (row.try_get(0)?, row.try_get(1)?);
        Ok((as_of, now - as_of))
    }

    /// `committed`, `aborted` or `in progress`, if the source still knows.
    pub async fn fate_of(&self, xid: i64) -> Result<Option<String>, Fault> {
        match self.ask_one(format!("select txid_status({xid})")).await {
            Err(Fault::Query(_)) => Ok(None),
            row => Ok(row?.try_get(0)?),
        }
    }

    pub async fn shape(&self, source: &Source, query: &Query) -> Result<Shape, Fault> {
        // An outer join to no rows gives one row of nulls, which still has its names and types.
        let blank = format!("(select) one left join (select * from {} limit 0) q on true", select::subquery(query));
        let names = self.ask(format!("select json_object_keys(to_json(q)) from (select q.* from {blank}) q")).await?;
        let names = names.iter().map(|row| row.try_get(0)).collect::<Result<Vec<String>, _>>()?;
        let columns = select::columns_named(query.kind, &names).map_err(Fault::Query)?;
        let types = Vec::from_iter(columns.iter().map(|column| format!("format_type(pg_typeof(q.{column}), -1)")));
        let types = self.ask_one(format!("select {} from {blank}", types.join(", "))).await?;
        let typed = columns.into_iter().enumerate().map(|(place, column)| Ok((column, types.try_get(place)?)));
        Ok(Shape::new(source, query, typed.collect::<Result<_, Fault>>()?))
    }

    /// The planner's guess at the number of rows.
    pub async fn estimate(&self, shape: &Shape) -> Result<Option<i64>, Fault> {
        let plan: String = self.ask_one(shape.estimate()).await?.try_get(0)?;
        Ok(plan.rsplit_once("rows=").and_then(|(_, rest)| rest.split(' ').next()?.parse().ok()))
    }

    pub async fn glance(&self, shape: &Shape, rows: Rows<'_>, most: usize) -> Result<Batch, Fault> {
        self.read(shape, shape.glance(rows, most), most).await
    }

    pub async fn whole(&self, shape: &Shape, rows: Rows<'_>, most: usize) -> Result<Batch, Fault> {
        self.read(shape, shape.whole(rows, most), most).await
    }

    async fn read(&self, shape: &Shape, sql: String, most: usize) -> Result<Batch, Fault> {
        let mut db = self.begin("read only").await?;
        patiently(async {
            let batch = fetch(&mut db, shape, sql, most).await?;
            db.commit().await?;
            Ok(batch)
        })
        .await
    }
}

pub async fn patiently<T>(work: impl Future<Output = Result<T, Fault>>) -> Result<T, Fault> {
    let silent = |_| Err(Fault::Unreachable("it has stopped answering".to_owned()));
    tokio::time::timeout(LONGEST_SILENCE, work).await.unwrap_or_else(silent)
}

pub async fn fetch(db: &mut PgConnection, shape: &Shape, sql: String, most: usize) -> Result<Batch, Fault> {
    let (mut stream, mut rows, mut bytes) = (sqlx::raw_sql(AssertSqlSafe(sql)).fetch(db), Vec::new(), 0);
    while bytes < MOST_PAGE_BYTES
        && let Some(row) = stream.try_next().await?
    {
        let row = decode(shape, &row)?;
        bytes += row.payload.as_ref().map_or(0, |payload| payload.bytes().len());
        bytes += row.values.iter().flatten().map(String::len).sum::<usize>();
        rows.push(row);
    }
    let mut keys = HashSet::new();
    if let Some(twin) = rows.iter().find(|row| !keys.insert(&row.key)) {
        return Err(Fault::Query(format!(
            "several rows have the `id` {}. Select one that is unique, or add a `scope`",
            twin.key
        )));
    }
    Ok(Batch { is_full: rows.len() >= most || bytes >= MOST_PAGE_BYTES, rows, bytes })
}

fn decode(shape: &Shape, row: &PgRow) -> Result<Row, Fault> {
    let key = row.try_get_unchecked::<Option<String>, _>(0)?.filter(|key| key.len() <= MOST_KEY_BYTES);
    let no_key = || Fault::Query(format!("a row's `id` or `scope` is null, or over {MOST_KEY_BYTES} bytes long"));
    let (digest, time) = (row.try_get_unchecked(1)?, row.try_get_unchecked(2)?);
    let mut read =
        Row { key: Key(key.ok_or_else(no_key)?), digest, time, values: Vec::new(), columns: 0, payload: None };
    for (place, column) in (3..row.len()).zip(shape.columns()) {
        read.columns |= 1 << column as u32;
        match column {
            Column::Payload if shape.has_binary_payload() => {
                read.payload = row.try_get_unchecked::<Option<Vec<u8>>, _>(place)?.map(Personal::new);
            }
            Column::Payload => read.payload = row.try_get_unchecked(place)?,
            _ => {
                read.values.resize(Column::ALL.len(), None);
                read.values[column as usize] = row.try_get_unchecked(place)?;
            }
        }
    }
    Ok(read)
}

impl From<sqlx::Error> for Fault {
    fn from(error: sqlx::Error) -> Self {
        let sqlx::Error::Database(refusal) = &error else {
            return match error {
                sqlx::Error::PoolTimedOut => Self::Unreachable("it does not accept connections".to_owned()),
                sqlx::Error::Io(cause) => Self::Unreachable(cause.to_string()),
                sqlx::Error::Tls(_) | sqlx::Error::Protocol(_) => Self::Unreachable(error.to_string()),
                _ => Self::Query(error.to_string()),
            };
        };
        let (code, message) = (refusal.code().unwrap_or_default(), refusal.message().to_owned());
        match code.as_ref() {
            "42P01" => Self::NoTable(message),
            "57014" => Self::Query(format!(
                "it took more than {STATEMENT_SECONDS} s. `sagadesk attach` names the indexes that help"
            )),
            "55P03" => Self::Query("its table is locked, as during a migration".to_owned()),
            _ if code.starts_with("08") || code.starts_with("57P") => Self::Unreachable(message),
            _ => Self::Query(message),
        }
    }
}
