use super::{Entry, Offer, Tone};
use crate::DateTime;
use crate::dead_letter::DeadLetterState;
use crate::message::Envelope;
use crate::money::Money;
use crate::outbox::OutboxState;
use crate::personal::Shown;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct MessageDetail {
    #[serde(flatten)]
    pub envelope: Envelope,
    pub status: String,
    pub tone: Tone,
    /// What happens to it next.
    pub outlook: Option<String>,
    /// Where the config sends it today.
    pub address: Option<String>,
    pub headers: Vec<Header>,
    /// The exact text that is sent, apart from masking. It is a string so that no reader rounds its numbers.
    pub payload: Option<Shown>,
    pub is_revealed: bool,
    /// The latest attempts and actions, unfolded, with whole replies.
    pub attempts: Vec<Entry>,
    pub cause: Option<Envelope>,
    pub caused: Vec<Envelope>,
    pub dead_letter: Option<DeadLetterState>,
    pub offers: Vec<Offer>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct Header {
    pub name: String,
    pub value: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct OutboxItem {
    #[serde(flatten)]
    pub envelope: Envelope,
    /// As its services know it.
    pub message_id: String,
    pub state: OutboxState,
    pub outlook: String,
    pub attempts: i32,
    pub queued_at: DateTime,
    /// Null for a source's message.
    pub due_at: Option<DateTime>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct DeadLetter {
    #[serde(flatten)]
    pub envelope: Envelope,
    /// As its services know it.
    pub message_id: String,
    pub state: DeadLetterState,
    pub version: i64,
    pub cause: String,
    /// What the service said.
    pub detail: Option<Shown>,
    pub attempts: i32,
    pub died_at: DateTime,
    pub order_total: Option<Money>,
    /// Why it cannot be retried from the desk, where that is down to its source.
    pub no_retry: Option<String>,
    /// As in a message. Null in lists.
    pub payload: Option<Shown>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct GroupDetail {
    #[serde(flatten)]
    pub group: crate::dead_letter::Group,
    /// Its notes, and who has owned it.
    pub history: Vec<Entry>,
    pub offers: Vec<Offer>,
}
