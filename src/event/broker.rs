//! Events from a broker: CloudEvents, MassTransit's envelope, and whatever else a team's services send.

use super::{Field, Incoming, Mapping, ORIGIN, first_at, http, meaning};
use crate::broker::{Broker, Parcel, digest};
use crate::message::is_traceparent;
use crate::order::OrderId;
use crate::payload::Fields;
use crate::problem::Code;
use crate::{DateTime, Problem, Result};
use bytes::Bytes;
use serde::Deserialize;
use serde_json::value::RawValue;

const IDS: [&str; 3] = ["message_id", "event_id", "id"];
const TYPES: [&str; 6] = ["type", "event_type", "message_type", "MT-MessageType", "MT-Fault-MessageType", "__TypeId__"];

/// What a broker's message says of itself.
pub struct Label {
    /// Its own, if it has one.
    pub id: Option<String>,
    pub kind: String,
    pub sent_at: Option<DateTime>,
    pub traceparent: Option<String>,
    pub correlation_id: Option<String>,
    pub order_id: Option<OrderId>,
}

/// Only `messageType` tells that it is MassTransit's, and only `specversion` that it is a CloudEvent.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Outside<'a> {
    specversion: Option<serde::de::IgnoredAny>,
    message_type: Option<Vec<String>>,
    #[serde(borrow)]
    message: Option<&'a RawValue>,
    message_id: Option<String>,
    sent_time: Option<String>,
}

/// With no id, an event is known by its bytes, so that one which is sent or handed over twice counts once.
pub fn read(parcel: &Parcel, broker: &Broker, mapping: &Mapping) -> Result<Incoming> {
    if !parcel.is_whole() {
        return Err(Problem::new(
            crate::problem::Code::Malformed,
            format!("AMQP's rules are broken: {}.", crate::broker::NOT_UTF8),
        ));
    }
    let mut event = as_it_came(parcel, broker, mapping)?;
    event.id.get_or_insert_with(|| hex::encode(digest([parcel.key.as_deref().unwrap_or_default(), &parcel.body])));
    Ok(event)
}

/// As much as can be read, for a message that is kept whatever it is.
pub fn label(parcel: &Parcel, broker: &Broker, mapping: &Mapping) -> Label {
    let event = as_it_came(parcel, broker, mapping).unwrap_or_else(|_| plain(parcel, mapping, parcel.body.clone()));
    let line = |text: String| {
        Some(crate::words::shortened(crate::words::one_line(&text).trim(), 200)).filter(|own| !own.is_empty())
    };
    let (whole, data) = (Fields::of(&parcel.body), Fields::of(&event.data));
    let correlation_id =
        parcel.header(&["correlation_id"]).map(str::to_owned).or_else(|| whole.text_at("/correlationId"));
    Label {
        id: event.id.and_then(line),
        kind: event.kind.and_then(line).unwrap_or_else(|| "message".to_owned()),
        sent_at: event.time.and_then(|time| crate::time::spellings::parse(&time, chrono_tz::UTC)),
        traceparent: event.traceparent.filter(|header| is_traceparent(header)),
        correlation_id: correlation_id.and_then(line),
        order_id: meaning::order_id(event.order_id, event.subject, mapping, &data).ok(),
    }
}

/// No pointer will find an order in what is not JSON.
pub fn explained(problem: Problem, parcel: &Parcel) -> Problem {
    match http::json(&parcel.body) {
        Err(_) if problem.field.as_deref() == Some("subject") => {
            Problem::new(Code::Malformed, "Its body is not JSON, and neither its key nor a header names its order.")
        }
        _ => problem,
    }
}

impl Incoming {
    pub(crate) fn is_one_of(&self, types: &[String]) -> bool {
        self.kind.as_ref().is_some_and(|kind| types.contains(kind))
    }
}

fn as_it_came(parcel: &Parcel, broker: &Broker, mapping: &Mapping) -> Result<Incoming> {
    let outside = http::json(&parcel.body).ok().and_then(|json| serde_json::from_str::<Outside>(json.get()).ok());
    let attribute =
        |name: &str| parcel.header(&[&format!("ce_{name}"), &format!("cloudEvents_{name}")]).map(str::to_owned);
    let mut event = match outside.unwrap_or_default() {
        _ if parcel.header(&["ce_specversion", "cloudEvents_specversion"]).is_some() => Incoming {
            id: attribute("id"),
            source: attribute("source"),
            kind: attribute("type"),
            subject: attribute("subject"),
            time: attribute("time"),
            traceparent: attribute("traceparent"),
            data: parcel.body.clone(),
            ..Incoming::default()
        },
        Outside { specversion: Some(_), .. } => http::structured(http::json(&parcel.body)?)?,
        Outside { message_type: Some(types), message: Some(message), message_id, sent_time, .. } => {
            let usual = plain(parcel, mapping, parcel.body.slice_ref(message.get().as_bytes()));
            let kind = types.first().map(|urn| last_name(urn)).or(usual.kind);
            Incoming { id: message_id.or(usual.id), kind, time: sent_time.or(usual.time), ..usual }
        }
        _ => plain(parcel, mapping, parcel.body.clone()),
    };
    // People write a pointer from the top of the message as often as from inside its envelope.
    let pointed =
        || [&event.data, &parcel.body].into_iter().find_map(|json| first_at(&Fields::of(json), &broker.order_id));
    let keyed = || parcel.key_text().filter(|_| broker.key_is_order_id).map(str::to_owned);
    event.order_id = (!broker.order_id.is_empty()).then(pointed).flatten().or_else(keyed);
    event.subject = event.subject.or_else(|| parcel.header(&["order_id"]).map(str::to_owned));
    event.traceparent =
        event.traceparent.or_else(|| parcel.header(&["traceparent", "MT-Activity-Id"]).map(str::to_owned));
    event.time = event.time.or_else(|| parcel.sent_at().map(|at| at.to_rfc3339()));
    Ok(event)
}

/// A pointer in the config outranks a header. A payload's `id` is as often its order's as its own, so it needs one.
fn plain(parcel: &Parcel, mapping: &Mapping, data: Bytes) -> Incoming {
    let fields = Fields::of(&data);
    let mapped = |field| first_at(&fields, mapping.pointers.get(&field)?);
    let kind = mapped(Field::Type).or_else(|| match parcel.header(&TYPES[..3]) {
        Some(kind) => Some(kind.to_owned()),
        None => parcel.header(&TYPES[3..]).map(last_name).or_else(|| fields.text_at("/type")),
    });
    let (route, exchange) =
        (parcel.header(&["x-original-routingKey", "x-death.routing-key"]), parcel.header(&["x-death.exchange"]));
    let by_route = route.or(parcel.key_text().filter(|_| parcel.is_routed_by_key)).or(exchange);
    Incoming {
        id: mapped(Field::Id)
            .or_else(|| parcel.header(&IDS).map(str::to_owned))
            .or_else(|| first_at(&fields, &["/messageId", "/eventId", "/message_id", "/event_id"])),
        kind: kind.or_else(|| Some(by_route.unwrap_or(&parcel.from).to_owned())),
        source: Some(ORIGIN.to_owned()),
        service: mapped(Field::Source)
            .or_else(|| parcel.header(&["app_id"]).map(str::to_owned))
            .or_else(|| Some(parcel.from.clone()).filter(|from| !from.is_empty()))
            .map(|name| crate::words::one_line(&name)),
        time: mapped(Field::Time),
        data: data.clone(),
        ..Incoming::default()
    }
}

/// Of a class or a URN, without its namespace.
fn last_name(name: &str) -> String {
    name.split(';').next().unwrap_or(name).rsplit([':', '.', '$', '+']).next().unwrap_or(name).to_owned()
}
