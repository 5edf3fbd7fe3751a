//! How far a bulk action has come, how many may go next, and when it must stop.

use super::{BulkState, ItemState};
use crate::DateTime;
use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

pub const TRIAL_SIZE: i64 = 10;
/// How many may be without an outcome at once. It grows by one with each success, and halves with a failure.
const FIRST_WINDOW: i64 = 32;
const WIDEST_WINDOW: i64 = 1000;
/// A failure adds four, a refusal one, and a success takes one away. So five failures in a row stop a run, and so
/// does one in four for long.
const MOST_STRAIN: i64 = 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Course {
    pub state: BulkState,
    pub counts: BTreeMap<ItemState, i64>,
    /// The place of the last item that has had its turn.
    pub reached: i32,
    pub per_second: Option<i64>,
    /// Why it stopped or failed.
    pub why: Option<String>,
    window: i64,
    strain: i64,
    trial: Trial,
    /// What has been sent has used up the pace until then.
    paced_until: DateTime,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Trial {
    /// Items up to here were sent before it, and say nothing of it.
    after: i32,
    sent: i64,
    settled: i64,
    refused: i64,
}

impl Course {
    pub fn new(items: i64, per_second: Option<i64>, now: DateTime) -> Self {
        Self {
            state: BulkState::Trial,
            counts: BTreeMap::from([(ItemState::Waiting, items)]),
            reached: 0,
            per_second,
            why: None,
            window: FIRST_WINDOW,
            strain: 0,
            trial: Trial::default(),
            paced_until: now - TimeDelta::seconds(1),
        }
    }

    pub fn count(&self, state: ItemState) -> i64 {
        self.counts.get(&state).copied().unwrap_or_default()
    }

    pub fn is_busy(&self) -> bool {
        self.state.is_sending() || self.count(ItemState::Sent) > 0
    }

    pub fn is_of_the_trial(&self, place: i32) -> bool {
        self.state == BulkState::Trial && place > self.trial.after
    }

    /// How many may have their turn now.
    pub fn room(&self, now: DateTime) -> i64 {
        let room = match self.state {
            BulkState::Trial => TRIAL_SIZE - self.trial.sent.max(self.count(ItemState::Sent)),
            BulkState::Running => self.window - self.count(ItemState::Sent),
            _ => 0,
        };
        let earned = |rate: i64| (now - self.paced_until).num_milliseconds().min(1000) * rate / 1000;
        room.min(self.per_second.map_or(room, earned)).min(self.count(ItemState::Waiting)).max(0)
    }

    /// An item has had its turn.
    pub fn take(&mut self, place: i32, was_acted_on: bool, now: DateTime) {
        self.reached = place;
        self.shift(ItemState::Waiting, if was_acted_on { ItemState::Sent } else { ItemState::Skipped }, 1);
        if was_acted_on {
            self.trial.sent += 1;
            let gap = TimeDelta::microseconds(self.per_second.map_or(0, |rate| 1_000_000 / rate));
            self.paced_until = self.paced_until.max(now - TimeDelta::seconds(1)) + gap;
        }
    }

    pub fn settle(&mut self, place: i32, outcome: ItemState, why: Option<&str>) {
        self.shift(ItemState::Sent, outcome, 1);
        let why = why.unwrap_or_default();
        if self.is_of_the_trial(place) {
            match outcome {
                ItemState::Failed => self.end(BulkState::Failed, format!("The trial failed. {why}")),
                // It has shown nothing, so another takes its place.
                ItemState::Skipped | ItemState::Requested => self.trial.sent -= 1,
                _ => self.trial.settled += 1,
            }
            self.trial.refused += i64::from(outcome == ItemState::Refused);
        } else if self.state == BulkState::Running {
            (self.window, self.strain) = match outcome {
                ItemState::Failed => ((self.window / 2).max(FIRST_WINDOW), self.strain + 4),
                ItemState::Refused => (self.window, self.strain + 1),
                _ => ((self.window + 1).min(WIDEST_WINDOW), (self.strain - 1).max(0)),
            };
            if self.strain >= MOST_STRAIN && self.count(ItemState::Waiting) > 0 {
                self.end(BulkState::Stopped, format!("Too many have gone wrong. The last of them: {why}"));
            }
        }
    }

    /// After a turn's items have been taken and settled.
    pub fn go_on(&mut self) {
        let (Trial { sent, settled, refused, .. }, is_all_sent) =
            (self.trial.clone(), self.count(ItemState::Waiting) == 0);
        if self.state == BulkState::Trial && settled == sent && (sent >= TRIAL_SIZE || is_all_sent) {
            self.state = BulkState::Running;
            if 2 * refused > sent && !is_all_sent {
                let why = format!("The trial failed. {refused} of {sent} were refused, which cancels their orders.");
                self.end(BulkState::Failed, why);
            }
        }
        if !self.state.has_ended() && is_all_sent && self.count(ItemState::Sent) == 0 {
            self.state = BulkState::Done;
        }
    }

    /// Whatever stopped it may not be mended, so it begins with a trial again.
    pub fn resume(&mut self) {
        (self.state, self.why, self.window, self.strain) = (BulkState::Trial, None, FIRST_WINDOW, 0);
        self.trial = Trial { after: self.reached, ..Trial::default() };
    }

    pub fn end(&mut self, state: BulkState, why: String) {
        (self.state, self.why) = (state, Some(why));
        if state.has_ended() {
            self.shift(ItemState::Waiting, ItemState::Freed, self.count(ItemState::Waiting));
        }
    }

    fn shift(&mut self, from: ItemState, to: ItemState, items: i64) {
        *self.counts.entry(from).or_default() -= items;
        *self.counts.entry(to).or_default() += items;
        self.counts.retain(|_, items| *items != 0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use ItemState::*;

    /// Turns until nothing more is sent, with each item's outcome by its place. Gives the largest turn too.
    fn run(course: &mut Course, outcome: impl Fn(i32) -> ItemState) -> i64 {
        let (now, mut largest) = (DateTime::UNIX_EPOCH, 0);
        while course.room(now) > 0 {
            let places = course.reached + 1..=course.reached + course.room(now) as i32;
            largest = largest.max(course.room(now));
            places.clone().for_each(|place| course.take(place, outcome(place) != Skipped, now));
            places
                .filter(|place| outcome(*place) != Skipped)
                .for_each(|place| course.settle(place, outcome(place), None));
            course.go_on();
        }
        largest
    }

    fn after(outcome: impl Fn(i32) -> ItemState) -> Course {
        let mut course = Course::new(10_000, None, DateTime::UNIX_EPOCH);
        assert!(run(&mut course, outcome) <= WIDEST_WINDOW);
        assert_eq!(course.counts.values().sum::<i64>(), 10_000);
        course
    }

    #[test]
    fn a_trial_must_have_no_failure_and_not_mostly_refusals() {
        let one_fails = after(|place| if place == 7 { Failed } else { Succeeded });
        assert_eq!((one_fails.state, one_fails.count(Freed)), (BulkState::Failed, 9990));
        assert_eq!(after(|place| if place <= 6 { Refused } else { Succeeded }).state, BulkState::Failed);
        assert_eq!(after(|place| if place <= 5 { Refused } else { Succeeded }).state, BulkState::Done);
    }

    #[test]
    fn skipped_items_are_no_trial() {
        let course = after(|place| if place <= 25 { Skipped } else { Failed });
        assert_eq!((course.count(Skipped), course.count(Failed), course.count(Freed)), (25, 5, 9970));
    }

    #[test]
    fn rare_failures_are_borne_and_frequent_ones_stop_it_until_a_new_trial_passes() {
        assert_eq!(after(|place| if place % 50 == 0 { Failed } else { Succeeded }).state, BulkState::Done);
        let mut course = after(|place| if place > 3000 { Failed } else { Succeeded });
        assert_eq!((course.state, course.count(Freed)), (BulkState::Stopped, 0));
        assert!(course.count(Failed) <= WIDEST_WINDOW);
        course.resume();
        assert_eq!(course.room(DateTime::UNIX_EPOCH), TRIAL_SIZE);
        run(&mut course, |_| Succeeded);
        assert_eq!((course.state, course.count(Waiting)), (BulkState::Done, 0));
    }

    #[test]
    fn a_new_trial_waits_for_those_that_are_under_way() {
        let (now, mut course) = (DateTime::UNIX_EPOCH, Course::new(30, None, DateTime::UNIX_EPOCH));
        (1..=10).for_each(|place| course.take(place, true, now));
        course.resume();
        assert_eq!(course.room(now), 0);
    }

    #[test]
    fn a_pace_holds_however_long_it_has_rested() {
        let mut course = Course { state: BulkState::Running, ..Course::new(1000, Some(4), DateTime::UNIX_EPOCH) };
        for tenth in 600..700 {
            let now = DateTime::UNIX_EPOCH + TimeDelta::milliseconds(100 * tenth);
            for _ in 0..course.room(now) {
                course.take(course.reached + 1, true, now);
                course.settle(course.reached, Succeeded, None);
            }
        }
        assert_eq!(course.count(Succeeded), 43);
    }
}
