//! History that belongs to no order. Each function removes one batch.

use crate::db::Connection;
use crate::message::MessageId;
use crate::order::OrderId;
use crate::{DateTime, Result};

const BATCH: i64 = 1000;

/// Gives where to go on from, unless it has reached the end.
pub async fn messages(
    db: &mut Connection,
    after: Option<(DateTime, MessageId)>,
    before: DateTime,
) -> Result<Option<(DateTime, MessageId)>> {
    let query = sqlx::query!(
        r#"select created_at, id as "id: MessageId", exists (
               select from sagadesk.outbox where message_id = own.id
               union all select from sagadesk.lines where message_id = own.id
               union all select from sagadesk.source_rows where id = own.id and is_open
               union all select from sagadesk.dead_letters
                         where message_id = own.id and (state in ('open', 'retrying') or seen_at >= $3)
               offset 0) or id in (select message_id from sagadesk.alert_notices) as "is_needed!"
           from sagadesk.messages own
           where order_id is null and created_at < $3
             and (created_at, id) > (coalesce($1::timestamptz, '-infinity'), coalesce($2::uuid, gen_random_uuid()))
           order by created_at, id limit $4"#,
        after.map(|(at, _)| at),
        after.map(|(_, id)| id) as _,
        before,
        BATCH,
    );
    let rows = query.fetch_all(&mut *db).await?;
    let ids = Vec::from_iter(rows.iter().filter(|row| !row.is_needed).map(|row| row.id));
    let timelines = Vec::from_iter(ids.iter().map(|id| OrderId::standing_in_for_message(*id)));
    super::allow_removal(db).await?;
    let query = sqlx::query!(
        "with quiet as materialized (
             select * from unnest($1::uuid[], $2::text[]) as own (id, timeline)
             where not exists (select from sagadesk.timeline where order_id = own.timeline and at >= $3 offset 0)),
         entries as (delete from sagadesk.timeline where order_id = any(array(select timeline from quiet))),
         details as (delete from sagadesk.timeline_details where order_id = any(array(select timeline from quiet))),
         letters as (delete from sagadesk.dead_letters where message_id = any(array(select id from quiet))),
         source_rows as (
             update sagadesk.source_rows set id = null where id = any(array(select id from quiet)) returning query_id, key),
         clues as (delete from sagadesk.stray_clues where (query_id, key) in (select * from source_rows))
         delete from sagadesk.messages where id = any(array(select id from quiet))",
        ids as _,
        timelines as _,
        before,
    );
    query.execute(db).await?;
    Ok(rows.last().map(|row| (row.created_at, row.id)))
}

/// Those of orders that are gone. Gives where to go on from, unless it has reached the end.
pub async fn clues(db: &mut Connection, after: i64) -> Result<Option<i64>> {
    let query = sqlx::query_scalar!(
        "with seen as materialized (
             select ctid as place, digest, order_id from sagadesk.order_clues where digest >= $1 order by digest limit $2),
         removed as (
             delete from sagadesk.order_clues where ctid = any(array(
                 select place from seen where not exists (select from sagadesk.orders where id = order_id offset 0))))
         select max(digest) from seen",
        after,
        10 * BATCH,
    );
    Ok(query.fetch_one(db).await?.and_then(|last| last.checked_add(1)))
}

/// Alerts, bulk actions, and copies of a source's rows. Says whether it found any.
pub async fn operations(db: &mut Connection, before: DateTime) -> Result<bool> {
    let query = sqlx::query_scalar!(
        r#"with alerts as (
               delete from sagadesk.alerts where id = any(array(
                   select id from sagadesk.alerts
                   where resolved_at < $1 and id not in (select alert_id from sagadesk.alert_notices) limit $2))
               returning 1),
           ended as materialized (select id from sagadesk.bulk_actions where ended_at < $1 and not is_busy),
           items as (
               delete from sagadesk.bulk_items where ctid = any(array(
                   select ctid from sagadesk.bulk_items where bulk_id = any(array(select id from ended)) limit $2))
               returning 1),
           runs as (
               delete from sagadesk.bulk_actions where id = any(array(select id from ended))
                 and not exists (select from sagadesk.bulk_items where bulk_id = id)),
           copies as (
               delete from sagadesk.source_writes where id = any(array(
                   select id from sagadesk.source_writes where state = 'ended' and since < $1 limit $2))
               returning 1)
           select exists (table alerts union all table items union all table copies) as "any!""#,
        before,
        BATCH,
    );
    Ok(query.fetch_one(db).await?)
}

/// Gives how many. Those of an order with an open case or a waiting request stay.
pub async fn audit_records(db: &mut Connection, before: DateTime) -> Result<u64> {
    super::allow_removal(db).await?;
    let query = sqlx::query!(
        "with old as materialized (
             select id from sagadesk.audit own where at < $1 and not exists (
                 select from sagadesk.cases where order_id = own.order_id and resolution is null
                 union all select from sagadesk.requests where order_id = own.order_id and state = 'requested' offset 0)
             order by at limit $2),
         reasons as (delete from sagadesk.audit_reasons where audit_id = any(array(select id from old)))
         delete from sagadesk.audit where id = any(array(select id from old))",
        before,
        BATCH,
    );
    Ok(query.execute(db).await?.rows_affected())
}
