//! A dead letter: a message that we gave up delivering, kept whole.

#[cfg(feature = "db")]
pub(crate) mod groups;
#[cfg(feature = "db")]
pub(crate) mod store;

use crate::DateTime;
use crate::message::MessageId;
use crate::money::Totals;
use crate::personal::Shown;
use serde::{Deserialize, Serialize};

text_enum! {
    pub enum DeadLetterState {
        Open,
        /// Sent again, with no outcome yet.
        Retrying,
        Archived,
        /// It has an outcome, or was sent again under a new key.
        Settled,
        /// Its saga no longer wants it sent.
        Withdrawn,
        /// A person has had it removed from its source, or from the relay. The desk keeps its copy.
        Discarded,
        /// Its source no longer has it as a dead letter, and did not show an outcome.
        Gone,
    }
}

/// The open dead letters that have failed alike: at one step and destination, with one error but for its particulars.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct Group {
    pub id: String,
    pub route: String,
    pub message_type: String,
    pub service: String,
    pub cause: String,
    /// What the service said, with its ids and numbers taken out.
    pub error: Option<String>,
    pub dead_letters: i64,
    pub orders: i64,
    /// The totals of those orders.
    pub worth: Totals,
    pub since: DateTime,
    pub last_at: DateTime,
    /// How many died in each of equal stretches from `trend_from` until now.
    pub trend: Vec<i64>,
    pub trend_from: DateTime,
    /// The latest, and what the service said of it.
    pub sample: MessageId,
    pub sample_detail: Option<Shown>,
    pub owner: Option<String>,
}
