//! RabbitMQ, over AMQP 0-9-1.

mod line;
mod properties;
mod publisher;
pub(crate) mod sieve;
mod topology;

use super::{BATCHES_AT_ONCE, Batch, Broker, Fault, Inlet, MOST_IN_A_BATCH, Outlet, Parcel, Reading, Tls};
use futures::{FutureExt, StreamExt};
use lapin::options::BasicAckOptions;
use lapin::types::FieldTable;
use lapin::uri::AMQPUri;
use line::{Line, fault, short};
use parking_lot::Mutex;
use publisher::Publisher;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

const HEARTBEAT_SECONDS: u16 = 10;
const MOST_AHEAD: usize = MOST_IN_A_BATCH * BATCHES_AT_ONCE;

pub struct RabbitMq {
    /// Apart, since a broker that is short of room stops hearing a connection that publishes.
    sending: Arc<Line>,
    asking: Line,
    /// One for each outlet, since a missing exchange closes the whole channel. Retries have their own.
    publishers: Mutex<HashMap<(Outlet, bool), Publisher>>,
}

impl RabbitMq {
    /// `None` if that is no AMQP address.
    pub fn new(url: &str, tls: Tls) -> Option<Self> {
        let (mut uri, tls) = (url.trim().parse::<AMQPUri>().ok()?, Arc::new(tls));
        // Most clients take a closing slash for the usual virtual host, and people write it so.
        if uri.vhost.is_empty() {
            uri.vhost = "/".to_owned();
        }
        uri.query.heartbeat.get_or_insert(HEARTBEAT_SECONDS);
        let (sending, asking) = (Arc::new(Line::new(uri.clone(), tls.clone())), Line::new(uri, tls));
        Some(Self { sending, asking, publishers: Mutex::default() })
    }

    pub(super) async fn publish(
        &self,
        group: &str,
        outlet: &Outlet,
        parcel: Parcel,
        timeout: Duration,
    ) -> Result<(), Fault> {
        let is_retry = !parcel.properties.is_empty();
        let start = || Publisher::start(self.sending.clone(), outlet.clone(), is_retry.then_some(group));
        let publisher = self.publishers.lock().entry((outlet.clone(), is_retry)).or_insert_with(start).clone();
        publisher.publish(parcel, timeout).await
    }

    pub(super) async fn read(&self, broker: &Broker, inlet: &Inlet) -> Result<Reading, Fault> {
        // Each queue has its own connection, which lasts as long as this channel.
        let (channel, is_kept) =
            (self.asking.another_for_reading().channel().await?, matches!(inlet, Inlet::DeadLetters(_)));
        channel.basic_qos(MOST_AHEAD as u16, Default::default()).await.map_err(fault)?;
        let consumer =
            channel.basic_consume(short(&broker.place(inlet))?, "".into(), Default::default(), FieldTable::default());
        let batches = consumer.await.map_err(fault)?.ready_chunks(MOST_IN_A_BATCH).map(move |deliveries| {
            // The channel ends at its first error, and all that is unacknowledged on it comes again.
            let deliveries = deliveries.into_iter().collect::<Result<Vec<_>, _>>().map_err(fault)?;
            let (channel, last) = (channel.clone(), deliveries.last().map(|delivery| delivery.delivery_tag));
            let acknowledge = async move {
                if let Some(last) = last {
                    let _ = channel.basic_ack(last, BasicAckOptions { multiple: true }).await;
                }
            };
            let messages =
                deliveries.into_iter().map(|own| properties::received(own, is_kept)).collect::<Result<_, _>>();
            Ok(Batch { messages: messages?, acknowledge: acknowledge.boxed() })
        });
        // Acknowledging a later batch would take one that failed along with it.
        let until_fault = |has_failed: &mut bool, batch: Result<Batch, Fault>| {
            std::future::ready((!std::mem::replace(has_failed, batch.is_err())).then_some(batch))
        };
        Ok(batches.scan(false, until_fault).boxed())
    }

    /// Bindings are made again each time, since an exchange that is deleted takes them with it.
    pub(super) async fn probe(&self, broker: &Broker, inlets: &[Inlet], sets_up: bool) -> Result<Vec<String>, Fault> {
        self.asking.channel().await?;
        let mut outcomes = Vec::new();
        for inlet in inlets {
            let queue = broker.place(inlet);
            match inlet {
                Inlet::DeadLetters(_) => outcomes.push(self.asking.find_queue(&queue).await),
                _ if sets_up => outcomes.push(self.asking.provide_queue(&queue).await),
                _ => {}
            }
            for binding in broker.listen.iter().filter(|_| *inlet == Inlet::Events) {
                let (exchange, key) = binding.split_once('/').unwrap_or((binding, "#"));
                outcomes.push(match sets_up {
                    true => self.asking.bind(&queue, exchange, key).await,
                    false => self.asking.find_exchange(exchange).await,
                });
            }
        }
        if self.sending.is_blocked().await {
            outcomes.push(Err(Fault::Declined("it takes no messages, being short of memory or disk".to_owned())));
        }
        missing(outcomes)
    }

    pub(super) async fn look_for(&self, outlets: &[Outlet]) -> Result<Vec<String>, Fault> {
        let mut outcomes = Vec::new();
        for outlet in outlets {
            outcomes.push(match outlet {
                Outlet::Exchange { name, .. } => self.asking.find_exchange(name).await,
                _ => self.asking.find_queue(outlet.name()).await,
            });
        }
        missing(outcomes)
    }
}

fn missing(outcomes: Vec<Result<(), Fault>>) -> Result<Vec<String>, Fault> {
    let faults = outcomes.into_iter().filter_map(Result::err);
    faults.map(|fault| if let Fault::Down(_) = fault { Err(fault) } else { Ok(fault.to_string()) }).collect()
}
