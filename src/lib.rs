//! The core of sagadesk.
//!
//! Each subject (`saga`, `outbox`, `payment`, ...) holds its types, its pure rules and its SQL. What spans subjects
//! lives in layers above them, which docs/architecture.md lists. Without the `db` feature only the plain types remain,
//! and they compile to wasm.

#[macro_use]
mod serial_id;
#[macro_use]
mod text_enum;

pub mod access;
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
pub mod action;
#[cfg(feature = "db")]
pub mod broker;
#[cfg(feature = "db")]
pub mod clock;
#[cfg(feature = "db")]
pub mod config;
#[cfg(feature = "db")]
pub mod db;
#[cfg(feature = "db")]
mod desk;
#[cfg(feature = "db")]
pub mod engine;
#[cfg(feature = "db")]
pub mod event;
#[cfg(feature = "db")]
pub mod export;
#[cfg(all(test, feature = "db"))]
mod fuzz;
#[cfg(feature = "db")]
mod payload;
#[cfg(feature = "db")]
pub mod read;
#[cfg(feature = "db")]
pub mod readers;
#[cfg(feature = "db")]
mod retention;
#[cfg(feature = "db")]
mod standing;
#[cfg(feature = "db")]
mod stripe;
#[cfg(feature = "db")]
mod telemetry;
#[cfg(feature = "db")]
mod template;
#[cfg(feature = "db")]
mod watch;

#[cfg(feature = "db")]
pub use desk::Desk;
pub use problem::{Problem, Result};
pub use time::DateTime;
