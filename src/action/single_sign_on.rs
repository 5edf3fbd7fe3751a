//! Signing in through the identity provider, which also adds the person and sets their roles.

use super::sign_in;
use crate::access::sso::{Identity, IdentityProvider, refused};
use crate::access::{CredentialKind, Person, Verb, credentials, people};
use crate::audit::store::{self as audit, NewRecord};
use crate::config::Config;
use crate::db::Connection;
use crate::problem::{Code, check_line};
use crate::{DateTime, Desk, Problem, Result, words};

pub use crate::access::sso::Pending;

const ACTOR: &str = "(single sign-on)";

pub fn is_offered(desk: &Desk) -> bool {
    desk.config.load().sso.is_some()
}

fn provider(config: &Config) -> Result<&IdentityProvider> {
    config.sso.as_ref().ok_or_else(|| Problem::new(Code::NotFound, "This desk has no single sign-on."))
}

/// Gives where to send the browser, which then comes back to `callback`.
pub async fn begin(desk: &Desk, callback: &str) -> Result<(String, Pending)> {
    provider(&desk.config.load_full())?.begin(callback).await
}

/// Gives the sign-in's secret.
pub async fn finish(desk: &Desk, callback: &str, pending: Pending, state: &str, code: String) -> Result<String> {
    let config = desk.config.load_full();
    let provider = provider(&config)?;
    let identity = provider.finish(callback, pending, state, code).await?;
    check_line("sub", &identity.subject, 1000)?;

    let (mut db, now) = (desk.db.write().await?, desk.clock.now());
    people::lock_all(&mut db).await?;
    let no_role = || refused("None of your groups at the identity provider has a role here.".to_owned());
    let name = match people::known_as(&mut db, &provider.issuer, &identity.subject).await? {
        Some(name) => name,
        None if identity.roles.is_empty() => return Err(no_role()),
        None => take_on(&mut db, &provider.issuer, &identity, now).await?,
    };
    let person = people::named(&people::all(&mut db).await?, &name).cloned();
    let person = person.ok_or_else(|| Problem::not_found("person", &name))?;
    if person.roles != identity.roles {
        people::update(&mut db, &Person { roles: identity.roles.clone(), ..person.clone() }).await?;
        let summary = match identity.roles.is_empty() {
            true => format!("Took every role from {name}"),
            false => format!("Made {name} {}", words::listed(&identity.roles)),
        };
        audit::append(&mut db, &[NewRecord::plain(ACTOR, Verb::SetRoles, &name, &summary)], now).await?;
    }
    people::note_vouching(&mut db, &name, now).await?;
    db.commit().await?;
    desk.live.note_lists();
    match person.disabled {
        true => Err(refused("An admin has disabled you here.".to_owned())),
        false if identity.roles.is_empty() => Err(no_role()),
        false => sign_in::vouched_for(desk, &name).await,
    }
}

/// One who had a password becomes the same person, since two accounts could approve each other's requests.
async fn take_on(db: &mut Connection, issuer: &str, identity: &Identity, now: DateTime) -> Result<String> {
    let Identity { name, subject, roles, is_verified } = identity;
    let taken = || refused(format!("Someone else is named “{name}” here. Ask an admin."));
    let (name, summary) = match people::named(&people::all(db).await?, name) {
        Some(known) if *is_verified => (known.id.clone(), format!("Moved {} to single sign-on", known.id)),
        Some(_) => return Err(taken()),
        None => {
            people::add(db, name, roles, now).await?;
            (name.clone(), format!("Added {name} as {}", words::listed(roles)))
        }
    };
    if !people::hand_to_provider(db, &name, issuer, subject).await? {
        return Err(taken());
    }
    credentials::revoke_all(db, Some(&name), &[CredentialKind::PasswordLink, CredentialKind::SignIn], now).await?;
    audit::append(db, &[NewRecord::plain(ACTOR, Verb::AddPerson, &name, &summary)], now).await?;
    Ok(name)
}
