//! What can be read off a saga's payments.

use super::{Call, CallState, Course, Direction, Refund, Saga, Slot, StepKind};
use crate::DateTime;
use crate::approval::{RequestId, RequestState};
use crate::message::MessageId;
use crate::payment::{Payment, PaymentKind, PaymentState};
use chrono::TimeDelta;

/// How long before its expiry a hold needs attention, or a quarter of its life if that is less.
const EXPIRY_NOTICE: TimeDelta = TimeDelta::days(1);

impl Saga {
    pub fn charges(&self) -> impl Iterator<Item = &Payment> {
        self.payments.iter().filter(|payment| payment.kind == PaymentKind::Charge)
    }

    pub fn paid_charges(&self) -> impl Iterator<Item = &Payment> {
        self.charges().filter(|charge| charge.state == PaymentState::Succeeded)
    }

    /// Of its refunds and disputes.
    fn sum_against(&self, charge: &Payment, counts: impl Fn(PaymentState) -> bool) -> i64 {
        let own = self.payments.iter().filter(|payment| payment.parent_id == Some(charge.id) && counts(payment.state));
        own.map(|payment| payment.money.amount).sum()
    }

    /// What is left under the charge's ceiling.
    pub fn room(&self, charge: &Payment) -> i64 {
        charge.money.amount - self.sum_against(charge, PaymentState::may_have_moved_money)
    }

    /// What is not known to have gone back. Below zero, the customer has had too much.
    pub fn kept(&self, charge: &Payment) -> i64 {
        charge.money.amount - self.sum_against(charge, |state| state == PaymentState::Succeeded)
    }

    /// A charge from an earlier round is one too many, however the order ends.
    pub fn has_earned(&self, charge: &Payment) -> bool {
        matches!(self.progress.course, Course::Forward | Course::Resolved { fulfilled: true })
            && self.call_of(charge.id).is_some()
    }

    /// The charge's refunds, undo aside, whose call is in a state that counts.
    pub fn refunds(
        &self,
        charge: MessageId,
        counts: impl Fn(CallState) -> bool,
    ) -> impl Iterator<Item = (Slot, &Refund)> {
        let all = self.progress.refund_slots().zip(&self.progress.refunds);
        all.filter(move |(_, refund)| refund.charge == charge && refund.call.is_some_and(|call| counts(call.state)))
    }

    pub fn failed_refunds(&self, charge: &Payment) -> i64 {
        self.refunds(charge.id, |state| state == CallState::Refused).map(|(_, refund)| refund.amount).sum()
    }

    fn promised(&self, charge: &Payment) -> i64 {
        self.refunds(charge.id, |state| !state.is_complete()).map(|(_, refund)| refund.amount).sum()
    }

    pub fn owed(&self, charge: &Payment) -> i64 {
        if charge.state != PaymentState::Succeeded {
            return 0;
        }
        let kept = self.kept(charge);
        let unearned = if self.has_earned(charge) { 0 } else { kept - charge.written_off };
        unearned.max(self.promised(charge)).min(kept).max(0)
    }

    /// What is owed because the order did not earn it, beyond the refunds that stand on their own.
    pub fn unpromised(&self, charge: &Payment) -> i64 {
        (self.owed(charge) - self.promised(charge)).max(0)
    }

    /// Whether a payment may have reached its provider with no outcome known.
    pub fn is_in_doubt(&self, payment: &Payment) -> bool {
        match payment.state {
            _ if payment.kind == PaymentKind::Dispute => false,
            PaymentState::Pending => self.call_of(payment.id).is_none_or(|(_, call)| call.sent_at.is_some()),
            state => state == PaymentState::Unknown,
        }
    }

    /// The step that is to adopt a payment and has not begun. The customer may have paid already.
    pub fn unread_adoption(&self) -> Option<Slot> {
        let step = self.progress.adopts.as_ref().and_then(|_| self.definition.first_payment())?;
        Some(Direction::Action.of(step)).filter(|slot| self.call(*slot).is_none())
    }

    /// The hold that `step` lies between the placing and the capture of.
    pub fn hold_around(&self, step: usize) -> Option<usize> {
        (0..step).rev().find(|hold| self.definition.capture_of(*hold).is_some_and(|capture| step < capture))
    }

    /// Whether the slot is a hold that was placed and that the saga has still to capture.
    fn awaits_capture(&self, slot: Slot) -> bool {
        let is_captured = |capture: usize| self.progress.steps[capture].action_is(CallState::is_complete);
        self.progress.course == Course::Forward
            && self.is_run_here()
            && slot.direction == Direction::Action
            && matches!(self.step(slot).kind, StepKind::Hold { .. })
            && self.call(slot).is_some_and(|hold| hold.state == CallState::Done)
            && self.definition.capture_of(slot.step).is_some_and(|capture| !is_captured(capture))
    }

    pub(super) fn expiry_warning(&self, slot: Slot) -> Option<DateTime> {
        let hold = self.awaits_capture(slot).then(|| self.payment(self.message_id(slot)))??;
        let expires_at = hold.particulars.expires_at.filter(|_| hold.state == PaymentState::Succeeded)?;
        Some(expires_at - EXPIRY_NOTICE.min((expires_at - hold.created_at) / 4))
    }

    pub fn expiring_holds(&self) -> impl Iterator<Item = Slot> {
        let warned = self.progress.steps.iter().enumerate();
        let warned = warned.filter(|(_, step)| step.has_expired || step.action.is_some_and(|hold| hold.overdue));
        warned.map(|(step, _)| Direction::Action.of(step)).filter(|slot| self.awaits_capture(*slot))
    }

    /// How far each approved request for a refund has come.
    pub fn request_states(&self) -> impl Iterator<Item = (RequestId, RequestState)> {
        let compensation = self.progress.compensation_request.and_then(|request| {
            let undos = self.calls().filter(|(slot, _)| slot.direction == Direction::Undo);
            let mut refunds = undos.filter(|(slot, _)| self.step(*slot).is_charge());
            Some((request, refunds.next()?.1))
        });
        let own = self.progress.refunds.iter().filter_map(|refund| refund.request.zip(refund.call));
        own.chain(compensation).map(|(request, call)| {
            // It may be an earlier round that has paid.
            let has_paid =
                |refund: &Payment| refund.request_id == Some(request) && refund.state == PaymentState::Succeeded;
            (request, if self.payments.iter().any(has_paid) { RequestState::Succeeded } else { request_state(call) })
        })
    }
}

/// When the last of an order's money went back, if it was charged and all has or is on its way.
pub fn refunded_at(sagas: &[&Saga]) -> Option<DateTime> {
    let is_all_back = sagas.iter().all(|saga| saga.paid_charges().all(|charge| saga.room(charge) <= 0));
    let returns = sagas.iter().flat_map(|saga| &saga.payments).filter(|payment| payment.kind.returns_money());
    returns.map(|payment| payment.created_at).max().filter(|_| is_all_back)
}

fn request_state(refund: Call) -> RequestState {
    match refund.state {
        CallState::Done => RequestState::Succeeded,
        CallState::Refused => RequestState::Failed,
        CallState::Waived if !refund.by_hand => RequestState::PaidOtherwise,
        CallState::Waived | CallState::Withdrawn => RequestState::WrittenOff,
        _ if refund.sent_at.is_some() => RequestState::Sent,
        _ => RequestState::Approved,
    }
}
