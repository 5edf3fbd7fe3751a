//! What a row stands for.

use super::amounts::Amounts;
use super::names::are_same;
use super::places::Places;
use super::rows::Row;
use super::survey::Header;
use super::times::{Span, Time, Times};
use super::vocabulary::{self, Category};
use super::{Line, LineKind, Standing, at_line};
use crate::statement::Layout;
use crate::{Problem, Result};

const MOST_REFERENCE_BYTES: usize = 255;
const MOST_ORDER_ID_BYTES: usize = 200;

pub enum Meaning {
    Line(Line, Time),
    /// With the name that it is counted under.
    Skipped(String),
    /// An amount with no id, kind, status or time, which is a total if no line follows it.
    Sum,
}

/// How one file writes its values.
pub struct Conventions<'a> {
    places: &'a Places,
    amounts: Amounts<'a>,
    times: Times,
}

impl<'a> Conventions<'a> {
    pub fn new(header: &Header, places: &'a Places) -> Self {
        Self { places, amounts: Amounts::new(header, places), times: Times::new(&header.names, places) }
    }

    pub fn learn(&mut self, row: &Row) {
        self.amounts.learn(row);
        self.times.learn(row.cell(self.places.time));
    }

    pub fn meaning(&self, row: &Row) -> Result<Meaning> {
        let places = self.places;
        let is_blank = |place| row.cell(place).is_empty();
        if places.ids().into_iter().chain([places.kind, places.status, places.time]).all(is_blank) {
            return Ok(Meaning::Sum);
        }
        let (kind, standing) = match self.category(row)? {
            Some(Category::Other) => return Ok(Meaning::Skipped(row.cell(places.kind).to_lowercase())),
            Some(Category::Failure(kind)) => (Some(kind), Standing::Failed),
            Some(Category::Listed(kind)) => (Some(kind), self.standing(row)?),
            None => (None, self.standing(row)?),
        };
        let money = self.amounts.money(row)?;
        let kind = match (kind, money.amount) {
            (_, 0) => return Ok(Meaning::Skipped("zero amount".to_owned())),
            (Some(LineKind::Charge), ..0) if standing != Standing::Failed => {
                return Err(
                    row.refuse(places.amount, "is negative, and the row is a charge. Correct one or the other.")
                );
            }
            (Some(kind), _) => kind,
            (None, ..0) => LineKind::Refund,
            (None, _) => LineKind::Charge,
        };
        // Stripe counts a released hold as refunded, though no money went either way.
        let has_refunded = kind == LineKind::Charge && standing == Standing::Succeeded && !is_blank(places.refunded);
        let refunded = has_refunded.then(|| self.amounts.minor_units(row, places.refunded, money.currency));
        let time = self.times.time(row, places.time)?;
        let is_refund = kind == LineKind::Refund;
        let [reference, alias, charge_reference] = self.references(row, kind)?;
        let order_id = if is_refund && is_blank(places.order_id) { places.refund_order_id } else { places.order_id };
        let message_id = if is_refund { places.refund_message_id } else { places.message_id };
        let line = Line {
            number: row.number,
            kind,
            standing,
            reference,
            alias,
            charge_reference,
            order_id: row.id(order_id, MOST_ORDER_ID_BYTES)?,
            message_id: row.id(message_id, MOST_REFERENCE_BYTES)?,
            money: money.with_amount(money.amount.abs()),
            refunded: refunded.transpose()?.map(i64::abs),
            at: if let Time::Known(span) = time { Some(span.written) } else { None },
        };
        match (&line.reference, &line.charge_reference, &line.order_id) {
            // Stripe gives no id to an intent that never came to a charge.
            (None, None, None) if !is_refund && standing != Standing::Succeeded && places.status.is_some() => {
                Ok(Meaning::Skipped("unpaid with no id".to_owned()))
            }
            (None, None, None) => Err(nameless(row.number)),
            _ => Ok(Meaning::Line(line, time)),
        }
    }

    /// The times that only tell how late the export was made. One that cannot be read tells nothing.
    pub fn other_times(&self, row: &Row, is_line: bool) -> impl Iterator<Item = Span> {
        let places = self.places.later_times.into_iter().chain((!is_line).then_some(self.places.time));
        places
            .filter_map(|place| if let Ok(Time::Known(span)) = self.times.time(row, place) { Some(span) } else { None })
    }

    fn category(&self, row: &Row) -> Result<Option<Category>> {
        let Some(place) = self.places.kind.map(Some) else { return Ok(None) };
        let word = row.text(place)?;
        // Stripe has dozens of categories, and adds more.
        if self.places.layout == Some(Layout::StripeBalance) && !word.is_empty() {
            return Ok(vocabulary::stripe_category(word).or(Some(Category::Other)));
        }
        let unknown = || row.refuse(place, "is not a kind that the desk knows. Write charge, refund, fee or payout.");
        vocabulary::category(word).ok_or_else(unknown).map(Some)
    }

    fn standing(&self, row: &Row) -> Result<Standing> {
        let Places { status, captured, .. } = *self.places;
        if status.is_none() {
            return Ok(Standing::Succeeded);
        }
        let word = row.text(status)?;
        let standing = vocabulary::standing(word).ok_or_else(|| {
            row.refuse(status, "is not a status that the desk knows. Write paid, pending, authorised or failed.")
        })?;
        if standing != Standing::Succeeded || row.cell(captured).is_empty() {
            return Ok(standing);
        }
        // Stripe may call a hold paid, and a released one refunded.
        match vocabulary::truth(row.text(captured)?) {
            Some(true) => Ok(Standing::Succeeded),
            Some(false) if are_same(word, "refunded") => Ok(Standing::Failed),
            Some(false) => Ok(Standing::Held),
            None => Err(row.refuse(captured, "does not say whether it was captured. Write true or false.")),
        }
    }

    /// The reference, its alias and the charge's reference.
    fn references(&self, row: &Row, kind: LineKind) -> Result<[Option<String>; 3]> {
        let id = |place| row.id(place, MOST_REFERENCE_BYTES);
        let (own, intent, charge) = (id(self.places.reference)?, id(self.places.intent)?, id(self.places.charge)?);
        let charge = match kind {
            LineKind::Refund => return Ok([own, None, intent.or(charge)]),
            LineKind::Charge => own.or(charge),
            // The source of a reversal can be a refund that Stripe made up for the purpose.
            LineKind::Uncaptured => charge.or(own.filter(|id| !id.starts_with("re_") && !id.starts_with("pyr_"))),
        };
        Ok(if intent.is_some() && intent != charge { [intent, charge, None] } else { [charge, None, None] })
    }
}

pub fn nameless(number: u64) -> Problem {
    at_line(number, "this row has neither a reference nor an order id. Fill one in, or remove the row.")
}
