//! Holds, charges, refunds and disputes.

#[cfg(feature = "db")]
pub(crate) mod store;

use crate::DateTime;
use crate::approval::RequestId;
use crate::message::MessageId;
use crate::money::Money;
use crate::order::OrderId;
use crate::saga::SagaId;
use serde::{Deserialize, Serialize};

/// How far a provider's time for a payment may lie from ours.
pub const CLOCK_SLACK: chrono::TimeDelta = chrono::TimeDelta::minutes(5);

pub fn is_last4(digits: &str) -> bool {
    digits.len() == 4 && digits.bytes().all(|digit| digit.is_ascii_digit())
}

text_enum! {
    pub enum PaymentKind {
        /// An authorisation: the customer's bank shows it, and nothing is taken.
        Hold,
        Charge,
        Refund,
        /// The customer's bank takes a charge back. It is `succeeded` once the customer has won.
        Dispute,
    }
}

text_enum! {
    pub enum PaymentState {
        /// On its way, with no sign of trouble.
        Pending,
        Unknown,
        Succeeded,
        Failed,
        /// Never made or, for a hold, released.
        Cancelled,
        /// A hold that has become a charge.
        Captured,
        /// A dispute that has taken no money so far.
        Queried,
    }
}

text_enum! {
    pub enum Origin {
        Desk,
        /// Paid by other means, such as a bank transfer, and recorded by a person.
        Elsewhere,
        /// Made at the provider, which told us of it.
        Observed,
    }
}

impl PaymentKind {
    pub fn returns_money(self) -> bool {
        matches!(self, Self::Refund | Self::Dispute)
    }
}

impl PaymentState {
    /// The states that count against a charge's ceiling.
    pub fn may_have_moved_money(self) -> bool {
        matches!(self, Self::Pending | Self::Unknown | Self::Succeeded)
    }

    pub fn is_open(self) -> bool {
        matches!(self, Self::Pending | Self::Unknown | Self::Queried)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct Payment {
    /// Where its origin is `desk`, the message that asks for it.
    pub id: MessageId,
    pub order_id: OrderId,
    pub saga_id: SagaId,
    pub kind: PaymentKind,
    /// The charge of a refund or dispute, or the hold that a charge captures.
    pub parent_id: Option<MessageId>,
    pub origin: Origin,
    pub state: PaymentState,
    /// The provider says that its state cannot change again.
    pub is_final: bool,
    pub provider: String,
    pub reference: Option<String>,
    #[serde(flatten)]
    pub particulars: Particulars,
    #[serde(flatten)]
    pub money: Money,
    /// The part of a charge that should go back to the customer and is not known to have done so.
    pub owed: i64,
    /// The part of a cancelled order's charge that two people decided to keep.
    pub written_off: i64,
    /// The approved request that a refund pays.
    pub request_id: Option<RequestId>,
    /// Why a refund went out with no request.
    pub rule: Option<String>,
    /// How its charge stood when a refund was decided on.
    pub evidence: Option<String>,
    pub created_at: DateTime,
    pub settled_at: Option<DateTime>,
}

/// What a provider may tell of a payment besides its outcome.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct Particulars {
    /// A second reference, such as the id of a Stripe intent's charge.
    pub alias: Option<String>,
    pub card_last4: Option<String>,
    /// What the customer's bank can trace a refund by.
    pub bank_reference: Option<String>,
    /// When a hold lapses.
    pub expires_at: Option<DateTime>,
    /// The provider's time for a payment that began without us.
    pub made_at: Option<DateTime>,
}

/// A provider's own word on a payment.
#[derive(Clone, Debug, PartialEq)]
pub struct Observation {
    pub kind: PaymentKind,
    /// The message that the provider has noted on it. For a capture, that is its hold's.
    pub message: Option<MessageId>,
    pub reference: String,
    /// For a refund or a dispute.
    pub charge_reference: Option<String>,
    pub state: PaymentState,
    /// For a failure, one of the provider's fixed phrases.
    pub why: Option<String>,
    pub is_final: bool,
    pub money: Money,
    pub particulars: Particulars,
}

impl Payment {
    /// Where a provider gives none, its id serves as one.
    pub fn has_own_reference(&self) -> bool {
        self.reference.as_ref().is_some_and(|reference| *reference != self.id.to_string())
    }

    pub fn goes_by(&self, reference: &str) -> bool {
        [&self.reference, &self.particulars.alias].iter().any(|known| known.as_deref() == Some(reference))
    }

    /// Its state as a person would put it, which for a dispute is the shop's side of it.
    pub fn status(&self) -> &'static str {
        match (self.kind, self.state) {
            (PaymentKind::Dispute, PaymentState::Succeeded) => "lost",
            (PaymentKind::Dispute, PaymentState::Queried) => "an inquiry",
            (PaymentKind::Dispute, state) if state.is_open() => "open",
            (PaymentKind::Dispute, _) => "won",
            (PaymentKind::Hold, PaymentState::Succeeded) => "in place",
            (PaymentKind::Hold, PaymentState::Cancelled) => "released",
            (_, PaymentState::Pending | PaymentState::Queried) => "pending",
            (_, PaymentState::Unknown) => "not known",
            (_, PaymentState::Succeeded) => "succeeded",
            (_, PaymentState::Failed) => "failed",
            (_, PaymentState::Cancelled) => "not made",
            (_, PaymentState::Captured) => "captured",
        }
    }
}

impl Particulars {
    /// What is no longer told is not forgotten.
    pub fn updated(self, fresh: Self) -> Self {
        Self {
            alias: fresh.alias.or(self.alias),
            card_last4: fresh.card_last4.or(self.card_last4),
            bank_reference: fresh.bank_reference.or(self.bank_reference),
            expires_at: fresh.expires_at.or(self.expires_at),
            made_at: fresh.made_at.or(self.made_at),
        }
    }
}
