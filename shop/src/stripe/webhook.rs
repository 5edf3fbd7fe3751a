//! Signing events and sending them until they are accepted.

use std::time::Duration;

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;
use tokio::time::Instant;

use super::WEBHOOK_SECRET;
use super::event::{Delivery, Event};
use super::simulator::Simulator;

// Real time, whatever the clock says, so that a test with a stopped clock still sees retries.
const FIRST_WAIT: Duration = Duration::from_millis(200);
const LONGEST_WAIT: Duration = Duration::from_secs(30);
const CALL_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Destination {
    pub url: Option<String>,
    pub is_paused: bool,
}

pub fn client() -> reqwest::Result<reqwest::Client> {
    reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).timeout(CALL_TIMEOUT).build()
}

impl Simulator {
    /// Events made before this is called wait for it.
    pub fn send_webhooks_to(&self, url: &str) {
        let mut state = self.state();
        state.destination.url = Some(url.to_owned());
        state.account.events.bell.send_replace(());
    }

    /// Stops only the automatic deliveries. Events go on being made, and wait.
    pub fn pause_webhooks(&self, is_paused: bool) {
        let mut state = self.state();
        state.destination.is_paused = is_paused;
        state.account.events.bell.send_replace(());
    }

    pub(crate) fn are_webhooks_paused(&self) -> bool {
        self.state().destination.is_paused
    }

    pub(crate) fn webhooks_waiting(&self) -> usize {
        self.state().account.events.waiting.len()
    }

    /// Signs it afresh and sends it once. Gives the status, or 0 where there was no answer.
    /// As with a resend from Stripe's Dashboard, the automatic delivery still happens.
    pub async fn deliver(&self, event: &Event) -> u16 {
        let (url, now) = {
            let state = self.state();
            (state.destination.url.clone(), state.account.now())
        };
        let Some(url) = url else { return 0 };
        let request = self.parts.client.post(url).header("content-type", "application/json; charset=utf-8");
        let request = request.header("stripe-signature", signature(now, &event.body)).body(event.body.clone());
        request.send().await.map_or(0, |response| response.status().as_u16())
    }

    /// Tries each waiting event once, now, even while paused. Any that is not accepted goes on waiting.
    pub async fn flush_webhooks(&self) {
        let _turn = self.parts.sending.lock().await;
        let waiting = std::mem::take(&mut self.state().account.events.waiting);
        for delivery in waiting {
            self.attempt(delivery).await;
        }
    }

    pub(super) async fn deliver_until_accepted(&self, event: &Event) {
        let mut failures = 0;
        while !is_accepted(self.deliver(event).await) {
            tokio::time::sleep(wait_after(failures)).await;
            failures += 1;
        }
    }

    /// Runs until it is dropped.
    pub(super) async fn keep_delivering(self) {
        let mut bell = self.state().account.events.bell.subscribe();
        loop {
            let turn = self.parts.sending.lock().await;
            match self.take_due() {
                Ok(delivery) => self.attempt(delivery).await,
                Err(next_due) => {
                    drop(turn);
                    tokio::select! {
                        _ = bell.changed() => {}
                        () = tokio::time::sleep_until(next_due) => {}
                    }
                }
            }
        }
    }

    /// Where nothing is due, says when to look again.
    fn take_due(&self) -> Result<Delivery, Instant> {
        let (mut state, now) = (self.state(), Instant::now());
        if state.destination.is_paused || state.destination.url.is_none() {
            return Err(now + LONGEST_WAIT);
        }
        let waiting = &mut state.account.events.waiting;
        let due = waiting.iter().position(|delivery| delivery.due <= now).and_then(|place| waiting.remove(place));
        due.ok_or_else(|| waiting.iter().map(|delivery| delivery.due).min().unwrap_or(now + LONGEST_WAIT))
    }

    async fn attempt(&self, Delivery { event, failures, .. }: Delivery) {
        if !is_accepted(self.deliver(&event).await) {
            let due = Instant::now() + wait_after(failures);
            self.state().account.events.enqueue(Delivery { event, failures: failures + 1, due });
        }
    }
}

fn is_accepted(status: u16) -> bool {
    (200..300).contains(&status)
}

fn wait_after(earlier_failures: u32) -> Duration {
    FIRST_WAIT.saturating_mul(2_u32.saturating_pow(earlier_failures)).min(LONGEST_WAIT)
}

fn signature(timestamp: i64, body: &str) -> String {
    // The key is the whole secret as text, with its prefix.
    let mut mac = Hmac::<Sha256>::new_from_slice(WEBHOOK_SECRET.as_bytes()).expect("HMAC takes a key of any length");
    mac.update(format!("{timestamp}.{body}").as_bytes());
    let digest: String = mac.finalize().into_bytes().iter().map(|byte| format!("{byte:02x}")).collect();
    // Stripe's test events carry a dummy v0 as well, which a receiver must ignore.
    format!("t={timestamp},v1={digest},v0={}", "0".repeat(64))
}
