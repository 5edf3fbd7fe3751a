//! Hints that orders have changed, for open pages. A hint may be lost, so pages are also told to read again on a timer.

use crate::view::hint;
use crate::{Desk, Problem, Result};
use parking_lot::Mutex;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::{Notify, broadcast};

const CHANNEL: &str = "sagadesk";
const SHORTEST_GAP: Duration = Duration::from_millis(200);
/// All the open lists are told at one moment, so that they can share a reading.
const LIST_GAP: Duration = Duration::from_secs(1);
/// With no change. It also keeps each page's "3 min ago" true.
const REFRESH: Duration = Duration::from_secs(10);
/// As many as fit in a notification.
const MOST_HINTS: usize = 700;

/// A message as [`hint`] describes.
pub type Changes = Arc<str>;

/// How many changes have been announced, and how many of them were people's actions here.
#[derive(Clone, Copy, Default)]
pub(crate) struct Generation {
    changes: u64,
    pub actions: u64,
}

impl Generation {
    pub fn has_seen(self, other: Self) -> bool {
        self.changes >= other.changes
    }
}

pub struct Live {
    instance: String,
    unannounced: Mutex<BTreeSet<u32>>,
    has_news: Notify,
    changes: broadcast::Sender<Changes>,
    lists_have_news: Notify,
    generation: Mutex<Generation>,
    outage: Mutex<Option<Problem>>,
}

impl Live {
    pub(crate) fn new() -> Self {
        Self {
            instance: format!("{:016x}", rand::random::<u64>()),
            unannounced: Mutex::default(),
            has_news: Notify::new(),
            changes: broadcast::channel(8).0,
            lists_have_news: Notify::new(),
            generation: Mutex::default(),
            outage: Mutex::default(),
        }
    }

    pub fn subscribe(&self) -> broadcast::Receiver<Changes> {
        self.changes.subscribe()
    }

    pub(crate) fn note(&self, orders: impl Iterator<Item = u32>) {
        let mut unannounced = self.unannounced.lock();
        let room = (MOST_HINTS + 1).saturating_sub(unannounced.len());
        unannounced.extend(orders.collect::<BTreeSet<_>>().into_iter().take(room));
        self.has_news.notify_one();
    }

    /// For a change that concerns no one order.
    pub(crate) fn note_lists(&self) {
        self.note(0..1);
    }

    pub(crate) fn note_all(&self) {
        self.note(0..=MOST_HINTS as u32);
    }

    /// Open lists read again, though what they share still holds.
    pub(crate) fn nudge_lists(&self) {
        self.lists_have_news.notify_one();
    }

    pub(crate) fn generation(&self) -> Generation {
        *self.generation.lock()
    }

    pub(crate) fn note_action(&self) {
        let generation = &mut *self.generation.lock();
        (generation.changes, generation.actions) = (generation.changes + 1, generation.actions + 1);
        self.note_lists();
    }

    /// Why the database cannot be used, while it cannot.
    pub fn outage(&self) -> Option<Problem> {
        self.outage.lock().clone()
    }

    pub(super) fn set_outage(&self, outage: Option<Problem>) {
        if std::mem::replace(&mut *self.outage.lock(), outage.clone()) == outage {
            return;
        }
        match outage {
            None => tracing::info!("the database is back"),
            Some(cause) => tracing::error!(%cause, "the database is not answering; work resumes when it is back"),
        }
        self.publish(hint::EVERYTHING);
    }

    fn publish(&self, changes: &str) {
        self.generation.lock().changes += 1;
        let _ = self.changes.send(changes.into());
        self.nudge_lists();
    }
}

/// Outside the commits that they tell of, because a notifying commit holds a lock that all others queue on.
pub async fn announce(desk: Desk) {
    let live = &desk.live;
    loop {
        live.has_news.notified().await;
        let hints: Vec<_> = std::mem::take(&mut *live.unannounced.lock()).iter().map(u32::to_string).collect();
        let changes = if hints.len() > MOST_HINTS { hint::ORDERS.to_owned() } else { hints.join(" ") };
        live.publish(&changes);
        let _ = tell_other_instances(&desk, format!("{}{changes}", live.instance)).await;
        tokio::time::sleep(SHORTEST_GAP).await;
    }
}

pub async fn pace_lists(desk: Desk) {
    let mut refresh = tokio::time::interval_at(tokio::time::Instant::now() + REFRESH, REFRESH);
    refresh.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    loop {
        let changes = tokio::select! { _ = refresh.tick() => hint::EVERYTHING, () = desk.live.lists_have_news.notified() => hint::LISTS };
        let _ = desk.live.changes.send(changes.into());
        if changes == hint::LISTS {
            tokio::time::sleep(LIST_GAP).await;
        }
    }
}

async fn tell_other_instances(desk: &Desk, notice: String) -> Result<()> {
    let mut db = desk.db.errand().await?;
    sqlx::query!("select from pg_notify($1, $2)", CHANNEL, notice).execute(&mut *db).await?;
    Ok(db.commit().await?)
}

pub async fn listen(desk: Desk) {
    while relay_other_instances(&desk).await.is_err() {
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}

async fn relay_other_instances(desk: &Desk) -> Result<()> {
    let Some(mut listener) = desk.db.listener().await? else { return Ok(()) };
    listener.listen(CHANNEL).await?;
    loop {
        let notice = listener.recv().await?;
        let parts = notice.payload().split_at_checked(desk.live.instance.len());
        if let Some((_, changes)) = parts.filter(|(instance, _)| *instance != desk.live.instance) {
            desk.live.publish(changes);
        }
    }
}
