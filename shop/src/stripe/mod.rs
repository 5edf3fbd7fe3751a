//! A stand-in for Stripe: the part of its v1 API that card payments, refunds and disputes need, and its webhooks.
//!
//! Amounts are as on Stripe's wire, which for a few currencies is not in minor units. Times are Unix seconds.

mod account;
mod amount;
mod call;
mod card;
mod charge;
mod dispute;
mod event;
mod export;
mod fault;
mod form;
mod gateway;
mod idempotency;
mod intent;
mod outside;
mod page;
mod payment;
mod refund;
mod reply;
mod simulator;
mod storage;
mod table;
mod webhook;

pub(crate) use card::Card;
pub use charge::Charge;
pub use event::Event;
pub use fault::{Fault, Operation};
pub use gateway::Request;
pub use intent::{Intent, IntentStatus};
pub use refund::{Refund, RefundStatus};
pub use reply::Refusal;
pub use simulator::Simulator;
pub(crate) use storage::SCHEMA;

pub const API_KEY: &str = "sk_test_simulator";
pub const WEBHOOK_SECRET: &str = "whsec_simulator";

/// Every object has this version's shape, whichever version a request asks for.
const API_VERSION: &str = "2026-07-29.dahlia";

pub type Metadata = std::collections::BTreeMap<String, String>;
