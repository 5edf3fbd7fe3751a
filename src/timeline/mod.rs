//! An order's timeline: append-only entries about its steps, attempts, money and people's actions.

#[cfg(feature = "db")]
mod event;
#[cfg(feature = "db")]
pub(crate) mod store;

#[cfg(feature = "db")]
pub use event::*;

text_enum! {
    /// What an entry is about, for filtering.
    pub enum Topic {
        Problems,
        Money,
        People,
    }
}
