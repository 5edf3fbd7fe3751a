use crate::Result;
use crate::db::Connection;
use std::collections::HashSet;
use uuid::Uuid;

/// Gives those that are new.
pub async fn note_receipts(db: &mut Connection, receipts: &[Uuid]) -> Result<HashSet<Uuid>> {
    let query = sqlx::query_scalar!(
        "insert into sagadesk.broker_receipts select * from unnest($1::uuid[]) on conflict do nothing returning digest",
        receipts,
    );
    Ok(query.fetch_all(db).await?.into_iter().collect())
}
