//! The simulator as a whole: starting it, and reading its books.

use std::collections::VecDeque;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::Context;
use sqlx::PgPool;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::account::Account;
use super::event::Event;
use super::fault::Faults;
use super::gateway::{self, Request};
use super::intent::Intent;
use super::refund::Refund;
use super::storage::{self, Storage};
use super::webhook::{self, Destination};
use crate::listener::Loopback;

const TICK: Duration = Duration::from_secs(1);

/// A running simulator. Clones share it, and it runs as long as its runtime or its shop.
#[derive(Clone)]
pub struct Simulator {
    pub(super) parts: Arc<Parts>,
}

pub struct Parts {
    url: String,
    state: Mutex<State>,
    pub storage: Option<Storage>,
    pub client: reqwest::Client,
    /// Held while a queued webhook is in flight, so that a flush waits for it.
    pub sending: tokio::sync::Mutex<()>,
    pub release: watch::Sender<()>,
    pub tasks: TaskTracker,
    pub closing: CancellationToken,
}

#[derive(Default)]
pub struct State {
    pub account: Account,
    pub faults: Faults,
    pub destination: Destination,
    pub requests: VecDeque<Request>,
}

impl Simulator {
    /// In memory, on an ephemeral loopback port. Customers and banks do nothing until they are told to.
    pub async fn start() -> io::Result<Simulator> {
        Self::listen(Account::default(), None, TaskTracker::new(), CancellationToken::new()).await
    }

    /// The shop's: it keeps its objects in the database, and its customers and banks act as time passes.
    pub(crate) async fn open(pool: &PgPool, tasks: &TaskTracker, closing: &CancellationToken) -> anyhow::Result<Self> {
        let account = storage::load(pool).await.context("reading the Stripe simulator's objects")?;
        let listening = Self::listen(account, Some(Storage::new(pool.clone())), tasks.clone(), closing.clone());
        let simulator = listening.await.context("starting the Stripe simulator")?;
        tasks.spawn(simulator.clone().keep_time());
        Ok(simulator)
    }

    /// Has no final slash, and no `/v1`.
    pub fn url(&self) -> String {
        self.parts.url.clone()
    }

    /// The clock gives Unix seconds. It dates objects and signatures, and ages keys. It must not call the simulator.
    pub fn set_clock(&self, clock: impl Fn() -> i64 + Send + Sync + 'static) {
        self.state().account.clock = Some(Box::new(clock));
    }

    /// Oldest first.
    pub fn intents(&self) -> Vec<Intent> {
        self.state().account.intents.iter().cloned().collect()
    }

    /// Oldest first.
    pub fn refunds(&self) -> Vec<Refund> {
        self.state().account.refunds.iter().cloned().collect()
    }

    /// The latest 10,000, oldest first, delivered or not.
    pub fn events(&self) -> Vec<Event> {
        self.state().account.events.log.iter().cloned().collect()
    }

    /// The latest 10,000, oldest first, with those that were refused or lost.
    pub fn requests(&self) -> Vec<Request> {
        self.state().requests.iter().cloned().collect()
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.parts.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn listen(
        account: Account,
        storage: Option<Storage>,
        tasks: TaskTracker,
        closing: CancellationToken,
    ) -> io::Result<Self> {
        let (listener, url) = Loopback::bind().await?;
        let parts = Arc::new(Parts {
            url,
            state: Mutex::new(State { account, ..State::default() }),
            storage,
            client: webhook::client().map_err(io::Error::other)?,
            sending: tokio::sync::Mutex::default(),
            release: watch::Sender::default(),
            tasks,
            closing,
        });
        let simulator = Self { parts };
        let Parts { tasks, closing, .. } = &*simulator.parts;
        tasks.spawn(listener.serve(gateway::router(&simulator), closing.clone()));
        tasks.spawn(closing.clone().run_until_cancelled_owned(simulator.clone().keep_delivering()));
        Ok(simulator)
    }

    /// Also saves what was changed other than by a request, with a last save on closing.
    async fn keep_time(self) {
        while self.parts.closing.run_until_cancelled(tokio::time::sleep(TICK)).await.is_some() {
            self.catch_up();
            self.save().await;
        }
        self.save().await;
    }
}
