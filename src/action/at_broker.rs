//! What retrying a broker's dead letter would do.

use crate::broker::{Inlet, Outlet, Whence};
use crate::config::{AtBroker, Config};
use crate::message::Envelope;
use crate::{Problem, Result};

/// `None` for a message that is not a broker's.
pub fn effects(config: &Config, envelope: &Envelope) -> Option<Result<Vec<String>>> {
    let Whence { broker, inlet, .. } = Whence::of(&envelope.route)?;
    let at_broker = config.route(&envelope.route).and_then(|route| route.target.at_broker.clone());
    let found_in = if let Inlet::DeadLetters(name) = &inlet { name } else { &broker };
    let has_retry_topic = |own: &crate::broker::Broker| own.retry_to.contains_key(found_in);
    Some(match at_broker {
        Some(AtBroker { outlet: None, .. }) => {
            Ok(vec!["The desk reads it again, by today's config. Nothing is sent.".to_owned()])
        }
        Some(AtBroker { outlet: Some(Outlet::Topic(topic)), broker }) if !has_retry_topic(&broker) => Ok(vec![
            format!("Sends the same bytes, key and headers to the topic {topic}."),
            format!(
                "Every consumer group of {topic} gets it again, and not only the one that failed. \
                 The config can name a retry topic instead."
            ),
        ]),
        Some(AtBroker { outlet: Some(Outlet::Topic(topic)), .. }) => Ok(vec![format!(
            "Sends the same bytes, key and headers to the retry topic {topic}, for every consumer group that reads it."
        )]),
        Some(AtBroker { outlet: Some(queue), .. }) => Ok(vec![format!(
            "Sends the same bytes, key and headers to the queue {}, and to no other subscriber.",
            queue.name()
        )]),
        None if config.broker(&broker).is_none() => {
            Err(Problem::wrong_state(format!("The broker {broker} is no longer in the config.")))
        }
        None => Err(Problem::wrong_state(format!(
            "Its headers do not say where it failed. In `retry_to` of the broker {broker}, name where those from {found_in} go."
        ))),
    })
}

/// A retry takes it to a consumer, and not just to the desk's own reading.
pub fn is_sent_back(envelope: &Envelope) -> bool {
    Whence::of(&envelope.route).is_some_and(|whence| matches!(whence.inlet, Inlet::DeadLetters(_)))
}
