//! Callers who wait for a saga's end.

use super::locked;
use crate::saga::{SagaId, SagaState};
use std::collections::HashMap;
use std::sync::Mutex;
use tokio::sync::oneshot;

#[derive(Default)]
pub struct Waiters(Mutex<HashMap<SagaId, oneshot::Sender<SagaState>>>);

pub struct Waiter<'a> {
    waiters: &'a Waiters,
    saga: SagaId,
    pub ended: oneshot::Receiver<SagaState>,
}

impl Waiters {
    pub fn add(&self, saga: SagaId) -> Waiter<'_> {
        let (end, ended) = oneshot::channel();
        locked(&self.0).insert(saga, end);
        Waiter { waiters: self, saga, ended }
    }

    pub fn tell(&self, saga: SagaId, state: SagaState) {
        if let Some(waiter) = state.has_ended().then(|| locked(&self.0).remove(&saga)).flatten() {
            let _ = waiter.send(state);
        }
    }
}

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        locked(&self.waiters.0).remove(&self.saga);
    }
}
