//! An order's money, summed from its payments.

use crate::money::{Currency, Totals};
use crate::payment::{PaymentKind, PaymentState};
use crate::saga::Saga;
use crate::view::Balance;

#[derive(Default)]
pub struct Sums {
    /// Those of the sagas that take payments.
    currencies: Vec<Currency>,
    was_declined: bool,
    pub held: Totals,
    pub captured: Totals,
    pub refunded: Totals,
    pub hold_unknown: Totals,
    pub charge_unknown: Totals,
    pub refund_unknown: Totals,
    /// Unknown ones, and those not sent yet.
    pub refund_in_flight: Totals,
    pub disputed: Totals,
    /// Lost in disputes.
    pub charged_back: Totals,
    pub owed: Totals,
    pub written_off: Totals,
}

impl Sums {
    pub fn of(sagas: &[&Saga]) -> Self {
        let was_declined = |saga: &Saga| saga.run().is_some_and(|(flow, run)| flow.was_declined(run));
        let mut sums = Self { was_declined: sagas.iter().any(|saga| was_declined(saga)), ..Self::default() };
        for saga in sagas.iter().filter(|saga| saga.definition.moves_money() || was_declined(saga)) {
            for money in saga.total.into_iter().chain(saga.payments.iter().map(|payment| payment.money)) {
                if !sums.currencies.contains(&money.currency) {
                    sums.currencies.push(money.currency);
                }
            }
            saga.unread_adoption().and(saga.total).into_iter().for_each(|total| sums.charge_unknown.add(total));
            for payment in &saga.payments {
                sums.written_off.add(payment.money.with_amount(payment.written_off));
                if payment.kind == PaymentKind::Refund && payment.state.is_open() {
                    sums.refund_in_flight.add(payment.money);
                }
                sums.owed.add(payment.money.with_amount(payment.owed));
                let (succeeded, unknown) = match payment.kind {
                    PaymentKind::Hold => (&mut sums.held, &mut sums.hold_unknown),
                    PaymentKind::Charge => (&mut sums.captured, &mut sums.charge_unknown),
                    PaymentKind::Refund => (&mut sums.refunded, &mut sums.refund_unknown),
                    PaymentKind::Dispute => (&mut sums.charged_back, &mut sums.disputed),
                };
                if payment.state == PaymentState::Succeeded {
                    succeeded.add(payment.money);
                } else if saga.is_in_doubt(payment) || payment.kind == PaymentKind::Dispute && payment.state.is_open() {
                    unknown.add(payment.money);
                }
            }
        }
        sums
    }

    /// Without it, nothing is known of the order's money.
    pub fn has_evidence(&self) -> bool {
        !self.currencies.is_empty() || self.was_declined
    }

    pub fn balances(&self) -> impl Iterator<Item = Balance> {
        self.currencies.iter().map(|&currency| {
            let known = |sure: &Totals, unknown: &Totals| {
                Some(sure.of(currency)).filter(|sum| *sum > 0 || unknown.of(currency) == 0)
            };
            Balance {
                currency: Some(currency),
                held: known(&self.held, &self.hold_unknown),
                captured: known(&self.captured, &self.charge_unknown),
                refunded: known(&self.refunded, &self.refund_unknown),
                hold_unknown: Some(self.hold_unknown.of(currency)),
                charge_unknown: Some(self.charge_unknown.of(currency)),
                refund_unknown: Some(self.refund_unknown.of(currency)),
                disputed: Some(self.disputed.of(currency)),
                charged_back: Some(self.charged_back.of(currency)),
                owed: Some(self.owed.of(currency)),
                written_off: Some(self.written_off.of(currency)),
            }
        })
    }
}
