//! A ledger's charge: one that someone else has made, as their books and the provider tell of it.

use super::{Decision, Effect, Input, Reception, Refusal};
use crate::approval::Measure;
use crate::case::CaseKind;
use crate::message::MessageId;
use crate::money::Money;
use crate::payment::{Observation, Origin, Particulars, Payment, PaymentKind, PaymentState};
use crate::saga::{Call, CallState, Direction, Ledger, Slot};
use crate::source::Key;
use crate::source::states::Paying;
use crate::timeline::Event;

#[derive(Clone, Debug, PartialEq)]
pub struct Listed {
    /// `None` for the provider's own word.
    pub row: Option<Key>,
    pub is_refund: bool,
    pub state: Paying,
    pub money: Money,
    pub reference: Option<String>,
    /// For a refund, the key that the desk asked for it with.
    pub message: Option<MessageId>,
    /// For a charge, its running total of refunds.
    pub refunded: Option<i64>,
    pub particulars: Particulars,
}

/// Nothing but its refunds is the desk's to send, answer or settle.
pub(super) fn concerns_a_ledger(input: &Input) -> bool {
    match input {
        Input::Answered(message, _)
        | Input::Delivery(message, _)
        | Input::Record(message, _)
        | Input::Approved(_, Measure::Record { message, .. }) => {
            Slot::and_round_of(*message).is_some_and(|(slot, _)| slot.is_refund())
        }
        Input::Approved(_, measure) => matches!(measure, Measure::Refund { .. } | Measure::RefundElsewhere { .. }),
        Input::RefundAfresh { .. }
        | Input::Tick
        | Input::Retry(_)
        | Input::Observed(_)
        | Input::Listed(_)
        | Input::Unlisted => true,
        _ => false,
    }
}

impl Decision {
    pub(super) fn take_listed(&mut self, listed: Listed) -> Result<(), Refusal> {
        match listed.row.clone().filter(|_| listed.is_refund) {
            Some(row) => self.take_listed_refund(row.0, listed)?,
            None => self.take_listed_charge(listed),
        }
        self.keep_to_running_total(0)
    }

    fn take_listed_charge(&mut self, listed: Listed) {
        let (hold, charge) = (Direction::Action.of(Ledger::HOLD), Direction::Action.of(Ledger::CHARGE));
        let is_paid = self.saga.paid_charges().next().is_some();
        if let Some(ledger) = self.saga.ledger_mut() {
            let stated = listed.refunded_in_all().unwrap_or(ledger.refunded);
            // Several attempts may share a reference, and none says anything against the one that has succeeded.
            if is_paid && listed.row.is_some() && ledger.their_key.is_some() && listed.row != ledger.their_key {
                ledger.refunded = ledger.refunded.max(stated);
                return;
            }
            ledger.is_unlisted &= listed.row.is_none();
            (ledger.refunded, ledger.their_key) = (stated, listed.row.clone().or(ledger.their_key.take()));
        }
        // The provider has spoken, or the books have only moved on from a charge that was paid and returned.
        let known = self.saga.payment(self.saga.message_id(charge));
        if known.is_some_and(|known| known.is_final || self.saga.room(known) < known.money.amount) {
            return;
        }
        let was_only_held = self.saga.call(hold).is_some() && self.saga.call(charge).is_none();
        self.saga.progress.steps[Ledger::HOLD].has_expired = matches!(listed.state, Paying::Cancelled | Paying::Failed);
        if listed.state == Paying::Held {
            self.edit(charge, |call| call.state = CallState::Withdrawn);
            self.restate(hold, &listed);
        } else if !was_only_held || listed.state != Paying::Cancelled {
            self.restate(charge, &listed);
        }
    }

    /// Makes a payment that the desk did not send what it is said to be.
    pub(super) fn restate(&mut self, slot: Slot, listed: &Listed) {
        if self.saga.call(slot).is_none() {
            self.take_on(slot, Origin::Observed);
        }
        let state = match listed.state {
            Paying::Pending | Paying::Unknown => CallState::Accepted,
            Paying::Held | Paying::Succeeded | Paying::Refunded => CallState::Done,
            _ if slot.is_refund() => CallState::Refused,
            Paying::Failed => CallState::Refused,
            Paying::Cancelled => CallState::Withdrawn,
        };
        self.edit(slot, |call| *call = Call { state, doubted: listed.state == Paying::Unknown, ..*call });
        let id = self.saga.message_id(slot);
        let reference = listed.reference.clone().filter(|reference| !self.has_other_with(id, reference));
        self.edit_payment(id, |payment| {
            payment.money = listed.money;
            payment.reference = reference.or(payment.reference.take());
            payment.particulars = std::mem::take(&mut payment.particulars).updated(listed.particulars.clone());
        });
        self.update_payments();
    }

    /// A reference is unique among payments of one kind.
    pub(super) fn has_other_with(&self, id: MessageId, reference: &str) -> bool {
        let kind = self.saga.payment(id).map(|payment| payment.kind);
        let is_twin = |other: &Payment| other.id != id && Some(other.kind) == kind && other.goes_by(reference);
        self.saga.payments.iter().any(is_twin)
    }

    /// The provider's word on the hold or the charge, which outranks the source's.
    pub(super) fn observe_listed_charge(&mut self, seen: Observation) {
        let (step, state) = match (seen.kind, seen.state) {
            (PaymentKind::Hold, PaymentState::Succeeded) => (Ledger::HOLD, Paying::Held),
            (PaymentKind::Hold, PaymentState::Cancelled) => (Ledger::HOLD, Paying::Cancelled),
            (PaymentKind::Charge, PaymentState::Succeeded) => (Ledger::CHARGE, Paying::Succeeded),
            (PaymentKind::Charge, PaymentState::Failed) => (Ledger::CHARGE, Paying::Failed),
            (PaymentKind::Charge, PaymentState::Cancelled) => (Ledger::CHARGE, Paying::Cancelled),
            _ => return,
        };
        let slot = Direction::Action.of(step);
        let id = self.saga.message_id(slot);
        let state_of = |decision: &Self| decision.saga.payment(id).map(|payment| payment.state);
        let (before, reference) = (state_of(self), Some(seen.reference).filter(|name| *name != id.to_string()));
        let particulars = seen.particulars.clone();
        self.take_listed_charge(Listed { reference: reference.clone(), particulars, ..Listed::of(state, seen.money) });
        self.update_payments();
        self.edit_payment(id, |payment| {
            // Its refunds and disputes are told of under the provider's name for it.
            let earlier = reference.and_then(|reference| payment.reference.replace(reference));
            let alias = seen.particulars.alias.or(earlier.filter(|earlier| !payment.goes_by(earlier)));
            payment.particulars.alias = alias.or(payment.particulars.alias.take());
            payment.is_final |= seen.is_final && payment.state == seen.state;
        });
        let Some(after) = state_of(self).filter(|after| Some(*after) != before) else { return };
        self.reception = Reception::Counted;
        self.effects.push(Effect::Entry(Some(id), Event::Observed { state: after, why: seen.why }));
        let listing = self.saga.ledger().filter(|ledger| ledger.their_key.is_some());
        if let (Some(ledger), Some(PaymentState::Failed | PaymentState::Cancelled)) = (listing, before)
            && after == PaymentState::Succeeded
        {
            let title = format!("The provider took {}, which {} has as not taken", seen.money, ledger.source);
            self.effects.push(Effect::OpenCase { step, kind: CaseKind::Conflict, title });
        }
    }
}

impl Listed {
    pub fn refunded_in_all(&self) -> Option<i64> {
        (self.state == Paying::Refunded).then_some(self.money.amount).or(self.refunded)
    }

    pub fn of(state: Paying, money: Money) -> Self {
        let particulars = Particulars::default();
        Self { row: None, is_refund: false, state, money, reference: None, message: None, refunded: None, particulars }
    }
}
