//! What a person may do to a saga.

use super::{Decision, Finding, Reference, Refusal};
use crate::message::MessageId;
use crate::payment::{Payment, PaymentKind, PaymentState};
use crate::saga::{Call, CallState, Course, Debt, Direction, LAST_ROUND, Slot};

impl Decision {
    pub(super) fn retry(&mut self, only: Option<MessageId>) -> Result<(), Refusal> {
        if self.saga.state().has_ended() {
            return Err(Refusal::Ended);
        }
        let is_chosen = |slot: Slot| only.is_none_or(|message| message == self.saga.message_id(slot));
        let chosen = self.saga.stalled().filter(|(slot, _)| is_chosen(*slot));
        let (awaited, stalled): (Vec<_>, Vec<_>) = chosen.partition(|(_, call)| call.state.is_awaited());
        let is_lapsing = only.is_none() && self.saga.lapsing_step().is_some();
        if stalled.is_empty() && !is_lapsing {
            return Err(if awaited.is_empty() { Refusal::NothingToRetry } else { Refusal::ChargeOfCancelledOrder });
        }
        self.forgive_renewals_before(self.saga.steps().end);
        for (slot, call) in stalled {
            if call.state == CallState::Refused && call.round >= LAST_ROUND {
                return Err(Refusal::OutOfRounds);
            }
            // An action whose earlier holds have lapsed comes back from the outbox unsent, and is parked.
            match call.state {
                CallState::Refused => self.send(slot),
                _ => self.resend(slot, 0),
            }
        }
        Ok(())
    }

    pub(super) fn compensate(&mut self) -> Result<(), Refusal> {
        match self.saga.progress.course {
            Course::Forward => {}
            _ if self.saga.state().has_ended() => return Err(Refusal::Ended),
            _ => return Err(Refusal::AlreadyCompensating),
        }
        let may_be_taken = |charge: &Payment| charge.state == PaymentState::Succeeded || self.saga.is_in_doubt(charge);
        if self.saga.charges().any(may_be_taken) && self.saga.is_past_no_return() {
            return Err(Refusal::NeedsApproval("Returning money past the point of no return"));
        }
        self.turn_back(None);
        Ok(())
    }

    pub(super) fn resolve(&mut self, fulfilled: Option<bool>) -> Result<(), Refusal> {
        let payments = &self.saga.payments;
        let has_money = payments.iter().any(|payment| payment.state == PaymentState::Succeeded);
        let is_owed = payments.iter().any(|payment| payment.owed > 0);
        let is_forward = self.saga.progress.course == Course::Forward;
        if self.saga.state().has_ended() {
            return Err(Refusal::Ended);
        } else if is_owed || is_forward && has_money && fulfilled == Some(false) {
            return Err(Refusal::NeedsApproval("Resolving with money still owed"));
        } else if payments.iter().any(|payment| self.saga.is_in_doubt(payment)) {
            return Err(Refusal::PaymentInDoubt);
        } else if is_forward && has_money && fulfilled.is_none() {
            return Err(Refusal::SayWhetherFulfilled);
        } else if !is_forward && fulfilled == Some(true) {
            return Err(Refusal::CancelledNotFulfilled);
        }
        let slots = self.saga.calls().map(|(slot, _)| slot);
        for slot in slots.filter(|slot| self.is_outstanding(*slot)).collect::<Vec<_>>() {
            self.withdraw(slot);
        }
        self.saga.progress.course = Course::Resolved { fulfilled: fulfilled == Some(true) };
        Ok(())
    }

    pub(super) fn record(&mut self, message: MessageId, finding: Finding) -> Result<(), Refusal> {
        let (slot, call) = self.saga.call_of(message).ok_or(Refusal::AlreadySettled)?;
        let overrules_refusal = self.saga.is_stalled(slot) && finding != Finding::NotDone;
        if !call.state.is_open() && !overrules_refusal {
            return Err(Refusal::AlreadySettled);
        }
        if slot.direction == Direction::Cancel && self.saga.debt(slot.step) == Debt::Outcome {
            return Err(Refusal::RecordTheCharge);
        }
        if let Some(what) = self.needing_approval(slot, call, finding) {
            return Err(Refusal::NeedsApproval(what));
        }
        self.settled_as = finding.into();
        match finding {
            Finding::Done => self.finish(slot, Call { by_hand: true, ..call }, Reference::None),
            Finding::NotDone => self.move_to(slot, CallState::Refused),
            Finding::NotNeeded => self.move_to(slot, CallState::Waived),
        }
        // A person can be wrong, so whatever was sent is still undone.
        self.edit(slot, |recorded| {
            recorded.by_hand = true;
            recorded.doubted |= call.state.is_open() && call.sent_at.is_some();
        });
        Ok(())
    }

    /// Whatever would let money be paid again or go unpaid.
    fn needing_approval(&self, slot: Slot, call: Call, finding: Finding) -> Option<&'static str> {
        if finding == Finding::NotNeeded && self.saga.step(slot).moves_money() {
            return Some("Writing off a payment");
        }
        let payment = self.saga.payment(self.saga.message_id(slot))?;
        let may_be_charged_again = self.saga.progress.course == Course::Forward && self.saga.is_past_no_return();
        match finding {
            Finding::Done if call.sent_at.is_none() || call.state == CallState::Refused => {
                Some("Recording a payment that the desk did not make")
            }
            Finding::NotDone if payment.kind == PaymentKind::Refund => Some("Recording a refund as not made"),
            Finding::NotDone if may_be_charged_again && call.sent_at.is_some() => {
                Some("Recording a charge as not made, so that it can be made again,")
            }
            _ => None,
        }
    }
}
