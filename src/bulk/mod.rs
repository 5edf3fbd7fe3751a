//! A bulk action: one action on a frozen set of dead letters or sagas, tried on a few before the rest follow.

#[cfg(feature = "db")]
pub(crate) mod course;
#[cfg(feature = "db")]
pub(crate) mod selection;
#[cfg(feature = "db")]
pub(crate) mod store;

#[cfg(feature = "db")]
pub use selection::Selection;

use crate::access::Verb;

serial_id!(BulkId, "bulk action");

text_enum! {
    pub enum BulkVerb { Retry, Archive, Compensate }
}

text_enum! {
    #[derive(Default)]
    pub enum Items {
        #[default]
        DeadLetters,
        Sagas,
    }
}

text_enum! {
    pub enum BulkState {
        Trial,
        Running,
        Paused,
        /// Failures returned. It keeps its set, and can be resumed.
        Stopped,
        /// Its trial failed, and its set is free again.
        Failed,
        Cancelled,
        Done,
    }
}

text_enum! {
    pub enum ItemState {
        Waiting,
        /// Acted on, with no outcome yet.
        Sent,
        Succeeded,
        /// Its service answered 202, and gives the outcome later.
        Accepted,
        /// It needs a second person, and waits among the refunds.
        Requested,
        /// Its service refused it, so its order is being cancelled.
        Refused,
        Failed,
        /// The action no longer fits it.
        Skipped,
        /// The run ended before its turn.
        Freed,
    }
}

impl BulkVerb {
    /// That of the action which starts a run.
    pub fn verb(self) -> Verb {
        match self {
            Self::Retry => Verb::BulkRetry,
            Self::Archive => Verb::BulkArchive,
            Self::Compensate => Verb::BulkCompensate,
        }
    }

    pub fn started_by(verb: Verb) -> Option<Self> {
        Self::ALL.iter().copied().find(|own| own.verb() == verb)
    }

    pub fn verb_for_one(self, items: Items) -> Verb {
        match (self, items) {
            (Self::Retry, Items::DeadLetters) => Verb::RetryDeadLetter,
            (Self::Retry, Items::Sagas) => Verb::RetrySaga,
            (Self::Archive, _) => Verb::Archive,
            (Self::Compensate, _) => Verb::Compensate,
        }
    }
}

impl Items {
    /// The parts of a filter that can choose among them.
    pub fn filter_keys(self) -> &'static [&'static str] {
        match self {
            Self::DeadLetters => &["group", "service", "route", "order_id"],
            Self::Sagas => &["saga", "step", "dead_letters", "order_id", "from", "to"],
        }
    }

    pub fn noun(self) -> &'static str {
        if self == Self::Sagas { "saga" } else { "dead letter" }
    }
}

impl BulkState {
    pub fn has_ended(self) -> bool {
        matches!(self, Self::Failed | Self::Cancelled | Self::Done)
    }

    pub fn is_sending(self) -> bool {
        matches!(self, Self::Trial | Self::Running)
    }
}
