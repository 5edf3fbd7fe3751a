//! Which column of a file holds what.

use crate::money::Currency;
use crate::{Problem, Result};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

text_enum! {
    pub enum Field {
        Reference,
        Amount,
        Currency,
        Kind,
        Status,
        OrderId,
        Time,
        /// The running total that has been refunded of a charge.
        Refunded,
        /// The charge that a refund belongs to.
        ChargeReference,
    }
}

impl Field {
    pub fn label(self) -> &'static str {
        match self {
            Self::Reference => "Reference",
            Self::Amount => "Amount",
            Self::Currency => "Currency",
            Self::Kind => "Kind",
            Self::Status => "Status",
            Self::OrderId => "Order id",
            Self::Time => "Time",
            Self::Refunded => "Amount refunded",
            Self::ChargeReference => "Refunded charge",
        }
    }
}

text_enum! {
    pub enum Layout {
        /// The export of the dashboard's list of payments.
        StripePayments,
        /// An itemised balance change or payout reconciliation report.
        StripeBalance,
        /// The desk's own, whose headers are the names of the fields.
        Plain,
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct Heading {
    /// In the file's order, less the blank ones.
    pub names: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
#[serde(default)]
pub struct Columns {
    /// The header of each field's column.
    pub by_field: BTreeMap<Field, String>,
    /// For a file with no currency column.
    pub currency: Option<Currency>,
    pub in_minor_units: bool,
    /// Whether `01/02/2027` is in February. Left out, it is told from the file.
    pub day_first: Option<bool>,
}

impl Columns {
    pub fn check(&self) -> Result<()> {
        let has = |field| self.by_field.contains_key(&field);
        let amount = self.by_field.get(&Field::Amount);
        let remedy = if amount.is_none() {
            "No column is picked for the amount. Pick one."
        } else if self.by_field.values().filter(|name| Some(*name) == amount).count() > 1 {
            "The amount's column is picked twice. Pick it for the amount alone."
        } else if !has(Field::Currency) && self.currency.is_none() {
            "The currency is not known. Pick its column, or give one currency for the whole file."
        } else if !has(Field::Reference) && !has(Field::OrderId) {
            "Nothing tells the payments apart. Pick a column for the reference, the order id or both."
        } else {
            return Ok(());
        };
        Err(Problem::invalid("columns", remedy))
    }
}
