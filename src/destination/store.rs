use super::{Condition, Traffic};
use crate::db::{Connection, column};
use crate::{DateTime, Result};
use std::collections::{HashMap, HashSet};

/// Each comes with its calls since it was last published.
pub async fn publish(db: &mut Connection, news: &[(Condition, Traffic)], now: DateTime) -> Result<()> {
    sqlx::query!(
        "with forgotten as (delete from sagadesk.destination_tallies where at < $10::timestamptz - interval '1 h'),
         tallied as (
             insert into sagadesk.destination_tallies as known (at, address, calls, failures, total_ms, slowest_ms)
             select date_trunc('minute', $10), address, sum(calls), sum(failures), sum(total_ms), max(slowest_ms)
             from unnest($1::text[], $6::bigint[], $7::bigint[], $8::bigint[], $9::bigint[])
                  as new (address, calls, failures, total_ms, slowest_ms)
             group by address order by address
             on conflict (at, address) do update
             set calls = known.calls + excluded.calls, failures = known.failures + excluded.failures,
                 total_ms = known.total_ms + excluded.total_ms,
                 slowest_ms = greatest(known.slowest_ms, excluded.slowest_ms))
         insert into sagadesk.destinations as known (address, failing, down_since, latency_ms, seen_at, failing_since)
         select distinct on (address) *
         from unnest($1::text[], $2::text[], $3::timestamptz[], $4::integer[], $5::timestamptz[], $11::timestamptz[])
              as new (address)
         order by address
         on conflict (address) do update
         set failing = excluded.failing, down_since = excluded.down_since, latency_ms = excluded.latency_ms,
             seen_at = excluded.seen_at, failing_since = excluded.failing_since
         where excluded.seen_at >= known.seen_at",
        column(news, |(condition, _)| &condition.address) as _,
        column(news, |(condition, _)| &condition.failing) as _,
        column(news, |(condition, _)| condition.down_since) as _,
        column(news, |(condition, _)| condition.latency_ms) as _,
        column(news, |(condition, _)| condition.seen_at) as _,
        column(news, |(_, traffic)| traffic.calls) as _,
        column(news, |(_, traffic)| traffic.failures) as _,
        column(news, |(_, traffic)| traffic.total_ms) as _,
        column(news, |(_, traffic)| traffic.slowest_ms) as _,
        now,
        column(news, |(condition, _)| condition.failing_since) as _,
    )
    .execute(db)
    .await?;
    Ok(())
}

pub async fn by_address(db: &mut Connection) -> Result<HashMap<String, Condition>> {
    let conditions = sqlx::query_as!(
        Condition,
        r#"select address as "address!", failing, failing_since, down_since, latency_ms, seen_at as "seen_at?",
                  paused_by as "paused_by?", paused_at as "paused_at?"
           from sagadesk.destinations full join sagadesk.pauses using (address)"#
    )
    .fetch_all(db)
    .await?;
    Ok(conditions.into_iter().map(|condition| (condition.address.clone(), condition)).collect())
}

/// By address and the start of each minute.
pub async fn traffic(db: &mut Connection, from: DateTime) -> Result<HashMap<(String, DateTime), Traffic>> {
    let rows = sqlx::query!("select * from sagadesk.destination_tallies where at >= $1", from).fetch_all(db).await?;
    let minutes = rows.into_iter().map(|row| {
        let (calls, failures, total_ms, slowest_ms) = (row.calls, row.failures, row.total_ms, row.slowest_ms);
        ((row.address, row.at), Traffic { calls, failures, total_ms, slowest_ms })
    });
    Ok(minutes.collect())
}

pub async fn paused(db: &mut Connection) -> Result<HashSet<String>> {
    Ok(sqlx::query_scalar!("select address from sagadesk.pauses").fetch_all(db).await?.into_iter().collect())
}

pub async fn pause(db: &mut Connection, address: &str, by: &str, now: DateTime) -> Result<()> {
    let query = sqlx::query!(
        "insert into sagadesk.pauses (address, paused_by, paused_at) values ($1, $2, $3) on conflict do nothing",
        address,
        by,
        now
    );
    query.execute(db).await?;
    Ok(())
}

pub async fn resume(db: &mut Connection, address: &str) -> Result<()> {
    sqlx::query!("delete from sagadesk.pauses where address = $1", address).execute(db).await?;
    Ok(())
}
