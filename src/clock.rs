//! The database's time, so that instances agree whatever their own clocks say.

use crate::DateTime;
use chrono::{SubsecRound, TimeDelta};
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

const SLOWEST_READING: TimeDelta = TimeDelta::seconds(5);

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

    /// A reading that was slow to arrive would set the clock back, and put an effect before its cause.
    pub(crate) fn sync(&self, database_time: DateTime) {
        let mut reading = self.reading();
        let own_time = reading.database_time + reading.taken.elapsed();
        let was_set_back = own_time - database_time > SLOWEST_READING;
        reading.floor = if was_set_back { database_time } else { own_time.max(reading.floor) };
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_late_reading_does_not_set_it_back_but_a_corrected_database_does() {
        let noon = DateTime::UNIX_EPOCH + TimeDelta::hours(12);
        let clock = Clock::new(noon);
        clock.sync(noon - TimeDelta::seconds(1));
        assert!(clock.now() >= noon);
        clock.sync(noon - TimeDelta::hours(1));
        assert!(clock.now() < noon);
    }
}
