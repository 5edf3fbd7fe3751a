use super::{Entry, Offer, OrderView};
use crate::DateTime;
use crate::case::{CaseId, CaseKind, CaseState, Resolution};
use crate::message::MessageId;
use crate::order::OrderId;
use crate::personal::Shown;
use crate::saga::SagaId;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct CaseView {
    pub id: CaseId,
    /// `None` for a provider's payment that belongs to no order.
    pub order_id: Option<OrderId>,
    pub saga_id: Option<SagaId>,
    pub kind: CaseKind,
    pub state: CaseState,
    pub title: Shown,
    pub owner: Option<String>,
    pub ticket_url: Option<String>,
    pub version: i64,
    pub opened_at: DateTime,
    /// `None` where the desk opened it.
    pub opened_by: Option<String>,
    pub resolution: Option<Resolution>,
    pub resolved_at: Option<DateTime>,
    pub resolved_by: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct CaseDetail {
    #[serde(flatten)]
    pub case: CaseView,
    pub order: Option<OrderView>,
    /// The message whose outcome it is waiting for.
    pub message_id: Option<MessageId>,
    /// Its notes, and all else that was done to it.
    pub history: Vec<Entry>,
    pub offers: Vec<Offer>,
}
