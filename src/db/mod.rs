//! The desk's Postgres. Every statement runs in a transaction and every setting is local to it, so that a pooler can
//! stand in between.

mod fault;
mod migration;

pub use migration::OpenError;

use crate::{DateTime, Problem, Result};
use arc_swap::ArcSwap;
use sqlx::postgres::{PgConnectOptions, PgListener, PgPoolOptions};
use sqlx::{ConnectOptions, Connection as _, PgPool, Postgres, Row};
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;
use tokio_util::sync::CancellationToken;

pub type Connection = sqlx::PgConnection;
pub(crate) type Transaction = sqlx::Transaction<'static, Postgres>;

const LONGEST_SILENCE: Duration = Duration::from_secs(5);

pub(crate) struct Db {
    options: PgConnectOptions,
    is_behind_pooler: bool,
    pools: ArcSwap<Pools>,
}

/// Apart, so that no kind of work can starve another.
struct Pools {
    readers: PgPool,
    writers: PgPool,
    bulk: PgPool,
    errands: PgPool,
    probe: PgPool,
    given_up: CancellationToken,
}

impl Db {
    pub async fn open(options: PgConnectOptions) -> Result<Self, OpenError> {
        // PgBouncer refuses a connection that sets the digits.
        let mut options = options.application_name("sagadesk").extra_float_digits(None).disable_statement_logging();
        let is_behind_pooler = shares_backends(&options).await?;
        if is_behind_pooler {
            options = options.statement_cache_capacity(0);
        }
        migration::run(&options).await?;
        Ok(Self { pools: ArcSwap::from_pointee(Pools::new(&options)), options, is_behind_pooler })
    }

    /// One snapshot for a whole page. Plans are made afresh, since a list's filters come and go. A sum gets no parallel
    /// workers, which would take the processors from other pages.
    pub async fn read(&self) -> Result<Transaction> {
        const BEGIN: &str = "begin isolation level repeatable read read only; set local statement_timeout = '5s';
            set local plan_cache_mode = force_custom_plan; set local max_parallel_workers_per_gather = 0;
            set local work_mem = '32MB'; set local jit = off";
        self.begin_reading(BEGIN).await
    }

    /// The same for a page that goes only by keys, where planning would cost more than reading.
    pub async fn look_up(&self) -> Result<Transaction> {
        const BEGIN: &str = "begin isolation level repeatable read read only; set local statement_timeout = '5s';
            set local plan_cache_mode = force_generic_plan; set local max_parallel_workers_per_gather = 0;
            set local enable_seqscan = off; set local jit = off";
        self.begin_reading(BEGIN).await
    }

    /// A connection's socket is watched by the threads that opened it, whoever uses it later.
    async fn begin_reading(&self, statement: &'static str) -> Result<Transaction> {
        let pools = self.pools.load_full();
        crate::readers::run(async move { begin(&pools.readers, statement).await }).await?
    }

    /// Writers go by key. Left alone, the planner would keep a table scan that it chose while the table was
    /// empty. The idle timeout frees the locks of an instance that is paused or cut off.
    pub async fn write(&self) -> Result<Transaction> {
        const BEGIN: &str = "begin isolation level read committed; set local synchronous_commit = on;
            set local statement_timeout = '20s'; set local idle_in_transaction_session_timeout = '10s';
            set local enable_seqscan = off; set local plan_cache_mode = force_generic_plan; set local jit = off";
        begin(&self.pools.load_full().writers, BEGIN).await
    }

    /// For work over a great many rows, which may scan and sort as it likes.
    pub async fn bulk(&self) -> Result<Transaction> {
        const BEGIN: &str = "begin isolation level read committed; set local synchronous_commit = on;
            set local statement_timeout = '30min'; set local idle_in_transaction_session_timeout = '1min';
            set local work_mem = '48MB'; set local cursor_tuple_fraction = 1; set local jit = off";
        begin(&self.pools.load_full().bulk, BEGIN).await
    }

    /// For a brief statement that must not wait behind the engine's batches.
    pub async fn errand(&self) -> Result<Transaction> {
        const BEGIN: &str =
            "begin isolation level read committed; set local idle_in_transaction_session_timeout = '3s'";
        begin(&self.pools.load_full().errands, BEGIN).await
    }

    /// `None` behind a pooler, which would hand the notifications to whoever has the connection next.
    pub async fn listener(&self) -> Result<Option<PgListener>> {
        match self.is_behind_pooler {
            true => Ok(None),
            false => Ok(Some(PgListener::connect_with(&self.pools.load_full().writers).await?)),
        }
    }

    /// The database's time. When it cannot be had, every connection is given up: the driver sets no keepalive, so
    /// one to a host that has vanished would wait for ever.
    pub async fn probe(&self) -> Result<DateTime> {
        let pools = self.pools.load_full();
        let time = tokio::time::timeout(LONGEST_SILENCE, primary_time(&pools.probe)).await;
        let time = time.unwrap_or_else(|_| Err(fault::silence()));
        match time {
            Ok(_) => fault::forget_full_disk(),
            Err(_) => self.pools.swap(Arc::new(Pools::new(&self.options))).given_up.cancel(),
        }
        time
    }

    /// Drops `work` if the connections that it may be waiting on are given up.
    pub fn unless_cut_off<T>(&self, work: impl Future<Output = T>) -> impl Future<Output = Result<T>> {
        // Each wrapper would hold its own copy of a large future, until the stack is full.
        let (work, given_up) = (Box::pin(work), self.pools.load().given_up.clone());
        async { given_up.run_until_cancelled_owned(work).await.ok_or_else(fault::silence) }
    }

    pub async fn close(&self) {
        let Pools { readers, writers, bulk, errands, probe, .. } = &*self.pools.load_full();
        futures::future::join_all([readers, writers, bulk, errands, probe].map(PgPool::close)).await;
    }
}

impl Pools {
    fn new(options: &PgConnectOptions) -> Self {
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
        let given_up = CancellationToken::new();
        Self { readers: pool(6), writers: pool(8), bulk: pool(1), errands: pool(2), probe: pool(1), given_up }
    }
}

async fn begin(pool: &PgPool, statement: &'static str) -> Result<Transaction> {
    pool.begin_with(statement).await.map_err(|error| match error {
        sqlx::Error::PoolTimedOut if pool.size() == pool.options().get_max_connections() => fault::congestion(),
        error => error.into(),
    })
}

async fn primary_time(pool: &PgPool) -> Result<DateTime> {
    let row = sqlx::raw_sql("select clock_timestamp(), pg_is_in_recovery()").fetch_one(pool).await?;
    if row.try_get(1)? { Err(fault::standby()) } else { Ok(row.try_get(0)?) }
}

/// Behind a pooler, a statement that was prepared under a name could run as another client's of that name.
async fn shares_backends(options: &PgConnectOptions) -> sqlx::Result<bool> {
    let (mut clients, mut pairings) = ([options.connect().await?, options.connect().await?], BTreeSet::new());
    // Uneven turns, since a pooler that rotates two backends would keep step with even ones.
    for client in [0, 0, 1, 0, 1, 1, 1, 0, 0, 1] {
        let backend: i32 =
            sqlx::raw_sql("select pg_backend_pid()").fetch_one(&mut clients[client]).await?.try_get(0)?;
        pairings.insert((backend, client));
    }
    for client in clients {
        client.close().await?;
    }
    Ok(!matches!(Vec::from_iter(pairings)[..], [(one, _), (other, _)] if one != other))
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
