//! What services say about a message, and what the outbox learns while delivering it.

use super::{Answer, Decision, Effect, Reception, Reference, Refusal};
use crate::case::CaseKind;
use crate::message::MessageId;
use crate::outbox::News;
use crate::payment::PaymentState;
use crate::saga::{Call, CallState, Course, Direction, SagaState, Slot};
use crate::timeline::Event;
use std::time::Duration;

/// How long a provider must go on not finding a charge before it counts as never made. Until then the
/// request may still be on its way.
const STRAGGLER_WAIT: Duration = Duration::from_secs(30);

impl Decision {
    pub(super) fn take_answer(&mut self, message: MessageId, answer: Answer) -> Result<(), Refusal> {
        // An answer that was slow on its way does not undo what the provider has said since.
        if self.saga.payment(message).is_some_and(|payment| payment.is_final) {
            self.reception = Reception::Repeat;
            return Ok(());
        }
        let Some((slot, call)) = self.saga.call_of(message) else { return self.take_old_answer(message, answer) };
        if call.sent_at.is_none() {
            return Err(Refusal::NotSent);
        }
        let is_payment = self.saga.payment(message).is_some();
        let is_resolved = matches!(self.saga.progress.course, Course::Resolved { .. }) && !slot.is_refund();
        match (call.state, answer) {
            (CallState::Done, Answer::Done(reference)) => {
                self.reception = Reception::Repeat;
                if call.by_hand {
                    self.keep_reference(slot, message, reference);
                }
            }
            (CallState::Refused, Answer::Refused) => self.reception = Reception::Repeat,
            // Money that has moved is recorded, whatever was said before.
            (state, Answer::Done(reference)) if is_payment || state != CallState::Refused => {
                if is_payment && is_resolved {
                    self.open_case(slot, CaseKind::Conflict);
                }
                self.finish(slot, call, reference);
            }
            (CallState::Waived, Answer::Refused) => self.reception = Reception::Repeat,
            // Nobody waits for a withdrawn undo, so its refusal is no trouble.
            (CallState::Withdrawn, Answer::Refused) if slot.direction != Direction::Action => {}
            (state, Answer::Refused) if state != CallState::Done => {
                self.move_to(slot, CallState::Refused);
                // A provider refuses to cancel what it has taken, whatever a person recorded.
                let charge = Direction::Action.of(slot.step);
                if slot.direction == Direction::Cancel && self.saga.call(charge).is_some_and(|charge| charge.by_hand) {
                    self.open_case(charge, CaseKind::Conflict);
                }
            }
            (_, Answer::Refused) if self.may_fail_later(slot, call) => self.reopen(slot, is_resolved),
            _ => {
                self.reception = Reception::Contradiction;
                if is_payment || call.by_hand {
                    self.open_case(slot, CaseKind::Conflict);
                }
            }
        }
        Ok(())
    }

    /// A refund can fail after it has succeeded, and the provider's word on a charge outranks a person's.
    fn may_fail_later(&self, slot: Slot, call: Call) -> bool {
        let is_refunded = |charge| self.saga.payments.iter().any(|refund| refund.parent_id == Some(charge));
        self.saga.step(slot).is_charge()
            && match slot.direction {
                Direction::Undo | Direction::Refund => true,
                Direction::Action => call.by_hand && !is_refunded(self.saga.message_id(slot)),
                Direction::Cancel => false,
            }
    }

    fn reopen(&mut self, slot: Slot, is_resolved: bool) {
        self.saga.progress.was_completed |= self.saga.state() == SagaState::Completed && !slot.is_refund();
        self.move_to(slot, CallState::Refused);
        self.edit(slot, |call| call.by_hand = false);
        if is_resolved {
            self.open_case(slot, CaseKind::Conflict);
        }
    }

    /// An earlier round ended in a refusal or a lapsed hold. If it was done after all, the step may happen twice.
    fn take_old_answer(&mut self, message: MessageId, answer: Answer) -> Result<(), Refusal> {
        let (slot, round) = Slot::and_round_of(message).ok_or(Refusal::NoSuchMessage)?;

        self.reception = Reception::Repeat;
        let payment = self.saga.payment(message).map(|payment| payment.state);
        // After a restore, a refund need not have had the rounds before its own.
        let was_sent = |call: &Call| payment.is_some() || round < call.round && !slot.is_refund();
        self.saga.call(slot).filter(was_sent).ok_or(Refusal::NoSuchMessage)?;
        match (answer, payment) {
            (Answer::Done(reference), Some(PaymentState::Failed | PaymentState::Pending)) => {
                self.reception = Reception::Counted;
                self.keep_reference(slot, message, reference);
                self.edit_payment(message, |payment| payment.state = PaymentState::Succeeded);
            }
            (Answer::Done(_), None)
                if slot.direction == Direction::Action && self.saga.step(slot).holds_for.is_none() =>
            {
                self.reception = Reception::Contradiction;
            }
            (Answer::Refused, Some(PaymentState::Succeeded | PaymentState::Pending))
                if slot.direction != Direction::Action =>
            {
                self.reception = Reception::Counted;
                self.edit_payment(message, |refund| refund.state = PaymentState::Failed);
                // The later round had given way to this one.
                if slot.is_refund()
                    && self.saga.call(slot).is_some_and(|call| call.state == CallState::Waived && !call.by_hand)
                {
                    self.move_to(slot, CallState::Refused);
                }
            }
            (Answer::Refused, Some(PaymentState::Succeeded)) => self.reception = Reception::Contradiction,
            _ => return Ok(()),
        }
        self.open_case(slot, CaseKind::Conflict);
        Ok(())
    }

    pub(super) fn finish(&mut self, slot: Slot, call: Call, reference: Reference) {
        self.move_to(slot, CallState::Done);
        // A hold may have begun at the first attempt, whichever attempt was answered.
        let is_prompt = call.state != CallState::Accepted && !call.by_hand;
        let took_effect_at = call.sent_at.filter(|_| is_prompt).unwrap_or(self.now);
        self.edit(slot, |done| (done.since, done.by_hand) = (took_effect_at, false));
        self.keep_reference(slot, self.saga.message_id(slot), reference);
        let charge = Direction::Action.of(slot.step);
        match slot.direction {
            Direction::Action => {
                self.forgive_renewals_before(slot.step);
                self.effects.push(Effect::KeepResult { step: slot.step });
            }
            Direction::Cancel if self.saga.call(charge).is_some_and(|charge| charge.state.is_awaited()) => {
                self.move_to(charge, CallState::Withdrawn);
            }
            Direction::Cancel | Direction::Undo | Direction::Refund => {}
        }
    }

    pub(super) fn take_news(&mut self, message: MessageId, news: News) {
        let Some((slot, call)) = self.saga.call_of(message).filter(|(_, call)| call.state.is_open()) else { return };
        if matches!(news, News::Doubted | News::GaveUp | News::NotFound) {
            self.edit(slot, |call| call.doubted = call.sent_at.is_some());
        }
        if slot.direction == Direction::Action && !matches!(news, News::Lapsed { .. }) && call.state.is_underway() {
            self.forgive_renewals_before(slot.step);
        }
        match (call.state, news) {
            (CallState::Sending, News::Accepted) => self.move_to(slot, CallState::Accepted),
            (CallState::Accepted, News::NotFound) => self.move_to(slot, CallState::Sending),
            (CallState::Sending | CallState::Accepted, News::GaveUp) => self.move_to(slot, CallState::GaveUp),
            (CallState::Sending, News::Lapsed { failures }) => self.move_to(slot, CallState::Parked { failures }),
            (CallState::GaveUp, News::NotFound) => self.effects.push(Effect::Withdraw(message)),
            (CallState::Watching, News::NobodyToAsk) => self.move_to(slot, CallState::Unanswered),
            (CallState::Watching, News::NotFound) => {
                // A cancel is the surer end, since it also stops a charge that is still on its way.
                let is_cancelling = self.is_outstanding(Direction::Cancel.of(slot.step));
                if !is_cancelling && self.now >= call.since + STRAGGLER_WAIT.min(self.saga.step(slot).stuck_after / 2) {
                    self.move_to(slot, CallState::Withdrawn);
                    self.enter(Some(slot), Event::NeverCharged);
                }
            }
            _ => {}
        }
    }
}
