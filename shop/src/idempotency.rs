//! One effect per `Idempotency-Key`, however often and in whatever order the calls arrive.

use axum::http::StatusCode;
use serde_json::Value;
use sqlx::{PgConnection, PgPool};

use crate::call::Call;
use crate::reply::{Answer, Fault, Reply};

pub const SCHEMA: &str = include_str!("idempotency.sql");

/// Answers a repeat with its stored reply. Otherwise commits the effect and its reply together.
pub async fn once(pool: &PgPool, call: &Call, effect: impl AsyncFnOnce(&mut PgConnection) -> Answer) -> Answer {
    let key = call.key()?;
    let mut transaction = pool.begin().await?;
    let reply = match claim(&mut transaction, key, call).await? {
        Some(stored) => stored,
        None => {
            let reply = effect(&mut transaction).await?;
            store(&mut transaction, key, &reply).await?;
            reply
        }
    };
    transaction.commit().await?;
    Ok(reply)
}

/// Takes the key, or returns the reply of whoever took it first. A concurrent duplicate waits here for that commit.
async fn claim(database: &mut PgConnection, key: &str, call: &Call) -> Result<Option<Reply>, Fault> {
    // The update changes nothing. Unlike DO NOTHING, it returns a row that was committed during the wait.
    let (same_content, status, body): (bool, Option<i32>, Option<Value>) = sqlx::query_as(
        "INSERT INTO replies (key, fingerprint)
         VALUES ($1, sha256($2 || $3))
         ON CONFLICT (key) DO UPDATE SET status = replies.status
         RETURNING fingerprint IS NULL OR fingerprint = sha256($2 || $3), status, body",
    )
    .bind(key)
    .bind(call.endpoint.name().as_bytes())
    .bind(call.body.as_ref())
    .fetch_one(database)
    .await?;
    if !same_content {
        return Err(Fault::KeyReused);
    }
    Ok(status.zip(body).and_then(to_reply))
}

/// Also replaces a 202 once its outcome is known, so that repeats hear the outcome.
pub async fn store(database: &mut PgConnection, key: &str, reply: &Reply) -> sqlx::Result<()> {
    sqlx::query("UPDATE replies SET status = $2, body = $3 WHERE key = $1")
        .bind(key)
        .bind(i32::from(reply.status.as_u16()))
        .bind(&reply.body)
        .execute(database)
        .await?;
    Ok(())
}

pub async fn stored(database: &mut PgConnection, key: &str) -> sqlx::Result<Option<Reply>> {
    let row = sqlx::query_as("SELECT status, body FROM replies WHERE key = $1").bind(key).fetch_optional(database);
    Ok(row.await?.and_then(to_reply))
}

/// Every undo begins with this. An action that has not come yet is left a refusal, and one under way is waited for.
/// Either way, the undo's next statement sees all that the action will ever do.
pub async fn forestall(database: &mut PgConnection, action_key: &str) -> sqlx::Result<()> {
    let refusal = Reply::refused("it was undone before it arrived");
    sqlx::query("INSERT INTO replies (key, status, body) VALUES ($1, $2, $3) ON CONFLICT (key) DO NOTHING")
        .bind(action_key)
        .bind(i32::from(refusal.status.as_u16()))
        .bind(&refusal.body)
        .execute(database)
        .await?;
    Ok(())
}

fn to_reply((status, body): (i32, Value)) -> Option<Reply> {
    let status = StatusCode::from_u16(status.try_into().ok()?).ok()?;
    Some(Reply { status, body })
}
