//! Our states for a source's rows, and the words that teams commonly use for them.

use super::Kind;
use crate::saga::SagaState;

text_enum! {
    pub enum Delivery {
        Pending,
        Delivered,
        Dead,
        /// It is over and did not succeed, and there is nothing to retry.
        Errored,
        Cancelled,
    }
}

text_enum! {
    pub enum Paying { Pending, Held, Succeeded, Refunded, Failed, Cancelled, Unknown }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum State {
    Order,
    Saga(SagaState),
    Message(Delivery),
    Payment(Paying),
}

/// Words are compared in lower case, with only their letters and digits.
const SAGA_WORDS: [(SagaState, &str); 7] = [
    (SagaState::Running, "running started initial new created active inprogress processing pending enqueued"),
    (SagaState::Waiting, "waiting delayed suspended paused"),
    (SagaState::Compensating, "compensating aborting rollingback undoing cancelling canceling reverting"),
    (
        SagaState::NeedsAttention,
        "needsattention failed failure error errored faulted stuck dead broken compensationfailed rollbackfailed \
         manualreview manualintervention needsmanualcleanup",
    ),
    (SagaState::Completed, "completed complete done finished final success succeeded successful fulfilled ok"),
    (SagaState::Compensated, "compensated aborted rolledback cancelled canceled undone reverted"),
    (SagaState::Resolved, "resolved"),
];

const MESSAGE_WORDS: [(Delivery, &str); 5] = [
    (
        Delivery::Pending,
        "pending new created queued enqueued scheduled delayed ready waiting unsent retry retrying sending \
         processing inprogress active running locked available incoming",
    ),
    (
        Delivery::Delivered,
        "delivered sent published dispatched processed handled consumed completed complete done success succeeded ok",
    ),
    (Delivery::Dead, "dead failed failure error deadletter deadlettered dlq poison poisoned parked exhausted"),
    (Delivery::Errored, "errored"),
    (Delivery::Cancelled, "cancelled canceled skipped ignored"),
];

const PAYMENT_WORDS: [(Paying, &str); 7] = [
    (Paying::Pending, "pending new created initiated requested processing inprogress requiresaction"),
    (Paying::Held, "held authorized authorised requirescapture"),
    (Paying::Succeeded, "succeeded success successful captured paid charged settled completed complete done"),
    (Paying::Refunded, "refunded fullyrefunded"),
    (Paying::Failed, "failed failure declined refused rejected"),
    (Paying::Cancelled, "cancelled canceled voided void expired"),
    (Paying::Unknown, "unknown"),
];

impl State {
    /// Those that a config can name for this kind.
    pub fn all(kind: Kind) -> Vec<Self> {
        match kind {
            Kind::Orders => Vec::new(),
            Kind::Sagas => SagaState::ALL.iter().copied().map(Self::Saga).collect(),
            Kind::Payments => Paying::ALL.iter().copied().map(Self::Payment).collect(),
            _ => Delivery::ALL.iter().copied().map(Self::Message).collect(),
        }
    }

    /// What a team's word means, if it is a common one.
    pub fn meant_by(kind: Kind, name: &str) -> Option<Self> {
        fn find<T: Copy>(vocabulary: &[(T, &str)], word: &str) -> Option<T> {
            vocabulary.iter().find(|(_, words)| crate::words::is_among(word, words)).map(|(state, _)| *state)
        }
        let word = crate::words::flat(name);
        match kind {
            Kind::Orders => Some(Self::Order),
            Kind::Sagas => find(&SAGA_WORDS, &word).map(Self::Saga),
            Kind::Payments => find(&PAYMENT_WORDS, &word).map(Self::Payment),
            _ => find(&MESSAGE_WORDS, &word).map(Self::Message),
        }
    }

    /// The common words for the states in which a row is watched.
    pub fn open_words(kind: Kind) -> Vec<&'static str> {
        let all = [SAGA_WORDS.map(|(_, words)| words).to_vec(), MESSAGE_WORDS.map(|(_, words)| words).to_vec()];
        let all = all.into_iter().flatten().chain(PAYMENT_WORDS.map(|(_, words)| words));
        let mut words: Vec<_> = all.flat_map(|words| words.split(' ')).collect();
        words.retain(|word| Self::meant_by(kind, word).is_some_and(Self::is_open));
        words
    }

    /// Of every row, where the query has no `state` column.
    pub fn implied(kind: Kind) -> Self {
        match kind {
            Kind::Inbox => Self::Message(Delivery::Delivered),
            Kind::Payments => Self::Payment(Paying::Succeeded),
            _ => Self::unclear(kind),
        }
    }

    /// Where the query has `is_open` and no `state`.
    pub fn by_being_open(kind: Kind, is_open: bool) -> Self {
        match (kind, is_open) {
            (Kind::Payments, true) => Self::Payment(Paying::Pending),
            (Kind::Sagas, false) => Self::Saga(SagaState::Resolved),
            (Kind::Outbox | Kind::Inbox, false) => Self::Message(Delivery::Delivered),
            (Kind::DeadLetters, false) => Self::Message(Delivery::Cancelled),
            // That a payment is over does not say that it succeeded.
            _ => Self::unclear(kind),
        }
    }

    /// For a name that is not understood, which must not read as a success.
    pub fn unclear(kind: Kind) -> Self {
        match kind {
            Kind::Orders => Self::Order,
            Kind::Sagas => Self::Saga(SagaState::Running),
            Kind::Outbox | Kind::Inbox => Self::Message(Delivery::Pending),
            Kind::DeadLetters => Self::Message(Delivery::Dead),
            Kind::Payments => Self::Payment(Paying::Unknown),
        }
    }

    /// Whether the row is watched until it changes.
    pub fn is_open(self) -> bool {
        match self {
            Self::Order => false,
            Self::Saga(state) => !state.has_ended(),
            Self::Message(state) => matches!(state, Delivery::Pending | Delivery::Dead),
            Self::Payment(state) => matches!(state, Paying::Pending | Paying::Held | Paying::Unknown),
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Order => "",
            Self::Saga(state) => state.as_ref(),
            Self::Message(state) => state.as_ref(),
            Self::Payment(state) => state.as_ref(),
        }
    }
}
