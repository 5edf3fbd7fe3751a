//! A destination: one address that messages go to.

#[cfg(feature = "db")]
pub(crate) mod health;
#[cfg(feature = "db")]
mod http;
#[cfg(feature = "db")]
pub(crate) mod store;

#[cfg(feature = "db")]
pub(crate) use http::*;

use crate::DateTime;
use serde::{Deserialize, Serialize};

/// What was last seen of a destination. One that has not been called has no `seen_at`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct Condition {
    pub address: String,
    /// Why its last call failed, if it did.
    pub failing: Option<String>,
    pub down_since: Option<DateTime>,
    pub latency_ms: Option<i32>,
    pub seen_at: Option<DateTime>,
}
