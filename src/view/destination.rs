use super::Offer;
use crate::DateTime;
use crate::destination::{Condition, Traffic};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct DestinationView {
    pub id: String,
    pub service: String,
    #[serde(flatten)]
    pub condition: Condition,
    /// The sum of `minutes`.
    pub traffic: Traffic,
    /// The last fifteen, oldest first. The last is not over yet.
    pub minutes: Vec<Traffic>,
    pub backlog: i64,
    /// There are more than were counted.
    pub is_capped: bool,
    pub oldest_queued_at: Option<DateTime>,
    pub offers: Vec<Offer>,
}
