//! A service that answers as it is told and remembers every call.

use super::eventually;
use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, HeaderName, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use base64::prelude::*;
use hmac::{KeyInit, Mac};
use serde_json::Value;
use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};
use std::time::Instant;
use tokio::sync::watch;

#[derive(Clone)]
pub struct Answer {
    status: u16,
    body: Bytes,
    headers: HeaderMap,
    is_held: bool,
}

impl Answer {
    pub fn status(status: u16) -> Self {
        Self { status, body: Bytes::new(), headers: HeaderMap::new(), is_held: false }
    }

    pub fn done(body: impl Into<Bytes>) -> Self {
        Self::status(200).saying(body)
    }

    pub fn refused() -> Self {
        Self::status(422).saying(r#"{"outcome": "refused", "reason": "not today"}"#)
    }

    pub fn outcome(outcome: &str) -> Self {
        Self::done(format!(r#"{{"outcome": "{outcome}"}}"#))
    }

    pub fn with_status(self, status: u16) -> Self {
        Self { status, ..self }
    }

    pub fn saying(self, body: impl Into<Bytes>) -> Self {
        Self { body: body.into(), ..self }
    }

    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.insert(HeaderName::from_static(name), value.parse().unwrap());
        self
    }

    /// Not given until [`Service::release`].
    pub fn held(self) -> Self {
        Self { is_held: true, ..self }
    }
}

#[derive(Clone, Debug)]
pub struct Call {
    pub path: String,
    pub key: String,
    pub headers: HeaderMap,
    pub bytes: Bytes,
    pub json: Value,
    pub at: Instant,
}

impl Call {
    /// As Standard Webhooks describes.
    pub fn is_signed_with(&self, key: &[u8]) -> bool {
        let header = |name: &str| self.headers[name].to_str().unwrap();
        let signed = hmac::Hmac::<sha2::Sha256>::new_from_slice(key).unwrap();
        let signed = signed
            .chain_update(format!("{}.{}.", header("webhook-id"), header("webhook-timestamp")))
            .chain_update(&self.bytes);
        header("webhook-signature") == format!("v1,{}", BASE64_STANDARD.encode(signed.finalize().into_bytes()))
    }
}

#[derive(Default)]
struct Script {
    /// By path, and by order where that is not empty. The last answer of each repeats.
    answers: HashMap<(String, String), VecDeque<Answer>>,
    calls: Vec<Call>,
}

#[derive(Clone)]
pub struct Service {
    pub url: String,
    script: Arc<Mutex<Script>>,
    releases: watch::Sender<()>,
}

impl Service {
    pub async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let service = Self { url, script: Arc::default(), releases: watch::channel(()).0 };
        let router = axum::Router::new().fallback(answer).with_state(service.clone());
        tokio::spawn(async { axum::serve(listener, router).await });
        service
    }

    /// A path that was never told otherwise answers 200.
    pub fn on(&self, path: &str, answers: impl Into<VecDeque<Answer>>) {
        self.on_order(path, "", answers);
    }

    pub fn on_order(&self, path: &str, order: &str, answers: impl Into<VecDeque<Answer>>) {
        self.script.lock().unwrap().answers.insert((path.to_owned(), order.to_owned()), answers.into());
    }

    pub fn release(&self) {
        self.releases.send_replace(());
    }

    pub fn count(&self, path: &str) -> usize {
        self.script.lock().unwrap().calls.iter().filter(|call| call.path == path).count()
    }

    pub fn paths(&self) -> Vec<String> {
        self.script.lock().unwrap().calls.iter().map(|call| call.path.clone()).collect()
    }

    pub fn calls(&self, path: &str) -> Vec<Call> {
        self.script.lock().unwrap().calls.iter().filter(|call| call.path == path).cloned().collect()
    }

    /// Waits for the path's `nth` call, counting from one.
    pub async fn call(&self, path: &str, nth: usize) -> Call {
        eventually(&format!("{path} has had {nth} calls"), async || self.calls(path).get(nth - 1).cloned()).await
    }
}

async fn answer(State(service): State<Service>, uri: Uri, headers: HeaderMap, bytes: Bytes) -> Response {
    let mut release = service.releases.subscribe();
    let (path, json) = (uri.path().to_owned(), serde_json::from_slice::<Value>(&bytes).unwrap_or_default());
    let answer = {
        let mut script = service.script.lock().unwrap();
        let own = (path.clone(), json["order_id"].as_str().unwrap_or_default().to_owned());
        let told = if script.answers.contains_key(&own) { own } else { (path.clone(), String::new()) };
        let key = headers.get("idempotency-key").map_or("", |key| key.to_str().unwrap()).to_owned();
        script.calls.push(Call { path, key, headers, bytes, json, at: Instant::now() });
        script
            .answers
            .get_mut(&told)
            .and_then(|answers| if answers.len() > 1 { answers.pop_front() } else { answers.front().cloned() })
    };
    let answer = answer.unwrap_or(Answer::status(200));
    if answer.is_held {
        let _ = release.changed().await;
    }
    (StatusCode::from_u16(answer.status).unwrap(), answer.headers, answer.body).into_response()
}
