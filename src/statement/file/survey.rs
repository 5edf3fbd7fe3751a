//! Finds a file's separator and header, and tells a known layout by it.

use super::names::{are_same, guess};
use super::records::Records;
use crate::money::figure::Figure;
use crate::statement::{Columns, Field, Heading, Layout};
use crate::words::flat;
use crate::{Problem, Result};
use sha2::{Digest, Sha256};
use std::path::Path;

const SEPARATORS: [u8; 4] = *b",;\t|";
const MOST_TITLE_ROWS: usize = 50;

#[derive(Clone, Debug, PartialEq)]
pub struct Survey {
    pub heading: Heading,
    /// The same for the same headers, whatever their order, case, spacing or separator.
    pub fingerprint: String,
    pub recognised: Option<Layout>,
    /// For a person to confirm. It may lack what `Columns::check` asks for.
    pub guess: Columns,
}

pub fn survey(path: &Path) -> Result<Survey> {
    let header = Header::find(path)?;
    let recognised = header.layout();
    let names: Vec<String> = header.names.into_iter().filter(|name| !name.is_empty()).collect();
    let mut sorted: Vec<String> = names.iter().map(|name| flat(name)).collect();
    sorted.sort();
    let fingerprint = hex::encode(Sha256::digest(sorted.join(",")));
    Ok(Survey { heading: Heading { names }, fingerprint, recognised, guess: header.guess })
}

pub struct Header {
    pub separator: u8,
    pub number: u64,
    /// One for each cell, blank or not.
    pub names: Vec<String>,
    guess: Columns,
}

impl Header {
    pub fn find(path: &Path) -> Result<Self> {
        let (mut best, mut fault) = (None::<Self>, None);
        for separator in separators(path)? {
            let mut records = Records::open(path, separator)?;
            for _ in 0..=MOST_TITLE_ROWS {
                // The wrong separator can make a sound file look broken, so a fault counts only if nothing is found.
                let Ok(Some(number)) = records.advance().inspect_err(|error| fault = Some(error.clone())) else {
                    break;
                };
                let names: Vec<String> = records.cells().map(str::to_owned).collect();
                let row = Self { separator, number, guess: guess(&names), names };
                let is_complete = row.is_complete();
                if row.likeness() > best.as_ref().and_then(Self::likeness) {
                    best = Some(row);
                }
                // Looking further could take a later table's header, and this table's rows for its title.
                if is_complete {
                    break;
                }
            }
        }
        let detail =
            "The file has no header. Put a row of column names, such as reference,amount,currency, at its top.";
        best.ok_or_else(|| fault.unwrap_or_else(|| Problem::invalid("file", detail)))
    }

    pub fn has(&self, name: &str) -> bool {
        self.names.iter().any(|own| are_same(own, name))
    }

    pub fn layout(&self) -> Option<Layout> {
        let has_all = |names: &[&str]| names.iter().all(|name| self.has(name));
        // Read as plain, a file that says `Type` or `State` would have its fees and failures taken for charges.
        let is_named_otherwise = |field: &Field| self.guess.by_field.contains_key(field) && !self.has(field.as_ref());
        if has_all(&["reporting_category", "gross", "currency"]) {
            Some(Layout::StripeBalance)
        } else if has_all(&["id", "Amount", "Amount Refunded", "Currency", "Status"])
            && (self.has("Created date (UTC)") || self.has("Created (UTC)"))
        {
            Some(Layout::StripePayments)
        } else if has_all(&["reference", "amount", "currency"])
            && ![Field::Kind, Field::Status, Field::Refunded].iter().any(is_named_otherwise)
        {
            Some(Layout::Plain)
        } else {
            None
        }
    }

    fn is_complete(&self) -> bool {
        let has = |field| self.guess.by_field.contains_key(&field);
        has(Field::Amount) && (has(Field::Reference) || has(Field::OrderId))
    }

    /// How much the row looks like a header, if at all. One known name alone may be a title's, or chance.
    fn likeness(&self) -> Option<(bool, usize, usize)> {
        let known = Some(self.guess.by_field.len()).filter(|known| *known > 1);
        let width = self.names.iter().filter(|name| !name.is_empty()).count();
        let is_number = |name: &str| !name.starts_with(char::is_alphabetic) && Figure::parse(name).is_ok();
        let is_no_name = |name: &String| is_number(name) || name.contains([';', '\t', '|']);
        let may_be_header = known.is_some() || (width > 1 && !self.names.iter().any(is_no_name));
        may_be_header.then_some((self.is_complete(), known.unwrap_or(0), width))
    }
}

/// The one that a first line such as `sep=;` names, or else all the usual ones.
fn separators(path: &Path) -> Result<Vec<u8>> {
    let mut records = Records::open(path, b',')?;
    let first = records.advance();
    let refused = |detail: &str| Err(Problem::invalid("file", detail));
    match records.text().record.as_slice() {
        [] => first.and_then(|_| refused("The file is empty. Export it again.")),
        [b'P', b'K', 3, 4, ..] => {
            refused("The file is an Excel workbook or a zip archive. Save its sheet as CSV UTF-8, or unpack it.")
        }
        opening if opening.contains(&0) => refused("The file is not CSV text. Save it as CSV UTF-8."),
        [b's', b'e', b'p', b'=', separator, b'\n'] => Ok(vec![*separator]),
        _ => Ok(SEPARATORS.to_vec()),
    }
}
