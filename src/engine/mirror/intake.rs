//! Reads rows whole and stores them.

use super::feed::{Feed, Stop};
use crate::engine::halving::Parts;
use crate::personal::Personal;
use crate::problem::Code;
use crate::source::meaning::Seen;
use crate::source::progress::SHARDS;
use crate::source::reader::{Batch, Fault, MOST_PAGE_BYTES, Row};
use crate::source::{Key, Rows, Shape, rows};
use crate::{Problem, Result};
use futures::future::OptionFuture;
use std::collections::HashSet;
use std::time::{Duration, Instant};

/// Long work gives way to the source's other work this often.
pub const TURN: Duration = Duration::from_millis(800);
/// Longer, since nothing is stored while a turn's first page is read.
const IMPORT_TURN: Duration = Duration::from_millis(1500);
pub const FIRST_PAGE: usize = 64;
const LARGEST_PAGE: usize = 4000;

struct Page {
    rows: Vec<Seen>,
    next_after: Option<Key>,
    next_size: usize,
}

/// How many rows to ask for next. What is asked for beyond a page's bytes is sent all the same, and thrown away.
pub fn fitting_size(last: &Batch, asked: usize) -> usize {
    let fitting = (MOST_PAGE_BYTES / 2 * last.rows.len()).checked_div(last.bytes);
    fitting.unwrap_or(asked).clamp(1, LARGEST_PAGE).min(4 * asked)
}

impl Feed<'_> {
    /// Each page is stored while the next is being read. One that is stored twice, after a crash, changes nothing.
    pub async fn import(&mut self, shape: &Shape) -> Result<(), Stop> {
        let began = Instant::now();
        // If it fails, the next try asks for fewer.
        let most = std::mem::replace(&mut self.whole_rows, FIRST_PAGE);
        let first = self.read_page(shape, self.progress.read_after.clone(), most).await;
        self.time_at_source = began.elapsed();
        let mut page = Some(first?);
        while let Some(Page { rows, next_after, next_size }) = page.take() {
            let (count, goes_on) = (rows.len() as i64, next_after.is_some() && began.elapsed() < IMPORT_TURN);
            let next = goes_on.then(|| self.read_page(shape, next_after.clone(), next_size));
            let (stored, next) = tokio::join!(self.store(rows), OptionFuture::from(next));
            self.progress.row_problem = stored?;
            self.progress.imported += count;
            (self.progress.is_imported, self.progress.read_after, self.whole_rows) =
                (next_after.is_none(), next_after, next_size);
            page = next.transpose()?;
        }
        Ok(())
    }

    async fn read_page(&self, shape: &Shape, after: Option<Key>, most: usize) -> Result<Page, Fault> {
        let batch = self.reader.whole(shape, Rows::After(after.as_ref()), most).await?;
        Ok(Page {
            next_after: batch.next_after(),
            next_size: fitting_size(&batch, most),
            rows: self.understand(batch.rows).await,
        })
    }

    /// Those that differ from what was last seen. Says how many did.
    pub async fn take(&mut self, shape: &Shape, glance: &Batch) -> Result<usize, Stop> {
        if glance.rows.is_empty() {
            return Ok(0);
        }
        let mut db = self.origin.desk.db.write().await?;
        let known =
            rows::of_query(&mut db, self.origin.id, &Vec::from_iter(glance.rows.iter().map(|row| &row.key))).await?;
        db.commit().await?;
        let differs = |row: &&Row| known.get(&row.key).is_none_or(|known| known.digest != row.digest || known.is_gone);
        let mut keys = Vec::from_iter(glance.rows.iter().filter(differs).map(|row| row.key.clone()));
        let changed = keys.len();
        while !keys.is_empty() {
            let mut asked = keys.split_off(keys.len().saturating_sub(self.whole_rows));
            let whole = self.reader.whole(shape, Rows::With(&asked), asked.len() + 1).await?;
            let read: HashSet<_> = whole.rows.iter().map(|row| &row.key).collect();
            asked.retain(|key| whole.is_full && !read.contains(key));
            keys.append(&mut asked);
            self.whole_rows = fitting_size(&whole, self.whole_rows);
            self.progress.row_problem = self.store(self.understand(whole.rows).await).await?;
        }
        Ok(changed)
    }

    /// In parts, since the page before is being stored by the same task.
    async fn understand(&self, rows: Vec<Row>) -> Vec<Seen> {
        let mut seen = Vec::with_capacity(rows.len());
        for row in rows {
            seen.push(Seen::of(self.source, self.query, row));
            if seen.len() % FIRST_PAGE == 0 {
                tokio::task::yield_now().await;
            }
        }
        seen
    }

    /// Gives the problem that the query's rows now have, if any.
    async fn store(&self, rows: Vec<Seen>) -> Result<Option<Personal>> {
        let is_about_these = |problem: &Personal| {
            rows.iter().any(|row| problem.bytes().starts_with(format!("Row {}:", row.key).as_bytes()))
        };
        let earlier = self.progress.row_problem.clone().filter(|problem| !is_about_these(problem));
        let (mut shards, mut rest, is_worth_sharing) =
            (vec![Vec::new(); SHARDS as usize], Vec::new(), rows.len() > FIRST_PAGE);
        for row in rows {
            match row.order_id.as_ref().filter(|_| is_worth_sharing) {
                Some(order) => shards[(order.hint() % SHARDS) as usize].push(row),
                None => rest.push(row),
            }
        }
        let sharing = Vec::from_iter((0..).zip(&shards).map(|(shard, rows)| self.store_in(Some(shard), rows)));
        let problems = futures::future::try_join_all(sharing).await?;
        let problem = self.store_in(None, &rest).await?.or(problems.into_iter().flatten().next());
        Ok(problem.map(Personal::new).or(earlier))
    }

    /// Rows that the desk's database refuses are halved until the one at fault is alone.
    async fn store_in(&self, shard: Option<u32>, rows: &[Seen]) -> Result<Option<String>> {
        let (mut parts, mut problem) = (Parts::of(rows), None);
        while let Some(part) = parts.take() {
            let mut update = self.origin.begin_in(shard).await?;
            let stored = async move {
                let problem = update.take_rows(self.source, self.query, part.to_vec()).await?;
                update.commit().await.map(|()| problem)
            };
            match (stored.await, part) {
                (Err(Problem { code: Code::Internal, .. }), [only]) => {
                    let mut update = self.origin.begin_in(shard).await?;
                    update.set_aside(only.clone()).await?;
                    update.commit().await?;
                    problem = Some(format!("Row {}: it cannot be stored. The log has the cause.", only.key));
                }
                (Err(Problem { code: Code::Internal, .. }), _) => parts.halve(part),
                (outcome, _) => problem = outcome?.or(problem),
            }
        }
        Ok(problem)
    }
}
