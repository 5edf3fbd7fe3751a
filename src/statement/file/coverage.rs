//! What a file held, and which stretch of time it can speak for.

use super::times::{Span, Time};
use super::{Line, LineKind};
use crate::{DateTime, words};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

const MOST_SKIPPED_NAMES: usize = 50;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Coverage {
    pub lines: u64,
    /// Rows that are neither charges nor refunds, by name. After 50 names the rest count as `other`.
    pub skipped: BTreeMap<String, u64>,
    /// Lines given without a time because their day and month could be either way round.
    pub ambiguous_dates: u64,
    /// The stretch that the lines' own times prove it to cover, whatever their precision and zone hide.
    pub sure_from: Option<DateTime>,
    pub sure_to: Option<DateTime>,
    /// The latest moment that had surely passed when the file was made.
    pub exported_after: Option<DateTime>,
    /// Whether the layout lists refunds as lines, or one was seen.
    pub has_refund_lines: bool,
}

impl Coverage {
    pub(super) fn add(&mut self, line: &Line, time: Time) {
        self.lines += 1;
        self.has_refund_lines |= line.kind == LineKind::Refund;
        match time {
            Time::Known(span) => {
                self.sure_from = Some(self.sure_from.map_or(span.latest, |from| from.min(span.latest)));
                self.sure_to = self.sure_to.max(Some(span.earliest));
                self.witness(span);
            }
            Time::Ambiguous => self.ambiguous_dates += 1,
            Time::Blank => {}
        }
    }

    /// Not part of the stretch: a payout's row is dated days after the last payment that it holds.
    pub(super) fn witness(&mut self, span: Span) {
        self.exported_after = self.exported_after.max(Some(span.earliest));
    }

    pub(super) fn skip(&mut self, name: &str) {
        let name = words::one_line(&words::shortened(name, 40));
        let has_room = self.skipped.len() < MOST_SKIPPED_NAMES || self.skipped.contains_key(&name);
        *self.skipped.entry(if has_room { name } else { "other".to_owned() }).or_default() += 1;
    }

    pub(super) fn finish(self) -> Self {
        if self.sure_from < self.sure_to { self } else { Self { sure_from: None, sure_to: None, ..self } }
    }
}
