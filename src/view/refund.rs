use super::{Offer, Tone};
use crate::DateTime;
use crate::approval::{Evidence, RequestId, RequestState};
use crate::listing::Page;
use crate::message::MessageId;
use crate::money::{Money, Totals};
use crate::order::OrderId;
use crate::payment::{Origin, PaymentState};
use crate::personal::Shown;
use crate::saga::SagaId;
use serde::{Deserialize, Serialize};

/// A request for a refund, or for another decision that needs a second person.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct RequestView {
    pub id: RequestId,
    pub order_id: OrderId,
    pub saga_id: SagaId,
    /// `refund`, `refund_elsewhere`, `compensate`, `resolve`, `record` or `write_off`.
    pub kind: String,
    pub title: String,
    #[serde(flatten)]
    pub money: Money,
    pub state: RequestState,
    /// It changes with the evidence.
    pub version: i64,
    pub requested_at: DateTime,
    pub requested_by: String,
    pub reason: Shown,
    pub decided_at: Option<DateTime>,
    pub decided_by: Option<String>,
    pub decision_note: Option<Shown>,
    /// Where the approver's access came from the requester, or the reverse, or both from one admin: how.
    pub access_note: Option<String>,
    /// As it stands while the request waits, and afterwards as it stood at the decision.
    pub evidence: Evidence,
    pub other_requests: Vec<OtherRequest>,
    /// The latest message that was sent to pay it.
    pub message_id: Option<MessageId>,
    /// The provider's or, for a refund made elsewhere, the requester's.
    pub reference: Option<String>,
    pub offers: Vec<Offer>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct OtherRequest {
    pub id: RequestId,
    pub title: String,
    pub state: RequestState,
    pub requested_by: String,
    pub requested_at: DateTime,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct Register {
    pub from: DateTime,
    /// The period ends just before this.
    pub to: DateTime,
    pub owed_at_start: Totals,
    pub owed_at_end: Totals,
    /// Of the period's refunds, those that stand as succeeded.
    pub refunded: Totals,
    #[serde(flatten)]
    pub page: Page<RegisterEntry>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct RegisterEntry {
    pub id: MessageId,
    pub order_id: OrderId,
    pub created_at: DateTime,
    pub settled_at: Option<DateTime>,
    #[serde(flatten)]
    pub money: Money,
    pub state: PaymentState,
    pub origin: Origin,
    pub provider: String,
    pub reference: Option<String>,
    pub bank_reference: Option<String>,
    pub charge_reference: Option<String>,
    pub request_id: Option<RequestId>,
    pub requested_by: Option<String>,
    pub reason: Option<Shown>,
    pub approved_by: Option<String>,
    pub approved_at: Option<DateTime>,
    /// As in its request.
    pub access_note: Option<String>,
    /// Why it went out, where nobody approved it.
    pub rule: Option<String>,
    /// As it stood.
    pub evidence: String,
}

impl RequestState {
    pub fn tone(self) -> Tone {
        match self {
            Self::Requested | Self::Sent => Tone::Waiting,
            Self::Approved | Self::Succeeded => Tone::Good,
            Self::Failed => Tone::Bad,
            Self::Withdrawn | Self::Rejected | Self::PaidOtherwise | Self::WrittenOff => Tone::Plain,
        }
    }
}

impl PaymentState {
    pub fn tone(self) -> Tone {
        match self {
            Self::Pending | Self::Unknown | Self::Queried => Tone::Waiting,
            Self::Succeeded => Tone::Good,
            Self::Failed => Tone::Bad,
            Self::Cancelled | Self::Captured => Tone::Plain,
        }
    }
}
