//! The marketplace: nobody runs its orders. Each handler answers one event with the next, through an inbox and an outbox.

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use axum::{Json, Router};
use chrono::{DateTime, TimeDelta, Utc};
use sagadesk_sdk::inbox;
use sagadesk_sdk::outbox::Message;
use serde_json::{Value, json};
use sqlx::{ConnectOptions, PgConnection, PgPool};

use crate::shop::Shop;

pub const SCHEMA: &str = include_str!("schema.sql");
const STUCK_ORDER: &str = "M-3001";

pub fn desk_config(database: &PgPool, url: &str) -> String {
    let address = database.connect_options().to_url_lossy();
    include_str!("flow.toml").replace("{database}", address.as_str()).replace("{bus}", &format!("{url}/events"))
}

pub fn router(shop: &Shop) -> Router {
    Router::new().route("/events", post(receive)).with_state(shop.clone())
}

/// One order that is under way, and one whose stock was never released, which it gives.
pub async fn make_history(shop: &Shop, now: DateTime<Utc>) -> anyhow::Result<String> {
    let mut transaction = shop.parts.databases.marketplace.begin().await?;
    let sales = sqlx::query("INSERT INTO sales VALUES ($1, 6400, true, true), ('M-3002', 2850, false, false)");
    sales.bind(STUCK_ORDER).execute(&mut *transaction).await?;
    publish(&mut transaction, "OrderPlaced", "M-3002", 2850).await?;
    transaction.commit().await?;
    for (seconds_ago, kind) in [(724, "OrderPlaced"), (723, "StockReserved"), (721, "PaymentFailed")] {
        let (id, time) = (format!("{STUCK_ORDER}-{seconds_ago}"), now - TimeDelta::seconds(seconds_ago));
        report(shop, [&id, kind, STUCK_ORDER, &time.to_rfc3339()], data(6400)).await?;
    }
    Ok(STUCK_ORDER.to_owned())
}

async fn receive(State(shop): State<Shop>, headers: HeaderMap, Json(data): Json<Value>) -> StatusCode {
    let attributes = ["ce-id", "ce-type", "ce-subject", "ce-time"].map(|name| headers.get(name)?.to_str().ok());
    let [Some(id), Some(kind), Some(order), Some(time)] = attributes else { return StatusCode::BAD_REQUEST };
    let handled = async {
        report(&shop, [id, kind, order, time], data).await?;
        anyhow::Ok(react(&shop.parts.databases.marketplace, id, kind, order).await?)
    };
    handled.await.map_or(StatusCode::SERVICE_UNAVAILABLE, |()| StatusCode::NO_CONTENT)
}

async fn react(database: &PgPool, id: &str, kind: &str, order: &str) -> sqlx::Result<()> {
    let mut transaction = database.begin().await?;
    if !inbox::mark(&mut transaction, "marketplace", id).await? {
        return Ok(());
    }
    let sale = sqlx::query_as("SELECT amount, is_declined, is_reserved FROM sales WHERE id = $1 FOR UPDATE");
    let (amount, is_declined, is_reserved) = sale.bind(order).fetch_one(&mut *transaction).await?;
    let (next, is_reserved) = match kind {
        "OrderPlaced" => ("StockReserved", true),
        "StockReserved" if is_declined => ("PaymentFailed", is_reserved),
        "StockReserved" => ("PaymentCaptured", is_reserved),
        "PaymentCaptured" => ("OrderShipped", is_reserved),
        "PaymentFailed" | "OrderCancelled" if is_reserved => ("StockReleased", false),
        "RetryRequested" if is_reserved && is_declined => ("StockReleased", false),
        _ => return transaction.commit().await,
    };
    let update = sqlx::query("UPDATE sales SET is_reserved = $2 WHERE id = $1");
    update.bind(order).bind(is_reserved).execute(&mut *transaction).await?;
    publish(&mut transaction, next, order, amount).await?;
    transaction.commit().await
}

async fn publish(transaction: &mut PgConnection, kind: &str, order: &str, amount: i64) -> sqlx::Result<()> {
    Message::new("bus", kind, &data(amount)).about(order).put(transaction).await.map(drop)
}

fn data(amount: i64) -> Value {
    json!({ "amount": amount, "currency": "EUR", "customer": { "email": "marketplace-buyer@example.com" } })
}

async fn report(shop: &Shop, [id, kind, order, time]: [&str; 4], data: Value) -> anyhow::Result<()> {
    let event = json!({
        "specversion": "1.0", "source": "marketplace", "id": id, "type": kind, "subject": order, "time": time, "data": data,
    });
    shop.parts.desk.report(&event).await
}
