//! A broker: the team's RabbitMQ or Kafka. This is only the way there and back. What is sent comes from the delivery
//! loop, and what is read goes to the intake of events, replies and dead letters.

pub(crate) mod failure;
mod kafka;
mod parcel;
pub(crate) mod rabbitmq;
mod route;
pub(crate) mod store;

pub(crate) use kafka::{Kafka, Sasl};
pub(crate) use parcel::{Header, NOT_UTF8, Parcel, Received, UNPARSED, digest};
pub(crate) use rabbitmq::RabbitMq;
pub(crate) use route::Whence;

use futures::future::BoxFuture;
use futures::stream::BoxStream;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::time::Duration;

const MOST_IN_A_BATCH: usize = 1000;
/// So many batches are read and not yet acknowledged.
pub(crate) const BATCHES_AT_ONCE: usize = 3;
/// Stands between the group and the queue in the name of a retry's exchange.
const RETRY_EXCHANGE: &str = ".back-to.";
/// Begins the cause for a message that reached no queue.
pub(crate) const UNROUTABLE: &str = "unroutable";
const PROBE_TIMEOUT: Duration = Duration::from_secs(4);

text_enum! {
    pub enum BrokerKind { Rabbitmq, Kafka }
}

pub struct Broker {
    pub name: String,
    pub(crate) client: Client,
    /// Begins the names of the desk's own queues, exchanges and consumer groups.
    pub(crate) group: String,
    /// Topics, or exchanges, each with an optional binding key after a slash.
    pub(crate) listen: Vec<String>,
    pub(crate) replies: String,
    pub(crate) dead_letters: Vec<String>,
    /// By dead-letter queue or topic.
    pub(crate) retry_to: BTreeMap<String, String>,
    pub(crate) ignore: Vec<String>,
    pub(crate) order_id: Vec<String>,
    pub(crate) key_is_order_id: bool,
    /// Why the last probe did not reach it.
    pub(crate) outage: Mutex<Option<Fault>>,
}

pub(crate) enum Client {
    RabbitMq(Box<RabbitMq>),
    Kafka(Box<Kafka>),
}

/// In PEM.
#[derive(Default)]
pub(crate) struct Tls {
    pub authorities: Option<String>,
    /// The desk's own certificate, and its key.
    pub identity: Option<(String, String)>,
}

/// Where a message goes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Outlet {
    /// With no key of its own, a message's type is its key.
    Exchange {
        name: String,
        key: Option<String>,
    },
    Queue(String),
    Topic(String),
}

/// What the desk reads.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Inlet {
    Events,
    Replies,
    DeadLetters(String),
}

/// In our own words or the broker's, and never with a secret or a payload.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Fault {
    /// The broker cannot be used at all.
    #[error("{0}")]
    Down(String),
    /// It did not confirm, so it may or may not have the message.
    #[error("{0}")]
    Silent(String),
    /// It said no, and may say yes later.
    #[error("{0}")]
    Declined(String),
    /// Trying again will not help.
    #[error("{0}")]
    Mistake(String),
}

pub(crate) struct Batch {
    pub messages: Vec<Received>,
    /// To be awaited after the commit, and in the order of the batches.
    pub acknowledge: BoxFuture<'static, ()>,
}

/// After an error it goes on or ends. What was not acknowledged comes again in the next.
pub(crate) type Reading = BoxStream<'static, Result<Batch, Fault>>;

impl Broker {
    pub fn kind(&self) -> BrokerKind {
        match self.client {
            Client::RabbitMq(_) => BrokerKind::Rabbitmq,
            Client::Kafka(_) => BrokerKind::Kafka,
        }
    }

    /// `Ok` once the broker has it durably.
    pub(crate) async fn publish(&self, outlet: &Outlet, parcel: Parcel, timeout: Duration) -> Result<(), Fault> {
        self.outage.lock().clone().map_or(Ok(()), Err)?;
        let confirmed = async {
            match &self.client {
                Client::RabbitMq(client) => client.publish(&self.group, outlet, parcel, timeout).await,
                Client::Kafka(client) => client.publish(outlet, &parcel).await,
            }
        };
        tokio::time::timeout(timeout, confirmed).await.unwrap_or_else(|_| Err(Fault::unconfirmed(timeout)))
    }

    pub(crate) async fn read(&self, inlet: &Inlet) -> Result<Reading, Fault> {
        match &self.client {
            Client::RabbitMq(client) => client.read(self, inlet).await,
            Client::Kafka(client) => client.read(self, inlet),
        }
    }

    /// Gives what is missing there. With `sets_up`, the desk's own queues and bindings are made.
    pub(crate) async fn probe(&self, inlets: &[Inlet], sets_up: bool) -> Result<Vec<String>, Fault> {
        let probe = async {
            match &self.client {
                Client::RabbitMq(client) => client.probe(self, inlets, sets_up).await,
                Client::Kafka(client) => client.probe(inlets.iter().flat_map(|own| self.names(own)).collect()).await,
            }
        };
        let silence = |_| Err(Fault::Down(crate::destination::describe_timeout(2 * PROBE_TIMEOUT)));
        let outcome = tokio::time::timeout(2 * PROBE_TIMEOUT, probe).await.unwrap_or_else(silence);
        *self.outage.lock() = outcome.as_ref().err().map(|fault| Fault::Down(fault.to_string()));
        outcome
    }

    /// Gives what is missing of these.
    pub(crate) async fn look_for(&self, outlets: &[Outlet]) -> Result<Vec<String>, Fault> {
        match &self.client {
            Client::RabbitMq(client) => client.look_for(outlets).await,
            Client::Kafka(client) => client.probe(outlets.iter().map(|own| own.name().to_owned()).collect()).await,
        }
    }

    /// The queue or topic that a consumer reads.
    pub(crate) fn outlet_called(&self, name: &str) -> Outlet {
        match self.kind() {
            BrokerKind::Rabbitmq => Outlet::Queue(name.to_owned()),
            BrokerKind::Kafka => Outlet::Topic(name.to_owned()),
        }
    }

    /// Lets the other instances take over at once.
    pub(crate) async fn leave(&self) {
        if let Client::Kafka(client) = &self.client {
            client.leave().await;
        }
    }

    /// The queue or the topics that an inlet reads.
    pub(crate) fn place(&self, inlet: &Inlet) -> String {
        match (self.kind(), inlet) {
            (BrokerKind::Rabbitmq, Inlet::Events) => format!("{}.events", self.group),
            _ => self.names(inlet).join(", "),
        }
    }

    /// The config's names for what an inlet reads.
    fn names(&self, inlet: &Inlet) -> Vec<String> {
        match inlet {
            Inlet::Events => self.listen.clone(),
            Inlet::Replies => vec![self.replies.clone()],
            Inlet::DeadLetters(name) => vec![name.clone()],
        }
    }
}

impl Fault {
    fn unconfirmed(timeout: Duration) -> Self {
        Self::Silent(format!("the broker did not confirm it in {}", humantime::format_duration(timeout)))
    }
}

impl std::fmt::Display for Outlet {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Exchange { name, key: Some(key) } => write!(out, "exchange/{name}/{key}"),
            Self::Exchange { name, key: None } => write!(out, "exchange/{name}"),
            Self::Queue(name) => write!(out, "queue/{name}"),
            Self::Topic(name) => write!(out, "topic/{name}"),
        }
    }
}

impl Outlet {
    pub fn name(&self) -> &str {
        let (Self::Exchange { name, .. } | Self::Queue(name) | Self::Topic(name)) = self;
        name
    }
}
