//! Keeps a saga's holds, charges and refunds in step with its calls.

use super::{Decision, Effect, Reference};
use crate::case::CaseKind;
use crate::message::MessageId;
use crate::payment::{Payment, PaymentKind, PaymentState};
use crate::saga::{Call, CallState, Course, Direction, Slot, StepKind};

#[derive(PartialEq)]
pub(super) enum Amount {
    /// There is nothing to charge or to refund, so no message is sent.
    Zero,
    SomeOrNotMoney,
}

impl Decision {
    /// Adds the row for a call that moves money. It commits with the message, before the first send.
    pub(super) fn open_payment(&mut self, slot: Slot) -> Amount {
        let (step, saga) = (self.saga.step(slot), &self.saga);
        let (Some(provider), Some(total)) = (step.provider(), saga.total) else { return Amount::SomeOrNotMoney };
        let action_of = |step| saga.message_id(Direction::Action.of(step));
        let (kind, parent_id, amount) = match (&step.kind, slot.direction) {
            (StepKind::Hold { .. }, Direction::Action) => (PaymentKind::Hold, None, total.amount),
            (StepKind::Charge { captures, .. }, Direction::Action) => {
                (PaymentKind::Charge, captures.map(action_of), total.amount)
            }
            (StepKind::Charge { .. }, Direction::Undo) => {
                let charge = action_of(slot.step);
                let remains = total.amount - saga.refunds_of(charge, PaymentState::may_have_moved_money);
                (PaymentKind::Refund, Some(charge), remains)
            }
            _ => return Amount::SomeOrNotMoney,
        };
        if amount <= 0 {
            return Amount::Zero;
        }
        let payment = Payment {
            id: saga.message_id(slot),
            order_id: saga.order_id.clone(),
            saga_id: Some(saga.id),
            kind,
            parent_id,
            state: PaymentState::Pending,
            provider: provider.to_owned(),
            reference: None,
            money: total.with_amount(amount),
            owed: 0,
            created_at: self.now,
        };
        self.effects.push(Effect::Payment(payment.clone()));
        self.saga.payments.push(payment);
        Amount::SomeOrNotMoney
    }

    pub(super) fn edit_payment(&mut self, id: MessageId, change: impl FnOnce(&mut Payment)) {
        let Some(payment) = self.saga.payments.iter_mut().find(|payment| payment.id == id) else { return };
        let before = payment.clone();
        change(payment);
        if *payment != before {
            self.effects.push(Effect::Payment(payment.clone()));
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
            self.edit_payment(self.saga.message_id(slot), |payment| payment.state = state);
        }
        let is_earned = matches!(self.saga.progress.course, Course::Forward | Course::Resolved { fulfilled: true });
        for charge in self.saga.charges().cloned().collect::<Vec<_>>() {
            // A charge from an earlier round is one too many, however the order ends.
            let is_earned = is_earned && self.saga.call_of(charge.id).is_some();
            let refunded = self.saga.refunds_of(charge.id, |state| state == PaymentState::Succeeded);
            let is_owed = charge.state == PaymentState::Succeeded && !is_earned;
            let owed = if is_owed { (charge.money.amount - refunded).max(0) } else { 0 };
            self.edit_payment(charge.id, |charge| charge.owed = owed);
        }
    }

    /// A hold's state also depends on its capture and its undo.
    fn hold_ending(&self, slot: Slot, hold: Call) -> Option<PaymentState> {
        if !matches!(self.saga.step(slot).kind, StepKind::Hold { .. }) {
            return None;
        }
        let is_done = |slot| self.saga.call(slot).is_some_and(|call| call.state == CallState::Done);
        if self.saga.definition.capture_of(slot.step).is_some_and(|step| is_done(Direction::Action.of(step))) {
            Some(PaymentState::Captured)
        } else if is_done(Direction::Undo.of(slot.step)) && hold.state != CallState::Refused {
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
