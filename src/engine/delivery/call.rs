//! One HTTP call to a service, and what its answer means.

use crate::config::{Route, Target};
use crate::destination::{describe_loss, describe_status, read_at_most};
use crate::message::store::Message;
use crate::message::{Envelope, RouteName};
use crate::outbox::{Errand, Outcome};
use crate::payment::Observation;
use crate::personal::Personal;
use crate::timeline::{Attempt, Via};
use crate::{DateTime, event};
use base64::prelude::*;
use bytes::Bytes;
use hmac::{KeyInit, Mac};
use reqwest::StatusCode;
use serde::Deserialize;
use serde_json::value::RawValue;
use std::borrow::Cow;
use std::time::Duration;

/// Of a longer reply this much is kept, and it gives the step no result.
pub const MOST_REPLY_BYTES: usize = 256 * 1024;
const MOST_ERROR_BYTES: usize = 8 * 1024;

pub struct Response {
    pub attempt: Attempt,
    /// The reply as it came.
    pub body: Option<Personal>,
    pub result: Option<Personal>,
    pub retry_after: Option<Duration>,
    /// It counts towards the destination being down.
    pub is_silence: bool,
    /// It shows that the destination is down.
    pub is_outage: bool,
    /// What else a provider has told of the saga's payments.
    pub observations: Vec<Observation>,
}

impl Response {
    pub fn new(outcome: Outcome, via: Via) -> Self {
        let (attempt, observations) = (Attempt::new(outcome, via), Vec::new());
        Self { attempt, body: None, result: None, retry_after: None, is_silence: false, is_outage: false, observations }
    }

    pub fn failure(outcome: Outcome, via: Via, cause: impl Into<String>) -> Self {
        let mut response = Self::new(outcome, via);
        response.attempt.cause =
            Some(if via == Via::Check { format!("check: {}", cause.into()) } else { cause.into() });
        response
    }

    pub fn erased() -> Self {
        Self::failure(Outcome::Mistake, Via::Call, "its payload was erased")
    }

    pub fn no_address() -> Self {
        Self::failure(Outcome::Mistake, Via::Call, "the config has no address for it")
    }
}

/// What its receiver knows a repeat by.
pub fn key_of(envelope: &Envelope) -> String {
    event::http::encoded(&envelope.message_id())
}

/// The headers that are the same on every attempt, apart from those in the config.
pub fn own_headers(envelope: &Envelope, key: String) -> impl Iterator<Item = (Cow<'static, str>, String)> {
    let usual = [
        ("content-type", "application/json".to_owned()),
        ("idempotency-key", key),
        ("traceparent", envelope.traceparent.clone()),
    ];
    usual
        .map(|(name, value)| (name.into(), value))
        .into_iter()
        .chain(envelope.is_for_destination().then(|| event::http::headers(envelope)).into_iter().flatten())
}

/// `None` where the errand needs no call.
pub async fn make(route: &Route, errand: Errand, message: &Message, now: DateTime) -> Option<Response> {
    let envelope = &message.envelope;
    let (via, target, key, body) = match (errand, &message.body) {
        (Errand::Return, _) => return None,
        (Errand::Send, None) => return Some(Response::erased()),
        (Errand::Send, Some(body)) => (Via::Call, &route.target, key_of(envelope), as_sent(&route.target, body)),
        (Errand::Ask, _) => {
            let question = serde_json::json!({
                "saga_id": envelope.saga_id,
                "order_id": envelope.order_id,
                "step": RouteName::parse(&envelope.route).map(|name| name.step),
                "message_id": envelope.id,
            });
            // A key of its own, or a service would answer the question with a stored reply.
            let key = uuid::Builder::from_random_bytes(rand::random()).into_uuid();
            (Via::Check, route.check.as_ref()?, key.to_string(), question.to_string().into())
        }
    };
    let request = request(target, envelope, key, body, now).timeout(route.pacing.timeout);
    Some(exchange(request, via, now).await.unwrap_or_else(|error| Response {
        is_silence: true,
        ..Response::failure(Outcome::Unknown, via, describe_loss(&error, route.pacing.timeout))
    }))
}

fn as_sent(target: &Target, body: &Personal) -> Bytes {
    let with_key = |key: &String| {
        let mut fields: serde_json::Map<_, _> = serde_json::from_slice(body.bytes()).ok()?;
        fields.insert("routing_key".to_owned(), key.as_str().into());
        Some(serde_json::Value::Object(fields).to_string().into())
    };
    target.routing_key.as_ref().and_then(with_key).unwrap_or_else(|| body.bytes().clone())
}

fn request(target: &Target, envelope: &Envelope, key: String, body: Bytes, now: DateTime) -> reqwest::RequestBuilder {
    let request = signed_post(target, &key, body, now);
    own_headers(envelope, key).fold(request, |request, (name, value)| request.header(&*name, value))
}

pub fn signed_post(target: &Target, key: &str, body: Bytes, now: DateTime) -> reqwest::RequestBuilder {
    let mut request = target.service.client.post(target.url.clone()).headers(target.service.headers.clone());
    // Standard Webhooks.
    if let Some(Ok(mut mac)) = target.service.signing_key.as_deref().map(hmac::Hmac::<sha2::Sha256>::new_from_slice) {
        mac.update(format!("{key}.{}.", now.timestamp()).as_bytes());
        mac.update(&body);
        request = request
            .header("webhook-id", key)
            .header("webhook-timestamp", now.timestamp())
            .header("webhook-signature", format!("v1,{}", BASE64_STANDARD.encode(mac.finalize().into_bytes())));
    }
    request.body(body)
}

async fn exchange(request: reqwest::RequestBuilder, via: Via, now: DateTime) -> reqwest::Result<Response> {
    let mut reply = request.send().await?;
    let mut body = read_at_most(&mut reply, MOST_REPLY_BYTES).await?;
    let mut response = interpret(reply.status(), &body, via);
    let kept = if response.attempt.has_failed() { MOST_ERROR_BYTES } else { MOST_REPLY_BYTES };
    response.attempt.was_cut = body.len() > kept;
    body.truncate(kept);
    response.body = (!body.is_empty()).then(|| Personal::new(body));
    if via == Via::Call && !response.attempt.was_cut {
        response.result = response.body.clone();
    }
    response.retry_after = reply.headers().get("retry-after").and_then(|value| retry_after(value.to_str().ok()?, now));
    Ok(response)
}

#[derive(Default, Deserialize)]
struct Stated<'a> {
    outcome: String,
    #[serde(borrow)]
    result: Option<&'a RawValue>,
}

fn interpret(status: StatusCode, body: &[u8], via: Via) -> Response {
    let stated = || serde_json::from_slice::<Stated>(body).unwrap_or_default();
    let cause = || describe_status(status);
    match (status.as_u16(), via) {
        (202, _) => Response::new(Outcome::Accepted, via),
        (200..300, Via::Check) => {
            let Stated { outcome, result } = stated();
            let result = result.map(|result| Personal::new(result.get().to_owned()));
            match outcome.parse() {
                Ok(outcome @ (Outcome::Done | Outcome::Refused | Outcome::NotFound)) => {
                    Response { result, ..Response::new(outcome, via) }
                }
                _ => Response::failure(Outcome::Mistake, via, "its `outcome` is not done, refused or not_found"),
            }
        }
        (200..300, _) => Response::new(Outcome::Done, via),
        (402 | 422, Via::Call) if stated().outcome == "refused" => Response::new(Outcome::Refused, via),
        (408 | 409 | 425 | 429, _) => Response::failure(Outcome::Unknown, via, cause()),
        (500..600, _) => Response { is_silence: true, ..Response::failure(Outcome::Unknown, via, cause()) },
        _ => Response::failure(Outcome::Mistake, via, cause()),
    }
}

pub fn retry_after(header: &str, now: DateTime) -> Option<Duration> {
    let as_date = || (chrono::DateTime::parse_from_rfc2822(header).ok()?.to_utc() - now).to_std().ok();
    header.trim().parse().ok().map(Duration::from_secs).or_else(as_date)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_explicit_refusal_is_one() {
        let refusal = r#"{"outcome": "refused"}"#;
        let cases = [
            (200, "", Outcome::Done),
            (204, "", Outcome::Done),
            (202, "", Outcome::Accepted),
            (402, refusal, Outcome::Refused),
            (422, refusal, Outcome::Refused),
            (422, r#"{"detail": "missing field"}"#, Outcome::Mistake),
            (400, refusal, Outcome::Mistake),
            (404, "", Outcome::Mistake),
            (302, "", Outcome::Mistake),
            (408, "", Outcome::Unknown),
            (409, "", Outcome::Unknown),
            (425, "", Outcome::Unknown),
            (429, "", Outcome::Unknown),
            (500, refusal, Outcome::Unknown),
        ];
        for (status, body, outcome) in cases {
            let response = interpret(StatusCode::from_u16(status).unwrap(), body.as_bytes(), Via::Call);
            assert_eq!((response.attempt.outcome, response.is_silence), (outcome, status >= 500), "{status} {body}");
        }
    }

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let now = "2027-01-04T10:00:00Z".parse().unwrap();
        assert_eq!(retry_after("120", now), Some(Duration::from_secs(120)));
        assert_eq!(retry_after("Mon, 04 Jan 2027 10:00:30 GMT", now), Some(Duration::from_secs(30)));
        assert_eq!(retry_after("soon", now), None);
    }
}
