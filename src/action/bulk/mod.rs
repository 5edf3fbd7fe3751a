//! Starting a bulk action, steering it, and taking its items through the same actions as a single one.

pub(super) mod start;
pub(crate) mod steer;
pub(crate) mod turn;
