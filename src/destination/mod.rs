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

pub const BROKER_SCHEME: &str = "broker://";

/// What was last seen of a destination. One that has not been called has no `seen_at`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct Condition {
    pub address: String,
    /// Why its last call failed, if it did.
    pub failing: Option<String>,
    pub failing_since: Option<DateTime>,
    pub down_since: Option<DateTime>,
    pub latency_ms: Option<i32>,
    pub seen_at: Option<DateTime>,
    pub paused_by: Option<String>,
    pub paused_at: Option<DateTime>,
}

impl Condition {
    /// The one that its address is at.
    pub fn broker(&self) -> Option<&str> {
        self.address.strip_prefix(BROKER_SCHEME)?.split('/').next()
    }

    /// Where it stands for a whole broker, and not for one address there.
    pub fn broker_itself(&self) -> Option<&str> {
        self.address.strip_prefix(BROKER_SCHEME).filter(|name| !name.contains('/'))
    }
}

/// The calls of some stretch of time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct Traffic {
    pub calls: i64,
    /// Those with no clear answer. A refusal is a clear answer.
    pub failures: i64,
    pub total_ms: i64,
    pub slowest_ms: i64,
}

impl Traffic {
    pub fn plus(self, other: Self) -> Self {
        Self {
            calls: self.calls + other.calls,
            failures: self.failures + other.failures,
            total_ms: self.total_ms + other.total_ms,
            slowest_ms: self.slowest_ms.max(other.slowest_ms),
        }
    }
}
