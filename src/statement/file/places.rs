//! Where in a row each value stands, for a known layout or for picked columns.

use super::at_line;
use super::names::are_same;
use super::survey::Header;
use crate::money::Currency;
use crate::statement::{Columns, Field, Layout};
use crate::{Problem, Result};

/// A column's index, if the file has the column.
pub type Place = Option<usize>;

#[derive(Default)]
pub struct Places {
    /// None for picked columns.
    pub layout: Option<Layout>,
    pub lists_refunds: bool,
    pub file_currency: Option<Currency>,
    pub in_minor_units: bool,
    pub day_first: Option<bool>,

    pub reference: Place,
    pub intent: Place,
    pub charge: Place,
    pub order_id: Place,
    pub refund_order_id: Place,
    pub message_id: Place,
    pub refund_message_id: Place,
    pub amount: Place,
    pub currency: Place,
    pub facing_amount: Place,
    pub facing_currency: Place,
    pub refunded: Place,
    pub kind: Place,
    pub status: Place,
    pub captured: Place,
    pub time: Place,
    /// Only times that had passed at the export: a due date or a day of availability may lie ahead.
    pub later_times: [Place; 2],
}

impl Places {
    pub fn find(header: &Header, columns: Option<&Columns>) -> Result<Self> {
        let layout = if columns.is_some() { None } else { header.layout() };
        let places = match (columns, layout) {
            (Some(columns), _) => Self::picked(header, columns)?,
            (None, Some(Layout::StripePayments)) => Self::stripe_payments(header)?,
            (None, Some(Layout::StripeBalance)) => Self::stripe_balance(header)?,
            (None, Some(Layout::Plain)) => {
                let present = Field::ALL.iter().filter(|field| header.has(field.as_ref()));
                let by_field = present.map(|field| (*field, field.to_string())).collect();
                Self::picked(header, &Columns { by_field, ..Columns::default() })?
            }
            (None, None) => {
                let detail = "The file's layout is not one that the desk knows. Pick its columns.";
                return Err(Problem::invalid("columns", detail));
            }
        };
        Ok(Self {
            layout,
            message_id: header.place(&["sagadesk_message_id (metadata)", "payment_metadata[sagadesk_message_id]"])?,
            refund_message_id: header.place(&["refund_metadata[sagadesk_message_id]"])?,
            ..places
        })
    }

    pub fn ids(&self) -> [Place; 5] {
        [self.reference, self.intent, self.charge, self.order_id, self.refund_order_id]
    }

    fn picked(header: &Header, columns: &Columns) -> Result<Self> {
        columns.check()?;
        let place = |field| {
            let Some(name) = columns.by_field.get(&field) else { return Ok(None) };
            let is_garbled = header.names.iter().any(|name| name.contains(char::REPLACEMENT_CHARACTER));
            let remedy =
                if is_garbled { "Its header is not UTF-8 text, so save it as CSV UTF-8" } else { "Pick another" };
            let missing = || Problem::invalid("columns", format!("The file has no column “{name}”. {remedy}."));
            header.place(&[name])?.ok_or_else(missing).map(Some)
        };
        Ok(Self {
            file_currency: columns.currency,
            in_minor_units: columns.in_minor_units,
            day_first: columns.day_first,
            reference: place(Field::Reference)?,
            charge: place(Field::ChargeReference)?,
            order_id: place(Field::OrderId)?,
            amount: place(Field::Amount)?,
            currency: place(Field::Currency)?,
            refunded: place(Field::Refunded)?,
            kind: place(Field::Kind)?,
            status: place(Field::Status)?,
            time: place(Field::Time)?,
            ..Self::default()
        })
    }

    fn stripe_payments(header: &Header) -> Result<Self> {
        Ok(Self {
            reference: header.place(&["id"])?,
            intent: header.place(&["PaymentIntent ID"])?,
            order_id: header.place(&["order_id (metadata)"])?,
            amount: header.place(&["Amount"])?,
            currency: header.place(&["Currency"])?,
            refunded: header.place(&["Amount Refunded"])?,
            status: header.place(&["Status"])?,
            captured: header.place(&["Captured"])?,
            time: header.place(&["Created date (UTC)", "Created (UTC)"])?,
            later_times: [header.place(&["Refunded date (UTC)"])?, header.place(&["Dispute Date (UTC)"])?],
            ..Self::default()
        })
    }

    fn stripe_balance(header: &Header) -> Result<Self> {
        let places = Self {
            lists_refunds: true,
            reference: header.place(&["source_id"])?,
            intent: header.place(&["payment_intent_id"])?,
            charge: header.place(&["charge_id"])?,
            order_id: header.place(&["payment_metadata[order_id]"])?,
            refund_order_id: header.place(&["refund_metadata[order_id]"])?,
            amount: header.place(&["gross"])?,
            currency: header.place(&["currency"])?,
            facing_amount: header.place(&["customer_facing_amount"])?,
            facing_currency: header.place(&["customer_facing_currency"])?,
            kind: header.place(&["reporting_category"])?,
            time: header.place(&["created_utc", "created"])?,
            ..Self::default()
        };
        if places.ids().iter().all(Option::is_none) {
            let detail = "this report names no payments. Export it with source_id, charge_id and payment_intent_id.";
            return Err(at_line(header.number, detail));
        }
        Ok(places)
    }
}

impl Header {
    /// The column with the first of these names that the file has. An exact match outranks a loose one.
    fn place(&self, names: &[&str]) -> Result<Place> {
        let tests: [fn(&str, &str) -> bool; 2] = [|own, name| own == name, are_same];
        for (name, matches) in names.iter().flat_map(|name| tests.map(|test| (name, test))) {
            let mut found = (0..self.names.len()).filter(|index| matches(&self.names[*index], name));
            match (found.next(), found.next()) {
                (None, _) => {}
                (place, None) => return Ok(place),
                _ => return Err(at_line(self.number, format!("two columns are named “{name}”. Rename one of them."))),
            }
        }
        Ok(None)
    }
}
