//! Addresses at a broker: those that the config writes, and those to which its dead letters go back.

use super::brokers::checked;
use super::document::Reader;
use super::file::Text;
use super::{Config, ConfigError, Route, Service, Target};
use crate::broker::{Broker, BrokerKind, Inlet, Outlet, Whence};
use crate::destination::BROKER_SCHEME;
use crate::outbox::Pacing;
use std::collections::BTreeMap;
use std::sync::Arc;

/// A broker confirms many messages at once, and takes longer over it than a service does over a call.
const UNCONFIRMED_AT_ONCE: usize = 1024;

/// What a target at a broker stands for.
#[derive(Clone)]
pub struct AtBroker {
    pub broker: Arc<Broker>,
    /// `None` for the desk's own reading of the broker.
    pub outlet: Option<Outlet>,
}

impl Target {
    /// The desk's reading of a broker has a row among the destinations, which shows how the broker is and can be paused.
    pub(super) fn of_broker(broker: Arc<Broker>, usual: &Service) -> Result<Self, url::ParseError> {
        Ok(Self {
            url: BROKER_SCHEME.parse()?,
            address: format!("{BROKER_SCHEME}{}", broker.name),
            service_name: broker.name.clone(),
            service: Arc::new(Service { concurrency: UNCONFIRMED_AT_ONCE, ..usual.clone() }),
            routing_key: None,
            at_broker: Some(AtBroker { broker, outlet: None }),
        })
    }

    fn through(&self, outlet: Outlet, service_name: Option<&str>) -> Self {
        Self {
            address: format!("{}/{outlet}", self.address),
            service_name: service_name.unwrap_or(outlet.name()).to_owned(),
            at_broker: self.at_broker.clone().map(|own| AtBroker { outlet: Some(outlet), ..own }),
            ..self.clone()
        }
    }

    pub fn broker(&self) -> Option<&Arc<Broker>> {
        self.at_broker.as_ref().map(|own| &own.broker)
    }
}

/// `address` is what follows the scheme.
pub fn read(
    reader: &Reader,
    brokers: &BTreeMap<String, Arc<Target>>,
    service_name: Option<&str>,
    (address, text): (&str, &Text),
) -> Result<Target, ConfigError> {
    let (name, rest) = address.split_once('/').unwrap_or((address, ""));
    let unknown = || reader.error(text.span(), format!("there is no broker “{name}”. Add `[brokers.{name}]`."));
    let (row, kind) = brokers.get(name).and_then(|row| Some((row, row.broker()?.kind()))).ok_or_else(unknown)?;
    let named = |own: &str| checked(reader, kind, own.to_owned(), text.span());
    let outlet = match (kind, rest.split_once('/')) {
        (BrokerKind::Kafka, Some(("topic", topic))) => Outlet::Topic(named(topic)?),
        (BrokerKind::Rabbitmq, Some(("queue", queue))) => Outlet::Queue(named(queue)?),
        (BrokerKind::Rabbitmq, Some(("exchange", rest))) => match rest.split_once('/') {
            Some((exchange, "")) => Outlet::Exchange { name: named(exchange)?, key: Some(String::new()) },
            Some((exchange, key)) => Outlet::Exchange { name: named(exchange)?, key: Some(named(key)?) },
            None => Outlet::Exchange { name: named(rest)?, key: None },
        },
        _ => {
            let forms: &[_] =
                if kind == BrokerKind::Kafka { &["topic/NAME"] } else { &["exchange/NAME/KEY", "queue/NAME"] };
            let forms =
                Vec::from_iter(forms.iter().map(|form| format!("\"{BROKER_SCHEME}{name}/{form}\""))).join(" or ");
            return Err(reader.error(text.span(), format!("this is no address at “{name}”. Write it like {forms}.")));
        }
    };
    Ok(row.through(outlet, service_name))
}

impl Config {
    pub(crate) fn broker(&self, name: &str) -> Option<&Arc<Broker>> {
        self.brokers.get(name)?.broker()
    }

    pub fn brokers(&self) -> impl Iterator<Item = &Arc<Broker>> {
        self.brokers.values().filter_map(|row| row.broker())
    }

    /// Replies are read only where there can be some.
    pub(crate) fn inlets(&self, broker: &Broker) -> Vec<Inlet> {
        let steps = self.sagas.values().flat_map(|saga| saga.steps.values()).flat_map(|step| step.addresses.values());
        let has_steps = steps.filter_map(|target| target.broker()).any(|own| own.name == broker.name);
        let own = [(!broker.listen.is_empty()).then_some(Inlet::Events), has_steps.then_some(Inlet::Replies)];
        own.into_iter().flatten().chain(broker.dead_letters.iter().cloned().map(Inlet::DeadLetters)).collect()
    }

    /// Gives what is missing at the broker. It changes nothing there.
    pub async fn try_broker(&self, broker: &Broker) -> Result<Vec<String>, crate::broker::Fault> {
        let outlets = self.targets().filter_map(|target| target.at_broker.as_ref());
        let outlets = outlets.filter(|own| own.broker.name == broker.name).filter_map(|own| own.outlet.clone());
        let retried = broker.retry_to.values().map(|name| broker.outlet_called(name));
        let mut missing = broker.probe(&self.inlets(broker), false).await?;
        missing.extend(broker.look_for(&Vec::from_iter(outlets.chain(retried))).await?);
        missing.sort();
        missing.dedup();
        Ok(missing)
    }

    /// Where a retry takes a broker's dead letter. One that the desk could not read goes back to the desk.
    pub(super) fn way_back(&self, whence: &Whence) -> Option<Route> {
        let (row, broker) = self.brokers.get(&whence.broker).zip(self.broker(&whence.broker))?;
        let target = match &whence.inlet {
            Inlet::Events | Inlet::Replies => row.clone(),
            Inlet::DeadLetters(found_in) => {
                let name = broker.retry_to.get(found_in).or(whence.origin.as_ref())?;
                Arc::new(row.through(broker.outlet_called(name), None))
            }
        };
        Some(Route { target, check: None, pacing: Pacing::default(), stripe: None })
    }
}
