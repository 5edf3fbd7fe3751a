//! What a provider says of a payment now, by a webhook's look-up, a call or a reconciliation.

use super::{Answer, Decision, Effect, Reception, Reference, Refusal};
use crate::case::CaseKind;
use crate::message::MessageId;
use crate::payment::{Observation, Origin, Payment, PaymentKind, PaymentState};
use crate::saga::{CallState, Direction, LAST_ROUND, Refund, Slot};
use crate::timeline::Event;

impl Decision {
    pub(super) fn observe(&mut self, seen: Observation) -> Result<(), Refusal> {
        self.reception = Reception::Repeat;
        let known = self.recognise(&seen);
        let before = known.and_then(|id| self.saga.payment(id)).map(|payment| payment.state);
        let place_in_effects = self.effects.len();
        let Some(id) = known.or_else(|| self.take_on_observed(&seen)) else { return Ok(()) };
        let Some(payment) = self.saga.payment(id).cloned() else { return Ok(()) };

        if !payment.is_final {
            match payment.kind {
                PaymentKind::Dispute => self.edit_payment(id, |dispute| dispute.state = seen.state),
                PaymentKind::Refund => self.observe_refund(&payment, &seen)?,
                _ if !self.is_as_asked(&payment, &seen) => return Ok(()),
                _ => self.observe_taking(&payment, &seen)?,
            }
        }
        self.update_payments();
        let is_twin = |other: &Payment| other.id != id && other.kind == seen.kind && other.goes_by(&seen.reference);
        let reference = (!self.saga.payments.iter().any(is_twin)).then_some(seen.reference);
        self.edit_payment(id, |payment| {
            payment.reference = reference.or(payment.reference.take());
            payment.is_final |= seen.is_final && payment.state == seen.state;
            payment.particulars = std::mem::take(&mut payment.particulars).updated(seen.particulars);
        });
        let after = self.saga.payment(id).map(|payment| payment.state);
        self.reception = if after == before { Reception::Repeat } else { Reception::Counted };
        if let Some(state) = after.filter(|_| after != before) {
            // Ahead of the entries for what follows from it.
            self.effects.insert(place_in_effects, Effect::Entry(Some(id), Event::Observed { state }));
        }
        Ok(())
    }

    fn recognise(&self, seen: &Observation) -> Option<MessageId> {
        let mut alike = self.saga.payments.iter().filter(|payment| payment.kind == seen.kind);
        let by_name = alike
            .clone()
            .find(|payment| Some(payment.id) == seen.message)
            .or_else(|| alike.rfind(|payment| payment.origin != Origin::Elsewhere && payment.goes_by(&seen.reference)));
        let by_step = || {
            let step = self.capture_step(seen).or(self.adopting_step(seen))?;
            self.saga.payment(self.saga.message_id(Direction::Action.of(step))).filter(|own| own.kind == seen.kind)
        };
        by_name.or_else(by_step).map(|payment| payment.id)
    }

    fn adopting_step(&self, seen: &Observation) -> Option<usize> {
        self.saga.definition.first_payment().filter(|_| self.saga.progress.adopts.as_ref() == Some(&seen.reference))
    }

    fn captured_hold(&self, seen: &Observation) -> Option<Slot> {
        let mut holds = self.saga.payments.iter().filter(|payment| payment.kind == PaymentKind::Hold);
        let hold = holds.find(|hold| seen.kind == PaymentKind::Charge && hold.goes_by(&seen.reference))?;
        self.saga.call_of(hold.id).map(|(slot, _)| slot)
    }

    fn capture_step(&self, seen: &Observation) -> Option<usize> {
        self.saga.definition.capture_of(self.captured_hold(seen)?.step)
    }

    /// Adds the row for money that has moved without us.
    fn take_on_observed(&mut self, seen: &Observation) -> Option<MessageId> {
        if !seen.kind.returns_money() {
            let hold = self.captured_hold(seen).filter(|_| seen.state == PaymentState::Succeeded)?;
            let capture = self.capture_step(seen).map(|step| Direction::Action.of(step));
            let Some(capture) = capture.filter(|capture| self.saga.call(*capture).is_none()) else {
                self.open_case(hold, CaseKind::Conflict);
                return None;
            };
            self.take_on(capture, Origin::Observed);
            return Some(self.saga.message_id(capture));
        }
        let charge_reference = seen.charge_reference.as_deref()?;
        let charge = self.saga.paid_charges().find(|charge| charge.goes_by(charge_reference))?.clone();
        if seen.money.amount <= 0 || seen.money.currency != charge.money.currency {
            return None;
        }
        if seen.kind == PaymentKind::Dispute {
            let id = self.saga.id.dispute(self.saga.payments.len());
            let dispute = self.blank_payment(id, seen.kind, &charge.provider, seen.money);
            self.add_payment(Payment { parent_id: Some(charge.id), origin: Origin::Observed, ..dispute });
            return Some(id);
        }
        if seen.state.may_have_moved_money() {
            self.pay_off_failed_refunds(charge.id, seen.money.amount);
        }
        let slot = self.add_refund(Refund::new(charge.id, seen.money.amount, None)).ok()?;
        self.take_on(slot, Origin::Observed);
        Some(self.saga.message_id(slot))
    }

    /// A capture is recorded at whatever it came to. Any other payment that is not what the order asked for
    /// must not let the order go on.
    fn is_as_asked(&mut self, payment: &Payment, seen: &Observation) -> bool {
        let is_capture = payment.parent_id.is_some() && payment.money.currency == seen.money.currency;
        if seen.money == payment.money || seen.state != PaymentState::Succeeded {
            return true;
        } else if is_capture && seen.money.amount > 0 {
            self.edit_payment(payment.id, |capture| capture.money = seen.money);
            return true;
        }
        self.reception = Reception::Contradiction;
        Slot::and_round_of(payment.id).into_iter().for_each(|(slot, _)| self.open_case(slot, CaseKind::Conflict));
        false
    }

    /// For a hold or a charge.
    fn observe_taking(&mut self, payment: &Payment, seen: &Observation) -> Result<(), Refusal> {
        let is_hold = payment.kind == PaymentKind::Hold;
        let Some((slot, call)) = self.saga.call_of(payment.id) else {
            let is_news = seen.state == PaymentState::Succeeded && payment.state == PaymentState::Failed;
            return if is_news { self.answer_for(payment.id, Answer::Done(Reference::None)) } else { Ok(()) };
        };
        let release = Direction::Undo.of(slot.step);
        match (seen.state, self.saga.call(release).filter(|_| is_hold)) {
            // It has appeared only after its release found nothing to release.
            (PaymentState::Succeeded, Some(undo))
                if undo.state == CallState::Done && payment.reference.is_none() && undo.round < LAST_ROUND =>
            {
                self.answer_for(payment.id, Answer::Done(Reference::None))?;
                self.send(release);
            }
            (PaymentState::Succeeded | PaymentState::Captured, _) => {
                self.answer_for(payment.id, Answer::Done(Reference::None))?;
            }
            (PaymentState::Cancelled, Some(undo)) if !undo.state.is_complete() => {
                self.finish(release, undo, Reference::None);
            }
            (PaymentState::Cancelled, None) if is_hold && call.state == CallState::Done => {
                self.saga.progress.steps[slot.step].has_expired = true;
            }
            (PaymentState::Failed | PaymentState::Cancelled, _) if call.state.is_open() || call.by_hand => {
                self.answer_for(payment.id, Answer::Refused)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn observe_refund(&mut self, refund: &Payment, seen: &Observation) -> Result<(), Refusal> {
        match (seen.state, self.saga.call_of(refund.id)) {
            (PaymentState::Succeeded, _) => self.answer_for(refund.id, Answer::Done(Reference::None)),
            // Whoever made it at the provider has called it off, so nothing is owed.
            (PaymentState::Cancelled, Some((slot, _))) if refund.origin == Origin::Observed => {
                self.waive(slot);
                Ok(())
            }
            (PaymentState::Failed | PaymentState::Cancelled, _) => self.answer_for(refund.id, Answer::Refused),
            _ => Ok(()),
        }
    }

    /// The provider may know of it before we have sent it, as when someone captures a hold there.
    fn answer_for(&mut self, message: MessageId, answer: Answer) -> Result<(), Refusal> {
        let now = self.now;
        if let Some((slot, _)) = self.saga.call_of(message) {
            self.edit(slot, |call| call.sent_at = call.sent_at.or(Some(now)));
        }
        self.take_answer(message, answer)
    }
}
