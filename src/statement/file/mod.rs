//! Reads a statement from a file, as a stream and in constant memory.
//!
//! `text` and `records` turn bytes into records, `survey` finds the header among them and `places` the columns.
//! `rows` leaves out what a spreadsheet adds, and `meaning` says what each of the remaining rows stands for.

mod amounts;
mod coverage;
mod meaning;
mod names;
mod places;
mod records;
mod rows;
mod survey;
#[cfg(test)]
mod tests;
mod text;
mod times;
mod vocabulary;

pub use coverage::Coverage;
pub use survey::{Survey, survey};

use super::Columns;
use crate::money::Money;
use crate::{DateTime, Problem, Result};
use meaning::{Conventions, Meaning};
use places::Places;
use rows::Rows;
use std::fmt::Display;
use std::path::Path;
use survey::Header;

text_enum! {
    pub enum LineKind {
        Charge,
        Refund,
        /// The part of a charge's line that was authorised and then not captured.
        Uncaptured,
    }
}

text_enum! {
    pub enum Standing {
        Succeeded,
        Pending,
        /// Authorised, and not captured.
        Held,
        /// Failed, cancelled or never paid.
        Failed,
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Line {
    /// Where its row starts, as an editor counts lines.
    pub number: u64,
    pub kind: LineKind,
    pub standing: Standing,
    /// For a Stripe charge, the payment intent if the file names it.
    pub reference: Option<String>,
    /// The charge's own id, where the reference is its intent.
    pub alias: Option<String>,
    /// A refund's charge or intent.
    pub charge_reference: Option<String>,
    pub order_id: Option<String>,
    pub message_id: Option<String>,
    /// Above zero, and in the customer's currency where the file gives that.
    pub money: Money,
    /// The running total refunded of a charge that succeeded, where the file states it.
    pub refunded: Option<i64>,
    /// A time with no zone is given as if it were UTC.
    pub at: Option<DateTime>,
}

/// Gives `each` every line and the count of bytes read so far. Without `columns`, the layout must be a known one.
///
/// An error can follow lines that were already given out, so keep none of them until this returns.
pub fn read(path: &Path, columns: Option<&Columns>, mut each: impl FnMut(Line, u64) -> Result<()>) -> Result<Coverage> {
    let header = Header::find(path)?;
    let places = Places::find(&header, columns)?;

    // The last row can be the one that says how the first is to be read.
    let mut conventions = Conventions::new(&header, &places);
    let mut rows = Rows::open(path, &header, &places)?;
    while let Some(row) = rows.next()? {
        conventions.learn(&row);
    }

    let mut coverage = Coverage { has_refund_lines: places.lists_refunds, ..Coverage::default() };
    let mut rows = Rows::open(path, &header, &places)?;
    let mut first_nameless = None;
    while let Some(row) = rows.next()? {
        let meaning = conventions.meaning(&row)?;
        conventions.other_times(&row, matches!(meaning, Meaning::Line(..))).for_each(|span| coverage.witness(span));
        match (meaning, first_nameless) {
            (Meaning::Line(..), Some(number)) => return Err(meaning::nameless(number)),
            (Meaning::Line(line, time), None) => {
                coverage.add(&line, time);
                each(line, row.bytes_read)?;
            }
            (Meaning::Skipped(name), _) => coverage.skip(&name),
            (Meaning::Sum, _) => first_nameless = first_nameless.or(Some(row.number)),
        }
    }
    if coverage.lines == 0 && coverage.skipped.is_empty() {
        let no_rows = || at_line(header.number, "there are no rows below this header. Export a period with payments.");
        return Err(first_nameless.map_or_else(no_rows, meaning::nameless));
    }
    if first_nameless.is_some() {
        coverage.skip("closing total with no id");
    }
    Ok(coverage.finish())
}

fn at_line(number: u64, detail: impl Display) -> Problem {
    Problem::invalid("file", format!("Line {number}: {detail}"))
}
