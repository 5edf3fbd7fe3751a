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
        // A failure has been logged, and every list is right without this.
        while tidy(&desk).await.unwrap_or(false) {}
    }
}

/// Says whether there may be more.
async fn tidy(desk: &Desk) -> Result<bool> {
    let (mut db, now) = (desk.db.write().await?, desk.clock.now());
    let has_more = lists::file_by_step(&mut db, now - YOUNGEST_FILED).await?;
    tally::prune(&mut db, now).await?;
    db.commit().await?;
    Ok(has_more)
}
