//! A flow: what services do among themselves, as their events tell of it. How a run stands follows from the set of
//! events that it has heard, and never from the order in which they came.

use super::{SagaState, Stated};
use crate::DateTime;
use crate::case::CaseKind;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Flow {
    pub starts: String,
    pub steps: Vec<FlowStep>,
    /// Any of these ends it well, as does the last of its steps.
    pub completes: Vec<String>,
    pub fails: Vec<String>,
    /// Those of `fails` that say that the payment took no money.
    pub declines: Vec<String>,
    /// One process runs all of it, so silence means that nobody is left to undo it.
    pub is_chain: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FlowStep {
    pub event: String,
    /// Its event says that money was taken.
    pub is_charge: bool,
    /// An earlier step, or else the start.
    pub after: Option<usize>,
    pub within: Duration,
    pub undo: Option<FlowUndo>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FlowUndo {
    pub event: String,
    pub within: Duration,
    /// Says that it will not come without a person.
    pub fails: Option<String>,
    /// Says that the step may have taken effect, so that the undo is owed all the same.
    pub also_after: Option<String>,
    /// It returns the order's money, so it has happened only once all of that is back.
    pub is_refund: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Run {
    /// The earliest time of each type of event, but the latest of an undo's failures.
    pub heard: BTreeMap<String, DateTime>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cancelled_at: Option<DateTime>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retried_at: Option<DateTime>,
    /// The awaited events whose time is up.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub late: BTreeSet<String>,
    /// Those that are open, by step.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub cases: BTreeSet<(usize, CaseKind)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_due: Option<DateTime>,
}

/// An event that should come.
#[derive(Clone, Copy, Debug)]
pub struct Wait<'a> {
    pub step: usize,
    pub event: &'a str,
    /// `None` for a person's cancelling.
    pub after: Option<&'a str>,
    pub since: DateTime,
    pub due_at: DateTime,
    pub is_undo: bool,
    /// An event has said that it will not come.
    pub has_failed: bool,
}

impl Run {
    pub fn time_of(&self, event: &str) -> Option<DateTime> {
        self.heard.get(event).copied()
    }

    fn first_of<'a>(&self, events: &'a [String]) -> Option<(DateTime, &'a str)> {
        events.iter().filter_map(|event| Some((self.time_of(event)?, event.as_str()))).min()
    }
}

impl Flow {
    pub fn knows(&self, event: &str) -> bool {
        let undos = self.steps.iter().flat_map(|step| &step.undo);
        let of_undos = undos.flat_map(|undo| [&undo.event].into_iter().chain(&undo.fails).chain(&undo.also_after));
        let forward = [&self.starts].into_iter().chain(self.steps.iter().map(|step| &step.event));
        forward.chain(&self.completes).chain(&self.fails).chain(of_undos).any(|own| own == event)
    }

    /// The events that count only by the money that they return.
    pub fn refunds(&self) -> impl Iterator<Item = &String> {
        self.steps.iter().flat_map(|step| &step.undo).filter(|undo| undo.is_refund).map(|undo| &undo.event)
    }

    pub fn is_refund(&self, event: &str) -> bool {
        self.refunds().any(|refund| refund == event)
    }

    /// An undo can fail again after each retry, so the latest of these counts.
    pub fn is_failed_undo(&self, event: &str) -> bool {
        self.steps.iter().flat_map(|step| &step.undo).any(|undo| undo.fails.as_deref() == Some(event))
    }

    /// When each step happened. One whose own event was lost has happened if a step after it has.
    pub fn times(&self, run: &Run) -> Vec<Option<DateTime>> {
        let mut times = vec![None; self.steps.len()];
        for (place, step) in self.steps.iter().enumerate().rev() {
            times[place] = run.time_of(&step.event).or(times[place]);
            if let Some(before) = step.after {
                times[before] = times[before].into_iter().chain(times[place]).min();
            }
        }
        times
    }

    /// It outranks a completion, whichever came first.
    pub fn failure(&self, run: &Run) -> Option<(DateTime, Option<&str>)> {
        let heard = run.first_of(&self.fails).map(|(at, event)| (at, Some(event)));
        heard.into_iter().chain(run.cancelled_at.map(|at| (at, None))).min()
    }

    /// Not if any event implies a charge whose own event was lost.
    pub fn was_declined(&self, run: &Run) -> bool {
        let has_charged = self.steps.iter().zip(self.times(run)).any(|(step, at)| step.is_charge && at.is_some());
        run.first_of(&self.declines).is_some() && !has_charged && self.completion(run).is_none()
    }

    pub fn completion(&self, run: &Run) -> Option<DateTime> {
        let last_step = self.times(run).into_iter().collect::<Option<Vec<_>>>().and_then(|all| all.into_iter().max());
        run.first_of(&self.completes).map(|(at, _)| at).into_iter().chain(last_step).min()
    }

    /// The one that is due first comes first.
    pub fn waits(&self, run: &Run) -> Vec<Wait<'_>> {
        let (times, due) =
            (self.times(run), |from: DateTime, within| from.max(run.retried_at.unwrap_or(from)) + within);
        let steps = self.steps.iter().enumerate();
        let mut waits: Vec<_> = match self.failure(run) {
            None if self.completion(run).is_some() => Vec::new(),
            None => Vec::from_iter(steps.filter(|(step, _)| times[*step].is_none()).filter_map(|(step, own)| {
                let (after, since) = match own.after {
                    Some(before) => (&self.steps[before].event, times[before]?),
                    None => (&self.starts, run.time_of(&self.starts)?),
                };
                let (event, after, due_at) = (&own.event, Some(after.as_str()), due(since, own.within));
                Some(Wait { step, event, after, since, due_at, is_undo: false, has_failed: false })
            })),
            Some((since, after)) => Vec::from_iter(steps.rev().filter_map(|(step, own)| {
                let undo = own.undo.as_ref().filter(|undo| run.time_of(&undo.event).is_none())?;
                let [doubted_at, failed_at] = [&undo.also_after, &undo.fails].map(|own| run.time_of(own.as_ref()?));
                // A chain's last reports may have been lost with its process, so any step may have run.
                let doubted_at = doubted_at.or(run.cancelled_at.filter(|_| self.is_chain));
                let owed_since = times[step].or(doubted_at).or(failed_at)?.max(since);
                let failed_at = failed_at.filter(|at| Some(*at) > run.retried_at);
                let due_at = failed_at.unwrap_or_else(|| due(owed_since, undo.within));
                Some(Wait {
                    step,
                    event: &undo.event,
                    after,
                    since,
                    due_at,
                    is_undo: true,
                    has_failed: failed_at.is_some(),
                })
            })),
        };
        waits.sort_by_key(|wait| wait.due_at);
        waits
    }

    /// `first` is the first of its waits.
    pub fn stated(&self, run: &Run, first: Option<&Wait>) -> Stated {
        let (state, since) = match (self.failure(run), first) {
            (Some((at, _)), None) => (SagaState::Compensated, at),
            (Some((at, _)), Some(_)) => (SagaState::Compensating, at),
            (None, Some(wait)) => (SagaState::Running, wait.since),
            (None, None) => {
                self.completion(run).map_or((SagaState::Running, DateTime::UNIX_EPOCH), |at| (SagaState::Completed, at))
            }
        };
        let (step, stuck_at) = first.map(|wait| (wait.event.to_owned(), wait.due_at)).unzip();
        Stated { state, their_state: None, step, since, stuck_at, left: None }
    }
}
