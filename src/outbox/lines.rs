//! Keeps one order's messages to one destination in the order that they were written.
//!
//! Joining locks a line's last row, and leaving deletes its first. Where those are the same row, one waits for the
//! other, so no message is held behind one that has left.

use crate::Result;
use crate::db::{Connection, column};
use crate::message::{Envelope, MessageId};
use crate::order::OrderId;
use std::collections::HashSet;

/// Gives those that are not first in their line.
pub async fn join(db: &mut Connection, messages: &[&Envelope]) -> Result<HashSet<MessageId>> {
    let lined = Vec::from_iter(messages.iter().filter_map(|own| Some((own.id, own.order_id.as_ref()?, &own.route))));
    if lined.is_empty() {
        return Ok(HashSet::new());
    }
    // An empty line has no row to lock.
    sqlx::query!("select from pg_advisory_xact_lock(hashtext('sagadesk.lines'))").execute(&mut *db).await?;
    let (orders, routes) = (column(&lined, |(_, order, _)| *order), column(&lined, |(.., route)| *route));
    let query = sqlx::query!(
        r#"select asked.order_id as "order_id!: OrderId", asked.route as "route!"
           from (select distinct order_id collate "C", route collate "C"
                 from unnest($1::text[], $2::text[]) as given (order_id, route) order by 1, 2) asked,
                lateral (select from sagadesk.lines where order_id = asked.order_id and route = asked.route
                         order by place desc limit 1 for update) last"#,
        &orders as _,
        &routes as _,
    );
    let occupied = query.fetch_all(&mut *db).await?;
    let query = sqlx::query!(
        "insert into sagadesk.lines (message_id, order_id, route) select * from unnest($1::uuid[], $2::text[], $3::text[])",
        column(&lined, |(id, ..)| *id) as _,
        orders as _,
        routes as _,
    );
    query.execute(db).await?;
    let mut taken = HashSet::<_>::from_iter(occupied.iter().map(|line| (&line.order_id, &line.route)));
    Ok(lined.into_iter().filter(|(_, order, route)| !taken.insert((order, route))).map(|(id, ..)| id).collect())
}

/// Lets the next in each line go. Gives their orders.
pub async fn leave(db: &mut Connection, messages: &[MessageId]) -> Result<Vec<OrderId>> {
    if messages.is_empty() {
        return Ok(Vec::new());
    }
    let query = sqlx::query!(
        r#"delete from sagadesk.lines where message_id = any(array(
               select message_id from sagadesk.lines where message_id = any($1) order by order_id, route for update))
           returning order_id as "order_id: OrderId", route"#,
        messages as _,
    );
    let left = query.fetch_all(&mut *db).await?;
    // A statement of its own, which sees whatever joined while the last one waited.
    let query = sqlx::query!(
        "update sagadesk.outbox set state = 'queued', due_at = queued_at where state = 'held' and message_id = any(array(
             select (select message_id from sagadesk.lines where order_id = line.order_id and route = line.route
                     order by place limit 1)
             from unnest($1::text[], $2::text[]) as line (order_id, route)))",
        column(&left, |line| &line.order_id) as _,
        column(&left, |line| &line.route) as _,
    );
    query.execute(db).await?;
    Ok(left.into_iter().map(|line| line.order_id).collect())
}

/// One of these orders that has a message in line.
pub async fn any_of(db: &mut Connection, orders: &[OrderId]) -> Result<Option<OrderId>> {
    let query = sqlx::query_scalar!(
        r#"select order_id as "id: OrderId" from sagadesk.lines where order_id = any($1) limit 1"#,
        orders as _
    );
    Ok(query.fetch_optional(db).await?)
}
