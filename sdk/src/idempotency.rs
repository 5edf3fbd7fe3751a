//! One effect for each `Idempotency-Key`, however often and in whatever order the calls arrive.
//!
//! ```no_run
//! use sagadesk_sdk::idempotency::{self, Error, Reply, Request};
//!
//! async fn release(pool: &sqlx::PgPool, key: &str, body: &[u8], undoes: &str) -> Result<Reply, Error> {
//!     idempotency::once(pool, Request { key, path: "/release", body }, async |transaction| {
//!         idempotency::forestall(transaction, undoes).await?;
//!         sqlx::query("delete from reservations where key = $1").bind(undoes).execute(transaction).await?;
//!         Ok(Reply::done(serde_json::json!({})))
//!     })
//!     .await
//! }
//! ```
//!
//! Replies stay until you delete them, by `created_at`. Keep them for as long as an order can be retried or undone.

use serde_json::{Value, json};
use sqlx::{PgConnection, PgPool};

/// Creates the table, unless it is there.
pub const SCHEMA: &str = include_str!("idempotency.sql");
const MOST_KEY_BYTES: usize = 255;

/// What a repeat has in common with the first call.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// The `Idempotency-Key` header, with or without quotes.
    pub key: &'a str,
    /// Tells one operation from another with the same body.
    pub path: &'a str,
    /// As it came.
    pub body: &'a [u8],
}

/// What is stored under a key, and given to every repeat.
#[derive(Clone, Debug, PartialEq)]
pub struct Reply {
    /// The HTTP status.
    pub status: u16,
    /// For a step that is done, its result.
    pub body: Value,
}

/// None of these is stored, and none makes the desk compensate.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// 400.
    #[error("an Idempotency-Key of 1 to {MOST_KEY_BYTES} bytes is required")]
    NoKey,
    /// 409. The caller may send it again unchanged.
    #[error("the first request with this Idempotency-Key is still running")]
    Running,
    /// 422.
    #[error("this Idempotency-Key was used with other content")]
    KeyReused,
    /// 500.
    #[error("the database failed")]
    Database(#[from] sqlx::Error),
}

impl Reply {
    /// 200.
    pub fn done(result: Value) -> Self {
        Self { status: 200, body: result }
    }

    /// 202: the outcome comes later. Then [`replace`] it.
    pub fn accepted() -> Self {
        Self { status: 202, body: json!({}) }
    }

    /// 422, and the desk compensates. The transaction still commits, so refuse before you change anything.
    pub fn refused(reason: &str) -> Self {
        Self { status: 422, body: json!({ "outcome": "refused", "reason": reason }) }
    }
}

impl Error {
    /// The HTTP status to answer with.
    pub fn status(&self) -> u16 {
        match self {
            Self::NoKey => 400,
            Self::Running => 409,
            Self::KeyReused => 422,
            Self::Database(_) => 500,
        }
    }
}

/// Gives a repeat its stored reply. Otherwise `work` runs in a transaction: its changes and its reply commit together,
/// and if it fails, neither does.
pub async fn once<E: From<Error>>(
    pool: &PgPool,
    request: Request<'_>,
    work: impl AsyncFnOnce(&mut PgConnection) -> Result<Reply, E>,
) -> Result<Reply, E> {
    let key = bare(request.key);
    let mut transaction = pool.begin().await.map_err(Error::from)?;
    let reply = match claim(&mut transaction, Request { key, ..request }).await? {
        Some(stored) => stored,
        None => {
            let reply = work(&mut transaction).await?;
            replace(&mut transaction, key, &reply).await.map_err(Error::from)?;
            reply
        }
    };
    transaction.commit().await.map_err(Error::from)?;
    Ok(reply)
}

/// `None` where the key is now this transaction's.
async fn claim(db: &mut PgConnection, Request { key, path, body }: Request<'_>) -> Result<Option<Reply>, Error> {
    if !(1..=MOST_KEY_BYTES).contains(&key.len()) || key.contains('\0') {
        return Err(Error::NoKey);
    }
    // The lock tells of a first request that is running, where the insert alone would wait for it.
    let insert = "insert into sagadesk_replies (key, fingerprint) select $1, sha256(sha256($2) || $3)
                  where pg_try_advisory_xact_lock(hashtextextended('sagadesk_replies ' || $1, 0)) on conflict do nothing";
    if sqlx::query(insert).bind(key).bind(path.as_bytes()).bind(body).execute(&mut *db).await?.rows_affected() == 1 {
        return Ok(None);
    }
    let select = "select fingerprint <> sha256(sha256($2) || $3), status, body from sagadesk_replies where key = $1";
    match sqlx::query_as::<_, (Option<bool>, i32, Value)>(select)
        .bind(key)
        .bind(path.as_bytes())
        .bind(body)
        .fetch_optional(db)
        .await?
    {
        Some((Some(true), ..)) => Err(Error::KeyReused),
        Some((_, status, body)) => Ok(Some(reply((status, body)))),
        None => Err(Error::Running),
    }
}

/// Begin every undo with this, giving it the message's `undoes`. An action that has not come yet is left a refusal, and
/// one that is running is waited for. Either way, your next statement sees all that the action will ever do.
pub async fn forestall(transaction: &mut PgConnection, action_key: &str) -> sqlx::Result<()> {
    let Reply { status, body } = Reply::refused("it was undone before it arrived");
    let insert = sqlx::query(
        "insert into sagadesk_replies (key, status, body) values ($1, $2, $3::json) on conflict do nothing",
    );
    insert.bind(bare(action_key)).bind(i32::from(status)).bind(body.to_string()).execute(transaction).await.map(drop)
}

/// The reply that a key has had, for answering a `check`.
pub async fn stored(db: &mut PgConnection, key: &str) -> sqlx::Result<Option<Reply>> {
    let select = sqlx::query_as("select status, body from sagadesk_replies where key = $1 and status is not null");
    Ok(select.bind(bare(key)).fetch_optional(db).await?.map(reply))
}

/// Puts its outcome in the place of a 202, so that repeats hear it.
pub async fn replace(transaction: &mut PgConnection, key: &str, reply: &Reply) -> sqlx::Result<()> {
    let update = sqlx::query("update sagadesk_replies set status = $2, body = $3::json where key = $1");
    update
        .bind(bare(key))
        .bind(i32::from(reply.status))
        .bind(reply.body.to_string())
        .execute(transaction)
        .await
        .map(drop)
}

/// The IETF draft puts a key in quotes, and most senders do not.
fn bare(key: &str) -> &str {
    key.strip_prefix('"').and_then(|key| key.strip_suffix('"')).unwrap_or(key)
}

fn reply((status, body): (i32, Value)) -> Reply {
    Reply { status: status.try_into().unwrap_or(500), body }
}

#[cfg(feature = "axum")]
mod responses {
    use super::{Error, Reply, json};
    use axum::Json;
    use axum::http::{StatusCode, header};
    use axum::response::{IntoResponse, Response};

    impl IntoResponse for Reply {
        fn into_response(self) -> Response {
            (StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR), Json(self.body))
                .into_response()
        }
    }

    impl IntoResponse for Error {
        fn into_response(self) -> Response {
            let problem =
                Reply { status: self.status(), body: json!({ "status": self.status(), "detail": self.to_string() }) };
            ([(header::CONTENT_TYPE, "application/problem+json")], problem).into_response()
        }
    }
}
