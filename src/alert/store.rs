use super::{AlertId, AlertKind, AlertState, Cause};
use crate::db::{Connection, from_json, to_json};
use crate::listing::{self, Filter, Page};
use crate::message::MessageId;
use crate::order::OrderId;
use crate::{DateTime, Problem, Result};

#[derive(Clone, Debug, PartialEq)]
pub struct StoredAlert {
    pub id: AlertId,
    pub kind: AlertKind,
    /// Tells it from others of its kind.
    pub subject: String,
    pub cause: Cause,
    pub worst: Cause,
    /// Rises whenever there is something to tell its receivers.
    pub version: i64,
    pub fired_at: DateTime,
    pub seen_at: DateTime,
    pub acknowledged_by: Option<String>,
    pub snoozed_until: Option<DateTime>,
    pub resolved_at: Option<DateTime>,
}

impl StoredAlert {
    pub fn state(&self) -> AlertState {
        match self {
            Self { resolved_at: Some(_), .. } => AlertState::Resolved,
            Self { snoozed_until: Some(_), .. } => AlertState::Snoozed,
            Self { acknowledged_by: Some(_), .. } => AlertState::Acknowledged,
            _ => AlertState::Firing,
        }
    }
}

/// Alerts are few and change seldom, so whoever changes any takes this one lock.
pub async fn lock(db: &mut Connection) -> Result<()> {
    sqlx::query!("select from pg_advisory_xact_lock(hashtext('sagadesk.alerts'))").execute(db).await?;
    Ok(())
}

/// Newest first.
async fn find(db: &mut Connection, ids: &[AlertId]) -> Result<Vec<StoredAlert>> {
    let query = sqlx::query!(
        r#"select id as "id: AlertId", kind as "kind: AlertKind", subject, cause::text as "cause!", worst::text as "worst!",
                  version, fired_at,
                  seen_at, acknowledged_by, snoozed_until, resolved_at
           from sagadesk.alerts where id = any($1) order by id desc"#,
        ids as _,
    );
    let alerts = query.fetch_all(db).await?.into_iter().map(|row| {
        Ok(StoredAlert {
            id: row.id,
            kind: row.kind,
            subject: row.subject,
            cause: from_json(&row.cause)?,
            worst: from_json(&row.worst)?,
            version: row.version,
            fired_at: row.fired_at,
            seen_at: row.seen_at,
            acknowledged_by: row.acknowledged_by,
            snoozed_until: row.snoozed_until,
            resolved_at: row.resolved_at,
        })
    });
    alerts.collect()
}

pub async fn get(db: &mut Connection, id: AlertId) -> Result<StoredAlert> {
    find(db, &[id]).await?.pop().ok_or_else(|| Problem::not_found("alert", id))
}

pub async fn open(db: &mut Connection) -> Result<Vec<StoredAlert>> {
    let query = sqlx::query_scalar!(r#"select id as "id: AlertId" from sagadesk.alerts where resolved_at is null"#);
    let ids = query.fetch_all(&mut *db).await?;
    if ids.is_empty() { Ok(Vec::new()) } else { find(db, &ids).await }
}

/// Newest first: the open ones, unless `state` says otherwise.
pub async fn list(db: &mut Connection, filter: &Filter) -> Result<Page<StoredAlert>> {
    let states = ["open", "firing", "acknowledged", "snoozed", "resolved"];
    let query = sqlx::query_scalar!(
        r#"select id as "id: AlertId" from sagadesk.alerts
           where ($1::text is null or $1 = 'resolved' and resolved_at is not null
                  or resolved_at is null and $1 in ('open', case when snoozed_until is not null then 'snoozed'
                      when acknowledged_by is not null then 'acknowledged' else 'firing' end))
             and ($2::text is null or kind = $2) and ($3::bigint is null or id < $3)
           order by id desc limit $4"#,
        filter.state_or("open", &states)?,
        listing::one_of("kind", &filter.kind, AlertKind::ALL)? as _,
        filter.after::<AlertId>()? as _,
        filter.rows()?,
    );
    let ids = query.fetch_all(&mut *db).await?;
    filter.page(find(db, &ids).await?, |alert| alert.id)
}

/// A cause that comes back within its snooze is still snoozed.
pub async fn raise(
    db: &mut Connection,
    kind: AlertKind,
    subject: &str,
    cause: &Cause,
    now: DateTime,
) -> Result<AlertId> {
    let query = sqlx::query_scalar!(
        r#"insert into sagadesk.alerts (kind, subject, cause, worst, version, fired_at, seen_at, snoozed_until)
           values ($1, $2, $3::text::jsonb, $3::text::jsonb, 1, $4, $4, (
               select snoozed_until from sagadesk.alerts
               where kind = $1 and subject = $2 and snoozed_until > $4 order by id desc limit 1))
           on conflict (kind, subject) where resolved_at is null do update
           set version = alerts.version + 1, seen_at = $4, acknowledged_by = null, snoozed_until = null
           returning id as "id: AlertId""#,
        kind as _,
        subject,
        to_json(cause)?,
        now,
    );
    Ok(query.fetch_one(db).await?)
}

pub async fn update(db: &mut Connection, alert: &StoredAlert) -> Result<()> {
    let query = sqlx::query!(
        "with earlier as (
             update sagadesk.alerts set snoozed_until = null
             where kind = $8 and subject = $9 and id < $1 and snoozed_until is not null)
         update sagadesk.alerts set cause = $2::text::jsonb, version = $3, seen_at = $4, acknowledged_by = $5,
             snoozed_until = $6, resolved_at = $7, worst = $10::text::jsonb where id = $1",
        alert.id as _,
        to_json(&alert.cause)?,
        alert.version,
        alert.seen_at,
        alert.acknowledged_by,
        alert.snoozed_until,
        alert.resolved_at,
        alert.kind as _,
        alert.subject,
        to_json(&alert.worst)?,
    );
    query.execute(db).await?;
    Ok(())
}

pub async fn note_orders(db: &mut Connection, id: AlertId, orders: &[OrderId]) -> Result<()> {
    let query =
        sqlx::query!("update sagadesk.alerts set orders = $2 where id = $1 and orders <> $2", id as _, orders as _);
    query.execute(db).await?;
    Ok(())
}

/// The open ones that count this order, newest first.
pub async fn covering(db: &mut Connection, order: &OrderId) -> Result<Vec<StoredAlert>> {
    let query = sqlx::query_scalar!(
        r#"select id as "id: AlertId" from sagadesk.alerts where resolved_at is null and $1 = any(orders)"#,
        order as _,
    );
    let ids = query.fetch_all(&mut *db).await?;
    find(db, &ids).await
}

pub async fn note_check(db: &mut Connection, now: DateTime) -> Result<()> {
    let query = sqlx::query!(
        "insert into sagadesk.alert_checks (at) values ($1) on conflict (is_only_row) do update set at = $1",
        now
    );
    query.execute(db).await?;
    Ok(())
}

pub async fn checked_at(db: &mut Connection) -> Result<Option<DateTime>> {
    Ok(sqlx::query_scalar!("select at from sagadesk.alert_checks").fetch_optional(db).await?)
}

/// What a receiver was last told of an alert.
pub struct Told {
    pub alert_id: AlertId,
    pub receiver: String,
    pub version: i64,
    pub message_id: MessageId,
    pub at: DateTime,
}

/// The open alerts and those whose end is still to be told, and what has been told of them.
pub async fn to_tell(db: &mut Connection) -> Result<(Vec<StoredAlert>, Vec<Told>)> {
    let query = sqlx::query_as!(
        Told,
        r#"select alert_id as "alert_id: _", receiver, version, message_id as "message_id: _", at
           from sagadesk.alert_notices"#
    );
    let (told, mut alerts) = (query.fetch_all(&mut *db).await?, open(db).await?);
    let ended = told.iter().map(|told| told.alert_id).filter(|id| alerts.iter().all(|open| open.id != *id));
    alerts.extend(find(db, &Vec::from_iter(ended)).await?);
    alerts.reverse();
    Ok((alerts, told))
}

/// With `is_last`, there is nothing more to tell.
pub async fn note_told(db: &mut Connection, told: &Told, is_last: bool) -> Result<()> {
    let query = sqlx::query!(
        "with ended as (delete from sagadesk.alert_notices where alert_id = $1 and receiver = $2 and $6)
         insert into sagadesk.alert_notices (alert_id, receiver, version, message_id, at)
         select $1, $2, $3, $4, $5 where not $6
         on conflict (alert_id, receiver) do update set version = $3, message_id = $4, at = $5",
        told.alert_id as _,
        told.receiver,
        told.version,
        told.message_id as _,
        told.at,
        is_last,
    );
    query.execute(db).await?;
    Ok(())
}
