//! Keeping the account across a restart of the shop. Keys are kept too, or a repeat after it would charge again.

use std::collections::BTreeMap;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use sqlx::PgPool;
use tokio::sync::Mutex;

use super::account::Account;
use super::simulator::Simulator;
use super::table::{Row, Table};

pub const SCHEMA: &str = include_str!("storage.sql");

/// Bodies by kind and id. One that is `None` is to be deleted.
type Changes = BTreeMap<(&'static str, String), Option<String>>;

pub struct Storage {
    pool: PgPool,
    /// Locked throughout a write, so that an older body cannot overtake a newer one.
    unsaved: Mutex<Changes>,
}

impl Storage {
    pub fn new(pool: PgPool) -> Self {
        Self { pool, unsaved: Mutex::default() }
    }
}

pub async fn load(pool: &PgPool) -> anyhow::Result<Account> {
    let mut account = Account::default();
    load_table(pool, &mut account.intents).await?;
    load_table(pool, &mut account.refunds).await?;
    load_table(pool, &mut account.disputes).await?;
    load_table(pool, &mut account.keys.stored).await?;
    Ok(account)
}

impl Simulator {
    /// What cannot be written now is kept for the next save.
    pub(super) async fn save(&self) {
        let Some(Storage { pool, unsaved }) = &self.parts.storage else { return };
        let mut unsaved = unsaved.lock().await;
        {
            let account = &mut self.state().account;
            gather(&mut unsaved, &mut account.intents);
            gather(&mut unsaved, &mut account.refunds);
            gather(&mut unsaved, &mut account.disputes);
            gather(&mut unsaved, &mut account.keys.stored);
        }
        if unsaved.is_empty() {
            return;
        }
        match write(pool, &unsaved).await {
            Ok(()) => unsaved.clear(),
            Err(error) => tracing::warn!(%error, "the Stripe simulator could not save its objects"),
        }
    }
}

async fn load_table<T: Row + DeserializeOwned>(pool: &PgPool, table: &mut Table<T>) -> anyhow::Result<()> {
    let bodies = sqlx::query_scalar::<_, String>("SELECT body FROM objects WHERE kind = $1").bind(T::KIND);
    for body in bodies.fetch_all(pool).await? {
        table.restore(serde_json::from_str(&body)?);
    }
    Ok(())
}

fn gather<T: Row + Serialize>(changes: &mut Changes, table: &mut Table<T>) {
    changes.extend(table.take_changes().map(|(id, row)| ((T::KIND, id), row.map(|row| json!(row).to_string()))));
}

async fn write(pool: &PgPool, changes: &Changes) -> sqlx::Result<()> {
    let (kinds, ids): (Vec<_>, Vec<_>) = changes.keys().map(|(kind, id)| (*kind, id.as_str())).unzip();
    let bodies: Vec<_> = changes.values().map(Option::as_deref).collect();
    sqlx::query(
        "WITH changes (kind, id, body) AS (SELECT * FROM unnest($1::text[], $2::text[], $3::text[])),
              removed AS (DELETE FROM objects WHERE (kind, id) IN (SELECT kind, id FROM changes WHERE body IS NULL))
         INSERT INTO objects (kind, id, body)
         SELECT kind, id, body FROM changes WHERE body IS NOT NULL
         ON CONFLICT (kind, id) DO UPDATE SET body = excluded.body",
    )
    .bind(kinds)
    .bind(ids)
    .bind(bodies)
    .execute(pool)
    .await?;
    Ok(())
}
