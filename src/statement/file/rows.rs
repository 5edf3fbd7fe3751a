//! The rows below the header, less repeated headers and labelled totals.

use super::at_line;
use super::names::are_same;
use super::places::{Place, Places};
use super::records::{Records, unwrapped};
use super::survey::Header;
use crate::money::Currency;
use crate::problem::check_line;
use crate::words::{self, flat, is_among};
use crate::{Problem, Result};
use csv::StringRecord;
use std::fmt::Display;
use std::path::Path;

const TOTALS: &str = "total totals grandtotal subtotal sum summe gesamt gesamtsumme zwischensumme totaal eindtotaal \
                      subtotaal totalgénéral soustotal totalgeneral suma";

pub struct Rows<'a> {
    records: Records,
    header: &'a Header,
    places: &'a Places,
    /// The line and width of the first row, which may have more or fewer blank cells at its end than the header.
    first: Option<(u64, usize)>,
}

pub struct Row<'a> {
    pub number: u64,
    pub bytes_read: u64,
    record: &'a StringRecord,
    header: &'a Header,
}

impl<'a> Rows<'a> {
    pub fn open(path: &Path, header: &'a Header, places: &'a Places) -> Result<Self> {
        let mut records = Records::open(path, header.separator)?;
        while records.advance()?.is_some_and(|number| number < header.number) {}
        Ok(Self { records, header, places, first: None })
    }

    pub fn next(&mut self) -> Result<Option<Row<'_>>> {
        while let Some(number) = self.records.advance()? {
            if !self.is_header(number)? && !self.is_total(number) {
                self.check_width(number)?;
                return Ok(Some(self.row(number)));
            }
        }
        Ok(None)
    }

    fn row(&self, number: u64) -> Row<'_> {
        Row { number, bytes_read: self.records.text().bytes_read(), record: &self.records.record, header: self.header }
    }

    fn is_header(&self, number: u64) -> Result<bool> {
        let row = self.row(number);
        let (amount, name) = (row.cell(self.places.amount), row.name(self.places.amount));
        let is_figure = amount.contains(|letter: char| letter.is_ascii_digit()) && !are_same(amount, name);
        if is_figure || !self.records.cells().any(|cell| !cell.is_empty() && are_same(cell, name)) {
            return Ok(false);
        }
        let mut names = self.header.names.iter().enumerate();
        if names.all(|(index, name)| are_same(row.cell(Some(index)), name)) {
            return Ok(true);
        }
        Err(at_line(number, "a second header starts here, with other columns. Save each table as a file of its own."))
    }

    /// A row that names a payment is never a total, whatever its description says.
    fn is_total(&self, number: u64) -> bool {
        let row = self.row(number);
        let mut ids = self.places.ids().into_iter().map(|place| row.cell(place)).filter(|id| !id.is_empty());
        ids.all(is_total_label) && self.records.cells().find(|cell| !cell.is_empty()).is_some_and(is_total_label)
    }

    /// One separator too many or too few would put values under the wrong headers.
    fn check_width(&mut self, number: u64) -> Result<()> {
        let (width, names) = (self.records.record.len(), &self.header.names);
        let named = names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        let overflows = width > names.len() && self.records.cells().skip(names.len()).any(|cell| !cell.is_empty());
        let (line, expected) = if width < named || overflows {
            (self.header.number, named)
        } else {
            *self.first.get_or_insert((number, width))
        };
        if width == expected {
            return Ok(());
        }
        let cells = words::count(width as i64, "cell");
        let remedy = "Add what is missing, or put quotes around a value that holds the separator.";
        Err(at_line(number, format!("this row has {cells}, and line {line} has {expected}. {remedy}")))
    }
}

impl<'a> Row<'a> {
    /// Blank if the file has no such column.
    pub fn cell(&self, place: Place) -> &'a str {
        place.and_then(|index| self.record.get(index)).map_or("", unwrapped)
    }

    pub fn name(&self, place: Place) -> &'a str {
        place.and_then(|index| self.header.names.get(index)).map_or("", String::as_str)
    }

    pub fn text(&self, place: Place) -> Result<&'a str> {
        match self.cell(place) {
            cell if cell.contains(char::REPLACEMENT_CHARACTER) => {
                Err(self.fault(place, "this is not UTF-8 text. Save the file as CSV UTF-8."))
            }
            cell => Ok(cell),
        }
    }

    pub fn id(&self, place: Place, most_bytes: usize) -> Result<Option<String>> {
        let id = self.text(place)?;
        if id.is_empty() {
            return Ok(None);
        }
        check_line(self.name(place), id, most_bytes)
            .map_err(|problem| at_line(self.number, format!("{problem} Correct it, or pick another column.")))?;
        if is_in_exponent_form(id) {
            let cause = "is an id that a spreadsheet has rounded. Use the file as the provider exported it.";
            return Err(self.refuse(place, cause));
        }
        Ok(Some(id.to_owned()))
    }

    pub fn fault(&self, place: Place, detail: impl Display) -> Problem {
        let detail = format!("Line {}, column “{}”: {detail}", self.number, self.name(place));
        // It quotes the file, and may be stored or printed in a terminal.
        Problem::invalid("file", crate::words::one_line(&detail))
    }

    /// A fault whose sentence starts with the cell.
    pub fn refuse(&self, place: Place, rest: impl Display) -> Problem {
        match self.cell(place) {
            "" => self.fault(place, format!("an empty cell {rest}")),
            cell => self.fault(place, format!("“{}” {rest}", words::shortened(cell, 40))),
        }
    }
}

/// `Total`, `Total EUR` or `Total (3 rows)`, and not an id such as `TOTAL-17`.
fn is_total_label(cell: &str) -> bool {
    let label = cell.split_once('(').map_or(cell, |(before, _)| before).trim_end_matches([':', ' ']);
    let label = label.rsplit_once(' ').filter(|(_, last)| last.parse::<Currency>().is_ok()).map_or(label, |cut| cut.0);
    !label.contains(|letter: char| letter.is_ascii_digit()) && is_among(&flat(label), TOTALS)
}

/// `1.23E+15` or `1E+15`. Without a mark or a sign, `1e15` may be hexadecimal.
fn is_in_exponent_form(id: &str) -> bool {
    id.starts_with(|letter: char| letter.is_ascii_digit())
        && id.split_once(['E', 'e']).is_some_and(|(digits, power)| {
            digits.bytes().all(|byte| byte.is_ascii_digit() || matches!(byte, b'.' | b','))
                && power.parse::<u16>().is_ok()
                && id.contains(['.', ',', '+'])
        })
}
