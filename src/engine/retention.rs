//! Removes finished history in small batches, on one instance at a time, if the config asks for it.

use super::lease::while_leased;
use crate::access::Verb;
use crate::audit::store::{self as audit, NewRecord};
use crate::config::Retention;
use crate::db::Transaction;
use crate::order::OrderId;
use crate::retention::leftovers;
use crate::retention::orders::{self, Cutoff};
use crate::saga::tally::Tally;
use crate::{DateTime, Desk, Result, source, words};
use std::time::{Duration, Instant};

const ACTOR: &str = "(retention)";
const ORDERS_AT_ONCE: i64 = 200;
const BATCH_GAP: Duration = Duration::from_millis(20);
const PASS_GAP: Duration = Duration::from_secs(3600);

pub async fn run(desk: Desk) {
    if desk.config.load().retention != Retention::default() {
        while_leased(&desk, "desk/retention", |_| keep_removing(&desk)).await;
    }
}

async fn keep_removing(desk: &Desk) {
    loop {
        let began = Instant::now();
        // The orders that stay are looked at again in each pass, so a long one earns a long rest.
        let rest = match pass(desk).await {
            Ok(()) => PASS_GAP.max(20 * began.elapsed()),
            Err(_) => PASS_GAP / 60,
        };
        tokio::time::sleep(rest).await;
    }
}

async fn pass(desk: &Desk) -> Result<()> {
    let (periods, now) = (desk.config.load().retention, desk.clock.now());
    if let Some(quiet_since) = periods.orders.map(|period| now - period) {
        let cutoff = Cutoff { quiet_since, refundable_since: periods.refundable_for.map(|period| now - period) };
        let removed = remove_orders(desk, cutoff).await?;
        remove_leftovers(desk, quiet_since, removed > 0).await?;
        tracing::info!(orders = removed, "retention has removed finished history");
    }
    match periods.audit {
        Some(period) => remove_audit_records(desk, now - period).await,
        None => Ok(()),
    }
}

/// Gives how many.
async fn remove_orders(desk: &Desk, cutoff: Cutoff) -> Result<i64> {
    let (mut after, mut removed) = (None, 0);
    loop {
        let mut db = desk.db.write().await?;
        let mut old = orders::placed_after(&mut db, after.as_ref(), cutoff, ORDERS_AT_ONCE).await?;
        let ids = Vec::from_iter(old.iter().map(|(_, id)| id.clone()));
        after = old.pop();
        if after.is_none() {
            if removed > 0 {
                let (orders, day) = (words::count(removed, "finished order"), cutoff.quiet_since.date_naive());
                record(desk, &mut db, &format!("Removed {orders} with nothing new since {day}")).await?;
            }
            return Ok(db.commit().await.map(|()| removed)?);
        }
        let finished = orders::finished(&mut db, &ids, cutoff).await?;
        if !finished.is_empty() {
            removed += remove_under_lock(&mut db, &finished, cutoff).await?;
        }
        commit_and_rest(db).await?;
    }
}

async fn remove_under_lock(db: &mut Transaction, ids: &[OrderId], cutoff: Cutoff) -> Result<i64> {
    source::progress::take_turn(db, None, None).await?;
    orders::lock(db, ids).await?;
    let (still_finished, mut tally) = (orders::finished(db, ids, cutoff).await?, Tally::default());
    orders::remove(db, &still_finished).await?.into_iter().for_each(|state| tally.forget(state));
    tally.write(db).await?;
    Ok(still_finished.len() as i64)
}

async fn remove_leftovers(desk: &Desk, before: DateTime, has_lost_orders: bool) -> Result<()> {
    let mut clues_from = has_lost_orders.then_some(i64::MIN);
    while let Some(from) = clues_from {
        let mut db = desk.db.write().await?;
        clues_from = leftovers::clues(&mut db, from).await?;
        commit_and_rest(db).await?;
    }
    let (mut after, mut has_more) = (None, true);
    while has_more {
        let mut db = desk.db.write().await?;
        source::progress::take_turn(&mut db, None, None).await?;
        let reached = leftovers::messages(&mut db, after, before).await?;
        has_more = leftovers::operations(&mut db, before).await? || reached.is_some();
        after = reached.or(after);
        commit_and_rest(db).await?;
    }
    Ok(())
}

async fn remove_audit_records(desk: &Desk, before: DateTime) -> Result<()> {
    loop {
        let mut db = desk.db.write().await?;
        let records = match leftovers::audit_records(&mut db, before).await? {
            0 => return Ok(()),
            removed => words::count(removed as i64, "audit record"),
        };
        record(desk, &mut db, &format!("Removed {records} from before {}", before.date_naive())).await?;
        commit_and_rest(db).await?;
    }
}

async fn record(desk: &Desk, db: &mut Transaction, summary: &str) -> Result<()> {
    audit::append(db, &[NewRecord::plain(ACTOR, Verb::RemoveHistory, "", summary)], desk.clock.now()).await
}

async fn commit_and_rest(db: Transaction) -> Result<()> {
    db.commit().await?;
    tokio::time::sleep(BATCH_GAP).await;
    Ok(())
}
