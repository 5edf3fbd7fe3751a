//! Starts each provider's reconciliation when it is due, on one of the instances.

use super::Material;
use crate::reconciliation::RunSource;
use crate::reconciliation::store::{self, NewRun};
use crate::{Desk, Result, payment};
use chrono::TimeDelta;
use std::time::Duration;

const LOOK_GAP: Duration = Duration::from_secs(30);
/// Each run goes over the days before the last one again, for what was in flight then.
pub const OVERLAP: TimeDelta = TimeDelta::days(3);
/// Or the gap between runs, if that is less. A customer may have paid an intent whose saga is about to start.
const LEFT_TO_SETTLE: TimeDelta = TimeDelta::minutes(15);

pub async fn run(desk: Desk) {
    loop {
        let config = desk.config.load_full();
        let gap = config.providers.values().map(|provider| provider.reconcile_every).fold(LOOK_GAP, Duration::min);
        tokio::time::sleep(gap).await;
        // Each logs its own errors, and is tried again in the next turn.
        let _ = end_abandoned(&desk).await;
        for (name, provider) in config.providers.iter().filter(|(_, provider)| provider.can_be_asked_for_its_record()) {
            let _ = start_if_due(&desk, name, TimeDelta::from_std(provider.reconcile_every).unwrap_or(OVERLAP)).await;
        }
    }
}

async fn end_abandoned(desk: &Desk) -> Result<()> {
    let mut db = desk.db.write().await?;
    store::end_abandoned(&mut db, desk.clock.now()).await?;
    Ok(db.commit().await?)
}

async fn start_if_due(desk: &Desk, provider: &str, every: TimeDelta) -> Result<()> {
    let (mut db, now) = (desk.db.write().await?, desk.clock.now());
    let Some(last_good) = store::claim_schedule(&mut db, provider, every, now).await? else { return Ok(()) };
    let (from, to) = (last_good.unwrap_or(now) - OVERLAP, now - LEFT_TO_SETTLE.min(every));
    // What the provider took before the desk's first order is none of the desk's business.
    let Some(first) = payment::store::first_made_at(&mut db).await?.filter(|first| *first < to) else { return Ok(()) };
    let (from, to) = (Some(from.max(first - payment::CLOCK_SLACK)), Some(to));
    let run =
        NewRun { provider: provider.to_owned(), source: RunSource::Schedule, file_name: None, from, to, by: None };
    let id = store::insert(&mut db, &run, now).await?;
    db.commit().await?;
    desk.set_off_reconciliation(id, run, Material::Provider);
    Ok(())
}
