//! The way from a request to the account, and what each fault does to it on the way in and out.

use axum::Router;
use axum::body::Bytes;
use axum::extract::{self, ConnectInfo};
use axum::http::{HeaderMap, Method, Uri};
use axum::response::{IntoResponse, Response};
use url::form_urlencoded;

use super::API_KEY;
use super::account::Account;
use super::call::Call;
use super::event::Event;
use super::fault::Fault;
use super::reply::{Refusal, Reply};
use super::simulator::{Simulator, State};
use crate::listener::Line;

/// Beyond it, the oldest leaves the log.
const MOST_REQUESTS: usize = 10_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    pub method: String,
    /// Without the query.
    pub path: String,
    pub idempotency_key: Option<String>,
    /// The pairs of the query and then of the body, decoded.
    pub form: Vec<(String, String)>,
    pub stripe_version: Option<String>,
}

/// A reply, and what must happen before it is sent.
struct Outcome {
    reply: Reply,
    fault: Option<Fault>,
    webhooks_first: Vec<Event>,
    key_in_use: Option<String>,
}

impl Outcome {
    fn at_once(reply: impl Into<Reply>) -> Self {
        Self { reply: reply.into(), fault: None, webhooks_first: Vec::new(), key_in_use: None }
    }
}

pub fn router(simulator: &Simulator) -> Router {
    Router::new().fallback(receive).with_state(simulator.clone())
}

async fn receive(
    extract::State(simulator): extract::State<Simulator>,
    ConnectInfo(line): ConnectInfo<Line>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let header = |name: &str| headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned());
    let query = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
    let request = Request {
        method: method.to_string(),
        path: uri.path().to_owned(),
        idempotency_key: header("idempotency-key"),
        form: query.into_owned().chain(form_urlencoded::parse(&body).into_owned()).collect(),
        stripe_version: header("stripe-version"),
    };
    let is_authorised = header("authorization") == Some(format!("Bearer {API_KEY}"));
    // A task of its own, because this future is dropped when the caller hangs up.
    let reply = simulator.parts.tasks.spawn(answer(simulator.clone(), request, is_authorised)).await.ok().flatten();
    if reply.is_none() {
        line.cut();
    }
    reply.map(Reply::into_response).unwrap_or_default()
}

/// `None` is a dropped connection.
async fn answer(simulator: Simulator, request: Request, is_authorised: bool) -> Option<Reply> {
    // Before the work: whoever sees the work done and then releases the replies must not be missed.
    let mut release = simulator.parts.release.subscribe();
    let outcome = admit(&mut simulator.state(), &request, is_authorised).unwrap_or_else(Outcome::at_once);
    simulator.save().await;
    let waiting = async {
        for event in &outcome.webhooks_first {
            simulator.deliver_until_accepted(event).await;
        }
        if outcome.fault == Some(Fault::HoldReply) {
            release.changed().await.ok();
        }
    };
    simulator.parts.closing.run_until_cancelled(waiting).await?;
    if let Some(key) = &outcome.key_in_use {
        simulator.state().account.keys.release(key);
    }
    (!matches!(outcome.fault, Some(Fault::LoseReply | Fault::LoseRequest))).then_some(outcome.reply)
}

/// Whatever is refused here has not run, and leaves nothing under its key.
fn admit(state: &mut State, request: &Request, is_authorised: bool) -> Result<Outcome, Refusal> {
    let State { account, faults, requests, .. } = state;
    if requests.len() == MOST_REQUESTS {
        requests.pop_front();
    }
    requests.push_back(request.clone());
    if !is_authorised {
        return Err(Refusal::new(401, "invalid_request_error", "Invalid API key provided."));
    }
    let call = Call::read(request)?;
    let (key, now) = (request.idempotency_key.as_deref().filter(|_| request.method == "POST"), account.now());
    let recalled = key.and_then(|key| account.keys.recall(key, request, now));
    let fault = call.operation().and_then(|operation| faults.take(operation, recalled.is_some()));
    match (fault, recalled) {
        (Some(Fault::Unavailable), _) => Err(Refusal::new(503, "api_error", "The service is unavailable.")),
        (Some(Fault::RateLimited), _) => {
            Err(Refusal::new(429, "invalid_request_error", "Too many requests.").code("rate_limit"))
        }
        (Some(Fault::LoseRequest), _) => Ok(Outcome { fault, ..Outcome::at_once(unknown_error()) }),
        (_, Some(reply)) => Ok(Outcome { fault, ..Outcome::at_once(reply) }),
        (_, None) => {
            account.events.cause = key.map(str::to_owned);
            let (reply, webhooks_first) = execute(account, call, fault);
            account.events.cause = None;
            if let Some(key) = key {
                account.keys.store(key, request, reply.clone(), now);
            }
            Ok(Outcome { reply, fault, webhooks_first, key_in_use: key.map(str::to_owned) })
        }
    }
}

/// Also gives the events that must be accepted before the reply is sent.
fn execute(account: &mut Account, call: Call, fault: Option<Fault>) -> (Reply, Vec<Event>) {
    if fault == Some(Fault::Stored500 { takes_effect: false }) {
        return (unknown_error().into(), Vec::new());
    }
    let last_event = account.events.log.back().map(|event| event.id.clone());
    let reply = call.run(account, fault).map_or_else(Reply::from, Reply::from);
    match fault {
        Some(Fault::Stored500 { .. }) => (unknown_error().into(), Vec::new()),
        Some(Fault::WebhookFirst) => {
            let events = account.events.take_after(last_event.as_deref());
            // Like the reply, the event for that earlier status comes late.
            if reply.body["status"] == "processing" {
                account.announce("payment_intent.processing", reply.body.clone());
            }
            (reply, events)
        }
        _ => (reply, Vec::new()),
    }
}

fn unknown_error() -> Refusal {
    Refusal::new(500, "api_error", "An unknown error occurred.")
}
