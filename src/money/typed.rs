//! Amounts that a person types into a field.

use super::figure::{Fault, Figure, Mark, Shape};
use super::{Currency, Money};
use crate::{Problem, Result};

impl Money {
    /// Reads an amount above zero, exactly. Where two readings lie a thousand times apart, it asks which is meant.
    pub fn from_typed(text: &str, currency: Currency) -> Result<Self> {
        let text = text.trim();
        let invalid = |detail: String| Problem::invalid("amount", detail);
        let explained = |fault: Fault| invalid(fault.explain(text, currency));
        if text.is_empty() {
            return Err(invalid("The amount is empty. Type one.".to_owned()));
        }
        let figure = Figure::parse(text).map_err(explained)?;
        figure.check_currency(currency).map_err(explained)?;
        if figure.is_negative {
            return Err(invalid("The amount is negative. Type it without a sign or brackets.".to_owned()));
        }
        let read = |mark| figure.minor_units(mark, currency.decimals()).map(|amount| Self { amount, currency });
        // `KWD 5.120` is how the desk itself shows that amount, and it is the lower of the two readings.
        let is_as_shown = currency.decimals() == 3 && figure.units[0].eq_ignore_ascii_case(currency.as_ref());
        let mark = match figure.mark(currency.decimals()) {
            Ok(mark) => mark,
            Err(Mark::Dot) if is_as_shown => Mark::Dot,
            Err(mark) => {
                return Err(invalid(both_readings(text, read(mark).ok(), read(mark.other()).map_err(explained)?)));
            }
        };
        match read(mark).map_err(explained)? {
            Self { amount: 0, .. } => Err(invalid("The amount is zero. Type one above zero.".to_owned())),
            money => Ok(money),
        }
    }

    /// A text to fill a field with. `from_typed` reads it back as this amount, if that is one that it allows.
    pub fn to_typed(self) -> String {
        let plain = self.plain();
        match Figure::parse(&plain).map(|figure| figure.shape) {
            Ok(Shape::Ambiguous(_)) => format!("{} {plain}", self.currency.as_ref()),
            _ => plain,
        }
    }
}

fn both_readings(text: &str, low: Option<Money>, high: Money) -> String {
    let (thousands, decimals) = (high.parts().0, high.currency.decimals());
    match low {
        Some(low) => format!(
            "“{text}” could mean {low} or {high}. Type “{}” for the first or “{thousands}” for the second.",
            low.to_typed()
        ),
        None => format!(
            "“{text}” could mean {high} or have a decimal too many. Type “{thousands}” for the first, or give at most \
             {decimals} decimals."
        ),
    }
}
