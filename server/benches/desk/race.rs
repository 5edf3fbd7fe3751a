//! Times many sagas from their starts to their last steps.

use crate::harness::track::{Track, send_starts, start_request};
use crate::harness::{Client, eventually};
use reqwest::RequestBuilder;
use std::time::{Duration, Instant};

pub const RACE_SAGAS: usize = 20_000;

impl Track {
    pub async fn race(&self, desk: &Client, saga: &str, prefix: &str, sagas: usize) -> u64 {
        let rate = self.race_with(|| start_request(desk), saga, prefix, sagas).await;
        let last = format!("/orders/{prefix}-{}", sagas - 1);
        eventually("they have ended", async || (desk.get(&last).await["state"] == "completed").then_some(())).await;
        rate
    }

    /// Sagas a second, from the first start until the last one's last step has been received.
    pub async fn race_with(&self, request: impl Fn() -> RequestBuilder, saga: &str, prefix: &str, sagas: usize) -> u64 {
        let (began, goal) = (Instant::now(), *self.last_steps.borrow() + sagas);
        send_starts(request, saga, prefix, sagas).await;
        self.until_received(goal).await;
        (sagas as f64 / began.elapsed().as_secs_f64()) as u64
    }

    pub async fn until_received(&self, last_steps: usize) {
        let mut received = self.last_steps.subscribe();
        tokio::time::timeout(Duration::from_secs(600), received.wait_for(|steps| *steps >= last_steps))
            .await
            .unwrap()
            .unwrap();
    }
}
