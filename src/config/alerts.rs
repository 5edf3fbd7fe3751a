//! `[alerts]` and `[receivers.*]`.

use super::document::Reader;
use super::file::{self, Named};
use super::services::Services;
use super::{ConfigError, Target};
use crate::alert::{AlertKind, ReceiverKind, Severity};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;
use toml::Spanned;

const MINUTE: Duration = Duration::from_secs(60);
const PAGERDUTY: &str = "https://events.pagerduty.com/v2/enqueue";

pub struct Alerts {
    pub check_every: Duration,
    /// How long a cause must be gone before its alert resolves.
    pub calm_for: Duration,
    /// For the times in what is sent.
    pub time_zone: chrono_tz::Tz,
    /// Only the enabled ones.
    pub rules: BTreeMap<AlertKind, Rule>,
    pub receivers: BTreeMap<String, Receiver>,
}

pub struct Rule {
    pub after: Duration,
    pub at_least: i64,
    pub percent: i64,
    pub severity: Severity,
    pub runbook: Option<String>,
}

pub struct Receiver {
    pub kind: ReceiverKind,
    pub target: Arc<Target>,
    pub only: Option<Severity>,
    pub repeat_every: Duration,
}

impl Default for Alerts {
    fn default() -> Self {
        Self {
            check_every: Duration::from_secs(15),
            calm_for: 2 * MINUTE,
            time_zone: chrono_tz::UTC,
            rules: AlertKind::ALL.iter().map(|kind| (*kind, usual_rule(*kind))).collect(),
            receivers: BTreeMap::new(),
        }
    }
}

fn usual_rule(kind: AlertKind) -> Rule {
    use {AlertKind::*, Severity::*};
    let (after, at_least, severity) = match kind {
        DestinationDown => (MINUTE / 2, 1, Critical),
        SourceStale => (2 * MINUTE, 1, Critical),
        UndosFailing | DeadLetters | StuckSagas => (Duration::ZERO, 1, Critical),
        OutboxBacklog => (5 * MINUTE, 1, Critical),
        Refusals | NoOrders => (15 * MINUTE, 10, Critical),
        PaymentsPending | OldTransaction => (60 * MINUTE, 1, Warning),
        CasesWaiting => (24 * 60 * MINUTE, 1, Warning),
        RequestsWaiting => (4 * 60 * MINUTE, 1, Warning),
        Differences | Questions | Test => (Duration::ZERO, 1, Warning),
    };
    Rule { after, at_least, percent: 20, severity, runbook: None }
}

pub fn read(reader: &mut Reader, services: &Services, file: &file::File) -> Result<Alerts, ConfigError> {
    let (given, mut alerts) = (&file.alerts, Alerts::default());
    alerts.check_every = reader.duration("check_every", &given.check_every)?.unwrap_or(alerts.check_every);
    alerts.calm_for = reader.duration("calm_for", &given.calm_for)?.unwrap_or(alerts.calm_for);
    alerts.time_zone = reader.time_zone(&given.time_zone)?;
    for (kind, rule) in &mut alerts.rules {
        rule.runbook = runbook(reader, &given.runbook, *kind)?;
    }
    let watched = Vec::from_iter(AlertKind::ALL.iter().copied().filter(|kind| *kind != AlertKind::Test));
    for (key, given) in &given.rules {
        let kind = reader.one_of(key, &watched)?;
        let Some(usual) = alerts.rules.remove(&kind) else { continue };
        if let Some(percent) = given.percent.as_ref().filter(|_| kind != AlertKind::Refusals) {
            return Err(reader.error(percent.span(), "only `refusals` has a `percent`. Remove it."));
        }
        let rule = Rule {
            after: reader.duration("after", &given.after)?.unwrap_or(usual.after),
            at_least: reader.number("at_least", &given.at_least, 1..=10_000)?.map_or(usual.at_least, i64::from),
            percent: reader.number("percent", &given.percent, 1..=100)?.map_or(usual.percent, i64::from),
            severity: given.severity.unwrap_or(usual.severity),
            runbook: runbook(reader, &given.runbook, kind)?.or(usual.runbook),
        };
        alerts.rules.extend((given.enabled != Some(false)).then_some((kind, rule)));
    }
    Ok(Alerts { receivers: receivers(reader, services, &file.receivers)?, ..alerts })
}

fn runbook(reader: &mut Reader, text: &Option<file::Text>, kind: AlertKind) -> Result<Option<String>, ConfigError> {
    let Some(text) = text else { return Ok(None) };
    Ok(reader.link(text, &["kind"])?.link(|_| Some(kind.to_string())))
}

fn receivers(
    reader: &mut Reader,
    services: &Services,
    all: &Named<file::Receiver>,
) -> Result<BTreeMap<String, Receiver>, ConfigError> {
    let mut receivers = BTreeMap::new();
    for (key, given) in all {
        let (name, kind) = (reader.key(key)?, given.kind);
        let usual_url = (kind == ReceiverKind::Pagerduty).then(|| Spanned::new(key.span(), PAGERDUTY.to_owned()));
        let fault = |text: &str| reader.error(key.span(), format!("a receiver of kind `{kind}` {text}"));
        let url = given.url.clone().or(usual_url).ok_or_else(|| fault("needs a `url`. Add it."))?;
        let own_keys = [
            ("routing_key", given.routing_key.is_some(), ReceiverKind::Pagerduty, true),
            ("secret", given.secret.is_some(), ReceiverKind::Webhook, true),
            ("repeat_every", given.repeat_every.is_some(), ReceiverKind::Alertmanager, false),
        ];
        for (own_key, is_given, owner, is_needed) in own_keys {
            match (is_given, owner == kind) {
                (true, false) => return Err(fault(&format!("has no `{own_key}`. Remove it."))),
                (false, true) if is_needed => return Err(fault(&format!("needs a `{own_key}`. Add it."))),
                _ => {}
            }
        }
        let mut target = services.target(reader, Some(&name), "url", &url)?;
        // A webhook's path is often its secret.
        target.address = format!("{name} at {}", target.url.origin().ascii_serialization());
        target.routing_key = given.routing_key.as_ref().map(|key| reader.text(key)).transpose()?;
        let target = match &given.secret {
            Some(secret) => target.signed_with(reader, secret)?,
            None if kind == ReceiverKind::Alertmanager => target.ending_in("/api/v2/alerts"),
            None => target,
        };
        let repeat_every = reader.duration("repeat_every", &given.repeat_every)?.unwrap_or(MINUTE);
        receivers.insert(name, Receiver { kind, target: Arc::new(target), only: given.only, repeat_every });
    }
    Ok(receivers)
}
