//! `sagadesk.toml`: the sagas, and the addresses, secrets and pacing of their calls.

mod file;
mod payments;
mod sagas;
mod services;
mod source;
#[cfg(test)]
mod tests;

pub use source::{ConfigError, Source};

use crate::outbox::Pacing;
use crate::saga::Definition;
use reqwest::header::HeaderMap;
use std::collections::BTreeMap;
use std::sync::Arc;
use url::Url;

#[derive(Default)]
pub struct Config {
    pub(crate) sagas: BTreeMap<String, SagaConfig>,
    providers: BTreeMap<String, Addresses>,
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
type Addresses = BTreeMap<&'static str, Arc<Target>>;

pub(crate) struct Target {
    pub url: Url,
    /// The address without anything secret in it.
    pub address: String,
    /// Its lane in the timeline.
    pub service_name: String,
    pub service: Arc<Service>,
}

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
}

/// The parts of a name made by [`Definition::route`].
pub(crate) struct RouteName<'a> {
    pub saga: &'a str,
    pub provider: Option<&'a str>,
    pub operation: &'a str,
    pub step: &'a str,
}

impl<'a> RouteName<'a> {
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
        self.sagas.values().map(|saga| &*saga.definition)
    }

    pub(crate) fn route(&self, name: &str) -> Option<Route> {
        let name = RouteName::parse(name)?;
        let step = self.sagas.get(name.saga).and_then(|saga| saga.steps.get(name.step));
        let addresses = match name.provider {
            Some(provider) => self.providers.get(provider)?,
            None => &step?.addresses,
        };
        // A cancel is safe to repeat, and what needs checking is its charge.
        let check = step.and_then(|step| step.addresses.get("check")).or(addresses.get("check"));
        Some(Route {
            target: addresses.get(name.operation)?.clone(),
            check: check.filter(|_| name.operation != "cancel").cloned(),
            pacing: step.map(|step| step.pacing).unwrap_or_default(),
        })
    }

    pub(crate) fn targets(&self) -> impl Iterator<Item = &Arc<Target>> {
        let steps = self.sagas.values().flat_map(|saga| saga.steps.values()).map(|step| &step.addresses);
        let addresses = steps.chain(self.providers.values()).flatten();
        addresses.filter(|(key, _)| **key != "check").map(|(_, target)| target)
    }

    fn read(reader: &mut source::Reader) -> Result<Self, ConfigError> {
        let file: file::File = reader.parse()?;
        let services = services::Services::read(reader, &file.services)?;
        let providers = payments::read(reader, &services, &file.payments)?;
        let sagas = sagas::read(reader, &services, &providers, &file.sagas)?;
        Ok(Self { sagas, providers })
    }
}
