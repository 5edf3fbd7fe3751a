//! Refunds that are not a step's undo: approved ones, those made elsewhere, and what an undo has left over.

use super::{Decision, Reference, Refusal};
use crate::approval::RequestId;
use crate::message::MessageId;
use crate::payment::{Origin, Payment, PaymentKind};
use crate::saga::{Call, CallState, Course, Direction, MOST_REFUNDS, Refund, Slot};

impl Decision {
    pub(super) fn refund(&mut self, refund: Refund, round: u16) -> Result<(), Refusal> {
        self.check_room(refund.charge, refund.amount)?;
        let slot = self.add_refund(refund)?;
        self.send_as(slot, round);
        Ok(())
    }

    pub(super) fn record_refund_elsewhere(&mut self, refund: Refund, reference: String) -> Result<(), Refusal> {
        self.check_room(refund.charge, refund.amount)?;
        let is_twin = |other: &Payment| other.kind == PaymentKind::Refund && other.goes_by(&reference);
        if self.saga.payments.iter().any(is_twin) {
            return Err(Refusal::ReferenceTaken);
        }
        self.pay_off_failed_refunds(refund.charge, refund.amount);
        let slot = self.add_refund(refund)?;
        self.take_on(slot, Origin::Elsewhere);
        self.finish(slot, Call::new(0, self.now), Reference::None);
        self.edit(slot, |call| call.by_hand = true);
        // Not as its reference, which is unique: one bank transfer may repay several orders.
        self.edit_payment(self.saga.message_id(slot), |refund| {
            (refund.reference, refund.particulars.alias) = (None, Some(reference));
        });
        Ok(())
    }

    pub(super) fn check_room(&self, charge: MessageId, amount: i64) -> Result<(), Refusal> {
        let charge = self.saga.paid_charges().find(|paid| paid.id == charge).ok_or(Refusal::NoSuchCharge)?;
        let room = self.saga.room(charge);
        if amount > room { Err(Refusal::OverCeiling(charge.money.with_amount(room.max(0)))) } else { Ok(()) }
    }

    pub(super) fn add_refund(&mut self, refund: Refund) -> Result<Slot, Refusal> {
        if self.saga.progress.refunds.len() >= MOST_REFUNDS {
            return Err(Refusal::TooManyRefunds);
        }
        self.saga.progress.refunds.push(refund);
        self.saga.progress.refund_slots().next_back().ok_or(Refusal::TooManyRefunds)
    }

    /// Money returned outside the desk goes first to refunds that have failed, so that no retry pays them again.
    /// Says how much of it did.
    pub(super) fn pay_off_failed_refunds(&mut self, charge: MessageId, amount: i64) -> i64 {
        let mut paid = amount;
        for slot in self.failed_refund_slots(charge) {
            let refund = self.saga.progress.refund_mut(slot);
            let part = refund.amount.min(paid);
            (refund.amount, paid) = (refund.amount - part, paid - part);
        }
        amount - paid
    }

    fn failed_refund_slots(&self, charge: MessageId) -> Vec<Slot> {
        self.saga.refunds(charge, |state| state == CallState::Refused).map(|(slot, _)| slot).collect()
    }

    /// A failed refund is no longer owed once the money has gone back in another way.
    pub(super) fn drop_needless_refunds(&mut self) {
        let kept = self.saga.paid_charges().map(|charge| (charge.id, self.saga.kept(charge), charge.written_off));
        for (charge, kept, written_off) in kept.collect::<Vec<_>>() {
            for slot in self.failed_refund_slots(charge) {
                let refund = self.saga.progress.refund_mut(slot);
                refund.amount = refund.amount.min(kept).max(0);
                if refund.amount == 0 {
                    self.waive(slot);
                }
            }
            let undo = self.saga.call_of(charge).map(|(slot, _)| Direction::Undo.of(slot.step));
            let has_failed = |undo: &Slot| self.saga.call(*undo).is_some_and(|undo| undo.state == CallState::Refused);
            if let Some(undo) = undo.filter(has_failed).filter(|_| kept <= written_off) {
                self.waive(undo);
            }
        }
    }

    pub(super) fn waive(&mut self, slot: Slot) {
        self.move_to(slot, CallState::Waived);
        self.edit(slot, |call| call.by_hand = false);
    }

    /// An undo refunds what remains at the time. More remains if a dispute is then won.
    pub(super) fn refund_shortfalls(&mut self) {
        let shortfall = |charge: &Payment| {
            let (slot, _) = self.saga.call_of(charge.id)?;
            self.saga.call(Direction::Undo.of(slot.step)).filter(|undo| undo.state.is_complete())?;
            let amount = self.saga.room(charge) - charge.written_off - self.saga.failed_refunds(charge);
            (amount > 0).then(|| Refund::new(charge.id, amount, None))
        };
        for refund in self.saga.paid_charges().filter_map(shortfall).collect::<Vec<_>>() {
            // With too many refunds it stays owed, which the order and the overview show.
            let _ = self.refund(refund, 0);
        }
    }

    /// Notes on a new refund why it is made, for the register.
    pub(super) fn with_grounds(&self, slot: Slot, refund: Payment) -> Payment {
        let progress = &self.saga.progress;
        let request_id = progress.refund(slot).map_or(progress.compensation_request, |refund| refund.request);
        let is_retry = self.saga.call(slot).is_some_and(|call| call.round > 0);
        let rule = match progress.course {
            _ if request_id.is_some() || refund.origin != Origin::Desk => None,
            _ if slot.is_refund() && is_retry => Some("A refund that had failed was retried".to_owned()),
            _ if slot.is_refund() => Some("Part of a cancelled order's charge was left to return".to_owned()),
            Course::Backward { refused_step: Some(step) } => {
                Some(format!("The order was cancelled because “{}” was refused", self.saga.definition.steps[step].name))
            }
            _ => Some("The order was compensated before its point of no return".to_owned()),
        };
        let evidence = refund.parent_id.and_then(|charge| self.saga.payment(charge)).map(|charge| {
            let (charged, kept, room) = (charge.money, self.saga.kept(charge), self.saga.room(charge));
            let (returned, in_flight) = (charged.with_amount(charged.amount - kept), charged.with_amount(kept - room));
            format!("Charged: {charged}. Returned: {returned}. In flight or disputed: {in_flight}.")
        });
        Payment { request_id, rule, evidence, ..refund }
    }
}

impl Refund {
    pub(super) fn new(charge: MessageId, amount: i64, request: Option<RequestId>) -> Self {
        Self {
            charge,
            amount,
            request,
            stands_in_for: 0,
            heard_as: None,
            listed_as: None,
            guessed_from: None,
            call: None,
        }
    }
}
