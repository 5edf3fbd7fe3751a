//! A file's CSV records, each with the line that it starts on.

use super::at_line;
use super::text::{MOST_RECORD_BYTES, Text};
use crate::{Problem, Result};
use csv::{Reader, ReaderBuilder, StringRecord};
use std::fmt::Display;
use std::path::Path;

pub struct Records {
    reader: Reader<Text>,
    pub record: StringRecord,
}

impl Records {
    pub fn open(path: &Path, separator: u8) -> Result<Self> {
        let text = Text::open(path).map_err(unreadable)?;
        let reader = ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text);
        Ok(Self { reader, record: StringRecord::new() })
    }

    pub fn text(&self) -> &Text {
        self.reader.get_ref()
    }

    /// Moves to the next record that is not blank, and gives its line.
    pub fn advance(&mut self) -> Result<Option<u64>> {
        loop {
            self.reader.get_mut().record.clear();
            if !self.reader.read_record(&mut self.record).map_err(unreadable)? {
                return Ok(None);
            }
            let text = self.text();
            if text.record.len() > MOST_RECORD_BYTES {
                let most = MOST_RECORD_BYTES / 1024;
                let detail = format!("this row is longer than {most} KiB. Look for a quote (\") that is not closed.");
                return Err(at_line(text.record_line, detail));
            }
            if text.has_run_out || self.has_swallowed_rows() {
                return Err(at_line(text.record_line, "a quote (\") is not closed. Close it or remove it."));
            }
            if self.cells().any(|cell| !cell.is_empty()) {
                return Ok(Some(text.record_line));
            }
        }
    }

    pub fn cells(&self) -> impl Iterator<Item = &str> {
        self.record.iter().map(unwrapped)
    }

    /// The reader lets a later cell's opening quote close a stray one, and the rows between them would be lost.
    fn has_swallowed_rows(&self) -> bool {
        self.record.as_slice().contains('\n') && {
            let written = String::from_utf8_lossy(&self.text().record);
            let mut long_cells = self.record.iter().filter(|cell| cell.contains('\n'));
            long_cells.any(|cell| !written.contains(&format!("\"{}\"", cell.replace('"', "\"\""))))
        }
    }
}

/// Without stray spaces, and without the `="…"` or apostrophe that keeps a spreadsheet from changing a value.
pub fn unwrapped(cell: &str) -> &str {
    let cell = cell.trim();
    let quoted = cell.strip_prefix('=').unwrap_or(cell).strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    quoted.or_else(|| cell.strip_prefix('\'')).map_or(cell, str::trim)
}

fn unreadable(error: impl Display) -> Problem {
    Problem::invalid("file", format!("The file cannot be read: {error}. Check that it is there, and try again."))
}
