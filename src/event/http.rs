//! Events over HTTP: CloudEvents in binary, structured and batch form, and plain JSON.

use super::{Field, Incoming, Mapping};
use crate::message::Envelope;
use crate::payload::Fields;
use crate::problem::Code;
use crate::{Problem, Result};
use base64::prelude::*;
use bytes::Bytes;
use percent_encoding::{AsciiSet, CONTROLS, percent_decode, utf8_percent_encode};
use reqwest::header::HeaderMap;
use serde::Deserialize;
use serde_json::value::RawValue;
use std::borrow::Cow;

const NOT_IN_A_HEADER: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'%');
const VERSION: &str = "1.0";

pub enum Posted {
    One(Incoming),
    Batch(Vec<Result<Incoming>>),
}

pub fn encoded(value: &str) -> String {
    utf8_percent_encode(value, NOT_IN_A_HEADER).to_string()
}

/// With a transport's prefix, they make a message a CloudEvent in binary form.
pub(crate) fn attributes(envelope: &Envelope) -> impl Iterator<Item = (&'static str, String)> {
    let required = [
        ("specversion", VERSION.to_owned()),
        ("id", envelope.message_id()),
        ("source", "sagadesk".to_owned()),
        ("type", envelope.message_type.clone()),
        ("time", envelope.created_at.to_rfc3339_opts(chrono::SecondsFormat::Micros, true)),
    ];
    required.into_iter().chain(envelope.order_id.as_ref().map(|order| ("subject", order.to_string())))
}

pub(crate) fn headers(envelope: &Envelope) -> impl Iterator<Item = (Cow<'static, str>, String)> {
    attributes(envelope).map(|(name, value)| (format!("ce-{name}").into(), encoded(&value)))
}

pub(crate) fn read(headers: &HeaderMap, body: Bytes, mapping: &Mapping) -> Result<Posted> {
    let content_type = header(headers, "content-type")?.unwrap_or_default().to_lowercase();
    let media_type = content_type.split(';').next().unwrap_or_default().trim();
    let list = |json: &RawValue, one: &dyn Fn(&RawValue) -> Result<Incoming>| {
        let events = serde_json::from_str::<Vec<&RawValue>>(json.get());
        let events = events.map_err(|_| Problem::new(Code::Malformed, "A batch must be a JSON list."))?;
        Ok(Posted::Batch(events.into_iter().map(one).collect()))
    };
    match media_type {
        "application/cloudevents-batch+json" => list(json(&body)?, &structured),
        "application/cloudevents+json" => structured(json(&body)?).map(Posted::One),
        _ if media_type.starts_with("application/cloudevents") => {
            Err(Problem::new(Code::UnsupportedFormat, "Of the CloudEvents formats, the desk reads JSON alone."))
        }
        _ if headers.keys().any(|name| name.as_str().starts_with("ce-")) => binary(headers, body).map(Posted::One),
        _ => match json(&body)? {
            all if all.get().starts_with('[') => list(all, &|one| plain(one, mapping)),
            one => plain(one, mapping).map(Posted::One),
        },
    }
}

pub(super) fn json(body: &[u8]) -> Result<&RawValue> {
    serde_json::from_slice(body.strip_prefix(b"\xef\xbb\xbf").unwrap_or(body))
        .map_err(|error| Problem::new(Code::Malformed, format!("The body is not JSON: {error}.")))
}

fn header(headers: &HeaderMap, name: &str) -> Result<Option<String>> {
    let Some(value) = headers.get(name).map(|value| value.as_bytes()) else { return Ok(None) };
    let bare = value.strip_prefix(b"\"").and_then(|rest| rest.strip_suffix(b"\"")).unwrap_or(value);
    let decoded = percent_decode(bare).decode_utf8();
    decoded.map(|text| Some(text.into_owned())).map_err(|_| Problem::invalid(name, format!("`{name}` is not UTF-8.")))
}

fn check_version(version: Option<String>) -> Result<()> {
    let detail = || format!("`specversion` must be \"{VERSION}\".");
    (version.as_deref() == Some(VERSION)).then_some(()).ok_or_else(|| Problem::invalid("specversion", detail()))
}

fn binary(headers: &HeaderMap, data: Bytes) -> Result<Incoming> {
    let read = |name| header(headers, name);
    check_version(read("ce-specversion")?)?;
    Ok(Incoming {
        id: read("ce-id")?,
        source: read("ce-source")?,
        kind: read("ce-type")?,
        subject: read("ce-subject")?,
        time: read("ce-time")?,
        traceparent: read("ce-traceparent")?.or(read("traceparent")?),
        data,
        ..Incoming::default()
    })
}

#[derive(Deserialize)]
struct Structured<'a> {
    #[serde(borrow)]
    specversion: Option<&'a RawValue>,
    id: Option<&'a RawValue>,
    source: Option<&'a RawValue>,
    r#type: Option<&'a RawValue>,
    subject: Option<&'a RawValue>,
    time: Option<&'a RawValue>,
    traceparent: Option<&'a RawValue>,
    data: Option<&'a RawValue>,
    data_base64: Option<&'a RawValue>,
}

fn object<'a>(json: &'a RawValue) -> Result<Structured<'a>> {
    let malformed =
        |why: &dyn std::fmt::Display| Problem::new(Code::Malformed, format!("An event must be a JSON object{why}."));
    match json.get().starts_with('{') {
        true => serde_json::from_str(json.get()).map_err(|error| malformed(&format_args!(": {error}"))),
        false => Err(malformed(&"")),
    }
}

pub(super) fn structured(json: &RawValue) -> Result<Incoming> {
    let event = object(json)?;
    // An id that is a number keeps its digits.
    let text = |name: &str, value: Option<&RawValue>| {
        let wrong = || Problem::invalid(name, format!("`{name}` must be a string."));
        value.map(|value| Fields::of(value.get().as_bytes()).text_at("").ok_or_else(wrong)).transpose()
    };
    check_version(text("specversion", event.specversion)?)?;
    let data = match (event.data, text("data_base64", event.data_base64)?) {
        (Some(_), Some(_)) => return Err(Problem::invalid("data", "An event has `data` or `data_base64`, not both.")),
        (_, Some(encoded)) => BASE64_STANDARD
            .decode(encoded)
            .map_err(|_| Problem::invalid("data_base64", "`data_base64` is not base64."))?,
        (data, None) => data.map_or("", RawValue::get).into(),
    };
    Ok(Incoming {
        id: text("id", event.id)?,
        source: text("source", event.source)?,
        kind: text("type", event.r#type)?,
        subject: text("subject", event.subject)?,
        time: text("time", event.time)?,
        traceparent: text("traceparent", event.traceparent)?,
        data: data.into(),
        ..Incoming::default()
    })
}

fn plain(json: &RawValue, mapping: &Mapping) -> Result<Incoming> {
    // People send CloudEvents as `application/json` as often as not.
    if object(json)?.specversion.is_some() {
        return structured(json);
    }
    let data = Fields::of(json.get().as_bytes());
    let required = |field: Field| {
        let advice = "Send a CloudEvent, or say where it is in `[events.fields]`.";
        let detail = || format!("The event has no `{field}` at {}. {advice}", mapping.place(field));
        mapping.read(&data, field).map(Some).ok_or_else(|| Problem::invalid(field.as_ref(), detail()))
    };
    Ok(Incoming {
        id: required(Field::Id)?,
        kind: required(Field::Type)?,
        source: mapping.read(&data, Field::Source).or_else(|| Some(super::ORIGIN.to_owned())),
        time: mapping.read(&data, Field::Time),
        data: json.get().to_owned().into(),
        ..Incoming::default()
    })
}
