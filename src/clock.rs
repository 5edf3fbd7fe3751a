//! The database's time, so that instances agree whatever their own clocks say.

use crate::DateTime;
use chrono::{SubsecRound, TimeDelta};
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

#[derive(Debug)]
pub struct Clock(Mutex<Reading>);

#[derive(Debug)]
struct Reading {
    database_time: DateTime,
    taken: Instant,
    shift: TimeDelta,
}

impl Clock {
    pub(crate) fn new(database_time: DateTime) -> Self {
        Self(Mutex::new(Reading { database_time, taken: Instant::now(), shift: TimeDelta::zero() }))
    }

    /// In whole milliseconds, so that a time is the same after it has been stored.
    pub fn now(&self) -> DateTime {
        let reading = self.reading();
        (reading.database_time + reading.taken.elapsed() + reading.shift).trunc_subsecs(3)
    }

    pub(crate) fn sync(&self, database_time: DateTime) {
        let mut reading = self.reading();
        (reading.database_time, reading.taken) = (database_time, Instant::now());
    }

    /// Runs the clock ahead of the database's or behind it. The demo makes its history this way.
    pub fn shift(&self, shift: TimeDelta) {
        self.reading().shift = shift;
    }

    /// Never backwards.
    pub fn advance_to(&self, time: DateTime) {
        let gap = time - self.now();
        self.reading().shift += gap.max(TimeDelta::zero());
    }

    fn reading(&self) -> std::sync::MutexGuard<'_, Reading> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
