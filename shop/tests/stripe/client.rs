//! A simulator with a clock that the test moves, and a client for it.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use reqwest::header::HeaderMap;
use reqwest::{Method, RequestBuilder};
use sagadesk_shop::stripe::{API_KEY, Simulator};
use serde_json::Value;

pub const START: i64 = 1_800_000_000;

pub struct Client {
    pub stripe: Simulator,
    now: Arc<AtomicI64>,
    http: reqwest::Client,
}

pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Value,
}

impl Client {
    pub async fn start() -> Self {
        let (stripe, now) = (Simulator::start().await.unwrap(), Arc::new(AtomicI64::new(START)));
        let clock = now.clone();
        stripe.set_clock(move || clock.load(Ordering::SeqCst));
        let http = reqwest::Client::builder().no_proxy().timeout(Duration::from_secs(10)).build().unwrap();
        Self { stripe, now, http }
    }

    pub fn advance(&self, seconds: i64) {
        self.now.fetch_add(seconds, Ordering::SeqCst);
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}/v1/{path}", self.stripe.url()))
    }

    pub async fn get(&self, path: &str) -> Value {
        send(self.request(Method::GET, path)).await.unwrap().body
    }

    /// `None` if the connection was dropped.
    pub async fn try_post(&self, path: &str, key: &str, form: &str) -> Option<Answer> {
        send(self.request(Method::POST, path).header("idempotency-key", key).body(form.to_owned())).await
    }

    pub async fn post(&self, path: &str, key: &str, form: &str) -> Answer {
        self.try_post(path, key, form).await.unwrap()
    }

    pub async fn charge(&self, key: &str, card: &str) -> Answer {
        self.post("payment_intents", key, &charge_form(card)).await
    }
}

impl Answer {
    pub fn id(&self) -> &str {
        self.body["id"].as_str().unwrap()
    }

    pub fn refusal(&self) -> (u16, &str) {
        let error = &self.body["error"];
        (self.status, error["code"].as_str().or(error["type"].as_str()).unwrap())
    }

    pub fn is_replayed(&self) -> bool {
        self.headers.contains_key("idempotent-replayed")
    }
}

pub fn charge_form(card: &str) -> String {
    format!("amount=10000&currency=eur&confirm=true&payment_method=pm_card_{card}&metadata[order_id]=A-1")
}

pub async fn until(holds: impl Fn() -> bool) {
    let waiting = async {
        while !holds() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(10), waiting).await.unwrap();
}

async fn send(request: RequestBuilder) -> Option<Answer> {
    let response = request.bearer_auth(API_KEY).send().await.ok()?;
    let (status, headers) = (response.status().as_u16(), response.headers().clone());
    Some(Answer { status, headers, body: response.json().await.unwrap() })
}
