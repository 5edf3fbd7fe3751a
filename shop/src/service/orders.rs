//! Orders: records a purchase, asks the desk to run its checkout, and confirms it at the end.

use anyhow::Context;
use serde::Deserialize;
use serde_json::json;
use sqlx::{PgConnection, PgPool};

use crate::basket::Purchase;
use crate::call::Call;
use crate::desk::Desk;
use crate::reply::{Answer, Reply};

/// An order whose saga has started.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Placed {
    pub order_id: String,
    pub saga_id: String,
    /// In minor units.
    pub amount: i64,
    pub currency: String,
    pub sku: String,
    pub quantity: i32,
}

#[derive(Deserialize)]
struct Confirmation {
    order_id: String,
}

pub async fn place(pool: &PgPool, desk: &Desk, purchase: Purchase) -> anyhow::Result<Placed> {
    let Purchase { saga, customer, address, sku, quantity, amount, currency, payment_method } = purchase;
    let turn = desk.wait_for_turn().await?;
    let order_id: String = sqlx::query_scalar(
        "INSERT INTO orders (customer_id, sku, quantity, amount, currency)
         VALUES ($1, $2, $3, $4, $5)
         RETURNING id",
    )
    .bind(&customer.id)
    .bind(sku)
    .bind(quantity)
    .bind(amount)
    .bind(currency.code())
    .fetch_one(pool)
    .await
    .context("recording the order")?;
    let checkout = json!({
        "saga": saga,
        "order_id": order_id,
        "amount": amount,
        "currency": currency.code(),
        "payment_method": payment_method,
        "customer": customer,
        "input": { "items": [{ "sku": sku, "quantity": quantity }], "address": address },
    });
    let saga_id = turn.start_saga(&checkout).await.with_context(|| format!("starting the checkout of {order_id}"))?;
    Ok(Placed { order_id, saga_id, amount, currency: currency.code().to_owned(), sku: sku.to_owned(), quantity })
}

pub async fn confirm(database: &mut PgConnection, call: &Call) -> Answer {
    let Confirmation { order_id } = call.read()?;
    sqlx::query("INSERT INTO confirmations (key, order_id) VALUES ($1, $2)")
        .bind(&call.key)
        .bind(&order_id)
        .execute(&mut *database)
        .await?;
    Ok(Reply::done(json!({ "confirmed": true })))
}
