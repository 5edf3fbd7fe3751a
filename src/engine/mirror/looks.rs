//! The ways of looking for rows that have changed. Each glances at keys and digests alone.

use super::feed::{Feed, Stop};
use super::intake::TURN;
use crate::DateTime;
use crate::source::reader::{Batch, Fault};
use crate::source::{Kind, Rows, Shape, rows, writes};
use chrono::TimeDelta;
use std::collections::HashSet;
use std::time::Instant;

const PAGE: usize = 1000;
const NEWEST: usize = 100;
/// For rows that commit after their own timestamp. Those that are later still are left to the sweep.
const OVERLAP: TimeDelta = TimeDelta::seconds(5);

impl Feed<'_> {
    pub async fn sweep(&mut self, shape: &mut Shape) -> Result<(), Stop> {
        let after = self.progress.read_after.clone();
        let batch = self.glance(shape, Rows::After(after.as_ref()), PAGE).await?;
        self.is_small = after.is_none() && !batch.is_full;
        self.take(shape, &batch).await?;
        self.progress.read_after = batch.next_after();
        Ok(())
    }

    /// More than a page of them are gone through in turn.
    pub async fn look_at_open(&mut self, shape: &mut Shape) -> Result<(), Stop> {
        let mut batch = self.glance(shape, Rows::Open, PAGE).await?;
        if batch.is_full {
            batch = self.glance(shape, Rows::OpenAfter(self.open_after.clone().as_ref()), PAGE).await?;
        }
        self.take(shape, &batch).await?;
        self.open_after = batch.next_after();
        Ok(())
    }

    pub async fn look_at_recent(&mut self, shape: &mut Shape, as_of: DateTime) -> Result<(), Stop> {
        let (since, began) = (self.recent_since.unwrap_or(as_of).min(as_of) - OVERLAP, Instant::now());
        while began.elapsed() < TURN {
            let after = self.recent_after.clone();
            let rows = Rows::Since(since, after.as_ref().map(|(time, key)| (time.as_str(), key)));
            let batch = self.glance(shape, rows, 4 * PAGE).await?;
            self.take(shape, &batch).await?;
            let last = batch.rows.last().filter(|_| batch.is_full);
            self.recent_after = last.and_then(|last| Some((last.time.clone()?, last.key.clone())));
            if self.recent_after.is_none() {
                self.recent_since = Some(as_of);
                break;
            }
        }
        Ok(())
    }

    /// Where keys rise with time, this finds new rows with no index on a time, or no time at all.
    pub async fn look_at_newest(&mut self, shape: &mut Shape) -> Result<(), Stop> {
        let (mut before, mut most, began) = (None, NEWEST, Instant::now());
        loop {
            let batch = self.glance(shape, Rows::Before(before.as_ref()), most).await?;
            let are_all_new = self.take(shape, &batch).await? == most;
            if !are_all_new || !self.progress.is_imported || began.elapsed() > TURN {
                return Ok(());
            }
            (before, most) = (batch.next_after(), PAGE);
        }
    }

    pub async fn look_at_watched(&mut self, shape: &mut Shape) -> Result<(), Stop> {
        let (mut db, query) = (self.origin.desk.db.write().await?, self.origin.id);
        let mut keys = rows::open_after(&mut db, query, self.watched_after.as_ref(), PAGE).await?;
        self.watched_after = keys.last().filter(|_| keys.len() == PAGE).cloned();
        keys.extend(writes::unended(&mut db, &[query]).await?.into_iter().map(|write| write.key));
        if matches!(self.query.kind, Kind::Sagas | Kind::Payments) {
            keys.extend(rows::awaiting_approval(&mut db, query, PAGE).await?);
        }
        db.commit().await?;
        keys.retain(|key| self.seen_this_poll.insert(key.clone()));
        if keys.is_empty() {
            return Ok(());
        }
        let batch = self.glance(shape, Rows::With(&keys), keys.len() + 1).await?;
        self.take(shape, &batch).await?;
        let found: HashSet<_> = batch.rows.iter().map(|row| &row.key).collect();
        keys.retain(|key| !found.contains(key));
        if !keys.is_empty() && !batch.is_full {
            let mut update = self.origin.begin().await?;
            update.take_gone(&keys, Some(self.query)).await?;
            update.commit().await?;
        }
        Ok(())
    }

    async fn glance(&mut self, shape: &mut Shape, rows: Rows<'_>, most: usize) -> Result<Batch, Fault> {
        let began = Instant::now();
        let batch = self.reader.glance(shape, rows, most).await;
        self.time_at_source += began.elapsed();
        let batch = batch?;
        batch
            .rows
            .iter()
            .filter_map(|row| row.time.as_deref())
            .take(10)
            .for_each(|time| shape.learn_unit_of_time(time));
        self.seen_this_poll.extend(batch.rows.iter().map(|row| row.key.clone()));
        Ok(batch)
    }
}
