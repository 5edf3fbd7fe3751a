//! Getting in and out by password or by a one-time link. None of it needs a sign-in.

use crate::access::credentials::{self, Credential, NewCredential};
use crate::access::{CredentialKind, Role, Verb, password, people};
use crate::audit::store::{self as audit, NewRecord};
use crate::db::Connection;
use crate::problem::Code;
use crate::{DateTime, Desk, Problem, Result};

pub(super) fn link_path(secret: &str) -> String {
    format!("/welcome/{secret}")
}

/// Gives the sign-in's secret.
pub async fn with_password(desk: &Desk, name: &str, password: String) -> Result<String> {
    let (name, hash) = people::password_of(&mut *desk.db.read().await?, name.trim()).await?.unzip();
    match (password::matches(password, hash).await?, name) {
        (true, Some(name)) => vouched_for(desk, &name).await,
        _ => Err(Problem::new(Code::Unauthenticated, "That name and password do not match.")),
    }
}

/// For a caller that has made sure by its own means who this is.
pub async fn vouched_for(desk: &Desk, name: &str) -> Result<String> {
    let (mut db, sign_in) = (desk.db.errand().await?, NewCredential::for_person(CredentialKind::SignIn, name, name));
    let (_, secret) = credentials::issue(&mut db, sign_in, desk.clock.now()).await?;
    db.commit().await?;
    Ok(secret)
}

pub async fn sign_out(desk: &Desk, secret: &str) -> Result<()> {
    let (mut db, now) = (desk.db.write().await?, desk.clock.now());
    let found = credentials::valid(&mut db, &[credentials::hash(secret)], now).await?.pop();
    if let Some(sign_in) = found.filter(|own| own.kind == CredentialKind::SignIn) {
        credentials::revoke(&mut db, sign_in.id, now).await?;
        db.commit().await?;
        desk.live.note_lists();
    }
    Ok(())
}

/// The path of a link that makes the first admin, or `None` if there is one.
pub async fn first_admin_link(desk: &Desk) -> Result<Option<String>> {
    let mut db = desk.db.write().await?;
    if has_admin(&mut db).await? {
        return Ok(None);
    }
    let name = "(first start)";
    let link = NewCredential { person: None, ..NewCredential::for_person(CredentialKind::FirstAdminLink, name, name) };
    let (_, secret) = credentials::issue(&mut db, link, desk.clock.now()).await?;
    db.commit().await?;
    Ok(Some(link_path(&secret)))
}

/// Whom a one-time link is for. `None` is the first admin, who has no name yet.
pub async fn link_holder(desk: &Desk, secret: &str) -> Result<Option<String>> {
    Ok(valid_link(&mut *desk.db.read().await?, secret, desk.clock.now()).await?.person)
}

/// Uses up the link, sets the password and signs the person in. `name` counts only for the first admin.
pub async fn redeem_link(desk: &Desk, secret: &str, name: &str, password: String) -> Result<String> {
    link_holder(desk, secret).await?;
    let hash = password::hash(password).await?;
    let (mut db, now) = (desk.db.write().await?, desk.clock.now());
    people::lock_all(&mut db).await?;
    let link = valid_link(&mut db, secret, now).await?;
    let (name, summary) = match link.person.as_deref() {
        Some(name) => (name, "Set their password"),
        None => {
            people::add(&mut db, name.trim(), &[Role::Admin], now).await?;
            credentials::revoke_all(&mut db, None, &[CredentialKind::FirstAdminLink], now).await?;
            (name.trim(), "Became the first admin")
        }
    };
    people::set_password(&mut db, name, &hash).await?;
    credentials::revoke_all(&mut db, Some(name), &[CredentialKind::PasswordLink, CredentialKind::SignIn], now).await?;
    audit::append(&mut db, &[NewRecord::plain(name, Verb::SetPassword, name, summary)], now).await?;
    db.commit().await?;
    desk.live.note_lists();
    vouched_for(desk, name).await
}

async fn valid_link(db: &mut Connection, secret: &str, now: DateTime) -> Result<Credential> {
    match credentials::valid(db, &[credentials::hash(secret)], now).await?.pop() {
        Some(link) if link.kind == CredentialKind::PasswordLink => Ok(link),
        Some(link) if link.kind == CredentialKind::FirstAdminLink && !has_admin(db).await? => Ok(link),
        _ => Err(Problem::new(Code::NotFound, "This link has been used or has expired. Ask an admin for a new one.")),
    }
}

async fn has_admin(db: &mut Connection) -> Result<bool> {
    Ok(people::all(db).await?.iter().any(|person| person.is_admin()))
}
