//! Holds, charges and refunds.

#[cfg(feature = "db")]
pub(crate) mod store;

use crate::DateTime;
use crate::message::MessageId;
use crate::money::Money;
use crate::order::OrderId;
use crate::saga::SagaId;
use serde::{Deserialize, Serialize};

text_enum! {
    pub enum PaymentKind {
        /// An authorisation: the customer's bank shows it, and nothing is taken.
        Hold,
        Charge,
        Refund,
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
    }
}

impl PaymentState {
    /// The states that count against a charge's ceiling.
    pub fn may_have_moved_money(self) -> bool {
        matches!(self, Self::Pending | Self::Unknown | Self::Succeeded)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct Payment {
    /// The message that asks for it.
    pub id: MessageId,
    pub order_id: OrderId,
    pub saga_id: Option<SagaId>,
    pub kind: PaymentKind,
    /// A refund's charge, or the hold that a charge captures.
    pub parent_id: Option<MessageId>,
    pub state: PaymentState,
    pub provider: String,
    pub reference: Option<String>,
    #[serde(flatten)]
    pub money: Money,
    /// The part of a charge that should go back to the customer and is not known to have done so.
    pub owed: i64,
    pub created_at: DateTime,
}
