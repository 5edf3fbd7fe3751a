//! Asks the cluster whether it is there, and whether it has the topics.

use super::{Kafka, Witness, fault};
use crate::broker::{Fault, PROBE_TIMEOUT};
use crate::destination::describe_connecting;
use parking_lot::Mutex;
use rdkafka::ClientConfig;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::KafkaError;
use std::time::Duration;

/// A consumer in no group, since a producer's asking would create the topics.
#[derive(Default)]
pub struct Prober(Mutex<Option<BaseConsumer<Witness>>>);

impl Kafka {
    pub(in crate::broker) async fn probe(&self, topics: Vec<String>) -> Result<Vec<String>, Fault> {
        let (prober, settings) = (self.prober.clone(), self.settings.clone());
        let probe = tokio::task::spawn_blocking(move || prober.ask(&settings, &topics));
        probe.await.unwrap_or_else(|_| Err(Fault::Down("it could not be asked".to_owned())))
    }
}

impl Prober {
    fn ask(&self, settings: &ClientConfig, topics: &[String]) -> Result<Vec<String>, Fault> {
        let mut kept = self.0.lock();
        let client = match &mut *kept {
            Some(client) => client,
            none => none.insert(settings.create_with_context(Witness::default()).map_err(|error| fault(&error))?),
        };
        let mut missing = Vec::new();
        // With no topic to ask about, any name will do: asking for none would list them all.
        for topic in topics.iter().map(Some).chain(topics.is_empty().then_some(None)) {
            let answer = client.fetch_metadata(Some(topic.map_or("sagadesk", String::as_str)), PROBE_TIMEOUT);
            // Polling hands its errors to the witness.
            (0..100).find(|_| client.poll(Duration::from_millis(5)).is_none());
            let why = client.context().0.lock().take();
            let answer = answer
                .map_err(|error| Fault::Down(describe_connecting(&why.unwrap_or_else(|| fault(&error).to_string()))))?;
            let error = answer.topics().iter().find_map(|own| own.error());
            missing.extend(
                topic
                    .zip(error)
                    .map(|(topic, error)| format!("{topic}: {}", fault(&KafkaError::MetadataFetch(error.into())))),
            );
        }
        Ok(missing)
    }
}
