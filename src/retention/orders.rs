//! An order goes whole or not at all.

use crate::db::Connection;
use crate::order::OrderId;
use crate::saga::SagaState;
use crate::{DateTime, Result};

#[derive(Clone, Copy)]
pub struct Cutoff {
    /// Nothing has happened to the order since.
    pub quiet_since: DateTime,
    /// An older charge can no longer be refunded. With `None`, every charge can.
    pub refundable_since: Option<DateTime>,
}

/// Those placed before the cutoff, oldest first.
pub async fn placed_after(
    db: &mut Connection,
    after: Option<&(DateTime, OrderId)>,
    cutoff: Cutoff,
    most: i64,
) -> Result<Vec<(DateTime, OrderId)>> {
    let query = sqlx::query!(
        r#"select placed_at, id as "id: OrderId" from sagadesk.orders
           where (placed_at, id) > (coalesce($1::timestamptz, '-infinity'), coalesce($2::text, '')) and placed_at < $3
           order by placed_at, id limit $4"#,
        after.map(|(at, _)| *at),
        after.map(|(_, id)| id) as _,
        cutoff.quiet_since,
        most,
    );
    Ok(query.fetch_all(db).await?.into_iter().map(|row| (row.placed_at, row.id)).collect())
}

/// Those that nothing needs any longer. A charge that a source lists stays: read again, it would lack its refunds.
pub async fn finished(db: &mut Connection, orders: &[OrderId], cutoff: Cutoff) -> Result<Vec<OrderId>> {
    let query = sqlx::query_scalar!(
        r#"select own as "id!: OrderId" from unnest($1::text[]) own where not exists (
               select from sagadesk.sagas where order_id = own and (
                   state not in ('completed', 'compensated', 'resolved') or state_since >= $2
                   or is_ledger and progress #>> '{attachment,ledger,source}' <> $4
                      and progress #>> '{attachment,ledger,is_unlisted}' is null
                   or exists (select from sagadesk.outbox
                              where sagadesk.is_message_of(message_id, sagas.id)))
               union all
               select from sagadesk.payments charge where order_id = own and (
                   state in ('pending', 'unknown', 'queried') or owed > 0 or changed_at >= $2
                   or state = 'succeeded' and kind = 'hold'
                   or state = 'succeeded' and kind = 'charge' and (created_at < $3) is not true and amount > (
                       select coalesce(sum(amount), 0) from sagadesk.payments
                       where order_id = own and parent_id = charge.id and state = 'succeeded'))
               union all select from sagadesk.cases where order_id = own and (resolved_at < $2) is not true
               union all select from sagadesk.requests where order_id = own and state in ('requested', 'sent', 'failed')
               union all select from sagadesk.dead_letters where order_id = own and state in ('open', 'retrying')
               union all select from sagadesk.lines where order_id = own
               union all select from sagadesk.source_rows where order_id = own and is_open
               union all select from sagadesk.messages
                         where order_id = own and saga_id is null and their_id is null
                           and exists (select from sagadesk.outbox where message_id = messages.id offset 0)
               union all select from sagadesk.timeline where order_id = own and at >= $2
               offset 0)"#,
        orders as _,
        cutoff.quiet_since,
        cutoff.refundable_since,
        crate::event::ORIGIN,
    );
    Ok(query.fetch_all(db).await?)
}

/// Sagas first, as everywhere.
pub async fn lock(db: &mut Connection, orders: &[OrderId]) -> Result<()> {
    sqlx::query!("select from sagadesk.sagas where order_id = any($1) order by id for update", orders as _)
        .execute(&mut *db)
        .await?;
    sqlx::query!("select from sagadesk.orders where id = any($1) order by id for update", orders as _)
        .execute(db)
        .await?;
    Ok(())
}

/// Gives the states that their sagas were counted in. A source's rows stay on record, so that none is imported again.
pub async fn remove(db: &mut Connection, orders: &[OrderId]) -> Result<Vec<SagaState>> {
    super::allow_removal(db).await?;
    let query = sqlx::query_scalar!(
        r#"with sagas as (delete from sagadesk.sagas where order_id = any($1) returning *),
           entries as (delete from sagadesk.timeline where order_id = any($1) returning message_id),
           letters as (delete from sagadesk.dead_letters where order_id = any($1) returning message_id),
           payments as (delete from sagadesk.payments where order_id = any($1) returning provider, reference, alias),
           messages as (
               delete from sagadesk.messages where order_id = any($1) and id = any(array(
                   select own.id from sagas, lateral (
                       select id from sagadesk.messages
                       where sagadesk.is_message_of(id, sagas.id) offset 0) own
                   union select message_id from entries
                   union select message_id from letters
                   union select id from sagadesk.messages where order_id = any($1) and saga_id is null and their_id is null))
               returning id),
           details as (delete from sagadesk.timeline_details where order_id = any($1)),
           requests as (delete from sagadesk.requests where order_id = any($1)),
           cases as (delete from sagadesk.cases where order_id = any($1)),
           orders as (delete from sagadesk.orders where id = any($1)),
           notes as (
               delete from sagadesk.audit_reasons where audit_id = any(array(
                   select id from sagadesk.audit
                   where order_id = any($1) and sagadesk.is_free_text(action)))),
           source_rows as (
               update sagadesk.source_rows set id = null
               where id = any(array(select id from sagas union all select id from messages))),
           keys as (
               insert into sagadesk.spent_keys (digest, saga_id, state, fingerprint)
               select sagadesk.start_key(order_id, name, idempotency_key), id, state, fingerprint from sagas
               where (idempotency_key < ' ') is not true),
           ids as (
               insert into sagadesk.removed_ids
               -- An id that is a digest, and so comes again with a repeat, has version 8.
               select id from messages where substr(id::text, 15, 1) = '8'
               union select sagadesk.digest('order', own) from unnest($1::text[]) own
               union select sagadesk.digest('payment', provider, name) from payments, unnest(array[reference, alias]) name
                     where name is not null
               on conflict do nothing)
           select state as "state!: SagaState" from sagas where not is_ledger"#,
        orders as _,
    );
    Ok(query.fetch_all(db).await?)
}
