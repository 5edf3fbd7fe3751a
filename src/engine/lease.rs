//! Work that one instance does for all.

use crate::{Desk, Result};
use std::time::Duration;

const LEASE_GAP: Duration = Duration::from_millis(750);

/// Runs `work` on one instance at a time, and again whenever it ends.
pub async fn while_leased<Work: Future>(desk: &Desk, name: &str, work: impl Fn(i64) -> Work) {
    let holder = rand::random();
    loop {
        if take(desk, name, holder).await == Ok(true) {
            let until_lost = async {
                while take(desk, name, holder).await != Ok(false) {
                    tokio::time::sleep(LEASE_GAP).await;
                }
            };
            // Whatever went wrong at the desk's own database has been logged.
            tokio::select! { _ = Box::pin(work(holder)) => {}, () = until_lost => {} }
        }
        tokio::time::sleep(LEASE_GAP).await;
    }
}

/// Takes or renews it for three seconds, and says whether `holder` has it.
async fn take(desk: &Desk, name: &str, holder: i64) -> Result<bool> {
    let query = sqlx::query!(
        "insert into sagadesk.leases as lease (name, holder, ends_at) values ($1, $2, now() + interval '3 s')
         on conflict (name) do update set holder = $2, ends_at = excluded.ends_at
         where lease.holder = $2 or lease.ends_at < now()",
        name,
        holder,
    );
    let mut db = desk.db.errand().await?;
    let is_held = query.execute(&mut *db).await?.rows_affected() == 1;
    db.commit().await?;
    Ok(is_held)
}
