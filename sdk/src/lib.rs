//! What a Rust service needs to take part in an order's saga. Each module is a Cargo feature of the same name, and
//! none is on by default.
//!
//! | Module | For |
//! |---|---|
//! | `outbox` | Sending a message if, and only if, a transaction commits |
//! | `inbox` | Handling a message once, however often it comes |
//! | `idempotency` | Answering a repeated request as before, and an undo that overtakes its action |
//! | `chain` | Steps with undos inside one request, with no database or queue |
//! | `report` | Telling the desk how a chain goes |
//!
//! The feature `axum` makes `idempotency`'s replies and errors into responses.

#![warn(missing_docs)]

#[cfg(feature = "chain")]
pub mod chain;
#[cfg(feature = "idempotency")]
pub mod idempotency;
#[cfg(feature = "inbox")]
pub mod inbox;
#[cfg(feature = "outbox")]
pub mod outbox;
#[cfg(feature = "report")]
pub mod report;
