//! The file's shape. Values keep their place in it, so that an error can name the line.

use serde::Deserialize;
use std::collections::BTreeMap;
use toml::Spanned;

pub type Text = Spanned<String>;
pub type Named<T> = BTreeMap<Text, T>;

/// Any value, so that `timeout = 5` gets a better answer than "expected a string".
pub type DurationText = Spanned<toml::Value>;

/// A string, or a list of them.
pub type Several = Spanned<toml::Value>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct File {
    pub services: Named<Service>,
    pub sagas: Named<Saga>,
    pub payments: Named<Provider>,
    pub subscribers: Named<Subscriber>,
    pub sources: Named<Source>,
    pub brokers: Named<Broker>,
    pub destinations: Named<Destination>,
    pub events: Events,
    pub flows: Named<Flow>,
    pub chains: Named<Chain>,
    pub alerts: Alerts,
    pub receivers: Named<Receiver>,
    pub customer_text: Named<Text>,
    pub links: Named<Link>,
    pub masking: Masking,
    pub telemetry: Telemetry,
    pub retention: Retention,
    pub sso: Option<Sso>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Service {
    pub url: Text,
    #[serde(default)]
    pub headers: Named<Text>,
    pub secret: Option<Text>,
    pub ca_file: Option<Text>,
    pub concurrency: Option<Spanned<i64>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Saga {
    pub stuck_after: Option<DurationText>,
    #[serde(default)]
    pub steps: Vec<Step>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Step {
    pub name: Text,
    pub action: Option<Text>,
    pub undo: Option<Text>,
    pub check: Option<Text>,
    pub payment: Option<Text>,
    pub hold: Option<Spanned<bool>>,
    pub capture: Option<Text>,
    #[serde(default)]
    pub forward_only: bool,
    pub timeout: Option<DurationText>,
    pub attempts: Option<Spanned<i64>>,
    pub backoff: Option<DurationText>,
    pub stuck_after: Option<DurationText>,
    pub holds_for: Option<DurationText>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Provider {
    pub kind: Text,
    pub charge: Option<Text>,
    pub refund: Option<Text>,
    pub check: Option<Text>,
    pub capture: Option<Text>,
    pub cancel: Option<Text>,
    pub statement: Option<Text>,
    pub api_key: Option<Text>,
    /// One, or a list while it is being changed.
    pub webhook_secret: Option<Spanned<toml::Value>>,
    pub api_url: Option<Text>,
    pub requests_per_second: Option<Spanned<i64>>,
    pub hold_lasts: Option<DurationText>,
    pub reconcile_every: Option<DurationText>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Subscriber {
    pub url: Text,
    pub secret: Text,
    pub events: Option<Vec<Text>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Source {
    pub url: Text,
    pub preset: Option<Text>,
    #[serde(default)]
    pub tables: Named<String>,
    #[serde(default)]
    pub without: Vec<Text>,
    pub order_id: Option<Spanned<toml::Value>>,
    pub time_zone: Option<Text>,
    pub stuck_after: Option<DurationText>,
    pub poll_every: Option<DurationText>,
    #[serde(default)]
    pub writes: bool,
    pub retry: Option<Text>,
    pub compensate: Option<Text>,
    pub provider: Option<Text>,
    pub refund: Option<Text>,
    #[serde(default)]
    pub queries: Named<Query>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Query {
    pub sql: Option<String>,
    pub kind: Option<Text>,
    pub states: Option<BTreeMap<String, Text>>,
    /// One duration, or a table of them by state.
    pub stuck_after: Option<DurationText>,
    pub when_gone: Option<Text>,
    pub order_id: Option<Spanned<toml::Value>>,
    pub retry: Option<String>,
    pub discard: Option<String>,
    pub relayed: Option<String>,
    pub when_unchanged: Option<String>,
}

/// The part of a preset that stands for config.
#[derive(Default, Deserialize)]
pub struct Preset {
    pub order_id: Option<Spanned<toml::Value>>,
    pub queries: BTreeMap<String, Query>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Alerts {
    pub check_every: Option<DurationText>,
    pub calm_for: Option<DurationText>,
    pub runbook: Option<Text>,
    pub time_zone: Option<Text>,
    pub rules: Named<AlertRule>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AlertRule {
    pub enabled: Option<bool>,
    pub after: Option<DurationText>,
    pub at_least: Option<Spanned<i64>>,
    pub percent: Option<Spanned<i64>>,
    pub severity: Option<crate::alert::Severity>,
    pub runbook: Option<Text>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Receiver {
    pub kind: crate::alert::ReceiverKind,
    pub url: Option<Text>,
    pub routing_key: Option<Text>,
    pub secret: Option<Text>,
    pub only: Option<crate::alert::Severity>,
    pub repeat_every: Option<DurationText>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Link {
    pub url: Text,
    pub provider: Option<Text>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Masking {
    pub fields: Vec<String>,
    pub keep: Vec<String>,
    pub pointers: Vec<Text>,
    pub patterns: Vec<Text>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Telemetry {
    pub otlp_url: Option<Text>,
    pub service_name: Option<Text>,
    pub trace_url: Option<Text>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Destination {
    pub url: Text,
    pub timeout: Option<DurationText>,
    pub attempts: Option<Spanned<i64>>,
    pub backoff: Option<DurationText>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Events {
    pub fields: Named<Several>,
    pub currency: Option<Text>,
    pub provider: Option<Text>,
    pub refund: Option<Text>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Flow {
    pub starts: Text,
    pub key: Option<Several>,
    pub completes: Option<Several>,
    pub fails: Option<Several>,
    pub declined: Option<Several>,
    pub charged: Option<Several>,
    pub refunded: Option<Several>,
    pub within: Option<DurationText>,
    pub publish_to: Option<Several>,
    pub compensate: Option<Text>,
    pub retry: Option<Text>,
    #[serde(default)]
    pub steps: Vec<FlowStep>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FlowStep {
    pub event: Text,
    pub after: Option<Text>,
    pub within: Option<DurationText>,
    pub undo: Option<Text>,
    pub undo_within: Option<DurationText>,
    pub undo_fails: Option<Text>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Chain {
    pub publish_to: Several,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Broker {
    pub kind: Text,
    pub url: Text,
    pub ca_file: Option<Text>,
    pub cert_file: Option<Text>,
    pub key_file: Option<Text>,
    pub username: Option<Text>,
    pub password: Option<Text>,
    pub mechanism: Option<Text>,
    pub group: Option<Text>,
    pub listen: Option<Several>,
    pub ignore: Option<Several>,
    pub replies: Option<Text>,
    pub dead_letters: Option<Several>,
    #[serde(default)]
    pub retry_to: Named<Text>,
    pub order_id: Option<Several>,
    pub key_is_order_id: Option<Spanned<bool>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Retention {
    pub orders: Option<DurationText>,
    pub refundable_for: Option<DurationText>,
    pub audit: Option<DurationText>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sso {
    pub issuer: Text,
    pub client_id: Text,
    pub client_secret: Text,
    pub scopes: Option<Several>,
    pub name_claim: Option<String>,
    pub groups_claim: Option<String>,
    pub roles: Named<Several>,
}
