//! A dead letter: a message that we gave up delivering, kept whole.

#[cfg(feature = "db")]
pub(crate) mod store;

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
        /// A person has had it removed from its source. The desk keeps its copy.
        Discarded,
        /// Its source no longer has it as a dead letter, and did not show an outcome.
        Gone,
    }
}

/// The open dead letters that share a route and a cause.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct Failure {
    pub route: String,
    pub message_type: String,
    pub service: String,
    pub cause: String,
    pub orders: i64,
    /// The totals of those orders.
    pub worth: crate::money::Totals,
    pub since: crate::DateTime,
}
