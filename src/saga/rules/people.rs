//! What a person may do to a saga.

use super::{Decision, Reference, Refusal};
use crate::approval::{Measure, RequestId};
use crate::message::MessageId;
use crate::payment::{Origin, Payment, PaymentKind, PaymentState};
use crate::saga::{Call, CallState, Course, Debt, Direction, Finding, LAST_ROUND, Refund, Saga, Slot};

impl Decision {
    pub(super) fn carry_out(&mut self, request: Option<RequestId>, measure: Measure) -> Result<(), Refusal> {
        self.is_approved = true;
        match measure {
            Measure::Refund { charge, amount } => self.refund(Refund::new(charge, amount, request), 0),
            Measure::RefundElsewhere { charge, amount, reference } => {
                self.record_refund_elsewhere(Refund::new(charge, amount, request), reference)
            }
            Measure::Compensate => {
                self.saga.progress.compensation_request = request;
                self.compensate()
            }
            Measure::Resolve { fulfilled } => self.resolve(fulfilled),
            Measure::Record { message, finding } => self.record(message, finding),
            Measure::WriteOff { .. } => {
                let is_stray =
                    |saga: &Saga, charge: &Payment| saga.state().has_ended() || saga.call_of(charge.id).is_none();
                self.write_off(is_stray).then_some(()).ok_or(Refusal::NothingOwed)
            }
        }
    }

    fn require_approval(&self, what: &'static str) -> Result<(), Refusal> {
        if self.is_approved { Ok(()) } else { Err(Refusal::NeedsApproval(what)) }
    }

    /// Says whether anything was owed.
    fn write_off(&mut self, is_chosen: impl Fn(&Saga, &Payment) -> bool) -> bool {
        let chosen = self.saga.paid_charges().filter(|charge| is_chosen(&self.saga, charge));
        let debts = chosen.map(|charge| (charge.id, self.saga.unpromised(charge))).filter(|(_, debt)| *debt > 0);
        let debts: Vec<_> = debts.collect();
        for &(charge, debt) in &debts {
            self.edit_payment(charge, |charge| charge.written_off += debt);
        }
        !debts.is_empty()
    }

    pub(super) fn retry(&mut self, only: Option<MessageId>) -> Result<(), Refusal> {
        if self.saga.state().has_ended() && self.saga.stalled().next().is_none() {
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
        // One that cannot go, such as a failed refund that the undo has left no room for, holds back no other.
        let outcomes = Vec::from_iter(stalled.into_iter().map(|(slot, call)| self.retry_call(slot, call)));
        if is_lapsing || outcomes.contains(&Ok(())) { Ok(()) } else { outcomes.into_iter().collect() }
    }

    fn retry_call(&mut self, slot: Slot, call: Call) -> Result<(), Refusal> {
        if call.state == CallState::Refused && call.round >= LAST_ROUND {
            return Err(Refusal::OutOfRounds);
        }
        let is_ours = self.saga.payment(self.saga.message_id(slot)).is_none_or(|own| own.origin == Origin::Desk);
        if call.state != CallState::Refused && !is_ours {
            return Err(Refusal::NothingToRetry);
        }
        if let Some(refund) = self.saga.progress.refund(slot).filter(|_| call.state == CallState::Refused) {
            self.check_room(refund.charge, refund.amount)?;
        }
        // An action whose earlier holds have lapsed comes back from the outbox unsent, and is parked.
        match call.state {
            CallState::Refused => self.send(slot),
            _ => self.resend(slot, 0),
        }
        Ok(())
    }

    pub(super) fn compensate(&mut self) -> Result<(), Refusal> {
        match self.saga.progress.course {
            Course::Forward => {}
            _ if self.saga.state().has_ended() => return Err(Refusal::Ended),
            _ => return Err(Refusal::AlreadyCompensating),
        }
        let may_return_money = self.saga.unread_adoption().is_some()
            || self.saga.charges().any(|charge| self.saga.is_in_doubt(charge))
            || self.saga.paid_charges().any(|charge| self.saga.kept(charge) > 0)
            || self.saga.payments.iter().any(is_held);
        if may_return_money && self.saga.is_past_no_return() {
            self.require_approval("Returning money past the point of no return")?;
        }
        self.turn_back(None);
        Ok(())
    }

    pub(super) fn resolve(&mut self, fulfilled: Option<bool>) -> Result<(), Refusal> {
        let payments = &self.saga.payments;
        let has_money = payments.iter().any(is_held) || self.saga.paid_charges().any(|paid| self.saga.kept(paid) > 0);
        let is_owed = self.saga.paid_charges().any(|charge| self.saga.unpromised(charge) > 0);
        let is_forward = self.saga.progress.course == Course::Forward;
        if self.saga.state().has_ended() {
            return Err(Refusal::Ended);
        } else if payments.iter().any(|payment| self.saga.is_in_doubt(payment)) || self.saga.unread_adoption().is_some()
        {
            return Err(Refusal::PaymentInDoubt);
        } else if is_forward && has_money && fulfilled.is_none() {
            return Err(Refusal::SayWhetherFulfilled);
        } else if !is_forward && fulfilled == Some(true) {
            return Err(Refusal::CancelledNotFulfilled);
        } else if is_owed || is_forward && has_money && fulfilled == Some(false) {
            self.require_approval("Resolving with money still owed")?;
        }
        let slots = self.saga.calls().map(|(slot, _)| slot).filter(|slot| !slot.is_refund());
        for slot in slots.filter(|slot| self.is_outstanding(*slot)).collect::<Vec<_>>() {
            self.withdraw(slot);
        }
        self.saga.progress.course = Course::Resolved { fulfilled: fulfilled == Some(true) };
        self.write_off(|_, _| true);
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
        if let Some(refund) = self.saga.payment(message).filter(|payment| payment.kind == PaymentKind::Refund) {
            match (finding, refund.parent_id) {
                // It would free the ceiling for money that may have gone.
                (Finding::NotNeeded, _) if self.saga.is_in_doubt(refund) => return Err(Refusal::PaymentInDoubt),
                (Finding::Done, _) if refund.is_final => return Err(Refusal::FailedForGood),
                (Finding::Done, Some(charge)) if call.state == CallState::Refused => {
                    self.check_room(charge, refund.money.amount)?;
                }
                _ => {}
            }
        }
        self.needing_approval(slot, call, finding).map_or(Ok(()), |what| self.require_approval(what))?;
        self.settled_as = finding.into();
        match finding {
            Finding::Done => self.finish(slot, Call { by_hand: true, ..call }, Reference::None),
            Finding::NotDone => self.move_to(slot, CallState::Refused),
            Finding::NotNeeded => {
                self.write_off_refund(slot);
                self.move_to(slot, CallState::Waived);
            }
        }
        // A person can be wrong, so whatever was sent is still undone.
        self.edit(slot, |recorded| {
            recorded.by_hand = true;
            recorded.doubted |= call.state.is_open() && call.sent_at.is_some();
        });
        Ok(())
    }

    fn write_off_refund(&mut self, slot: Slot) {
        let refund = self.saga.payment(self.saga.message_id(slot)).filter(|own| own.kind == PaymentKind::Refund);
        let Some(charge) = refund.and_then(|refund| self.saga.payment(refund.parent_id?)) else { return };
        let amount = self.saga.progress.refund(slot).map_or(self.saga.unpromised(charge), |refund| refund.amount);
        // Of an earned charge nothing is owed once the refund is dropped, and a later cancellation returns it all.
        if !self.saga.has_earned(charge) {
            self.edit_payment(charge.id, |charge| charge.written_off += amount);
        }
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

fn is_held(hold: &Payment) -> bool {
    hold.kind == PaymentKind::Hold && hold.state == PaymentState::Succeeded
}
