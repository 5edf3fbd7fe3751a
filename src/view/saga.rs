use super::Tone;
use crate::DateTime;
use crate::action::Offer;
use crate::message::MessageId;
use crate::money::Money;
use crate::order::OrderId;
use crate::saga::{SagaId, SagaState};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct SagaView {
    pub id: SagaId,
    pub order_id: OrderId,
    /// Its name in the config.
    pub saga: String,
    /// Null for a saga that the desk runs.
    pub source: Option<String>,
    /// Its key in its source.
    pub their_id: Option<String>,
    pub state: SagaState,
    pub version: i64,
    pub total: Option<Money>,
    pub started_at: DateTime,
    pub state_since: DateTime,
    /// Null for a source's saga that has none.
    pub trace_id: Option<String>,
    /// The step that it stands at, if it has not ended.
    pub at_step: Option<String>,
    pub steps: Vec<StepView>,
    /// Empty in lists.
    pub offers: Vec<Offer>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct StepView {
    pub name: String,
    pub status: String,
    pub tone: Tone,
    /// The step's latest message.
    pub message_id: Option<MessageId>,
}
