//! Which kind of rows a home-made table holds, going by its name and its columns.

use super::naming::{ends_with_any, has_any};
use super::table::{Class, Column, IDS, Table};
use crate::source::Kind;
use crate::words::is_among;

/// What a table is that only stands beside the one that it is named after.
const ACCESSORIES: &str = "history audit archive backup bak old copy tmp temp step lock stash participant config \
    setting type status method item line migration offset cursor checkpoint lease definition template outboxstate \
    sagalog sagaevent timeout transition";
const MESSAGES: &str = "message event job command task msg webhook delivery";
const PAYLOADS: &str = "payload body content data eventdata messagebody messagedata eventpayload messagepayload \
    originalpayload originalmessage payloadjson datajson json sagadata sagadatajson serializedevent serializedsaga \
    args operations context statedata state message event envelope rawmessage";

pub fn kind(table: &Table) -> Option<Kind> {
    let noun = table.noun.trim_end_matches(|letter: char| letter.is_ascii_digit());
    let has = |names| table.find(names, IDS).is_some();
    let (has_state, has_payload) = (state(table).is_some(), payload(table).is_some());
    let has_event = |events| table.find_event(events, |_| true).is_some();
    let is_of_messages = ends_with_any(noun, MESSAGES);
    if is_masstransit_saga(table) || is_deleted_when_done(table) {
        Some(Kind::Sagas)
    } else if ends_with_any(noun, ACCESSORIES) {
        None
    } else if has_any(noun, "deadletter dlq")
        || (has_payload && is_of_messages && has_any(noun, "failed dead poison parked"))
        || (has_payload && noun == "error" && table.column("headers").is_some())
    {
        Some(Kind::DeadLetters)
    } else if noun.contains("outbox") {
        has_payload.then_some(Kind::Outbox)
    } else if noun.contains("inbox")
        || (is_of_messages && has_any(noun, "processed consumed received incom inbound handled"))
    {
        // An inbox of letters to people has a subject.
        (!has("subject")).then_some(Kind::Inbox)
    } else if noun.contains("saga") && !is_of_messages {
        (has_state || has_payload).then_some(Kind::Sagas)
    } else if ends_with_any(noun, "payment charge refund paymenttransaction paymentattempt paymentintent capture")
        || (is_among(noun, "transaction") && has("orderid"))
    {
        // Something like `shipping_charges` is a list of fees.
        let is_fee = noun.ends_with("charge") && noun != "charge" && !has_state;
        (amount(table).is_some() && !is_fee).then_some(Kind::Payments)
    } else if ends_with_any(noun, "order orderheader") || noun == "purchase" {
        (!ends_with_any(noun, "workorder sortorder displayorder border recorder")).then_some(Kind::Orders)
    } else if is_of_messages && has_payload && !has("subject") {
        let is_relayed = has_event("sent published dispatched relayed") || has_any(noun, "outgoing outbound");
        let is_queued = has("queue queuename topic destination routingkey") && (has_state || has_event("available"));
        match (is_relayed || is_queued, has_event("processed handled")) {
            (false, true) if noun.contains("webhook") => Some(Kind::Inbox),
            (is_sent, is_processed) => (is_sent || is_processed).then_some(Kind::Outbox),
        }
    } else {
        let is_process = has_any(noun, "workflow orchestration process checkout fulfil");
        (is_process && has_state && has("currentstep step orderid orderno ordernumber")).then_some(Kind::Sagas)
    }
}

/// The preset of the framework that keeps its sagas in this table.
pub fn preset_of_saga(table: &Table) -> Option<&'static str> {
    is_masstransit_saga(table).then_some("masstransit").or(is_wolverine_saga(table).then_some("wolverine"))
}

pub fn is_masstransit_saga(table: &Table) -> bool {
    table.find("currentstate", IDS).is_some() && matches!(table.identity()[..], [key] if key.is_called("correlationid"))
}

/// Wolverine's and NServiceBus's sagas, which have no state.
pub fn is_deleted_when_done(table: &Table) -> bool {
    is_wolverine_saga(table) || table.has_all(&["Id", "Metadata", "Data", "SagaTypeVersion"])
}

fn is_wolverine_saga(table: &Table) -> bool {
    table.name.ends_with("_saga") && table.has_all(&["id", "body", "version", "last_modified"])
}

pub fn state(table: &Table) -> Option<&Column> {
    let names = "status state currentstate sagastatus sagastate currentstatus statusname statename statuscode \
        statusid stateid processingstatus deliverystatus publishstatus paymentstatus phase stage";
    names
        .split_whitespace()
        .find_map(|name| table.find(name, &[Class::Text, Class::Integer]).filter(|column| !holds_documents(column)))
        .or_else(|| {
            // As a state machine library names it. With several, none is the row's own.
            let is_state =
                |column: &&Column| column.class() == Class::Text && ends_with_any(&column.names[0], "state status");
            let is_place = |column: &&Column| has_any(&column.names[0], "ship bill address");
            match Vec::from_iter(
                table.columns.iter().filter(is_state).filter(|column| !is_place(column) && !holds_documents(column)),
            )[..]
            {
                [only] => Some(only),
                _ => None,
            }
        })
}

/// Whether its name alone suggests that it matters.
pub fn sounds_relevant(table: &Table) -> bool {
    has_any(&table.noun, "saga outbox inbox deadletter dlq poison workflow")
        || ends_with_any(&table.noun, "payment refund")
}

pub fn payload(table: &Table) -> Option<&Column> {
    PAYLOADS.split_whitespace().find_map(|name| {
        let column = table.find(name, &[Class::Json, Class::Bytes, Class::Text])?;
        (holds_documents(column) || !is_among(name, "state event")).then_some(column)
    })
}

pub fn holds_documents(column: &Column) -> bool {
    matches!(column.class(), Class::Json | Class::Bytes) || column.texts().any(|text| text.starts_with('{'))
}

/// The whole sum of an order or a payment, and not its tax or a part of it.
pub fn amount(table: &Table) -> Option<&Column> {
    let sums = "grandtotal total totalamount amounttotal totalprice totalgross amount grossamount amountpaid sum amt";
    sums.split_whitespace().find_map(|sum| sum_called(table, sum))
}

/// The name may go on to give a unit or a currency.
pub fn sum_called<'a>(table: &'a Table, sum: &str) -> Option<&'a Column> {
    let is_unit = |rest: &str| {
        let unit = rest.strip_prefix("in").filter(|unit| unit.len() > 3).unwrap_or(rest);
        unit.is_empty()
            || is_among(unit, "cents cent minor minorunits pence major dollars")
            || unit.parse::<crate::money::Currency>().is_ok()
    };
    let numbers = table.columns.iter().filter(|column| matches!(column.class(), Class::Integer | Class::Decimal));
    numbers.into_iter().find(|column| column.names.iter().any(|name| name.strip_prefix(sum).is_some_and(is_unit)))
}
