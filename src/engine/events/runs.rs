//! Brings an order's events to its runs, and begins new ones.

use crate::engine::ledgers::books::Books;
use crate::engine::mirror::sagas::stored;
use crate::engine::work::{Occasion, Work};
use crate::event::Heard;
use crate::order::OrderId;
use crate::saga::rules::{self, Effect, Input};
use crate::saga::store::{Definitions, StoredSaga};
use crate::saga::{Attached, Attachment, Definition, Run, Saga, SagaId};
use crate::timeline::Reported;
use crate::{DateTime, Result};
use std::sync::Arc;

type Begun = (StoredSaga, Vec<Effect>);

/// Gives the runs that are new.
pub async fn follow(
    work: &mut Work<'_>,
    books: &Books,
    order: &OrderId,
    events: &[&Heard],
    earlier: &[Reported],
) -> Result<Vec<Begun>> {
    let runs = Vec::from_iter(books.of_order(work, order).into_iter().filter(|saga| saga.run().is_some()));
    let (mut begun, refunded) = (Vec::<Begun>::new(), Input::Refunded(books.refunded_at(work, order)));
    for (event, definition) in events.iter().flat_map(|event| event.begins.iter().map(move |own| (event, own))) {
        let key = event.reported.keys.get(&definition.name).map_or("", String::as_str);
        let is_it = |saga: &Saga| saga.definition.name == definition.name && key_of(saga) == key;
        if !runs.iter().copied().chain(begun.iter().map(|(stored, _)| &stored.saga)).any(is_it) {
            let Some(saga) = new_run(definition, key, event) else { continue };
            let mut facts = facts_for(&saga, events);
            facts.extend(earlier.iter().filter_map(|reported| fact_for(&saga, reported)));
            let saga = rules::decide(&saga, refunded.clone(), work.now)?.saga;
            let decision = rules::decide(&saga, Input::Heard(facts), work.now)?;
            let mut run = stored(decision.saga, event.reported.at, work.now);
            run.contents.traceparent = Some(event.message.envelope.traceparent.clone()).filter(|own| !own.is_empty());
            begun.push((run, decision.effects));
        }
    }
    for (id, facts) in Vec::from_iter(runs.into_iter().map(|saga| (saga.id, facts_for(saga, events)))) {
        if events.iter().any(|event| event.reported.moved.is_some()) {
            work.apply(id, refunded.clone(), Occasion::default()).await?;
        }
        work.apply(id, Input::Heard(facts), Occasion::default()).await?;
    }
    Ok(begun)
}

pub async fn store(work: &mut Work<'_>, begun: Vec<Begun>) -> Result<()> {
    // A flow's definition is registered with the config, and a chain's comes with its report.
    let mut registered = Vec::<&Definition>::new();
    for saga in begun.iter().map(|(stored, _)| &stored.saga).filter(|saga| is_chain(saga)) {
        if !registered.contains(&&*saga.definition) {
            Definitions::register(&mut work.db, &saga.definition).await?;
            registered.push(&saga.definition);
        }
    }
    work.take_on(begun).await
}

fn new_run(definition: &Arc<Definition>, key: &str, event: &Heard) -> Option<Saga> {
    let (id, run) = (SagaId::new(event.reported.at, rand::random()), Run::default());
    let mut saga = Saga::new(id, event.order_id.clone(), definition.clone(), event.total);
    saga.progress.attachment = Some(Box::new(Attachment::Saga(Attached {
        source: event.message.envelope.service.clone(),
        their_id: key.to_owned(),
        stated: definition.flow.as_ref()?.stated(&run, None),
        is_overdue: false,
        is_resolved: false,
        run: Some(run),
    })));
    Some(saga)
}

fn key_of(saga: &Saga) -> &str {
    saga.attached().map_or("", |own| &own.their_id)
}

fn is_chain(saga: &Saga) -> bool {
    saga.run().is_some_and(|(flow, _)| flow.is_chain)
}

fn facts_for(saga: &Saga, events: &[&Heard]) -> Vec<(String, DateTime)> {
    let mut facts = Vec::from_iter(events.iter().filter_map(|event| fact_for(saga, &event.reported)));
    let is_its_own =
        |event: &&&Heard| event.reported.keys.get(&saga.definition.name).is_some_and(|key| key == key_of(saga));
    for event in events.iter().filter(is_its_own) {
        facts.extend(event.chain_facts.iter().flatten().map(|fact| (fact.clone(), event.reported.at)));
    }
    facts
}

fn fact_for(saga: &Saga, reported: &Reported) -> Option<(String, DateTime)> {
    let is_for_it = !is_chain(saga) && reported.keys.get(&saga.definition.name).is_none_or(|key| key == key_of(saga));
    is_for_it.then(|| (reported.name.clone(), reported.at))
}
