//! Tells the desk how a chain goes, so that it shows on its order's page. An undo that fails becomes a case, and so
//! does a chain whose process dies midway.
//!
//! ```no_run
//! # async fn buy(checkout: sagadesk_sdk::chain::Chain<()>) -> Result<(), Box<dyn std::error::Error>> {
//! use sagadesk_sdk::report::{Order, Reporter};
//!
//! let reporter = Reporter::new("https://desk.example", "a service token", "storefront")?;
//! reporter.run(&checkout, Order::new("A-1").worth(4990, "EUR"), ()).await?;
//! // Before the process ends:
//! reporter.flush().await;
//! # Ok(())
//! # }
//! ```
//!
//! A desk that is down never fails a chain. It holds up the first step by two seconds at most, and each report is tried
//! again for four minutes. If the last report is lost, the desk opens a case for a chain that had in fact ended.

use crate::chain::running::{self, Witness};
use crate::chain::{Chain, Failed, Failure, StepError};
use serde_json::{Value, json};
use std::time::{Duration, SystemTime};
use tokio::sync::{oneshot, watch};

const TIMEOUT: Duration = Duration::from_secs(2);
const RETRIES: u32 = 10;
const FIRST_WAIT: Duration = Duration::from_millis(250);

/// The way to a desk. Make one, and share it or its clones.
#[derive(Clone)]
pub struct Reporter {
    client: reqwest::Client,
    url: reqwest::Url,
    token: String,
    service: String,
    within: Duration,
    /// Each report that is on its way holds a receiver.
    unsent: watch::Sender<()>,
}

/// The order that a run is for.
pub struct Order {
    id: String,
    data: Value,
}

/// The body of the event `sagadesk.chain.undo`, which the desk sends when a person retries or compensates a chain.
#[derive(Debug, serde::Deserialize)]
pub struct UndoRequest {
    /// Make the undos' context from this.
    pub order_id: String,
    /// The chain's name.
    pub chain: String,
    run: String,
    steps: Vec<String>,
}

/// An [`UndoRequest`] is for another chain, or names a step that the chain no longer has.
#[derive(Debug, thiserror::Error)]
#[error("there is no step “{step}” of a chain “{chain}” here")]
pub struct UnknownStep {
    chain: String,
    step: String,
}

impl Order {
    /// By the id that the desk knows it by.
    pub fn new(id: impl Into<String>) -> Self {
        Self { id: id.into(), data: json!({}) }
    }

    /// Its total, in minor units of an ISO 4217 currency.
    #[must_use]
    pub fn worth(mut self, amount: i64, currency: &str) -> Self {
        (self.data["amount"], self.data["currency"]) = (amount.into(), currency.into());
        self
    }

    /// So that support can find it by the customer's email.
    #[must_use]
    pub fn placed_by(mut self, email: &str) -> Self {
        self.data["customer"] = json!({ "email": email });
        self
    }
}

impl Reporter {
    /// `token` has the role `service`, and `service` is your own name on the timeline.
    pub fn new(desk_url: &str, token: &str, service: &str) -> reqwest::Result<Self> {
        let client = reqwest::Client::builder()
            .timeout(TIMEOUT)
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            .build()?;
        let url = client.post(format!("{}/api/v1/events", desk_url.trim_end_matches('/'))).build()?.url().clone();
        let (token, service, unsent) = (token.to_owned(), service.to_owned(), watch::Sender::new(()));
        Ok(Self { client, url, token, service, within: Duration::from_secs(300), unsent })
    }

    /// How long a step, or all of a chain's undos, may take before the desk counts the process as dead. Five minutes
    /// unless you say otherwise, and a day at most.
    #[must_use]
    pub fn steps_take_at_most(self, within: Duration) -> Self {
        Self { within: within.clamp(Duration::from_millis(1), Duration::from_hours(24)), ..self }
    }

    /// As [`Chain::run`], with reports.
    pub async fn run<C: Send + 'static>(&self, chain: &Chain<C>, order: Order, context: C) -> Result<C, Failed<C>> {
        running::run(chain.clone(), context, self.reporting(chain, order, uuid::Uuid::new_v4().to_string())).await
    }

    /// Runs the undos that a person has asked for at the desk, and reports on them. Gives those that failed, which the
    /// desk shows, so answer the desk's call with a 200 all the same. The error is for a request that is not for this
    /// chain as it is today, and then nothing is undone.
    pub async fn undo<C: Send + 'static>(
        &self,
        chain: &Chain<C>,
        request: &UndoRequest,
        mut context: C,
    ) -> Result<Vec<Failure>, UnknownStep> {
        let place =
            |name: &String| chain.step_names().position(|own| own == name).filter(|_| request.chain == chain.name);
        let unknown = |name: &String| UnknownStep { chain: request.chain.clone(), step: name.clone() };
        let places =
            request.steps.iter().map(|name| place(name).ok_or_else(|| unknown(name))).collect::<Result<Vec<_>, _>>()?;
        let mut reporting = self.reporting(chain, Order::new(&request.order_id), request.run.clone());
        Ok(chain.undo_all(places.into_iter(), &mut context, &mut reporting).await)
    }

    fn reporting<C: Send + 'static>(
        &self,
        chain: &Chain<C>,
        Order { id: order_id, mut data }: Order,
        run: String,
    ) -> Reporting {
        (data["chain"], data["run"], data["within_ms"]) =
            (chain.name.into(), json!(run), json!(self.within.as_millis()));
        data["steps"] = chain.step_names().map(|name| json!({ "name": name })).collect();
        Reporting { reporter: self.clone(), order_id, data, unsent: self.unsent.subscribe() }
    }

    /// Waits until every run has ended, and every report has been delivered or given up on.
    pub async fn flush(&self) {
        self.unsent.closed().await;
    }

    /// `tried` is dropped after the first attempt.
    async fn deliver(self, event: String, tried: oneshot::Sender<()>, _unsent: watch::Receiver<()>) {
        let (mut tried, mut waits) = (Some(tried), (0..RETRIES).map(|retry| FIRST_WAIT * 2_u32.pow(retry)));
        let why = loop {
            let request = self.client.post(self.url.clone()).bearer_auth(&self.token).body(event.clone());
            let answer = request.header("content-type", "application/cloudevents+json").send().await;
            tried.take();
            let why = match answer {
                Ok(answer) if answer.status().is_success() => return,
                Ok(answer) if matches!(answer.status().as_u16(), 408 | 429 | 500..) => answer.status().to_string(),
                Ok(answer) => break answer.text().await.unwrap_or_default(),
                Err(error) => error.to_string(),
            };
            let Some(wait) = waits.next() else { break why };
            tokio::time::sleep(wait).await;
        };
        tracing::warn!(why, "the desk has not taken a chain's report");
    }
}

struct Reporting {
    reporter: Reporter,
    order_id: String,
    /// All that has happened so far, so that reports may be lost or overtake each other.
    data: Value,
    /// A run that was dropped is still undoing, and `flush` must wait for that too.
    unsent: watch::Receiver<()>,
}

impl Reporting {
    fn send(&self) -> oneshot::Receiver<()> {
        let event = json!({
            "specversion": "1.0", "type": "sagadesk.chain", "source": self.reporter.service, "subject": self.order_id,
            "id": uuid::Uuid::new_v4().to_string(), "data": self.data,
            "time": humantime::format_rfc3339_micros(SystemTime::now()).to_string(),
        });
        let (tried, first_attempt) = oneshot::channel();
        tokio::spawn(self.reporter.clone().deliver(event.to_string(), tried, self.unsent.clone()));
        first_attempt
    }
}

impl Witness for Reporting {
    /// The desk can miss only a process that it has heard from.
    async fn begun(&mut self) {
        let _ = self.send().await;
    }

    fn called(&mut self, step: usize, is_undo: bool, outcome: &Result<(), StepError>) {
        self.data["steps"][step][if is_undo { "undo" } else { "run" }] = json!(match outcome {
            Ok(()) => "done",
            Err(StepError::Refused(_)) => "refused",
            Err(_) => "failed",
        });
        self.data["error"] = json!(outcome.as_ref().err().map(|error| format!("It {:.2000}", error.to_string())));
        self.send();
    }

    fn dropped(&mut self) {
        self.data["is_dropped"] = true.into();
        self.send();
    }
}
