//! `[subscribers.*]`: who is told of what.

use super::document::Reader;
use super::file::{self, Named};
use super::services::Services;
use super::{ConfigError, Target};
use std::collections::BTreeMap;
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq)]
pub enum EventType {
    RefundSettled,
    SagaEnded,
}

impl EventType {
    const ALL: [Self; 2] = [Self::RefundSettled, Self::SagaEnded];

    pub fn name(self) -> &'static str {
        match self {
            Self::RefundSettled => "refund.settled",
            Self::SagaEnded => "saga.ended",
        }
    }
}

pub struct Subscriber {
    pub target: Arc<Target>,
    pub events: Vec<EventType>,
}

pub fn read(
    reader: &mut Reader,
    services: &Services,
    all: &Named<file::Subscriber>,
) -> Result<BTreeMap<String, Subscriber>, ConfigError> {
    let mut subscribers = BTreeMap::new();
    for (key, given) in all {
        let name = reader.key(key)?;
        let target = services.target(reader, Some(&name), "url", &given.url)?.signed_with(reader, &given.secret)?;
        let named = |text: &file::Text| {
            let known = crate::words::listed(EventType::ALL.map(EventType::name));
            let event = EventType::ALL.into_iter().find(|event| event.name() == text.get_ref());
            event.ok_or_else(|| reader.error(text.span(), format!("there is no such event. Choose among {known}.")))
        };
        let events = match &given.events {
            Some(events) => events.iter().map(named).collect::<Result<_, _>>()?,
            None => EventType::ALL.to_vec(),
        };
        subscribers.insert(name, Subscriber { target: Arc::new(target), events });
    }
    Ok(subscribers)
}
