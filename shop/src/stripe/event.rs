//! Events: the log of those made, and the queue of those still to be delivered.

use std::collections::VecDeque;

use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::Instant;

use super::API_VERSION;
use super::account::Account;
use super::table::random_id;

/// Of the log and of the queue alike. Beyond it, the oldest goes.
const MOST_EVENTS: usize = 10_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    pub id: String,
    /// Its `type`, such as `refund.failed`.
    pub kind: String,
    pub object_id: String,
    /// The bytes that are signed and sent.
    pub body: String,
}

impl Event {
    /// Stripe sometimes reports one happening twice in this way.
    pub fn under_new_id(&self) -> Self {
        let id = random_id("evt");
        Self { body: self.body.replace(&self.id, &id), id, ..self.clone() }
    }
}

pub struct Delivery {
    pub event: Event,
    pub failures: u32,
    pub due: Instant,
}

#[derive(Default)]
pub struct Events {
    pub log: VecDeque<Event>,
    pub waiting: VecDeque<Delivery>,
    /// Wakes the sender when there may be something new for it to do.
    pub bell: watch::Sender<()>,
    /// The idempotency key of the request being carried out, which its events name.
    pub cause: Option<String>,
}

impl Events {
    pub fn enqueue(&mut self, delivery: Delivery) {
        if self.waiting.len() == MOST_EVENTS {
            self.waiting.pop_front();
        }
        self.waiting.push_back(delivery);
        self.bell.send_replace(());
    }

    /// Takes the events made after the given one out of the queue, for the caller to deliver.
    pub fn take_after(&mut self, id: Option<&str>) -> Vec<Event> {
        let count = self.log.iter().rev().take_while(|event| Some(event.id.as_str()) != id).count();
        let first = self.waiting.len().saturating_sub(count);
        self.waiting.drain(first..).map(|delivery| delivery.event).collect()
    }
}

impl Account {
    pub fn announce(&mut self, kind: &str, object: Value) {
        let id = random_id("evt");
        let object_id = object["id"].as_str().unwrap_or_default().to_owned();
        let body = json!({
            "id": id,
            "object": "event",
            "api_version": API_VERSION,
            "created": self.now(),
            "data": { "object": object },
            "livemode": false,
            "pending_webhooks": 1,
            "request": { "id": null, "idempotency_key": self.events.cause },
            "type": kind,
        });
        // Indented like Stripe's, so a receiver that verifies a re-encoded body fails here too.
        let event = Event { id, kind: kind.to_owned(), object_id, body: format!("{body:#}") };
        if self.events.log.len() == MOST_EVENTS {
            self.events.log.pop_front();
        }
        self.events.log.push_back(event.clone());
        self.events.enqueue(Delivery { event, failures: 0, due: Instant::now() });
    }
}
