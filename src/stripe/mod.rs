//! Stripe's API and webhooks, put into our own terms.

mod account;
pub mod amount;
pub mod event;
mod lookup;
mod objects;

pub use account::{API_VERSION, Account, Fault, Form, form};
pub use lookup::Window;
pub use objects::{Dispute, Intent, Listed, Refund};

/// The metadata key under which Stripe keeps the MessageId that made an intent or a refund.
pub const MESSAGE_KEY: &str = "sagadesk_message_id";

pub fn is_intent(reference: &str) -> bool {
    reference.strip_prefix("pi_").is_some_and(|rest| rest.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_'))
}
