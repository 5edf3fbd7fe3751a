//! The engine's tables for one saga, in memory. It applies the real rules' effects as `engine::work` does, and takes
//! reports as `engine::settle` does. Each call is one commit.

use crate::world::Ask;
use sagadesk_core::DateTime;
use sagadesk_core::case::CaseKind;
use sagadesk_core::message::MessageId;
use sagadesk_core::outbox::{Circumstances, Errand, News, OutboxState, Outcome, Queued};
use sagadesk_core::payment::{Observation, PaymentKind};
use sagadesk_core::saga::rules::{self, Answer, Effect, Input, Reference, Refusal};
use sagadesk_core::saga::{Direction, Saga, Slot, StepKind};
use std::collections::{BTreeMap, BTreeSet};

pub struct Desk {
    pub saga: Saga,
    pub outbox: BTreeMap<MessageId, Queued>,
    pub messages: BTreeMap<MessageId, Ask>,
    pub cases: BTreeSet<(usize, CaseKind)>,
}

#[derive(Clone, Debug)]
pub struct Report {
    pub message: MessageId,
    pub lease: i64,
    pub errand: Errand,
    pub follows_lost_lease: bool,
    pub outcome: Option<Outcome>,
    pub observations: Vec<Observation>,
}

pub fn reference_of(message: MessageId) -> String {
    format!("ref-{message}")
}

pub fn answer(message: MessageId, is_done: bool) -> Input {
    Input::Answered(
        message,
        if is_done { Answer::Done(Reference::New(reference_of(message))) } else { Answer::Refused },
    )
}

impl Desk {
    pub fn new(saga: Saga) -> Self {
        Self { saga, outbox: BTreeMap::new(), messages: BTreeMap::new(), cases: BTreeSet::new() }
    }

    /// As loading a saga does.
    pub fn note_sends(&mut self) {
        self.outbox.values().for_each(|row| self.saga.note_sends(row.message_id, row.first_sent_at, row.sends));
    }

    pub fn apply(&mut self, input: Input, now: DateTime) -> Result<(), Refusal> {
        let decision = rules::decide(&self.saga, input, now)?;
        self.saga = decision.saga;
        decision.effects.into_iter().for_each(|effect| self.carry_out(effect, now));
        Ok(())
    }

    pub fn observe(&mut self, observations: Vec<Observation>, now: DateTime) {
        observations.into_iter().for_each(|seen| _ = self.apply(Input::Observed(Box::new(seen)), now));
    }

    pub fn take_report(&mut self, report: Report, facts: Circumstances) {
        let (Report { message, lease, errand, outcome, .. }, now) = (report.clone(), facts.now);
        let row = self.outbox.get(&message).filter(|row| row.lease == Some(lease)).cloned();
        if row.is_some() && report.follows_lost_lease {
            self.apply(Input::Delivery(message, News::Doubted), now).unwrap();
        }
        if let Some(outcome @ (Outcome::Done | Outcome::Refused)) = outcome {
            if self.apply(answer(message, outcome == Outcome::Done), now).is_ok() {
                self.observe(report.observations, now);
            }
            self.outbox.remove(&message);
        } else if let Some(row) = row {
            let (row, news) = row.after(errand, outcome, facts);
            self.outbox.remove(&message);
            self.outbox.extend(row.map(|row| (message, row)));
            news.into_iter().for_each(|news| self.apply(Input::Delivery(message, news), now).unwrap());
            self.observe(report.observations, now);
        }
    }

    fn carry_out(&mut self, effect: Effect, now: DateTime) {
        let row = match effect {
            Effect::Send { slot, send_before } => {
                self.messages.insert(self.saga.message_id(slot), self.compose(slot));
                Queued { send_before, first_sent_at: None, sends: 0, ..self.row(slot, now) }
            }
            Effect::Resend { slot, failures, send_before } => {
                let mut row = Queued { failures, send_before, ..self.row(slot, now) };
                row.redirect(if row.sends > 0 { OutboxState::InDoubt } else { OutboxState::Queued }, now);
                row
            }
            Effect::Watch { slot, reply_promised }
                if !reply_promised || self.outbox.contains_key(&self.saga.message_id(slot)) =>
            {
                let mut row = self.row(slot, now);
                row.redirect(OutboxState::Watching, now);
                row
            }
            Effect::Withdraw(message) => return drop(self.outbox.remove(&message)),
            Effect::OpenCase { step, kind, .. } => return self.cases.extend([(step, kind)]),
            Effect::CloseCase { step, kind, .. } => return self.cases.retain(|case| *case != (step, kind)),
            _ => return,
        };
        self.outbox.insert(row.message_id, row);
    }

    fn row(&self, slot: Slot, now: DateTime) -> Queued {
        let id = self.saga.message_id(slot);
        self.outbox.get(&id).cloned().unwrap_or_else(|| {
            let first_sent_at = self.saga.call(slot).and_then(|call| call.sent_at);
            Queued { first_sent_at, sends: first_sent_at.is_some().into(), ..Queued::new(id, String::new(), now) }
        })
    }

    /// What the message's body would ask for.
    fn compose(&self, slot: Slot) -> Ask {
        let (saga, step) = (&self.saga, slot.step);
        let undone =
            || Direction::Action.of(step).message_id(saga.id, saga.progress.steps[step].effect_round().unwrap());
        match (saga.payment(saga.message_id(slot)), &saga.step(slot).kind) {
            (Some(payment), _) => match (payment.kind, payment.money.amount) {
                (PaymentKind::Hold, _) => Ask::Hold { step },
                (PaymentKind::Charge, amount) => Ask::Charge { step, amount, hold: payment.parent_id },
                (_, amount) => Ask::Refund { charge: payment.parent_id.unwrap(), amount },
            },
            _ if slot.direction == Direction::Action => Ask::Do { step, lasts: saga.step(slot).holds_for },
            (None, StepKind::Call { .. }) => Ask::Undo(undone()),
            (None, _) => Ask::Cancel(undone()),
        }
    }
}
