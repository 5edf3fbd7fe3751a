use super::{Person, Role};
use crate::db::Connection;
use crate::problem::check_line;
use crate::{DateTime, Problem, Result};

/// Brackets mark the actors that are not people, so a name has none.
pub fn check_name(name: &str) -> Result<()> {
    check_line("name", name, 100)?;
    if name.contains(['(', ')']) {
        return Err(Problem::invalid("name", "A name may not hold brackets."));
    }
    Ok(())
}

/// Changes to people take turns, so that two admins cannot each remove the other.
pub async fn lock_all(db: &mut Connection) -> Result<()> {
    sqlx::query!("select from pg_advisory_xact_lock(hashtext('sagadesk.people'))").execute(db).await?;
    Ok(())
}

pub async fn all(db: &mut Connection) -> Result<Vec<Person>> {
    Ok(sqlx::query_as!(
        Person,
        r#"select name as id, roles as "roles: _", password_hash is not null as "has_password!",
                  sso_subject is not null as "uses_sso!", disabled, version, created_at
           from sagadesk.people order by lower(name)"#
    )
    .fetch_all(db)
    .await?)
}

pub fn named<'a>(people: &'a [Person], name: &str) -> Option<&'a Person> {
    people.iter().find(|person| person.id.to_lowercase() == name.to_lowercase())
}

pub async fn add(db: &mut Connection, name: &str, roles: &[Role], now: DateTime) -> Result<()> {
    check_name(name)?;
    if named(&all(db).await?, name).is_some() {
        return Err(Problem::invalid("name", format!("There is already a person named “{name}”.")));
    }
    sqlx::query!("insert into sagadesk.people (name, roles, created_at) values ($1, $2, $3)", name, roles as _, now)
        .execute(db)
        .await?;
    Ok(())
}

pub async fn update(db: &mut Connection, person: &Person) -> Result<()> {
    sqlx::query!(
        "update sagadesk.people set roles = $2, disabled = $3, version = version + 1 where name = $1",
        person.id,
        person.roles as _,
        person.disabled,
    )
    .execute(db)
    .await?;
    Ok(())
}

pub async fn set_password(db: &mut Connection, name: &str, hash: &str) -> Result<()> {
    sqlx::query!("update sagadesk.people set password_hash = $2 where name = $1", name, hash).execute(db).await?;
    Ok(())
}

/// Their name, if they have come from this identity provider before.
pub async fn known_as(db: &mut Connection, issuer: &str, subject: &str) -> Result<Option<String>> {
    let query = sqlx::query_scalar!(
        "select name from sagadesk.people where sso_issuer = $1 and sso_subject = $2",
        issuer,
        subject
    );
    Ok(query.fetch_optional(db).await?)
}

/// Says no if the provider knows someone else by this name, as when an address has been given out again.
pub async fn hand_to_provider(db: &mut Connection, name: &str, issuer: &str, subject: &str) -> Result<bool> {
    let query = sqlx::query!(
        "update sagadesk.people set sso_issuer = $2, sso_subject = $3, password_hash = null
         where name = $1 and sso_issuer is distinct from $2",
        name,
        issuer,
        subject,
    );
    Ok(query.execute(db).await?.rows_affected() == 1)
}

pub async fn set_time_zone(db: &mut Connection, name: &str, zone: &str) -> Result<()> {
    sqlx::query!("update sagadesk.people set time_zone = $2 where name = $1", name, zone).execute(db).await?;
    Ok(())
}

/// The name as it is stored, and the password's hash.
pub async fn password_of(db: &mut Connection, name: &str) -> Result<Option<(String, String)>> {
    if check_name(name).is_err() {
        return Ok(None);
    }
    let person = sqlx::query!(
        "select name, password_hash from sagadesk.people where lower(name) = lower($1) and not disabled",
        name,
    )
    .fetch_optional(db)
    .await?;
    Ok(person.and_then(|person| Some((person.name, person.password_hash?))))
}

impl Person {
    pub fn is_admin(&self) -> bool {
        !self.disabled && self.roles.contains(&Role::Admin)
    }
}

pub async fn note_vouching(db: &mut Connection, name: &str, now: DateTime) -> Result<()> {
    sqlx::query!("update sagadesk.people set vouched_at = $2 where name = $1", name, now).execute(db).await?;
    Ok(())
}
