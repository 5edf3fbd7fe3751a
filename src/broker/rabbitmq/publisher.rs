//! Publishes to one outlet in batches, and waits for the broker's confirms.
//!
//! lapin hands a returned message to whichever confirm comes next, which may be another message's. Only when all of a
//! batch's confirms are in is it known which messages came back.

use super::line::{Line, fault, short};
use super::properties;
use crate::broker::{Fault, MOST_IN_A_BATCH, Outlet, Parcel, RETRY_EXCHANGE, UNROUTABLE};
use lapin::options::BasicPublishOptions;
use lapin::types::ShortString;
use lapin::{BasicProperties, Channel, Confirmation};
use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::{mpsc, oneshot};

#[derive(Clone)]
pub struct Publisher(mpsc::Sender<Ticket>);

struct Ticket {
    parcel: Parcel,
    timeout: Duration,
    answer: oneshot::Sender<Result<(), Fault>>,
}

struct Sender {
    line: Arc<Line>,
    outlet: Outlet,
    /// A retry goes through an exchange that leads to its queue alone, and so keeps its routing key. With the queue's
    /// name for a key, a second failure could miss the team's dead-letter binding and be lost.
    retry_exchange: Option<String>,
    channel: Option<Channel>,
}

impl Publisher {
    /// With `retries_of`, the name that begins the desk's own exchanges.
    pub fn start(line: Arc<Line>, outlet: Outlet, retries_of: Option<&str>) -> Self {
        let (queue, tickets) = mpsc::channel(MOST_IN_A_BATCH);
        let retry_exchange =
            retries_of.map(|group| ShortString::truncated(format!("{group}{RETRY_EXCHANGE}{}", outlet.name())).into());
        tokio::spawn(Sender { line, outlet, retry_exchange, channel: None }.serve(tickets));
        Self(queue)
    }

    pub async fn publish(&self, parcel: Parcel, timeout: Duration) -> Result<(), Fault> {
        let (answer, answered) = oneshot::channel();
        let _ = self.0.send(Ticket { parcel, timeout, answer }).await;
        answered.await.unwrap_or_else(|_| Err(Fault::unconfirmed(timeout)))
    }
}

impl Sender {
    async fn serve(mut self, mut tickets: mpsc::Receiver<Ticket>) {
        let mut batch = Vec::new();
        while tickets.recv_many(&mut batch, MOST_IN_A_BATCH).await > 0 {
            // One that has been given up on must not overtake, or follow, its own next attempt.
            batch.retain(|ticket| !ticket.answer.is_closed());
            let Some(timeout) = batch.iter().map(|ticket| ticket.timeout).max() else { continue };
            let parcels = Vec::from_iter(batch.iter().map(|ticket| &ticket.parcel));
            let outcomes = tokio::time::timeout(timeout, self.send_all(&parcels)).await.unwrap_or_default();
            for (ticket, outcome) in batch.drain(..).zip(outcomes) {
                let _ = ticket.answer.send(outcome);
            }
        }
    }

    /// A message that the broker will not have closes the channel, so such a batch is halved until it is alone.
    async fn send_all(&mut self, parcels: &[&Parcel]) -> Vec<Result<(), Fault>> {
        let (mut outcomes, mut parts) = (Vec::new(), vec![parcels]);
        while let Some(part) = parts.pop() {
            match self.send(part).await {
                Ok(own) => outcomes.extend(own),
                Err(Fault::Declined(why)) if part.len() > 1 && why.contains("message size") => {
                    let (first, second) = part.split_at(part.len() / 2);
                    parts.extend([second, first]);
                }
                Err(fault) => outcomes.extend(part.iter().map(|_| Err(fault.clone()))),
            }
        }
        outcomes
    }

    async fn send(&mut self, parcels: &[&Parcel]) -> Result<Vec<Result<(), Fault>>, Fault> {
        // It is put back only with nothing outstanding on it.
        let channel = match self.channel.take().filter(|own| own.status().connected()) {
            Some(channel) => channel,
            None => self.open(parcels).await?,
        };
        let sendings = parcels.iter().map(async |parcel| {
            let ((exchange, key), properties) = (self.address(parcel)?, properties::to_send(parcel)?);
            let options = BasicPublishOptions { mandatory: true, immediate: false };
            let known_by = likeness(&key, &properties, &parcel.body);
            let confirm =
                channel.basic_publish(exchange, key, options, &parcel.body, properties).await.map_err(fault)?;
            Ok((known_by, confirm.await.map_err(fault)?))
        });
        let confirms: Vec<Result<_, Fault>> = futures::future::join_all(sendings).await;
        let mut faults =
            confirms.iter().filter_map(|own| own.as_ref().err()).filter(|own| !matches!(own, Fault::Mistake(_)));
        // A return may have been lost with the channel, so no confirm of this batch counts.
        if let Some(fault) = faults.clone().find(|own| matches!(own, Fault::Declined(_))).or_else(|| faults.next()) {
            return Err(fault.clone());
        }
        let returned = HashSet::<_>::from_iter(confirms.iter().flatten().filter_map(|(_, confirm)| match confirm {
            Confirmation::Ack(Some(own)) | Confirmation::Nack(Some(own)) => {
                Some(likeness(&own.routing_key, &own.properties, &own.data))
            }
            _ => None,
        }));
        // A queue that was deleted and made again has lost its retry exchange's binding.
        self.channel = (returned.is_empty() || self.retry_exchange.is_none()).then_some(channel);
        let outcomes = confirms.into_iter().map(|confirm| match confirm? {
            (known_by, _) if returned.contains(&known_by) => Err(Fault::Declined(match self.outlet {
                Outlet::Exchange { .. } => format!("{UNROUTABLE}: no queue is bound for it"),
                _ => format!("{UNROUTABLE}: there is no such queue"),
            })),
            (_, Confirmation::Ack(_)) => Ok(()),
            _ => Err(Fault::Silent("a queue did not take it, and may be full".to_owned())),
        });
        Ok(outcomes.collect())
    }

    async fn open(&self, parcels: &[&Parcel]) -> Result<Channel, Fault> {
        let channel = self.line.channel().await?;
        channel.confirm_select(Default::default()).await.map_err(fault)?;
        if let Some(exchange) = &self.retry_exchange {
            self.line.provide_exchange_to(self.outlet.name(), exchange).await?;
        } else if let Some(replies) = parcels.iter().find_map(|parcel| parcel.header(&["reply_to"])) {
            // A reply to a queue that is not there yet would be lost.
            self.line.provide_queue(replies).await?;
        }
        Ok(channel)
    }

    fn address(&self, parcel: &Parcel) -> Result<(ShortString, ShortString), Fault> {
        let (exchange, key) = match (&self.retry_exchange, &self.outlet) {
            (Some(exchange), _) => (exchange.as_str(), parcel.key_text()),
            (None, Outlet::Exchange { name, .. }) => (name.as_str(), parcel.key_text()),
            (None, queue) => ("", Some(queue.name())),
        };
        Ok((short(exchange)?, short(key.unwrap_or_default())?))
    }
}

/// Messages that are alike in this all count as returned, which at worst sends one twice.
fn likeness(key: &ShortString, properties: &BasicProperties, body: &[u8]) -> (ShortString, Option<ShortString>, usize) {
    (key.clone(), properties.message_id().clone(), body.len())
}
