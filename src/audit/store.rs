use super::AuditRecord;
use crate::access::Verb;
use crate::db::{Connection, column};
use crate::listing::{self, Filter, Page};
use crate::order::OrderId;
use crate::personal::{Personal, Sight};
use crate::time::Zone;
use crate::{DateTime, Problem, Result};

pub struct NewRecord<'a> {
    pub actor: &'a str,
    pub action: Verb,
    pub target: String,
    pub order_id: Option<OrderId>,
    pub summary: String,
    pub reason: Option<String>,
    pub once: Option<&'a str>,
    pub fingerprint: i64,
    pub needed_approval: bool,
}

impl<'a> NewRecord<'a> {
    /// For what concerns no order and takes no reason.
    pub fn plain(actor: &'a str, action: Verb, target: impl ToString, summary: &str) -> Self {
        let (target, summary) = (target.to_string(), summary.to_owned());
        Self {
            actor,
            action,
            target,
            order_id: None,
            summary,
            reason: None,
            once: None,
            fingerprint: 0,
            needed_approval: false,
        }
    }
}

pub async fn append(db: &mut Connection, records: &[NewRecord<'_>], now: DateTime) -> Result<()> {
    sqlx::query!(
        "with new as materialized (
             select nextval('sagadesk.audit_id_seq') as id, *
             from unnest($2::text[], $3::text[], $4::text[], $5::text[], $6::text[], $7::text[], $8::bigint[], $9::text[],
                         $10::boolean[])
                 as new (actor, action, target, order_id, summary, once, fingerprint, reason, needed_approval)
         ), reasons as (
             insert into sagadesk.audit_reasons (audit_id, reason) select id, reason from new where reason is not null)
         insert into sagadesk.audit (id, at, actor, action, target, order_id, summary, once, fingerprint, needed_approval)
         overriding system value
         select id, $1, actor, action, target, order_id, summary, once, fingerprint, needed_approval from new",
        now,
        column(records, |record| record.actor) as _,
        column(records, |record| record.action) as _,
        column(records, |record| &record.target) as _,
        column(records, |record| &record.order_id) as _,
        column(records, |record| &record.summary) as _,
        column(records, |record| record.once) as _,
        column(records, |record| record.fingerprint) as _,
        column(records, |record| &record.reason) as _,
        column(records, |record| record.needed_approval) as _,
    )
    .execute(db)
    .await?;
    Ok(())
}

pub struct Earlier {
    pub fingerprint: i64,
    pub target: String,
    pub order_id: Option<OrderId>,
    pub summary: String,
    pub needed_approval: bool,
}

/// What this submission did before, if it has been here before. Its twin waits here until this transaction ends.
pub async fn earlier(db: &mut Connection, actor: &str, once: &str) -> Result<Option<Earlier>> {
    sqlx::query!("select from pg_advisory_xact_lock(hashtext($1), hashtext($2))", actor, once)
        .execute(&mut *db)
        .await?;
    Ok(sqlx::query_as!(
        Earlier,
        r#"select fingerprint, target, order_id as "order_id: _", summary, needed_approval
           from sagadesk.audit where actor = $1 and once = $2"#,
        actor,
        once,
    )
    .fetch_optional(db)
    .await?)
}

/// Personal data is revealed to whoever has put a reveal of this order on the record since `since`.
pub async fn sight(db: &mut Connection, actor: &str, order: &OrderId, since: DateTime) -> Result<Sight> {
    let has_revealed = sqlx::query_scalar!(
        r#"select exists (select from sagadesk.audit where order_id = $1 and actor = $2 and action = $3 and at > $4)
           as "has_revealed!""#,
        order as _,
        actor,
        Verb::Reveal as _,
        since,
    )
    .fetch_one(db)
    .await?;
    Ok(if has_revealed { Sight::Revealed } else { Sight::Masked })
}

/// Newest first.
pub async fn list(db: &mut Connection, filter: &Filter, zone: &Zone) -> Result<Page<AuditRecord>> {
    let (from, to) = filter.period(zone)?;
    let rows = sqlx::query!(
        r#"select id, at, actor, action as "action: Verb", target, order_id as "order_id: OrderId", summary,
                  (select reason from sagadesk.audit_reasons where audit_id = id) as "reason: Personal"
           from sagadesk.audit
           where ($1::text is null or actor = $1) and ($2::text is null or action = $2)
             and ($3::text is null or order_id = $3) and ($4::bigint is null or id < $4)
             and ($6::timestamptz is null or at >= $6) and ($7::timestamptz is null or at < $7)
           order by id desc limit $5"#,
        listing::text("actor", &filter.actor)?,
        listing::one_of("action", &filter.action, Verb::ALL)? as _,
        filter.order_id()? as _,
        filter.after::<i64>()?,
        filter.rows()?,
        from,
        to,
    )
    .fetch_all(db)
    .await?;
    Ok(filter.page(rows, |row| row.id)?.map(|row| AuditRecord {
        id: row.id.to_string(),
        at: row.at,
        actor: row.actor,
        action: row.action,
        target: row.target,
        order_id: row.order_id,
        summary: row.summary,
        reason: row.reason.map(|reason| reason.show(Sight::Masked)),
    }))
}

pub async fn get(db: &mut Connection, id: &str) -> Result<AuditRecord> {
    let missing = || Problem::not_found("audit record", id);
    let after = id.parse::<i64>().ok().and_then(|id| id.checked_add(1)).ok_or_else(missing)?;
    let just_it = Filter { after: Some(after.to_string()), limit: Some("1".to_owned()), ..Filter::default() };
    list(db, &just_it, &Zone::utc()).await?.items.pop().filter(|record| record.id == id).ok_or_else(missing)
}

pub async fn last_time_of(db: &mut Connection, action: Verb, before: Option<DateTime>) -> Result<Option<DateTime>> {
    let query = sqlx::query_scalar!(
        "select at from sagadesk.audit where action = $1 and (at >= $2) is not true order by id desc limit 1",
        action as _,
        before,
    );
    Ok(query.fetch_optional(db).await?)
}
