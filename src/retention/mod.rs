//! Finds and removes finished history. What tells a repeat from something new stays, as digests.

pub mod leftovers;
pub mod orders;

use crate::Result;
use crate::db::Connection;
use crate::order::OrderId;

/// Without this, the append-only tables refuse to lose a row.
async fn allow_removal(db: &mut Connection) -> Result<()> {
    sqlx::raw_sql("set local sagadesk.retention = on").execute(db).await?;
    Ok(())
}

pub async fn had_order(db: &mut Connection, order: &OrderId) -> Result<bool> {
    let query =
        sqlx::query!("select from sagadesk.removed_ids where id = sagadesk.digest('order', $1::text)", order as _);
    Ok(query.fetch_optional(db).await?.is_some())
}

pub async fn had_payment(db: &mut Connection, provider: &str, reference: &str) -> Result<bool> {
    let query = sqlx::query!(
        "select from sagadesk.removed_ids where id = sagadesk.digest('payment', $1::text, $2::text)",
        provider,
        reference,
    );
    Ok(query.fetch_optional(db).await?.is_some())
}
