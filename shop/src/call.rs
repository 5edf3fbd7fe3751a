//! A request from the desk.

use axum::body::Bytes;
use axum::http::HeaderMap;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::endpoint::Endpoint;
use crate::reply::Fault;

const LONGEST_KEY_BYTES: usize = 255;

pub struct Call {
    pub endpoint: Endpoint,
    pub body: Bytes,
    key: Option<String>,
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
        let key = headers.get("idempotency-key").and_then(|value| value.to_str().ok()).map(str::to_owned);
        Self { endpoint, body, key }
    }

    pub fn key(&self) -> Result<&str, Fault> {
        self.key.as_deref().filter(|key| (1..=LONGEST_KEY_BYTES).contains(&key.len())).ok_or_else(|| {
            Fault::Malformed(format!("an Idempotency-Key of 1 to {LONGEST_KEY_BYTES} bytes is required"))
        })
    }

    pub fn read<Body: DeserializeOwned>(&self) -> Result<Body, Fault> {
        serde_json::from_slice(&self.body).map_err(|error| Fault::Malformed(error.to_string()))
    }
}
