//! Keeps a saga's holds, charges and refunds in step with its calls.

use super::{Decision, Effect, Reference};
use crate::case::CaseKind;
use crate::message::MessageId;
use crate::money::Money;
use crate::payment::{Origin, Payment, PaymentKind, PaymentState};
use crate::saga::{Call, CallState, Direction, Slot, StepKind};

#[derive(PartialEq)]
pub(super) enum Amount {
    /// There is nothing to charge or to refund, so no message is sent.
    Zero,
    SomeOrNotMoney,
}

impl Decision {
    /// Adds the row for a call that moves money. It commits with the message, before the first send.
    pub(super) fn open_payment(&mut self, slot: Slot, origin: Origin) -> Amount {
        let (step, saga) = (self.saga.step(slot), &self.saga);
        let (Some(provider), Some(total)) = (step.provider(), saga.total) else { return Amount::SomeOrNotMoney };
        let action_of = |step| saga.message_id(Direction::Action.of(step));
        let (kind, parent_id, amount) = match (&step.kind, slot.direction, saga.progress.refund(slot)) {
            (.., Some(refund)) => (PaymentKind::Refund, Some(refund.charge), refund.amount),
            (StepKind::Hold { .. }, Direction::Action, _) => (PaymentKind::Hold, None, total.amount),
            (StepKind::Charge { captures, .. }, Direction::Action, _) => {
                let part = captures.and_then(|hold| saga.progress.steps[hold].capture_amount);
                let hold = captures.map(action_of).filter(|hold| saga.payment(*hold).is_some());
                (PaymentKind::Charge, hold, part.unwrap_or(total.amount))
            }
            (StepKind::Charge { .. }, Direction::Undo, _) => {
                let charge = action_of(slot.step);
                let remains = saga.payment(charge).map_or(0, |charge| saga.room(charge) - charge.written_off);
                (PaymentKind::Refund, Some(charge), remains)
            }
            _ => return Amount::SomeOrNotMoney,
        };
        if amount <= 0 {
            return Amount::Zero;
        }
        let money = parent_id.and_then(|parent| saga.payment(parent)).map_or(total, |parent| parent.money);
        let blank = self.blank_payment(saga.message_id(slot), kind, provider, money.with_amount(amount));
        let payment = Payment { parent_id, origin, ..blank };
        self.add_payment(if kind == PaymentKind::Refund { self.with_grounds(slot, payment) } else { payment });
        Amount::SomeOrNotMoney
    }

    pub(super) fn blank_payment(&self, id: MessageId, kind: PaymentKind, provider: &str, money: Money) -> Payment {
        Payment {
            id,
            order_id: self.saga.order_id.clone(),
            saga_id: self.saga.id,
            kind,
            parent_id: None,
            origin: Origin::Desk,
            state: PaymentState::Pending,
            is_final: false,
            provider: provider.to_owned(),
            reference: None,
            particulars: Default::default(),
            money,
            owed: 0,
            written_off: 0,
            request_id: None,
            rule: None,
            evidence: None,
            created_at: self.now,
            settled_at: None,
        }
    }

    pub(super) fn add_payment(&mut self, payment: Payment) {
        self.effects.push(Effect::Payment(Box::new(payment.clone())));
        self.saga.payments.push(payment);
    }

    /// Takes on a payment that was made without a message of ours, and whose outcome is still to be given.
    pub(super) fn take_on(&mut self, slot: Slot, origin: Origin) {
        let call = Call { state: CallState::Accepted, sent_at: Some(self.now), ..Call::new(0, self.now) };
        *self.saga.progress.call_mut(slot) = Some(call);
        self.open_payment(slot, origin);
    }

    pub(super) fn edit_payment(&mut self, id: MessageId, change: impl FnOnce(&mut Payment)) {
        let Some(payment) = self.saga.payments.iter_mut().find(|payment| payment.id == id) else { return };
        let before = payment.clone();
        change(payment);
        if payment.state != before.state {
            payment.settled_at = (!payment.state.is_open()).then_some(self.now);
        }
        if *payment != before {
            self.effects.push(Effect::Payment(Box::new(payment.clone())));
        }
    }

    pub(super) fn keep_reference(&mut self, slot: Slot, id: MessageId, reference: Reference) {
        if reference == Reference::Taken && self.saga.payment(id).is_some() {
            self.open_case(slot, CaseKind::Conflict);
        }
        self.edit_payment(id, |payment| match reference {
            Reference::New(reference) => payment.reference = Some(reference),
            Reference::None | Reference::Taken => drop(payment.reference.get_or_insert(id.to_string())),
        });
    }

    /// Where an earlier round turns out to have paid, a later one that has moved no money gives way to it.
    pub(super) fn forestall_second_payments(&mut self) {
        let paid = self.saga.payments.iter().filter(|payment| payment.state == PaymentState::Succeeded);
        for (slot, paid_round) in paid.filter_map(|payment| Slot::and_round_of(payment.id)).collect::<Vec<_>>() {
            let Some(call) = self.saga.call(slot).filter(|call| call.round != paid_round) else { continue };
            if call.state.is_complete() || call.state.is_open() && call.sent_at.is_some() {
                continue;
            }
            let unpaid = if call.state == CallState::Refused { PaymentState::Failed } else { PaymentState::Cancelled };
            self.edit_payment(self.saga.message_id(slot), |payment| payment.state = unpaid);
            self.move_to(slot, CallState::Waived);
            if slot.direction == Direction::Action {
                // The paid round becomes the step's own again, so that it is the one that compensation refunds.
                let paid = Call { state: CallState::Done, sent_at: Some(self.now), ..Call::new(paid_round, self.now) };
                self.edit(slot, |call| *call = paid);
            }
        }
    }

    pub(super) fn update_payments(&mut self) {
        if self.saga.payments.is_empty() {
            return;
        }
        for (slot, call) in self.saga.calls().collect::<Vec<_>>() {
            let state = self.hold_ending(slot, call).unwrap_or_else(|| payment_state(call));
            let lapses_at = match self.saga.step(slot).kind {
                StepKind::Hold { lasts, .. } if state == PaymentState::Succeeded && !lasts.is_zero() => {
                    Some(call.since + lasts)
                }
                _ => None,
            };
            self.edit_payment(self.saga.message_id(slot), |payment| {
                // One that has failed stays so when nobody waits for it any longer.
                if (payment.state, state) != (PaymentState::Failed, PaymentState::Cancelled) {
                    payment.state = state;
                }
                payment.particulars.expires_at = payment.particulars.expires_at.or(lapses_at);
            });
        }
        for (charge, owed) in self.saga.charges().map(|charge| (charge.id, self.saga.owed(charge))).collect::<Vec<_>>()
        {
            self.edit_payment(charge, |charge| charge.owed = owed);
        }
    }

    /// A hold's state also depends on its capture and its undo.
    fn hold_ending(&self, slot: Slot, hold: Call) -> Option<PaymentState> {
        if !matches!(self.saga.step(slot).kind, StepKind::Hold { .. }) {
            return None;
        }
        let is_done = |slot| self.saga.call(slot).is_some_and(|call| call.state == CallState::Done);
        // One whose release was written off runs out by itself.
        let release = self.saga.call(Direction::Undo.of(slot.step));
        let has_ended = release.is_some_and(|release| release.state.is_complete())
            || self.saga.progress.steps[slot.step].has_expired;
        if self.saga.definition.capture_of(slot.step).is_some_and(|step| is_done(Direction::Action.of(step))) {
            Some(PaymentState::Captured)
        } else if has_ended && hold.state != CallState::Refused {
            Some(PaymentState::Cancelled)
        } else {
            (hold.state == CallState::Withdrawn && hold.sent_at.is_some()).then_some(PaymentState::Unknown)
        }
    }
}

fn payment_state(call: Call) -> PaymentState {
    match call.state {
        CallState::Done => PaymentState::Succeeded,
        CallState::Refused => PaymentState::Failed,
        CallState::Waived | CallState::Withdrawn => PaymentState::Cancelled,
        _ if call.sent_at.is_none() => PaymentState::Pending,
        CallState::GaveUp | CallState::Watching | CallState::Unanswered => PaymentState::Unknown,
        _ if call.doubted || call.overdue => PaymentState::Unknown,
        CallState::Sending | CallState::Accepted | CallState::Parked { .. } => PaymentState::Pending,
    }
}
