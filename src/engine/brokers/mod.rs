//! Reads each broker, and watches how it is. Every instance does, and the broker shares the messages among them.

mod intake;
mod letters;
mod send;

pub use letters::Letter;
pub use send::{parcel_of, send};

use super::delivery::lanes::Lane;
use crate::Desk;
use crate::broker::{BATCHES_AT_ONCE, Batch, Broker, Fault, Inlet};
use crate::config::Config;
use crate::destination::health::Sign;
use futures::StreamExt;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::task::JoinSet;

const GAP: Duration = Duration::from_secs(1);
const PROBE_GAP: Duration = Duration::from_secs(3);
const LOOK_GAP: Duration = Duration::from_millis(250);
/// A consumer tells when it is in trouble, and not when that is over.
const TROUBLE_LASTS: Duration = Duration::from_secs(10);

struct Listener {
    desk: Desk,
    broker: Arc<Broker>,
    inlets: Vec<Inlet>,
    lane: Arc<Lane>,
    troubles: Mutex<BTreeMap<Inlet, (String, Instant)>>,
}

/// It begins anew when a secret in a file has changed.
pub async fn run(desk: Desk) {
    while !desk.is_stopping() && !desk.config.load().brokers.is_empty() {
        let config = desk.config.load_full();
        let mut tasks = start(&desk, &config);
        let has_changed = until(|| !Arc::ptr_eq(&config, &desk.config.load()));
        desk.stopping.run_until_cancelled(has_changed).await;
        tasks.shutdown().await;
        futures::future::join_all(config.brokers().map(|broker| broker.leave())).await;
    }
}

fn start(desk: &Desk, config: &Config) -> JoinSet<()> {
    let mut tasks = JoinSet::new();
    for (row, broker) in config.brokers.values().filter_map(|row| Some((row, row.broker()?.clone()))) {
        let (inlets, lane) = (config.inlets(&broker), desk.lanes.of(row));
        let listener = Arc::new(Listener { desk: desk.clone(), broker, inlets, lane, troubles: Mutex::default() });
        for inlet in &listener.inlets {
            tasks.spawn(listener.clone().keep_reading(inlet.clone()));
        }
        tasks.spawn(listener.watch());
    }
    tasks
}

async fn until(holds: impl Fn() -> bool) {
    while !holds() {
        tokio::time::sleep(LOOK_GAP).await;
    }
}

impl Listener {
    async fn watch(self: Arc<Self>) {
        loop {
            let probe = self.broker.probe(&self.inlets, true).await;
            let troubles = self.troubles.lock().clone().into_values();
            let recent = troubles.filter(|(_, at)| at.elapsed() < TROUBLE_LASTS).map(|(why, _)| why);
            let (sign, failing, gap) = match probe {
                Ok(missing) => {
                    let further = Vec::from_iter(recent.filter(|why| !missing.iter().any(|own| why.ends_with(own))));
                    let all = [missing, further].concat().join("; ");
                    (Sign::Alive, (!all.is_empty()).then(|| crate::words::shortened(&all, 400)), PROBE_GAP)
                }
                Err(fault) => (Sign::Unreachable, Some(fault.to_string()), GAP),
            };
            self.lane.observe(sign, failing.as_deref(), self.desk.clock.now());
            tokio::time::sleep(gap).await;
        }
    }

    async fn keep_reading(self: Arc<Self>, inlet: Inlet) {
        loop {
            until(|| !self.lane.is_paused() && self.lane.is_up()).await;
            tokio::select! {
                () = self.read(&inlet) => tokio::time::sleep(PROBE_GAP).await,
                () = until(|| self.lane.is_paused()) => {}
            }
        }
    }

    async fn read(&self, inlet: &Inlet) {
        let batches = match self.broker.read(inlet).await {
            Ok(batches) => batches,
            Err(fault) => return self.note(inlet, fault),
        };
        let mut taken = batches.map(|batch| self.take(inlet, batch)).buffered(BATCHES_AT_ONCE).boxed();
        while let Some(batch) = taken.next().await {
            match batch {
                Ok(batch) => batch.acknowledge.await,
                Err(fault) => self.note(inlet, fault),
            }
        }
    }

    /// It holds on to a batch until that is committed: handing it back would use up a queue's delivery limit.
    async fn take(&self, inlet: &Inlet, batch: Result<Batch, Fault>) -> Result<Batch, Fault> {
        let (batch, began) = (batch?, Instant::now());
        loop {
            let taking = intake::take(&self.desk, &self.broker, inlet, &batch.messages);
            match self.desk.unless_cut_off(taking).await.flatten() {
                Ok(unreadable) => {
                    self.lane.count(batch.messages.len(), unreadable, began.elapsed());
                    return Ok(batch);
                }
                Err(problem) => self.note(inlet, Fault::Declined(problem.detail)),
            }
            tokio::time::sleep(GAP).await;
        }
    }

    /// Whether the broker is down is for the probe to say.
    fn note(&self, inlet: &Inlet, fault: Fault) {
        if let Fault::Silent(why) | Fault::Declined(why) | Fault::Mistake(why) = &fault {
            let why = format!("reading {}: {why}", self.broker.place(inlet));
            if self
                .troubles
                .lock()
                .insert(inlet.clone(), (why.clone(), Instant::now()))
                .is_none_or(|(was, _)| was != why)
            {
                tracing::warn!(broker = self.broker.name, cause = why, "a broker cannot be read");
            }
        }
    }
}
