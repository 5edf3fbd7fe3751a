//! What has come of an item that was acted on. Being sent again is no success: its saga must have got further.

use crate::action::at_broker::is_sent_back;
use crate::bulk::store::{Item, Plan};
use crate::bulk::{BulkVerb, ItemState, Items};
use crate::db::{Connection, digest};
use crate::dead_letter::DeadLetterState;
use crate::dead_letter::store::{self as dead_letters, StoredDeadLetter};
use crate::engine::load::Loaded;
use crate::message::{self, MessageId};
use crate::outbox::{self, OutboxState, Queued};
use crate::saga::store::StoredSaga;
use crate::saga::{CallState, Saga, SagaId, SagaState, Slot};
use crate::source::writes;
use crate::standing::explanation::Outlook;
use crate::{Desk, Result, words};
use chrono::TimeDelta;
use std::collections::{HashMap, HashSet};
use uuid::Uuid;

/// A message has failed again long before its attempts run out.
const FAILURES: i32 = 3;
const PATIENCE: TimeDelta = TimeDelta::seconds(15);
/// A destination that was down gets a probe within this time.
const PROBE_WAIT: TimeDelta = TimeDelta::seconds(2);
/// A broker's consumer tells only of failure. In a trial it gets this long to do so, and afterwards the shorter time.
const QUIET_IN_A_TRIAL: TimeDelta = TimeDelta::seconds(15);
const QUIET: TimeDelta = TimeDelta::seconds(2);
const PATIENCE_WITH_A_SOURCE: TimeDelta = TimeDelta::minutes(5);

pub type Outcome = (ItemState, Option<String>);

/// It changes when the saga gets further.
pub fn mark(saga: &Saga) -> i64 {
    match saga.attached() {
        Some(own) => digest(own.stated.step.as_deref().unwrap_or_default()),
        None => saga.calls().filter(|(_, call)| call.state.is_complete()).count() as i64,
    }
}

/// How some items' messages and sagas stand now.
pub struct Standing<'a> {
    plan: &'a Plan,
    loaded: Loaded,
    /// Those that belong to no saga.
    letters: HashMap<MessageId, StoredDeadLetter>,
    failed_at_source: HashSet<Uuid>,
    sent_to_brokers: HashSet<MessageId>,
    outlook: Outlook,
}

impl<'a> Standing<'a> {
    pub async fn read(desk: &Desk, db: &mut Connection, plan: &'a Plan, items: &[Item]) -> Result<Self> {
        let ids = items.iter().map(|item| MessageId(item.target));
        let (lone, own): (Vec<_>, Vec<_>) = ids.partition(|id| id.is_lone());
        let mut loaded = Loaded::find(desk, db, &Vec::from_iter(own.iter().map(|id| id.saga_id())), &[]).await?;
        loaded.queue.extend(outbox::store::find(db, &lone).await?.into_iter().map(|row| (row.message_id, row)));
        let attached = loaded.sagas.values().filter(|stored| stored.saga.attached().is_some());
        let theirs = Vec::from_iter(attached.map(|stored| stored.saga.id.0).chain(lone.iter().map(|id| id.0)));
        let messages = message::store::find(db, &lone, false).await?.into_values();
        Ok(Self {
            sent_to_brokers: messages.filter(|own| is_sent_back(&own.envelope)).map(|own| own.envelope.id).collect(),
            letters: dead_letters::find(db, &lone).await?.into_iter().map(|letter| (letter.id, letter)).collect(),
            failed_at_source: writes::failed(db, &theirs).await?.into_iter().collect(),
            outlook: Outlook::read(desk, db).await?,
            plan,
            loaded,
        })
    }

    /// `None` while it is not known.
    pub fn of(&self, item: &Item, is_of_the_trial: bool) -> Option<Outcome> {
        if self.failed_at_source.contains(&item.target) {
            return failed("It failed in its source, or could not be changed there.");
        }
        match (self.letters.get(&MessageId(item.target)), self.loaded.sagas.get(&SagaId::within(item.target))) {
            (Some(letter), _) => self.of_lone(item, letter, if is_of_the_trial { QUIET_IN_A_TRIAL } else { QUIET }),
            (_, Some(stored)) if stored.saga.attached().is_some() => self.of_attached(item, stored),
            (_, Some(stored)) => self.of_own(item, stored),
            (None, None) => Some((ItemState::Skipped, Some("It is gone.".to_owned()))),
        }
    }

    fn of_own(&self, item: &Item, StoredSaga { saga, state, .. }: &StoredSaga) -> Option<Outcome> {
        let (is_retry, sent_at) = (self.plan.action == BulkVerb::Retry, item.sent_at?);
        if is_retry && item.was_forward && saga.is_backward() {
            return Some((ItemState::Refused, Some("It was refused, so its order is cancelled.".to_owned())));
        }
        let own_slot = Slot::and_round_of(MessageId(item.target)).filter(|_| self.plan.items == Items::DeadLetters);
        let is_moved = |slot: Slot, since| since >= sent_at || own_slot.is_none_or(|(own, _)| own == slot);
        let calls = Vec::from_iter(saga.calls().filter(|(slot, call)| is_moved(*slot, call.since)));
        let stalled =
            calls.iter().find(|(slot, call)| saga.is_stalled(*slot) && !(is_retry && call.state.is_awaited()));
        if let Some((slot, call)) = stalled {
            let how = if call.state == CallState::Refused { "was refused" } else { "got no clear answer" };
            return failed(&format!("“{}” {how}.", saga.message_type(*slot)));
        }
        let mut rows =
            calls.iter().filter_map(|(slot, _)| Some((*slot, self.undelivered(saga.message_id(*slot))?))).peekable();
        if rows.peek().is_some() {
            return rows.find_map(|(slot, row)| self.trouble(item, row, &format!("“{}”", saga.message_type(slot))));
        }
        let has_advanced = match own_slot {
            _ if !is_retry => *state == SagaState::Compensated,
            Some((slot, _)) => saga.call(slot).is_some_and(|call| call.state.is_complete()),
            None => mark(saga) > item.mark,
        };
        match state {
            // Its row has left the outbox since the saga was read, perhaps as a dead letter.
            _ if calls.iter().any(|(_, call)| call.state == CallState::Sending) => None,
            _ if has_advanced => Some((ItemState::Succeeded, None)),
            SagaState::NeedsAttention => failed("Its saga needs attention again."),
            _ if calls.iter().any(|(_, call)| call.state.is_open()) => Some((ItemState::Accepted, None)),
            _ => Some((ItemState::Skipped, Some("Its saga has taken another course.".to_owned()))),
        }
    }

    fn of_lone(&self, item: &Item, letter: &StoredDeadLetter, quiet: TimeDelta) -> Option<Outcome> {
        match (letter.state, self.undelivered(letter.id)) {
            (DeadLetterState::Settled, _) if self.sent_to_brokers.contains(&letter.id) => {
                let why = format!("It was sent back, and had not failed again after {}.", words::span(quiet));
                (self.outlook.now - item.sent_at? > quiet).then_some((ItemState::Succeeded, Some(why)))
            }
            (DeadLetterState::Settled, _) => Some((ItemState::Succeeded, None)),
            (DeadLetterState::Gone, _) => {
                Some((ItemState::Succeeded, Some("It has left its source, and no new failure was seen.".to_owned())))
            }
            (DeadLetterState::Open, _) => failed("It is a dead letter again."),
            (DeadLetterState::Retrying, Some(row)) => self.trouble(item, row, "The message"),
            (DeadLetterState::Retrying, None) => self.unless_the_source_is_slow(item),
            (state, _) => Some((ItemState::Skipped, Some(format!("It has been {state}.")))),
        }
    }

    fn of_attached(&self, item: &Item, StoredSaga { saga, state, state_since, .. }: &StoredSaga) -> Option<Outcome> {
        match (state, self.plan.action == BulkVerb::Retry) {
            (SagaState::Compensated, false) | (SagaState::Completed, true) => Some((ItemState::Succeeded, None)),
            (SagaState::Compensated, true) if !item.was_forward => Some((ItemState::Succeeded, None)),
            (SagaState::Compensated, true) => {
                Some((ItemState::Refused, Some("Its source has cancelled it.".to_owned())))
            }
            (state, _) if state.has_ended() => Some((ItemState::Accepted, Some(format!("It has ended as {state}.")))),
            (SagaState::NeedsAttention, _) if Some(*state_since) > item.sent_at => failed("It is stuck again."),
            (SagaState::Running | SagaState::Waiting, true) if mark(saga) != item.mark => {
                Some((ItemState::Succeeded, None))
            }
            _ => self.unless_the_source_is_slow(item),
        }
    }

    fn unless_the_source_is_slow(&self, item: &Item) -> Option<Outcome> {
        let why = format!("Its source has shown no outcome in {}.", words::span(PATIENCE_WITH_A_SOURCE));
        failed(&why).filter(|_| item.sent_at.is_some_and(|at| self.outlook.now - at > PATIENCE_WITH_A_SOURCE))
    }

    fn undelivered(&self, message: MessageId) -> Option<&Queued> {
        self.loaded.queue.get(&message).filter(|row| matches!(row.state, OutboxState::Queued | OutboxState::InDoubt))
    }

    fn trouble(&self, item: &Item, row: &Queued, name: &str) -> Option<Outcome> {
        let (route, sent_at) = (self.outlook.config.route(&row.route)?, item.sent_at?);
        let condition = self.outlook.condition(&route.target);
        let is_still_down = condition.down_since.is_some() && condition.seen_at > Some(sent_at + PROBE_WAIT);
        let is_failing = row.failures >= FAILURES || row.failures > 0 && self.outlook.now - sent_at > PATIENCE;
        let why = condition.failing.map(|cause| format!(": {cause}")).unwrap_or_default();
        let service = &route.target.service_name;
        failed(&format!("{name} fails at {service}{why}. It stays in the outbox."))
            .filter(|_| is_still_down || is_failing)
    }
}

fn failed(why: &str) -> Option<Outcome> {
    Some((ItemState::Failed, Some(why.to_owned())))
}
