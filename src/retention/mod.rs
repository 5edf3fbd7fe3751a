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

/// Those of the references whose payments it has removed.
pub async fn had_payments(db: &mut Connection, provider: &str, references: &[String]) -> Result<Vec<String>> {
    let query = sqlx::query_scalar!(
        r#"select own as "own!" from unnest($2::text[]) own
           where exists (select from sagadesk.removed_ids) and exists (
               select from sagadesk.removed_ids where id = sagadesk.digest('payment', $1::text, own) offset 0)"#,
        provider,
        references,
    );
    Ok(query.fetch_all(db).await?)
}
