//! Keeps reading cheap: files resting sagas under their steps, and drops the counts that no chart shows.

use crate::saga::{lists, tally};
use crate::{Desk, Result};
use chrono::TimeDelta;
use std::time::Duration;

const GAP: Duration = Duration::from_secs(5);
const YOUNGEST_FILED: TimeDelta = TimeDelta::seconds(5);

pub async fn run(desk: Desk) {
    loop {
        tokio::time::sleep(GAP).await;
        // A failure has been logged, and every list is right without these.
        while file_some(&desk).await.unwrap_or(false) {}
        let _ = prune_tallies(&desk).await;
    }
}

/// Says whether there may be more.
async fn file_some(desk: &Desk) -> Result<bool> {
    let mut db = desk.db.write().await?;
    let has_more = lists::file_by_step(&mut db, desk.clock.now() - YOUNGEST_FILED).await?;
    db.commit().await?;
    Ok(has_more)
}

async fn prune_tallies(desk: &Desk) -> Result<()> {
    let mut db = desk.db.write().await?;
    tally::prune(&mut db, desk.clock.now()).await?;
    Ok(db.commit().await?)
}
