//! The columns of an outbox, an inbox or a table of dead letters.

use crate::source::select::literal;
use crate::source::survey::draft::Draft;
use crate::source::survey::table::{Class, Column, Table};
use crate::words::{flat, is_among};
use std::collections::BTreeSet;

/// Result columns, and the flat names of the headers that can fill them.
const HEADERS: [(&str, &str); 7] = [
    ("message_id", "messageid nservicebusmessageid"),
    ("correlation_id", "correlationid xcorrelationid commandsagaid nservicebuscorrelationid"),
    ("caused_by", "causationid replytomessageid nservicebusrelatedto"),
    ("trace_id", "traceparent traceid"),
    ("type", "type eventtype messagetype commandtype replytype nservicebusenclosedmessagetypes"),
    ("destination", "nservicebusfailedq"),
    ("error", "nservicebusexceptioninfomessage"),
];

pub fn select(draft: &mut Draft) {
    let table = draft.table;
    let (ids, text) = (&[Class::Uuid, Class::Text], &[Class::Text]);
    let text_key = table.identity().pop().filter(|key| key.class() == Class::Text && key.is_called("id"));
    let message_id = table.find("messageid eventid originalmessageid msgid messageuuid eventuuid uuid", ids);
    draft.select_found("message_id", message_id.or(text_key));
    let types = "eventtype messagetype type msgtype eventname messagename commandtype payloadtype jobtype kind name";
    draft.select_found("type", table.find(types, text));
    let destinations = "destination topic queue queuename routingkey exchange channel subject originaltopic originalqueue \
        sourcequeue sourcetopic consumer consumername consumerid handler";
    let destination = table.find(destinations, text);
    draft.select_found("destination", destination);
    draft.select_found("correlation_id", super::correlation(table));
    draft.select_found("caused_by", table.find("causationid causedby parentmessageid", ids));
    draft.select_found("attempts", attempts(table));
    // A time of the next attempt is not one: it would hide a message that keeps failing.
    let due = "available scheduled scheduledfor due run runafter deliverafter sendafter notbefore visible";
    draft.select_found("due_at", table.find_event(due, Column::is_time));
    super::select_details(draft);
    select_headers(draft);
    draft.select_found("type", destination);
}

pub fn attempts(table: &Table) -> Option<&Column> {
    let names = "attempts attempt attemptcount retrycount retries tries trycount deliverycount numattempts \
        deliveryattempts deliveries failurecount";
    table.find(names, &[Class::Integer])
}

/// Fills in what has no column of its own, where every sampled row has its headers as JSON.
fn select_headers(draft: &mut Draft) -> Option<()> {
    let headers = draft.table.find("headers", &[Class::Json, Class::Text])?;
    let documents = headers.texts().map(|text| serde_json::from_str::<serde_json::Value>(text).ok());
    let documents: Vec<_> = documents.collect::<Option<_>>()?;
    let names: BTreeSet<_> =
        documents.iter().filter_map(|json| json.as_object()).flat_map(|json| json.keys()).collect();
    // Postgres's JSON operators refuse a whole document for one NUL, which only `jsonb` is sure not to hold.
    let json = match headers.type_name.as_str() {
        "jsonb" => headers.sql.clone(),
        _ => format!("replace({}::text, {}, {})::json", headers.sql, literal("\\u0000"), literal("\\ufffd")),
    };
    for (column, wanted) in HEADERS {
        let found = names.iter().filter(|name| is_among(&flat(name), wanted));
        match &found.map(|name| format!("{json} ->> {}", literal(name))).collect::<Vec<_>>()[..] {
            [] => {}
            [only] => draft.select(column, only),
            several => draft.select(column, format!("coalesce({})", several.join(",\n                "))),
        }
    }
    Some(())
}
