use super::Condition;
use crate::Result;
use crate::db::{Connection, column};
use std::collections::HashMap;

pub async fn publish(db: &mut Connection, conditions: &[Condition]) -> Result<()> {
    sqlx::query!(
        "insert into sagadesk.destinations as known (address, failing, down_since, latency_ms, seen_at)
         select distinct on (address) *
         from unnest($1::text[], $2::text[], $3::timestamptz[], $4::integer[], $5::timestamptz[]) as new (address)
         order by address
         on conflict (address) do update
         set failing = excluded.failing, down_since = excluded.down_since, latency_ms = excluded.latency_ms,
             seen_at = excluded.seen_at
         where excluded.seen_at >= known.seen_at",
        column(conditions, |condition| &condition.address) as _,
        column(conditions, |condition| &condition.failing) as _,
        column(conditions, |condition| condition.down_since) as _,
        column(conditions, |condition| condition.latency_ms) as _,
        column(conditions, |condition| condition.seen_at) as _,
    )
    .execute(db)
    .await?;
    Ok(())
}

pub async fn by_address(db: &mut Connection) -> Result<HashMap<String, Condition>> {
    let conditions = sqlx::query_as!(
        Condition,
        r#"select address, failing, down_since, latency_ms, seen_at as "seen_at?" from sagadesk.destinations"#
    )
    .fetch_all(db)
    .await?;
    Ok(conditions.into_iter().map(|condition| (condition.address.clone(), condition)).collect())
}
