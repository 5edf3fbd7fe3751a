//! Tokens, sign-ins and one-time links. Each is 256 random bits, so a fast hash is enough to store it.

use super::{Caller, CredentialKind, Permission, Role, Token};
use crate::db::Connection;
use crate::time::Zone;
use crate::{DateTime, Result};
use base64::prelude::*;
use chrono::TimeDelta;
use sha2::{Digest, Sha256};
use uuid::Uuid;

pub fn hash(secret: &str) -> Vec<u8> {
    Sha256::digest(secret).to_vec()
}

impl CredentialKind {
    pub fn lifetime(self) -> Option<TimeDelta> {
        match self {
            Self::Token => None,
            Self::SignIn => Some(TimeDelta::hours(12)),
            Self::PasswordLink | Self::FirstAdminLink => Some(TimeDelta::hours(72)),
        }
    }
}

pub struct NewCredential<'a> {
    pub kind: CredentialKind,
    pub name: &'a str,
    pub person: Option<&'a str>,
    pub role: Option<Role>,
    pub created_by: &'a str,
    pub makers: &'a [String],
}

impl<'a> NewCredential<'a> {
    pub fn for_person(kind: CredentialKind, person: &'a str, created_by: &'a str) -> Self {
        Self { kind, name: person, person: Some(person), role: None, created_by, makers: &[] }
    }
}

/// Gives its id and its secret, which cannot be had again.
pub async fn issue(db: &mut Connection, new: NewCredential<'_>, now: DateTime) -> Result<(Uuid, String)> {
    let id = uuid::Builder::from_random_bytes(rand::random()).into_uuid();
    let secret = format!("sgd_{}", BASE64_URL_SAFE_NO_PAD.encode(rand::random::<[u8; 32]>()));
    sqlx::query!(
        "with expired as (delete from sagadesk.credentials where person = $5 and expires_at < $7)
         insert into sagadesk.credentials
             (id, kind, secret_hash, name, person, role, created_at, created_by, expires_at, makers)
         values ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)",
        id,
        new.kind as _,
        hash(&secret),
        new.name,
        new.person,
        new.role as _,
        now,
        new.created_by,
        new.kind.lifetime().map(|lifetime| now + lifetime),
        new.makers,
    )
    .execute(db)
    .await?;
    Ok((id, secret))
}

pub struct Credential {
    pub id: Uuid,
    pub secret_hash: Vec<u8>,
    pub kind: CredentialKind,
    name: String,
    pub person: Option<String>,
    role: Option<Role>,
    makers: Vec<String>,
    person_roles: Option<Vec<Role>>,
    time_zone: Option<String>,
}

impl Credential {
    pub fn caller(&self, now: DateTime) -> Caller {
        let allowed_by = |roles: &[Role]| roles.iter().flat_map(|role| role.permissions()).copied().collect::<Vec<_>>();
        let roles = self.role.map(|role| vec![role]).or(self.person_roles.clone()).unwrap_or_default();
        let mut permissions = allowed_by(&roles);
        if let Some(own) = self.person_roles.as_deref().map(allowed_by) {
            permissions.retain(|permission| own.contains(permission));
        }
        let zone = self.time_zone.as_deref().filter(|name| *name != "UTC").and_then(|name| Zone::named(name, now));
        Caller {
            name: self.person.clone().unwrap_or_else(|| format!("{} (token)", self.name)),
            is_person: self.person.is_some(),
            token: (self.kind == CredentialKind::Token).then_some(self.id),
            token_makers: self.makers.clone(),
            roles,
            permissions,
            zone: zone.unwrap_or_else(Zone::utc),
        }
    }
}

/// Those of the hashes that let someone in now. Roles from an identity provider are believed for 30 days.
pub async fn valid(db: &mut Connection, hashes: &[Vec<u8>], now: DateTime) -> Result<Vec<Credential>> {
    Ok(sqlx::query_as!(
        Credential,
        r#"select id, secret_hash, kind as "kind: _", credentials.name, person, role as "role: _", makers,
                  people.roles as "person_roles?: _", people.time_zone as "time_zone?"
           from sagadesk.credentials left join sagadesk.people on people.name = person
           where secret_hash = any($1) and revoked_at is null and (expires_at is null or expires_at > $2)
             and people.disabled is not true and (people.vouched_at < $2 - interval '30 days') is not true"#,
        hashes,
        now,
    )
    .fetch_all(db)
    .await?)
}

pub async fn revoke(db: &mut Connection, id: Uuid, now: DateTime) -> Result<()> {
    sqlx::query!("update sagadesk.credentials set revoked_at = $2 where id = $1", id, now).execute(db).await?;
    Ok(())
}

pub async fn revoke_all(
    db: &mut Connection,
    person: Option<&str>,
    kinds: &[CredentialKind],
    now: DateTime,
) -> Result<()> {
    sqlx::query!(
        "update sagadesk.credentials set revoked_at = $3
         where person is not distinct from $1 and kind = any($2) and revoked_at is null",
        person,
        kinds as _,
        now,
    )
    .execute(db)
    .await?;
    Ok(())
}

pub async fn revoke_all_but_tokens(db: &mut Connection, now: DateTime) -> Result<()> {
    let query = sqlx::query!(
        "update sagadesk.credentials set revoked_at = $1 where kind <> 'token' and revoked_at is null",
        now
    );
    query.execute(db).await?;
    Ok(())
}

/// For work that goes on in a caller's name. It outlasts their sign-in, and not their role or their token.
pub async fn still_permit(db: &mut Connection, caller: &Caller, permission: Permission) -> Result<bool> {
    let query = sqlx::query!(
        "select from sagadesk.people where name = $1 and (disabled or not roles && $2)
         union all select from sagadesk.credentials where id = $3 and revoked_at is not null",
        caller.name,
        Vec::from_iter(permission.roles()) as _,
        caller.token,
    );
    Ok(query.fetch_optional(db).await?.is_none())
}

/// Newest first, the revoked ones last.
pub async fn tokens(db: &mut Connection) -> Result<Vec<Token>> {
    Ok(sqlx::query_as!(
        Token,
        r#"select id, name, person, role as "role!: _", created_at, created_by, revoked_at
           from sagadesk.credentials where kind = 'token' order by revoked_at is not null, created_at desc"#
    )
    .fetch_all(db)
    .await?)
}

/// The live tokens whose secrets they have seen, and that do not act as them.
pub async fn made_for_others(db: &mut Connection, person: &str) -> Result<Vec<String>> {
    let query = sqlx::query_scalar!(
        "select name from sagadesk.credentials
         where kind = 'token' and revoked_at is null and $1 = any(makers) and person is distinct from $1 order by name",
        person,
    );
    Ok(query.fetch_all(db).await?)
}
