//! `[events]`: where an event has its facts, and how the charges that events tell of are refunded.

use super::document::Reader;
use super::payments::Providers;
use super::services::Services;
use super::{ConfigError, Target, file};
use crate::event::{self, Field, Mapping};
use std::sync::Arc;

#[derive(Default)]
pub struct Events {
    pub mapping: Mapping,
    pub provider: String,
    pub refund: Option<Arc<Target>>,
}

pub fn read(
    reader: &mut Reader,
    services: &Services,
    providers: &Providers,
    file: &file::File,
) -> Result<Events, ConfigError> {
    let (given, mut mapping) = (&file.events, Mapping::default());
    if let Some((name, _)) = file.sources.get_key_value(event::ORIGIN) {
        return Err(reader.error(name.span(), "this name is the desk's own. Give the source another."));
    }
    for (key, pointers) in &given.fields {
        mapping.pointers.insert(reader.one_of(key, Field::ALL)?, reader.pointers(key.get_ref(), pointers)?);
    }
    if let Some(code) = &given.currency {
        let currency = code.get_ref().parse().map_err(|why: crate::Problem| reader.error(code.span(), why.detail))?;
        mapping.currency = Some(currency);
    }
    let charging = file.flows.iter().find(|(_, flow)| flow.charged.is_some());
    let provider = match (&given.provider, Vec::from_iter(providers.keys()).as_slice(), charging) {
        (Some(name), ..) if name.get_ref() == event::ORIGIN => event::ORIGIN,
        (Some(name), known, _) => reader.one_of(name, known)?,
        (None, [only], _) => only,
        (None, known @ [_, _, ..], Some((flow, _))) => {
            let known = crate::words::listed(known);
            return Err(reader.error(
                flow.span(),
                format!("`{flow}` tells of charges. Set `provider` in `[events]` to one of {known}."),
            ));
        }
        (None, ..) => event::ORIGIN,
    };
    let refund = given.refund.as_ref().map(|url| services.target(reader, None, "refund", url)).transpose()?;
    Ok(Events { mapping, provider: provider.to_owned(), refund: refund.map(Arc::new) })
}
