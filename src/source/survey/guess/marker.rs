//! The state of a table that has flags or nullable times in place of a state column.

use super::column_list;
use crate::source::Kind;
use crate::source::survey::draft::Draft;
use crate::source::survey::table::{Class, Column, Table};

/// A column that is set once something has happened.
#[derive(Clone, Copy)]
pub struct Marker<'a>(pub &'a Column);

/// The events that end a row's story well.
pub fn ending_events(kind: Kind) -> &'static str {
    match kind {
        Kind::Orders => "",
        Kind::Sagas => "completed complete completion finished ended end endstate done closed",
        Kind::Outbox => "sent published dispatched processed delivered relayed completed completion finalized",
        Kind::Inbox => "processed handled consumed completed",
        Kind::DeadLetters => "resolved replayed reprocessed requeued discarded",
        Kind::Payments => "captured paid succeeded success successful settled completed",
    }
}

impl<'a> Marker<'a> {
    pub fn find(table: &'a Table, events: &str) -> Option<Self> {
        let is_flag = |column: &Column| match column.class() {
            Class::Boolean => true,
            Class::Integer => !column.is_time() && column.texts().all(|number| matches!(number, "0" | "1")),
            _ => false,
        };
        let flag = table.find_event(events, is_flag);
        flag.or_else(|| table.find_event(events, |column| column.is_time() && column.is_nullable)).map(Self)
    }

    pub fn is_set_in(self, row: usize) -> bool {
        self.0.text(row).is_some_and(|value| !matches!(value, "false" | "0"))
    }

    fn set(self) -> String {
        match self.0.class() {
            Class::Boolean => self.0.sql.clone(),
            _ if self.0.is_time() => format!("{} is not null", self.0.sql),
            _ => format!("{} <> 0", self.0.sql),
        }
    }

    /// As a partial index would usually have it.
    fn unset(self) -> String {
        let Column { sql, is_nullable, .. } = self.0;
        match self.0.class() {
            Class::Boolean if *is_nullable && !self.0.remarks.ends_with("false") => format!("{sql} is not true"),
            Class::Boolean => format!("not {sql}"),
            _ if self.0.is_time() => format!("{sql} is null"),
            _ => format!("{sql} = 0"),
        }
    }
}

/// A `case` over markers, and the condition under which a row may still change.
struct States {
    cases: Vec<(String, &'static str)>,
    otherwise: &'static str,
    open: String,
}

impl States {
    fn until(ended: Marker, otherwise: &'static str) -> Self {
        Self { cases: Vec::new(), otherwise, open: ended.unset() }
    }

    fn when(&mut self, marker: Option<Marker>, state: &'static str) {
        self.cases.extend(marker.map(|marker| (marker.set(), state)));
    }

    fn ends_when(&mut self, marker: Option<Marker>, state: &'static str) {
        self.when(marker, state);
        self.open.extend(marker.map(|marker| format!(" and {}", marker.unset())));
    }

    fn of_sagas(table: &Table, ended: Marker) -> Self {
        let (find, mut states) = (|events| Marker::find(table, events), Self::until(ended, "running"));
        let (failed, undoing) = (find("failed"), find("compensating"));
        states.ends_when(find("compensated rolledback"), "compensated");
        // A flag says how things stand, while a time of failure may outlast a later success.
        let failed_flag = failed.filter(|failed| !failed.0.is_time());
        states.when(failed_flag, "needs_attention");
        states.cases.extend(undoing.map(|undoing| (format!("{} and {}", ended.set(), undoing.set()), "compensated")));
        states.when(Some(ended), "completed");
        states.when(failed.filter(|failed| failed.0.is_time()), "needs_attention");
        states.when(undoing, "compensating");
        states.open.extend(failed_flag.map(|failed| format!(" or {}", failed.set())));
        states
    }

    fn of_payments(table: &Table, ended: Marker) -> Self {
        let (find, mut states) = (|events| Marker::find(table, events), Self::until(ended, "unknown"));
        states.when(Some(ended), "succeeded");
        states.ends_when(find("failed declined"), "failed");
        states.ends_when(find("voided cancelled canceled"), "cancelled");
        states.when(find("authorized authorised"), "held");
        // `is_successful` is an outcome, while `is_captured` may yet change.
        if ended.0.class() == Class::Boolean && ended.0.names[0].contains("succe") {
            states.cases.push((format!("not {}", ended.0.sql), "failed"));
            states.open = format!("{} is null", ended.0.sql);
        }
        states
    }

    fn of_messages(table: &Table, ended: Marker) -> Self {
        let mut states = Self::until(ended, "pending");
        // With no count of attempts there was only one, so an error beside the marker is its outcome.
        let error = super::error(table).filter(|_| super::message::attempts(table).is_none());
        states.cases.extend(error.map(|error| (format!("{} and {} is not null", ended.set(), error.sql), "errored")));
        states.when(Some(ended), "delivered");
        states.when(Marker::find(table, "deadlettered dead parked poisoned failed"), "dead");
        states
    }
}

/// Selects `state` and `is_open`, if the table has a marker for its rows' end.
pub fn select(draft: &mut Draft) -> Option<()> {
    let (table, kind) = (draft.table, draft.query.kind);
    let ended = Marker::find(table, ending_events(kind))?;
    let States { cases, otherwise, open } = match kind {
        Kind::Sagas => States::of_sagas(table, ended),
        Kind::Payments => States::of_payments(table, ended),
        Kind::DeadLetters => States { cases: vec![(ended.set(), "cancelled")], ..States::until(ended, "dead") },
        _ => States::of_messages(table, ended),
    };
    let cases: Vec<_> = cases.iter().map(|(condition, state)| format!("when {condition} then '{state}'")).collect();
    let gap = if cases.len() > 1 { "\n            " } else { " " };
    draft.select("state", format!("case {}{gap}else '{otherwise}' end", cases.join(gap)));
    draft.select("is_open", &open);
    draft.want_index(format!("({}) where {open}", column_list(&table.identity())));
    let sampled = ended.0.values.len();
    if kind == Kind::Outbox && sampled > 0 && !(0..sampled).any(|row| ended.is_set_in(row)) {
        draft.doubt(format!(
            "No sampled row has {} set. If your relay never sets it, all will look stuck.",
            ended.0.sql
        ));
    }
    Some(())
}
