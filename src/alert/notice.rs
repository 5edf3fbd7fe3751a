//! An alert as each kind of receiver wants it.

use super::store::StoredAlert;
use super::{AlertKind, AlertState, ReceiverKind};
use crate::config::Receiver;
use crate::{DateTime, words};
use heck::ToUpperCamelCase;
use serde_json::{Value, json};

/// Alertmanager ends an alert that is not repeated. This many repeats may be lost.
const REPEATS_TO_LAST: u32 = 4;

pub struct Notice<'a> {
    pub alert: &'a StoredAlert,
    /// Where people reach the desk.
    pub origin: &'a str,
    pub time_zone: chrono_tz::Tz,
    pub now: DateTime,
}

impl Notice<'_> {
    pub fn for_receiver(&self, receiver: &Receiver) -> Value {
        match receiver.kind {
            ReceiverKind::Alertmanager => self.for_alertmanager(receiver),
            ReceiverKind::Slack => self.for_slack(),
            ReceiverKind::Pagerduty => self.for_pagerduty(),
            ReceiverKind::Webhook => {
                json!({"type": format!("alert.{}", self.alert.state()), "timestamp": self.now, "data": self.details()})
            }
        }
    }

    fn summary(&self) -> String {
        let [since, now] = [self.alert.cause.since, self.now].map(|time| time.with_timezone(&self.time_zone));
        let format = if since.date_naive() == now.date_naive() { "%H:%M %Z" } else { "%-d %b, %H:%M %Z" };
        self.alert.cause.summary(&since.format(format).to_string())
    }

    fn list_url(&self) -> String {
        format!("{}{}", self.origin, self.alert.cause.path)
    }

    fn alert_url(&self) -> String {
        format!("{}/alerts/{}", self.origin, self.alert.id)
    }

    fn links(&self) -> impl Iterator<Item = (&'static str, String)> {
        let runbook = self.alert.cause.runbook.clone().map(|url| ("Runbook", url));
        [("Open the alert", self.alert_url()), ("See the list", self.list_url())].into_iter().chain(runbook)
    }

    fn details(&self) -> Value {
        let StoredAlert { id, kind, subject, cause, version, fired_at, resolved_at, .. } = self.alert;
        json!({
            "id": id, "version": version, "kind": kind, "subject": subject, "state": self.alert.state(),
            "severity": cause.severity, "summary": self.summary(), "since": cause.since, "orders": cause.orders,
            "money": cause.money, "fired_at": fired_at, "resolved_at": resolved_at,
            "url": self.alert_url(), "list_url": self.list_url(), "runbook_url": cause.runbook,
        })
    }

    /// Labels are its identity there, so all that changes goes in annotations.
    fn for_alertmanager(&self, receiver: &Receiver) -> Value {
        let StoredAlert { kind, subject, cause, fired_at, .. } = self.alert;
        let ends_at = match self.alert.state() {
            AlertState::Firing | AlertState::Acknowledged => self.now + receiver.repeat_every * REPEATS_TO_LAST,
            AlertState::Snoozed | AlertState::Resolved => self.now,
        };
        let mut annotations =
            json!({"summary": self.summary(), "state": self.alert.state(), "list_url": self.list_url()});
        cause.runbook.iter().for_each(|url| annotations["runbook_url"] = json!(url));
        json!([{
            "labels": {
                "alertname": format!("Sagadesk{}", kind.as_ref().to_upper_camel_case()),
                "severity": cause.severity, "subject": subject, "desk": self.origin,
            },
            "annotations": annotations, "startsAt": fired_at, "endsAt": ends_at, "generatorURL": self.alert_url(),
        }])
    }

    fn for_slack(&self) -> Value {
        let escaped = |text: &str| text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        let state = match self.alert.state() {
            AlertState::Firing if self.alert.kind != AlertKind::Test => self.alert.cause.severity.to_string(),
            state => state.to_string(),
        };
        let links = self.links().map(|(label, url)| format!("<{}|{label}>", escaped(&url).replace('|', "%7C")));
        let (state, links) = (words::capitalised(&state), Vec::from_iter(links).join(" · "));
        json!({"text": format!("*{state}:* {}\n{links}", escaped(&self.summary())), "unfurl_links": false})
    }

    fn for_pagerduty(&self) -> Value {
        let StoredAlert { id, kind, cause, fired_at, .. } = self.alert;
        // The time keeps apart two desks that share a service there.
        let key = format!("sagadesk-{id}-{}", fired_at.timestamp_millis());
        match self.alert.state() {
            AlertState::Acknowledged => json!({"event_action": "acknowledge", "dedup_key": key}),
            AlertState::Snoozed | AlertState::Resolved => json!({"event_action": "resolve", "dedup_key": key}),
            AlertState::Firing => json!({
                "event_action": "trigger", "dedup_key": key, "client": "sagadesk", "client_url": self.alert_url(),
                "links": Vec::from_iter(self.links().map(|(text, href)| json!({"href": href, "text": text}))),
                "payload": {
                    "summary": words::shortened(&self.summary(), 1000), "source": self.origin, "class": kind,
                    "severity": cause.severity, "timestamp": cause.since, "custom_details": self.details(),
                },
            }),
        }
    }
}
