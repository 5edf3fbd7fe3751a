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
mod sagas;
mod services;
mod sources;
mod sso;
mod subscribers;
mod support;
mod telemetry;
#[cfg(test)]
mod tests;

pub(crate) use alerts::{Alerts, Receiver, Rule};
pub use document::{ConfigError, Document};
pub(crate) use flows::FlowConfig;
pub(crate) use outlets::AtBroker;
pub(crate) use payments::Provider;
pub(crate) use retention::Retention;
pub(crate) use subscribers::EventType;

use crate::outbox::Pacing;
use crate::saga::Definition;
use crate::source::Source;
use crate::stripe::Account;
use reqwest::header::HeaderMap;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;
use url::Url;

/// A card's bank can take many seconds to answer.
const STRIPE_TIMEOUT: Duration = Duration::from_secs(30);
/// The waits reach an hour, so this goes on for three days.
const LONE_PACING: Pacing = Pacing { timeout: Duration::from_secs(30), attempts: 84, backoff: Duration::from_secs(1) };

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

/// By config key: `action`, `undo`, `check`, `charge`, `refund` and so on.
pub(crate) type Addresses = BTreeMap<&'static str, Arc<Target>>;

#[derive(Clone)]
pub(crate) struct Target {
    pub url: Url,
    /// The address without anything secret in it.
    pub address: String,
    /// Its lane in the timeline.
    pub service_name: String,
    pub service: Arc<Service>,
    /// PagerDuty wants this secret in the body. It is added as a message is sent, so that it is never stored.
    pub routing_key: Option<String>,
    /// With this, `url` goes unused.
    pub at_broker: Option<AtBroker>,
}

#[derive(Clone)]
pub(crate) struct Service {
    pub client: reqwest::Client,
    pub headers: HeaderMap,
    pub signing_key: Option<Vec<u8>>,
    /// Calls at once to each of its addresses, from each instance.
    pub concurrency: usize,
}

/// Where and how a message is sent today.
#[derive(Clone)]
pub(crate) struct Route {
    pub target: Arc<Target>,
    pub check: Option<Arc<Target>>,
    pub pacing: Pacing,
    /// Where the target is Stripe and not one of the team's services.
    pub stripe: Option<Arc<Account>>,
}

/// The parts of a name made by [`Definition::route`].
pub(crate) struct RouteName<'a> {
    pub saga: &'a str,
    pub provider: Option<&'a str>,
    pub operation: &'a str,
    pub step: &'a str,
}

impl<'a> RouteName<'a> {
    // These have one slash, and a step's route has at least two.
    pub fn of_subscriber(name: &str) -> String {
        format!("subscribers/{name}")
    }

    pub fn of_destination(name: &str) -> String {
        format!("destinations/{}", name.replace('/', "%2F"))
    }

    pub fn is_of_a_destination(name: &str) -> bool {
        name.strip_prefix("destinations/").is_some_and(|destination| !destination.contains('/'))
    }

    pub fn of_receiver(name: &str) -> String {
        format!("receivers/{name}")
    }

    pub fn of_webhooks(provider: &str) -> String {
        format!("webhooks/{provider}")
    }

    /// `key` is `retry` or `compensate`.
    pub fn of_source_address(key: &str, source: &str) -> String {
        format!("{key}/{source}")
    }

    pub fn is_of_webhooks(name: &str) -> bool {
        name.strip_prefix("webhooks/").is_some_and(|provider| !provider.contains('/'))
    }

    pub fn is_of_an_undo(name: &str) -> bool {
        RouteName::parse(name).is_some_and(|name| matches!(name.operation, "undo" | "refund" | "cancel"))
    }

    pub fn parse(name: &'a str) -> Option<Self> {
        let (saga, rest) = name.split_once('/')?;
        let (operation, step) = rest.split_once('/')?;
        let (provider, operation) =
            operation.rsplit_once('.').map_or((None, operation), |(left, right)| (Some(left), right));
        Some(Self { saga, provider, operation, step })
    }
}

impl Config {
    pub fn definitions(&self) -> impl Iterator<Item = &Definition> {
        self.sagas.values().map(|saga| &*saga.definition).chain(self.flows.values().map(|flow| &*flow.definition))
    }

    pub(crate) fn route(&self, name: &str) -> Option<Route> {
        let Some(name) = RouteName::parse(name) else { return self.lone_route(name) };
        if let Some(target) = self.own_refund_address(&name) {
            return Some(Route { target: target.clone(), check: None, pacing: Pacing::default(), stripe: None });
        }
        let step = self.sagas.get(name.saga).and_then(|saga| saga.steps.get(name.step));
        let (provider, addresses) = match name.provider {
            Some(provider) => self.providers.get(provider).map(|provider| (Some(provider), &provider.addresses))?,
            None => (None, &step?.addresses),
        };
        let stripe = provider.and_then(|provider| provider.stripe.clone());
        // A cancel is safe to repeat, and what needs checking is its charge.
        let check = step.and_then(|step| step.addresses.get("check")).or(addresses.get("check"));
        Some(Route {
            target: addresses.get(name.operation)?.clone(),
            check: check.filter(|_| name.operation != "cancel" || stripe.is_some()).cloned(),
            pacing: step.map_or(usual_pacing(provider), |step| step.pacing),
            stripe,
        })
    }

    /// A source's books stay the authority on its charges, so their refunds go to it where it has an address.
    fn own_refund_address(&self, name: &RouteName) -> Option<&Arc<Target>> {
        let source = crate::saga::Ledger::source_in(name.saga).filter(|_| !self.sagas.contains_key(name.saga))?;
        self.refund_address(source)
    }

    pub(crate) fn refund_address(&self, source: &str) -> Option<&Arc<Target>> {
        match source {
            crate::event::ORIGIN => self.events.refund.as_ref(),
            _ => self.sources.get(source)?.addresses.get("refund"),
        }
    }

    fn lone_route(&self, name: &str) -> Option<Route> {
        let (target, stripe) = match name.split_once('/')? {
            ("brokers", _) => return self.way_back(&crate::broker::Whence::of(name)?),
            ("subscribers", name) => (self.subscribers.get(name)?.target.clone(), None),
            ("destinations", name) => return self.destinations.get(name).cloned(),
            ("receivers", name) => (self.alerts.receivers.get(name)?.target.clone(), None),
            ("webhooks", name) => self.stripe(name).map(|account| (account.target.clone(), Some(account.clone())))?,
            (key @ ("retry" | "compensate"), source) => {
                let target = self.sources.get(source)?.addresses.get(key)?.clone();
                return Some(Route { target, check: None, pacing: Pacing::default(), stripe: None });
            }
            _ => return None,
        };
        Some(Route { check: stripe.as_ref().map(|_| target.clone()), target, pacing: LONE_PACING, stripe })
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

fn usual_pacing(provider: Option<&Provider>) -> Pacing {
    match provider {
        Some(Provider { stripe: Some(_), .. }) => Pacing { timeout: STRIPE_TIMEOUT, ..Pacing::default() },
        _ => Pacing::default(),
    }
}
