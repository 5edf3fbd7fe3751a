use crate::access::Verb;
use crate::case::{CaseId, Resolution};
use crate::outbox::Outcome;
use crate::saga::SagaState;
use crate::saga::rules::Reception;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// What happened, as it is stored. It holds no personal data: that goes in the entry's detail.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Event {
    SagaStarted {
        saga: String,
    },
    SagaEnded {
        saga: String,
        state: SagaState,
    },
    Attempt(Attempt),
    /// A lease ran out with no outcome recorded.
    Interrupted,
    /// Never stored. It stands for the earlier entries of a timeline that is too long to read.
    Abridged,
    DeadLettered,
    Overdue {
        after_ms: i64,
    },
    HoldLapsed,
    HoldExpiring,
    /// The provider's own record shows the entry's payment in a new state.
    Observed {
        state: crate::payment::PaymentState,
        why: Option<String>,
    },
    Webhook {
        event: String,
        bearing: Bearing,
    },
    Mirrored(Mirrored),
    Reported(Reported),
    /// A flow's event has not come in time.
    Missed {
        event: String,
    },
    /// What became of a retry or discard in a source.
    Written {
        source: String,
        outcome: Written,
    },
    Compensating,
    Withdrawn {
        was_sent: bool,
    },
    NeverCharged,
    CaseOpened {
        case: CaseId,
    },
    /// Its detail is what the desk said of the order when the case was opened.
    Context {
        case: CaseId,
    },
    CaseClosed {
        case: CaseId,
        resolution: Resolution,
    },
    Action {
        action: Verb,
        actor: String,
        summary: String,
        case: Option<CaseId>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    pub outcome: Outcome,
    pub via: Via,
    /// Why the outcome is not known, in our own words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub took_ms: Option<i64>,
    /// The token that a reply came with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    /// For an answer that did not count.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ignored_as: Option<Reception>,
    /// The reply was longer than we keep.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub was_cut: bool,
}

/// What a source's row was seen to say. The entry's own time is when it was seen.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Mirrored {
    pub source: String,
    /// `None` for a provider's record.
    pub of: Option<crate::source::Kind>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn: Option<Turn>,
    /// Our name for its state.
    pub state: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub their_state: Option<String>,
    /// A saga's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<String>,
    /// A message's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub destination: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attempts: Option<i32>,
    /// The source's own time for it.
    #[serde(with = "chrono::serde::ts_microseconds_option", skip_serializing_if = "Option::is_none")]
    pub at: Option<crate::DateTime>,
}

/// An event that a service has sent, with all that a run or a charge which comes later must know of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reported {
    /// Its type.
    pub name: String,
    #[serde(with = "chrono::serde::ts_microseconds")]
    pub at: crate::DateTime,
    /// The run that it is for, by flow. Without one, it is for all of its order's.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub keys: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub moved: Option<Box<Moved>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Moved {
    pub is_refund: bool,
    pub money: crate::money::Money,
    /// Tells it from another of the same amount: its reference, or else its event.
    pub key: String,
    pub reference: Option<String>,
    /// For a refund, its charge's reference.
    pub charge: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Turn {
    Began,
    Gone,
    /// Its query has been taken out of the config.
    Unwatched,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Written {
    Retried,
    Discarded,
    /// The statement was not run, or was rolled back.
    NotMade,
    /// The source can no longer say whether it committed.
    NotKnown,
    /// The source went on showing the same.
    NoEffect,
    Succeeded,
    FailedAgain,
    /// It left the source, and no new failure was seen.
    Left,
}

/// What a webhook did to the record.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Bearing {
    News,
    NothingNew,
    /// The provider now says otherwise.
    Outdated,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Via {
    Call,
    Check,
    Reply,
}

impl Attempt {
    pub fn new(outcome: Outcome, via: Via) -> Self {
        Self { outcome, via, cause: None, took_ms: None, from: None, ignored_as: None, was_cut: false }
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.outcome, Outcome::Unknown | Outcome::Mistake)
    }
}
