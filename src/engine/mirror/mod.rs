//! Mirrors each source into the desk's own tables, and carries out the writes that people ask of it.

mod books;
mod feed;
mod intake;
mod joining;
mod looks;
mod messages;
mod orders;
mod payments;
mod poller;
mod sagas;
mod stripe;
mod update;
mod writes;

pub(crate) use stripe::QUERY_NAME as STRIPE_QUERY;
pub(super) use stripe::{mirror_intents, mirror_window};

use super::Desk;
use crate::Result;
use crate::source::progress;
use std::time::Duration;

const LEASE_GAP: Duration = Duration::from_millis(750);

pub(super) fn start(desk: &Desk) {
    let config = desk.config.load();
    for name in config.sources.keys() {
        let (own, name) = (desk.clone(), name.clone());
        desk.spawn_until_stopped(async move {
            while_leased(&own, &name, |holder| poller::run(&own, &name, holder)).await;
        });
    }
    for name in config.accounts_to_mirror().map(|(name, _)| name.clone()) {
        let own = desk.clone();
        desk.spawn_until_stopped(async move {
            while_leased(&own, &format!("payments/{name}"), |_| stripe::run(&own, &name)).await;
        });
    }
    desk.spawn_until_stopped(poller::retire_dropped_queries(desk.clone()));
}

/// Runs `work` on one instance at a time, and again whenever it ends.
async fn while_leased<Work: Future<Output = Result<()>>>(desk: &Desk, name: &str, work: impl Fn(i64) -> Work) {
    let holder = rand::random();
    let lease = async || progress::lease(&mut *desk.db.pool().acquire().await?, name, holder).await;
    loop {
        if lease().await == Ok(true) {
            let until_lost = async {
                while lease().await != Ok(false) {
                    tokio::time::sleep(LEASE_GAP).await;
                }
            };
            // Whatever went wrong at the desk's own database has been logged.
            tokio::select! { _ = work(holder) => {}, () = until_lost => {} }
        }
        tokio::time::sleep(LEASE_GAP).await;
    }
}
