//! Finds today's address for a message, by the name of its route.

use super::{Config, Provider, Target};
use crate::message::RouteName;
use crate::outbox::Pacing;
use crate::stripe::Account;
use std::sync::Arc;
use std::time::Duration;

/// A card's bank can take many seconds to answer.
const STRIPE_TIMEOUT: Duration = Duration::from_secs(30);
/// The waits reach an hour, so this goes on for three days.
const LONE_PACING: Pacing = Pacing { timeout: Duration::from_secs(30), attempts: 84, backoff: Duration::from_secs(1) };

/// Where and how a message is sent today.
#[derive(Clone)]
pub(crate) struct Route {
    pub target: Arc<Target>,
    pub check: Option<Arc<Target>>,
    pub pacing: Pacing,
    /// Where the target is Stripe and not one of the team's services.
    pub stripe: Option<Arc<Account>>,
}

impl Config {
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
}

pub(super) fn usual_pacing(provider: Option<&Provider>) -> Pacing {
    match provider {
        Some(Provider { stripe: Some(_), .. }) => Pacing { timeout: STRIPE_TIMEOUT, ..Pacing::default() },
        _ => Pacing::default(),
    }
}
