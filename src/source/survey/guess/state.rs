//! Selects a table's state, and says what each of its values means.

use super::marker::{self, Marker};
use super::{column_list, loose};
use crate::saga::SagaState;
use crate::source::Kind;
use crate::source::states::{Delivery, Paying, State};
use crate::source::survey::classify;
use crate::source::survey::draft::{Draft, Meaning};
use crate::source::survey::relation::Relation;
use crate::source::survey::table::{Class, Column, Table};
use crate::words::{flat, is_among, listed};

const NAMES_IN_LOOKUP: &str = "code name label value status state description";

pub fn select<'a>(draft: &mut Draft<'a>, tables: &'a [Table]) {
    let (table, kind) = (draft.table, draft.query.kind);
    let Some(column) = classify::state(table) else { return select_without_column(draft) };
    let lookup = Relation::declared(table, tables).find(|relation| relation.column.name == column.name);
    let lookup = lookup.and_then(|relation| Some((relation, relation.parent.find(NAMES_IN_LOOKUP, &[Class::Text])?)));
    let lookup = lookup.filter(|(relation, _)| column.class() == Class::Integer && relation.parent.is_readable);
    if kind == Kind::Orders {
        draft.query.tables.extend(lookup.map(|(relation, _)| relation.parent));
        return draft.select("state", lookup.map_or(column.sql.clone(), |(relation, name)| relation.fetch(&name.sql)));
    }
    draft.select("state", &column.sql);
    draft.want_index(format!("({}, {})", column.sql, column_list(&table.identity())));
    draft.query.states = match lookup {
        Some((relation, name)) => (0..name.values.len())
            .filter_map(|row| {
                let label = relation.target.text(row)?.to_owned();
                Some(Meaning { label, ..of_word(table, kind, name.text(row)?) })
            })
            .collect(),
        None if column.class() == Class::Integer => {
            column.labels.iter().map(|label| of_number(table, kind, column, label)).collect()
        }
        None => column.labels.iter().map(|label| of_word(table, kind, label)).collect(),
    };
    let unsure = draft.query.states.iter().filter(|meaning| !meaning.is_sure);
    let unsure: Vec<_> = unsure.map(|meaning| format!("{} as {}", meaning.label, meaning.state.name())).collect();
    if !unsure.is_empty() {
        draft.doubt(format!("These states are guesses: {}.", listed(unsure)));
    } else if draft.query.states.is_empty() {
        draft.doubt(format!("{} has no values yet. Any that are not common words will need `states`.", column.sql));
    }
}

fn select_without_column(draft: &mut Draft) {
    let table = draft.table;
    // Symfony's `delivered_at` means that a worker has taken the row, and success deletes it.
    if draft.query.kind == Kind::Outbox && table.has_all(&["queue_name", "available_at"]) {
        draft.select("state", "case when queue_name = 'failed' then 'dead' else 'pending' end");
        return draft.select("is_open", "true");
    }
    if marker::select(draft).is_some() {
        return;
    }
    match draft.query.kind {
        Kind::Outbox if table.is_replicated => {
            draft.select("state", "'delivered'::text");
            draft.select("is_open", "false");
            draft.doubt("It is in a publication and marks no row as sent, so every row is taken as delivered.");
        }
        Kind::Outbox => draft.doubt(
            "It marks no row as sent, so every row counts as waiting. \
             If your relay keeps what it has sent, add `'delivered' as state`.",
        ),
        Kind::Sagas if !classify::is_deleted_when_done(table) => {
            draft.doubt("It has no state, so every row counts as running.");
        }
        Kind::Payments => draft.doubt("It has no state, so every row counts as money that moved."),
        Kind::Orders | Kind::Sagas | Kind::Inbox | Kind::DeadLetters => {}
    }
}

fn of_word(table: &Table, kind: Kind, label: &str) -> Meaning {
    let common = State::meant_by(kind, label);
    let state = match common.or_else(|| loose::meaning(kind, label)).unwrap_or(State::unclear(kind)) {
        // Among dead letters, a new or pending one is waiting for a person.
        State::Message(Delivery::Pending) if kind == Kind::DeadLetters && !flat(label).contains("retry") => {
            State::Message(Delivery::Dead)
        }
        _ if kind == Kind::DeadLetters && is_among(&flat(label), "resolved discarded replayed requeued archived") => {
            State::Message(Delivery::Cancelled)
        }
        State::Payment(Paying::Refunded) if table.noun.ends_with("refund") => State::Payment(Paying::Succeeded),
        state => state,
    };
    Meaning { label: label.to_owned(), state, is_sure: common.is_some() }
}

/// A number says nothing, so the rest of its rows must. Money is never guessed this way.
fn of_number(table: &Table, kind: Kind, column: &Column, label: &str) -> Meaning {
    let meaning = |state, is_sure| Meaning { label: label.to_owned(), state, is_sure };
    let (succeeded, failed) = match kind {
        // MassTransit numbers `Initial` 1 and `Final` 2, and then the machine's own states.
        Kind::Sagas if classify::is_masstransit_saga(table) => {
            let state = if label == "2" { SagaState::Completed } else { SagaState::Running };
            return meaning(State::Saga(state), matches!(label, "1" | "2"));
        }
        Kind::Sagas => (State::Saga(SagaState::Completed), State::Saga(SagaState::NeedsAttention)),
        Kind::Outbox | Kind::Inbox => (State::Message(Delivery::Delivered), State::Message(Delivery::Dead)),
        _ => return meaning(State::unclear(kind), false),
    };
    let rows: Vec<_> = (0..column.values.len()).filter(|row| column.text(*row) == Some(label)).collect();
    let all_have = |marker: Option<Marker>| {
        marker.is_some_and(|marker| !rows.is_empty() && rows.iter().all(|row| marker.is_set_in(*row)))
    };
    let ended = Marker::find(table, marker::ending_events(kind));
    let is_first = column.labels.first().is_some_and(|first| first == label);
    let state = if all_have(super::error(table).map(Marker)) && !is_first {
        failed
    } else if all_have(ended) || (ended.is_none() && !is_first && rows.len() * 2 > column.values.len()) {
        succeeded
    } else {
        State::unclear(kind)
    };
    meaning(state, false)
}
