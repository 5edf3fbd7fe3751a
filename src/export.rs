//! CSV that opens rightly in a spreadsheet.

use crate::{DateTime, Problem, Result};

pub struct Sheet(csv::Writer<Vec<u8>>);

impl Sheet {
    /// For the rows after the first piece.
    pub fn new() -> Self {
        Self::after(Vec::new())
    }

    /// Without the byte-order mark, Excel would not read it as UTF-8.
    pub fn with_heading(columns: &[&str]) -> Result<Self> {
        let mut sheet = Self::after("\u{feff}".into());
        sheet.add(columns.iter().map(|column| (*column).to_owned()))?;
        Ok(sheet)
    }

    fn after(start: Vec<u8>) -> Self {
        Self(csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(start))
    }

    pub fn add(&mut self, cells: impl IntoIterator<Item = String>) -> Result<()> {
        self.0.write_record(cells.into_iter().map(as_text)).map_err(Problem::internal)
    }

    pub fn into_bytes(self) -> Result<Vec<u8>> {
        self.0.into_inner().map_err(Problem::internal)
    }

    pub fn time(time: DateTime) -> String {
        chrono::SubsecRound::trunc_subsecs(time, 0).naive_utc().to_string()
    }
}

/// A spreadsheet would run a cell that starts like a formula.
fn as_text(cell: String) -> String {
    if cell.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{cell}") } else { cell }
}
