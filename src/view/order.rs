use super::{CaseView, Offer, RequestView, SagaView, Tone};
use crate::DateTime;
use crate::case::CaseId;
use crate::listing::Page;
use crate::message::MessageId;
use crate::money::{Currency, Money};
use crate::order::OrderId;
use crate::payment::Payment;
use crate::personal::Shown;
use crate::saga::{SagaId, SagaState};
use crate::timeline::Topic;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct OrderView {
    pub id: OrderId,
    pub order_id: OrderId,
    pub placed_at: DateTime,
    pub total: Option<Money>,
    /// The verdict.
    pub summary: String,
    /// That of the saga that most needs looking at.
    pub state: Option<SagaState>,
    pub sagas: Vec<SagaView>,
    pub money: Balance,
    /// The same for each further currency that the order was paid in.
    pub other_money: Vec<Balance>,
}

/// In minor units. A figure is null where it is not known, since zero would be a claim.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct Balance {
    pub currency: Option<Currency>,
    pub held: Option<i64>,
    pub captured: Option<i64>,
    pub refunded: Option<i64>,
    /// Asked for, with no outcome yet.
    pub hold_unknown: Option<i64>,
    pub charge_unknown: Option<i64>,
    pub refund_unknown: Option<i64>,
    /// In disputes that are open, and in those that were lost.
    pub disputed: Option<i64>,
    pub charged_back: Option<i64>,
    /// Due back to the customer and not known to have been refunded.
    pub owed: Option<i64>,
    pub written_off: Option<i64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct OrderDetail {
    #[serde(flatten)]
    pub order: OrderView,
    /// What is done, what happens next and whether anyone must act.
    pub explanation: Vec<String>,
    /// Safe to send to the customer.
    pub customer_text: String,
    pub links: Vec<Link>,
    pub payments: Vec<Payment>,
    pub requests: Vec<RequestView>,
    pub cases: Vec<CaseView>,
    pub customer: CustomerView,
    /// As a source lists them.
    pub items: Option<Shown>,
    pub is_revealed: bool,
    /// When its personal data was erased.
    pub erased_at: Option<DateTime>,
    pub offers: Vec<Offer>,
}

/// To one of the team's own tools.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct Link {
    pub label: String,
    pub url: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct CustomerView {
    pub id: Option<Shown>,
    pub email: Option<Shown>,
    pub name: Option<Shown>,
}

/// One entry of a timeline, with its repeats folded into it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct Entry {
    pub id: String,
    pub at: DateTime,
    pub kind: String,
    pub text: String,
    pub took_ms: Option<i64>,
    /// What it means, and what was folded into it.
    pub remark: Option<String>,
    /// What the service or the person said.
    pub detail: Option<Shown>,
    pub tone: Tone,
    pub topics: Vec<Topic>,
    /// Its lane. `None` is the desk's own.
    pub service: Option<String>,
    pub saga_id: Option<SagaId>,
    pub case_id: Option<CaseId>,
    /// As its services know it.
    pub message_id: Option<String>,
    /// The `id` at which the message can be fetched. For the desk's own, it is the MessageId.
    pub message: Option<MessageId>,
    /// For what a source's row says: when the desk saw it. `at` is then the source's own time, if it has one.
    pub seen_at: Option<DateTime>,
    pub message_type: Option<String>,
    pub caused_by: Option<MessageId>,
    pub repeats: i64,
    pub last_at: DateTime,
    /// Its trace, in the team's tracing tool.
    pub trace_url: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OrderPage {
    pub detail: OrderDetail,
    pub timeline: Page<Entry>,
}
