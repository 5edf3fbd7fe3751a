//! The outbox: messages committed and not yet delivered.

#[cfg(feature = "db")]
pub(crate) mod lines;
#[cfg(feature = "db")]
mod rules;
#[cfg(feature = "db")]
pub(crate) mod store;

#[cfg(feature = "db")]
pub use rules::*;

text_enum! {
    pub enum OutboxState {
        /// Its service does not have it.
        Queued,
        /// An earlier relayed message of its order must reach its destination first.
        Held,
        /// Sent, with no clear answer yet.
        InDoubt,
        /// Answered 202. It stays so that `check` can be asked.
        Accepted,
        /// Never sent again, only asked about.
        Watching,
        /// It waits in a source, whose own workers send it.
        Attached,
    }
}

text_enum! {
    /// What one call, check or reply said.
    pub enum Outcome {
        Done,
        Refused,
        Accepted,
        /// A check found no trace of the message.
        NotFound,
        /// Worth asking again.
        Unknown,
        /// Unknown, and asking again will not help.
        Mistake,
    }
}
