//! The core of sagadesk.
//!
//! Each subject (`saga`, `outbox`, `payment`, ...) holds its types, its pure rules and its SQL. What spans
//! subjects lives above them: `engine` for the background work, `action` for what people do, and `read` for
//! what they look at, which it answers with the types in `view`. Without the `db` feature only the plain types
//! remain, and they compile to wasm.

#[macro_use]
mod serial_id;
#[macro_use]
mod text_enum;

pub mod access;
pub mod action;
pub mod alert;
pub mod approval;
pub mod audit;
pub mod bulk;
pub mod case;
pub mod dead_letter;
pub mod destination;
pub mod listing;
pub mod message;
pub mod money;
pub mod order;
pub mod outbox;
pub mod payment;
pub mod personal;
pub mod problem;
pub mod reconciliation;
pub mod saga;
pub mod source;
pub mod statement;
pub mod time;
pub mod timeline;
pub mod view;
pub mod words;

#[cfg(feature = "db")]
pub mod broker;
#[cfg(feature = "db")]
pub mod clock;
#[cfg(feature = "db")]
pub mod config;
#[cfg(feature = "db")]
pub mod db;
#[cfg(feature = "db")]
pub mod engine;
#[cfg(feature = "db")]
pub mod event;
#[cfg(feature = "db")]
pub mod export;
#[cfg(all(test, feature = "db"))]
mod fuzz;
#[cfg(feature = "db")]
pub mod read;
#[cfg(feature = "db")]
mod retention;
#[cfg(feature = "db")]
mod stripe;
#[cfg(feature = "db")]
mod telemetry;
#[cfg(feature = "db")]
mod template;

pub use problem::{Problem, Result};
pub use time::DateTime;
