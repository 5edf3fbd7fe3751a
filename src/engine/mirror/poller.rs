//! One source's loop. Its queries take turns on one connection, and each fails by itself.

use super::feed::{Feed, Stop};
use super::update::Origin;
use super::writes;
use crate::personal::Personal;
use crate::source::reader::{Fault, Reader};
use crate::source::{Query, progress, rows};
use crate::{Desk, Result};
use chrono::TimeDelta;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::Instant;

const LONGEST_RECONNECTION_GAP: Duration = Duration::from_secs(10);
/// Long enough for every instance to have been given the config that dropped a query.
const DROPPED_AFTER: TimeDelta = TimeDelta::minutes(10);

/// Ends when the config has changed, as it does with a rotated password.
pub async fn run(desk: &Desk, name: &str, holder: i64) -> Result<()> {
    let current = || desk.config.load().sources.get(name).cloned();
    let Some(source) = current() else { return Ok(()) };
    let (reader, mut feeds) = (Reader::new(&source), Vec::new());
    for query in &source.queries {
        let feed = Feed::open(desk, &source, query, &reader, holder).await?;
        if query.relayed.is_some() {
            // It may have been only mirrored until now.
            unwatch(feed.origin).await?;
        }
        feeds.push(feed);
    }
    let mut gap = source.poll_every;
    while current().is_some_and(|now| Arc::ptr_eq(&now, &source)) {
        let began = Instant::now();
        writes::give_up_on_old_ones(&feeds).await?;
        gap = match poll(&reader, &mut feeds).await {
            Ok(()) => source.poll_every,
            Err(Stop::Desk(problem)) => return Err(problem),
            Err(Stop::Source(fault)) => {
                feeds.iter_mut().for_each(|feed| feed.note_fault(&fault));
                (gap * 2).min(LONGEST_RECONNECTION_GAP).max(source.poll_every)
            }
        };
        refuse_to_watch_nothing(&mut feeds);
        for feed in &mut feeds {
            feed.save().await?;
        }
        if !feeds.iter().any(|feed| feed.is_importing() || feed.has_more_to_relay && feed.progress.problem.is_none()) {
            tokio::time::sleep_until(began + gap).await;
        }
    }
    Ok(())
}

/// The error is for the whole source.
async fn poll(reader: &Reader, feeds: &mut [Feed<'_>]) -> Result<(), Stop> {
    let (as_of, lag) = reader.now().await?;
    writes::carry_out(feeds).await?;
    let mut has_imported = false;
    for feed in feeds.iter_mut() {
        match feed.poll(as_of, lag, !has_imported).await {
            Err(Stop::Source(fault @ (Fault::Query(_) | Fault::NoTable(_)))) => feed.note_fault(&fault),
            outcome => outcome?,
        }
        has_imported |= feed.is_importing();
    }
    Ok(writes::follow(feeds).await?)
}

/// A preset may lack some of its tables, but not all.
fn refuse_to_watch_nothing(feeds: &mut [Feed]) {
    if feeds.iter().all(|feed| feed.progress.is_absent) {
        let problem = Personal::new("the database has none of the preset's tables. Say where they are with `tables`");
        feeds.iter_mut().for_each(|feed| feed.progress.problem = Some(problem.clone()));
    }
}

/// What a query had open when it was taken out of the config would otherwise stay open for ever.
pub async fn retire_dropped_queries(desk: Desk) {
    loop {
        tokio::time::sleep(Duration::from_secs(5)).await;
        // It logs its own errors, and is tried again in the next turn.
        let _ = retire(&desk).await;
        tokio::time::sleep(Duration::from_secs(55)).await;
    }
}

async fn retire(desk: &Desk) -> Result<()> {
    let (config, all) = (desk.config.load_full(), progress::all(&mut *desk.db.read().await?).await?);
    for dropped in all.iter().filter(|query| desk.clock.now() - query.tried_at > DROPPED_AFTER) {
        let is_it = |query: &Query| query.name == dropped.name && query.kind == dropped.kind;
        if config.sources.get(&dropped.source).is_some_and(|source| source.queries.iter().any(is_it)) {
            continue;
        }
        unwatch(Origin { desk, id: dropped.id, source: &dropped.source, kind: dropped.kind, holder: None }).await?;
    }
    Ok(())
}

async fn unwatch(origin: Origin<'_>) -> Result<()> {
    loop {
        let open = rows::open_after(&mut *origin.desk.db.write().await?, origin.id, None, 1000).await?;
        if open.is_empty() {
            return Ok(());
        }
        let mut update = origin.begin().await?;
        update.take_gone(&open, None).await?;
        progress::retire(&mut update.work.db, origin.id).await?;
        update.commit().await?;
    }
}
