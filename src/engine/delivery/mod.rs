//! From a due row of the outbox, through its call, to what the answer changes.

pub mod call;
pub mod dispatch;
pub mod lanes;
mod lone;
pub mod reply;
mod results;
pub mod settle;
