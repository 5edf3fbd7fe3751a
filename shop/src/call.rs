//! A request from the desk.

use axum::body::Bytes;
use axum::http::HeaderMap;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::endpoint::Endpoint;
use crate::reply::Fault;

pub struct Call {
    pub endpoint: Endpoint,
    pub body: Bytes,
    /// Empty where it has none.
    pub key: String,
}

/// The body of an action that works from the saga's input.
#[derive(Deserialize)]
pub struct Action<Input> {
    pub order_id: String,
    pub input: Input,
}

#[derive(Deserialize)]
pub struct Undo {
    /// The key of the action to take back.
    pub undoes: String,
}

impl Call {
    pub fn new(endpoint: Endpoint, headers: &HeaderMap, body: Bytes) -> Self {
        let key = headers.get("idempotency-key").and_then(|value| value.to_str().ok()).unwrap_or_default().to_owned();
        Self { endpoint, body, key }
    }

    pub fn read<Body: DeserializeOwned>(&self) -> Result<Body, Fault> {
        serde_json::from_slice(&self.body).map_err(|error| Fault::Malformed(error.to_string()))
    }
}
