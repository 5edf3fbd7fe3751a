//! Kafka, through librdkafka.

mod consumer;
mod probe;

use super::{Fault, Outlet, Parcel, Tls};
use parking_lot::Mutex;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::message::{Header, OwnedHeaders};
use rdkafka::producer::{FutureProducer, FutureRecord, Producer};
use rdkafka::{ClientConfig, ClientContext};
use std::sync::Arc;
use std::time::Duration;
use tokio_util::task::TaskTracker;

const PRODUCING: [(&str, &str); 7] = [
    ("enable.idempotence", "true"),
    ("acks", "all"),
    // As Java's clients choose, so that a key's messages share a partition whoever sends them.
    ("partitioner", "murmur2_random"),
    // The outbox does the waiting, where it can be seen.
    ("message.timeout.ms", "10000"),
    ("topic.metadata.propagation.max.ms", "2000"),
    // The topic's own limit decides.
    ("message.max.bytes", "67108864"),
    ("linger.ms", "2"),
];

pub struct Kafka {
    settings: ClientConfig,
    producer: Mutex<Option<FutureProducer<Witness>>>,
    prober: Arc<probe::Prober>,
    /// Consumers that are leaving their groups.
    leaving: TaskTracker,
}

pub struct Sasl {
    pub mechanism: String,
    pub username: String,
    pub password: String,
}

/// Keeps librdkafka's last word on why it cannot connect, which its calls report only as a timeout.
#[derive(Clone, Default)]
struct Witness(Arc<Mutex<Option<String>>>);

impl ClientContext for Witness {
    fn error(&self, error: KafkaError, reason: &str) {
        if error.rdkafka_error_code() != Some(Code::AllBrokersDown) {
            *self.0.lock() = Some(crate::words::one_line(reason.split(" (after ").next().unwrap_or(reason)));
        }
    }
}

impl rdkafka::consumer::ConsumerContext for Witness {}

impl Kafka {
    pub fn new(servers: &str, tls: Option<Tls>, sasl: Option<Sasl>) -> Self {
        let mut settings = ClientConfig::new();
        let protocol = match (&tls, &sasl) {
            (Some(_), Some(_)) => "sasl_ssl",
            (Some(_), None) => "ssl",
            (None, Some(_)) => "sasl_plaintext",
            (None, None) => "plaintext",
        };
        settings.set("bootstrap.servers", servers).set("security.protocol", protocol).set("client.id", "sagadesk");
        settings.set("reconnect.backoff.max.ms", "2000").set("socket.keepalive.enable", "true");
        settings.set("enable.metrics.push", "false").set_log_level(RDKafkaLogLevel::Emerg);
        let Tls { authorities, identity } = tls.unwrap_or_default();
        if let Some(authorities) = authorities {
            settings.set("ssl.ca.pem", authorities);
        }
        if let Some((certificate, key)) = identity {
            settings.set("ssl.certificate.pem", certificate).set("ssl.key.pem", key);
        }
        if let Some(Sasl { mechanism, username, password }) = sasl {
            settings.set("sasl.mechanism", mechanism).set("sasl.username", username).set("sasl.password", password);
        }
        Self { settings, producer: Mutex::default(), prober: Arc::default(), leaving: TaskTracker::new() }
    }

    pub(super) async fn publish(&self, outlet: &Outlet, parcel: &Parcel) -> Result<(), Fault> {
        let add =
            |all: OwnedHeaders, own: &super::Header| all.insert(Header { key: &own.name, value: own.value.as_deref() });
        let record = FutureRecord {
            topic: outlet.name(),
            partition: parcel.partition,
            payload: (!parcel.is_tombstone).then_some(&*parcel.body),
            key: parcel.key.as_deref(),
            // An old time would have the topic's retention delete a retry at once.
            timestamp: None,
            headers: Some(parcel.headers.iter().fold(OwnedHeaders::new(), add)),
        };
        self.producer()?.send(record, Duration::ZERO).await.map(drop).map_err(|(error, _)| fault(&error))
    }

    /// An idempotent producer that has lost its place in a sequence is of no further use.
    fn producer(&self) -> Result<FutureProducer<Witness>, Fault> {
        let mut producer = self.producer.lock();
        if let Some(sound) = producer.as_ref().filter(|own| own.client().fatal_error().is_none()) {
            return Ok(sound.clone());
        }
        let new = self.with(PRODUCING).create_with_context(Witness::default()).map_err(|error| fault(&error))?;
        Ok(producer.insert(new).clone())
    }

    fn with<'a>(&self, more: impl IntoIterator<Item = (&'a str, &'a str)>) -> ClientConfig {
        let mut settings = self.settings.clone();
        settings.extend(more.into_iter().map(|(name, value)| (name.to_owned(), value.to_owned())));
        settings
    }

    pub(super) async fn leave(&self) {
        self.leaving.close();
        let _ = tokio::time::timeout(Duration::from_secs(3), self.leaving.wait()).await;
    }
}

fn fault(error: &KafkaError) -> Fault {
    let Some(code) = error.rdkafka_error_code() else {
        return Fault::Down(match error {
            KafkaError::ClientCreation(why) => crate::words::one_line(why),
            // The error quotes the setting's value, which may be a secret.
            _ => "its settings cannot be used".to_owned(),
        });
    };
    // Such as "InvalidRecord (Broker: Broker failed to validate record)".
    let said = code.to_string();
    let why = said.rsplit_once(": ").map_or(&*said, |(_, why)| why).trim_end_matches(')').to_lowercase();
    match code {
        Code::UnknownTopic | Code::UnknownTopicOrPartition => Fault::Declined("there is no such topic".to_owned()),
        Code::TopicAuthorizationFailed | Code::GroupAuthorizationFailed | Code::UnknownPartition => {
            Fault::Declined(why)
        }
        Code::MessageSizeTooLarge | Code::InvalidTopic | Code::InvalidRecord => Fault::Mistake(why),
        Code::BrokerTransportFailure | Code::AllBrokersDown | Code::Resolve => Fault::Down(why),
        _ => Fault::Silent(why),
    }
}
