//! The figures for Prometheus. The gauges are read from the database, so every instance gives the same.

use super::Snapshot;
use crate::access::{Caller, Permission};
use crate::alert::{self, AlertKind};
use crate::money::Totals;
use crate::view::{Period, SourceState};
use crate::{DateTime, Desk, Result};
use prometheus::{GaugeVec, Opts, Registry, TextEncoder};

struct Gauges(Registry);

impl Gauges {
    fn by(
        &self,
        label: &str,
        name: &str,
        help: &str,
        values: impl IntoIterator<Item = (impl AsRef<str>, f64)>,
    ) -> Result<()> {
        let labels = Vec::from_iter(Some(label).filter(|label| !label.is_empty()));
        let gauge = GaugeVec::new(Opts::new(format!("sagadesk_{name}"), help), &labels)?;
        for (key, value) in values {
            gauge.with_label_values(&[key.as_ref()][..labels.len()]).add(value);
        }
        Ok(self.0.register(Box::new(gauge))?)
    }

    fn one(&self, name: &str, help: &str, value: i64) -> Result<()> {
        self.by("", name, help, [("", value as f64)])
    }

    fn money(&self, name: &str, help: &str, sums: &Totals) -> Result<()> {
        let major = |amount: i64, decimals: u16| amount as f64 / 10_f64.powi(decimals.into());
        self.by(
            "currency",
            name,
            help,
            sums.sums().iter().map(|sum| (sum.currency, major(sum.amount, sum.currency.decimals()))),
        )
    }
}

/// They name no order and no person, so a service's token may read them too.
pub async fn metrics(desk: &Desk, caller: &Caller) -> Result<String> {
    caller.require(Permission::ReadSagas)?;
    let (reader, gauges) = (Caller::command_line(), Gauges(Registry::new()));
    let all = super::shared::overview(desk, &reader, Period::Hour).await?;
    let mut at = Snapshot::take(desk, &reader, Permission::Read).await?;
    let (alerts, checked_at) = (alert::store::open(&mut at.db).await?, alert::store::checked_at(&mut at.db).await?);
    let destinations = at.destinations().await?;
    let age = |since: Option<DateTime>| since.map_or(0, |since| (at.now - since).num_seconds().max(0));

    gauges.by(
        "state",
        "sagas",
        "Sagas in each state.",
        all.sagas.iter().map(|(state, sagas)| (state, *sagas as f64)),
    )?;
    gauges.one("stuck_orders", "Orders with a saga that needs attention.", all.stuck.count)?;
    gauges.one("open_dead_letters", "Dead letters that are open.", all.open.open_dead_letters)?;
    gauges.one("open_cases", "Cases that are open.", all.open.open_cases)?;
    gauges.one("waiting_requests", "Requests that wait for an approver.", all.open.requested.count)?;
    gauges.one("unknown_payments", "Payments whose outcome is not known.", all.unknown.count)?;
    gauges.money("owed", "What is owed to customers, in major units.", &all.owed.worth)?;
    gauges.one("outbox_messages", "Undelivered messages, counted up to 10,000.", all.outbox.messages)?;
    gauges.one("outbox_oldest_age_seconds", "How long the oldest has waited.", age(all.outbox.oldest_queued_at))?;
    gauges.one(
        "alerts_checked_timestamp_seconds",
        "The last whole check for alerts.",
        checked_at.unwrap_or_default().timestamp(),
    )?;
    let open = |kind: &AlertKind| alerts.iter().filter(|alert| alert.kind == *kind).count() as f64;
    gauges.by(
        "kind",
        "open_alerts",
        "Alerts that are not resolved.",
        AlertKind::ALL.iter().map(|kind| (kind, open(kind))),
    )?;
    let of_services = |value: fn(&crate::view::DestinationView) -> f64| {
        destinations.iter().map(move |own| (&own.service, value(own)))
    };
    gauges.by(
        "service",
        "destinations_down",
        "Addresses that are down.",
        of_services(|own| own.condition.down_since.is_some().into()),
    )?;
    gauges.by(
        "service",
        "destinations_paused",
        "Addresses that are paused.",
        of_services(|own| own.condition.paused_at.is_some().into()),
    )?;
    gauges.by(
        "service",
        "service_backlog_messages",
        "Undelivered messages of each service.",
        of_services(|own| own.backlog as f64),
    )?;
    let is_live = all.sources.iter().map(|source| (&source.id, f64::from(source.state == SourceState::Live)));
    gauges.by("source", "source_live", "1 while the source is read up to date.", is_live)?;
    Ok(TextEncoder::new().encode_to_string(&[gauges.0.gather(), desk.metrics.registry.gather()].concat())?)
}
