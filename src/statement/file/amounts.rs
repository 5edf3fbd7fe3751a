//! A row's amounts, read with the decimal mark that the whole file shows.

use super::places::{Place, Places};
use super::rows::Row;
use super::survey::Header;
use crate::money::figure::{Fault, Figure, Mark, Shape};
use crate::money::{Currency, Money};
use crate::statement::Layout;
use crate::{Problem, Result};

pub struct Amounts<'a> {
    places: &'a Places,
    /// Stripe writes dots before decimals and never groups thousands. Another separator means a spreadsheet's hand.
    is_as_stripe_writes: bool,
    /// The first line that can only be read with each mark.
    dot_line: Option<u64>,
    comma_line: Option<u64>,
}

impl<'a> Amounts<'a> {
    pub fn new(header: &Header, places: &'a Places) -> Self {
        let is_stripes = matches!(places.layout, Some(Layout::StripePayments | Layout::StripeBalance));
        Self { places, is_as_stripe_writes: is_stripes && header.separator == b',', dot_line: None, comma_line: None }
    }

    pub fn learn(&mut self, row: &Row) {
        for place in [self.places.amount, self.places.facing_amount, self.places.refunded] {
            let line = match Figure::parse(row.cell(place)).map(|figure| figure.shape) {
                Ok(Shape::Marked(Mark::Dot)) => &mut self.dot_line,
                Ok(Shape::Marked(Mark::Comma)) => &mut self.comma_line,
                _ => continue,
            };
            line.get_or_insert(row.number);
        }
    }

    /// With its sign, and as the customer saw it where the row says so.
    pub fn money(&self, row: &Row) -> Result<Money> {
        let facing = [self.places.facing_amount, self.places.facing_currency];
        let is_facing = facing.iter().all(|place| !row.cell(*place).is_empty());
        let [amount, currency] = if is_facing { facing } else { [self.places.amount, self.places.currency] };
        let currency = match (row.text(currency)?, self.places.file_currency) {
            ("", Some(currency)) => currency,
            (code, _) => code.parse().map_err(|_| row.refuse(currency, "is not a currency. Write a code like EUR."))?,
        };
        Ok(Money { amount: self.minor_units(row, amount, currency)?, currency })
    }

    pub fn minor_units(&self, row: &Row, place: Place, currency: Currency) -> Result<i64> {
        let text = row.text(place)?;
        if text.is_empty() {
            return Err(row.fault(place, "the amount is missing. Fill it in, or remove the row."));
        }
        let explained = |fault: Fault| row.fault(place, fault.explain(text, currency));
        let figure = Figure::parse(text).map_err(explained)?;
        figure.check_currency(currency).map_err(explained)?;
        let decimals = if self.places.in_minor_units { 0 } else { currency.decimals() };
        let mark = match (figure.shape, self.dot_line, self.comma_line) {
            (Shape::Ambiguous(_), Some(_), None) => Mark::Dot,
            (Shape::Ambiguous(_), None, Some(_)) => Mark::Comma,
            (Shape::Ambiguous(Mark::Dot), None, None) if self.is_as_stripe_writes => Mark::Dot,
            _ => figure.mark(decimals).map_err(|_| self.ambiguous(row, place))?,
        };
        // Even `12.00` is refused: it suggests major units, which would be read a hundred times too low.
        if self.places.in_minor_units && figure.has_fraction(mark) {
            return Err(row.refuse(place, "has decimals, so it is not in minor units. Read the file in major units."));
        }
        let amount = figure.minor_units(mark, decimals).map_err(explained)?;
        Ok(if figure.is_negative { -amount } else { amount })
    }

    fn ambiguous(&self, row: &Row, place: Place) -> Problem {
        let cause = match self.dot_line.zip(self.comma_line) {
            Some((dot, comma)) => {
                format!("line {dot} has a decimal dot and line {comma} a decimal comma. Use one mark throughout.")
            }
            None => "no other amount shows which. Write it with no thousands separator and, if it has three \
                     decimals, add a zero after them."
                .to_owned(),
        };
        row.refuse(place, format!("may have three decimals or a thousands separator, and {cause}"))
    }
}
