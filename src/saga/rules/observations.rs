//! What a provider says of a payment now, by a webhook's look-up, a call or a reconciliation.

use super::{Answer, Decision, Effect, Reception, Reference, Refusal};
use crate::case::CaseKind;
use crate::message::MessageId;
use crate::payment::{Observation, Origin, Payment, PaymentKind, PaymentState};
use crate::saga::{CallState, Course, Direction, LAST_ROUND, Refund, Slot};
use crate::timeline::Event;

impl Decision {
    pub(super) fn observe(&mut self, seen: Observation) -> Result<(), Refusal> {
        self.reception = Reception::Repeat;
        if self.saga.ledger().is_some() && !seen.kind.returns_money() {
            self.observe_listed_charge(seen);
            return self.keep_to_running_total(0);
        }
        let known = self.recognise(&seen);
        let before = known.and_then(|id| self.saga.payment(id)).map(|payment| payment.state);
        let place_in_effects = self.effects.len();
        let Some(id) = known.or_else(|| self.take_on_observed(&seen)) else { return Ok(()) };
        let Some(payment) = self.saga.payment(id).cloned() else { return Ok(()) };
        self.note_named(id);
        let is_new_refund = known.is_none() && seen.kind == PaymentKind::Refund && seen.state.may_have_moved_money();
        self.keep_to_running_total(if is_new_refund { seen.money.amount } else { 0 })?;

        if !payment.is_final {
            match payment.kind {
                PaymentKind::Dispute => self.edit_payment(id, |dispute| dispute.state = seen.state),
                PaymentKind::Refund => self.observe_refund(&payment, &seen)?,
                _ if !self.is_as_asked(&payment, &seen) => return Ok(()),
                _ => self.observe_taking(&payment, &seen)?,
            }
        }
        self.update_payments();
        let has_failed = |state| matches!(state, PaymentState::Failed | PaymentState::Cancelled);
        let reference = Some(seen.reference).filter(|reference| !self.has_other_with(id, reference));
        self.edit_payment(id, |payment| {
            payment.reference = reference.or(payment.reference.take());
            payment.is_final |=
                seen.is_final && (payment.state == seen.state || has_failed(payment.state) && has_failed(seen.state));
            payment.particulars = std::mem::take(&mut payment.particulars).updated(seen.particulars);
        });
        let after = self.saga.payment(id).map(|payment| payment.state);
        self.reception = if after == before { Reception::Repeat } else { Reception::Counted };
        if let Some(state) = after.filter(|_| after != before) {
            // Ahead of the entries for what follows from it.
            self.effects.insert(place_in_effects, Effect::Entry(Some(id), Event::Observed { state, why: seen.why }));
        }
        Ok(())
    }

    fn recognise(&self, seen: &Observation) -> Option<MessageId> {
        // Once a key has expired, a second object can come of one message.
        let is_another = |payment: &Payment| payment.has_own_reference() && !payment.goes_by(&seen.reference);
        let mut alike = self.saga.payments.iter().filter(|payment| payment.kind == seen.kind);
        let by_name = alike
            .clone()
            .find(|payment| Some(payment.id) == seen.message && !is_another(payment))
            .or_else(|| alike.rfind(|payment| payment.origin != Origin::Elsewhere && payment.goes_by(&seen.reference)));
        let by_step = || {
            let step = self.capture_step(seen).or(self.adopting_step(seen))?;
            self.saga.payment(self.saga.message_id(Direction::Action.of(step))).filter(|own| own.kind == seen.kind)
        };
        // A source's own refund address does not pass our key on to the provider.
        let by_amount = || {
            let may_be_known =
                self.saga.ledger().is_some() && seen.kind == PaymentKind::Refund && seen.message.is_none();
            let mut alike = self
                .refunds_like(seen.money, Some(&seen.reference))
                .filter(|_| may_be_known && seen.state.may_have_moved_money());
            alike.find_map(|slot| {
                self.saga.payment(self.saga.message_id(slot)).filter(|own| own.origin != Origin::Elsewhere)
            })
        };
        by_name.or_else(by_step).or_else(by_amount).map(|payment| payment.id)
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
            if seen.state != PaymentState::Succeeded {
                return None;
            }
            let Some(hold) = self.captured_hold(seen) else {
                let (twin, _) =
                    seen.message.filter(|id| self.saga.payment(*id).is_some()).and_then(Slot::and_round_of)?;
                self.open_case(twin, CaseKind::Conflict);
                return None;
            };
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
        // If it fails too, the debt is then its own.
        let offered = if seen.state == PaymentState::Cancelled { 0 } else { seen.money.amount };
        let slot = self.add_refund(Refund::new(charge.id, seen.money.amount, None)).ok()?;
        self.saga.progress.refund_mut(slot).stands_in_for = self.pay_off_failed_refunds(charge.id, offered);
        self.take_on(slot, Origin::Observed);
        Some(self.saga.message_id(slot))
    }

    /// A capture is recorded at whatever it came to. Any other payment that is not what the order asked for
    /// must not let the order go on, unless a person has let it.
    fn is_as_asked(&mut self, payment: &Payment, seen: &Observation) -> bool {
        let is_decided = self.saga.progress.course != Course::Forward || payment.state == PaymentState::Succeeded;
        let is_recorded_as_found = payment.parent_id.is_some() || is_decided;
        if seen.money == payment.money || seen.state != PaymentState::Succeeded {
            return true;
        } else if is_recorded_as_found && seen.money.amount > 0 {
            self.edit_payment(payment.id, |taken| taken.money = seen.money);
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
            // It must be about some other refund.
            (_, Some((_, call))) if call.sent_at.is_none() => {}
            (PaymentState::Succeeded, _) => self.answer_for(refund.id, Answer::Done(Reference::None))?,
            // Whoever made it at the provider has called it off, so only what it stood in for is owed.
            (PaymentState::Cancelled, Some((slot, _))) if refund.origin == Origin::Observed && slot.is_refund() => {
                let called_off = self.saga.progress.refund_mut(slot);
                called_off.amount = called_off.stands_in_for;
                self.move_to(slot, CallState::Refused);
            }
            (PaymentState::Failed | PaymentState::Cancelled, _) => self.answer_for(refund.id, Answer::Refused)?,
            (state, _) if refund.state == PaymentState::Succeeded && state == PaymentState::Unknown => {
                self.revive(refund)
            }
            _ if matches!(refund.state, PaymentState::Failed | PaymentState::Cancelled) => self.revive(refund),
            _ => {}
        }
        Ok(())
    }

    /// A refund that we had down as settled is still under way at the provider.
    fn revive(&mut self, refund: &Payment) {
        let is_resolved = matches!(self.saga.progress.course, Course::Resolved { .. });
        match self.saga.call_of(refund.id) {
            Some((slot, _)) if refund.origin == Origin::Desk && (slot.is_refund() || !is_resolved) => {
                self.resend(slot, 0)
            }
            Some((slot, _)) if slot.is_refund() => {
                self.move_to(slot, CallState::Accepted);
                self.restart_wait(slot);
            }
            _ => {
                self.edit_payment(refund.id, |refund| refund.state = PaymentState::Pending);
                Slot::and_round_of(refund.id)
                    .into_iter()
                    .for_each(|(slot, _)| self.open_case(slot, CaseKind::Conflict));
            }
        }
    }

    /// The provider may know of it before we have sent it, as when someone captures a hold there.
    pub(super) fn answer_for(&mut self, message: MessageId, answer: Answer) -> Result<(), Refusal> {
        let now = self.now;
        if let Some((slot, _)) = self.saga.call_of(message) {
            self.edit(slot, |call| call.sent_at = call.sent_at.or(Some(now)));
        }
        self.take_answer(message, answer)
    }
}
