//! Sends spans to a collector over OTLP/HTTP. Spans wait in memory, and are dropped rather than hold up any work.

use super::Metrics;
use crate::config::Config;
use crate::destination::{describe_loss, describe_status};
use arc_swap::ArcSwap;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::{AnyValue, InstrumentationScope, KeyValue, any_value};
use opentelemetry_proto::tonic::resource::v1::Resource;
use opentelemetry_proto::tonic::trace::v1::{ResourceSpans, ScopeSpans, Span};
use parking_lot::Mutex;
use prost::Message;
use std::collections::VecDeque;
use std::time::Duration;

const MOST_WAITING: usize = 30_000;
const MOST_AT_ONCE: usize = 2000;
const GAP: Duration = Duration::from_millis(500);
const GAP_AFTER_FAILURE: Duration = Duration::from_secs(5);
const TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Traces(Mutex<VecDeque<Span>>);

impl Traces {
    pub fn attribute(key: &str, value: impl ToString) -> KeyValue {
        let value = AnyValue { value: Some(any_value::Value::StringValue(value.to_string())) };
        KeyValue { key: key.to_owned(), value: Some(value), ..KeyValue::default() }
    }

    pub fn add(&self, spans: Vec<Span>, metrics: &Metrics) {
        let mut waiting = self.0.lock();
        let room = MOST_WAITING.saturating_sub(waiting.len());
        metrics.dropped_spans.inc_by(spans.len().saturating_sub(room) as u64);
        waiting.extend(spans.into_iter().take(room));
    }

    pub async fn keep_sending(&self, config: &ArcSwap<Config>, metrics: &Metrics) {
        let mut was_failing = false;
        loop {
            let failure = self.send(&config.load_full(), metrics).await.err();
            if let Some(cause) = failure.as_ref().filter(|_| !was_failing) {
                tracing::warn!(cause, "the collector of traces does not take them");
            }
            was_failing = failure.is_some();
            tokio::time::sleep(if was_failing { GAP_AFTER_FAILURE } else { GAP }).await;
        }
    }

    /// Until none is waiting.
    pub async fn send(&self, config: &Config, metrics: &Metrics) -> Result<(), String> {
        let Some(target) = &config.telemetry.collector else { return Ok(()) };
        loop {
            let spans = Vec::from_iter(self.0.lock().iter().take(MOST_AT_ONCE).cloned());
            let count = spans.len();
            if count == 0 {
                return Ok(());
            }
            let request = target.service.client.post(target.url.clone()).headers(target.service.headers.clone());
            let request = request.header("content-type", "application/x-protobuf").body(encoded(spans, config));
            let status =
                request.timeout(TIMEOUT).send().await.map_err(|error| describe_loss(&error, TIMEOUT))?.status();
            // The protocol allows another try only after these.
            if !matches!(status.as_u16(), 429 | 502..=504) {
                self.0.lock().drain(..count);
                metrics.dropped_spans.inc_by(if status.is_success() { 0 } else { count as u64 });
            }
            if !status.is_success() {
                return Err(describe_status(status));
            }
        }
    }
}

fn encoded(spans: Vec<Span>, config: &Config) -> Vec<u8> {
    let service = Traces::attribute("service.name", config.telemetry.service_name.as_deref().unwrap_or("sagadesk"));
    let (name, version) = ("sagadesk".to_owned(), env!("CARGO_PKG_VERSION").to_owned());
    let scope = Some(InstrumentationScope { name, version, ..Default::default() });
    let own = ResourceSpans {
        resource: Some(Resource { attributes: vec![service], ..Default::default() }),
        scope_spans: vec![ScopeSpans { scope, spans, ..Default::default() }],
        ..Default::default()
    };
    ExportTraceServiceRequest { resource_spans: vec![own] }.encode_to_vec()
}
