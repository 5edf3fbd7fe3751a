//! An alert: one cause of trouble, however many orders it touches.

#[cfg(feature = "db")]
pub(crate) mod notice;
#[cfg(feature = "db")]
pub(crate) mod rules;
#[cfg(feature = "db")]
pub(crate) mod store;

use crate::money::Totals;
use crate::{DateTime, words};
use serde::{Deserialize, Serialize};

serial_id!(AlertId, "alert");

text_enum! {
    /// Causes come before their symptoms.
    pub enum AlertKind {
        DestinationDown, SourceStale, UndosFailing, DeadLetters, OutboxBacklog, StuckSagas, PaymentsPending, Refusals,
        NoOrders, Differences, CasesWaiting, RequestsWaiting, Questions, OldTransaction, Test,
    }
}

text_enum! {
    pub enum AlertState { Firing, Acknowledged, Snoozed, Resolved }
}

text_enum! {
    pub enum Severity { Critical, Warning }
}

text_enum! {
    pub enum ReceiverKind { Alertmanager, Slack, Pagerduty, Webhook }
}

/// What is wrong and how much it matters. It is sent out, so it holds no order id and nothing that a service said.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct Cause {
    /// It reads on with "since".
    pub headline: String,
    pub since: DateTime,
    /// When it last grew, for a cause that stays until a person acts.
    pub grew_at: Option<DateTime>,
    pub severity: Severity,
    pub orders: i64,
    /// There are more than were counted.
    pub is_capped: bool,
    pub money: Totals,
    /// What that money is, such as "owed to customers".
    pub money_is: String,
    /// The desk's page that lists them.
    pub path: String,
    pub runbook: Option<String>,
}

impl Cause {
    /// `since` is its time as the reader would write it.
    pub fn summary(&self, since: &str) -> String {
        let at_least = if self.is_capped { "at least " } else { "" };
        let impact = match (self.orders, self.money.is_empty()) {
            (0, _) => String::new(),
            (orders, true) => format!("; {at_least}{}", words::count(orders, "order")),
            (orders, false) => {
                format!("; {at_least}{}, {} {}", words::count(orders, "order"), self.money, self.money_is)
            }
        };
        format!("{} since {since}{impact}", self.headline)
    }
}
