//! Takes personal data out of every column that the schema marks as personal.

use super::OrderId;
use crate::db::{Connection, column};
use crate::personal::Names;
use crate::{DateTime, Result};

pub async fn erased_at(db: &mut Connection, order: &OrderId) -> Result<Option<DateTime>> {
    Ok(sqlx::query_scalar!("select at from sagadesk.erasures where order_id = $1", order as _)
        .fetch_optional(db)
        .await?)
}

/// The order itself, and those with its email or its customer id.
pub async fn orders_of_customer(db: &mut Connection, order: &OrderId) -> Result<Vec<OrderId>> {
    let query = sqlx::query_scalar!(
        r#"select other.id as "id!: OrderId" from sagadesk.orders own, lateral (
               select own.id union select id from sagadesk.orders where email = own.email
               union select id from sagadesk.orders
               where lower(customer_id) = lower(own.customer_id) and customer_id = own.customer_id
                 and source is not distinct from own.source) other
           where own.id = $1"#,
        order as _,
    );
    Ok(query.fetch_all(db).await?)
}

/// Their sagas must be locked. Gives what the customer was called.
pub async fn erase(db: &mut Connection, orders: &[OrderId], now: DateTime) -> Result<Names> {
    let query = sqlx::query_scalar!(
        r#"with noted as (
               insert into sagadesk.erasures (order_id, at, email_digest)
               select id, $2, sagadesk.email_digest(email) from sagadesk.orders where id = any($1)
               on conflict (order_id) do update
               set at = $2, email_digest = coalesce(excluded.email_digest, erasures.email_digest)),
           sagas as (
               update sagadesk.sagas set payment_method = null, input = null, results = null where order_id = any($1)
               returning id),
           bodies as (
               update sagadesk.messages set body = null where id in (
                   select own.id from sagas, sagadesk.messages own
                   where sagadesk.is_message_of(own.id, sagas.id)
                   union select id from sagadesk.messages
                   where order_id = any($1) and saga_id is null and their_id is null and route like 'webhooks/%')),
           letters as (update sagadesk.dead_letters set detail = null where order_id = any($1)),
           details as (delete from sagadesk.timeline_details where order_id = any($1)),
           cards as (update sagadesk.payments set card_last4 = null where order_id = any($1)),
           notes as (
               delete from sagadesk.audit_reasons using sagadesk.audit
               where audit_id = id and order_id = any($1) and sagadesk.is_free_text(action)),
           titles as (update sagadesk.cases set title = 'Erased' where order_id = any($1) and kind in ('reported', 'question'))
           select distinct known as "known!" from sagadesk.orders, unnest(array[name, email, customer_id]) known
           where id = any($1) and known is not null"#,
        orders as _,
        now,
    );
    let names = Names::new(&query.fetch_all(&mut *db).await?)?;
    redact_reasons(db, orders, &names).await?;
    repeat(db, orders).await?;
    Ok(names)
}

/// Why money moved is part of the audit record, so reasons stay, less whatever names the customer.
async fn redact_reasons(db: &mut Connection, orders: &[OrderId], names: &Names) -> Result<()> {
    let query = sqlx::query!(
        r#"select id as "id!", true as "is_audit!", reason as "reason!", null as note
           from sagadesk.audit join sagadesk.audit_reasons on audit_id = id where order_id = any($1)
           union all select id, false, reason, decision_note from sagadesk.requests where order_id = any($1)"#,
        orders as _,
    );
    let rows = query.fetch_all(&mut *db).await?;
    let query = sqlx::query!(
        "with new as (select * from unnest($1::bigint[], $2::boolean[], $3::text[], $4::text[]) as new (id, is_audit, reason, note)),
         reasons as (update sagadesk.audit_reasons set reason = new.reason from new where is_audit and audit_id = id)
         update sagadesk.requests set reason = new.reason, decision_note = note from new
         where not is_audit and requests.id = new.id",
        column(&rows, |row| row.id) as _,
        column(&rows, |row| row.is_audit) as _,
        column(&rows, |row| names.redact(&row.reason)) as _,
        column(&rows, |row| row.note.as_deref().map(|note| names.redact(note))) as _,
    );
    query.execute(db).await?;
    Ok(())
}

/// Erases what came from outside for those of these orders that are erased, but for what is still to be relayed
/// or sent back to a broker.
/// An order that a source lists only now is one of them if it has an erased email, and was placed before the erasure.
pub async fn repeat(db: &mut Connection, orders: &[OrderId]) -> Result<()> {
    let is_any_erased = sqlx::query!("select from sagadesk.erasures limit 1");
    if orders.is_empty() || is_any_erased.fetch_optional(&mut *db).await?.is_none() {
        return Ok(());
    }
    let query = sqlx::query_scalar!(
        r#"with earlier as (
               insert into sagadesk.erasures (order_id, at, email_digest)
               select id, at, email_digest from sagadesk.orders, lateral (
                   select * from sagadesk.erasures where email_digest = sagadesk.email_digest(email) and placed_at <= at limit 1) own
               where id = any($1) on conflict do nothing returning order_id)
           select order_id as "id!: OrderId" from sagadesk.erasures where order_id = any($1) union select order_id from earlier"#,
        orders as _,
    );
    let erased = query.fetch_all(&mut *db).await?;
    if erased.is_empty() {
        return Ok(());
    }
    let query = sqlx::query!(
        "with entries as (
             select * from sagadesk.timeline where order_id = any($1) and event ->> 'kind' in ('mirrored', 'written', 'reported')),
         details as (
             delete from sagadesk.timeline_details own using entries where (own.order_id, entry_id) = (entries.order_id, id)),
         bodies as (
             update sagadesk.messages set body = null, wrapping = null
             where id in (select message_id from entries) and their_id is not null and body is not null
               and not exists (select from sagadesk.lines where message_id = id)
               and (wrapping is null
                    or (select state not in ('open', 'retrying') from sagadesk.dead_letters where message_id = id))),
         letters as (
             update sagadesk.dead_letters set detail = null, cause = 'failed' where message_id in (
                 select id from sagadesk.messages where id in (select message_id from entries) and route like 'sources/%')),
         copies as (
             update sagadesk.source_writes set row_before = null where (query_id, key) in (
                 select query_id, key from sagadesk.source_rows where id in (select coalesce(message_id, saga_id) from entries))),
         cards as (update sagadesk.payments set card_last4 = null where order_id = any($1) and card_last4 is not null)
         update sagadesk.orders set customer_id = null, email = null, name = null, items = null where id = any($1)",
        erased as _,
    );
    query.execute(db).await?;
    Ok(())
}
