//! Keeps a reading for all who ask for the same, until something changes.

use crate::access::{Caller, Permission};
use crate::engine::Generation;
use crate::{Desk, Result};
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// In case a hint from another instance was lost.
const LONGEST_SHARED: Duration = Duration::from_secs(2);

/// With more unfinished sagas or open dead letters than this, a sum over them is not worth waiting for. The last one
/// is given, and renewed behind the reader's back.
const CROWD: i64 = 10_000;
const QUICK: Duration = Duration::from_millis(5);
/// Longer than an open page ever goes without reading.
const OLDEST_SUM: Duration = Duration::from_secs(15);
/// For each moment that a sum took, so that open pages leave the database to the work of mending.
const REST_FACTOR: u32 = 4;
const LONGEST_REST: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq)]
pub enum Sharing {
    /// Until something changes.
    List,
    /// That too and, in a crowd, while it is renewed.
    Sum,
    /// Only in a crowd.
    ExactSum,
}

pub struct Memo<Key, T>(Mutex<HashMap<Key, Arc<Shelf<T>>>>);

struct Shelf<T> {
    last: Mutex<Option<Arc<Reading<T>>>>,
    turn: tokio::sync::Mutex<()>,
}

struct Reading<T> {
    generation: Generation,
    at: Instant,
    took: Duration,
    is_of_a_crowd: bool,
    is_being_renewed: AtomicBool,
    value: T,
}

impl<Key, T> Default for Memo<Key, T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<Key: Eq + std::hash::Hash, T: Clone + Send + Sync + 'static> Memo<Key, T> {
    /// What `read` gives must depend on the caller only through `key`.
    pub async fn get<Read: Future<Output = Result<T>> + Send + 'static>(
        &self,
        (desk, caller): (&Desk, &Caller),
        sharing: Sharing,
        key: Key,
        read: impl FnOnce(Desk, Caller) -> Read,
    ) -> Result<T> {
        caller.require(Permission::Read)?;
        let (shelf, generation, asked_at) = (self.shelf(key), desk.live.generation(), Instant::now());
        let is_fresh = |last: &Reading<T>| last.generation.has_seen(generation) && asked_at - last.at < LONGEST_SHARED;
        // Whoever has just acted must see what they did.
        let will_do = |last: &Arc<Reading<T>>| {
            last.is_of_a_crowd && last.generation.actions >= generation.actions && asked_at - last.at < OLDEST_SUM
        };
        let read = Box::pin(read(desk.clone(), caller.clone()));
        if let Some(last) = shelf.last().filter(will_do) {
            if !is_fresh(&last) && !last.is_being_renewed.swap(true, Relaxed) {
                tokio::spawn(shelf.renew_after(last.clone(), desk.clone(), read));
            }
            return Ok(last.value.clone());
        }
        let _turn = shelf.turn.lock().await;
        match shelf.last().filter(|last| will_do(last) || sharing != Sharing::ExactSum && is_fresh(last)) {
            Some(last) => Ok(last.value.clone()),
            None => shelf.renew(desk, sharing, read).await,
        }
    }

    fn shelf(&self, key: Key) -> Arc<Shelf<T>> {
        const MOST_SHELVES: usize = 32;
        let mut shelves = self.0.lock();
        if shelves.len() >= MOST_SHELVES && !shelves.contains_key(&key) {
            shelves.retain(|_, shelf| Arc::strong_count(shelf) > 1);
        }
        shelves
            .entry(key)
            .or_insert_with(|| Arc::new(Shelf { last: Mutex::default(), turn: Default::default() }))
            .clone()
    }
}

impl<T: Clone + Send + Sync + 'static> Shelf<T> {
    fn last(&self) -> Option<Arc<Reading<T>>> {
        self.last.lock().clone()
    }

    async fn renew(&self, desk: &Desk, sharing: Sharing, read: impl Future<Output = Result<T>>) -> Result<T> {
        let (generation, began) = (desk.live.generation(), Instant::now());
        let value = read.await?;
        let (at, took) = (Instant::now(), began.elapsed());
        let is_of_a_crowd = sharing != Sharing::List && took > QUICK && is_crowded(desk).await?;
        let reading =
            Reading { generation, at, took, is_of_a_crowd, is_being_renewed: false.into(), value: value.clone() };
        *self.last.lock() = Some(Arc::new(reading));
        Ok(value)
    }

    async fn renew_after(self: Arc<Self>, last: Arc<Reading<T>>, desk: Desk, read: impl Future<Output = Result<T>>) {
        tokio::time::sleep_until((last.at + LONGEST_REST.min(last.took * REST_FACTOR)).into()).await;
        let _turn = self.turn.lock().await;
        if self.last().is_some_and(|own| Arc::ptr_eq(&own, &last)) {
            // A failure has been logged, and a reader meets it once the last reading is too old.
            let _ = desk.unless_cut_off(self.renew(&desk, Sharing::Sum, read)).await;
            desk.live.nudge_lists();
        }
    }
}

async fn is_crowded(desk: &Desk) -> Result<bool> {
    let db = &mut *desk.db.read().await?;
    let unfinished = crate::saga::tally::by_state(db).await?.into_iter().filter(|(state, _)| !state.has_ended());
    Ok(unfinished.map(|(_, sagas)| sagas).sum::<i64>() > CROWD || crate::dead_letter::store::exceed(db, CROWD).await?)
}
