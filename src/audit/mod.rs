//! The audit record: who did what, when and why.

#[cfg(feature = "db")]
pub(crate) mod store;

use crate::DateTime;
use crate::access::Verb;
use crate::order::OrderId;
use crate::personal::Shown;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct AuditRecord {
    pub id: String,
    pub at: DateTime,
    pub actor: String,
    pub action: Verb,
    /// The id of what was acted on.
    pub target: String,
    pub order_id: Option<OrderId>,
    pub summary: String,
    pub reason: Option<Shown>,
}
