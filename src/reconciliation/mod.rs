//! A reconciliation: one comparison of our record of payments with a provider's.

#[cfg(feature = "db")]
pub(crate) mod compare;
#[cfg(feature = "db")]
pub(crate) mod differences;
#[cfg(feature = "db")]
pub(crate) mod spool;
#[cfg(feature = "db")]
pub(crate) mod store;
#[cfg(feature = "db")]
pub(crate) mod workbench;

use crate::DateTime;
use crate::case::{CaseId, CaseState};
use crate::money::Currency;
use crate::order::OrderId;
use crate::payment::PaymentKind;
use crate::personal::Shown;
use crate::statement::{Columns, Heading};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

serial_id!(RunId, "reconciliation");

text_enum! {
    pub enum RunSource {
        /// The provider was asked, by the clock.
        Schedule,
        /// The provider was asked, by a person.
        Provider,
        File,
    }
}

text_enum! {
    pub enum RunState { NeedsColumns, Running, Done, Failed }
}

text_enum! {
    pub enum DifferenceKind {
        NoOrder,
        NoCharge,
        ChargedTwice,
        AmountDiffers,
        RefundOnlyTheirs,
        RefundOnlyOurs,
        MoneyKept,
    }
}

impl DifferenceKind {
    pub fn phrase(self) -> &'static str {
        match self {
            Self::NoOrder => "Charged with no order",
            Self::NoCharge => "Order with no charge",
            Self::ChargedTwice => "Charged twice",
            Self::AmountDiffers => "Amount or currency differs",
            Self::RefundOnlyTheirs => "Refund only at the provider",
            Self::RefundOnlyOurs => "Refund only on our record",
            Self::MoneyKept => "Money kept that is owed",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct Run {
    pub id: RunId,
    pub provider: String,
    pub source: RunSource,
    pub file_name: Option<String>,
    /// The period that was asked for.
    pub from: Option<DateTime>,
    pub to: Option<DateTime>,
    pub state: RunState,
    pub percent: i16,
    pub started_at: DateTime,
    pub started_by: Option<String>,
    pub ended_at: Option<DateTime>,
    pub question: Option<ColumnQuestion>,
    pub report: Option<Report>,
    /// Why it failed, or why the columns that were picked will not do.
    pub problem: Option<Shown>,
}

/// What a person needs in order to say which column holds what.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct ColumnQuestion {
    pub heading: Heading,
    pub guess: Columns,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct Report {
    /// In the provider's record.
    pub lines: u64,
    /// Rows that are neither charges nor refunds, by name.
    pub skipped: BTreeMap<String, u64>,
    /// Lines whose day and month could be either way round, and which were compared without their dates.
    pub ambiguous_dates: u64,
    /// Payments of ours were looked for only in this stretch, which the provider's record surely covers.
    pub covered_from: Option<DateTime>,
    pub covered_to: Option<DateTime>,
    pub sums: Vec<Sum>,
    pub differences: BTreeMap<DifferenceKind, u64>,
    pub mended: u64,
    pub cases_opened: u64,
    pub cases_closed: u64,
}

/// Charges or refunds that have succeeded, in minor units. On each side, the parts add up to the total.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct Sum {
    pub currency: Currency,
    pub kind: PaymentKind,
    pub agreed: i64,
    pub mended: Sides,
    pub in_flight: Sides,
    pub differing: Sides,
    pub total: Sides,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct Sides {
    pub theirs: i64,
    pub ours: i64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct DifferenceView {
    pub id: String,
    pub kind: DifferenceKind,
    pub title: Shown,
    pub order_id: Option<OrderId>,
    pub reference: Option<String>,
    pub case_id: CaseId,
    pub case_state: CaseState,
    /// The run that saw it first.
    pub found_by: RunId,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct ProviderView {
    pub id: String,
    /// How often it is asked for its record. Where it cannot be asked, its files can still be checked.
    pub reconciled_every_seconds: Option<u64>,
}

impl Report {
    pub fn summary(&self) -> String {
        let checked = format!("Checked {}.", crate::words::count(self.lines as i64, "line"));
        let found = match self.differences.values().sum::<u64>() {
            0 => "The records agree.".to_owned(),
            count => format!("Found {}.", crate::words::count(count as i64, "difference")),
        };
        let counts = [
            ("Mended", self.mended, "payment"),
            ("Opened", self.cases_opened, "case"),
            ("Closed", self.cases_closed, "case"),
        ];
        let done = counts.into_iter().filter(|(_, count, _)| *count > 0);
        let done = done.map(|(did, count, noun)| format!("{did} {}.", crate::words::count(count as i64, noun)));
        let undated = (self.ambiguous_dates > 0).then(|| {
            let dates = crate::words::count(self.ambiguous_dates as i64, "date");
            format!("Left out {dates} whose day and month could be either way round.")
        });
        [checked, found].into_iter().chain(done).chain(undated).collect::<Vec<_>>().join(" ")
    }
}
