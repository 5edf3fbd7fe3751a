//! This instance's share of each destination: its call slots and its health. One lane never waits for another.

use crate::DateTime;
use crate::config::Target;
use crate::destination::health::{Health, Sign};
use crate::destination::{Condition, Traffic};
use parking_lot::Mutex;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};

/// A commit makes more messages than a lane has slots. Where calls are this quick, the rest may wait in memory for
/// one, which saves each a claim.
const BRISK_MS: i32 = 70;
const WAITING_FOR_EACH_SLOT: usize = 7;
const MOST_WAITING: usize = 512;
const MOST_WAITING_BYTES: usize = 8 * 1024;
const LONGEST_WAIT: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Lanes {
    by_url: Mutex<HashMap<String, Arc<Lane>>>,
    paused: Mutex<HashSet<String>>,
    work_to_do: Arc<Notify>,
}

pub struct Lane {
    slots: Arc<Semaphore>,
    waiting_room: Arc<Semaphore>,
    /// Due messages are waiting, so a new one may not go ahead of them.
    has_queue: AtomicBool,
    is_paused: AtomicBool,
    watch: Mutex<Watch>,
    work_to_do: Arc<Notify>,
}

struct Watch {
    health: Health,
    condition: Condition,
    unpublished: Option<Traffic>,
}

/// The right to make one call, or a place among those that wait for it.
pub struct CallSlot {
    pub lane: Arc<Lane>,
    permit: OwnedSemaphorePermit,
    must_wait: bool,
}

pub enum Room {
    Calls(Vec<CallSlot>),
    Probe(CallSlot),
}

impl Lanes {
    pub fn of(&self, target: &Target) -> Arc<Lane> {
        let mut lanes = self.by_url.lock();
        let url = if target.at_broker.is_some() { &target.address } else { target.url.as_str() };
        if let Some(lane) = lanes.get(url) {
            return lane.clone();
        }
        let condition = Condition { address: target.address.clone(), ..Condition::default() };
        let lane = Lane {
            slots: Arc::new(Semaphore::new(target.service.concurrency)),
            waiting_room: Arc::new(Semaphore::new(
                MOST_WAITING.min(WAITING_FOR_EACH_SLOT * target.service.concurrency),
            )),
            has_queue: AtomicBool::new(false),
            is_paused: AtomicBool::new(self.paused.lock().contains(&target.address)),
            watch: Mutex::new(Watch { health: Health::default(), condition, unpublished: None }),
            work_to_do: self.work_to_do.clone(),
        };
        lanes.entry(url.to_owned()).or_insert(Arc::new(lane)).clone()
    }

    pub fn wake_dispatcher(&self) {
        self.work_to_do.notify_one();
    }

    pub async fn woken(&self) {
        self.work_to_do.notified().await;
    }

    pub fn set_queued(&self, queued: &[Arc<Lane>]) {
        for lane in self.by_url.lock().values() {
            lane.has_queue.store(queued.iter().any(|other| Arc::ptr_eq(lane, other)), Relaxed);
        }
    }

    pub fn set_paused(&self, addresses: HashSet<String>) {
        let (lanes, mut paused) = (self.by_url.lock(), self.paused.lock());
        if *paused != addresses {
            for lane in lanes.values() {
                lane.is_paused.store(addresses.contains(&lane.watch.lock().condition.address), Relaxed);
            }
            *paused = addresses;
        }
    }

    pub fn take_unpublished(&self) -> Vec<(Condition, Traffic)> {
        let lanes = self.by_url.lock();
        let changed = lanes.values().filter_map(|lane| {
            let mut watch = lane.watch.lock();
            watch.unpublished.take().map(|traffic| (watch.condition.clone(), traffic))
        });
        changed.collect()
    }
}

impl Lane {
    /// For a new message of so many bytes.
    pub fn admit(self: &Arc<Self>, bytes: usize) -> Option<CallSlot> {
        if self.has_queue.load(Relaxed) || !self.is_open() {
            return None;
        }
        let is_brisk =
            matches!(self.watch.lock().condition, Condition { failing: None, latency_ms: Some(..=BRISK_MS), .. });
        self.free_slot().or_else(|| {
            let place =
                (is_brisk && bytes <= MOST_WAITING_BYTES).then(|| self.waiting_room.clone().try_acquire_owned());
            Some(CallSlot { lane: self.clone(), permit: place?.ok()?, must_wait: true })
        })
    }

    /// For a lane that has due messages. From here on, a slot that comes free wakes the dispatcher.
    pub fn room(self: &Arc<Self>, now: DateTime) -> Room {
        self.has_queue.store(true, Relaxed);
        let mut watch = self.watch.lock();
        if watch.health.down_since().is_none() {
            return Room::Calls(std::iter::from_fn(|| self.free_slot()).collect());
        }
        let probe = watch.health.take_probe(now).then(|| self.free_slot()).flatten();
        probe.map_or(Room::Calls(Vec::new()), Room::Probe)
    }

    fn free_slot(self: &Arc<Self>) -> Option<CallSlot> {
        let permit = self.slots.clone().try_acquire_owned().ok().filter(|_| !self.is_paused.load(Relaxed))?;
        Some(CallSlot { lane: self.clone(), permit, must_wait: false })
    }

    pub fn probe_soon(&self, now: DateTime) {
        self.watch.lock().health.probe_soon(now);
    }

    /// It has been heard from, and is not down.
    pub fn is_up(&self) -> bool {
        matches!(self.watch.lock().condition, Condition { seen_at: Some(_), down_since: None, .. })
    }

    fn is_open(&self) -> bool {
        !self.is_paused() && self.watch.lock().health.down_since().is_none()
    }

    pub fn is_paused(&self) -> bool {
        self.is_paused.load(Relaxed)
    }

    /// For calls that took `took` each.
    pub fn count(&self, calls: usize, failures: usize, took: Duration) {
        let Watch { condition, unpublished, .. } = &mut *self.watch.lock();
        let (calls, failures, took_ms) = (calls as i64, failures as i64, took.as_millis().min(1 << 24) as i32);
        let traffic = Traffic { calls, failures, total_ms: calls * i64::from(took_ms), slowest_ms: took_ms.into() };
        *unpublished = Some(unpublished.unwrap_or_default().plus(traffic));
        if failures == 0 {
            condition.latency_ms = Some(condition.latency_ms.map_or(took_ms, |usual| (usual * 3 + took_ms) / 4));
        }
    }

    /// Says whether the destination is down.
    pub fn observe(&self, sign: Sign, failure: Option<&str>, now: DateTime) -> bool {
        let Watch { health, condition, unpublished } = &mut *self.watch.lock();
        health.observe(sign, now);
        match (condition.down_since, health.down_since()) {
            (None, Some(_)) => tracing::warn!(destination = condition.address, cause = failure, "destination is down"),
            (Some(_), None) => tracing::info!(destination = condition.address, "destination is back"),
            _ => {}
        }
        unpublished.get_or_insert_default();
        condition.failing_since = failure.map(|_| condition.failing_since.unwrap_or(now));
        condition.failing = failure.map(str::to_owned);
        (condition.down_since, condition.seen_at) = (health.down_since(), Some(now));
        condition.down_since.is_some()
    }
}

impl CallSlot {
    /// False where the destination has slowed, failed or been paused meanwhile, or the desk is stopping.
    pub async fn await_turn(&mut self, is_stopping: impl Fn() -> bool) -> bool {
        if self.must_wait {
            let turn = tokio::time::timeout(LONGEST_WAIT, self.lane.slots.clone().acquire_owned()).await;
            let Ok(Ok(permit)) = turn else { return false };
            self.permit = permit;
        }
        !self.must_wait || self.lane.is_open() && !is_stopping()
    }

    /// After a call. A slot that was never used is just dropped.
    pub fn release(self) {
        drop(self.permit);
        if self.lane.has_queue.load(Relaxed) {
            self.lane.work_to_do.notify_one();
        }
    }
}
