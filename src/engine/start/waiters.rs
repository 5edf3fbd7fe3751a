//! Callers who wait for a saga's end.

use crate::problem::Code;
use crate::saga::{SagaId, SagaState};
use crate::{Problem, Result};
use parking_lot::Mutex;
use std::collections::HashMap;
use tokio::sync::oneshot;

/// Half of the requests that a server takes at once, so that the replies which they wait for still get in.
const MOST_WAITERS: usize = 1000;

#[derive(Default)]
pub struct Waiters(Mutex<HashMap<SagaId, oneshot::Sender<SagaState>>>);

pub struct Waiter<'a> {
    waiters: &'a Waiters,
    saga: SagaId,
    pub ended: oneshot::Receiver<SagaState>,
}

impl Waiters {
    pub fn add(&self, saga: SagaId) -> Result<Waiter<'_>> {
        let ((end, ended), mut waiting) = (oneshot::channel(), self.0.lock());
        if waiting.len() >= MOST_WAITERS {
            let detail = format!("{MOST_WAITERS} starts are waiting already. Try again, or leave out `wait`.");
            return Err(Problem::new(Code::Overloaded, detail));
        }
        waiting.insert(saga, end);
        Ok(Waiter { waiters: self, saga, ended })
    }

    pub fn tell(&self, saga: SagaId, state: SagaState) {
        if let Some(waiter) = state.has_ended().then(|| self.0.lock().remove(&saga)).flatten() {
            let _ = waiter.send(state);
        }
    }
}

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        self.waiters.0.lock().remove(&self.saga);
    }
}
