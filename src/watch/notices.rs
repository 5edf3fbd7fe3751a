//! Brings each receiver up to date with each alert, through the outbox.

use crate::alert::notice::Notice;
use crate::alert::store::{self, StoredAlert, Told};
use crate::alert::{AlertKind, AlertState, ReceiverKind};
use crate::config::Receiver;
use crate::engine::work::Work;
use crate::message::{self, RouteName};
use crate::personal::Personal;
use crate::{DateTime, Desk, Result, dead_letter};

pub async fn send_due(desk: &Desk, origin: &str) -> Result<()> {
    let config = desk.config.load_full();
    if config.alerts.receivers.is_empty() {
        return Ok(());
    }
    let mut work = Work::begin(desk).await?;
    store::lock(&mut work.db).await?;
    let ((alerts, told), now) = (store::to_tell(&mut work.db).await?, desk.clock.now());
    let mut has_news = false;
    let pairs =
        Vec::from_iter(alerts.iter().flat_map(|alert| config.alerts.receivers.iter().map(move |own| (alert, own))));
    for (alert, (name, receiver)) in pairs {
        let last = told.iter().find(|told| told.alert_id == alert.id && told.receiver == *name);
        if !is_due(alert, name, receiver, last, now) || !supersede(&mut work, alert, last).await? {
            continue;
        }
        let body = Notice { alert, origin, time_zone: config.alerts.time_zone, now }.for_receiver(receiver);
        let message_id = work.post(None, "alert", RouteName::of_receiver(name), name, Personal::new(body.to_string()));
        let told = Told { alert_id: alert.id, receiver: name.clone(), version: alert.version, message_id, at: now };
        store::note_told(&mut work.db, &told, alert.resolved_at.is_some()).await?;
        has_news = true;
    }
    if has_news { work.commit().await } else { Ok(work.db.commit().await?) }
}

fn is_due(alert: &StoredAlert, name: &str, receiver: &Receiver, last: Option<&Told>, now: DateTime) -> bool {
    let is_active = matches!(alert.state(), AlertState::Firing | AlertState::Acknowledged);
    let needs_repeats = receiver.kind == ReceiverKind::Alertmanager && is_active;
    match last {
        Some(last) => last.version != alert.version || needs_repeats && last.at + receiver.repeat_every <= now,
        None if alert.state() != AlertState::Firing && !needs_repeats => false,
        None if alert.subject.split(" · ").next() == Some(&RouteName::of_receiver(name)) => false,
        None if alert.kind == AlertKind::Test => alert.subject == name,
        None => receiver.only.is_none_or(|only| only == alert.cause.severity),
    }
}

/// An earlier notice must not arrive after a later one. Says no while that one is being sent.
async fn supersede(work: &mut Work<'_>, alert: &StoredAlert, last: Option<&Told>) -> Result<bool> {
    let Some(&Told { message_id, version, .. }) = last else { return Ok(true) };
    work.lock_lone(&[message_id]).await?;
    if work.loaded.queue.get(&message_id).is_some_and(|row| row.lease.is_some() && row.due_at > work.now) {
        return Ok(false);
    }
    work.set_queued(message_id, None);
    match dead_letter::store::find(&mut work.db, &[message_id]).await?.pop() {
        Some(_) => work.set_dead_letter(message_id, dead_letter::DeadLetterState::Withdrawn),
        None if version == alert.version => message::store::forget(&mut work.db, message_id).await?,
        None => {}
    }
    Ok(true)
}
