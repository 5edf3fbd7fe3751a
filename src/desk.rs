//! The running desk: the state that all of its work shares, and the loops that it starts.

use crate::access::Verb;
use crate::clock::Clock;
use crate::config::{Config, Document};
use crate::db::{Db, OpenError};
use crate::engine::batch::Batcher;
use crate::engine::delivery::{dispatch, lanes, settle};
use crate::engine::start::{self, arrears, waiters};
use crate::engine::tidying;
use crate::engine::{Live, brokers, events, identify, live, mirror, reconcile, retention, upkeep};
use crate::saga::store::Definitions;
use crate::source::progress::SHARDS;
use crate::telemetry::{Metrics, Traces};
use crate::{DateTime, Result, action, audit, destination, personal, read, watch};
use arc_swap::ArcSwap;
use sqlx::postgres::PgConnectOptions;
use std::sync::Arc;
use std::time::Duration;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

/// Short of the 30 s after which Kubernetes and others stop waiting.
const LONGEST_DRAIN: Duration = Duration::from_secs(25);

#[derive(Clone)]
pub struct Desk(Arc<Parts>);

pub struct Parts {
    pub clock: Clock,
    pub live: Live,
    pub(crate) db: Db,
    /// An older saga may have gone further than its record says.
    pub(crate) restored_at: Option<DateTime>,
    pub(crate) config: ArcSwap<Config>,
    pub(crate) definitions: Definitions,
    pub(crate) shared_reads: read::Shared,
    pub(crate) metrics: Metrics,
    pub(crate) traces: Traces,
    pub(crate) lanes: lanes::Lanes,
    pub(crate) waiters: waiters::Waiters,
    pub(crate) starts: Batcher<start::CheckedStart>,
    pub(crate) inputs: Batcher<settle::Job>,
    pub(crate) arrears: arrears::Arrears,
    pub(crate) events: [Batcher<events::Arrival>; SHARDS as usize],
    /// The last is for those that name no order.
    pub(crate) letters: [Batcher<brokers::Letter>; SHARDS as usize + 1],
    /// The second runs on the readers' threads.
    pub(crate) lookups: [Batcher<identify::Lookup>; 2],
    pub(crate) reconciling: tokio::sync::Mutex<()>,
    pub(crate) tasks: TaskTracker,
    pub(crate) stopping: CancellationToken,
}

impl std::ops::Deref for Desk {
    type Target = Parts;

    fn deref(&self) -> &Parts {
        &self.0
    }
}

impl Desk {
    /// Migrates the schema. Nothing is sent before [`Desk::run_engine`] or a start.
    pub async fn open(database: PgConnectOptions, config: Config) -> Result<Self, OpenError> {
        let db = Db::open(database).await?;
        let restored_at = audit::store::last_time_of(&mut *db.read().await?, Verb::RestoreBackup, None).await?;
        let desk = Self(Arc::new(Parts {
            restored_at,
            clock: Clock::new(db.probe().await?),
            live: Live::new(),
            db,
            config: ArcSwap::default(),
            definitions: Definitions::default(),
            shared_reads: read::Shared::default(),
            metrics: Metrics::new()?,
            traces: Traces::default(),
            lanes: lanes::Lanes::default(),
            waiters: waiters::Waiters::default(),
            starts: Batcher::default(),
            inputs: Batcher::default(),
            arrears: arrears::Arrears::default(),
            events: Default::default(),
            letters: Default::default(),
            lookups: Default::default(),
            reconciling: Default::default(),
            tasks: TaskTracker::new(),
            stopping: CancellationToken::new(),
        }));
        desk.adopt(config).await?;
        Ok(desk)
    }

    /// `document` is watched for changes to the files that it refers to.
    pub fn run_engine(&self, document: Document) {
        self.tasks.spawn(dispatch::run(self.clone()));
        self.spawn_until_stopped(upkeep::run(self.clone(), document));
        self.spawn_until_stopped(upkeep::watch_database(self.clone()));
        self.keep_running(reconcile::run_schedule);
        mirror::start(self);
        self.tasks.spawn(brokers::run(self.clone()));
        self.keep_running(action::bulk::turns::run);
        self.keep_running(retention::run);
        self.keep_running(tidying::run);
        self.keep_running(|desk| async move { desk.traces.keep_sending(&desk.config, &desk.metrics).await });
        self.keep_running(live::announce);
        self.keep_running(live::listen);
        self.spawn_until_stopped(live::pace_lists(self.clone()));
    }

    /// What is sent links to `origin`.
    pub fn run_alerts(&self, origin: &str) {
        let origin = origin.to_owned();
        self.keep_running(move |desk| watch::run(desk, origin.clone()));
    }

    /// Takes on no more calls. Those under way go on.
    pub fn stop(&self) {
        self.stopping.cancel();
    }

    pub async fn stopped(&self) {
        self.stopping.cancelled().await;
    }

    pub fn is_stopping(&self) -> bool {
        self.stopping.is_cancelled()
    }

    /// Waits for the calls under way and records their outcomes.
    pub async fn drain(&self) {
        self.stop();
        self.tasks.close();
        if tokio::time::timeout(LONGEST_DRAIN, self.tasks.wait()).await.is_err() {
            tracing::warn!(
                calls = self.tasks.len(),
                "calls are still under way; they are made again when their leases end"
            );
        }
        let _ = tokio::time::timeout(Duration::from_secs(2), self.traces.send(&self.config.load_full(), &self.metrics))
            .await;
    }

    pub async fn close(&self) {
        let _ = tokio::time::timeout(Duration::from_secs(2), self.db.close()).await;
    }

    /// Drops `work` if the database vanishes under it.
    pub fn unless_cut_off<T>(&self, work: impl Future<Output = T>) -> impl Future<Output = Result<T>> {
        self.db.unless_cut_off(work)
    }

    pub(crate) async fn adopt(&self, config: Config) -> Result<()> {
        let mut transaction = self.db.write().await?;
        for definition in config.definitions() {
            Definitions::register(&mut transaction, definition).await?;
        }
        self.lanes.set_paused(destination::store::paused(&mut transaction).await?);
        transaction.commit().await?;
        self.put_in_force(config);
        Ok(())
    }

    pub(crate) fn put_in_force(&self, config: Config) {
        personal::mask_by(config.support.masking.clone());
        self.config.store(Arc::new(config));
    }

    /// Until it ends or the desk stops, and afresh each time that the database is lost.
    pub(crate) fn keep_running<Task: Future<Output = ()> + Send + 'static>(
        &self,
        task: impl Fn(Self) -> Task + Send + 'static,
    ) {
        let desk = self.clone();
        self.spawn_until_stopped(async move {
            loop {
                let run = task(desk.clone());
                if desk.unless_cut_off(run).await.is_ok() {
                    return;
                }
            }
        });
    }

    fn spawn_until_stopped(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.tasks.spawn(self.stopping.clone().run_until_cancelled_owned(task));
    }
}
