//! `[destinations.*]`: where relayed rows and a flow's events go.

use super::document::Reader;
use super::file::{self, Named};
use super::services::Services;
use super::{ConfigError, Route};
use crate::outbox::Pacing;
use std::collections::BTreeMap;
use std::sync::Arc;

pub fn read(
    reader: &mut Reader,
    services: &Services,
    all: &Named<file::Destination>,
) -> Result<BTreeMap<String, Route>, ConfigError> {
    let mut destinations = BTreeMap::new();
    for (key, given) in all {
        let name = reader.key(key)?;
        let target = Arc::new(services.target_or_outlet(reader, Some(&name), "url", &given.url)?);
        let pacing = reader.pacing((&given.timeout, &given.attempts, &given.backoff), Pacing::default())?;
        destinations.insert(name, Route { target, check: None, pacing, stripe: None });
    }
    Ok(destinations)
}
