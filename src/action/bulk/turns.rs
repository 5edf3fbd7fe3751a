//! Gives each bulk action its turns. All that a run knows is stored, so any instance can take the next one.

use super::turn;
use crate::bulk::store;
use crate::{Desk, Result};
use std::time::Duration;

const IDLE_GAP: Duration = Duration::from_millis(300);
/// Time for the calls of one turn to be made.
const BUSY_GAP: Duration = Duration::from_millis(100);

pub async fn run(desk: Desk) {
    loop {
        tokio::time::sleep(take_turns(&desk).await.unwrap_or(IDLE_GAP)).await;
    }
}

async fn take_turns(desk: &Desk) -> Result<Duration> {
    let busy = store::busy(&mut *desk.db.write().await?).await?;
    let mut has_sent = false;
    for id in busy {
        has_sent |= turn::take(desk, id).await?;
    }
    Ok(if has_sent { BUSY_GAP } else { IDLE_GAP })
}
