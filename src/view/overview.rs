use super::Tone;
use crate::DateTime;
use crate::dead_letter::Group;
use crate::destination::Condition;
use crate::message::MessageId;
use crate::money::Totals;
use crate::saga::SagaState;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

text_enum! {
    /// How far back the chart looks.
    #[derive(Default)]
    pub enum Period {
        #[default]
        Hour,
        Day,
        Month,
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct Overview {
    pub summary: String,
    pub explanation: Vec<String>,
    pub tone: Tone,
    /// Orders with a saga that needs attention.
    pub stuck: Amounts,
    pub stuck_since: Option<DateTime>,
    pub stuck_with_no_total: i64,
    /// Orders that have an open dead letter, and no saga that needs attention.
    pub others_with_dead_letters: i64,
    /// Payments whose outcome is not known.
    pub unknown: Amounts,
    /// Charges that should go back and are not known to have.
    pub owed: Amounts,
    pub outbox: OutboxBacklog,
    #[serde(flatten)]
    pub open: OpenCounts,
    pub sagas: BTreeMap<SagaState, i64>,
    pub period: Period,
    pub series: Vec<Bar>,
    /// The ten largest groups of dead letters.
    pub failures: Vec<Group>,
    /// Those that are not resolved.
    pub alerts: Vec<super::AlertView>,
    pub services: Vec<ServiceHealth>,
    /// The names that can be started.
    pub configured_sagas: Vec<String>,
    pub sources: Vec<super::SourceView>,
    /// What neither the desk's own sagas nor any query covers. Its figures are no evidence.
    pub not_watched: Vec<crate::source::Kind>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct Amounts {
    pub count: i64,
    pub worth: Totals,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct OutboxBacklog {
    pub messages: i64,
    /// There are more than were counted.
    pub is_capped: bool,
    pub oldest: Option<MessageId>,
    pub oldest_queued_at: Option<DateTime>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct OpenCounts {
    pub open_cases: i64,
    pub open_dead_letters: i64,
    /// Those that nobody has acknowledged or snoozed.
    pub firing_alerts: i64,
    /// Requests that wait for an approver, and what they would pay out.
    pub requested: Amounts,
    /// One for each source that is not live, since the counts may then be short.
    pub source_warnings: Vec<String>,
}

/// How many sagas reached each state in one stretch of time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct Bar {
    pub from: DateTime,
    pub to: DateTime,
    pub completed: i64,
    pub compensated: i64,
    pub needs_attention: i64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct ServiceHealth {
    pub name: String,
    pub destinations: Vec<Condition>,
}
