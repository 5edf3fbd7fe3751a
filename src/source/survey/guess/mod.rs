//! Writes the query for a home-made table.

mod loose;
mod marker;
mod message;
mod money;
mod order;
mod payment;
mod state;

use super::classify;
use super::draft::{Draft, Origin, Query};
use super::link::Linker;
use super::naming::has_any;
use super::table::{Class, Column, IDS, Table};
use crate::source::Kind;

const CREATED: &str = "created creation create inserted occurred placed ordered order enqueued queued received \
    receiving started start added recorded submitted timestamp ts date time";
const UPDATED: &str = "updated lastupdated modified lastmodified changed statuschanged statechanged lastchanged \
    update up lastup modification lasttransition";
const CORRELATION: &str = "correlationid sagaid conversationid processid";
const ERRORS: &str = "error lasterror errormessage lasterrormessage errormsg errortext errordetails failurereason \
    failuremessage exception exceptionmessage causemessage errorreason errors";

/// What a guess may draw on besides its own table.
pub struct Surroundings<'a> {
    pub tables: &'a [Table],
    pub linker: Linker<'a>,
}

pub fn query<'a>(kind: Kind, table: &'a Table, around: &Surroundings<'a>) -> Query<'a> {
    let mut draft = Draft::new(kind, table);
    select_key(&mut draft);
    if kind != Kind::Orders
        && let Some(order_id) = around.linker.link(table, kind, Origin::Guess).apply(&mut draft.query)
    {
        draft.select("order_id", order_id);
    }
    state::select(&mut draft, around.tables);
    match kind {
        Kind::Orders => order::select(&mut draft, around),
        Kind::Payments => payment::select(&mut draft, around),
        Kind::Sagas => select_saga(&mut draft),
        Kind::Outbox | Kind::Inbox | Kind::DeadLetters => message::select(&mut draft),
    }
    select_times(&mut draft);
    draft.finish()
}

fn select_key(draft: &mut Draft) {
    let key = draft.table.identity();
    match &key[..] {
        [] => {
            draft.query.obstacle = Some("It has no key. Select a column that is unique and never null as `id`.".into());
            draft.select("id", "null");
        }
        [id] => draft.select("id", &id.sql),
        [scope, id] => {
            draft.select("scope", &scope.sql);
            draft.select("id", &id.sql);
        }
        [scope, rest @ ..] => {
            draft.select("scope", &scope.sql);
            draft.select("id", format!("row({})::text", column_list(rest)));
            draft.doubt("Its key has more than two parts, so its index serves paging only in part.");
        }
    }
    if let ([], [id]) = (&draft.table.key[..], &key[..]) {
        draft.doubt(format!("It has no primary key. {} must be unique and never null.", id.sql));
        draft.want_index(format!("({})", id.sql));
    }
}

fn column_list(columns: &[&Column]) -> String {
    columns.iter().map(|column| column.sql.as_str()).collect::<Vec<_>>().join(", ")
}

fn select_saga(draft: &mut Draft) {
    let table = draft.table;
    let name = table.find("sagatype type saganame workflowtype workflowname processname name kind", &[Class::Text]);
    draft.select("type", name.map_or_else(|| crate::source::select::literal(&table.name), |name| name.sql.clone()));
    draft.select_found("step", table.find("currentstep step stepname currentstepname laststep", IDS));
    // Messages name a saga by its id, so that is how they find its order.
    let own_id = table.identity().pop().filter(|id| id.class() == Class::Uuid);
    draft.select_found("correlation_id", correlation(table).or(own_id));
    select_details(draft);
    draft.query.is_completed_when_gone = classify::is_deleted_when_done(table);
    if classify::is_masstransit_saga(table) {
        let finding = "If the machine calls SetCompletedWhenFinalized, add when_gone = \"completed\".";
        draft.query.findings.push(finding.to_owned());
    }
}

/// A small number would join rows that have nothing to do with each other.
fn correlation(table: &Table) -> Option<&Column> {
    table.find(CORRELATION, &[Class::Text, Class::Uuid])
}

/// What sagas and messages both may have.
fn select_details(draft: &mut Draft) {
    let table = draft.table;
    draft.select_found("trace_id", table.find("traceid traceparent", &[Class::Text]));
    draft.select_found("payload", classify::payload(table));
    match error(table) {
        Some(error) if error.class() == Class::Text => draft.select("error", &error.sql),
        Some(error) => draft.select("error", format!("to_json({})::text", error.sql)),
        None => {}
    }
}

fn error(table: &Table) -> Option<&Column> {
    table.find(ERRORS, &[Class::Text, Class::Json, Class::Other]).or_else(|| table.find("reason", &[Class::Text]))
}

fn select_times(draft: &mut Draft) {
    let (table, kind) = (draft.table, draft.query.kind);
    let time = |events| table.find_event(events, Column::is_time);
    let failed = (kind == Kind::DeadLetters).then(|| time("failed deadlettered dead moved parked poisoned")).flatten();
    let ended = time(marker::ending_events(kind));
    let created = failed.or_else(|| time(CREATED)).or(ended.filter(|ended| !ended.is_nullable));
    // A lone time that is always set can hardly be any other.
    let created = created.or(match Vec::from_iter(table.columns.iter().filter(|column| column.is_time()))[..] {
        [only]
            if ended.is_none()
                && time(UPDATED).is_none()
                && !has_any(&only.names[0], "expir due next until")
                && only.texts().count() == only.values.len() =>
        {
            Some(only)
        }
        _ => None,
    });
    let as_time = |column: &Column| match column.type_name.as_str() {
        "date" => format!("{}::timestamp", column.sql),
        _ => column.sql.clone(),
    };
    let updated = match (time(UPDATED), ended, created) {
        (Some(updated), _, _) if updated.texts().count() == updated.values.len() && !updated.values.is_empty() => {
            Some(as_time(updated))
        }
        // A time that is null until something happens would hide new rows.
        (Some(later), _, Some(created)) | (None, Some(later), Some(created))
            if later.is_nullable && later.type_name == created.type_name =>
        {
            Some(format!("coalesce({}, {})", as_time(later), as_time(created)))
        }
        (updated, ..) => updated.map(as_time),
    };
    let created = created.map(as_time).or_else(|| updated.is_none().then(|| ended.map(as_time)).flatten());
    match updated.as_ref().or(created.as_ref()) {
        Some(recent) if recent.contains("::") => draft.want_index(format!("(({recent}))")),
        Some(recent) => draft.want_index(format!("({recent})")),
        None => draft.query.findings.push("It has no time column, so ages count from when the desk saw a row.".into()),
    }
    for (name, expression) in [("created_at", created), ("updated_at", updated)] {
        if let Some(expression) = expression {
            draft.select(name, expression);
        }
    }
}
