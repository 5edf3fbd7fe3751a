//! `[sso]`.

use super::document::Reader;
use super::services::Services;
use super::{ConfigError, file};
use crate::access::Role;
use crate::access::sso::IdentityProvider;
use url::Host;

pub fn read(reader: &mut Reader, services: &Services, given: &file::Sso) -> Result<IdentityProvider, ConfigError> {
    let target = services.target(reader, None, "issuer", &given.issuer)?;
    let is_loopback = match target.url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        name => name == Some(Host::Domain("localhost")),
    };
    if target.url.scheme() != "https" && !is_loopback {
        return Err(reader.error(given.issuer.span(), "`issuer` decides who gets in, so it must start with https://."));
    }
    let of_people = Vec::from_iter(Role::ALL.iter().copied().filter(|role| *role != Role::Service));
    let mut groups = Vec::new();
    for (role, names) in &given.roles {
        groups.push((reader.one_of(role, &of_people)?, reader.names(role.get_ref(), &Some(names.clone()))?));
    }
    Ok(IdentityProvider {
        // As written, since a token must name it letter for letter.
        issuer: reader.text(&given.issuer)?,
        client_id: reader.text(&given.client_id)?,
        client_secret: reader.text(&given.client_secret)?,
        scopes: reader.names("scopes", &given.scopes)?,
        name_claim: given.name_claim.clone().unwrap_or_else(|| "email".to_owned()),
        groups_claim: given.groups_claim.clone().unwrap_or_else(|| "groups".to_owned()),
        groups,
        http: target.service.client.clone(),
    })
}
