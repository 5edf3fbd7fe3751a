//! The delivery loop: claims due messages by lease, makes their calls and reports what came of them.

use super::call::{self, Response};
use super::lanes::{CallSlot, Room};
use super::settle::{Job, Report};
use crate::config::Route;
use crate::destination::health::Sign;
use crate::message::RouteName;
use crate::message::store::{self as messages, Message};
use crate::outbox::{self, Errand, Outcome, Queued};
use crate::problem::Code;
use crate::{DateTime, Desk, Result};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// How soon work that another instance left is noticed.
const POLL: Duration = Duration::from_millis(250);
/// The time that a lease allows, beyond the call's timeout, for recording the outcome.
const LEASE_MARGIN: Duration = Duration::from_secs(5);
/// A route that this config lacks is left for a while, since an instance with a newer config may know it.
const UNKNOWN_ROUTE_WAIT: Duration = Duration::from_secs(10);
const MOST_UNROUTED_AT_ONCE: usize = 64;

pub struct Delivery {
    message: Message,
    lease: i64,
    until: DateTime,
    errand: Errand,
    /// As it was before this lease.
    row: Queued,
    /// `None` where the config has no address for it.
    way: Option<(Route, CallSlot)>,
}

impl Delivery {
    pub fn lease(row: &mut Queued, message: Message, way: Option<(Route, CallSlot)>, now: DateTime) -> Self {
        let route = way.as_ref().map(|(route, _)| route);
        let until = now + route.map(|route| route.pacing.timeout).unwrap_or_default() + LEASE_MARGIN;
        let (lease, before) = (rand::random(), row.clone());
        let errand = match route {
            Some(route) => row.lease(lease, until, route.check.is_some(), now),
            // With no address nothing is sent, so no send is noted.
            None => {
                (row.lease, row.due_at) = (Some(lease), until);
                Errand::Send
            }
        };
        Self { message, lease, until, errand, row: before, way }
    }
}

pub async fn run(desk: Desk) {
    while !desk.is_stopping() {
        let pause = match desk.unless_cut_off(claim(&desk)).await.flatten() {
            Ok(next_due) => next_due.and_then(|due| (due - desk.clock.now()).to_std().ok()).unwrap_or(POLL).min(POLL),
            Err(_) => {
                tokio::time::sleep(POLL).await;
                continue;
            }
        };
        tokio::select! {
            () = tokio::time::sleep(pause) => {}
            () = desk.lanes.woken() => {}
            () = desk.stopped() => {}
        }
    }
}

/// Gives the time when the next message falls due.
async fn claim(desk: &Desk) -> Result<Option<DateTime>> {
    let mut db = desk.db.write().await?;
    desk.lanes.set_paused(crate::destination::store::paused(&mut db).await?);
    let heads = outbox::store::heads(&mut db).await?;
    let (config, now) = (desk.config.load_full(), desk.clock.now());
    let (mut claimed, mut still_queued) = (Vec::new(), Vec::new());
    for head in heads.iter().take_while(|head| head.due_at <= now && !desk.is_stopping()) {
        let Some(route) = config.route(&head.route) else {
            let rows =
                outbox::store::lock_due(&mut db, &head.route, now - UNKNOWN_ROUTE_WAIT, MOST_UNROUTED_AT_ONCE).await?;
            claimed.extend(rows.into_iter().map(|row| (row, None)));
            continue;
        };
        let lane = desk.lanes.of(&route.target);
        let (rows, slots) = match lane.room(now) {
            Room::Calls(slots) if slots.is_empty() => (Vec::new(), slots),
            Room::Calls(slots) => (outbox::store::lock_due(&mut db, &head.route, now, slots.len()).await?, slots),
            Room::Probe(slot) => (outbox::store::lock_probe(&mut db, &head.route, now).await?, vec![slot]),
        };
        if rows.len() == slots.len() {
            still_queued.push(lane);
        }
        claimed.extend(rows.into_iter().zip(slots).map(|(row, slot)| (row, Some((route.clone(), slot)))));
    }
    desk.lanes.set_queued(&still_queued);

    let (mut rows, mut deliveries) = (Vec::new(), Vec::new());
    if !claimed.is_empty() {
        let ids: Vec<_> = claimed.iter().map(|(row, _)| row.message_id).collect();
        let mut found = messages::find(&mut db, &ids, true).await?;
        for (mut row, way) in claimed {
            deliveries
                .extend(found.remove(&row.message_id).map(|message| Delivery::lease(&mut row, message, way, now)));
            rows.push(row);
        }
        outbox::store::note_leases(&mut db, &rows).await?;
        // A route's later rows were hidden behind the ones just taken.
        desk.lanes.wake_dispatcher();
    }
    db.commit().await?;
    deliveries.into_iter().for_each(|delivery| set_off(desk, delivery));
    Ok(heads.iter().map(|head| head.due_at).find(|due| *due > now))
}

pub fn set_off(desk: &Desk, delivery: Delivery) {
    desk.tasks.spawn(deliver(desk.clone(), delivery));
}

async fn deliver(desk: Desk, delivery: Delivery) {
    let Delivery { message, lease, until, errand, row, mut way } = delivery;
    if let Some((_, slot)) = &mut way
        && !slot.await_turn(|| desk.is_stopping()).await
    {
        drop(way);
        // If this is lost, the lease ends and the message is in doubt, which is safe.
        return drop(desk.inputs.submit(&desk, Job::GiveBack { lease, before: Box::new(row) }).await);
    }
    // After a pause, the saga may have gone on without this call, and have concluded that it was never made.
    if desk.clock.now() >= until {
        return;
    }
    let (response, is_spared) = match &way {
        Some((route, slot)) => make_call(&desk, (route, slot), errand, &message, &row).await,
        None => (Some(Response::no_address()), false),
    };
    let (route, mut slot) = way.unzip();
    let report = Arc::new(Report {
        message: message.envelope.id,
        lease,
        errand,
        follows_lost_lease: row.lease.is_some(),
        order_id: message.envelope.order_id.clone().filter(|_| !RouteName::is_of_webhooks(&row.route)),
        response,
        pacing: route.as_ref().map(|route| route.pacing).unwrap_or_default(),
        has_check: route.is_some_and(|route| route.check.is_some()),
        is_spared,
        sent_bytes: message.bytes(),
    });
    drop(message);
    let _unrecorded = (!row.yields && !row.message_id.is_lone()).then(|| desk.arrears.add());
    // The slot is held until the outcome is queued, or a quick destination would outrun the recording, and leases would run out.
    let mut release = || slot.take().into_iter().for_each(CallSlot::release);
    // An outcome is worth keeping until the database is back. If it is lost, the lease ends and the call is repeated.
    while let Err(problem) = desk.inputs.submit_then(&desk, Job::Report(report.clone()), &mut release).await {
        if problem.code != Code::Unavailable {
            break;
        }
        tokio::time::sleep(POLL).await;
    }
}

/// Also says whether the destination is down.
async fn make_call(
    desk: &Desk,
    (route, slot): (&Route, &CallSlot),
    errand: Errand,
    message: &Message,
    row: &Queued,
) -> (Option<Response>, bool) {
    let began = Instant::now();
    // Boxed, so that their large state is not part of every other delivery.
    let mut response = match (&route.stripe, &route.target.at_broker) {
        (Some(account), _) => Box::pin(crate::engine::stripe::make(desk, account, route, errand, message, row)).await,
        (_, Some(at)) if errand == Errand::Send => {
            Some(Box::pin(crate::engine::brokers::send(desk, at, message, route.pacing.timeout)).await)
        }
        _ => call::make(route, errand, message, desk.clock.now()).await,
    };
    if let Some(made) = &mut response {
        made.attempt.took_ms = Some(began.elapsed().as_millis() as i64);
        desk.metrics.count_call(&route.target.service_name, made.attempt.outcome, began.elapsed());
    }
    // Reading a message again says nothing of its broker.
    let was_called = route.target.at_broker.as_ref().is_none_or(|at| at.outlet.is_some());
    let is_down = was_called && response.as_ref().is_some_and(|own| watch_health(desk, slot, message, own));
    (response, is_down)
}

/// Says whether the destination is down.
fn watch_health(desk: &Desk, slot: &CallSlot, message: &Message, response: &Response) -> bool {
    let now = desk.clock.now();
    if response.attempt.outcome == Outcome::NotFound {
        // The check answers, which says nothing yet about the address that it checks on.
        slot.lane.probe_soon(now);
        return false;
    }
    if RouteName::is_of_webhooks(&message.envelope.route) && !response.attempt.has_failed() {
        // It may have needed no call.
        return false;
    }
    let order = message.envelope.order_id.as_ref().map_or(0, |order| order.hint());
    let sign = match response {
        Response { is_outage: true, .. } => Sign::Unreachable,
        Response { is_silence: true, .. } => Sign::Silent(order),
        _ => Sign::Alive,
    };
    let took = Duration::from_millis(response.attempt.took_ms.unwrap_or_default().unsigned_abs());
    let failure = response.attempt.cause.as_deref().filter(|_| response.is_silence || response.attempt.has_failed());
    slot.lane.count(1, failure.is_some().into(), took);
    slot.lane.observe(sign, failure, now)
}
