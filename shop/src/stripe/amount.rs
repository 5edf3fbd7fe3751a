//! Stripe's rules for amounts. They differ from ISO 4217 for ISK, MGA and UGX.

use super::reply::Refusal;

const LARGEST_CHARGE: i64 = 99_999_999;
const NO_DECIMALS: [&str; 15] =
    ["bif", "clp", "djf", "gnf", "jpy", "kmf", "krw", "mga", "pyg", "rwf", "vnd", "vuv", "xaf", "xof", "xpf"];
const THREE_DECIMALS: [&str; 5] = ["bhd", "jod", "kwd", "omr", "tnd"];
/// These have no fractions, yet are sent with two decimals.
const WHOLE_UNITS: [&str; 2] = ["isk", "ugx"];

/// The rule for every amount, whether charged, captured or refunded.
pub fn check(amount: i64, currency: &str, param: &str) -> Result<(), Refusal> {
    let step = match currency {
        _ if WHOLE_UNITS.contains(&currency) => 100,
        _ if THREE_DECIMALS.contains(&currency) => 10,
        _ => 1,
    };
    if amount < 1 {
        Err(Refusal::invalid("The amount must be at least 1.").code("parameter_invalid_integer").param(param))
    } else if amount % step != 0 {
        Err(Refusal::invalid(&format!("An amount in {currency} must be a multiple of {step}.")).param(param))
    } else {
        Ok(())
    }
}

pub fn check_charge(amount: i64, currency: &str) -> Result<(), Refusal> {
    if currency.len() != 3 || !currency.bytes().all(|letter| letter.is_ascii_lowercase()) {
        return Err(Refusal::invalid(&format!("Invalid currency: {currency}.")).param("currency"));
    }
    check(amount, currency, "amount")?;
    // Stripe judges other currencies by the day's exchange rate, which is not known here.
    let smallest = match currency {
        "eur" | "usd" | "jpy" => 50,
        "gbp" => 30,
        _ => 1,
    };
    let (code, rule, limit) = match amount {
        _ if amount < smallest => ("amount_too_small", "at least", smallest),
        _ if amount > LARGEST_CHARGE => ("amount_too_large", "at most", LARGEST_CHARGE),
        _ => return Ok(()),
    };
    let message = format!("The amount must be {rule} {} {currency}.", major_units(limit, currency));
    Err(Refusal::invalid(&message).code(code).param("amount"))
}

pub fn major_units(amount: i64, currency: &str) -> String {
    match currency {
        _ if NO_DECIMALS.contains(&currency) => amount.to_string(),
        _ if THREE_DECIMALS.contains(&currency) => format!("{}.{:03}", amount / 1000, amount % 1000),
        _ => format!("{}.{:02}", amount / 100, amount % 100),
    }
}
