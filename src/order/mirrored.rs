//! Orders as sources tell of them. One that began at the desk keeps what it has, and gains only what it lacked.

use super::store::NewOrder;
use super::{OrderId, fold};
use crate::db::{Connection, column};
use crate::money::Money;
use crate::personal::Personal;
use crate::{DateTime, Result};
use std::collections::{BTreeMap, HashMap};

pub struct Listing<'a> {
    pub id: &'a OrderId,
    pub placed_at: Option<DateTime>,
    pub total: Option<Money>,
    pub customer_id: Option<String>,
    pub email: Option<String>,
    pub name: Option<String>,
    pub items: Option<Personal>,
    pub their_state: Option<String>,
}

/// Until an `orders` query says when an order was placed, the earliest row that names it does.
pub async fn mention(db: &mut Connection, source: &str, orders: &BTreeMap<&OrderId, DateTime>) -> Result<()> {
    if orders.is_empty() {
        return Ok(());
    }
    let orders = Vec::from_iter(orders);
    sqlx::query!(
        "with named as (select * from unnest($1::text[], $2::text[], $3::timestamptz[]) as named (id, folded_id, at)),
         added as (
             insert into sagadesk.orders (id, folded_id, placed_at, source) select *, $4 from named
             on conflict do nothing returning id)
         update sagadesk.orders set placed_at = known.at
         from (select * from named where id not in (select id from added)) known
         where orders.id = known.id and known.at < placed_at and source is not null and not is_listed",
        column(&orders, |(id, _)| **id) as _,
        column(&orders, |(id, _)| fold(id.as_ref())) as _,
        column(&orders, |(_, at)| **at) as _,
        source,
    )
    .execute(db)
    .await?;
    Ok(())
}

/// The same for events, which may also tell what an order lacks. Most tell nothing new, and rewrite no row.
pub async fn hear_of(db: &mut Connection, orders: &[(NewOrder<'_>, DateTime)]) -> Result<()> {
    let query = sqlx::query!(
        "insert into sagadesk.orders as known (id, folded_id, amount, currency, customer_id, email, name, placed_at, source)
         select *, $9 from unnest($1::text[], $2::text[], $3::bigint[], $4::text[], $5::text[], $6::text[], $7::text[],
                                  $8::timestamptz[]) as new (id, folded_id, amount, currency, customer_id, email, name, at)
         where (select (amount is not null or new.amount is null) and (customer_id is not null or new.customer_id is null)
                       and (email is not null or new.email is null) and (name is not null or new.name is null)
                       and placed_at <= new.at from sagadesk.orders where id = new.id) is not true
         on conflict (id) do update
         set amount = coalesce(known.amount, excluded.amount), currency = coalesce(known.currency, excluded.currency),
             customer_id = coalesce(known.customer_id, excluded.customer_id),
             email = coalesce(known.email, excluded.email), name = coalesce(known.name, excluded.name),
             placed_at = least(known.placed_at, case when known.source is not null and not known.is_listed then excluded.placed_at end)",
        column(orders, |(order, _)| order.id) as _,
        column(orders, |(order, _)| fold(order.id.as_ref())) as _,
        column(orders, |(order, _)| order.total.map(|total| total.amount)) as _,
        column(orders, |(order, _)| order.total.map(|total| total.currency)) as _,
        column(orders, |(order, _)| order.customer_id) as _,
        column(orders, |(order, _)| order.email.map(fold)) as _,
        column(orders, |(order, _)| order.name) as _,
        column(orders, |(_, at)| *at) as _,
        crate::event::ORIGIN,
    );
    query.execute(db).await?;
    Ok(())
}

/// Gives one that another source lists with another total, and that source: they are likely to be two orders.
pub async fn list(
    db: &mut Connection,
    source: &str,
    orders: &[Listing<'_>],
    now: DateTime,
) -> Result<Option<(String, String)>> {
    let others = sqlx::query!(
        "with stored as (insert into sagadesk.orders as known
             (id, folded_id, placed_at, amount, currency, customer_id, email, name, items, their_state, source, is_listed)
         select distinct on (id) *, $11, true
         from unnest($1::text[], $2::text[], $3::timestamptz[], $4::bigint[], $5::text[], $6::text[], $7::text[],
                     $8::text[], $9::bytea[], $10::text[]) as listed (id)
         order by id
         on conflict (id) do update set
             (placed_at, amount, currency, customer_id, email, name) = (
                 select excluded.placed_at, excluded.amount, excluded.currency, excluded.customer_id, excluded.email,
                        excluded.name
                 where known.source = $11 and known.is_listed and excluded.placed_at <> $12
                 union all
                 select case when known.source is null or excluded.placed_at = $12 then known.placed_at
                             else excluded.placed_at end,
                        coalesce(known.amount, excluded.amount), coalesce(known.currency, excluded.currency),
                        coalesce(known.customer_id, excluded.customer_id), coalesce(known.email, excluded.email),
                        coalesce(known.name, excluded.name)
                 limit 1),
             items = coalesce(excluded.items, known.items),
             their_state = case when known.source = $11 or not known.is_listed then excluded.their_state
                                else known.their_state end,
             source = case when known.source is null or known.is_listed then known.source else $11 end,
             is_listed = true
         returning id, source, amount)
         select id, source, amount from stored where source <> $11",
        column(orders, |order| order.id) as _,
        column(orders, |order| fold(order.id.as_ref())) as _,
        column(orders, |order| order.placed_at.unwrap_or(now)) as _,
        column(orders, |order| order.total.map(|total| total.amount)) as _,
        column(orders, |order| order.total.map(|total| total.currency)) as _,
        column(orders, |order| &order.customer_id) as _,
        column(orders, |order| order.email.as_deref().map(fold)) as _,
        column(orders, |order| &order.name) as _,
        column(orders, |order| &order.items) as _,
        column(orders, |order| &order.their_state) as _,
        source,
        now,
    )
    .fetch_all(db)
    .await?;
    let totals: HashMap<_, _> =
        orders.iter().filter_map(|order| Some((order.id.as_ref(), order.total?.amount))).collect();
    let clash = others
        .into_iter()
        .find(|other| totals.get(other.id.as_str()).is_some_and(|total| Some(*total) != other.amount));
    Ok(clash.map(|other| (other.id, other.source.unwrap_or_default())))
}

/// A message or saga whose order has become known, or has turned out to be another.
pub struct Move {
    pub id: uuid::Uuid,
    pub from: OrderId,
    pub to: OrderId,
    /// `from` only stood in for its order, so everything there goes along.
    pub is_from_stand_in: bool,
}

/// A timeline is append-only, so its entries are copied.
pub async fn carry_over(db: &mut Connection, moves: &[Move]) -> Result<()> {
    sqlx::query!(
        r#"with moves as (
               select * from unnest($1::uuid[], $2::text[], $3::text[], $4::boolean[]) as moves (item, old, new, is_whole)
           ),
           messages as (update sagadesk.messages set order_id = new from moves where id = item),
           letters as (update sagadesk.dead_letters set order_id = new from moves where message_id = item),
           sagas as (update sagadesk.sagas set order_id = new from moves where id = item),
           cases as (update sagadesk.cases set order_id = new from moves where order_id = old and is_whole),
           stand_ins as (delete from sagadesk.orders using moves where id = old and is_whole),
           entries as materialized (
               select nextval('sagadesk.timeline_ids') as new_id, * from (
                   select * from moves join sagadesk.timeline on order_id = old
                   where is_whole or item in (message_id, saga_id) order by id) earlier
           ),
           moved_details as (
             delete from sagadesk.timeline_details using entries
             where (timeline_details.order_id, entry_id) = (entries.order_id, id)
         ),
         details as (
               insert into sagadesk.timeline_details (order_id, entry_id, detail)
               select new, new_id, detail from entries
               join sagadesk.timeline_details detail on (detail.order_id, entry_id) = (entries.order_id, id)
           )
           insert into sagadesk.timeline (order_id, id, at, saga_id, message_id, event)
           select new, new_id, at, saga_id, message_id, event from entries"#,
        column(moves, |step| step.id) as _,
        column(moves, |step| &step.from) as _,
        column(moves, |step| &step.to) as _,
        column(moves, |step| step.is_from_stand_in) as _,
    )
    .execute(db)
    .await?;
    Ok(())
}
