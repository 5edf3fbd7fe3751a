//! `[services.*]`, and the service that each address belongs to.

use super::document::Reader;
use super::file::{self, Named, Text};
use super::{Addresses, ConfigError, Service, Target, brokers, outlets};
use base64::prelude::*;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use std::collections::BTreeMap;
use std::sync::Arc;
use url::{Position, Url};

const DEFAULT_CONCURRENCY: i32 = 64;
const OUR_HEADERS: [&str; 7] = [
    "idempotency-key",
    "content-type",
    "content-length",
    "traceparent",
    "webhook-id",
    "webhook-timestamp",
    "webhook-signature",
];

pub struct Services {
    named: Vec<(String, Url, Arc<Service>)>,
    unnamed: Arc<Service>,
    pub brokers: BTreeMap<String, Arc<Target>>,
}

impl Services {
    pub fn read(reader: &mut Reader, file: &file::File) -> Result<Self, ConfigError> {
        let client = client(Vec::new()).map_err(|error| reader.error(0..0, format!("cannot set up TLS: {error}")))?;
        let mut named = Vec::new();
        for (name, service) in &file.services {
            let concurrency = reader.number("concurrency", &service.concurrency, 1..=10_000)?;
            let settings = Service {
                client: service.ca_file.as_ref().map_or(Ok(client.clone()), |file| client_trusting(reader, file))?,
                headers: headers(reader, &service.headers)?,
                signing_key: service.secret.as_ref().map(|secret| signing_key(reader, secret)).transpose()?,
                concurrency: concurrency.unwrap_or(DEFAULT_CONCURRENCY) as usize,
            };
            named.push((reader.key(name)?, url(reader, "url", &service.url)?, Arc::new(settings)));
        }
        let concurrency = DEFAULT_CONCURRENCY as usize;
        let unnamed = Arc::new(Service { client, headers: HeaderMap::new(), signing_key: None, concurrency });
        let mut brokers = BTreeMap::new();
        for (name, broker) in brokers::read(reader, &file.brokers)? {
            let row = Target::of_broker(broker, &unnamed).map_err(|error| reader.error(0..0, error.to_string()))?;
            brokers.insert(name, Arc::new(row));
        }
        Ok(Self { named, unnamed, brokers })
    }

    /// A provider's addresses go by its name in the timeline, whichever service they lie under.
    pub fn addresses(
        &self,
        reader: &mut Reader,
        provider: Option<&str>,
        keys: &[(&'static str, &Option<Text>)],
    ) -> Result<Addresses, ConfigError> {
        let mut addresses = Addresses::new();
        for (key, text) in keys.iter().filter_map(|(key, text)| Some((*key, text.as_ref()?))) {
            let target = match key {
                "action" | "undo" => self.target_or_outlet(reader, None, key, text)?,
                _ => self.target(reader, provider, key, text)?,
            };
            addresses.insert(key, Arc::new(target));
        }
        Ok(addresses)
    }

    /// For what can go through a broker as well as over HTTP.
    pub fn target_or_outlet(
        &self,
        reader: &mut Reader,
        name: Option<&str>,
        key: &str,
        text: &Text,
    ) -> Result<Target, ConfigError> {
        match reader.text(text)?.strip_prefix(crate::destination::BROKER_SCHEME) {
            Some(address) => outlets::read(reader, &self.brokers, name, (address, text)),
            None => self.target(reader, name, key, text),
        }
    }

    pub fn target(
        &self,
        reader: &mut Reader,
        name: Option<&str>,
        key: &str,
        text: &Text,
    ) -> Result<Target, ConfigError> {
        let url = url(reader, key, text)?;
        let owners = self.named.iter().filter(|(_, base, _)| lies_under(&url, base));
        let owner = owners.max_by_key(|(_, base, _)| base.path().len());
        let host = &url[Position::BeforeHost..Position::AfterPort];
        let is_literal = !text.get_ref().contains("${");
        Ok(Target {
            address: match is_literal {
                true => format!("{}://{host}{}", url.scheme(), url.path()),
                false => without_secrets(text.get_ref()),
            },
            service_name: name.or(owner.map(|(name, ..)| name.as_str())).unwrap_or(host).to_owned(),
            service: owner.map_or(&self.unnamed, |(.., service)| service).clone(),
            url,
            routing_key: None,
            at_broker: None,
        })
    }
}

impl Target {
    /// Names it in addresses, whatever its own holds.
    pub fn id(&self) -> String {
        format!("{:016x}", crate::db::digest(&self.address))
    }

    pub(super) fn signed_with(self, reader: &mut Reader, secret: &Text) -> Result<Self, ConfigError> {
        let service = Service { signing_key: Some(signing_key(reader, secret)?), ..Service::clone(&self.service) };
        Ok(Self { service: Arc::new(service), ..self })
    }

    /// For a protocol whose path is fixed, and which people leave out as often as not.
    pub(super) fn ending_in(mut self, path: &str) -> Self {
        let base = self.url.path().trim_end_matches('/');
        self.url.set_path(&format!("{}{path}", base.strip_suffix(path).unwrap_or(base)));
        self
    }
}

/// For an address as it is written, with its references still in it.
fn without_secrets(written: &str) -> String {
    let address = written.split(['?', '#']).next().unwrap_or_default();
    match address.split_once("://") {
        Some((scheme, rest)) => format!("{scheme}://{}", rest.rsplit('@').next().unwrap_or_default()),
        None => address.to_owned(),
    }
}

/// By origin and whole path segments, so that `/stock`'s secrets do not go to `/stockists`.
fn lies_under(url: &Url, base: &Url) -> bool {
    let rest = url.path().strip_prefix(base.path().trim_end_matches('/'));
    url.origin() == base.origin() && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

fn url(reader: &mut Reader, key: &str, text: &Text) -> Result<Url, ConfigError> {
    let url = Url::parse(&reader.text(text)?).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    let message =
        || format!("`{key}` is not an HTTP address. Write it in full, like \"http://127.0.0.1:7801/reserve\".");
    url.ok_or_else(|| reader.error(text.span(), message()))
}

fn headers(reader: &mut Reader, headers: &Named<Text>) -> Result<HeaderMap, ConfigError> {
    let mut map = HeaderMap::new();
    for (name, text) in headers {
        let header = HeaderName::try_from(name.get_ref())
            .map_err(|_| reader.error(name.span(), "this is not a header's name. Use letters, digits and `-`."))?;
        if OUR_HEADERS.contains(&header.as_str()) {
            return Err(reader.error(name.span(), format!("sagadesk sets `{header}` itself. Remove it.")));
        }
        let mut value = HeaderValue::try_from(reader.text(text)?).map_err(|_| {
            reader.error(
                text.span(),
                format!("the value of `{header}` holds a line break or control character. Remove it."),
            )
        })?;
        value.set_sensitive(true);
        map.insert(header, value);
    }
    Ok(map)
}

pub fn signing_key(reader: &mut Reader, text: &Text) -> Result<Vec<u8>, ConfigError> {
    let secret = reader.text(text)?;
    let key =
        BASE64_STANDARD.decode(secret.strip_prefix("whsec_").unwrap_or(&secret)).ok().filter(|key| key.len() >= 16);
    let message = "`secret` must be `whsec_` and at least 16 bytes in base64. \
                   Make one with: echo whsec_$(openssl rand -base64 32)";
    key.ok_or_else(|| reader.error(text.span(), message))
}

fn client_trusting(reader: &mut Reader, file: &Text) -> Result<reqwest::Client, ConfigError> {
    let path = reader.text(file)?;
    let bundle = reqwest::Certificate::from_pem_bundle(reader.include(&path, file.span())?.as_bytes());
    let client =
        bundle.ok().filter(|authorities| !authorities.is_empty()).and_then(|authorities| client(authorities).ok());
    client.ok_or_else(|| reader.error(file.span(), format!("{path} holds no certificate. Give a PEM file.")))
}

/// Calls go to the configured address and nowhere else: no redirect is followed, and no proxy is used.
fn client(authorities: Vec<reqwest::Certificate>) -> reqwest::Result<reqwest::Client> {
    reqwest::Client::builder()
        .user_agent(concat!("sagadesk/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .no_proxy()
        .tls_certs_merge(authorities)
        .build()
}
