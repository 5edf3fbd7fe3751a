use super::{Offer, Tone};
use crate::DateTime;
use crate::alert::{AlertId, AlertKind, AlertState, Cause, ReceiverKind, Severity};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct AlertView {
    pub id: AlertId,
    pub kind: AlertKind,
    /// Tells it from others of its kind.
    pub subject: String,
    pub state: AlertState,
    pub version: i64,
    /// The cause and its impact, in the caller's time zone.
    pub summary: String,
    #[serde(flatten)]
    pub cause: Cause,
    pub fired_at: DateTime,
    /// The last check did not find its cause. It resolves if that lasts.
    pub is_clearing: bool,
    pub acknowledged_by: Option<String>,
    pub snoozed_until: Option<DateTime>,
    pub resolved_at: Option<DateTime>,
    pub offers: Vec<Offer>,
}

/// Whether alerts are being looked for, and whether they get out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct Alerting {
    /// The last check in which every kind could be looked for.
    pub checked_at: Option<DateTime>,
    pub is_overdue: bool,
    pub receivers: Vec<ReceiverView>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct ReceiverView {
    /// Its name in the config.
    pub id: String,
    pub kind: ReceiverKind,
    pub only: Option<Severity>,
    pub called_at: Option<DateTime>,
    /// Why that call failed, if it did.
    pub failing: Option<String>,
}

impl AlertView {
    pub fn tone(&self) -> Tone {
        match (self.state, self.cause.severity) {
            (AlertState::Resolved, _) => Tone::Good,
            (AlertState::Snoozed, _) => Tone::Plain,
            (AlertState::Firing, Severity::Critical) => Tone::Bad,
            _ => Tone::Waiting,
        }
    }
}
