//! One transaction over any number of sagas: lock them, decide purely, then commit all that follows together.

mod announce;
mod commit;
mod effects;
mod spans;

use super::load::Loaded;
use crate::approval::{RequestId, RequestState};
use crate::db::Transaction;
use crate::dead_letter::DeadLetterState;
use crate::dead_letter::store::Death;
use crate::message::MessageId;
use crate::message::store::Message;
use crate::order::OrderId;
use crate::outbox::Queued;
use crate::payment::Payment;
use crate::personal::Personal;
use crate::saga::rules::{self, Decision, Input};
use crate::saga::store::StoredSaga;
use crate::saga::tally::Tally;
use crate::saga::{SagaId, SagaState};
use crate::timeline::Event;
use crate::timeline::store::NewEntry;
use crate::{DateTime, Desk, Problem, Result};
use std::collections::{BTreeMap, BTreeSet};

pub struct Work<'a> {
    pub desk: &'a Desk,
    pub db: Transaction,
    pub now: DateTime,
    pub loaded: Loaded,
    unwritten: Unwritten,
}

#[derive(Default)]
struct Unwritten {
    sagas: BTreeSet<SagaId>,
    state_changes: Vec<(SagaId, SagaState)>,
    tally: Tally,
    messages: Vec<Message>,
    /// Outbox rows to write or, where they are no longer in `loaded`, to remove.
    queue: BTreeSet<MessageId>,
    payments: BTreeMap<MessageId, Payment>,
    requests: Vec<(RequestId, RequestState)>,
    deaths: BTreeMap<MessageId, (Death, DateTime)>,
    dead_letters: BTreeMap<MessageId, DeadLetterState>,
    entries: Vec<NewEntry>,
    out_of_line: Vec<MessageId>,
    /// The orders that a source has just told of.
    mirrored: Vec<OrderId>,
}

/// What led to a decision. The rules do not need it, but what they ask to be written does.
#[derive(Clone, Copy, Default)]
pub struct Occasion<'a> {
    pub message: Option<MessageId>,
    pub result: Option<&'a Personal>,
    pub cause: Option<&'a str>,
    pub detail: Option<&'a Personal>,
    pub attempts: i32,
    pub actor: Option<&'a str>,
}

impl Occasion<'_> {
    pub fn death(&self, order_id: Option<OrderId>) -> Death {
        let cause = self.cause.unwrap_or("refused").to_owned();
        Death { order_id, cause, attempts: self.attempts, detail: self.detail.cloned() }
    }
}

impl<'a> Work<'a> {
    pub async fn begin(desk: &'a Desk) -> Result<Self> {
        let db = desk.db.write().await?;
        Ok(Self { desk, db, now: desk.clock.now(), loaded: Loaded::default(), unwritten: Unwritten::default() })
    }

    /// Name at once all that the transaction needs: a second call could deadlock. Where a flow follows refunds, an order's
    /// sagas are locked together, so that its runs can be told.
    pub async fn lock(&mut self, sagas: &[SagaId]) -> Result<()> {
        let mut ids = sagas.to_vec();
        if !ids.is_empty() && self.desk.config.load().follows_refunds() {
            ids = crate::saga::store::with_their_orders(&mut self.db, sagas).await?;
        }
        self.lock_exactly(ids).await
    }

    /// Locks every saga of these orders, and gives their ids.
    pub async fn lock_orders(&mut self, orders: &[OrderId]) -> Result<Vec<SagaId>> {
        let ids = crate::saga::store::ids_of_orders(&mut self.db, orders).await?;
        self.lock_exactly(ids.clone()).await?;
        Ok(ids)
    }

    async fn lock_exactly(&mut self, mut ids: Vec<SagaId>) -> Result<()> {
        ids.retain(|id| !self.loaded.sagas.contains_key(id));
        let mut locked = Loaded::lock(self.desk, &mut self.db, &ids).await?;
        self.loaded.sagas.append(&mut locked.sagas);
        self.loaded.queue.extend(locked.queue);
        self.now = self.desk.clock.now();
        Ok(())
    }

    /// After the sagas, for messages that belong to none.
    pub async fn lock_lone(&mut self, messages: &[MessageId]) -> Result<()> {
        if !messages.is_empty() {
            let rows = crate::outbox::store::lock(&mut self.db, messages).await?;
            self.loaded.queue.extend(rows.into_iter().map(|row| (row.message_id, row)));
        }
        Ok(())
    }

    pub fn decide(&self, saga: SagaId, input: Input) -> Result<Decision> {
        Ok(rules::decide(&self.loaded.saga(saga)?.saga, input, self.now)?)
    }

    pub async fn apply(&mut self, saga: SagaId, input: Input, occasion: Occasion<'_>) -> Result<()> {
        let decision = self.decide(saga, input)?;
        self.absorb(decision, occasion).await
    }

    pub async fn absorb(&mut self, decision: Decision, occasion: Occasion<'_>) -> Result<()> {
        let Decision { saga, effects, .. } = decision;
        let id = saga.id;
        let mut stored = self.loaded.sagas.remove(&id).ok_or_else(|| Problem::not_found("saga", id))?;
        let state = saga.state();
        // Waking early is harmless, and leaving `wake_at` alone spares its index.
        let wake_at =
            saga.next_deadline().map(|next| stored.wake_at.filter(|at| self.now < *at && *at <= next).unwrap_or(next));
        let has_changed = saga != stored.saga;
        if has_changed || wake_at != stored.wake_at {
            self.unwritten.sagas.insert(id);
        }
        if state != stored.state {
            self.unwritten.tally.count(Some(stored.state), state, self.now, self.now);
            self.unwritten.state_changes.push((id, state));
            stored.state_since = self.now;
        }
        self.unwritten.requests.extend(saga.request_states());
        let (saga_before, state_before) = (stored.saga, stored.state);
        stored = StoredSaga { saga, state, wake_at, version: stored.version + i64::from(has_changed), ..stored };
        for effect in effects {
            self.carry_out(&mut stored, effect, occasion).await?;
        }
        self.announce(Some((&saga_before, state_before)), &stored)?;
        self.loaded.sagas.insert(id, stored);
        Ok(())
    }

    /// For a saga whose row this transaction has just inserted.
    pub async fn absorb_start(&mut self, mut stored: StoredSaga, effects: Vec<rules::Effect>) -> Result<()> {
        if stored.saga.ledger().is_none() {
            self.unwritten.tally.count(None, stored.state, stored.state_since, self.now);
        }
        if stored.saga.is_run_here() {
            self.unwritten.state_changes.push((stored.saga.id, stored.state));
        }
        for effect in effects {
            self.carry_out(&mut stored, effect, Occasion::default()).await?;
        }
        self.announce(None, &stored)?;
        self.loaded.sagas.insert(stored.saga.id, stored);
        Ok(())
    }

    pub fn enter(&mut self, entry: NewEntry) {
        self.unwritten.entries.push(entry);
    }

    pub fn entries_so_far(&self) -> usize {
        self.unwritten.entries.len()
    }

    /// For a cause whose wording depends on its effects.
    pub fn enter_at(&mut self, place: usize, entry: NewEntry) {
        self.unwritten.entries.insert(place, entry);
    }

    pub fn bury(&mut self, message: MessageId, death: Death) {
        let order_id = death.order_id.as_ref().map(AsRef::<str>::as_ref);
        let saga_id = (!message.is_lone()).then(|| message.saga_id());
        let logged_saga = saga_id.map(tracing::field::display);
        tracing::warn!(order_id, saga_id = logged_saga, message_id = %message, cause = death.cause, "dead letter");
        if let Some(order_id) = death.order_id.clone() {
            self.enter(NewEntry {
                order_id,
                saga_id,
                message_id: Some(message),
                event: Event::DeadLettered,
                detail: None,
            });
        }
        self.note_death(message, death, self.now);
    }

    /// With nothing on the timeline.
    pub fn note_death(&mut self, message: MessageId, death: Death, at: DateTime) {
        self.unwritten.dead_letters.remove(&message);
        self.unwritten.deaths.insert(message, (death, at));
    }

    pub fn set_queued(&mut self, message: MessageId, row: Option<Queued>) {
        let was_there = self.loaded.queue.remove(&message).is_some();
        if was_there || row.is_some() {
            self.unwritten.queue.insert(message);
        }
        self.loaded.queue.extend(row.map(|row| (message, row)));
    }

    pub fn add_message(&mut self, message: Message) {
        self.unwritten.messages.push(message);
    }

    /// It no longer holds back the messages that were relayed after it.
    pub fn leave_line(&mut self, message: MessageId) {
        self.unwritten.out_of_line.push(message);
    }

    /// All that this transaction has queued.
    pub fn yield_to_live_traffic(&mut self) {
        for id in &self.unwritten.queue {
            self.loaded.queue.entry(*id).and_modify(|row| row.yields = true);
        }
    }

    /// Whatever it stores of these orders from a source is erased again, if they have been erased.
    pub fn guard_erasures(&mut self, orders: impl Iterator<Item = OrderId>) {
        self.unwritten.mirrored.extend(orders);
    }

    pub fn note_card(&mut self, payment: MessageId, last4: String) {
        let payments = self.loaded.sagas.get_mut(&payment.saga_id()).map(|stored| &mut stored.saga.payments);
        if let Some(own) = payments.and_then(|payments| payments.iter_mut().find(|own| own.id == payment)) {
            own.particulars.card_last4 = Some(last4);
            self.unwritten.payments.insert(payment, own.clone());
        }
    }

    pub fn set_dead_letter(&mut self, message: MessageId, state: DeadLetterState) {
        self.unwritten.dead_letters.insert(message, state);
    }
}
