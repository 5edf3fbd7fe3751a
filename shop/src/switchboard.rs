//! How each endpoint is behaving, and how often it has been called.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use tokio::sync::watch;

use crate::endpoint::Endpoint;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    Healthy,
    /// Waits, then does the work and answers. The work goes on even if the caller has hung up.
    Slow(Duration),
    /// Answers 503 and does nothing.
    Down,
    /// Refuses each new key, and stores that like any refusal.
    Refusing,
    /// Does the work, then drops the connection without a word.
    LosingReplies,
    /// Does the work, and holds the reply until the mode changes.
    Stalling,
    /// Answers 404 and does nothing, as after a bad deploy.
    Missing,
}

#[derive(Default)]
pub struct Switchboard([Switch; Endpoint::ALL.len()]);

#[derive(Default)]
pub struct Switch {
    mode: watch::Sender<Mode>,
    calls: AtomicU64,
}

impl Switchboard {
    pub fn of(&self, endpoint: Endpoint) -> &Switch {
        &self.0[endpoint as usize]
    }
}

impl Switch {
    pub fn mode(&self) -> Mode {
        *self.mode.borrow()
    }

    pub fn set(&self, mode: Mode) {
        self.mode.send_if_modified(|current| std::mem::replace(current, mode) != mode);
    }

    pub fn calls(&self) -> u64 {
        self.calls.load(Ordering::SeqCst)
    }

    /// Counts a call. Returns the mode that it meets, and a receiver that hears of any later change.
    pub fn admit(&self) -> (Mode, watch::Receiver<Mode>) {
        let mut changes = self.mode.subscribe();
        let mode = *changes.borrow_and_update();
        // Counted last: whoever sees the count and then flips the switch cannot change this call's mode.
        self.calls.fetch_add(1, Ordering::SeqCst);
        (mode, changes)
    }
}
