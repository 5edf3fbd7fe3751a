//! What this instance counts as it works. Labels hold only names from the config and from fixed lists.

use crate::outbox::Outcome;
use crate::{Problem, Result};
use prometheus::{HistogramOpts, HistogramVec, IntCounter, IntCounterVec, Opts, Registry};
use std::time::Duration;

pub struct Metrics {
    pub registry: Registry,
    calls: IntCounterVec,
    call_seconds: HistogramVec,
    pub(super) dropped_spans: IntCounter,
}

impl From<prometheus::Error> for Problem {
    fn from(error: prometheus::Error) -> Self {
        Self::internal(error)
    }
}

impl Metrics {
    pub fn new() -> Result<Self> {
        let calls = Opts::new("sagadesk_calls_total", "Calls that this instance has made.");
        let seconds = HistogramOpts::new("sagadesk_call_duration_seconds", "How long this instance's calls took.");
        let metrics = Self {
            registry: Registry::new(),
            calls: IntCounterVec::new(calls, &["service", "outcome"])?,
            call_seconds: HistogramVec::new(seconds, &["service"])?,
            dropped_spans: IntCounter::new("sagadesk_dropped_spans_total", "Spans that the collector did not get.")?,
        };
        metrics.registry.register(Box::new(metrics.calls.clone()))?;
        metrics.registry.register(Box::new(metrics.call_seconds.clone()))?;
        metrics.registry.register(Box::new(metrics.dropped_spans.clone()))?;
        Ok(metrics)
    }

    pub fn count_call(&self, service: &str, outcome: Outcome, took: Duration) {
        self.calls.with_label_values(&[service, outcome.as_ref()]).inc();
        self.call_seconds.with_label_values(&[service]).observe(took.as_secs_f64());
    }
}
