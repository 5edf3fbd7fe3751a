//! What each pair comes to: agreed, in flight, safe to mend, or a difference.

use super::pairing::Pair;
use super::{Findings, Group, Ours, Scope, Theirs};
use crate::money::Money;
use crate::payment::{PaymentKind, PaymentState};
use crate::reconciliation::DifferenceKind::{self, *};
use crate::reconciliation::Sides;

pub struct Judge<'a> {
    pub group: &'a Group,
    pub pairs: &'a [Pair<'a>],
    pub scope: &'a Scope,
    pub findings: &'a mut Findings,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Verdict {
    Agreed,
    InFlight,
    Mend,
    /// A stray charge and its refund, which cancel out at the provider.
    PutRight,
    Differs(DifferenceKind),
    /// The provider's record does not speak for it.
    OutOfScope,
}

impl Judge<'_> {
    pub fn judge(&mut self) {
        for pair in self.pairs {
            let (kind, verdict) = match (pair.theirs, pair.ours) {
                (Some(line), Some(own)) => (line.kind, self.both(line, own, pair.is_sure)),
                (Some(line), None) => (line.kind, self.only_theirs(line)),
                (None, Some(own)) => (own.kind, self.only_ours(own)),
                (None, None) => continue,
            };
            let is_stray = matches!(verdict, Verdict::Differs(NoOrder | ChargedTwice | MoneyKept | RefundOnlyTheirs));
            let verdict = if is_stray && pair.theirs.is_some_and(|line| self.is_put_right(line)) {
                Verdict::PutRight
            } else {
                verdict
            };
            let theirs = pair.theirs.filter(|line| line.is_paid()).map(|line| taken(line, pair.ours));
            let ours = pair.ours.filter(|own| own.is_paid()).map(|own| own.money);
            self.conclude(*pair, kind, verdict, theirs, ours);
            if let (PaymentKind::Charge, Verdict::Agreed, Some((line, own))) =
                (kind, verdict, pair.theirs.zip(pair.ours))
                && own.is_paid()
            {
                self.judge_returns(*pair, line, own);
            }
        }
    }

    fn both(&self, line: &Theirs, own: &Ours, is_sure: bool) -> Verdict {
        let is_charge = own.kind == PaymentKind::Charge;
        let has_failed = |state| matches!(state, PaymentState::Failed | PaymentState::Cancelled);
        let is_a_payment = is_charge || own.kind == PaymentKind::Refund;
        if is_a_payment && line.is_paid() && own.state.may_have_moved_money() && taken(line, Some(own)) != own.money {
            Verdict::Differs(AmountDiffers)
        } else if line.state == own.state || has_failed(line.state) && has_failed(own.state) {
            Verdict::Agreed
        } else if self.scope.is_live && line.state.is_open() && own.kind == PaymentKind::Refund && has_failed(own.state)
        {
            Verdict::Mend
        } else if line.state.is_open() && own.kind != PaymentKind::Dispute {
            Verdict::InFlight
        } else if own.state.is_open() {
            // A file may be from before a retry, so only its word that money has moved is acted on.
            if is_sure && (line.is_paid() || self.scope.is_live) { Verdict::Mend } else { Verdict::InFlight }
        } else if !self.scope.could_know(own) && !line.is_paid() {
            Verdict::InFlight
        } else if self.scope.is_live && (line.is_paid() || !is_charge) {
            Verdict::Mend
        } else {
            match (is_charge, line.is_paid()) {
                (true, true) => Verdict::Differs(MoneyKept),
                (true, false) => Verdict::Differs(NoCharge),
                // A refund can fail after the file was made.
                (false, true) if !self.scope.could_know(own) => Verdict::InFlight,
                (false, true) => Verdict::Differs(RefundOnlyTheirs),
                (false, false) => Verdict::Differs(RefundOnlyOurs),
            }
        }
    }

    fn only_theirs(&self, line: &Theirs) -> Verdict {
        let charges = || self.pairs.iter().filter(|pair| pair.ours.is_some_and(|own| own.kind == PaymentKind::Charge));
        let is_charged =
            charges().any(|pair| pair.ours.is_some_and(Ours::is_paid) || pair.theirs.is_some_and(Theirs::is_paid));
        let ours = &self.group.ours;
        let is_cancelled = !ours.is_empty() && !ours.iter().any(|own| own.state.may_have_moved_money());
        match line.kind {
            _ if self.scope.is_live && self.parent_of(line).is_some() => Verdict::Mend,
            _ if self.group.is_awaited || line.state.is_open() => Verdict::InFlight,
            _ if !line.is_paid() => Verdict::Agreed,
            PaymentKind::Hold | PaymentKind::Dispute => Verdict::OutOfScope,
            PaymentKind::Refund => Verdict::Differs(RefundOnlyTheirs),
            PaymentKind::Charge if is_charged => Verdict::Differs(ChargedTwice),
            PaymentKind::Charge if is_cancelled => Verdict::Differs(MoneyKept),
            PaymentKind::Charge => Verdict::Differs(NoOrder),
        }
    }

    /// Whether the line is a charge that we do not count and that has all gone back, or is a refund of one.
    fn is_put_right(&self, line: &Theirs) -> bool {
        let refunds = |refund: &Theirs, charge: &Theirs| {
            let named = refund.charge_reference.as_ref().or(refund.reference.as_ref());
            refund.kind == PaymentKind::Refund
                && named.is_some()
                && [&charge.reference, &charge.alias].iter().any(|own| own.as_ref() == named)
        };
        let strays =
            self.pairs.iter().filter(|pair| !pair.ours.is_some_and(Ours::is_paid)).filter_map(|pair| pair.theirs);
        let mut charges =
            strays.filter(|charge| charge.kind == PaymentKind::Charge && (*charge == line || refunds(line, charge)));
        charges.any(|charge| {
            let returned = self.group.theirs.iter().filter(|refund| refund.is_paid() && refunds(refund, charge));
            returned.map(|refund| refund.money.amount).sum::<i64>().max(charge.refunded.unwrap_or(0))
                >= charge.money.amount
        })
    }

    /// The hold that the line captures, or the charge that it returns money of.
    pub(super) fn parent_of(&self, line: &Theirs) -> Option<&Ours> {
        self.group.ours.iter().find(|own| match line.kind {
            PaymentKind::Hold => false,
            PaymentKind::Charge => own.kind == PaymentKind::Hold && own.goes_by(&line.reference),
            _ => own.kind == PaymentKind::Charge && own.goes_by(&line.charge_reference),
        })
    }

    fn only_ours(&self, own: &Ours) -> Verdict {
        match own.kind {
            _ if !own.is_paid() || !self.scope.covers(own) => Verdict::OutOfScope,
            PaymentKind::Charge => Verdict::Differs(NoCharge),
            _ => Verdict::Differs(RefundOnlyOurs),
        }
    }

    /// For a charge that both sides have: what has gone back of it, and what should have.
    fn judge_returns(&mut self, pair: Pair, line: &Theirs, charge: &Ours) {
        let refunds =
            || self.group.ours.iter().filter(|own| own.parent_id == Some(charge.id) && own.kind == PaymentKind::Refund);
        let sum = |counts: &dyn Fn(&Ours) -> bool| {
            refunds().filter(|own| counts(own)).map(|own| own.money.amount).sum::<i64>()
        };
        let (paid, mut is_explained) = (sum(&Ours::is_paid), false);
        if let Some(refunded) = line.refunded.map(|refunded| refunded - (line.money.amount - charge.money.amount)) {
            let least = sum(&|own| own.is_paid() && self.scope.could_know(own));
            let most = sum(&|own| {
                own.state.may_have_moved_money() || own.state == PaymentState::Failed && !self.scope.could_know(own)
            });
            let verdict = match refunded {
                _ if refunded == paid => Verdict::Agreed,
                _ if refunded > most => Verdict::Differs(RefundOnlyTheirs),
                _ if refunded < least => Verdict::Differs(RefundOnlyOurs),
                _ => Verdict::InFlight,
            };
            let side = |amount| (refunded > 0 || paid > 0).then(|| charge.money.with_amount(amount));
            self.conclude(pair, PaymentKind::Refund, verdict, side(refunded), side(paid));
            is_explained = refunded > paid;
        }
        let is_unmatched_refund = |pair: &Pair| {
            pair.theirs.is_some_and(|line| line.kind.returns_money() && line.state.may_have_moved_money())
                && !pair.ours.is_some_and(Ours::is_paid)
        };
        let is_on_its_way = self.group.ours.iter().any(|own| own.parent_id == Some(charge.id) && own.state.is_open());
        let has_failed = refunds().any(|own| own.state == PaymentState::Failed);
        // With no refund yet, the saga may still be undoing its later steps.
        if charge.owed > 0
            && has_failed
            && !is_on_its_way
            && !is_explained
            && !self.pairs.iter().any(is_unmatched_refund)
        {
            let title = format!(
                "{} is owed to the customer, and {} shows no refund of it",
                charge.money.with_amount(charge.owed),
                self.scope.provider
            );
            self.report(pair, MoneyKept, charge.money, Sides { theirs: 0, ours: charge.owed }, title);
        }
    }
}

/// An export may show a part capture as the whole hold, with the rest refunded.
pub(super) fn taken(line: &Theirs, own: Option<&Ours>) -> Money {
    let capture = own.filter(|own| own.kind == PaymentKind::Charge && own.parent_id.is_some());
    let is_part = |own: &&Ours| {
        own.money.currency == line.money.currency
            && (0..=line.refunded.unwrap_or(0)).contains(&(line.money.amount - own.money.amount))
    };
    capture.filter(is_part).map_or(line.money, |own| own.money)
}
