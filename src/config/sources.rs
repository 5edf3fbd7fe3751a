//! `[sources.*]`.

use super::document::Reader;
use super::file::{self, Named, Text};
use super::payments::Providers;
use super::services::Services;
use super::{ConfigError, queries};
use crate::source::Source;
use sqlx::postgres::PgConnectOptions;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

const USUAL_POLL: Duration = Duration::from_secs(1);

pub fn read(
    reader: &mut Reader,
    services: &Services,
    providers: &Providers,
    all: &Named<file::Source>,
) -> Result<BTreeMap<String, Arc<Source>>, ConfigError> {
    let mut sources = BTreeMap::new();
    for (key, given) in all {
        let name = reader.key(key)?;
        let keys = [("retry", &given.retry), ("compensate", &given.compensate), ("refund", &given.refund)];
        let source = Source {
            database: database(reader, &given.url)?,
            time_zone: reader.time_zone(&given.time_zone)?,
            poll_every: reader.duration("poll_every", &given.poll_every)?.unwrap_or(USUAL_POLL),
            writes: given.writes,
            addresses: services.addresses(reader, Some(&name), &keys)?,
            queries: queries::read(reader, key, given)?,
            provider: String::new(),
            name: name.clone(),
        };
        let provider = provider(reader, providers, key, given, &source)?;
        sources.insert(name, Arc::new(Source { provider, ..source }));
    }
    Ok(sources)
}

fn database(reader: &mut Reader, written: &Text) -> Result<PgConnectOptions, ConfigError> {
    let url =
        Some(reader.text(written)?).filter(|url| url.starts_with("postgres://") || url.starts_with("postgresql://"));
    let message = "`url` is not a Postgres address. Write it like \"postgres://user:${PASSWORD}@host:5432/database\", \
                   with any / ? or # in the password percent-encoded.";
    url.and_then(|url| url.parse().ok()).ok_or_else(|| reader.error(written.span(), message))
}

/// With none in the config, the source's own name serves, and its files can still be reconciled.
fn provider(
    reader: &mut Reader,
    providers: &Providers,
    key: &Text,
    given: &file::Source,
    source: &Source,
) -> Result<String, ConfigError> {
    let known = crate::words::listed(providers.keys());
    match (&given.provider, Vec::from_iter(providers.keys()).as_slice()) {
        (Some(named), _) if providers.contains_key(named.get_ref()) || *named.get_ref() == source.name => {
            Ok(named.get_ref().clone())
        }
        (Some(named), []) => Err(reader.error(named.span(), format!("there is no `[payments.{named}]`. Add it."))),
        (Some(named), _) => {
            Err(reader.error(named.span(), format!("there is no such provider. Choose among {known}.")))
        }
        (None, [only]) => Ok((*only).clone()),
        (None, [_, _, ..]) if source.lists_payments() => Err(reader.error(
            key.span(),
            format!("`{key}` lists payments and has no `provider`. Choose among {known}, or name the source itself."),
        )),
        (None, _) => Ok(source.name.clone()),
    }
}
