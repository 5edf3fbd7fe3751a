//! A file's text, handed to the CSV reader one line at a time.
//!
//! That reader counts neither empty lines nor lone carriage returns into a record's position, lets a record grow
//! without end, and closes an open quote at the end of the file. Fed like this, it never reads past the record that
//! it returns, so all three can be seen from here.

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};
use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::rc::Rc;

pub const MOST_RECORD_BYTES: usize = 128 * 1024;

pub struct Text {
    decoded: BufReader<DecodeReaderBytes<Counted, Vec<u8>>>,
    bytes_read: Rc<Cell<u64>>,
    lines_ended: u64,
    is_after_return: bool,
    /// The record so far as it was written, with every line ending in `\n`.
    pub record: Vec<u8>,
    pub record_line: u64,
    /// Whether the reader has asked for more than there is, or than a record may hold.
    pub has_run_out: bool,
}

impl Text {
    pub fn open(path: &Path) -> io::Result<Self> {
        let bytes_read = Rc::default();
        let file = Counted(File::open(path)?, Rc::clone(&bytes_read));
        let decoded = DecodeReaderBytesBuilder::new().encoding(Some(encoding_rs::UTF_8)).bom_override(true).build(file);
        Ok(Self {
            decoded: BufReader::new(decoded),
            bytes_read,
            lines_ended: 0,
            is_after_return: false,
            record: Vec::new(),
            record_line: 1,
            has_run_out: false,
        })
    }

    pub fn bytes_read(&self) -> u64 {
        self.bytes_read.get()
    }
}

impl Read for Text {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if std::mem::take(&mut self.is_after_return) && self.decoded.fill_buf()?.starts_with(b"\n") {
            self.decoded.consume(1);
        }
        let mut available = self.decoded.fill_buf()?;
        let is_at_end = available.is_empty();
        if is_at_end && self.record.last().is_some_and(|last| *last != b'\n') {
            available = b"\n";
        }
        available = &available[..available.len().min(out.len())];
        if available.is_empty() || self.record.len() > MOST_RECORD_BYTES {
            self.has_run_out = true;
            return Ok(0);
        }
        if self.record.is_empty() {
            self.record_line = self.lines_ended + 1;
        }
        let end = available.iter().position(|byte| matches!(byte, b'\n' | b'\r'));
        let length = end.map_or(available.len(), |end| end + 1);
        out[..length].copy_from_slice(&available[..length]);
        if let Some(end) = end {
            self.is_after_return = std::mem::replace(&mut out[end], b'\n') == b'\r';
            self.lines_ended += 1;
        }
        // An empty line between records is part of neither.
        if end != Some(0) || !self.record.is_empty() {
            self.record.extend_from_slice(&out[..length]);
        }
        if !is_at_end {
            self.decoded.consume(length);
        }
        Ok(length)
    }
}

struct Counted(File, Rc<Cell<u64>>);

impl Read for Counted {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.0.read(out).inspect(|length| self.1.set(self.1.get() + *length as u64))
    }
}
