//! Whether an amount is in minor or major units, and of which currency. Where that is unclear, it says so.

use crate::money::{Currency, Money};
use crate::source::select::literal;
use crate::source::survey::naming::{self, ends_with_any, has_any};
use crate::source::survey::table::{Class, Column, Table};
use crate::words::is_among;

/// Prices in these are hardly ever whole, so a shop that keeps integers keeps cents.
const PRICED_IN_CENTS: &str = "USD EUR GBP CAD AUD NZD CHF";
const LEAST_USUAL_CENTS: i64 = 500;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unit {
    Minor,
    Major,
}

/// Where a table's currency comes from.
pub struct Denomination {
    pub sql: String,
    pub seen: Vec<Currency>,
}

pub struct Amount {
    pub unit: Unit,
    pub doubt: Option<String>,
}

impl Unit {
    pub fn pick(self, minor: &'static str, major: &'static str) -> &'static str {
        if self == Self::Minor { minor } else { major }
    }
}

pub fn denomination(table: &Table, amount: Option<&Column>) -> Option<Denomination> {
    let names = "currency currencycode currencyiso isocurrency currencyisocode totalcurrency amountcurrency ccy curr";
    // `total_usd` is in dollars whatever the customer paid in.
    let words = amount.map(|amount| naming::words(&amount.name)).unwrap_or_default();
    if let Some(currency) = words.iter().skip(1).find_map(|word| word.parse::<Currency>().ok()) {
        return Some(Denomination { sql: literal(currency.as_ref()), seen: vec![currency] });
    }
    let column = table.find(names, &[Class::Text])?;
    let seen = column.texts().map(|code| code.parse().ok()).collect::<Option<_>>()?;
    Some(Denomination { sql: column.sql.clone(), seen })
}

/// Floats and `money` are made exact decimals.
pub fn expression(column: &Column) -> String {
    let is_exact = column.class() == Class::Integer || column.type_name == "numeric";
    if is_exact { column.sql.clone() } else { format!("{}::numeric", column.sql) }
}

/// `None` where the evidence does not tell, or contradicts itself.
pub fn amount(column: &Column, currencies: &[Currency]) -> Option<Amount> {
    let sure = |unit| Some(Amount { unit, doubt: None });
    let has_fractions =
        column.texts().any(|text| text.split_once('.').is_some_and(|(_, part)| part.contains(|digit| digit != '0')));
    let is_called_minor = ends_with_any(&column.names[0], "cents cent minor minorunits pence")
        || naming::words(&column.remarks).iter().any(|word| is_among(word, "cents minor pence"));
    let all_currencies = |test: fn(&Currency) -> bool| !currencies.is_empty() && currencies.iter().all(test);
    if is_called_minor {
        return sure(Unit::Minor).filter(|_| !has_fractions);
    }
    if has_fractions || column.has_decimals || column.type_name == "money" || has_any(&column.names[0], "major dollars")
    {
        return sure(Unit::Major);
    }
    let mut numbers: Vec<i64> = column.texts().filter_map(|text| text.parse().ok()).map(i64::saturating_abs).collect();
    numbers.sort_unstable();
    let low = *numbers.get(numbers.len() / 5).filter(|_| column.class() == Class::Integer)?;
    let looks_minor = all_currencies(|currency| currency.decimals() == 0)
        || (low >= LEAST_USUAL_CENTS && all_currencies(|currency| is_among(currency.as_ref(), PRICED_IN_CENTS)));
    let example = Money { amount: low, currency: *currencies.first().filter(|_| looks_minor)? };
    let doubt = format!(
        "{} is taken as minor units, so {low} is {example}. If not, select it as `decimal_amount`.",
        column.sql
    );
    Some(Amount { unit: Unit::Minor, doubt: Some(doubt) })
}

pub fn unclear_unit(column: &Column) -> String {
    format!("{} may be minor units (`amount`) or major ones (`decimal_amount`).", column.sql)
}

pub const NO_CURRENCY: &str = "No column holds an ISO currency code. Select one, such as `'EUR' as currency`.";

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_are_told_by_name_type_and_samples_or_not_at_all() {
        let rows = [
            ("totalcents", "int4", "12", "EUR", Some((Unit::Minor, true))),
            ("totalcents", "numeric", "12.5", "EUR", None),
            ("total", "numeric", "12.50 8.00", "EUR", Some((Unit::Major, true))),
            ("total", "numeric", "1200 800", "EUR", None),
            ("total", "float8", "12.5", "EUR", Some((Unit::Major, true))),
            ("amount", "int8", "4599 1250 800", "USD", Some((Unit::Minor, false))),
            ("amount", "int8", "45 120 800", "USD", None),
            ("amount", "int8", "4599 1250", "INR", None),
            ("amount", "int8", "45 120", "JPY", Some((Unit::Minor, false))),
            ("amount", "int8", "", "USD", None),
        ];
        for (name, type_name, values, currency, expected) in rows {
            let values = values.split_whitespace().map(|value| Some(value.into())).collect();
            let column = Column { names: vec![name.into()], type_name: type_name.into(), values, ..Column::default() };
            let found = amount(&column, &[currency.parse().unwrap()]);
            assert_eq!(found.map(|found| (found.unit, found.doubt.is_none())), expected, "{name} {type_name}");
        }
    }
}
