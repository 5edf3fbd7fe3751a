//! What the API answers, and its errors in Stripe's shape.

use std::fmt;

use axum::Json;
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Clone, Serialize, Deserialize)]
pub struct Reply {
    pub status: u16,
    pub body: Value,
    #[serde(skip)]
    pub is_replayed: bool,
}

/// Why Stripe would not do something.
#[derive(Debug)]
pub struct Refusal {
    status: u16,
    error: Value,
}

impl Refusal {
    pub(super) fn new(status: u16, kind: &str, message: &str) -> Self {
        Self { status, error: json!({ "type": kind, "message": message }) }
    }

    pub(super) fn invalid(message: &str) -> Self {
        Self::new(400, "invalid_request_error", message)
    }

    pub(super) fn no_such(kind: &str, id: &str) -> Self {
        Self::new(404, "invalid_request_error", &format!("No such {kind}: '{id}'")).code("resource_missing")
    }

    pub(super) fn declined(error: Value) -> Self {
        Self { status: 402, error }
    }

    pub(super) fn code(self, code: &str) -> Self {
        self.with("code", code.into())
    }

    /// Blames a parameter. That makes it a 400, since only a missing object in the path is a 404.
    pub(super) fn param(self, name: &str) -> Self {
        Self { status: 400, ..self.with("param", name.into()) }
    }

    pub(super) fn with(mut self, field: &str, value: Value) -> Self {
        self.error[field] = value;
        self
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.error["message"].as_str().unwrap_or_default())
    }
}

impl std::error::Error for Refusal {}

impl From<Refusal> for Reply {
    fn from(Refusal { status, error }: Refusal) -> Self {
        Self { status, body: json!({ "error": error }), is_replayed: false }
    }
}

impl From<Value> for Reply {
    fn from(body: Value) -> Self {
        Self { status: 200, body, is_replayed: false }
    }
}

impl IntoResponse for Reply {
    fn into_response(self) -> Response {
        let advice = match self.status {
            409 | 503 => Some(("stripe-should-retry", "true")),
            // A retry would only be a replay.
            500 => Some(("stripe-should-retry", "false")),
            429 => Some(("stripe-rate-limited-reason", "global-rate")),
            _ => None,
        };
        let replayed = self.is_replayed.then_some(("idempotent-replayed", "true"));
        let status = StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let mut response = (status, Json(self.body)).into_response();
        for (name, value) in advice.into_iter().chain(replayed) {
            response.headers_mut().insert(name, HeaderValue::from_static(value));
        }
        response
    }
}
