//! Wholesale: an older service with a saga, an outbox and books of its own making, which the desk attaches to.

use std::time::Duration;

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use axum::{Json, Router};
use serde::Deserialize;
use sqlx::{ConnectOptions, PgPool};

use crate::shop::Shop;

pub const SCHEMA: &str = include_str!("schema.sql");
const WORK_GAP: Duration = Duration::from_secs(2);
const TURNS_BETWEEN_ORDERS: u64 = 45;

#[derive(Deserialize)]
struct Refund {
    order_id: String,
    amount: i64,
}

pub fn desk_config(database: &PgPool, url: &str) -> String {
    let address = database.connect_options().to_url_lossy();
    include_str!("source.toml").replace("{database}", address.as_str()).replace("{refund}", &format!("{url}/refund"))
}

pub fn router(database: &PgPool) -> Router {
    Router::new().route("/refund", post(refund)).with_state(database.clone())
}

async fn refund(State(database): State<PgPool>, headers: HeaderMap, Json(refund): Json<Refund>) -> StatusCode {
    let Some(key) = headers.get("idempotency-key").and_then(|key| key.to_str().ok()) else {
        return StatusCode::BAD_REQUEST;
    };
    let booking = "INSERT INTO money_move (order_no, kind, cents, key, made_at) VALUES ($1, 'refund', $2, $3, now())
                   ON CONFLICT (key) DO NOTHING";
    let booked = sqlx::query(booking).bind(refund.order_id).bind(refund.amount).bind(key).execute(&database).await;
    booked.map_or(StatusCode::INTERNAL_SERVER_ERROR, |_| StatusCode::NO_CONTENT)
}

/// Gives an order whose freight could not be booked.
pub async fn make_history(database: &PgPool) -> sqlx::Result<String> {
    sqlx::query("SELECT make_history()").execute(database).await?;
    sqlx::query_scalar("SELECT max(body #>> '{order,id}') FROM outgoing WHERE status = 'FAILED'")
        .fetch_one(database)
        .await
}

/// Runs until it is dropped.
pub async fn run(shop: Shop) {
    for turn in 1..u64::MAX {
        tokio::time::sleep(WORK_GAP).await;
        let is_trading = !shop.parts.pace.borrow().paused;
        let work = sqlx::query("SELECT work(now(), false), CASE WHEN $1 THEN place_order(now()) END");
        let work = work.bind(is_trading && turn % TURNS_BETWEEN_ORDERS == 0);
        if let Err(error) = work.execute(&shop.parts.databases.wholesale).await {
            tracing::warn!(%error, "wholesale could not do its work");
        }
    }
}
