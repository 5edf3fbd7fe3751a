//! `sagadesk.toml`: the sagas, and the addresses, secrets and pacing of their calls.

mod alerts;
mod brokers;
mod destinations;
mod document;
mod events;
mod file;
mod flows;
mod outlets;
mod payments;
mod queries;
mod retention;
mod routes;
mod sagas;
mod sentences;
mod services;
mod sources;
mod sso;
mod subscribers;
mod support;
mod target;
mod telemetry;
#[cfg(test)]
mod tests;

pub(crate) use alerts::{Alerts, Receiver, Rule};
pub use document::{ConfigError, Document};
pub(crate) use flows::FlowConfig;
pub(crate) use outlets::AtBroker;
pub(crate) use payments::Provider;
pub(crate) use retention::Retention;
pub(crate) use routes::Route;
pub(crate) use sentences::Sentence;
pub(crate) use subscribers::EventType;
pub(crate) use target::{Addresses, Service, Target};

use crate::outbox::Pacing;
use crate::saga::Definition;
use crate::source::Source;
use crate::stripe::Account;
use std::collections::BTreeMap;
use std::sync::Arc;

#[derive(Default)]
pub struct Config {
    pub(crate) sagas: BTreeMap<String, SagaConfig>,
    pub(crate) providers: BTreeMap<String, Provider>,
    pub sources: BTreeMap<String, Arc<Source>>,
    /// Each as the target that stands for the desk's reading of it.
    pub(crate) brokers: BTreeMap<String, Arc<Target>>,
    destinations: BTreeMap<String, Route>,
    pub(crate) events: events::Events,
    pub(crate) flows: BTreeMap<String, FlowConfig>,
    /// The destinations that are asked to undo each chain.
    pub(crate) chains: BTreeMap<String, Vec<String>>,
    subscribers: BTreeMap<String, subscribers::Subscriber>,
    pub(crate) alerts: Alerts,
    pub(crate) support: support::Support,
    pub(crate) telemetry: telemetry::Telemetry,
    pub(crate) retention: Retention,
    pub(crate) sso: Option<crate::access::sso::IdentityProvider>,
}

pub(crate) struct SagaConfig {
    pub definition: Arc<Definition>,
    pub definition_id: i64,
    steps: BTreeMap<String, StepConfig>,
}

struct StepConfig {
    addresses: Addresses,
    pacing: Pacing,
}

impl Config {
    pub fn definitions(&self) -> impl Iterator<Item = &Definition> {
        self.sagas.values().map(|saga| &*saga.definition).chain(self.flows.values().map(|flow| &*flow.definition))
    }

    pub(crate) fn stripe(&self, provider: &str) -> Option<&Arc<Account>> {
        self.providers.get(provider)?.stripe.as_ref()
    }

    /// The Stripe accounts whose own metadata is all that ties their payments to attached orders.
    pub(crate) fn accounts_to_mirror(&self) -> impl Iterator<Item = (&String, &Arc<Account>)> {
        let accounts = self.providers.iter().filter_map(|(name, provider)| Some((name, provider.stripe.as_ref()?)));
        accounts.filter(|(name, _)| {
            // Books that name another provider may list the same charges, which would then count twice.
            let mut own = self.sources.values().filter(|source| source.provider == **name).peekable();
            match own.peek() {
                Some(_) => own.all(|source| !source.lists_payments()),
                None => !self.sources.is_empty() && self.sources.values().all(|source| !source.lists_payments()),
            }
        })
    }

    pub(crate) fn follows_refunds(&self) -> bool {
        self.definitions().flat_map(|own| &own.flow).any(|flow| flow.refunds().next().is_some())
    }

    pub(crate) fn has_subscribers(&self) -> bool {
        !self.subscribers.is_empty()
    }

    pub(crate) fn subscribers_to(&self, event: EventType) -> impl Iterator<Item = &String> {
        self.subscribers.iter().filter(move |(_, subscriber)| subscriber.events.contains(&event)).map(|(name, _)| name)
    }

    pub(crate) fn targets(&self) -> impl Iterator<Item = &Arc<Target>> {
        let steps = self.sagas.values().flat_map(|saga| saga.steps.values()).map(|step| &step.addresses);
        let others = self.providers.values().map(|provider| &provider.addresses);
        let addresses = steps.chain(others).chain(self.sources.values().map(|source| &source.addresses)).flatten();
        let called = addresses.filter(|(key, _)| **key != "check").map(|(_, target)| target);
        let others = self
            .destinations
            .values()
            .map(|route| &route.target)
            .chain(&self.events.refund)
            .chain(self.brokers.values());
        called.chain(self.subscribers.values().map(|subscriber| &subscriber.target)).chain(others)
    }

    fn read(reader: &mut document::Reader) -> Result<Self, ConfigError> {
        let file: file::File = reader.parse()?;
        let services = services::Services::read(reader, &file)?;
        let providers = payments::read(reader, &services, &file.payments)?;
        let sagas = sagas::read(reader, &services, &providers, &file.sagas)?;
        let sources = sources::read(reader, &services, &providers, &file.sources)?;
        Ok(Self {
            destinations: destinations::read(reader, &services, &file.destinations)?,
            events: events::read(reader, &services, &providers, &file)?,
            flows: flows::read(reader, &file)?,
            chains: flows::chains(reader, &file)?,
            subscribers: subscribers::read(reader, &services, &file.subscribers)?,
            alerts: alerts::read(reader, &services, &file)?,
            support: support::read(reader, &file)?,
            telemetry: telemetry::read(reader, &services, &file.telemetry)?,
            retention: retention::read(reader, &file.retention)?,
            sso: file.sso.as_ref().map(|given| sso::read(reader, &services, given)).transpose()?,
            brokers: services.brokers,
            sagas,
            providers,
            sources,
        })
    }
}
