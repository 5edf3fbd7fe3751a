use super::DeadLetterState;
use crate::db::{Connection, column};
use crate::listing::{Filter, Page, TimeAnd};
use crate::message::MessageId;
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

impl Death {
    /// What sets its group apart from others of the same route, service and type.
    fn likeness(&self) -> String {
        format!("{}\n{}", self.cause, self.detail.as_ref().and_then(Personal::cause).unwrap_or_default())
    }
}

/// Each died at its own time. The desk adds to its count of attempts, and a source keeps its own.
pub async fn open(db: &mut Connection, deaths: &[(MessageId, Death, DateTime)], now: DateTime) -> Result<()> {
    if deaths.is_empty() {
        return Ok(());
    }
    sqlx::query!(
        "insert into sagadesk.dead_letters as known
             (message_id, order_id, cause, attempts, detail, died_at, group_id, state, seen_at)
         select new.id, new.order_id, cause, attempts,
                case when not exists (select from sagadesk.erasures where order_id = new.order_id) then detail end, died_at,
                left(encode(sha256(convert_to(concat_ws(' ', route, service, type, likeness), 'utf8')), 'hex'), 16), 'open', $8
         from unnest($1::uuid[], $2::text[], $3::text[], $4::integer[], $5::bytea[], $6::timestamptz[], $7::text[])
                  as new (id, order_id, cause, attempts, detail, died_at, likeness),
              lateral (select route, service, type from sagadesk.messages where id = new.id offset 0) message
         on conflict (message_id) do update set
             state = 'open', cause = excluded.cause, detail = excluded.detail, died_at = excluded.died_at,
             group_id = excluded.group_id, seen_at = $8, version = known.version + 1,
             attempts = excluded.attempts
                 + known.attempts * (select (route not like 'sources/%')::integer from sagadesk.messages where id = known.message_id)",
        column(deaths, |(id, ..)| *id) as _,
        column(deaths, |(_, death, _)| &death.order_id) as _,
        column(deaths, |(_, death, _)| &death.cause) as _,
        column(deaths, |(_, death, _)| death.attempts) as _,
        column(deaths, |(_, death, _)| &death.detail) as _,
        column(deaths, |(.., at)| *at) as _,
        column(deaths, |(_, death, _)| death.likeness()) as _,
        now,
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

/// For those that belong to no saga. The others change only under their saga's lock.
pub async fn lock(db: &mut Connection, ids: &[MessageId]) -> Result<()> {
    if !ids.is_empty() {
        let query = sqlx::query!(
            "select from sagadesk.dead_letters where message_id = any($1) order by message_id for update",
            ids as _,
        );
        query.execute(db).await?;
    }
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
    let state = filter.state_or(DeadLetterState::Open, DeadLetterState::ALL)?;
    // A group has one route and one service, so this spares a look at each message.
    let states = state.as_ref().map_or(DeadLetterState::ALL, std::slice::from_ref);
    let groups = super::groups::admitted_by(db, filter, states).await?;
    let ids = sqlx::query_scalar!(
        r#"select message_id as "id: MessageId" from sagadesk.dead_letters
           where ($1::text is null or state = $1) and ($2::text is null or order_id = $2)
             and ($3::timestamptz is null or (died_at, message_id) < ($3, $4))
             and ($5::text[] is null or group_id = any($5) and state = any($6))
           order by died_at desc, message_id desc limit $7"#,
        state as _,
        filter.order_id()? as _,
        after.as_ref().map(|after| after.0),
        after.as_ref().map(|after| after.1) as _,
        groups.as_deref(),
        states as _,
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

/// Whether more than so many are open.
pub async fn exceed(db: &mut Connection, count: i64) -> Result<bool> {
    let query = sqlx::query!("select from sagadesk.dead_letters where state = 'open' offset $1 limit 1", count);
    Ok(query.fetch_optional(db).await?.is_some())
}

pub async fn count_orders_not_stuck(db: &mut Connection) -> Result<i64> {
    let query = sqlx::query_scalar!(
        r#"select count(*) as "orders!" from (
               select order_id from sagadesk.dead_letters where state = 'open' and order_id is not null
               except select order_id from sagadesk.sagas where state = 'needs_attention') others"#
    );
    Ok(query.fetch_one(db).await?)
}
