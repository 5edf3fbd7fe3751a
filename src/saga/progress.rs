//! How far a saga has come: the state that its rules work on, stored as one JSON value.

use super::id::MESSAGE_BITS;
use super::{MOST_STEPS, SagaId};
use crate::DateTime;
use crate::approval::RequestId;
use crate::message::MessageId;
use serde::{Deserialize, Serialize};
use std::ops::Not;

/// A round must fit its place in a MessageId.
pub const LAST_ROUND: u16 = 0xff;
/// Refunds are numbered on from the last possible step, and must fit the same place.
pub const MOST_REFUNDS: usize = 0x1000 - MOST_STEPS;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub course: Course,
    pub steps: Vec<StepProgress>,
    /// Set only where a completed saga is reopened, since its steps then no longer show it.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub was_completed: bool,
    /// The reference of a payment that the shop's own checkout began, which the first payment step waits for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub adopts: Option<String>,
    /// The approved request by which it is compensated.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub compensation_request: Option<RequestId>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub refunds: Vec<Refund>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attachment: Option<Box<super::Attachment>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub echoes: Vec<Echo>,
}

/// A source's row, or an event, that tells of a refund which the order's own record has.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Echo {
    pub source: String,
    pub row: String,
    pub money: crate::money::Money,
}

/// A refund that is not a step's undo. It goes its own way, whatever the saga's course and state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Refund {
    pub charge: MessageId,
    /// After a failure, it shrinks by what goes back to the customer in other ways.
    pub amount: i64,
    pub request: Option<RequestId>,
    /// For one made at the provider: how much of it stands in for refunds that had failed.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub stands_in_for: i64,
    /// The event that tells of it too, where a source lists it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub heard_as: Option<String>,
    /// The row by which a source lists it, or else the event that tells of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub listed_as: Option<String>,
    /// Where only its amount ties that row to it: the row's state, in case it turns out to be another refund.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub guessed_from: Option<crate::source::states::Paying>,
    pub call: Option<Call>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Course {
    Forward,
    /// Compensating or compensated. With no refused step, a person asked for it.
    Backward {
        refused_step: Option<usize>,
    },
    Resolved {
        fulfilled: bool,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StepProgress {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub action: Option<Call>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undo: Option<Call>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cancel: Option<Call>,
    /// The last round before the current one that took effect, or may have.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub earlier_effect: Option<u16>,
    /// How often its hold was renewed with no later step sent in between.
    #[serde(skip_serializing_if = "is_zero")]
    pub renewals: u8,
    /// For a hold: how much of it is to be captured, if not all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub capture_amount: Option<i64>,
    /// For a hold: the provider has released it unasked.
    #[serde(skip_serializing_if = "Not::not")]
    pub has_expired: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Action = 1,
    Undo = 2,
    /// Stops a charge whose outcome is not known, where a refund could be one too many.
    Cancel = 3,
    /// One of [`Progress::refunds`].
    Refund = 4,
}

/// Names one of a saga's calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    pub step: usize,
    pub direction: Direction,
}

/// The current round of a step's action, undo or cancel.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    #[serde(default, skip_serializing_if = "is_zero")]
    pub round: u16,
    pub state: CallState,
    /// When its present wait began or, once it is done, when it took effect.
    #[serde(with = "chrono::serde::ts_milliseconds")]
    pub since: DateTime,
    #[serde(default, with = "chrono::serde::ts_milliseconds_option", skip_serializing_if = "Option::is_none")]
    pub sent_at: Option<DateTime>,
    /// Its outcome was unknown at some time, so it is undone even if it was then refused.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub doubted: bool,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub was_accepted: bool,
    /// It has waited past `stuck_after` or, for a hold that is in place, nears its expiry.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub overdue: bool,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub has_dead_letter: bool,
    /// Stays through retries, so that the case closes only when the call is settled.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub has_case: bool,
    /// A person, not the service, gave its outcome.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub by_hand: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CallState {
    /// In the outbox.
    Sending,
    /// The service answered 202.
    Accepted,
    /// Out of the outbox while an earlier step's hold is renewed.
    Parked {
        failures: i32,
    },
    /// A dead letter whose outcome is unknown.
    GaveUp,
    /// A charge that compensation will not send again, and whose outcome it awaits.
    Watching,
    /// The same, with no `check` to ask and no reply promised.
    Unanswered,
    Done,
    Refused,
    /// There was nothing to do, or a person said that it is not needed.
    Waived,
    Withdrawn,
}

fn is_zero<T: Default + PartialEq>(number: &T) -> bool {
    *number == T::default()
}

impl CallState {
    pub fn is_open(self) -> bool {
        !matches!(self, Self::Done | Self::Refused | Self::Waived | Self::Withdrawn)
    }

    pub fn is_complete(self) -> bool {
        matches!(self, Self::Done | Self::Waived)
    }

    pub fn is_underway(self) -> bool {
        matches!(self, Self::Sending | Self::Accepted)
    }

    pub fn is_awaited(self) -> bool {
        matches!(self, Self::Watching | Self::Unanswered)
    }

    pub fn may_be_in_outbox(self) -> bool {
        matches!(self, Self::Sending | Self::Accepted | Self::GaveUp | Self::Watching)
    }
}

impl Call {
    pub fn new(round: u16, now: DateTime) -> Self {
        Self {
            round,
            state: CallState::Sending,
            since: now,
            sent_at: None,
            doubted: false,
            was_accepted: false,
            overdue: false,
            has_dead_letter: false,
            has_case: false,
            by_hand: false,
        }
    }

    pub fn may_have_taken_effect(&self) -> bool {
        match self.state {
            CallState::Done => true,
            CallState::Refused => self.doubted,
            _ => self.sent_at.is_some(),
        }
    }
}

impl Progress {
    pub fn call(&self, slot: Slot) -> Option<Call> {
        match slot.direction {
            Direction::Action => self.steps.get(slot.step)?.action,
            Direction::Undo => self.steps.get(slot.step)?.undo,
            Direction::Cancel => self.steps.get(slot.step)?.cancel,
            Direction::Refund => self.refund(slot)?.call,
        }
    }

    pub fn call_mut(&mut self, slot: Slot) -> &mut Option<Call> {
        match slot.direction {
            Direction::Action => &mut self.steps[slot.step].action,
            Direction::Undo => &mut self.steps[slot.step].undo,
            Direction::Cancel => &mut self.steps[slot.step].cancel,
            Direction::Refund => &mut self.refund_mut(slot).call,
        }
    }

    pub fn refund(&self, slot: Slot) -> Option<&Refund> {
        self.refunds.get(slot.step.checked_sub(MOST_STEPS)?)
    }

    pub fn refund_mut(&mut self, slot: Slot) -> &mut Refund {
        &mut self.refunds[slot.step - MOST_STEPS]
    }

    pub fn refund_slots(&self) -> impl DoubleEndedIterator<Item = Slot> + use<> {
        (0..self.refunds.len()).map(|number| Direction::Refund.of(MOST_STEPS + number))
    }
}

impl StepProgress {
    /// The round of the action that an undo takes back.
    pub fn effect_round(&self) -> Option<u16> {
        self.action.filter(Call::may_have_taken_effect).map(|action| action.round).or(self.earlier_effect)
    }

    pub fn action_is(&self, test: impl Fn(CallState) -> bool) -> bool {
        self.action.is_some_and(|action| test(action.state))
    }
}

impl Direction {
    pub const OF_STEPS: [Self; 3] = [Self::Action, Self::Undo, Self::Cancel];

    pub fn of(self, step: usize) -> Slot {
        Slot { step, direction: self }
    }
}

impl Slot {
    pub fn is_refund(self) -> bool {
        self.direction == Direction::Refund
    }

    /// The saga's id with its last six hex digits replaced: two for the round, three for the step, one for
    /// the direction.
    pub fn message_id(self, saga: SagaId, round: u16) -> MessageId {
        let place = u128::from(round) << 16 | (self.step as u128) << 4 | self.direction as u128;
        MessageId(uuid::Uuid::from_u128(saga.0.as_u128() | place))
    }

    pub fn and_round_of(message: MessageId) -> Option<(Self, u16)> {
        let place = message.0.as_u128() & MESSAGE_BITS;
        let mut directions = Direction::OF_STEPS.into_iter().chain([Direction::Refund]);
        let direction = directions.find(|direction| *direction as u128 == place & 0xf)?;
        Some((direction.of((place >> 4 & 0xfff) as usize), (place >> 16) as u16))
    }
}
