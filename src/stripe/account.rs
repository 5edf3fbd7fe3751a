//! Requests to one Stripe account, kept within its rate limit.

use super::Intent;
use crate::config::Target;
use crate::message::MessageId;
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use reqwest::{Method, StatusCode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

pub const API_VERSION: &str = "2026-07-29.dahlia";
/// A page of a hundred intents with their charges is about a tenth of this.
const MOST_REPLY_BYTES: usize = 8 * 1024 * 1024;
/// For a request with no lease to bound it.
const LONGEST_REQUEST: Duration = Duration::from_secs(80);

pub struct Account {
    /// Its headers hold the key and the version.
    pub target: Arc<Target>,
    /// More than one while a secret is being changed.
    pub webhook_secrets: Vec<String>,
    pace: DefaultDirectRateLimiter,
}

pub type Form = Vec<(String, String)>;

pub enum Fault {
    Lost(reqwest::Error),
    Answered(Box<Rejection>),
    /// In our own words.
    Unclear(&'static str),
}

pub struct Rejection {
    pub status: StatusCode,
    pub is_write: bool,
    pub should_retry: Option<bool>,
    pub retry_after: Option<String>,
    pub error: ApiError,
}

#[derive(Default, Deserialize)]
pub struct ApiError {
    pub code: Option<String>,
    pub message: Option<String>,
    pub param: Option<String>,
    pub payment_intent: Option<Intent>,
}

pub struct Reply<T> {
    pub object: T,
    /// It shows the object as it was at the first request.
    pub is_replay: bool,
}

impl Account {
    pub fn new(target: Arc<Target>, webhook_secrets: Vec<String>, requests_per_second: NonZeroU32) -> Self {
        // A full second's burst on top of the steady rate would be twice the limit.
        let burst = NonZeroU32::new(requests_per_second.get() / 10).unwrap_or(NonZeroU32::MIN);
        let pace = RateLimiter::direct(Quota::per_second(requests_per_second).allow_burst(burst));
        Self { target, webhook_secrets, pace }
    }

    pub(super) async fn get<T: DeserializeOwned>(&self, path: &[&str], query: &Form) -> Result<T, Fault> {
        Ok(self.exchange(self.request(Method::GET, path).query(query), false).await?.object)
    }

    pub async fn post<T: DeserializeOwned>(
        &self,
        path: &[&str],
        form: &Form,
        key: Option<MessageId>,
    ) -> Result<Reply<T>, Fault> {
        let request = self.request(Method::POST, path).form(form);
        let request = key.into_iter().fold(request, |request, key| request.header("idempotency-key", key.to_string()));
        self.exchange(request, true).await
    }

    fn request(&self, method: Method, path: &[&str]) -> reqwest::RequestBuilder {
        let mut url = self.target.url.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().push("v1").extend(path);
        }
        let service = &self.target.service;
        service.client.request(method, url).headers(service.headers.clone()).timeout(LONGEST_REQUEST)
    }

    async fn exchange<T: DeserializeOwned>(
        &self,
        request: reqwest::RequestBuilder,
        is_write: bool,
    ) -> Result<Reply<T>, Fault> {
        #[derive(Default, Deserialize)]
        struct Failure {
            error: ApiError,
        }
        self.pace.until_ready().await;
        let mut reply = request.send().await.map_err(Fault::Lost)?;
        let body = crate::destination::read_at_most(&mut reply, MOST_REPLY_BYTES).await.map_err(Fault::Lost)?;
        let header = |name| reply.headers().get(name).and_then(|value| value.to_str().ok());
        if reply.status().is_success() {
            let object = serde_json::from_slice(&body).map_err(|_| Fault::Unclear("Stripe's reply cannot be read"))?;
            return Ok(Reply { object, is_replay: header("idempotent-replayed") == Some("true") });
        }
        Err(Fault::Answered(Box::new(Rejection {
            status: reply.status(),
            is_write,
            should_retry: header("stripe-should-retry").and_then(|value| value.parse().ok()),
            retry_after: header("retry-after").map(str::to_owned),
            error: serde_json::from_slice::<Failure>(&body).unwrap_or_default().error,
        })))
    }
}

impl Fault {
    pub fn has_status(&self, status: u16) -> bool {
        matches!(self, Self::Answered(rejection) if rejection.status == status)
    }

    pub fn error(&self) -> Option<&ApiError> {
        if let Self::Answered(rejection) = self { Some(&rejection.error) } else { None }
    }

    /// Whether the same request may do better later.
    pub fn is_passing(&self) -> bool {
        let Self::Answered(rejection) = self else { return true };
        match (rejection.should_retry, rejection.status.as_u16()) {
            (Some(true), _) | (_, 409 | 429) => true,
            // A read has no stored reply to run into again.
            (should_retry, 408 | 424 | 500..) => should_retry.is_none() || !rejection.is_write,
            _ => false,
        }
    }

    pub fn cause(&self) -> String {
        match self {
            Self::Lost(error) => crate::destination::describe_loss(error, LONGEST_REQUEST),
            Self::Answered(rejection) => crate::destination::describe_status(rejection.status),
            Self::Unclear(cause) => (*cause).to_owned(),
        }
    }
}

pub fn form<const N: usize>(pairs: [(&str, &dyn ToString); N]) -> Form {
    pairs.into_iter().map(|(name, value)| (name.to_owned(), value.to_string())).collect()
}
