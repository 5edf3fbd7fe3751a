//! `[payments.*]`.

use super::file::{Named, Provider};
use super::services::Services;
use super::source::Reader;
use super::{Addresses, ConfigError};
use std::collections::BTreeMap;

pub type Providers = BTreeMap<String, Addresses>;

pub fn read(reader: &mut Reader, services: &Services, providers: &Named<Provider>) -> Result<Providers, ConfigError> {
    let mut all = Providers::new();
    for (key, Provider { kind, charge, refund, check, capture, cancel }) in providers {
        let name = reader.key(key)?;
        if reader.text(kind)? != "service" {
            return Err(
                reader.error(kind.span(), "this kind of provider is not supported. Write `kind = \"service\"`.")
            );
        }
        let keys = [("charge", charge), ("refund", refund), ("check", check), ("capture", capture), ("cancel", cancel)];
        let addresses = services.addresses(reader, Some(&name), &keys)?;
        if let Some(missing) = ["charge", "refund"].into_iter().find(|key| !addresses.contains_key(key)) {
            return Err(reader.error(key.span(), format!("`{name}` has no `{missing}`. Add its address.")));
        }
        all.insert(name, addresses);
    }
    Ok(all)
}
