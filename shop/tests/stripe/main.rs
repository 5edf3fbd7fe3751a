//! The Stripe simulator, as a client and a webhook receiver meet it.
#![cfg(test)]

mod client;
mod idempotency;
mod payments;
mod webhooks;
