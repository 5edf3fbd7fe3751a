//! A source as the config has it.

use super::Kind;
use super::states::State;
use crate::config::Addresses;
use crate::saga::SagaState;
use sqlx::postgres::PgConnectOptions;
use std::collections::BTreeMap;
use std::time::Duration;

pub struct Source {
    pub name: String,
    pub queries: Vec<Query>,
    pub writes: bool,
    pub(crate) database: PgConnectOptions,
    pub(crate) time_zone: chrono_tz::Tz,
    pub(crate) poll_every: Duration,
    /// `retry`, `compensate` and `refund`.
    pub(crate) addresses: Addresses,
    pub(crate) provider: String,
}

pub struct Query {
    pub name: String,
    pub kind: Kind,
    pub(crate) sql: String,
    pub(crate) states: BTreeMap<String, State>,
    pub(crate) stuck_after: Duration,
    pub(crate) stuck_after_by_state: BTreeMap<String, Duration>,
    pub(crate) when_gone: Option<SagaState>,
    pub(crate) order_id: Vec<String>,
    pub(crate) retry: Option<String>,
    pub(crate) discard: Option<String>,
    /// Ends the wait of rows that the desk has taken over. With it, the rows are sent and not mirrored.
    pub(crate) relayed: Option<String>,
    /// The likely causes of a statement's changing no row.
    pub(crate) when_unchanged: Option<String>,
    /// It is a preset's, and few teams have all of a framework's tables.
    pub(crate) may_be_absent: bool,
}

impl Source {
    pub(crate) fn lists_payments(&self) -> bool {
        self.queries.iter().any(|query| query.kind == Kind::Payments)
    }

    pub(crate) fn query(&self, name: &str) -> Option<&Query> {
        self.queries.iter().find(|query| query.name == name)
    }

    pub(crate) fn route(&self, query: &Query) -> String {
        crate::message::RouteName::of_source_query(&self.name, &query.name)
    }

    /// Of all that decides how a row is understood.
    pub(crate) fn fingerprint(&self, query: &Query) -> i64 {
        let states = Vec::from_iter(query.states.iter().map(|(theirs, ours)| (theirs, ours.name())));
        let limits = (query.stuck_after, &query.stuck_after_by_state);
        let provider = (query.kind == Kind::Payments).then_some(&self.provider);
        let parts = serde_json::json!([provider, query.sql, states, limits, query.order_id, self.time_zone.name()]);
        crate::db::digest(parts.to_string())
    }
}

impl Query {
    /// `None` where neither the config nor common usage says what the name means.
    pub(crate) fn state_named(&self, name: &str) -> Option<State> {
        self.states.get(name).copied().or_else(|| State::meant_by(self.kind, name))
    }
}
