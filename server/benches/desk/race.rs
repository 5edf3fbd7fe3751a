//! Many clients start sagas whose steps a service answers at once.

use crate::harness::{Client, eventually, json};
use axum::body::Bytes;
use axum::extract::State;
use axum::http::{StatusCode, Uri};
use futures::StreamExt;
use std::time::{Duration, Instant};
use tokio::sync::watch;

const CLIENTS: usize = 256;
const TROUBLED_ORDERS: usize = 1000;

pub struct Track {
    pub url: String,
    last_steps: watch::Sender<usize>,
}

impl Track {
    pub async fn open() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let track = Self { url: format!("http://{}", listener.local_addr().unwrap()), last_steps: watch::channel(0).0 };
        let router = axum::Router::new().fallback(answer).with_state(track.last_steps.clone());
        tokio::spawn(async { axum::serve(listener, router).await });
        track
    }

    /// Sagas a second, from the first start until the last one's last step has been received.
    pub async fn race(&self, desk: &Client, saga: &str, prefix: &str, sagas: usize) -> u64 {
        let (began, goal) = (Instant::now(), *self.last_steps.borrow() + sagas);
        start_all(desk, saga, prefix, sagas).await;
        self.until_received(goal).await;
        let rate = (sagas as f64 / began.elapsed().as_secs_f64()) as u64;
        desk.until_count("running", 0).await;
        rate
    }

    pub async fn until_received(&self, last_steps: usize) {
        let mut received = self.last_steps.subscribe();
        tokio::time::timeout(Duration::from_secs(600), received.wait_for(|steps| *steps >= last_steps))
            .await
            .unwrap()
            .unwrap();
    }

    /// Leaves dead letters, cases and outbox rows, so that no list is timed empty.
    pub async fn cause_trouble(&self, desk: &Client) {
        start_all(desk, "paying", "trouble", TROUBLED_ORDERS).await;
        let has_cases = async || (desk.get("/overview").await["open_cases"] == TROUBLED_ORDERS).then_some(());
        eventually("every refund has failed", has_cases).await;
    }
}

async fn answer(State(last_steps): State<watch::Sender<usize>>, uri: Uri, body: Bytes) -> axum::response::Response {
    use axum::response::IntoResponse;
    let is_troubled = str::from_utf8(&body).unwrap().contains("\"trouble-");
    match uri.path() {
        "/last" if is_troubled => {
            return (StatusCode::UNPROCESSABLE_ENTITY, r#"{"outcome":"refused"}"#).into_response();
        }
        "/refund" => return StatusCode::NOT_FOUND.into_response(),
        "/undo-first" => return (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "3600")]).into_response(),
        "/last" => last_steps.send_modify(|steps| *steps += 1),
        _ => {}
    }
    "{}".into_response()
}

pub async fn start_all(desk: &Client, saga: &str, prefix: &str, sagas: usize) {
    let start = async |order| {
        let mut start =
            json!({"saga": saga, "order_id": format!("{prefix}-{order}"), "input": {"sku": "MUG", "quantity": 2}});
        if saga == "paying" {
            (start["amount"], start["currency"]) = (json!(100 + order % 9000), json!("EUR"));
            start["customer"] = json!({"email": format!("customer{}@example.com", order % 7919)});
        }
        assert_eq!(desk.post("/sagas", start).await.status, 201);
    };
    futures::stream::iter(0..sagas).for_each_concurrent(CLIENTS, start).await;
}

/// In milliseconds.
pub async fn alone(desk: &Client) -> f64 {
    let mut times = Vec::new();
    for order in 0..101 {
        tokio::time::sleep(Duration::from_millis(20)).await;
        let began = Instant::now();
        let ended =
            desk.post("/sagas?wait=10s", json!({"saga": "checkout", "order_id": format!("alone-{order}")})).await.ok();
        times.push(began.elapsed());
        assert_eq!(ended["state"], "completed");
    }
    times.sort();
    times[times.len() / 2].as_secs_f64() * 1000.0
}
