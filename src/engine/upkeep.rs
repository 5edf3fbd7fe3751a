//! What is done twice a second: the clock, sagas' deadlines, destinations' health, and changed secret files.

use super::delivery::settle::Job;
use crate::config::Document;
use crate::{Desk, Result, destination, saga};
use std::time::{Duration, Instant};
use tokio::task::JoinSet;

const GAP: Duration = Duration::from_millis(500);
const MOST_WOKEN_AT_ONCE: i64 = 500;

pub async fn watch_database(desk: Desk) {
    loop {
        let asked = Instant::now();
        desk.live.set_outage(desk.db.probe().await.map(|time| desk.clock.sync(time, asked)).err());
        tokio::time::sleep(GAP).await;
    }
}

pub async fn run(desk: Desk, mut document: Document) {
    loop {
        // Each logs its own errors, and is tried again in the next turn.
        let turn = async {
            let _ = desk.wake_due_sagas().await;
            let _ = publish_destinations(&desk).await;
            reload_changed_files(&desk, &mut document).await;
        };
        if desk.live.outage().is_none() {
            let _ = desk.unless_cut_off(turn).await;
        }
        tokio::time::sleep(GAP).await;
    }
}

impl Desk {
    async fn wake_due_sagas(&self) -> Result<()> {
        loop {
            let mut db = self.db.write().await?;
            let due = saga::store::due(&mut db, self.clock.now(), MOST_WOKEN_AT_ONCE).await?;
            db.commit().await?;
            let has_more = due.len() as i64 == MOST_WOKEN_AT_ONCE;
            let ticks = due.into_iter().map(|saga| {
                let desk = self.clone();
                async move { desk.inputs.submit(&desk, Job::Tick(saga)).await }
            });
            ticks.collect::<JoinSet<_>>().join_all().await.into_iter().collect::<Result<()>>()?;
            if !has_more {
                return Ok(());
            }
        }
    }

    /// Does what is due at once, and says when a message is next due. For a caller that moves the clock.
    pub async fn catch_up(&self) -> Result<Option<crate::DateTime>> {
        loop {
            self.wake_due_sagas().await?;
            self.lanes.wake_dispatcher();
            let mut db = self.db.write().await?;
            let (is_busy, next_due) = crate::outbox::store::activity(&mut db, self.clock.now()).await?;
            db.commit().await?;
            if !is_busy {
                return Ok(next_due);
            }
            tokio::time::sleep(Duration::from_millis(4)).await;
        }
    }
}

async fn publish_destinations(desk: &Desk) -> Result<()> {
    let conditions = desk.lanes.take_unpublished();
    if conditions.is_empty() {
        return Ok(());
    }
    let mut db = desk.db.write().await?;
    destination::store::publish(&mut db, &conditions, desk.clock.now()).await?;
    Ok(db.commit().await?)
}

async fn reload_changed_files(desk: &Desk, document: &mut Document) {
    if !document.has_changed_files() {
        return;
    }
    match document.load() {
        Ok(config) if config.definitions().eq(desk.config.load().definitions()) => desk.put_in_force(config),
        Ok(config) => drop(desk.adopt(config).await),
        Err(error) => {
            return tracing::error!(%error, "a file that the config refers to has changed; the old value stays");
        }
    }
    tracing::info!("read a changed file that the config refers to");
}
