//! Shipping: books a parcel with the carrier, and calls it off.

use sagadesk_sdk::idempotency;
use serde::Deserialize;
use serde_json::json;
use sqlx::PgConnection;

use crate::call::{Action, Call, Undo};
use crate::reply::{Answer, Reply};

pub const UNSERVED_POSTCODE: &str = "99999";

#[derive(Deserialize)]
struct Delivery {
    address: Address,
}

#[derive(Deserialize)]
struct Address {
    postcode: String,
}

pub async fn book(database: &mut PgConnection, call: &Call) -> Answer {
    let Action::<Delivery> { order_id, input } = call.read()?;
    if input.address.postcode == UNSERVED_POSTCODE {
        return Ok(Reply::refused("no service to this postcode"));
    }
    let parcel: i64 =
        sqlx::query_scalar("INSERT INTO bookings (key, order_id, postcode) VALUES ($1, $2, $3) RETURNING parcel")
            .bind(&call.key)
            .bind(&order_id)
            .bind(&input.address.postcode)
            .fetch_one(&mut *database)
            .await?;
    Ok(Reply::done(json!({ "tracking_number": format!("TRK{parcel}") })))
}

pub async fn cancel(database: &mut PgConnection, call: &Call) -> Answer {
    let Undo { undoes } = call.read()?;
    idempotency::forestall(database, &undoes).await?;
    sqlx::query("UPDATE bookings SET cancelled = true WHERE key = $1").bind(&undoes).execute(&mut *database).await?;
    Ok(Reply::done(json!({ "booked": false })))
}
