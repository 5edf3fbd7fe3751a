use super::{OutboxState, Queued};
use crate::db::{Connection, column};
use crate::listing::{self, Filter, Page};
use crate::message::MessageId;
use crate::{DateTime, Result};

/// Counting stops here, so that a huge backlog does not slow the page that reports it.
pub const MOST_COUNTED: i64 = 10_000;

pub async fn lock(db: &mut Connection, ids: &[MessageId]) -> Result<Vec<Queued>> {
    Ok(sqlx::query_as!(
        Queued,
        r#"select message_id as "message_id: _", route, state as "state: _", due_at, lease, queued_at, first_sent_at,
                  last_sent_at, sends, failures, send_before, yields
           from sagadesk.outbox where message_id = any($1) for update"#,
        ids as _,
    )
    .fetch_all(db)
    .await?)
}

pub async fn find(db: &mut Connection, ids: &[MessageId]) -> Result<Vec<Queued>> {
    Ok(sqlx::query_as!(
        Queued,
        r#"select message_id as "message_id: _", route, state as "state: _", due_at, lease, queued_at, first_sent_at,
                  last_sent_at, sends, failures, send_before, yields
           from sagadesk.outbox where message_id = any($1) order by message_id"#,
        ids as _,
    )
    .fetch_all(db)
    .await?)
}

/// Locks the route's longest due rows, live ones first. One whose lease has run out is simply due, so no reaper can
/// race its holder.
pub async fn lock_due(db: &mut Connection, route: &str, now: DateTime, most: usize) -> Result<Vec<Queued>> {
    let mut rows = Vec::new();
    for yields in [false, true] {
        if rows.len() == most {
            break;
        }
        let due = sqlx::query_as!(
            Queued,
            r#"select message_id as "message_id: _", route, state as "state: _", due_at, lease, queued_at,
                      first_sent_at, last_sent_at, sends, failures, send_before, yields
               from sagadesk.outbox where route = $1 and due_at <= $2 and yields = $4
               order by due_at limit $3 for update skip locked"#,
            route,
            now,
            (most - rows.len()) as i64,
            yields,
        );
        rows.extend(due.fetch_all(&mut *db).await?);
    }
    Ok(rows)
}

/// A recent row that has been sent least, in case the messages that failed were at fault, not their destination.
pub async fn lock_probe(db: &mut Connection, route: &str, now: DateTime) -> Result<Vec<Queued>> {
    let fresh = sqlx::query_scalar!(
        r#"select message_id as "id: MessageId"
           from (select message_id, sends from sagadesk.outbox where route = $1 and due_at <= $2
                 order by due_at desc limit 100 for update skip locked) recent
           order by sends limit 1"#,
        route,
        now,
    )
    .fetch_all(&mut *db)
    .await?;
    lock(db, &fresh).await
}

/// The first `new` of the rows are not there yet. Not looking for them is quicker.
pub async fn write(db: &mut Connection, rows: &[&Queued], new: usize, removed: &[MessageId]) -> Result<()> {
    if rows.is_empty() && removed.is_empty() {
        return Ok(());
    }
    sqlx::query!(
        "with removed as (delete from sagadesk.outbox where message_id = any($11)),
         given as not materialized (
             select * from unnest($1::uuid[], $2::text[], $3::text[], $4::timestamptz[], $5::bigint[], $6::timestamptz[],
                                  $7::timestamptz[], $12::timestamptz[], $8::integer[], $9::integer[], $10::timestamptz[],
                                  $13::boolean[])),
         added as (insert into sagadesk.outbox select * from given limit $14)
         insert into sagadesk.outbox select * from given where $14 < cardinality($1) offset $14
         on conflict (message_id) do update
         set state = excluded.state, due_at = excluded.due_at, lease = excluded.lease, sends = excluded.sends,
             first_sent_at = excluded.first_sent_at, failures = excluded.failures, send_before = excluded.send_before,
             last_sent_at = excluded.last_sent_at, queued_at = excluded.queued_at, yields = excluded.yields",
        column(rows, |row| row.message_id) as _,
        column(rows, |row| &row.route) as _,
        column(rows, |row| row.state) as _,
        column(rows, |row| row.due_at) as _,
        column(rows, |row| row.lease) as _,
        column(rows, |row| row.queued_at) as _,
        column(rows, |row| row.first_sent_at) as _,
        column(rows, |row| row.sends) as _,
        column(rows, |row| row.failures) as _,
        column(rows, |row| row.send_before) as _,
        removed as _,
        column(rows, |row| row.last_sent_at) as _,
        column(rows, |row| row.yields) as _,
        new as i64,
    )
    .execute(db)
    .await?;
    Ok(())
}

/// For rows that are locked, and that only a lease has changed. A plain join that was planned while the outbox was
/// empty would read all of it.
pub async fn note_leases(db: &mut Connection, rows: &[Queued]) -> Result<()> {
    let query = sqlx::query!(
        "update sagadesk.outbox
         set state = new.state, due_at = new.due_at, lease = new.lease, sends = new.sends,
             first_sent_at = new.first_sent_at, last_sent_at = new.last_sent_at
         from unnest($1::uuid[], $2::text[], $3::timestamptz[], $4::bigint[], $5::integer[], $6::timestamptz[],
                     $7::timestamptz[]) as new (id, state, due_at, lease, sends, first_sent_at, last_sent_at),
              lateral (select ctid as place from sagadesk.outbox where message_id = new.id offset 0) found
         where outbox.ctid = place",
        column(rows, |row| row.message_id) as _,
        column(rows, |row| row.state) as _,
        column(rows, |row| row.due_at) as _,
        column(rows, |row| row.lease) as _,
        column(rows, |row| row.sends) as _,
        column(rows, |row| row.first_sent_at) as _,
        column(rows, |row| row.last_sent_at) as _,
    );
    query.execute(db).await?;
    Ok(())
}

/// After a restore, any waiting message may have been sent until now. Gives how many there are.
pub async fn doubt_all(db: &mut Connection, now: DateTime) -> Result<u64> {
    let query = sqlx::query!(
        "update sagadesk.outbox
         set state = case state when 'queued' then 'in_doubt' else state end, sends = greatest(sends, 1),
             first_sent_at = coalesce(first_sent_at, queued_at), last_sent_at = $1
         where state in ('queued', 'in_doubt', 'accepted', 'watching')",
        now,
    );
    Ok(query.execute(db).await?.rows_affected())
}

pub struct Head {
    pub route: String,
    pub due_at: DateTime,
}

/// Each route's next due time. It hops along the index from route to route, so a backlog adds no cost.
pub async fn heads(db: &mut Connection) -> Result<Vec<Head>> {
    Ok(sqlx::query_as!(
        Head,
        r#"with recursive heads as (
               (select route, due_at from sagadesk.outbox order by route, due_at limit 1)
               union all
               select next.* from heads, lateral (
                   select route, due_at from sagadesk.outbox where route > heads.route order by route, due_at limit 1
               ) next)
           select route as "route!", due_at as "due_at!" from heads order by due_at"#
    )
    .fetch_all(db)
    .await?)
}

/// Those that have any rows.
pub async fn routes(db: &mut Connection) -> Result<Vec<String>> {
    Ok(heads(db).await?.into_iter().map(|head| head.route).collect())
}

/// Oldest saga first, which is the order of the ids.
pub async fn list(db: &mut Connection, filter: &Filter) -> Result<Page<Queued>> {
    let service = listing::text("service", &filter.service)?;
    let routes = match service {
        Some(service) => Some(routes_of(db, service).await?),
        None => None,
    };
    let ids = sqlx::query_scalar!(
        r#"select message_id as "id: MessageId" from sagadesk.outbox
           where ($1::text is null or state = $1) and ($2::text is null or route = $2)
             and ($3::uuid is null or message_id > $3) and ($7::text[] is null or route = any($7))
             and ($6::text is null or (select service from sagadesk.messages where id = message_id) = $6)
             and ($4::text is null or message_id in (
                 select own.message_id from sagadesk.sagas, sagadesk.outbox own
                 where sagas.order_id = $4
                   and sagadesk.is_message_of(own.message_id, sagas.id)
                 union all
                 select id from sagadesk.messages where order_id = $4 and saga_id is null and their_id is null
                  union all select message_id from sagadesk.lines where order_id = $4
                 union all select id from sagadesk.source_rows where order_id = $4 and is_open))
           order by message_id limit $5"#,
        listing::one_of("state", &filter.state, OutboxState::ALL)? as _,
        listing::text("route", &filter.route)?,
        filter.after::<MessageId>()? as _,
        filter.order_id()? as _,
        filter.rows()?,
        service,
        routes.as_deref(),
    )
    .fetch_all(&mut *db)
    .await?;
    filter.page(find(db, &ids).await?, |row| row.message_id)
}

/// By each route's first and last message, since a service may have been renamed in between. The way back to a
/// broker may be that of several.
async fn routes_of(db: &mut Connection, service: &str) -> Result<Vec<String>> {
    let routes = routes(db).await?;
    let query = sqlx::query_scalar!(
        r#"select name as "route!" from unnest($1::text[]) name where starts_with(name, $3) or $2 in (
               select service from sagadesk.messages where id in (
                   (select message_id from sagadesk.outbox where route = name order by due_at limit 1),
                   (select message_id from sagadesk.outbox where route = name order by due_at desc limit 1)))"#,
        &routes,
        service,
        crate::message::FROM_A_BROKER,
    );
    Ok(query.fetch_all(db).await?)
}

pub struct Backlog {
    pub messages: i64,
    pub oldest: Option<MessageId>,
    pub oldest_queued_at: Option<DateTime>,
}

/// What has still to reach its service. Rows that only await an outcome are not backlog.
pub async fn backlog(db: &mut Connection, now: DateTime) -> Result<Backlog> {
    Ok(sqlx::query_as!(
        Backlog,
        r#"select count(*) as "messages!", (array_agg(message_id order by queued_at))[1] as "oldest: _",
                  min(queued_at) as oldest_queued_at
           from (select message_id, queued_at from sagadesk.outbox
                 where state in ('queued', 'held', 'in_doubt') or state = 'attached' and queued_at <= $2
                 order by message_id limit $1) undelivered"#,
        MOST_COUNTED + 1,
        now,
    )
    .fetch_one(db)
    .await?)
}

/// Each route's backlog, counted up to a bound.
pub async fn backlogs(db: &mut Connection) -> Result<Vec<(String, i64, Option<DateTime>)>> {
    let routes = routes(db).await?;
    let rows = sqlx::query!(
        r#"select name as "route!", messages as "messages!", oldest from unnest($1::text[]) name, lateral (
               select count(*) as messages, min(queued_at) as oldest from (
                   select queued_at from sagadesk.outbox where route = name and state in ('queued', 'held', 'in_doubt')
                   order by due_at limit $2) undelivered) own"#,
        &routes,
        MOST_COUNTED + 1,
    );
    Ok(rows.fetch_all(db).await?.into_iter().map(|row| (row.route, row.messages, row.oldest)).collect())
}

/// Whether any message is leased or due, and when the next one is.
pub async fn activity(db: &mut Connection, now: DateTime) -> Result<(bool, Option<DateTime>)> {
    let row = sqlx::query!(
        "select bool_or(lease is not null or due_at <= $1) as is_busy, min(due_at) as next_due from sagadesk.outbox",
        now,
    )
    .fetch_one(db)
    .await?;
    Ok((row.is_busy == Some(true), row.next_due))
}
