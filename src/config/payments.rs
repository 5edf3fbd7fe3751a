//! `[payments.*]`.

use super::document::Reader;
use super::file::{self, Named, Text};
use super::services::Services;
use super::{Addresses, ConfigError, Service, Target};
use crate::stripe::{API_VERSION, Account};
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};
use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;
use toml::Spanned;

const STRIPE_URL: &str = "https://api.stripe.com";
/// Stripe's limit for one endpoint, and for a whole sandbox.
const STRIPE_REQUESTS_PER_SECOND: i32 = 25;
const USUAL_HOLD: Duration = Duration::from_secs(7 * 24 * 3600);
const USUAL_RECONCILIATION_GAP: Duration = Duration::from_secs(6 * 3600);

pub type Providers = BTreeMap<String, Provider>;

pub struct Provider {
    pub(super) addresses: Addresses,
    pub(super) hold_lasts: Duration,
    pub stripe: Option<Arc<Account>>,
    /// Where a service gives its own record of a period.
    pub statement: Option<Arc<Target>>,
    pub reconcile_every: Duration,
}

impl Provider {
    pub fn can_be_asked_for_its_record(&self) -> bool {
        self.stripe.is_some() || self.statement.is_some()
    }
}

pub fn read(reader: &mut Reader, services: &Services, all: &Named<file::Provider>) -> Result<Providers, ConfigError> {
    let mut providers = Providers::new();
    for (key, given) in all {
        let name = reader.key(key)?;
        let (mut addresses, stripe) = match reader.text(&given.kind)?.as_str() {
            "service" => (service(reader, services, key, given)?, None),
            "stripe" => {
                let account = stripe(reader, services, key, given)?;
                let keys = ["charge", "refund", "check", "capture", "cancel"];
                (keys.into_iter().map(|key| (key, account.target.clone())).collect(), Some(Arc::new(account)))
            }
            _ => {
                return Err(
                    reader.error(given.kind.span(), "this is no kind of provider. Write \"service\" or \"stripe\".")
                );
            }
        };
        let provider = Provider {
            statement: addresses.remove("statement"),
            addresses,
            stripe,
            hold_lasts: reader.duration("hold_lasts", &given.hold_lasts)?.unwrap_or(USUAL_HOLD),
            reconcile_every: reader
                .duration("reconcile_every", &given.reconcile_every)?
                .unwrap_or(USUAL_RECONCILIATION_GAP),
        };
        providers.insert(name, provider);
    }
    Ok(providers)
}

fn address_keys(given: &file::Provider) -> [(&'static str, &Option<Text>); 6] {
    let file::Provider { charge, refund, check, capture, cancel, statement, .. } = given;
    [
        ("charge", charge),
        ("refund", refund),
        ("check", check),
        ("capture", capture),
        ("cancel", cancel),
        ("statement", statement),
    ]
}

fn service(
    reader: &mut Reader,
    services: &Services,
    key: &Text,
    given: &file::Provider,
) -> Result<Addresses, ConfigError> {
    let stripes = [
        given.api_key.as_ref().map(Spanned::span),
        given.webhook_secret.as_ref().map(Spanned::span),
        given.api_url.as_ref().map(Spanned::span),
        given.requests_per_second.as_ref().map(Spanned::span),
    ];
    if let Some(stray) = stripes.into_iter().flatten().next() {
        return Err(reader.error(stray, "this key belongs to `kind = \"stripe\"`. Remove it."));
    }
    let addresses = services.addresses(reader, Some(key.get_ref()), &address_keys(given))?;
    match ["charge", "refund"].into_iter().find(|key| !addresses.contains_key(key)) {
        Some(missing) => Err(reader.error(key.span(), format!("`{key}` has no `{missing}`. Add its address."))),
        None => Ok(addresses),
    }
}

fn stripe(
    reader: &mut Reader,
    services: &Services,
    key: &Text,
    given: &file::Provider,
) -> Result<Account, ConfigError> {
    if let Some(stray) = address_keys(given).into_iter().find_map(|(_, text)| text.as_ref()) {
        return Err(reader.error(stray.span(), "this key belongs to `kind = \"service\"`. Remove it."));
    }
    let Some(api_key) = &given.api_key else {
        return Err(
            reader.error(key.span(), format!("`{key}` has no `api_key`. Add `api_key = \"${{STRIPE_API_KEY}}\"`."))
        );
    };
    let secret = Some(reader.text(api_key)?).filter(|secret| !secret.is_empty() && !secret.starts_with("pk_"));
    let mut authorization =
        secret.and_then(|secret| HeaderValue::try_from(format!("Bearer {secret}")).ok()).ok_or_else(|| {
            reader.error(api_key.span(), "`api_key` is not a secret key. Give the one that starts with sk_ or rk_.")
        })?;
    authorization.set_sensitive(true);
    let version = (HeaderName::from_static("stripe-version"), HeaderValue::from_static(API_VERSION));

    let pace = reader.number("requests_per_second", &given.requests_per_second, 1..=100_000)?;
    let pace = NonZeroU32::new(pace.unwrap_or(STRIPE_REQUESTS_PER_SECOND).unsigned_abs()).unwrap_or(NonZeroU32::MIN);
    let url = given.api_url.clone().unwrap_or_else(|| Spanned::new(key.span(), STRIPE_URL.to_owned()));
    let target = services.target(reader, Some(key.get_ref()), "api_url", &url)?;
    let service = Service {
        client: target.service.client.clone(),
        headers: HeaderMap::from_iter([(AUTHORIZATION, authorization), version]),
        signing_key: None,
        // No more calls than a second's worth wait their turn, so that the wait does not use up their timeouts.
        concurrency: target.service.concurrency.min(pace.get() as usize),
    };
    let target = Arc::new(Target { service: Arc::new(service), ..target });
    Ok(Account::new(target, webhook_secrets(reader, given)?, pace))
}

fn webhook_secrets(reader: &mut Reader, given: &file::Provider) -> Result<Vec<String>, ConfigError> {
    let Some(written) = &given.webhook_secret else { return Ok(Vec::new()) };
    let values = written.get_ref().as_array().map_or(std::slice::from_ref(written.get_ref()), Vec::as_slice);
    let secrets = values.iter().map(|value| {
        let secret = reader.text(&Spanned::new(written.span(), value.as_str().unwrap_or_default().to_owned()))?;
        // Anyone could sign with an empty one.
        let message = "`webhook_secret` is empty or not text. Give the endpoint's whsec_ secret, or a list of them.";
        if secret.is_empty() { Err(reader.error(written.span(), message)) } else { Ok(secret) }
    });
    secrets.collect()
}
