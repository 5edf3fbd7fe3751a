//! Checks for alerts and tells of them, on one instance at a time.

mod causes;
mod notices;

use crate::alert::{rules, store};
use crate::engine::lease::while_leased;
use crate::watch::causes::Watch;
use crate::{Desk, Result};
use std::collections::BTreeMap;
use std::time::Duration;

const NOTICE_GAP: Duration = Duration::from_millis(500);

pub async fn run(desk: Desk, origin: String) {
    while_leased(&desk, "desk/alerts", |_| futures::future::join(keep_checking(&desk), keep_telling(&desk, &origin)))
        .await;
}

async fn keep_checking(desk: &Desk) {
    loop {
        // It waits first, so that what fell behind while the desk was stopped can catch up.
        let gap = desk.config.load().alerts.check_every;
        tokio::time::sleep(gap).await;
        // Its cause has been logged, and the time of the last whole check shows that one has failed.
        let _ = desk.check_alerts().await;
    }
}

async fn keep_telling(desk: &Desk, origin: &str) {
    loop {
        let _ = notices::send_due(desk, origin).await;
        tokio::time::sleep(NOTICE_GAP).await;
    }
}

impl Desk {
    /// A kind that cannot be checked keeps its alerts as they are, and holds up no other.
    pub async fn check_alerts(&self) -> Result<()> {
        let (config, open) = (self.config.load_full(), store::open(&mut *self.db.read().await?).await?);
        let mut watch = Watch { desk: self, open: &open, now: self.clock.now(), explained: Default::default() };
        let (mut found, mut failures) = (BTreeMap::new(), BTreeMap::new());
        for (kind, rule) in &config.alerts.rules {
            match watch.look(*kind, rule).await {
                Ok(causes) => found.extend(causes.into_iter().map(|own| ((*kind, own.subject.clone()), own))),
                Err(problem) => {
                    tracing::warn!(%kind, %problem, "an alert could not be checked");
                    failures.insert(*kind, problem);
                }
            }
        }

        let (mut db, now) = (self.db.write().await?, self.clock.now());
        store::lock(&mut db).await?;
        let mut has_news = false;
        let mut open = store::open(&mut db).await?;
        open.retain(|alert| !failures.contains_key(&alert.kind));
        for before in &open {
            let key = (before.kind, before.subject.clone());
            let alert =
                rules::after_check(before, found.get(&key).map(|own| own.cause.clone()), config.alerts.calm_for, now);
            let own = if alert.resolved_at.is_none() { found.remove(&key) } else { None };
            store::note_orders(&mut db, alert.id, &own.map(|own| own.orders).unwrap_or_default()).await?;
            has_news |= alert.version != before.version || alert.cause != before.cause;
            store::update(&mut db, &alert).await?;
        }
        found.retain(|_, found| !found.is_explained);
        for ((kind, subject), found) in &found {
            let id = store::raise(&mut db, *kind, subject, &found.cause, now).await?;
            store::note_orders(&mut db, id, &found.orders).await?;
            tracing::warn!(alert_id = %id, %kind, cause = found.cause.headline, "alert");
            has_news = true;
        }
        if failures.is_empty() {
            store::note_check(&mut db, now).await?;
        }
        db.commit().await?;
        if has_news {
            self.live.note_lists();
        }
        failures.into_values().next().map_or(Ok(()), Err)
    }
}
