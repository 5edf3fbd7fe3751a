//! Amounts on the wire. For a few currencies Stripe's unit is not ISO 4217's.

use crate::money::{Currency, Money};
use crate::{Problem, Result};

enum Unit {
    Same,
    /// The currency has no decimals, and Stripe wants two.
    Hundredth,
    /// The currency has two decimals, and Stripe wants none.
    Whole,
    /// The currency has three decimals, and the last must be zero.
    InTens,
}

fn unit(currency: Currency) -> Unit {
    match currency.as_ref() {
        "ISK" | "UGX" => Unit::Hundredth,
        "MGA" => Unit::Whole,
        "BHD" | "JOD" | "KWD" | "OMR" | "TND" => Unit::InTens,
        _ => Unit::Same,
    }
}

/// An amount that Stripe cannot take exactly is refused, never rounded.
pub fn to_wire(money: Money) -> Result<i64> {
    let in_steps_of = |step: i64| {
        let detail = || format!("Stripe cannot move {money}: it takes multiples of {} only.", money.with_amount(step));
        if money.amount % step == 0 { Ok(money.amount) } else { Err(Problem::invalid("amount", detail())) }
    };
    match unit(money.currency) {
        Unit::Same => Ok(money.amount),
        Unit::Hundredth => Ok(money.amount.saturating_mul(100)),
        Unit::Whole => Ok(in_steps_of(100)? / 100),
        Unit::InTens => in_steps_of(10),
    }
}

pub fn from_wire(amount: i64, currency: Currency) -> Money {
    let amount = match unit(currency) {
        Unit::Same | Unit::InTens => amount,
        Unit::Hundredth => amount / 100,
        Unit::Whole => amount.saturating_mul(100),
    };
    Money { amount, currency }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_exception_goes_to_the_wire_and_back() {
        let cases = [
            ("EUR", 1250, Some(1250)),
            ("JPY", 5000, Some(5000)),
            ("UGX", 5000, Some(500_000)),
            ("ISK", 5000, Some(500_000)),
            ("MGA", 500_000, Some(5000)),
            ("MGA", 500_020, None),
            ("KWD", 5120, Some(5120)),
            ("KWD", 5124, None),
        ];
        for (code, amount, wire) in cases {
            let money = Money { amount, currency: code.parse().unwrap() };
            assert_eq!(to_wire(money).ok(), wire, "{money}");
            assert!(wire.is_none_or(|wire| from_wire(wire, money.currency) == money), "{money}");
        }
    }
}
