//! The rows of a `sagas` query.

use super::joining::timeline_of;
use super::update::{Change, Update};
use crate::engine::work::{Occasion, Work};
use crate::saga::contents::Contents;
use crate::saga::rules::{self, Effect, Input};
use crate::saga::store::{self, Definitions, NewSaga, StoredSaga};
use crate::saga::{Attached, Attachment, Definition, Saga, SagaId, SagaState, Stated};
use crate::source::column::Column;
use crate::source::meaning::Seen;
use crate::source::rows::Tracked;
use crate::source::states::State;
use crate::source::{Kind, Query};
use crate::timeline::{Event, Mirrored, Turn};
use crate::{DateTime, Result};
use std::collections::HashMap;
use std::sync::Arc;

impl Update<'_> {
    pub async fn take_sagas(&mut self, query: &Query, changes: &mut [Change]) -> Result<()> {
        self.work.lock(&Vec::from_iter(changes.iter().filter_map(|change| change.after.id.map(SagaId)))).await?;
        let (mut definitions, mut new) = (HashMap::<String, Arc<Definition>>::new(), Vec::new());
        for change in changes.iter_mut() {
            let name = change.seen.label(Column::Type).unwrap_or_else(|| usual_name(self.origin.source, query));
            let (id, began) = (change.after.id.map(SagaId), self.beginning_of(&change.seen));
            let known = id.and_then(|id| self.work.loaded.sagas.get(&id)).and_then(|stored| stored.saga.attached());
            let stated = self.stated(query, change, known.map(|known| &known.stated));
            let (is_known, id) = (id.is_some(), id.unwrap_or_else(|| SagaId::new(began, rand::random())));
            change.after.id = Some(id.0);
            self.narrate(change, &name);
            if is_known {
                self.work.apply(id, Input::Stated(Box::new(stated)), Occasion::default()).await?;
                continue;
            }
            if !definitions.contains_key(&name) {
                let definition = Definition::new(name.clone(), Vec::new());
                definitions.insert(name.clone(), Definitions::adopt(&mut self.work.db, definition).await?);
            }
            let order = timeline_of(&change.after, self.origin.source, Kind::Sagas);
            let mut saga = Saga::new(id, order, definitions[&name].clone(), change.seen.money);
            let (source, their_id) = (self.origin.source.to_owned(), change.after.key.to_string());
            let (since, stuck_at) = (stated.since, stated.stuck_at.filter(|at| *at <= self.work.now));
            let attached = Attached { source, their_id, stated, is_overdue: false, is_resolved: false, run: None };
            saga.progress.attachment = Some(Box::new(Attachment::Saga(attached)));
            let decision = rules::decide(&saga, Input::Tick, self.work.now)?;
            let mut stored = stored(decision.saga, began, stuck_at.unwrap_or(since));
            let trace = change.seen.trace_id.as_ref().filter(|trace| trace.len() == 32);
            stored.contents.traceparent = trace.map(|trace| crate::message::MessageId(id.0).traceparent(trace, "01"));
            new.push((stored, decision.effects));
        }
        let strays = new.iter().filter(|(stored, _)| stored.saga.names_no_order());
        self.mention(strays.map(|(stored, _)| (&stored.saga.order_id, stored.started_at)).collect()).await?;
        self.work.take_on(new).await
    }

    fn stated(&self, query: &Query, change: &Change, before: Option<&Stated>) -> Stated {
        let state = if let State::Saga(state) = change.seen.state { state } else { SagaState::Running };
        let (their_state, step) = (change.seen.their_state.clone(), step_of(&change.seen));
        // Where a saga has no state of its own, any change is its only sign of life.
        let has_not_moved = |before: &&Stated| {
            their_state.is_some()
                && before.left.is_none()
                && (&before.their_state, &before.step) == (&their_state, &step)
        };
        let since =
            before.filter(has_not_moved).map(|before| before.since).or(self.time_of(change)).unwrap_or(self.work.now);
        let limit =
            their_state.as_ref().and_then(|name| query.stuck_after_by_state.get(name)).unwrap_or(&query.stuck_after);
        let is_under_way = !state.has_ended() && state != SagaState::NeedsAttention;
        Stated { state, their_state, step, since, stuck_at: is_under_way.then(|| since + *limit), left: None }
    }

    fn narrate(&mut self, change @ Change { seen, before, after }: &Change, name: &str) {
        let event = Mirrored { name: Some(name.to_owned()), ..self.event(after) };
        if before.is_none() && seen.created_at.is_some() {
            let began = Mirrored { turn: Some(Turn::Began), at: Some(self.beginning_of(seen)), ..event.clone() };
            self.enter(after, Event::Mirrored(began), None);
        }
        // That their word is now mapped to another of ours is no news of the saga.
        let has_moved =
            |before: &Tracked| before.mark != after.mark || seen.their_state.is_none() && before.state != after.state;
        if before.as_ref().is_none_or(|before| before.is_gone || has_moved(before)) {
            let (their_state, step, at) =
                (seen.their_state.clone(), step_of(seen), seen.updated_at.and(self.time_of(change)));
            self.enter(
                after,
                Event::Mirrored(Mirrored { their_state, step, at, ..event }),
                seen.personal(Column::Error),
            );
        }
    }

    pub async fn lose_sagas(&mut self, rows: &[Tracked], turn: Turn, when_gone: Option<SagaState>) -> Result<()> {
        self.work.lock(&Vec::from_iter(rows.iter().filter_map(|row| row.id.map(SagaId)))).await?;
        for (row, id) in rows.iter().filter_map(|row| Some((row, SagaId(row.id?)))) {
            let saga = &self.work.loaded.saga(id)?.saga;
            let Some(last) = saga.attached().map(|attached| attached.stated.clone()) else { continue };
            let event = Mirrored { turn: Some(turn), name: Some(saga.definition.name.clone()), ..self.event(row) };
            self.enter(row, Event::Mirrored(event), None);
            let state = when_gone.unwrap_or(SagaState::Resolved);
            let stated = Stated { state, since: self.work.now, stuck_at: None, left: Some(turn), ..last };
            self.work.apply(id, Input::Stated(Box::new(stated)), Occasion::default()).await?;
        }
        Ok(())
    }
}

/// A bare number would read oddly as a place.
fn step_of(seen: &Seen) -> Option<String> {
    seen.label(Column::Step).map(|step| if step.parse::<i64>().is_ok() { format!("step {step}") } else { step })
}

fn usual_name(source: &str, query: &Query) -> String {
    if query.name == Kind::Sagas.as_ref() { source } else { &query.name }.to_owned()
}

pub fn stored(saga: Saga, started_at: DateTime, state_since: DateTime) -> StoredSaga {
    let (state, wake_at) = (saga.state(), saga.next_deadline());
    StoredSaga { saga, version: 1, state, started_at, state_since, wake_at, contents: Contents::default() }
}

impl Work<'_> {
    /// Stores sagas that did not start here.
    pub(crate) async fn take_on(&mut self, sagas: Vec<(StoredSaga, Vec<Effect>)>) -> Result<()> {
        if sagas.is_empty() {
            return Ok(());
        }
        // An order may have any number of them, and no caller's key can hold the control character.
        let keys = Vec::from_iter(sagas.iter().map(|(stored, _)| format!("\u{1}{}", stored.saga.id)));
        let mut rows = Vec::<NewSaga>::new();
        for ((stored, _), key) in sagas.iter().zip(&keys) {
            let like = rows.last().filter(|last| Arc::ptr_eq(&last.stored.saga.definition, &stored.saga.definition));
            let definition_id =
                like.map_or_else(|| Definitions::id_of(&stored.saga.definition), |last| Ok(last.definition_id))?;
            rows.push(NewSaga { stored, definition_id, idempotency_key: Some(key), fingerprint: 0 });
        }
        store::insert(&mut self.db, &rows, true).await?;
        for (stored, effects) in sagas {
            self.absorb_start(stored, effects).await?;
        }
        Ok(())
    }
}
