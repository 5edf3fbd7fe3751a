//! How far each of a source's queries has been read.

use super::{Key, Kind};
use crate::db::Connection;
use crate::personal::Personal;
use crate::{DateTime, Result};
use std::collections::HashSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, sqlx::Type)]
#[sqlx(transparent)]
pub struct QueryId(i32);

#[derive(Clone, Debug)]
pub struct Progress {
    pub id: QueryId,
    pub source: String,
    pub name: String,
    pub kind: Kind,
    pub read_after: Option<Key>,
    pub imported: i64,
    pub expected: Option<i64>,
    pub is_imported: bool,
    pub is_absent: bool,
    pub read_at: Option<DateTime>,
    pub tried_at: DateTime,
    pub problem: Option<Personal>,
    pub row_problem: Option<Personal>,
}

/// Orders fall into this many shards, which can be mirrored side by side.
pub const SHARDS: u32 = 3;

/// Mirroring takes turns in each shard. A row with no order takes every shard, so that it and the row that tells of it
/// cannot both miss the other. Says whether the lease is still `holder`'s: whoever has lost it may hold rows older
/// than those stored since.
pub async fn take_turn(db: &mut Connection, shard: Option<u32>, lease: Option<(&str, i64)>) -> Result<bool> {
    let shards =
        Vec::from_iter((0..SHARDS).filter(|own| shard.is_none_or(|shard| shard == *own)).map(u32::cast_signed));
    sqlx::query!(
        "select count(pg_advisory_xact_lock(hashtext('sagadesk.source_rows'), shard)) from unnest($1::integer[]) shard",
        &shards,
    )
    .fetch_one(&mut *db)
    .await?;
    let Some((source, holder)) = lease else { return Ok(true) };
    let query = sqlx::query!("select from sagadesk.leases where name = $1 and holder = $2", source, holder);
    Ok(query.fetch_optional(db).await?.is_some())
}

pub async fn register(
    db: &mut Connection,
    (source, name, kind): (&str, &str, Kind),
    fingerprint: i64,
    now: DateTime,
) -> Result<Progress> {
    let id = sqlx::query_scalar!(
        r#"insert into sagadesk.source_queries as known (source, name, kind, fingerprint, tried_at)
           values ($1, $2, $3, $4, $5)
           on conflict (source, name, kind) do update set
               fingerprint = $4, tried_at = $5, is_imported = known.is_imported and known.fingerprint = $4,
               read_after = case when known.fingerprint = $4 then known.read_after end,
               imported = case when known.fingerprint = $4 then known.imported else 0 end,
               row_problem = case when known.fingerprint = $4 then known.row_problem end
           returning id as "id: QueryId""#,
        source,
        name,
        kind as _,
        fingerprint,
        now,
    )
    .fetch_one(&mut *db)
    .await?;
    let found = all(db).await?.into_iter().find(|query| query.id == id);
    found.ok_or_else(|| crate::Problem::internal("a source's query is not on record"))
}

pub async fn all(db: &mut Connection) -> Result<Vec<Progress>> {
    Ok(sqlx::query_as!(
        Progress,
        r#"select id as "id: _", source, name, kind as "kind: _", read_after as "read_after: _", imported, expected,
                  is_imported, is_absent, read_at, tried_at, problem as "problem: _", row_problem as "row_problem: _"
           from sagadesk.source_queries order by id"#
    )
    .fetch_all(db)
    .await?)
}

pub async fn save(db: &mut Connection, progress: &Progress) -> Result<()> {
    sqlx::query!(
        "update sagadesk.source_queries set
             read_after = $2, imported = $3, expected = $4, is_imported = $5, is_absent = $6, read_at = $7,
             tried_at = $8, problem = convert_from($9, 'utf8'), row_problem = convert_from($10, 'utf8')
         where id = $1",
        progress.id as _,
        progress.read_after as _,
        progress.imported,
        progress.expected,
        progress.is_imported,
        progress.is_absent,
        progress.read_at,
        progress.tried_at,
        progress.problem as _,
        progress.row_problem as _,
    )
    .execute(db)
    .await?;
    Ok(())
}

/// So that if it comes back, it is imported afresh.
pub async fn retire(db: &mut Connection, id: QueryId) -> Result<()> {
    sqlx::query!("update sagadesk.source_queries set fingerprint = 0 where id = $1 and fingerprint <> 0", id as _)
        .execute(db)
        .await?;
    Ok(())
}

/// The digests of relayed rows that the desk has, and that the source may not have let go of.
pub async fn taken_over(db: &mut Connection, id: QueryId) -> Result<HashSet<i64>> {
    let query = sqlx::query_scalar!("select taken_over from sagadesk.source_queries where id = $1", id as _);
    Ok(query.fetch_one(db).await?.into_iter().collect())
}

pub async fn note_taken_over(db: &mut Connection, id: QueryId, digests: &HashSet<i64>) -> Result<()> {
    let digests = Vec::from_iter(digests.iter().copied());
    sqlx::query!("update sagadesk.source_queries set taken_over = $2 where id = $1", id as _, &digests)
        .execute(db)
        .await?;
    Ok(())
}
