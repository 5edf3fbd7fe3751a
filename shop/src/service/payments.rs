//! Payments: charges cards, gives money back, and says what became of a call.

use rand::distr::{Alphanumeric, SampleString};
use sagadesk_sdk::idempotency;
use serde::Deserialize;
use serde_json::json;
use sqlx::{PgConnection, PgPool};

use crate::call::{Call, Undo};
use crate::reply::{Answer, Fault, Reply, declined};

pub const GOOD_CARD: &str = "card_ok";
pub const DECLINED_CARD: &str = "card_declined";
pub const PENDING_CARD: &str = "card_pending";

#[derive(Deserialize)]
struct Charge {
    order_id: String,
    amount: i64,
    currency: String,
    payment_method: Option<String>,
}

#[derive(Deserialize)]
struct Refund {
    amount: i64,
    currency: String,
    charge_reference: String,
    undoes: Option<String>,
}

#[derive(Deserialize)]
struct Check {
    message_id: String,
}

pub async fn charge(database: &mut PgConnection, call: &Call) -> Answer {
    let charge: Charge = call.read()?;
    require_positive(charge.amount)?;
    let reference = new_reference("ch");
    let (state, reply) = match charge.payment_method.as_deref() {
        Some(DECLINED_CARD) => return Ok(declined("the card was declined")),
        Some(PENDING_CARD) => ("pending", Reply::accepted()),
        _ => ("succeeded", receipt(&reference)),
    };
    sqlx::query(
        "INSERT INTO charges (reference, key, order_id, amount, currency, state)
         VALUES ($1, $2, $3, $4, $5, $6)",
    )
    .bind(&reference)
    .bind(&call.key)
    .bind(&charge.order_id)
    .bind(charge.amount)
    .bind(&charge.currency)
    .bind(state)
    .execute(&mut *database)
    .await?;
    Ok(reply)
}

pub async fn refund(database: &mut PgConnection, call: &Call) -> Answer {
    let refund: Refund = call.read()?;
    require_positive(refund.amount)?;
    if let Some(charge_key) = &refund.undoes {
        // Where the charge took no money, stopping it is the whole undo.
        if stop_charge(database, charge_key).await? {
            return Ok(nothing_taken());
        }
    }
    // A caller that never saw the charge's reply knows it only by its key.
    let charge: Option<(String, String, i64)> = sqlx::query_as(
        "SELECT reference, currency, amount - refunded
         FROM charges
         WHERE (reference = $1 OR key = $1) AND state = 'succeeded'
         FOR UPDATE",
    )
    .bind(&refund.charge_reference)
    .fetch_optional(&mut *database)
    .await?;
    let Some((charge_reference, currency, remaining)) = charge else {
        return Ok(Reply::refused("no money was taken under this reference"));
    };
    if refund.currency != currency {
        return Ok(Reply::refused(&format!("the charge was in {currency}")));
    }
    if refund.amount > remaining {
        return Ok(Reply::refused("the refund is more than what remains of the charge"));
    }
    let reference = new_reference("re");
    sqlx::query(
        "WITH reduced AS (UPDATE charges SET refunded = refunded + $3 WHERE reference = $2)
         INSERT INTO refunds (reference, charge, amount)
         VALUES ($1, $2, $3)",
    )
    .bind(&reference)
    .bind(&charge_reference)
    .bind(refund.amount)
    .execute(&mut *database)
    .await?;
    Ok(receipt(&reference))
}

pub async fn cancel(database: &mut PgConnection, call: &Call) -> Answer {
    let Undo { undoes } = call.read()?;
    let stopped = stop_charge(database, &undoes).await?;
    Ok(if stopped { nothing_taken() } else { Reply::refused("the charge has already succeeded") })
}

pub async fn check(database: &mut PgConnection, call: &Call) -> Answer {
    let Check { message_id } = call.read()?;
    let Some(reply) = idempotency::stored(database, &message_id).await? else {
        return Ok(Reply::done(json!({ "outcome": "not_found" })));
    };
    Ok(match reply.status {
        202 => reply,
        200 => Reply::done(json!({ "outcome": "done", "result": reply.body })),
        _ => Reply::done(reply.body),
    })
}

/// Lets every pending charge succeed.
pub async fn settle_pending(pool: &PgPool) -> sqlx::Result<()> {
    let mut transaction = pool.begin().await?;
    let settled: Vec<(String, String)> =
        sqlx::query_as("UPDATE charges SET state = 'succeeded' WHERE state = 'pending' RETURNING key, reference")
            .fetch_all(&mut *transaction)
            .await?;
    for (key, reference) in settled {
        idempotency::replace(&mut transaction, &key, &receipt(&reference)).await?;
    }
    transaction.commit().await
}

/// True if no money was or ever will be taken under the key; false if it is too late.
async fn stop_charge(database: &mut PgConnection, key: &str) -> sqlx::Result<bool> {
    idempotency::forestall(database, key).await?;
    let charge = sqlx::query_scalar::<_, String>("SELECT state FROM charges WHERE key = $1 FOR UPDATE").bind(key);
    let state = charge.fetch_optional(&mut *database).await?;
    if state.as_deref() == Some("pending") {
        sqlx::query("UPDATE charges SET state = 'cancelled' WHERE key = $1").bind(key).execute(&mut *database).await?;
        idempotency::replace(database, key, &Reply::refused("the charge was cancelled")).await?;
    }
    Ok(state.as_deref() != Some("succeeded"))
}

fn require_positive(amount: i64) -> Result<(), Fault> {
    if amount > 0 { Ok(()) } else { Err(Fault::Malformed("the amount must be above zero".to_owned())) }
}

fn new_reference(prefix: &str) -> String {
    format!("{prefix}_{}", Alphanumeric.sample_string(&mut rand::rng(), 16))
}

fn receipt(reference: &str) -> Reply {
    Reply::done(json!({ "reference": reference }))
}

fn nothing_taken() -> Reply {
    Reply::done(json!({ "charged": false }))
}
