use super::{Offer, Tone};
use crate::DateTime;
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
    /// That trace in the team's tracing tool. Null in lists.
    pub trace_url: Option<String>,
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

/// A kind of saga, with how many orders stand at each of its steps.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct SagaType {
    /// Its name.
    pub id: String,
    /// In the config's order. After them come any that only a source or an earlier config has.
    pub steps: Vec<StepStand>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct StepStand {
    pub action: Stand,
    pub undo: Option<Stand>,
    pub forward_only: bool,
    /// The config has it, so its place in the sequence is known.
    pub is_configured: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct Stand {
    /// As in a saga's `at_step`.
    pub step: String,
    pub under_way: i64,
    pub stuck: i64,
}

/// The sagas of one kind that need attention at one step, and whose orders have no open dead letter.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct StuckStep {
    pub saga: String,
    pub step: Option<String>,
    pub sagas: i64,
    pub worth: crate::money::Totals,
    pub since: DateTime,
}

impl SagaState {
    pub fn tone(self) -> Tone {
        match self {
            Self::Running | Self::Waiting | Self::Compensating => Tone::Waiting,
            Self::NeedsAttention => Tone::Bad,
            Self::Completed => Tone::Good,
            Self::Compensated | Self::Resolved => Tone::Plain,
        }
    }
}
