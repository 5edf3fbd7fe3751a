//! Retries or compensates a flow's run or a chain, by publishing an event to the services whose code does the rest.

use super::act::{Act, Acted, Place};
use super::at_source;
use super::fit::{self, Retried};
use crate::access::Verb;
use crate::config::{Config, FlowConfig};
use crate::message::RouteName;
use crate::money::Totals;
use crate::personal::Personal;
use crate::saga::rules::Input;
use crate::saga::store::StoredSaga;
use crate::saga::{Saga, SagaState};
use crate::view::Offer;
use crate::{Problem, Result, payment, words};
use serde_json::{Value, json};
use std::collections::BTreeSet;

pub const UNDO_CHAIN: &str = "sagadesk.chain.undo";

/// What is published, and to which destinations.
struct Way<'a> {
    event: &'a str,
    destinations: &'a [String],
    /// `None` for a chain.
    flow: Option<&'a FlowConfig>,
}

/// `refunded` is by the desk, for its order.
pub fn offer(config: &Config, verb: Verb, stored: &StoredSaga, refunded: &Totals) -> Offer {
    let effects = at_source::allows(verb, stored, refunded).and(way(config, verb, stored)).map(|way| {
        let (event, to) = (way.event, words::listed(way.destinations));
        let publishes = format!("Publishes {event} to {to}, whose own code does the rest.");
        match (way.flow, verb) {
            (Some(_), Verb::Compensate) => {
                vec![
                    publishes,
                    "The order then counts as cancelled, and the desk waits for each undo that is owed.".to_owned(),
                ]
            }
            (Some(_), _) => vec![publishes, "The wait for what is missing then starts again.".to_owned()],
            (None, Verb::Compensate) => vec![
                format!("Asks {to} to undo every step, since any may have run. The order then counts as cancelled."),
                "Be sure that its process is gone. One that is only slow could do a step after its undo.".to_owned(),
            ],
            (None, _) => {
                let steps = owed_undos(&stored.saga).into_iter().map(|step| format!("“{step}”"));
                vec![format!("Asks {to} to undo {} again.", words::listed(steps))]
            }
        }
    });
    let label = if verb == Verb::Compensate { "Compensate" } else { "Retry" };
    Offer::new(verb, stored.saga.id, label, effects).at(stored.version)
}

fn way<'a>(config: &'a Config, verb: Verb, StoredSaga { saga, state, .. }: &StoredSaga) -> Result<Way<'a>> {
    let (name, compensates) = (&saga.definition.name, verb == Verb::Compensate);
    let way = match (saga.run().is_some_and(|(flow, _)| flow.is_chain), config.chains.get(name)) {
        (true, _) if *state != SagaState::NeedsAttention => Err("It is still running inside its request.".to_owned()),
        (true, _) if !compensates && !saga.is_being_undone() => {
            Err("It ran inside a request, which is over, so it cannot go on. It can only be undone.".to_owned())
        }
        (true, Some(destinations)) => Ok(Way { event: UNDO_CHAIN, destinations, flow: None }),
        (true, None) => Err(format!("The config has no `[chains.{name}]` to say who undoes it. Mend it by hand.")),
        (false, _) => {
            let named = config.flows.get(name).and_then(|flow| {
                let event = if compensates { &flow.compensate } else { &flow.retry }.as_deref()?;
                Some(Way { event, destinations: &flow.publish_to, flow: Some(flow) })
            });
            let key = if compensates { "compensate" } else { "retry" };
            named.ok_or_else(|| format!("The flow “{name}” names no `{key}` event to publish."))
        }
    };
    way.map_err(Problem::wrong_state)
}

pub(super) async fn run(act: &mut Act<'_>, stored: &StoredSaga) -> Acted {
    let (config, verb, saga) = (act.desk.config.load_full(), act.request.verb, &stored.saga);
    let refunded = fit::desk_refunds(&payment::store::of_orders(&mut act.work.db, &[&saga.order_id]).await?);
    let offer = offer(&config, verb, stored, &refunded);
    match verb {
        Verb::Compensate => act.confirm(offer)?,
        _ => act.confirm_retry(offer, Retried::Saga(stored, None)).await?,
    }
    let Way { event, destinations, flow } = way(&config, verb, stored)?;
    let summary = flow
        .map_or_else(|| format!("Asked {} to undo it", words::listed(destinations)), |_| format!("Published {event}"));
    let done = act.note(Place::of_saga(stored, None), summary);
    act.apply(saga.id, if verb == Verb::Compensate { Input::Compensate } else { Input::Retry(None) }).await?;
    let data = match flow {
        Some(flow) => data(flow, saga, &act.caller.name),
        None => json!({
            "order_id": saga.order_id, "chain": saga.definition.name, "run": saga.attached().map(|own| &own.their_id),
            "steps": owed_undos(&act.work.loaded.saga(saga.id)?.saga), "actor": act.caller.name,
        }),
    };
    let body = Personal::new(data.to_string());
    for destination in destinations {
        act.work.post(Some(&saga.order_id), event, RouteName::of_destination(destination), destination, body.clone());
    }
    Ok(done)
}

/// Their steps' names, last first.
fn owed_undos(saga: &Saga) -> Vec<&str> {
    let Some((flow, run)) = saga.run() else { return Vec::new() };
    let owed = BTreeSet::from_iter(flow.waits(run).iter().filter(|wait| wait.is_undo).map(|wait| wait.step));
    owed.into_iter().rev().map(|step| flow.steps[step].event.as_str()).collect()
}

/// The run's key goes where the flow's own events have it, so that services, and the desk, take it for this run alone.
fn data(flow: &FlowConfig, saga: &Saga, actor: &str) -> Value {
    let waits = saga.run().map(|(flow, run)| flow.waits(run)).unwrap_or_default();
    let awaited = Vec::from_iter(waits.iter().map(|wait| wait.event));
    let mut data = json!({"order_id": saga.order_id, "flow": saga.definition.name, "awaited": awaited, "actor": actor});
    if let Some((pointer, own)) = flow.key.first().zip(saga.attached()) {
        let mut names = pointer.split('/').skip(1).map(|name| name.replace("~1", "/").replace("~0", "~"));
        if let Some(outermost) = names.next() {
            data[outermost] =
                Vec::from_iter(names).into_iter().rfold(json!(own.their_id), |inner, name| json!({name: inner}));
        }
    }
    data
}
