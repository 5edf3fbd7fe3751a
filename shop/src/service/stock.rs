//! Stock: takes goods off the shelf for an order, and puts them back.
//!
//! Products are always locked in the byte order of their SKUs, so two calls cannot deadlock.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use sagadesk_sdk::idempotency;
use serde::Deserialize;
use serde_json::json;
use sqlx::{PgConnection, PgPool};

use crate::call::{Action, Call, Undo};
use crate::catalogue;
use crate::reply::{Answer, Reply};

const FULL_SHELF: i64 = 100_000;
const LOW_SHELF: i64 = 20_000;

#[derive(Deserialize)]
struct Goods {
    items: Vec<Item>,
}

#[derive(Deserialize)]
struct Item {
    sku: String,
    quantity: NonZeroU32,
}

pub async fn reserve(database: &mut PgConnection, call: &Call) -> Answer {
    let Action::<Goods> { order_id, input } = call.read()?;
    let mut wanted = BTreeMap::<String, i64>::new();
    for item in input.items {
        *wanted.entry(item.sku).or_default() += i64::from(item.quantity.get());
    }
    for (sku, quantity) in &wanted {
        let shelf = sqlx::query_scalar::<_, i64>("SELECT on_hand FROM products WHERE sku = $1 FOR UPDATE").bind(sku);
        match shelf.fetch_optional(&mut *database).await? {
            None => return Ok(Reply::refused(&format!("{sku} is not in the catalogue"))),
            Some(0) => return Ok(Reply::refused(&format!("{sku} is sold out"))),
            Some(left) if left < *quantity => return Ok(Reply::refused(&format!("only {left} of {sku} left"))),
            Some(_) => {}
        }
    }
    for (sku, quantity) in &wanted {
        sqlx::query(
            "WITH taken AS (UPDATE products SET on_hand = on_hand - $4 WHERE sku = $3)
             INSERT INTO reservations (key, order_id, sku, quantity)
             VALUES ($1, $2, $3, $4)",
        )
        .bind(&call.key)
        .bind(&order_id)
        .bind(sku)
        .bind(quantity)
        .execute(&mut *database)
        .await?;
    }
    Ok(Reply::done(json!({ "reserved": wanted })))
}

pub async fn release(database: &mut PgConnection, call: &Call) -> Answer {
    let Undo { undoes } = call.read()?;
    idempotency::forestall(database, &undoes).await?;
    let lines: Vec<(String, i64)> = sqlx::query_as(
        "UPDATE reservations SET released = true
         WHERE key = $1 AND NOT released
         RETURNING sku, quantity",
    )
    .bind(&undoes)
    .fetch_all(&mut *database)
    .await?;
    let released = BTreeMap::from_iter(lines);
    for (sku, quantity) in &released {
        sqlx::query("UPDATE products SET on_hand = on_hand + $2 WHERE sku = $1")
            .bind(sku)
            .bind(quantity)
            .execute(&mut *database)
            .await?;
    }
    Ok(Reply::done(json!({ "released": released })))
}

/// Adds the products that are missing and refills those that run low. The sold-out one stays sold out.
pub async fn restock(pool: &PgPool) -> sqlx::Result<()> {
    let shelves = catalogue::IN_STOCK.iter().map(|product| (product.sku, FULL_SHELF));
    for (sku, level) in shelves.chain([(catalogue::SOLD_OUT.sku, 0)]) {
        sqlx::query(
            "INSERT INTO products (sku, on_hand)
             VALUES ($1, $2)
             ON CONFLICT (sku) DO UPDATE SET on_hand = $2 WHERE products.on_hand < $3",
        )
        .bind(sku)
        .bind(level)
        .bind(LOW_SHELF)
        .execute(pool)
        .await?;
    }
    Ok(())
}

pub async fn on_hand(pool: &PgPool, sku: &str) -> sqlx::Result<Option<i64>> {
    sqlx::query_scalar("SELECT on_hand FROM products WHERE sku = $1").bind(sku).fetch_optional(pool).await
}
