//! Retries or compensates a flow's run, by publishing the event that the config names for it.

use super::act::{Act, Acted, Place};
use super::fit::{self, Retried};
use super::{Offer, Verb, at_source};
use crate::config::{Config, FlowConfig, RouteName};
use crate::db::Connection;
use crate::personal::Personal;
use crate::saga::Saga;
use crate::saga::rules::Input;
use crate::saga::store::StoredSaga;
use crate::{Problem, Result, payment, words};
use serde_json::{Value, json};

pub async fn offer(db: &mut Connection, config: &Config, verb: Verb, stored: &StoredSaga) -> Result<Offer> {
    let refunded = fit::desk_refunds(&payment::store::of_orders(db, &[&stored.saga.order_id]).await?);
    let effects =
        at_source::allows(verb, stored, &refunded).and(event(config, verb, &stored.saga)).map(|(flow, event)| {
            let then = match verb {
                Verb::Compensate => {
                    "The order then counts as cancelled, and the desk waits for each undo that is owed."
                }
                _ => "The wait for what is missing then starts again.",
            };
            vec![
                format!("Publishes {event} to {}, whose own code does the rest.", words::listed(&flow.publish_to)),
                then.to_owned(),
            ]
        });
    let label = if verb == Verb::Compensate { "Compensate" } else { "Retry" };
    Ok(Offer::new(verb, stored.saga.id, label, effects).at(stored.version))
}

fn event<'a>(config: &'a Config, verb: Verb, saga: &Saga) -> Result<(&'a FlowConfig, &'a str)> {
    if saga.run().is_some_and(|(flow, _)| flow.is_chain) {
        return Err(Problem::wrong_state("It ran inside a request, so nothing is left to ask. Mend it by hand."));
    }
    let (name, key) = (&saga.definition.name, if verb == Verb::Compensate { "compensate" } else { "retry" });
    let named = config.flows.get(name).and_then(|flow| {
        Some((flow, if verb == Verb::Compensate { &flow.compensate } else { &flow.retry }.as_deref()?))
    });
    named.ok_or_else(|| Problem::wrong_state(format!("The flow “{name}” names no `{key}` event to publish.")))
}

pub(super) async fn run(act: &mut Act<'_>, stored: &StoredSaga) -> Acted {
    let (config, verb, saga) = (act.desk.config.load_full(), act.request.verb, &stored.saga);
    let offer = offer(&mut act.work.db, &config, verb, stored).await?;
    match verb {
        Verb::Compensate => act.confirm(offer)?,
        _ => act.confirm_retry(offer, Retried::Saga(stored, None)).await?,
    }
    let (flow, event) = event(&config, verb, saga)?;
    let done = act.note(Place::of_saga(stored, None), format!("Published {event}"));
    let body = Personal::new(data(flow, saga, &act.caller.name).to_string());
    for destination in &flow.publish_to {
        act.work.post(Some(&saga.order_id), event, RouteName::of_destination(destination), destination, body.clone());
    }
    act.apply(saga.id, if verb == Verb::Compensate { Input::Compensate } else { Input::Retry(None) }).await?;
    Ok(done)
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
