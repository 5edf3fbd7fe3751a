//! A case: a stranded side effect, or a decision that needs a person.

#[cfg(feature = "db")]
pub(crate) mod store;

serial_id!(CaseId, "case");

text_enum! {
    pub enum CaseKind {
        UndoFailed,
        RefundFailed,
        RefusedPastNoReturn,
        ChargeUnknown,
        HoldKeepsLapsing,
        /// The hold on the customer's card ends soon, or has ended, and is not captured.
        HoldExpiring,
        /// More has gone back to the customer than was charged.
        OverRefunded,
        /// An in-request chain stopped reporting before its end.
        Stranded,
        /// A service's answer contradicts the record.
        Conflict,
        /// Reconciliation found that the provider's record differs from ours.
        Difference,
        /// A person or a service opened it.
        Reported,
        /// Support has asked on-call about an order.
        Question,
    }
}

text_enum! {
    pub enum Resolution {
        /// A person found that it happened, or did it by hand.
        Done,
        /// A person found that it did not happen.
        NotDone,
        NotNeeded,
        /// A retry or a late answer settled it.
        Mended,
        /// The saga took another course.
        Overtaken,
        /// What it was about is no longer so.
        Gone,
    }
}

text_enum! {
    pub enum CaseState {
        Open,
        Resolved,
    }
}

impl Resolution {
    pub fn phrase(self) -> &'static str {
        match self {
            Self::Done => "done",
            Self::NotDone => "did not happen",
            Self::NotNeeded => "not needed",
            Self::Mended => "the service answered",
            Self::Overtaken => "the saga took another course",
            Self::Gone => "it is no longer so",
        }
    }
}
