use super::Snapshot;
use crate::access::{Caller, Permission, Verb};
use crate::action::tend_alert;
use crate::alert::store::{self, StoredAlert};
use crate::alert::{AlertKind, AlertState};
use crate::listing::{Filter, Page};
use crate::order::OrderId;
use crate::view::{AlertView, Alerting, ReceiverView};
use crate::{DateTime, Desk, Result, words};
use std::time::Duration;

/// Beyond the gap between checks.
const LATEST_CHECK: Duration = Duration::from_secs(60);

pub async fn alerts(desk: &Desk, caller: &Caller, filter: &Filter) -> Result<Page<AlertView>> {
    Snapshot::take(desk, caller, Permission::Read).await?.alerts(filter).await
}

pub async fn alert(desk: &Desk, caller: &Caller, id: &str) -> Result<AlertView> {
    let mut at = Snapshot::take(desk, caller, Permission::Read).await?;
    let (alert, checked_at) = (store::get(&mut at.db, id.parse()?).await?, store::checked_at(&mut at.db).await?);
    Ok(at.alert_view(alert, checked_at))
}

pub async fn alerting(desk: &Desk, caller: &Caller) -> Result<Alerting> {
    let mut at = Snapshot::take(desk, caller, Permission::Read).await?;
    let (checked_at, outlook) = (store::checked_at(&mut at.db).await?, at.outlook().await?);
    let receivers = outlook.config.alerts.receivers.iter().map(|(name, receiver)| {
        let (condition, kind, only) = (outlook.condition(&receiver.target), receiver.kind, receiver.only);
        ReceiverView { id: name.clone(), kind, only, called_at: condition.seen_at, failing: condition.failing }
    });
    let is_overdue = checked_at.is_some_and(|last| last + outlook.config.alerts.check_every + LATEST_CHECK < at.now);
    Ok(Alerting { checked_at, is_overdue, receivers: receivers.collect() })
}

impl Snapshot<'_> {
    pub(super) async fn alerts(&mut self, filter: &Filter) -> Result<Page<AlertView>> {
        let mut page = store::list(&mut self.db, filter).await?;
        if page.items.iter().all(|alert| alert.resolved_at.is_none()) {
            page.items.sort_by_key(|alert| (alert.cause.severity, alert.kind));
        }
        let checked_at = if page.items.is_empty() { None } else { store::checked_at(&mut self.db).await? };
        Ok(page.map(|alert| self.alert_view(alert, checked_at)))
    }

    /// Whether on-call has heard of an order. No alert is no news, since one counts only so many orders.
    pub(super) async fn alert_about(&mut self, order: &OrderId) -> Result<Option<String>> {
        let alerts = store::covering(&mut self.db, order).await?;
        let furthest =
            alerts.iter().max_by_key(|alert| (alert.acknowledged_by.is_some(), alert.snoozed_until.is_none()));
        Ok(furthest.map(|alert| {
            let raised = format!("An alert was raised {}", words::relative(alert.fired_at, self.now));
            match (&alert.acknowledged_by, alert.state()) {
                (Some(person), _) => format!("{raised}, and {person} has acknowledged it."),
                (None, AlertState::Snoozed) => format!("{raised}, and is snoozed."),
                (None, _) => format!("{raised}."),
            }
        }))
    }

    fn alert_view(&self, alert: StoredAlert, checked_at: Option<DateTime>) -> AlertView {
        let state = alert.state();
        let verbs = match state {
            AlertState::Firing => &[Verb::Acknowledge, Verb::Snooze][..],
            AlertState::Acknowledged => &[Verb::Snooze],
            AlertState::Snoozed => &[Verb::Unsnooze],
            AlertState::Resolved => &[],
        };
        let offers = self.as_offered(verbs.iter().map(|verb| tend_alert::offer(*verb, &alert)));
        let StoredAlert { id, kind, subject, cause, version, fired_at, seen_at, .. } = alert;
        let [since, now] = [cause.since, self.now].map(|time| self.caller.zone.local(time));
        let format = if since.date() == now.date() { "%H:%M" } else { "%-d %b, %H:%M" };
        AlertView {
            summary: cause.summary(&since.format(format).to_string()),
            is_clearing: state != AlertState::Resolved && kind != AlertKind::Test && checked_at > Some(seen_at),
            acknowledged_by: alert.acknowledged_by,
            snoozed_until: alert.snoozed_until.filter(|_| state == AlertState::Snoozed),
            resolved_at: alert.resolved_at,
            id,
            kind,
            subject,
            state,
            version,
            cause,
            fired_at,
            offers,
        }
    }
}
