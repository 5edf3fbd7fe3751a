//! Runs the retries and discards that people have asked of a source, once each, and follows the retries.

use super::feed::{Feed, Stop};
use super::update::Update;
use crate::dead_letter::{self, DeadLetterState};
use crate::message::MessageId;
use crate::personal::Personal;
use crate::source::meaning::Seen;
use crate::source::reader::{self, Fault, Row, Transaction, patiently};
use crate::source::rows::{self, Tracked};
use crate::source::states::Delivery;
use crate::source::writes::{self, Write, WriteAction, WriteState};
use crate::source::{Kind, Rows, Shape};
use crate::timeline::{Event, Written};
use crate::{Result, outbox, words};
use chrono::TimeDelta;
use sqlx::AssertSqlSafe;

/// Whoever asked has stopped waiting by then, and should not be surprised by it hours later.
const LONGEST_WAIT_FOR_SOURCE: TimeDelta = TimeDelta::minutes(5);
const LONGEST_WAIT_FOR_EFFECT: TimeDelta = TimeDelta::minutes(2);
/// For a retry that has left its row to show up as another.
const LONGEST_ABSENCE: TimeDelta = TimeDelta::seconds(2);

async fn unended<'a, 'b>(feeds: &'a [Feed<'b>], state: WriteState) -> Result<Vec<(&'a Feed<'b>, Write)>> {
    let Some(first) = feeds.first() else { return Ok(Vec::new()) };
    let queries = Vec::from_iter(feeds.iter().map(|feed| feed.origin.id));
    let all = writes::unended(&mut *first.origin.desk.db.write().await?, &queries).await?;
    let own = all.into_iter().filter(|write| write.state == state);
    Ok(own.filter_map(|write| Some((feeds.iter().find(|feed| feed.origin.id == write.query)?, write))).collect())
}

pub async fn give_up_on_old_ones(feeds: &[Feed<'_>]) -> Result<()> {
    for (feed, write) in unended(feeds, WriteState::Asked).await? {
        if feed.origin.desk.clock.now() - write.since > LONGEST_WAIT_FOR_SOURCE {
            let why = format!("It could not be reached for {}.", words::span(LONGEST_WAIT_FOR_SOURCE));
            conclude(feed.origin.begin().await?, &write, Written::NotMade, Some(why)).await?;
        }
    }
    Ok(())
}

pub async fn carry_out(feeds: &[Feed<'_>]) -> Result<(), Stop> {
    for (feed, write) in unended(feeds, WriteState::Committing).await? {
        let outcome = match feed.reader.fate_of(write.their_xid.unwrap_or_default()).await?.as_deref() {
            Some("committed") => made(&write),
            Some("in progress") => continue,
            Some(_) => {
                let desk = feed.origin.desk;
                let mut db = desk.db.write().await?;
                writes::advance(&mut db, &write, WriteState::Asked, desk.clock.now()).await?;
                db.commit().await?;
                continue;
            }
            None => Written::NotKnown,
        };
        conclude(feed.origin.begin().await?, &write, outcome, None).await?;
    }
    for (feed, write) in unended(feeds, WriteState::Asked).await? {
        if let Some(shape) = &feed.shape {
            run(feed, shape, write).await?;
        }
    }
    Ok(())
}

fn made(write: &Write) -> Written {
    if write.action == WriteAction::Retry { Written::Retried } else { Written::Discarded }
}

/// A statement that has run and is not committed.
struct Prepared {
    db: Transaction,
    xid: i64,
    row_before: String,
    row_after: Option<Row>,
}

async fn run(feed: &Feed<'_>, shape: &Shape, write: Write) -> Result<(), Stop> {
    let Prepared { db, xid, row_before, row_after } = match patiently(prepare(feed, shape, &write)).await {
        Err(Fault::Query(why) | Fault::NoTable(why)) => {
            return Ok(conclude(feed.origin.begin().await?, &write, Written::NotMade, Some(why)).await?);
        }
        prepared => prepared?,
    };
    let mut desk_db = feed.origin.desk.db.write().await?;
    if !writes::claim(&mut desk_db, write.id, xid, &row_before).await? {
        return Ok(());
    }
    desk_db.commit().await?;
    let write = Write { state: WriteState::Committing, their_xid: Some(xid), ..write };
    match patiently(async { Ok(db.commit().await?) }).await {
        // A deferred constraint would refuse it each time.
        Err(Fault::Query(why)) if feed.reader.fate_of(xid).await?.as_deref() == Some("aborted") => {
            return Ok(conclude(feed.origin.begin().await?, &write, Written::NotMade, Some(why)).await?);
        }
        committed => committed?,
    }
    // With the row as the statement left it on record, even a failure just like the last one is a change.
    let mut update = feed.origin.begin().await?;
    update.echo_of = Some(write.action);
    match row_after {
        Some(row) => {
            drop(update.take_rows(feed.source, feed.query, vec![Seen::of(feed.source, feed.query, row)]).await?)
        }
        None => update.take_gone(std::slice::from_ref(&write.key), Some(feed.query)).await?,
    }
    Ok(conclude(update, &write, made(&write), None).await?)
}

async fn prepare(feed: &Feed<'_>, shape: &Shape, write: &Write) -> Result<Prepared, Fault> {
    let refusal = |why: &str| Fault::Query(why.to_owned());
    let statement = if write.action == WriteAction::Retry { &feed.query.retry } else { &feed.query.discard };
    let statement =
        statement.as_ref().filter(|_| feed.source.writes).ok_or_else(|| refusal("The config no longer allows it."))?;
    let (mut db, own) = (feed.reader.begin_writing().await?, Rows::With(std::slice::from_ref(&write.key)));
    let before = reader::fetch(&mut db, shape, shape.glance(own, 2), 2).await?.rows;
    if !matches!(before.as_slice(), [only] if only.digest == write.digest) {
        return Err(refusal("The row has changed or gone since the desk last saw it."));
    }
    let copy = sqlx::query_scalar(AssertSqlSafe(shape.copy_of(&write.key))).persistent(false);
    let row_before = copy.fetch_one(&mut *db).await?;
    let statement = sqlx::query(AssertSqlSafe(shape.with_typed_parameters(statement))).persistent(false);
    match statement.bind(write.key.id()).bind(write.key.scope()).execute(&mut *db).await?.rows_affected() {
        1 => {}
        0 => return Err(refusal(feed.query.when_unchanged.as_deref().unwrap_or("The statement changed no row."))),
        rows => return Err(refusal(&format!("The statement would have changed {rows} rows, so it was rolled back."))),
    }
    let xid = sqlx::query_scalar("select txid_current()").persistent(false).fetch_one(&mut *db).await?;
    let row_after = reader::fetch(&mut db, shape, shape.whole(own, 2), 2).await?.rows.pop();
    Ok(Prepared { db, xid, row_before, row_after })
}

async fn conclude(mut update: Update<'_>, write: &Write, outcome: Written, why: Option<String>) -> Result<()> {
    let is_followed = matches!(outcome, Written::Retried | Written::NotKnown) && write.action == WriteAction::Retry;
    let next = if is_followed { WriteState::Followed } else { WriteState::Ended };
    if !writes::advance(&mut update.work.db, write, next, update.work.now).await? {
        return Ok(());
    }
    if matches!(outcome, Written::NotMade | Written::NoEffect | Written::FailedAgain) {
        writes::note_failure(&mut update.work.db, write.id).await?;
    }
    if let Some(row) = rows::find(&mut update.work.db, &[(write.query, &write.key)]).await?.pop() {
        let state = match (outcome, letter_of(&mut update, &row).await?) {
            (Written::Discarded, Some(_)) => Some(DeadLetterState::Discarded),
            (Written::NotMade | Written::NoEffect, Some(DeadLetterState::Retrying)) if is_dead(&row) => {
                Some(DeadLetterState::Open)
            }
            (Written::NotMade, Some(DeadLetterState::Retrying)) if row.is_gone => Some(DeadLetterState::Gone),
            (Written::Succeeded, _) => Some(DeadLetterState::Settled),
            (Written::FailedAgain | Written::Left, _) => Some(DeadLetterState::Gone),
            _ => None,
        };
        state.zip(row.id).into_iter().for_each(|(state, id)| update.work.set_dead_letter(MessageId(id), state));
        let source = update.origin.source.to_owned();
        update.work.guard_erasures(row.order_id.clone().into_iter());
        update.enter(&row, Event::Written { source, outcome }, why.map(Personal::new));
    }
    update.commit().await
}

fn is_dead(row: &Tracked) -> bool {
    row.is_open && row.state == Delivery::Dead.as_ref()
}

async fn letter_of(update: &mut Update<'_>, row: &Tracked) -> Result<Option<DeadLetterState>> {
    let letters = dead_letter::store::find(&mut update.work.db, row.id.map(MessageId).as_slice()).await?;
    Ok(letters.first().map(|letter| letter.state))
}

/// A retry that keeps its row is followed by the mirror itself. This sees to those that go on as another row,
/// or never get going.
pub async fn follow(feeds: &[Feed<'_>]) -> Result<()> {
    let watching = feeds
        .iter()
        .filter(|feed| !matches!(feed.query.kind, Kind::Orders | Kind::Payments) && !feed.progress.is_absent);
    let read_at = watching.map(|feed| feed.progress.read_at).min().flatten();
    for (feed, write) in unended(feeds, WriteState::Followed).await? {
        let mut update = feed.origin.begin().await?;
        let Some(row) = rows::find(&mut update.work.db, &[(write.query, &write.key)]).await?.pop() else { continue };
        let is_being_called = !outbox::store::find(&mut update.work.db, write.call_id.as_slice()).await?.is_empty();
        let has_outcome = match feed.query.kind {
            Kind::Sagas => row.mark != write.mark || !row.is_open,
            _ => letter_of(&mut update, &row).await? != Some(DeadLetterState::Retrying),
        };
        if is_being_called || has_outcome {
            // The wait for an effect starts once the call has ended.
            let next = if is_being_called { WriteState::Followed } else { WriteState::Ended };
            writes::advance(&mut update.work.db, &write, next, update.work.now).await?;
            update.commit().await?;
            continue;
        }
        let twins = rows::twins_since(&mut update.work.db, &row, &feed.source.name, write.since).await?;
        let has = |state: Delivery| twins.iter().any(|twin| twin == state.as_ref());
        let waited = read_at.map_or(TimeDelta::zero(), |read_at| read_at - write.since);
        let outcome = match row.is_gone {
            _ if feed.query.kind == Kind::Sagas && waited > LONGEST_WAIT_FOR_EFFECT => Written::NoEffect,
            _ if has(Delivery::Pending) || row.is_open && !is_dead(&row) => continue,
            true if has(Delivery::Dead) => Written::FailedAgain,
            _ if has(Delivery::Delivered) || row.state == Delivery::Delivered.as_ref() => Written::Succeeded,
            false if is_dead(&row) && waited > LONGEST_WAIT_FOR_EFFECT => Written::NoEffect,
            _ if !is_dead(&row) && waited > LONGEST_ABSENCE => Written::Left,
            _ => continue,
        };
        conclude(update, &write, outcome, None).await?;
    }
    Ok(())
}
