//! Starting a bulk action, steering it, and taking its items through the same actions as a single one.

mod outcome;
pub(super) mod start;
pub(crate) mod steer;
mod turn;
pub(crate) mod turns;
