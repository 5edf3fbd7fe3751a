//! How far a saga has come: the state that its rules work on, stored as one JSON value.

use super::SagaId;
use super::id::MESSAGE_BITS;
use crate::DateTime;
use crate::message::MessageId;
use serde::{Deserialize, Serialize};
use std::ops::Not;

/// A round must fit its place in a MessageId.
pub const LAST_ROUND: u16 = 0xfff;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub course: Course,
    pub steps: Vec<StepProgress>,
    /// Set only where a completed saga is reopened, since its steps then no longer show it.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub was_completed: bool,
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
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Action = 1,
    Undo = 2,
    /// Stops a charge whose outcome is not known, where a refund could be one too many.
    Cancel = 3,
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
    /// It has waited past `stuck_after`.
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

impl StepProgress {
    pub fn call(&self, direction: Direction) -> &Option<Call> {
        match direction {
            Direction::Action => &self.action,
            Direction::Undo => &self.undo,
            Direction::Cancel => &self.cancel,
        }
    }

    pub fn call_mut(&mut self, direction: Direction) -> &mut Option<Call> {
        match direction {
            Direction::Action => &mut self.action,
            Direction::Undo => &mut self.undo,
            Direction::Cancel => &mut self.cancel,
        }
    }

    /// The round of the action that an undo takes back.
    pub fn effect_round(&self) -> Option<u16> {
        self.action.filter(Call::may_have_taken_effect).map(|action| action.round).or(self.earlier_effect)
    }

    pub fn action_is(&self, test: impl Fn(CallState) -> bool) -> bool {
        self.action.is_some_and(|action| test(action.state))
    }
}

impl Direction {
    pub const ALL: [Self; 3] = [Self::Action, Self::Undo, Self::Cancel];

    pub fn of(self, step: usize) -> Slot {
        Slot { step, direction: self }
    }
}

impl Slot {
    /// The saga's id with its last six hex digits replaced: three for the round, two for the step, one for
    /// the direction.
    pub fn message_id(self, saga: SagaId, round: u16) -> MessageId {
        let place = u128::from(round) << 12 | (self.step as u128) << 4 | self.direction as u128;
        MessageId(uuid::Uuid::from_u128(saga.0.as_u128() | place))
    }

    pub fn and_round_of(message: MessageId) -> Option<(Self, u16)> {
        let place = message.0.as_u128() & MESSAGE_BITS;
        let direction = Direction::ALL.into_iter().find(|direction| *direction as u128 == place & 0xf)?;
        Some((direction.of((place >> 4 & 0xff) as usize), (place >> 12) as u16))
    }
}
