//! Turns what the rules ask for into rows.

use super::{Occasion, Work};
use crate::case::store::{self as cases, Matter};
use crate::dead_letter::DeadLetterState;
use crate::message::store::Message;
use crate::message::{Envelope, MessageId};
use crate::outbox::{OutboxState, Queued};
use crate::saga::rules::Effect;
use crate::saga::store::StoredSaga;
use crate::saga::{Saga, Slot};
use crate::timeline::Event;
use crate::timeline::store::NewEntry;
use crate::{DateTime, Result};

impl Work<'_> {
    pub(super) async fn carry_out(
        &mut self,
        stored: &mut StoredSaga,
        effect: Effect,
        occasion: Occasion<'_>,
    ) -> Result<()> {
        let saga = &stored.saga;
        let matter = |step, kind| Matter { order_id: saga.order_id.clone(), step: Some((saga.id, step)), kind };
        match effect {
            Effect::Send { slot, send_before } => self.send(stored, slot, send_before, occasion.message)?,
            Effect::Resend { slot, failures, send_before } => {
                let mut row = Queued { failures, send_before, ..self.take_row(saga, slot) };
                row.redirect(if row.sends > 0 { OutboxState::InDoubt } else { OutboxState::Queued }, self.now);
                if let Some(route) = self.desk.config.load().route(&row.route).filter(|_| occasion.actor.is_some()) {
                    row.queued_at = self.now;
                    self.desk.lanes.of(&route.target).probe_soon(self.now);
                }
                self.set_queued(row.message_id, Some(row));
            }
            // With a reply promised, there is a row only if there is a `check` to ask.
            Effect::Watch { slot, reply_promised } => {
                if !reply_promised || self.loaded.queue.contains_key(&saga.message_id(slot)) {
                    let mut row = self.take_row(saga, slot);
                    row.redirect(OutboxState::Watching, self.now);
                    self.set_queued(row.message_id, Some(row));
                }
            }
            Effect::Withdraw(message) => self.set_queued(message, None),
            Effect::DeadLetter(message, DeadLetterState::Open) => {
                self.bury(message, occasion.death(Some(saga.order_id.clone())))
            }
            Effect::DeadLetter(message, state) => self.set_dead_letter(message, state),
            Effect::KeepResult { step } => {
                stored.contents.keep_result(&saga.definition.steps[step].name, occasion.result)?
            }
            Effect::Payment(payment) => drop(self.unwritten.payments.insert(payment.id, *payment)),
            Effect::OpenCase { step, kind, title } => {
                if let Some(case) = cases::open(&mut self.db, &matter(step, kind), &title, None, self.now).await? {
                    tracing::warn!(order_id = %saga.order_id, saga_id = %saga.id, case_id = %case, %kind, "case opened");
                    self.enter(NewEntry::about(saga, None, Event::CaseOpened { case }));
                }
            }
            Effect::CloseCase { step, kind, resolution } => {
                if let Some(case) = cases::open_about(&mut self.db, &matter(step, kind)).await? {
                    cases::resolve(&mut self.db, case, resolution, occasion.actor, self.now).await?;
                    self.enter(NewEntry::about(saga, None, Event::CaseClosed { case, resolution }));
                }
            }
            Effect::Entry(message, event) => self.enter(NewEntry::about(saga, message, event)),
        }
        Ok(())
    }

    fn send(
        &mut self,
        stored: &StoredSaga,
        slot: Slot,
        send_before: Option<DateTime>,
        cause: Option<MessageId>,
    ) -> Result<()> {
        let yields = cause.and_then(|cause| self.loaded.queue.get(&cause)).is_some_and(|row| row.yields);
        let mut row =
            Queued { send_before, first_sent_at: None, sends: 0, yields, ..self.take_row(&stored.saga, slot) };
        // It may have been sent between the backup and its restoring.
        if let Some(restored_at) = self.desk.restored_at.filter(|at| stored.started_at < *at && !slot.is_refund()) {
            (row.state, row.sends) = (OutboxState::InDoubt, 1);
            (row.first_sent_at, row.last_sent_at) = (Some(stored.started_at), Some(restored_at));
        }
        self.unwritten.messages.push(self.compose(stored, slot, &row.route, cause)?);
        self.set_queued(row.message_id, Some(row));
        Ok(())
    }

    /// The call's outbox row, made anew if it has none.
    fn take_row(&self, saga: &Saga, slot: Slot) -> Queued {
        let id = saga.message_id(slot);
        self.loaded.queue.get(&id).cloned().unwrap_or_else(|| {
            let first_sent_at = saga.call(slot).and_then(|call| call.sent_at);
            let route = saga.definition.route(saga.step(slot), slot.direction);
            Queued { first_sent_at, sends: first_sent_at.is_some().into(), ..Queued::new(id, route, self.now) }
        })
    }

    fn compose(&self, stored: &StoredSaga, slot: Slot, route: &str, caused_by: Option<MessageId>) -> Result<Message> {
        let StoredSaga { saga, contents, .. } = stored;
        let id = saga.message_id(slot);
        let service = self.desk.config.load().route(route).map(|route| route.target.service_name.clone());
        let envelope = Envelope {
            id,
            order_id: Some(saga.order_id.clone()),
            saga_id: Some(saga.id),
            message_type: saga.message_type(slot),
            route: route.to_owned(),
            service: service.unwrap_or_else(|| saga.step(slot).name.clone()),
            caused_by,
            their_id: None,
            created_at: self.now,
            traceparent: contents.traceparent_of(id),
        };
        Ok(Message::new(envelope, Some(contents.body(saga, slot)?)))
    }
}

impl NewEntry {
    pub fn about(saga: &Saga, message_id: Option<MessageId>, event: Event) -> Self {
        Self { order_id: saga.order_id.clone(), saga_id: Some(saga.id), message_id, event, detail: None }
    }
}
