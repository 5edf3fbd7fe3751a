//! A saga: one run of a sequence of steps for an order.

mod id;

#[cfg(feature = "db")]
mod attachment;
#[cfg(feature = "db")]
pub(crate) mod contents;
#[cfg(feature = "db")]
mod definition;
#[cfg(feature = "db")]
mod flow;
#[cfg(feature = "db")]
pub(crate) mod keys;
#[cfg(feature = "db")]
mod ledger;
#[cfg(feature = "db")]
pub(crate) mod lists;
#[cfg(feature = "db")]
mod progress;
#[cfg(feature = "db")]
pub mod rules;
#[cfg(feature = "db")]
mod standing;
#[cfg(feature = "db")]
pub(crate) mod store;
#[cfg(feature = "db")]
pub(crate) mod tally;

pub use id::SagaId;
#[cfg(feature = "db")]
pub use {attachment::*, definition::*, flow::*, ledger::refunded_at, progress::*, standing::*};

text_enum! {
    pub enum SagaState {
        Running,
        /// For an outcome that comes later.
        Waiting,
        Compensating,
        NeedsAttention,
        Completed,
        Compensated,
        /// Closed by a person.
        Resolved,
    }
}

text_enum! {
    /// What a person has found out about a message.
    pub enum Finding { Done, NotDone, NotNeeded }
}

impl SagaState {
    pub fn has_ended(self) -> bool {
        matches!(self, Self::Completed | Self::Compensated | Self::Resolved)
    }
}
