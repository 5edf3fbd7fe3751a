//! Integer minor units of an ISO 4217 currency.

pub(crate) mod figure;
#[cfg(test)]
mod tests;
mod typed;

use crate::{Problem, words};
use serde::{Deserialize, Serialize};
use std::fmt;

/// The largest amount that every JSON reader keeps exactly.
pub const MOST_MINOR_UNITS: i64 = (1 << 53) - 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema), schema(value_type = String, example = "EUR"))]
#[serde(try_from = "String", into = "String")]
pub struct Currency(iso_currency::Currency);

stored_as_text!(Currency);

impl Currency {
    pub(crate) fn decimals(self) -> u16 {
        self.0.exponent().unwrap_or(0)
    }
}

impl std::str::FromStr for Currency {
    type Err = Problem;

    fn from_str(code: &str) -> Result<Self, Problem> {
        iso_currency::Currency::from_code(&code.to_ascii_uppercase())
            .filter(|currency| currency.exponent().is_some())
            .map(Self)
            .ok_or_else(|| Problem::invalid("currency", format!("“{code}” is not an ISO 4217 currency, such as EUR.")))
    }
}

impl TryFrom<String> for Currency {
    type Error = Problem;

    fn try_from(code: String) -> Result<Self, Problem> {
        code.parse()
    }
}

impl From<Currency> for String {
    fn from(currency: Currency) -> Self {
        currency.as_ref().to_owned()
    }
}

impl AsRef<str> for Currency {
    fn as_ref(&self) -> &str {
        self.0.code()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct Money {
    /// In minor units.
    pub amount: i64,
    pub currency: Currency,
}

impl Money {
    pub fn from_columns(amount: Option<i64>, currency: Option<Currency>) -> Option<Self> {
        Some(Self { amount: amount?, currency: currency? })
    }

    pub fn with_amount(self, amount: i64) -> Self {
        Self { amount, ..self }
    }

    /// The bare figure in major units, for a CSV file: `1234.50`, `-5.120`, `5000`.
    pub fn plain(self) -> String {
        let (whole, fraction) = self.parts();
        format!("{}{whole}{fraction}", if self.amount < 0 { "-" } else { "" })
    }

    /// The whole major units, and the dot and decimals if the currency has any.
    fn parts(self) -> (u64, String) {
        let decimals = self.currency.decimals();
        let (amount, unit) = (self.amount.unsigned_abs(), 10_u64.pow(decimals.into()));
        let fraction = (decimals > 0).then(|| format!(".{:01$}", amount % unit, usize::from(decimals)));
        (amount / unit, fraction.unwrap_or_default())
    }
}

impl fmt::Display for Money {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.amount < 0 {
            out.write_str("−")?;
        }
        // Other symbols are shared by several currencies or little known.
        match self.currency.as_ref() {
            "EUR" => out.write_str("€")?,
            "GBP" => out.write_str("£")?,
            "USD" => out.write_str("$")?,
            "JPY" => out.write_str("¥")?,
            code => write!(out, "{code}\u{a0}")?,
        }
        let (whole, fraction) = self.parts();
        write!(out, "{}{fraction}", words::grouped(whole))
    }
}

/// Sums kept apart by currency, in the order of their codes. A sum of zero is left out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct Totals(Vec<Money>);

impl Totals {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn sums(&self) -> &[Money] {
        &self.0
    }

    pub fn of(&self, currency: Currency) -> i64 {
        self.0.iter().find(|sum| sum.currency == currency).map_or(0, |sum| sum.amount)
    }

    pub fn add(&mut self, money: Money) {
        match self.0.binary_search_by_key(&money.currency.as_ref(), |sum| sum.currency.as_ref()) {
            Ok(at) => self.0[at].amount = self.0[at].amount.saturating_add(money.amount),
            Err(at) if money.amount != 0 => self.0.insert(at, money),
            Err(_) => {}
        }
    }
}

impl FromIterator<Money> for Totals {
    fn from_iter<I: IntoIterator<Item = Money>>(amounts: I) -> Self {
        let mut totals = Self::default();
        amounts.into_iter().for_each(|money| totals.add(money));
        totals
    }
}

impl fmt::Display for Totals {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&words::listed(&self.0))
    }
}
