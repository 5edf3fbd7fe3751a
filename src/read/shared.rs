//! What every open tab asks for alike is read once for all of them, and again after each change.

use crate::Result;
use crate::access::{Caller, Permission};
use crate::dead_letter::Group;
use crate::engine::Desk;
use crate::listing::Page;
use crate::view::{OpenCounts, Overview, Period, SagaType, StuckStep};
use std::collections::HashMap;
use std::time::{Duration, Instant};
use tokio::sync::Mutex;

/// In case a hint from another instance was lost.
const LONGEST_SHARED: Duration = Duration::from_secs(2);

/// A reading that takes longer is kept for three times as long as it took, whatever changes. Open tabs then cannot
/// take the database away from the work of mending a large outage.
const SLOW: Duration = Duration::from_millis(150);

#[derive(Default)]
pub struct Shared {
    pub(super) overviews: Memo<Period, Overview>,
    pub(super) open_counts: Memo<(), OpenCounts>,
    pub(super) groups: Memo<(), Page<Group>>,
    pub(super) stuck_steps: Memo<(), Vec<StuckStep>>,
    pub(super) saga_types: Memo<(), Vec<SagaType>>,
}

pub(super) struct Memo<Key, T>(Mutex<HashMap<Key, Reading<T>>>);

struct Reading<T> {
    generation: u64,
    at: Instant,
    took: Duration,
    value: T,
}

impl<Key, T> Default for Memo<Key, T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<Key: Eq + std::hash::Hash, T: Clone> Memo<Key, T> {
    pub async fn get(
        &self,
        desk: &Desk,
        caller: &Caller,
        key: Key,
        read: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        caller.require(Permission::Read)?;
        let (generation, asked_at) = (desk.live.generation(), Instant::now());
        let mut known = self.0.lock().await;
        let is_good = |last: &&Reading<T>| {
            let age = asked_at - last.at;
            last.generation >= generation && age < LONGEST_SHARED || last.took > SLOW && age < 3 * last.took
        };
        if let Some(last) = known.get(&key).filter(is_good) {
            return Ok(last.value.clone());
        }
        let (generation, began) = (desk.live.generation(), Instant::now());
        let value = read.await?;
        known.insert(key, Reading { generation, at: Instant::now(), took: began.elapsed(), value: value.clone() });
        Ok(value)
    }
}
