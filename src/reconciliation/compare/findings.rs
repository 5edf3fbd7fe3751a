//! Puts a verdict among the findings: as a sum, a payment to mend, or a difference in words.

use super::Difference;
use super::Theirs;
use super::judge::{Judge, Verdict, taken};
use super::pairing::Pair;
use crate::money::Money;
use crate::payment::{CLOCK_SLACK, Observation, PaymentKind};
use crate::reconciliation::DifferenceKind::{self, *};
use crate::reconciliation::{Sides, Sum};

impl Judge<'_> {
    pub(super) fn conclude(
        &mut self,
        pair: Pair,
        kind: PaymentKind,
        verdict: Verdict,
        theirs: Option<Money>,
        ours: Option<Money>,
    ) {
        match verdict {
            Verdict::OutOfScope => return,
            Verdict::Mend => self.mend(pair),
            Verdict::Differs(difference) => {
                let Some(money) = ours.or(theirs) else { return };
                let amount = |side: Option<Money>| side.map_or(0, |money| money.amount);
                let ours_if_asked = ours.or(pair.ours.map(|own| own.money).filter(|_| difference == AmountDiffers));
                let title = self.title(difference, pair, theirs, ours_if_asked);
                self.report(pair, difference, money, Sides { theirs: amount(theirs), ours: amount(ours) }, title);
            }
            Verdict::Agreed | Verdict::InFlight | Verdict::PutRight => {}
        }
        if matches!(kind, PaymentKind::Charge | PaymentKind::Refund) && !self.is_old(pair) {
            theirs.into_iter().for_each(|money| self.count(kind, verdict, money, |sides| &mut sides.theirs));
            ours.into_iter().for_each(|money| self.count(kind, verdict, money, |sides| &mut sides.ours));
        }
    }

    /// Older refunds are fetched only to see whether ours have failed.
    fn is_old(&self, pair: Pair) -> bool {
        let start = self.scope.covered.map(|(from, _)| from - CLOCK_SLACK);
        let is_strange =
            |line: &Theirs| line.kind == PaymentKind::Refund && line.at < start && self.parent_of(line).is_none();
        self.scope.is_live && pair.ours.is_none() && pair.theirs.is_some_and(is_strange)
    }

    fn count(&mut self, kind: PaymentKind, verdict: Verdict, money: Money, side: fn(&mut Sides) -> &mut i64) {
        let (sums, currency) = (&mut self.findings.sums, money.currency);
        let place = sums.binary_search_by_key(&(currency.as_ref(), kind), |sum| (sum.currency.as_ref(), sum.kind));
        let place = place.unwrap_or_else(|place| {
            let none = Sides::default();
            sums.insert(
                place,
                Sum { currency, kind, agreed: 0, mended: none, in_flight: none, differing: none, total: none },
            );
            place
        });
        let (sum, mut agreed) = (&mut sums[place], Sides::default());
        let part = match verdict {
            Verdict::Agreed | Verdict::OutOfScope => &mut agreed,
            Verdict::InFlight => &mut sum.in_flight,
            Verdict::Mend | Verdict::PutRight => &mut sum.mended,
            Verdict::Differs(_) => &mut sum.differing,
        };
        for figure in [side(part), side(&mut sum.total)] {
            *figure = figure.saturating_add(money.amount);
        }
        sum.agreed = sum.agreed.saturating_add(agreed.ours);
    }

    fn mend(&mut self, pair: Pair) {
        let Some(line) = pair.theirs else { return };
        let Some(own) = pair.ours.or_else(|| self.parent_of(line)) else { return };
        // A line that was paired by its order may carry its charge's reference, or none.
        let is_its_own = |reference: &&String| {
            self.scope.is_live
                || line.kind != PaymentKind::Refund
                || !self
                    .group
                    .ours
                    .iter()
                    .any(|other| other.id != own.id && other.reference.as_ref() == Some(reference))
        };
        let reference =
            own.reference.as_ref().filter(|_| pair.ours.is_some()).or(line.reference.as_ref().filter(is_its_own));
        let seen = Observation {
            kind: line.kind,
            message: pair.ours.map(|own| own.id),
            reference: reference.cloned().unwrap_or_else(|| own.id.to_string()),
            charge_reference: line.charge_reference.clone(),
            state: line.state,
            why: None,
            is_final: false,
            money: taken(line, pair.ours),
            particulars: Default::default(),
        };
        self.findings.mends.push((own.id.saga_id(), seen));
    }

    fn title(&self, kind: DifferenceKind, pair: Pair, theirs: Option<Money>, ours: Option<Money>) -> String {
        let figure = |side: Option<Money>| side.map_or_else(|| "nothing".to_owned(), |money| money.to_string());
        let (provider, theirs, ours) = (&self.scope.provider, figure(theirs), figure(ours));
        let finding = match kind {
            NoOrder => match (&self.group.order, pair.theirs.and_then(|line| line.named_order.as_ref())) {
                (Some(_), _) => format!("{provider} charged {theirs}, and the order has no such charge"),
                (None, Some(order)) => {
                    format!("{provider} charged {theirs} for order {order}, which the desk does not know")
                }
                (None, None) => format!("{provider} charged {theirs} with no order"),
            },
            NoCharge => format!("The order is on record as charged {ours}, and {provider} shows no such charge"),
            ChargedTwice => format!("The order was charged twice: {provider} shows a further {theirs}"),
            AmountDiffers => format!("{provider} shows {theirs}, and our record shows {ours}"),
            RefundOnlyTheirs | RefundOnlyOurs => {
                format!("{provider} shows {theirs} refunded, and our record shows {ours}")
            }
            MoneyKept => format!("{provider} charged {theirs}, which the order has on record as not charged"),
        };
        let line = pair.theirs.and_then(|line| line.number).map(|number| format!("line {number}"));
        let sources: Vec<_> = reference(pair).into_iter().chain(line).collect();
        if sources.is_empty() { finding } else { format!("{finding} ({})", sources.join(", ")) }
    }

    pub(super) fn report(&mut self, pair: Pair, kind: DifferenceKind, money: Money, amounts: Sides, title: String) {
        let at = pair.theirs.and_then(|line| line.at);
        let reference = reference(pair).or_else(|| pair.theirs?.named_order.clone());
        let subject =
            pair.ours.map(|own| own.id.to_string()).or_else(|| pair.theirs?.alias.clone()).or(reference.clone());
        let is_about_refunds = matches!(kind, RefundOnlyTheirs | RefundOnlyOurs);
        self.findings.differences.push(Difference {
            kind,
            subject: subject.unwrap_or_default(),
            is_in_total: is_about_refunds && pair.ours.is_some_and(|own| own.kind == PaymentKind::Charge),
            is_old: self.is_old(pair),
            order: self.group.order.clone(),
            payment_id: pair.ours.map(|own| own.id),
            reference,
            currency: money.currency,
            amounts,
            title,
            began_at: pair.ours.map(|own| own.began_at).or(at),
            settled_at: pair.ours.and_then(|own| own.settled_at).or(at),
        });
    }
}

fn reference(pair: Pair) -> Option<String> {
    pair.theirs.and_then(|line| line.reference.clone()).or_else(|| pair.ours?.reference.clone())
}
