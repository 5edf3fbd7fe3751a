//! AMQP's properties and typed headers, to and from a parcel.

use super::line::short;
use crate::broker::{Fault, Header, NOT_UTF8, Parcel, Received, failure};
use lapin::BasicProperties;
use lapin::message::Delivery;
use lapin::protocol::basic::{gen_properties, parse_properties};
use lapin::types::{AMQPValue, FieldTable, ShortString};
use std::collections::BTreeMap;

const PERSISTENT: u8 = 2;

type Getter = fn(&BasicProperties) -> &Option<ShortString>;
type Setter = fn(BasicProperties, ShortString) -> BasicProperties;

/// All but `user_id`, which the broker accepts only from the user that it names.
const TEXTS: [(&str, Getter, Setter); 8] = [
    ("message_id", BasicProperties::message_id, BasicProperties::with_message_id),
    ("type", BasicProperties::kind, BasicProperties::with_type),
    ("correlation_id", BasicProperties::correlation_id, BasicProperties::with_correlation_id),
    ("reply_to", BasicProperties::reply_to, BasicProperties::with_reply_to),
    ("content-type", BasicProperties::content_type, BasicProperties::with_content_type),
    ("content-encoding", BasicProperties::content_encoding, BasicProperties::with_content_encoding),
    ("app_id", BasicProperties::app_id, BasicProperties::with_app_id),
    ("expiration", BasicProperties::expiration, BasicProperties::with_expiration),
];

/// With `is_kept`, it can be sent again exactly.
pub fn received(delivery: Delivery, is_kept: bool) -> Result<Received, Fault> {
    let Delivery { exchange, routing_key, redelivered, properties, data, .. } = delivery;
    let mut headers = Vec::new();
    for (name, value) in properties.headers().iter().flatten() {
        match value.as_array().filter(|_| name.as_str() == "x-death") {
            Some(deaths) => headers.extend(death(deaths.as_slice()).into_iter().flatten()),
            None => headers.push(Header::new(name.as_str(), text(value))),
        }
    }
    headers.extend(
        TEXTS.iter().filter_map(|(name, get, _)| Some(Header::new(*name, get(&properties).as_ref()?.to_string()))),
    );
    let on_the_wire = is_kept.then(|| gen_properties(&properties)(Vec::new().into())).transpose();
    let on_the_wire = on_the_wire.map_err(|_| Fault::Mistake("a message's headers cannot be kept".to_owned()))?;
    let parcel = Parcel {
        from: exchange.into(),
        key: Some(String::from(routing_key).into()),
        headers,
        properties: on_the_wire.map(|written| written.write).unwrap_or_default(),
        sent_at_ms: properties.timestamp().and_then(milliseconds),
        is_routed_by_key: true,
        body: data.into(),
        ..Parcel::default()
    };
    Ok(Received { parcel, place: None, first_arrival: (!redelivered).then(|| uuid::Uuid::from_bytes(rand::random())) })
}

/// The protocol says seconds, and many clients write milliseconds.
fn milliseconds(count: u64) -> Option<i64> {
    let count = count as f64;
    Some((count * 1000.0 / crate::time::spellings::per_second(count)) as i64).filter(|at| *at > 0)
}

/// The latest death that is a failure. Expiring is often just how a message leaves a queue that delays it.
fn death(deaths: &[AMQPValue]) -> Option<impl Iterator<Item = Header>> {
    let deaths = Vec::from_iter(deaths.iter().filter_map(|death| Some(death.as_field_table()?.inner())));
    let is_failure = |death: &&&BTreeMap<_, _>| death.get("reason").is_some_and(|reason| text(reason) != b"expired");
    let death = *deaths.iter().find(is_failure).or(deaths.first())?;
    let key = death.get("routing-keys").and_then(|keys| keys.as_array()?.as_slice().first());
    let fields = ["queue", "reason", "count", "time", "exchange"].map(|field| (field, death.get(field)));
    let fields = fields.into_iter().chain([("routing-key", key)]);
    Some(fields.filter_map(|(field, value)| Some(Header::new(format!("x-death.{field}"), text(value?)))))
}

fn text(value: &AMQPValue) -> Vec<u8> {
    let list = |items: Vec<Vec<u8>>| items.join(&b", "[..]);
    let text = match value {
        AMQPValue::LongString(text) => return text.as_bytes().to_vec(),
        AMQPValue::ByteArray(bytes) => return bytes.as_slice().to_vec(),
        AMQPValue::FieldArray(items) => return list(items.into_iter().map(text).collect()),
        AMQPValue::FieldTable(fields) => {
            return list(
                fields
                    .into_iter()
                    .map(|(name, value)| [name.as_str().as_bytes(), b": ", &text(value)].concat())
                    .collect(),
            );
        }
        AMQPValue::ShortString(text) => text.to_string(),
        // Numbers and the like serialise as `{"Kind": value}`.
        other => serde_json::to_value(other)
            .ok()
            .and_then(|own| Some(own.as_object()?.values().next()?.to_string()))
            .unwrap_or_default(),
    };
    text.into_bytes()
}

pub fn to_send(parcel: &Parcel) -> Result<BasicProperties, Fault> {
    if !parcel.is_whole() {
        return Err(Fault::Mistake(format!("{NOT_UTF8}, so it cannot be sent as it was")));
    }
    let properties = if parcel.properties.is_empty() { of_headers(parcel) } else { as_they_were(&parcel.properties) };
    Ok(properties?.with_delivery_mode(PERSISTENT))
}

fn of_headers(parcel: &Parcel) -> Result<BasicProperties, Fault> {
    let (mut properties, mut table) = (BasicProperties::default(), FieldTable::default());
    for header in &parcel.headers {
        let (value, setter) = (header.text().unwrap_or_default(), TEXTS.iter().find(|(name, ..)| *name == header.name));
        match setter.zip(short(value).ok()) {
            Some(((.., set), value)) => properties = set(properties, value),
            None => drop(table.insert(short(&header.name)?, AMQPValue::LongString(value.into()))),
        }
    }
    let seconds = parcel.sent_at_ms.unwrap_or_default().unsigned_abs() / 1000;
    Ok(properties.with_headers(table).with_timestamp(seconds))
}

fn as_they_were(on_the_wire: &[u8]) -> Result<BasicProperties, Fault> {
    let (_, old) =
        parse_properties(on_the_wire).map_err(|_| Fault::Mistake("its stored headers cannot be read".to_owned()))?;
    let mut new = BasicProperties::default();
    for (_, get, set) in TEXTS {
        new = get(&old).iter().cloned().fold(new, set);
    }
    new = old.priority().iter().copied().fold(new, BasicProperties::with_priority);
    new = old.timestamp().iter().copied().fold(new, BasicProperties::with_timestamp);
    let own = old.headers().iter().flatten().filter(|(name, _)| !failure::is_a_mark(name.as_str()));
    Ok(new.with_headers(BTreeMap::from_iter(own.map(|(name, value)| (name.clone(), value.clone()))).into()))
}
