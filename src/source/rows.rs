//! What was last seen of each of a source's rows.

use super::progress::QueryId;
use super::{Key, Kind};
use crate::db::{Connection, column};
use crate::dead_letter::DeadLetterState;
use crate::order::OrderId;
use crate::{DateTime, Result};
use std::collections::HashMap;
use uuid::Uuid;

/// The state of a row that could not be put on its order's record, and is read again until it can.
pub const UNPLACED: &str = "unplaced";
/// No row's own, so that the row is taken as changed.
pub const NO_DIGEST: i64 = 0;

#[derive(Clone, Debug)]
pub struct Tracked {
    pub query: QueryId,
    pub key: Key,
    /// Of the message or saga that stands for it.
    pub id: Option<Uuid>,
    pub digest: i64,
    pub mark: i64,
    pub state: String,
    pub is_open: bool,
    pub is_gone: bool,
    pub order_id: Option<OrderId>,
    pub message_id: Option<String>,
}

impl Tracked {
    pub fn leave_unplaced(&mut self) {
        (self.state, self.digest, self.is_open) = (UNPLACED.to_owned(), NO_DIGEST, true);
    }
}

pub async fn find(db: &mut Connection, rows: &[(QueryId, &Key)]) -> Result<Vec<Tracked>> {
    Ok(sqlx::query_as!(
        Tracked,
        r#"select query_id as "query: _", key as "key: _", id, digest, mark, state, is_open, is_gone,
                  order_id as "order_id: _", message_id
           from unnest($1::integer[], $2::text[]) as asked (query, wanted),
                lateral (select * from sagadesk.source_rows where query_id = query and key = wanted offset 0) found"#,
        column(rows, |(query, _)| *query) as _,
        column(rows, |(_, key)| *key) as _,
    )
    .fetch_all(db)
    .await?)
}

pub async fn with_id(db: &mut Connection, id: Uuid) -> Result<Option<Tracked>> {
    let query = sqlx::query!(
        r#"select query_id as "query: QueryId", key as "key: Key" from sagadesk.source_rows where id = $1"#,
        id,
    );
    let Some(row) = query.fetch_optional(&mut *db).await? else { return Ok(None) };
    Ok(find(db, &[(row.query, &row.key)]).await?.pop())
}

pub async fn of_query(db: &mut Connection, query: QueryId, keys: &[&Key]) -> Result<HashMap<Key, Tracked>> {
    let found = find(db, &Vec::from_iter(keys.iter().map(|key| (query, *key)))).await?;
    Ok(found.into_iter().map(|row| (row.key.clone(), row)).collect())
}

pub async fn open_after(db: &mut Connection, query: QueryId, after: Option<&Key>, most: usize) -> Result<Vec<Key>> {
    Ok(sqlx::query_scalar!(
        r#"select key as "key: Key" from sagadesk.source_rows
           where query_id = $1 and is_open and key >= $2 order by key limit $3"#,
        query as _,
        after.map(|key| format!("{}\u{1}", key.0)).unwrap_or_default(),
        most as i64,
    )
    .fetch_all(db)
    .await?)
}

/// The sagas and charges of orders with a request that waits. Finished or not, they must be seen to change at once.
pub async fn awaiting_approval(db: &mut Connection, query: QueryId, most: usize) -> Result<Vec<Key>> {
    Ok(sqlx::query_scalar!(
        r#"select key as "key!: Key" from sagadesk.requests join sagadesk.sagas using (order_id), lateral (
               select key from sagadesk.source_rows where id = sagas.id and query_id = $1 and not is_gone
               union all
               select key from sagadesk.source_rows
               where query_id = $1 and key = progress #>> '{attachment,ledger,their_key}' and not is_gone) own
           where requests.state = 'requested' limit $2"#,
        query as _,
        most as i64,
    )
    .fetch_all(db)
    .await?)
}

/// The states of the source's other rows with this one's MessageId that are pending, or have changed since `since`.
pub async fn twins_since(db: &mut Connection, row: &Tracked, source: &str, since: DateTime) -> Result<Vec<String>> {
    Ok(sqlx::query_scalar!(
        r#"select state as "state!" from (
               select * from sagadesk.source_rows where message_id = $1 and is_open and state = 'pending'
               union all
               select * from sagadesk.source_rows where message_id = $1 and not is_gone and id in (
                   select message_id from sagadesk.timeline where order_id = $2 and at >= $3)
           ) twin join sagadesk.source_queries on source_queries.id = query_id
           where source = $4 and twin.id <> $5"#,
        row.message_id,
        row.order_id as _,
        since,
        source,
        row.id,
    )
    .fetch_all(db)
    .await?)
}

/// `are_new` spares an import the cost of looking for each row a second time.
pub async fn write(db: &mut Connection, rows: &[&Tracked], are_new: bool) -> Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    sqlx::query!(
        "with given as not materialized (
             select * from unnest($1::integer[], $2::text[], $3::uuid[], $4::bigint[], $5::bigint[], $6::text[],
                                  $7::boolean[], $8::boolean[], $9::text[], $10::text[])
         ), added as (insert into sagadesk.source_rows select * from given where $11)
         insert into sagadesk.source_rows select * from given where not $11
         on conflict (query_id, key) do update set
             id = excluded.id, digest = excluded.digest, mark = excluded.mark, state = excluded.state,
             is_open = excluded.is_open, is_gone = excluded.is_gone, order_id = excluded.order_id,
             message_id = excluded.message_id",
        column(rows, |row| row.query) as _,
        column(rows, |row| &row.key) as _,
        column(rows, |row| row.id) as _,
        column(rows, |row| row.digest) as _,
        column(rows, |row| row.mark) as _,
        column(rows, |row| &row.state) as _,
        column(rows, |row| row.is_open) as _,
        column(rows, |row| row.is_gone) as _,
        column(rows, |row| &row.order_id) as _,
        column(rows, |row| &row.message_id) as _,
        are_new,
    )
    .execute(db)
    .await?;
    Ok(())
}

/// How many of an order's rows stand alike.
pub struct Unfinished {
    pub order_id: OrderId,
    pub source: String,
    pub kind: Kind,
    pub state: String,
    pub dead_letter: Option<DeadLetterState>,
    /// A retry or compensation of it has been asked for, and has shown no outcome yet.
    pub is_asked: bool,
    pub rows: i64,
}

/// A dead letter that is being retried counts even when its row has gone, and so does what is still to be relayed.
/// There an archived one counts as open, since it holds back the rest all the same. A broker's dead letters count too.
pub async fn unfinished(db: &mut Connection, orders: &[OrderId]) -> Result<Vec<Unfinished>> {
    Ok(sqlx::query_as!(
        Unfinished,
        r#"select own.order_id as "order_id!: _", source as "source!", kind as "kind!: _", own.state as "state!",
                  letter.state as "dead_letter?: _",
                  exists (select from sagadesk.source_writes ask where (ask.query_id, ask.key) = (own.query_id, own.key)
                          and ask.state <> 'ended' and action <> 'discard') as "is_asked!",
                  count(*) as "rows!"
           from (select * from sagadesk.source_rows where order_id = any($1) and is_open
                 union all
                 select * from sagadesk.source_rows where not is_open and id in (
                     select message_id from sagadesk.dead_letters where order_id = any($1) and state = 'retrying')) own
           join sagadesk.source_queries on source_queries.id = query_id
           left join sagadesk.dead_letters letter on letter.message_id = own.id
           group by 1, 2, 3, 4, 5, 6
           union all
           select lines.order_id, 'the relay to ' || substr(route, strpos(route, '/') + 1), 'outbox',
                  case when letter.state in ('open', 'archived') then 'dead' else 'pending' end,
                  replace(letter.state, 'archived', 'open'), false, count(*)
           from sagadesk.lines left join sagadesk.dead_letters letter using (message_id)
           where lines.order_id = any($1) group by 1, 2, 4, 5
           union all
           select letter.order_id, service, 'dead_letters', 'dead', state, false, count(*)
           from sagadesk.dead_letters letter, lateral (select * from sagadesk.messages where id = message_id offset 0) own
           where letter.order_id = any($1) and state in ('open', 'retrying') and saga_id is null and route like 'brokers/%'
           group by 1, 2, 5
           order by 1, 2, 3, 4, 5"#,
        orders as _,
    )
    .fetch_all(db)
    .await?)
}
