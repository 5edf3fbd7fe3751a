//! A source: a database that a team already has, and the queries by which it is mirrored.

#[cfg(feature = "db")]
pub(crate) mod clues;
#[cfg(feature = "db")]
pub(crate) mod column;
#[cfg(feature = "db")]
pub(crate) mod meaning;
#[cfg(feature = "db")]
pub mod preset;
#[cfg(feature = "db")]
pub(crate) mod progress;
#[cfg(feature = "db")]
pub(crate) mod reader;
#[cfg(feature = "db")]
pub(crate) mod rows;
#[cfg(feature = "db")]
pub mod sample;
#[cfg(feature = "db")]
mod select;
#[cfg(feature = "db")]
mod settings;
#[cfg(feature = "db")]
pub mod states;
#[cfg(feature = "db")]
pub mod survey;
#[cfg(feature = "db")]
pub(crate) mod writes;

#[cfg(feature = "db")]
pub use select::Key;
#[cfg(feature = "db")]
pub(crate) use select::{Rows, Shape};
#[cfg(feature = "db")]
pub use settings::{Query, Source};

text_enum! {
    /// What a query's rows are.
    pub enum Kind { Orders, Sagas, Outbox, Inbox, DeadLetters, Payments }
}

impl Kind {
    pub fn plural(self) -> &'static str {
        match self {
            Self::Orders => "orders",
            Self::Sagas => "sagas",
            Self::Outbox => "outbox",
            Self::Inbox => "inbox",
            Self::DeadLetters => "dead letters",
            Self::Payments => "payments",
        }
    }

    pub fn is_of_messages(self) -> bool {
        matches!(self, Self::Outbox | Self::Inbox | Self::DeadLetters)
    }
}
