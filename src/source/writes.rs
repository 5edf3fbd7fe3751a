//! What people have asked of a source, from the asking to the outcome.

use super::Key;
use super::progress::QueryId;
use super::rows::Tracked;
use crate::db::Connection;
use crate::message::MessageId;
use crate::{DateTime, Result};

text_enum! {
    pub enum WriteAction { Retry, Discard, Compensate }
}

text_enum! {
    pub enum WriteState {
        Asked,
        /// Its statement has run, and it is not on record whether the source committed it.
        Committing,
        /// The source has been told, and what comes of it is still to be seen.
        Followed,
        Ended,
    }
}

pub struct Write {
    pub id: i64,
    pub query: QueryId,
    pub key: Key,
    pub action: WriteAction,
    pub state: WriteState,
    pub digest: i64,
    pub mark: i64,
    pub call_id: Option<MessageId>,
    pub their_xid: Option<i64>,
    pub since: DateTime,
}

pub async fn insert(
    db: &mut Connection,
    row: &Tracked,
    action: WriteAction,
    call: Option<MessageId>,
    now: DateTime,
) -> Result<()> {
    let state = if call.is_some() { WriteState::Followed } else { WriteState::Asked };
    sqlx::query!(
        "with earlier as (
             update sagadesk.source_writes set state = 'ended' where query_id = $1 and key = $2 and state = 'followed'
         )
         insert into sagadesk.source_writes (query_id, key, action, state, digest, since, mark, call_id)
         values ($1, $2, $3, $4, $5, $6, $7, $8)",
        row.query as _,
        row.key as _,
        action as _,
        state as _,
        row.digest,
        now,
        row.mark,
        call as _,
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Oldest first.
pub async fn unended(db: &mut Connection, queries: &[QueryId]) -> Result<Vec<Write>> {
    Ok(sqlx::query_as!(
        Write,
        r#"select id, query_id as "query: _", key as "key: _", action as "action: _", state as "state: _", digest,
                  mark, call_id as "call_id: _", their_xid, since
           from sagadesk.source_writes where query_id = any($1) and state <> 'ended' order by id"#,
        queries as _,
    )
    .fetch_all(db)
    .await?)
}

/// Only whoever wins this may commit at the source.
pub async fn claim(db: &mut Connection, id: i64, their_xid: i64, row_before: &str) -> Result<bool> {
    let query = sqlx::query!(
        "update sagadesk.source_writes set state = 'committing', their_xid = $2, row_before = $3
         where id = $1 and state = 'asked'",
        id,
        their_xid,
        row_before,
    );
    Ok(query.execute(db).await?.rows_affected() == 1)
}

/// Says whether it was still as the caller had it. One that goes back to being asked for keeps its age.
pub async fn advance(db: &mut Connection, write: &Write, to: WriteState, now: DateTime) -> Result<bool> {
    let query = sqlx::query!(
        "update sagadesk.source_writes set state = $4, since = case when $4 = 'asked' then since else $5 end
         where id = $1 and state = $2 and their_xid is not distinct from $3",
        write.id,
        write.state as _,
        write.their_xid,
        to as _,
        now,
    );
    Ok(query.execute(db).await?.rows_affected() == 1)
}

pub async fn note_failure(db: &mut Connection, id: i64) -> Result<()> {
    sqlx::query!("update sagadesk.source_writes set has_failed = true where id = $1", id).execute(db).await?;
    Ok(())
}

/// Of these messages and sagas, the ones whose row has ended in an error, or whose latest write has come to nothing.
pub async fn failed(db: &mut Connection, ids: &[uuid::Uuid]) -> Result<Vec<uuid::Uuid>> {
    let query = sqlx::query_scalar!(
        r#"select id as "id!" from sagadesk.source_rows own where id = any($1) and (state = 'errored' or (
               select has_failed from sagadesk.source_writes where (query_id, key) = (own.query_id, own.key)
               order by id desc limit 1))"#,
        ids,
    );
    Ok(query.fetch_all(db).await?)
}
