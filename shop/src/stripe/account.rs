//! All that Stripe knows of the shop. It sits under one lock, so each request sees and leaves a whole state.

use std::time::{SystemTime, UNIX_EPOCH};

use super::dispute::Dispute;
use super::event::Events;
use super::idempotency::Keys;
use super::intent::Intent;
use super::refund::Refund;
use super::table::Table;

#[derive(Default)]
pub struct Account {
    pub intents: Table<Intent>,
    pub refunds: Table<Refund>,
    pub disputes: Table<Dispute>,
    pub keys: Keys,
    pub events: Events,
    /// Without one, the system's time is used.
    pub clock: Option<Box<dyn Fn() -> i64 + Send + Sync>>,
}

impl Account {
    pub fn now(&self) -> i64 {
        match &self.clock {
            Some(clock) => clock(),
            None => SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs().cast_signed(),
        }
    }
}
