//! The shop's client for the desk's API.

use std::time::Duration;

use anyhow::{Context, anyhow};
use sagadesk_sdk::report::Reporter;
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::{Semaphore, SemaphorePermit, watch};

/// A burst of orders queues here, rather than taking a socket each and crowding confirmations out of the pool.
const STARTS_AT_ONCE: usize = 64;
const REPEATS: u32 = 5;
const FIRST_WAIT: Duration = Duration::from_millis(200);
const CALL_TIMEOUT: Duration = Duration::from_secs(10);
const NOT_CONNECTED: &str = "the shop is not connected to a desk";

pub struct Desk {
    client: reqwest::Client,
    access: watch::Sender<Option<Access>>,
    turns: Semaphore,
}

#[derive(Clone)]
struct Access {
    url: String,
    token: String,
}

/// Leave to start one saga.
pub struct Turn<'desk> {
    desk: &'desk Desk,
    _permit: SemaphorePermit<'desk>,
}

#[derive(Deserialize)]
struct Started {
    id: String,
}

enum Failure {
    Unclear(reqwest::Error),
    Final(anyhow::Error),
}

impl Desk {
    pub fn new() -> anyhow::Result<Self> {
        let client = reqwest::Client::builder()
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            .timeout(CALL_TIMEOUT)
            .build()?;
        Ok(Self { client, access: watch::Sender::new(None), turns: Semaphore::new(STARTS_AT_ONCE) })
    }

    pub fn connect(&self, url: &str, token: &str) {
        self.access.send_replace(Some(Access { url: url.trim_end_matches('/').to_owned(), token: token.to_owned() }));
    }

    pub fn url(&self) -> Option<String> {
        self.access.borrow().as_ref().map(|access| access.url.clone())
    }

    pub fn reporter(&self, service: &str) -> anyhow::Result<Reporter> {
        let Access { url, token } = self.access.borrow().clone().context(NOT_CONNECTED)?;
        Ok(Reporter::new(&url, &token, service)?)
    }

    /// `event` is a CloudEvent.
    pub async fn report(&self, event: &Value) -> anyhow::Result<()> {
        let Access { url, token } = self.access.borrow().clone().context(NOT_CONNECTED)?;
        self.client
            .post(format!("{url}/api/v1/events"))
            .bearer_auth(token)
            .json(event)
            .send()
            .await?
            .error_for_status()?;
        Ok(())
    }

    pub async fn wait_for_turn(&self) -> anyhow::Result<Turn<'_>> {
        self.url().context(NOT_CONNECTED)?;
        Ok(Turn { desk: self, _permit: self.turns.acquire().await? })
    }

    async fn post_start(&self, start: &Value) -> Result<Started, Failure> {
        // Read at each attempt, so that a start follows a desk that has moved.
        let Access { url, token } = self.access.borrow().clone().context(NOT_CONNECTED).map_err(Failure::Final)?;
        let request = self.client.post(format!("{url}/api/v1/sagas")).bearer_auth(token).json(start);
        let response = request.send().await.map_err(Failure::Unclear)?;
        let status = response.status();
        if status.is_success() || matches!(status.as_u16(), 408 | 409 | 425 | 429 | 500..) {
            return response.error_for_status().map_err(Failure::Unclear)?.json().await.map_err(Failure::Unclear);
        }
        let problem = response.text().await.unwrap_or_default();
        Err(Failure::Final(anyhow!("the desk answered {status}: {problem}")))
    }
}

impl Turn<'_> {
    /// Returns the saga's id. Repeating is safe, because the desk keys a start by its saga and order id.
    pub async fn start_saga(self, start: &Value) -> anyhow::Result<String> {
        let mut waits = (0..REPEATS).map(|repeat| FIRST_WAIT * 2_u32.pow(repeat));
        loop {
            match (self.desk.post_start(start).await, waits.next()) {
                (Ok(started), _) => return Ok(started.id),
                (Err(Failure::Final(error)), _) => return Err(error),
                (Err(Failure::Unclear(error)), None) => return Err(error).context("the desk gave no clear answer"),
                (Err(Failure::Unclear(_)), Some(wait)) => tokio::time::sleep(wait).await,
            }
        }
    }
}
