//! The database's time, so that instances agree whatever their own clocks say.

use crate::DateTime;
use chrono::{SubsecRound, TimeDelta};
use parking_lot::Mutex;
use std::time::{Duration, Instant};

const SLOWEST_READING: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub struct Clock(Mutex<Reading>);

#[derive(Debug)]
struct Reading {
    database_time: DateTime,
    taken: Instant,
    /// The clock stands still until it has passed this.
    floor: DateTime,
    shift: TimeDelta,
}

impl Clock {
    pub(crate) fn new(database_time: DateTime) -> Self {
        Self(Mutex::new(Reading {
            database_time,
            taken: Instant::now(),
            floor: database_time,
            shift: TimeDelta::zero(),
        }))
    }

    /// In whole milliseconds, so that a time is the same after it has been stored.
    pub fn now(&self) -> DateTime {
        let reading = self.reading();
        ((reading.database_time + reading.taken.elapsed()).max(reading.floor) + reading.shift).trunc_subsecs(3)
    }

    /// A reading is late by its time on the way, so it could set the clock back, and put an effect before its cause.
    pub(crate) fn sync(&self, database_time: DateTime, asked: Instant) {
        let (mut reading, taken) = (self.reading(), Instant::now());
        if taken - asked > SLOWEST_READING {
            return;
        }
        let own_time = reading.database_time + (taken - reading.taken);
        let was_set_back = database_time + SLOWEST_READING < own_time;
        reading.floor = if was_set_back { database_time } else { own_time.max(reading.floor) };
        (reading.database_time, reading.taken) = (database_time, taken);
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

    fn reading(&self) -> parking_lot::MutexGuard<'_, Reading> {
        self.0.lock()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_late_reading_does_not_set_it_back_but_a_corrected_database_does() {
        let noon = DateTime::UNIX_EPOCH + TimeDelta::hours(12);
        let clock = Clock::new(noon);
        for late in [Duration::from_millis(100), Duration::from_secs(9)] {
            clock.sync(noon - late, Instant::now() - late);
            assert!(clock.now() >= noon);
        }
        clock.sync(noon - TimeDelta::hours(1), Instant::now());
        assert!(clock.now() < noon);
    }
}
