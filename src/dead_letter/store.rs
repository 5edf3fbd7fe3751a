use super::{DeadLetterState, Failure};
use crate::db::{Connection, column};
use crate::listing::{self, Filter, Page, TimeAnd};
use crate::message::MessageId;
use crate::money::{Currency, Money, Totals};
use crate::order::OrderId;
use crate::personal::Personal;
use crate::{DateTime, Problem, Result};

#[derive(Clone, Debug)]
pub struct StoredDeadLetter {
    pub id: MessageId,
    pub state: DeadLetterState,
    pub cause: String,
    pub attempts: i32,
    pub version: i64,
    pub died_at: DateTime,
    pub detail: Option<Personal>,
}

/// Why a message died.
#[derive(Clone, Debug)]
pub struct Death {
    pub order_id: Option<OrderId>,
    /// In our own words, so that it holds no personal data and like failures read alike.
    pub cause: String,
    pub attempts: i32,
    pub detail: Option<Personal>,
}

pub async fn open(db: &mut Connection, deaths: &[(MessageId, Death)], now: DateTime) -> Result<()> {
    if deaths.is_empty() {
        return Ok(());
    }
    sqlx::query!(
        "insert into sagadesk.dead_letters as known (message_id, order_id, cause, attempts, detail, state, died_at)
         select *, 'open', $6 from unnest($1::uuid[], $2::text[], $3::text[], $4::integer[], $5::bytea[])
         on conflict (message_id) do update
         set state = 'open', cause = excluded.cause, attempts = known.attempts + excluded.attempts,
             detail = excluded.detail, died_at = excluded.died_at, version = known.version + 1",
        column(deaths, |(id, _)| *id) as _,
        column(deaths, |(_, death)| &death.order_id) as _,
        column(deaths, |(_, death)| &death.cause) as _,
        column(deaths, |(_, death)| death.attempts) as _,
        column(deaths, |(_, death)| &death.detail) as _,
        now,
    )
    .execute(db)
    .await?;
    Ok(())
}

/// A source keeps its own count of attempts, and its own time.
pub async fn mirror(db: &mut Connection, deaths: &[(MessageId, Death, DateTime)]) -> Result<()> {
    if deaths.is_empty() {
        return Ok(());
    }
    sqlx::query!(
        "insert into sagadesk.dead_letters as known (message_id, order_id, cause, attempts, detail, died_at, state)
         select *, 'open' from unnest($1::uuid[], $2::text[], $3::text[], $4::integer[], $5::bytea[], $6::timestamptz[])
         on conflict (message_id) do update set
             state = 'open', cause = excluded.cause, attempts = excluded.attempts, detail = excluded.detail,
             died_at = excluded.died_at, version = known.version + 1",
        column(deaths, |(id, ..)| *id) as _,
        column(deaths, |(_, death, _)| &death.order_id) as _,
        column(deaths, |(_, death, _)| &death.cause) as _,
        column(deaths, |(_, death, _)| death.attempts) as _,
        column(deaths, |(_, death, _)| &death.detail) as _,
        column(deaths, |(.., at)| *at) as _,
    )
    .execute(db)
    .await?;
    Ok(())
}

pub async fn set_states(db: &mut Connection, changes: &[(MessageId, DeadLetterState)]) -> Result<()> {
    if changes.is_empty() {
        return Ok(());
    }
    sqlx::query!(
        "update sagadesk.dead_letters set state = new.state, version = version + 1
         from unnest($1::uuid[], $2::text[]) as new (id, state)
         where message_id = new.id and dead_letters.state <> new.state",
        column(changes, |(id, _)| *id) as _,
        column(changes, |(_, state)| *state) as _,
    )
    .execute(db)
    .await?;
    Ok(())
}

/// For one that belongs to no saga. The others change only under their saga's lock.
pub async fn lock(db: &mut Connection, id: MessageId) -> Result<()> {
    sqlx::query!("select from sagadesk.dead_letters where message_id = $1 for update", id as _).execute(db).await?;
    Ok(())
}

pub async fn find(db: &mut Connection, ids: &[MessageId]) -> Result<Vec<StoredDeadLetter>> {
    Ok(sqlx::query_as!(
        StoredDeadLetter,
        r#"select message_id as "id: _", state as "state: _", cause, attempts, version, died_at, detail as "detail: _"
           from sagadesk.dead_letters where message_id = any($1) order by died_at desc, message_id desc"#,
        ids as _,
    )
    .fetch_all(db)
    .await?)
}

pub async fn get(db: &mut Connection, id: &str) -> Result<StoredDeadLetter> {
    let found = find(db, id.parse::<MessageId>().ok().as_slice()).await?.pop();
    found.ok_or_else(|| Problem::not_found("dead letter", id))
}

/// Newest first.
pub async fn list(db: &mut Connection, filter: &Filter) -> Result<Page<StoredDeadLetter>> {
    let after = filter.after::<TimeAnd<MessageId>>()?;
    let ids = sqlx::query_scalar!(
        r#"select message_id as "id: MessageId" from sagadesk.dead_letters
           where ($1::text is null or state = $1) and ($2::text is null or order_id = $2)
             and ($3::text is null or (select route from sagadesk.messages where id = message_id) = $3)
             and ($4::timestamptz is null or (died_at, message_id) < ($4, $5))
           order by died_at desc, message_id desc limit $6"#,
        filter.state_or(DeadLetterState::Open, DeadLetterState::ALL)? as _,
        filter.order_id()? as _,
        listing::text("route", &filter.route)?,
        after.as_ref().map(|after| after.0),
        after.as_ref().map(|after| after.1) as _,
        filter.rows()?,
    )
    .fetch_all(&mut *db)
    .await?;
    filter.page(find(db, &ids).await?, |letter| TimeAnd(letter.died_at, letter.id))
}

pub async fn count_open(db: &mut Connection) -> Result<i64> {
    let query = sqlx::query_scalar!(r#"select count(*) as "open!" from sagadesk.dead_letters where state = 'open'"#);
    Ok(query.fetch_one(db).await?)
}

pub async fn count_orders_not_stuck(db: &mut Connection) -> Result<i64> {
    let query = sqlx::query_scalar!(
        r#"select count(*) as "orders!" from (
               select order_id from sagadesk.dead_letters where state = 'open' and order_id is not null
               except select order_id from sagadesk.sagas where state = 'needs_attention') others"#
    );
    Ok(query.fetch_one(db).await?)
}

/// The open dead letters that share a route and a cause, most orders first.
pub async fn causes(db: &mut Connection) -> Result<Vec<Failure>> {
    let rows = sqlx::query!(
        r#"select route, type as message_type, service, cause, currency as "currency: Currency",
                  count(distinct orders.id) as "orders!", sum(amount)::bigint as amount, min(died_at) as "since!"
           from sagadesk.dead_letters
           join sagadesk.messages on messages.id = message_id
           left join sagadesk.orders on orders.id = dead_letters.order_id
           where state = 'open' group by 1, 2, 3, 4, 5 order by 1, 2, 3, 4"#
    )
    .fetch_all(db)
    .await?;
    let mut causes: Vec<_> = rows
        .chunk_by(|one, next| {
            (&one.route, &one.message_type, &one.cause) == (&next.route, &next.message_type, &next.cause)
        })
        .map(|group| Failure {
            route: group[0].route.clone(),
            message_type: group[0].message_type.clone(),
            service: group[0].service.clone(),
            cause: group[0].cause.clone(),
            orders: group.iter().map(|row| row.orders).sum(),
            worth: group.iter().filter_map(|row| Money::from_columns(row.amount, row.currency)).collect::<Totals>(),
            since: group.iter().fold(group[0].since, |earliest, row| earliest.min(row.since)),
        })
        .collect();
    causes.sort_by_key(|cause| std::cmp::Reverse(cause.orders));
    Ok(causes)
}
