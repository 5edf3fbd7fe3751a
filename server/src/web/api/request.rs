//! Reading a request: who sent it, and its body, with errors that name the field.

use crate::web::Site;
use crate::web::problem::{Answer, ProblemDetails};
use axum::Json;
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use sagadesk_core::access::Caller;
use sagadesk_core::action::{self, Request};
use sagadesk_core::problem::Code;
use sagadesk_core::view::Done;
use sagadesk_core::{Desk, Problem, Result, words};
use serde::Deserialize;
use serde::de::DeserializeOwned;

pub struct Client {
    pub desk: Desk,
    pub caller: Caller,
    pub idempotency_key: Option<String>,
    pub traceparent: Option<String>,
}

#[derive(utoipa::IntoParams)]
#[into_params(parameter_in = Header)]
#[expect(dead_code, reason = "it only describes the header")]
pub struct Once {
    /// A repeat with the same key is answered as before, and does nothing.
    #[param(rename = "Idempotency-Key")]
    key: Option<String>,
}

impl FromRequestParts<Site> for Client {
    type Rejection = ProblemDetails;

    async fn from_request_parts(request: &mut Parts, site: &Site) -> Answer<Self> {
        let caller = request.extensions.remove().ok_or_else(|| Problem::internal("an API route has no caller"))?;
        let key = request.headers.get("idempotency-key").map(|key| str::from_utf8(key.as_bytes())).transpose();
        let key = key.map_err(|_| Problem::invalid("Idempotency-Key", "`Idempotency-Key` is not UTF-8."))?;
        // The IETF draft puts the key in quotes and Stripe does not. Both are the same key.
        let bare = key.map(|key| key.strip_prefix('"').and_then(|key| key.strip_suffix('"')).unwrap_or(key));
        let traceparent = request.headers.get("traceparent").and_then(|header| header.to_str().ok());
        Ok(Self {
            desk: site.desk.clone(),
            caller,
            idempotency_key: bare.map(str::to_owned),
            traceparent: traceparent.map(str::to_owned),
        })
    }
}

pub trait ActionBody: DeserializeOwned {
    fn fill(self, request: Request) -> Request;
}

impl Client {
    pub async fn perform<Body: ActionBody>(self, request: Request, body: &[u8]) -> Answer<Json<Done>> {
        let request = parse::<Body>(body)?.fill(Request { once: self.idempotency_key, ..request });
        Ok(Json(action::perform(&self.desk, &self.caller, &request).await?))
    }
}

#[derive(Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Reasoned {
    #[serde(default)]
    reason: String,
    /// The item's version as you saw it. If it has changed, the action is refused.
    version: Option<i64>,
}

impl ActionBody for Reasoned {
    fn fill(self, request: Request) -> Request {
        Request { reason: self.reason, version: self.version, ..request }
    }
}

#[derive(Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Retrying {
    #[serde(default)]
    reason: String,
    version: Option<i64>,
    /// Send it even if its order has since been cancelled or refunded.
    #[serde(default)]
    anyway: bool,
}

impl ActionBody for Retrying {
    fn fill(self, request: Request) -> Request {
        let choices = Vec::from_iter(self.anyway.then(|| "anyway".to_owned()));
        Request { choices, reason: self.reason, version: self.version, ..request }
    }
}

/// An empty body reads as `{}`.
pub fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    let body = body.strip_prefix(b"\xef\xbb\xbf").unwrap_or(body);
    let malformed = |cause: &dyn std::fmt::Display| {
        Problem::new(Code::Malformed, format!("The body is not a JSON object: {cause}."))
    };
    let mut reader = match body.trim_ascii_start().first() {
        None => serde_json::Deserializer::from_slice(b"{}"),
        Some(b'{') => serde_json::Deserializer::from_slice(body),
        Some(_) => return Err(malformed(&"it does not start with `{`")),
    };
    let value = serde_path_to_error::deserialize(&mut reader).map_err(|error| {
        if !error.inner().is_data() {
            return malformed(error.inner());
        }
        let cause = error.inner().to_string();
        let cause = words::shortened(
            cause.rsplit_once(" at line ").map_or(&cause, |(cause, _)| cause.trim_end_matches('.')),
            300,
        );
        // A field that is missing or repeated is named in the message, and not in the path.
        let path = Some(error.path().to_string()).filter(|path| path != ".");
        let field =
            words::shortened(&path.unwrap_or_else(|| cause.split('`').nth(1).unwrap_or("body").to_owned()), 100);
        let is_named = cause.contains(&format!("`{field}`"));
        Problem::invalid(
            &field,
            if is_named { format!("{}.", words::capitalised(&cause)) } else { format!("`{field}`: {cause}.") },
        )
    })?;
    reader.end().map_err(|error| malformed(&error))?;
    Ok(value)
}
