//! A ledger's refunds. The same one can be heard of from a source's books, from an event, from the provider and from
//! the desk's own call, and must count once.

use super::{Answer, Decision, Listed, Reference, Refusal};
use crate::message::MessageId;
use crate::money::Money;
use crate::payment::{Origin, Payment, PaymentKind};
use crate::saga::{CallState, Refund, Slot};
use crate::source::states::Paying;

/// Names the refund that stands for whatever a running total holds beyond the refunds that are known one by one.
const REMAINDER: &str = "";
/// Begins what stands for a row, where it is an event that tells of a refund.
pub const HEARD: char = '\u{2}';

impl Decision {
    pub(super) fn take_listed_refund(&mut self, row: String, listed: Listed) -> Result<(), Refusal> {
        let charge = self.saga.paid_charges().find(|charge| charge.money.currency == listed.money.currency);
        let (charge, counts) = (charge.ok_or(Refusal::NoSuchCharge)?.id, counts(listed.state));
        if self.is_left_to_the_books(&row, &listed) {
            return Ok(());
        }
        let (own, named) = (self.listed_as(&row), self.named_by(&row, &listed));
        let lookalike = || {
            let mut alike = self.refunds_like(listed.money, listed.reference.as_deref()).filter(|_| counts);
            alike.find(|slot| {
                self.saga
                    .progress
                    .refund(*slot)
                    .is_some_and(|refund| refund.listed_as.as_deref().is_none_or(|row| row == REMAINDER))
            })
        };
        let Some(slot) = own.or(named).or_else(lookalike) else { return self.add_listed_refund(charge, row, &listed) };
        let (id, is_sure) = (self.saga.message_id(slot), named == Some(slot));
        let Some((origin, is_final)) = self.saga.payment(id).map(|refund| (refund.origin, refund.is_final)) else {
            return Ok(());
        };
        let refund = self.saga.progress.refund_mut(slot);
        let displaced = refund.listed_as.replace(row.clone()).filter(|other| *other != row).zip(refund.guessed_from);
        refund.guessed_from = (origin == Origin::Desk && !is_sure).then_some(listed.state);
        match origin {
            Origin::Observed if !is_final => self.restate_refund(slot, &listed),
            // Only a row that names it may settle a refund of ours.
            Origin::Desk if is_sure && listed.state == Paying::Succeeded => {
                let reference = listed.reference.filter(|reference| !self.has_other_with(id, reference));
                self.answer_for(id, Answer::Done(reference.map_or(Reference::None, Reference::New)))?;
            }
            Origin::Desk if is_sure && !counts => self.answer_for(id, Answer::Refused)?,
            _ => {}
        }
        match displaced {
            Some((other, state)) => self.add_listed_refund(charge, other, &Listed::of(state, listed.money)),
            None => Ok(()),
        }
    }

    /// Pairs an event's refund with a source's row for it, whichever comes first. From then on the row speaks for it.
    fn is_left_to_the_books(&mut self, row: &str, listed: &Listed) -> bool {
        let (is_heard, progress) = (row.starts_with(HEARD), &self.saga.progress);
        if progress.refunds.iter().any(|refund| refund.heard_as.as_deref() == Some(row)) {
            return true;
        }
        let is_the_others = |slot: &Slot| {
            let unpaired = progress.refund(*slot).filter(|refund| refund.heard_as.is_none());
            let holder = unpaired.and_then(|refund| refund.listed_as.as_deref());
            holder.is_some_and(|holder| holder != REMAINDER && holder.starts_with(HEARD) != is_heard)
        };
        let is_named = |own: &&Payment| {
            let has_reference = listed.reference.as_ref().is_some_and(|name| own.goes_by(name));
            own.money == listed.money && (has_reference || Some(own.id) == listed.message)
        };
        let named = self.refund_payments().filter(is_named).filter_map(|own| Some(self.saga.call_of(own.id)?.0));
        let alike = self.refunds_like(listed.money, listed.reference.as_deref()).filter(|_| counts(listed.state));
        let twin = named.chain(alike).find(is_the_others).filter(|_| self.listed_as(row).is_none());
        let Some(refund) = twin.map(|slot| self.saga.progress.refund_mut(slot)) else { return false };
        refund.heard_as = if is_heard { Some(row.to_owned()) } else { refund.listed_as.replace(row.to_owned()) };
        is_heard
    }

    /// Books may give several refunds one reference, so a refund that another row has by right is not this row's.
    fn named_by(&self, row: &str, listed: &Listed) -> Option<Slot> {
        self.refund_payments().find_map(|payment| {
            let (slot, _) = self.saga.call_of(payment.id)?;
            let refund = self.saga.progress.refund(slot)?;
            let is_free =
                refund.guessed_from.is_some() || refund.listed_as.as_deref().is_none_or(|holder| holder == row);
            let has_reference = listed.reference.as_ref().is_some_and(|name| payment.goes_by(name));
            // Their second try at a refund of ours carries the same key as the first.
            let is_named = match Some(payment.id) == listed.message {
                true => is_free || counts(listed.state),
                false => is_free && has_reference && payment.money == listed.money,
            };
            is_named.then_some(slot)
        })
    }

    fn add_listed_refund(&mut self, charge: MessageId, row: String, listed: &Listed) -> Result<(), Refusal> {
        let slot =
            self.add_refund(Refund { listed_as: Some(row), ..Refund::new(charge, listed.money.amount, None) })?;
        let offered = if counts(listed.state) { listed.money.amount } else { 0 };
        self.saga.progress.refund_mut(slot).stands_in_for = self.pay_off_failed_refunds(charge, offered);
        self.restate_refund(slot, listed);
        self.keep_to_running_total(offered)
    }

    /// That their refund has failed makes nothing owed but what it stood in for.
    fn restate_refund(&mut self, slot: Slot, listed: &Listed) {
        self.restate(slot, listed);
        let refund = self.saga.progress.refund_mut(slot);
        refund.amount = if counts(listed.state) { listed.money.amount } else { refund.stands_in_for };
    }

    /// A row that was taken for a refund of ours which has since been refused is a refund of its own.
    pub(super) fn give_up_wrong_guesses(&mut self) -> Result<(), Refusal> {
        for slot in self.saga.progress.refund_slots() {
            let money = self.saga.payment(self.saga.message_id(slot)).map(|refund| refund.money);
            let refund = self.saga.progress.refund_mut(slot);
            let (charge, is_refused) =
                (refund.charge, refund.call.is_some_and(|call| call.state == CallState::Refused));
            if let Some((state, money)) = refund.guessed_from.take_if(|_| is_refused).zip(money)
                && let Some(row) = refund.listed_as.take()
            {
                self.add_listed_refund(charge, row, &Listed::of(state, money))?;
            }
        }
        Ok(())
    }

    fn refund_payments(&self) -> impl Iterator<Item = &Payment> {
        self.saga.payments.iter().filter(|payment| payment.kind == PaymentKind::Refund)
    }

    fn listed_as(&self, row: &str) -> Option<Slot> {
        let progress = &self.saga.progress;
        progress
            .refund_slots()
            .find(|slot| progress.refund(*slot).is_some_and(|own| own.listed_as.as_deref() == Some(row)))
    }

    /// The refunds of this amount that could go by this reference too. Two references that begin alike come
    /// from one system, and so name two refunds.
    pub(super) fn refunds_like(&self, money: Money, reference: Option<&str>) -> impl Iterator<Item = Slot> {
        let family = |reference: &str| {
            reference.split_once(['_', '-']).map(|(start, _)| start.to_owned()).filter(|start| start.len() < 8)
        };
        let could_be = move |refund: &&Payment| {
            let own = refund.reference.as_deref().filter(|_| refund.has_own_reference());
            refund.money == money
                && refund.state.may_have_moved_money()
                && own.zip(reference).is_none_or(|(own, other)| family(own) != family(other))
        };
        let calls = self.refund_payments().filter(could_be).filter_map(|refund| self.saga.call_of(refund.id));
        calls.filter(|(_, call)| call.sent_at.is_some()).map(|(slot, _)| slot)
    }

    /// Once the provider has named it, it is a refund like any other.
    pub(super) fn note_named(&mut self, refund: MessageId) {
        if let Some(slot) = self.listed_as(REMAINDER).filter(|slot| self.saga.message_id(*slot) == refund) {
            self.saga.progress.refund_mut(slot).listed_as = None;
        }
    }

    /// What has gone back is at least the source's running total. `explained` is the amount of a refund that has
    /// just become known by itself, which the total may have held already.
    pub(super) fn keep_to_running_total(&mut self, explained: i64) -> Result<(), Refusal> {
        let (Some(ledger), Some(charge)) = (self.saga.ledger(), self.saga.paid_charges().next()) else { return Ok(()) };
        let (total, charge, slot) = (ledger.refunded, charge.clone(), self.listed_as(REMAINDER));
        let counted = self.refund_payments().filter(|refund| refund.state.may_have_moved_money());
        let (remainder, others): (Vec<_>, Vec<_>) =
            counted.partition(|refund| Some(refund.id) == slot.map(|slot| self.saga.message_id(slot)));
        let sum = |refunds: Vec<&Payment>| refunds.iter().map(|refund| refund.money.amount).sum::<i64>();
        let before = sum(remainder);
        // It must not shrink for a refund of ours that the total does not hold yet.
        let amount = (before - explained).max(total - sum(others)).clamp(0, total);
        if amount == before {
            return Ok(());
        }
        let new = Refund { listed_as: Some(REMAINDER.to_owned()), ..Refund::new(charge.id, amount, None) };
        let slot = slot.map_or_else(|| self.add_refund(new), Ok)?;
        self.pay_off_failed_refunds(charge.id, (amount - before).max(0));
        self.saga.progress.refund_mut(slot).amount = amount;
        if amount == 0 {
            self.waive(slot);
            return Ok(());
        }
        self.restate(slot, &Listed::of(Paying::Succeeded, charge.money.with_amount(amount)));
        Ok(())
    }
}

fn counts(state: Paying) -> bool {
    !matches!(state, Paying::Failed | Paying::Cancelled)
}
