//! A provider's lines, gathered in a temporary file in the form that Postgres's COPY reads. No transaction is
//! open while they are fetched or parsed, and a record that breaks off halfway changes nothing.

use super::compare::Theirs;
use crate::money::Currency;
use crate::payment::{Observation, PaymentKind, PaymentState};
use crate::statement::{Line, LineKind, Standing};
use crate::{DateTime, Problem, Result};
use std::fs::File;
use std::io::Seek;

pub struct Spool {
    writer: csv::Writer<File>,
    pub contents: Contents,
}

#[derive(Clone, Debug, Default)]
pub struct Contents {
    pub lines: u64,
    pub currencies: Vec<Currency>,
    pub has_charges: bool,
    pub has_refund_totals: bool,
}

impl Spool {
    pub fn new() -> Result<Self> {
        let file = tempfile::tempfile().map_err(Problem::internal)?;
        Ok(Self {
            writer: csv::WriterBuilder::new().has_headers(false).from_writer(file),
            contents: Contents::default(),
        })
    }

    pub fn add(&mut self, line: &Theirs) -> Result<()> {
        let contents = &mut self.contents;
        contents.lines += 1;
        contents.has_charges |= line.kind == PaymentKind::Charge;
        contents.has_refund_totals |= line.refunded.is_some();
        if !contents.currencies.contains(&line.money.currency) {
            contents.currencies.push(line.money.currency);
        }
        self.writer.serialize(line).map_err(Problem::internal)
    }

    pub fn finish(self) -> Result<File> {
        let mut file = self.writer.into_inner().map_err(Problem::internal)?;
        file.rewind().map_err(Problem::internal)?;
        Ok(file)
    }
}

impl From<Line> for Theirs {
    fn from(line: Line) -> Self {
        let Line {
            number,
            kind,
            standing,
            reference,
            alias,
            charge_reference,
            order_id,
            message_id,
            money,
            refunded,
            at,
        } = line;
        Self {
            number: i64::try_from(number).ok(),
            kind: match (kind, standing) {
                (LineKind::Refund, _) => PaymentKind::Refund,
                (_, Standing::Held) => PaymentKind::Hold,
                (LineKind::Charge | LineKind::Uncaptured, _) => PaymentKind::Charge,
            },
            state: match standing {
                Standing::Succeeded => PaymentState::Succeeded,
                // A file shows a hold as it was, and it may have been captured or released since.
                Standing::Pending | Standing::Held => PaymentState::Pending,
                Standing::Failed => PaymentState::Failed,
            },
            reference,
            alias,
            charge_reference,
            message: message_id.and_then(|id| id.parse().ok()),
            named_order: order_id,
            money: if kind == LineKind::Uncaptured { money.with_amount(-money.amount) } else { money },
            refunded,
            at,
        }
    }
}

impl Theirs {
    pub fn observed(seen: Observation, named_order: Option<String>, at: Option<DateTime>) -> Self {
        let Observation { kind, message, reference, charge_reference, state, money, particulars, .. } = seen;
        let (reference, alias) = (Some(reference), particulars.alias);
        Self {
            number: None,
            kind,
            state,
            reference,
            alias,
            charge_reference,
            message,
            named_order,
            money,
            refunded: None,
            at,
        }
    }
}
