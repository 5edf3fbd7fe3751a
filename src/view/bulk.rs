use super::{Offer, Tone};
use crate::DateTime;
use crate::bulk::{BulkId, BulkState, BulkVerb, ItemState, Items};
use crate::message::MessageId;
use crate::order::OrderId;
use crate::personal::Shown;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct BulkView {
    pub id: BulkId,
    pub action: BulkVerb,
    pub on: Items,
    pub title: String,
    pub state: BulkState,
    /// How it stands, and why.
    pub summary: String,
    pub total: i64,
    /// Its items by state. A state that none is in is left out.
    pub counts: BTreeMap<ItemState, i64>,
    pub per_second: Option<i64>,
    pub started_by: String,
    pub reason: Shown,
    pub started_at: DateTime,
    pub ended_at: Option<DateTime>,
    pub offers: Vec<Offer>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct BulkItem {
    /// That of its dead letter or saga.
    pub id: uuid::Uuid,
    /// Its turn, from 1.
    pub place: i32,
    pub message: Option<MessageId>,
    pub order_id: Option<OrderId>,
    pub state: ItemState,
    pub why: Option<String>,
    /// For one that failed: what has become of it, if it needs nobody any longer.
    pub since: Option<String>,
    pub sent_at: Option<DateTime>,
}

impl BulkView {
    /// Those that have had their turn and have an outcome.
    pub fn settled(&self) -> i64 {
        let is_settled = |state: &ItemState| !matches!(state, ItemState::Waiting | ItemState::Sent | ItemState::Freed);
        self.counts.iter().filter(|(state, _)| is_settled(state)).map(|(_, items)| items).sum()
    }
}

impl BulkState {
    pub fn tone(self) -> Tone {
        match self {
            Self::Trial | Self::Running | Self::Paused => Tone::Waiting,
            Self::Stopped | Self::Failed => Tone::Bad,
            Self::Cancelled => Tone::Plain,
            Self::Done => Tone::Good,
        }
    }
}

impl ItemState {
    pub fn tone(self) -> Tone {
        match self {
            Self::Succeeded => Tone::Good,
            Self::Sent | Self::Accepted | Self::Requested | Self::Refused => Tone::Waiting,
            Self::Failed => Tone::Bad,
            Self::Waiting | Self::Skipped | Self::Freed => Tone::Plain,
        }
    }
}
