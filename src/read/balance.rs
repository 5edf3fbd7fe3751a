//! An order's money, summed from its payments.

use crate::money::{Currency, Totals};
use crate::payment::{PaymentKind, PaymentState};
use crate::saga::Saga;
use crate::view::Balance;

#[derive(Default)]
pub struct Sums {
    /// Those of the sagas that take payments. With none, nothing is known of the order's money.
    currencies: Vec<Currency>,
    pub held: Totals,
    pub captured: Totals,
    pub refunded: Totals,
    pub hold_unknown: Totals,
    pub charge_unknown: Totals,
    pub refund_unknown: Totals,
    pub owed: Totals,
}

impl Sums {
    pub fn of(sagas: &[&Saga]) -> Self {
        let mut sums = Self::default();
        for saga in sagas.iter().filter(|saga| saga.definition.moves_money()) {
            let currency =
                saga.total.map(|total| total.currency).filter(|currency| !sums.currencies.contains(currency));
            sums.currencies.extend(currency);
            for payment in &saga.payments {
                sums.owed.add(payment.money.with_amount(payment.owed));
                let (succeeded, unknown) = match payment.kind {
                    PaymentKind::Hold => (&mut sums.held, &mut sums.hold_unknown),
                    PaymentKind::Charge => (&mut sums.captured, &mut sums.charge_unknown),
                    PaymentKind::Refund => (&mut sums.refunded, &mut sums.refund_unknown),
                };
                if payment.state == PaymentState::Succeeded {
                    succeeded.add(payment.money);
                } else if saga.is_in_doubt(payment) {
                    unknown.add(payment.money);
                }
            }
        }
        sums
    }

    pub fn has_evidence(&self) -> bool {
        !self.currencies.is_empty()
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
                owed: Some(self.owed.of(currency)),
            }
        })
    }
}
