//! Reads rows whole and stores them.

use super::feed::{Feed, Stop};
use crate::Result;
use crate::personal::Personal;
use crate::problem::Code;
use crate::source::meaning::Seen;
use crate::source::progress::{self, Progress};
use crate::source::reader::{Batch, MOST_PAGE_BYTES, Row};
use crate::source::{Key, Rows, Shape, rows};
use std::collections::HashSet;
use std::time::{Duration, Instant};

/// Long work gives way to the source's other work this often.
pub const TURN: Duration = Duration::from_millis(800);
pub const FIRST_PAGE: usize = 64;
const LARGEST_PAGE: usize = 4000;

impl Feed<'_> {
    /// Each page is stored with its place, while the next is being read.
    pub async fn import(&mut self, shape: &Shape) -> Result<(), Stop> {
        let (reader, began) = (self.reader, Instant::now());
        let read = async |after: Option<Key>, most| reader.whole(shape, Rows::After(after.as_ref()), most).await;
        // If it fails, the next try asks for fewer.
        let most = std::mem::replace(&mut self.whole_rows, FIRST_PAGE);
        let first = read(self.progress.read_after.clone(), most).await;
        self.time_at_source = began.elapsed();
        let mut page = Some(first?);
        while let Some(batch) = page.take() {
            let (after, most) = (batch.next_after(), self.fit_page_to(&batch));
            let mut progress =
                Progress { read_after: after.clone(), is_imported: after.is_none(), ..self.progress.clone() };
            progress.imported += batch.rows.len() as i64;
            let goes_on = after.is_some() && began.elapsed() < TURN;
            let next = async { if goes_on { read(after, most).await.map(Some) } else { Ok(None) } };
            let (stored, next) = tokio::join!(self.store(&batch.rows, progress), next);
            stored?;
            page = next?;
        }
        Ok(())
    }

    /// What is asked for beyond a page's bytes is sent all the same, and thrown away.
    fn fit_page_to(&mut self, batch: &Batch) -> usize {
        let fitting = MOST_PAGE_BYTES / 2 * batch.rows.len() / batch.bytes.max(1);
        self.whole_rows = fitting.clamp(1, LARGEST_PAGE).min(4 * self.whole_rows.max(batch.rows.len()));
        self.whole_rows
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
            self.fit_page_to(&whole);
            self.store(&whole.rows, self.progress.clone()).await?;
        }
        Ok(changed)
    }

    /// Rows that the desk's database refuses are halved until the one at fault is alone.
    async fn store(&mut self, rows: &[Row], mut progress: Progress) -> Result<()> {
        let mut parts = vec![rows];
        while let Some(part) = parts.pop() {
            match (self.store_part(part, &mut progress, parts.is_empty()).await, part) {
                (Err(problem), [only]) if problem.code == Code::Internal => {
                    let mut update = self.origin.begin().await?;
                    update.set_aside(Seen::of(self.source, self.query, only.clone())).await?;
                    update.commit().await?;
                    progress.row_problem =
                        Some(Personal::new(format!("Row {}: it cannot be stored. The log has the cause.", only.key)));
                }
                (Err(problem), [_, _, ..]) if problem.code == Code::Internal => {
                    let (first, second) = part.split_at(part.len() / 2);
                    parts.extend([second, first]);
                }
                (outcome, _) => outcome?,
            }
        }
        self.progress = progress;
        Ok(())
    }

    async fn store_part(&self, rows: &[Row], progress: &mut Progress, is_last: bool) -> Result<()> {
        let is_about_these = |problem: &Personal| {
            rows.iter().any(|row| problem.bytes().starts_with(format!("Row {}:", row.key).as_bytes()))
        };
        let earlier = progress.row_problem.clone().filter(|problem| !is_about_these(problem));
        let seen = rows.iter().map(|row| Seen::of(self.source, self.query, row.clone())).collect();
        let mut update = self.origin.begin().await?;
        progress.row_problem = update.take_rows(self.source, self.query, seen).await?.map(Personal::new).or(earlier);
        if is_last {
            progress::save(&mut update.work.db, progress).await?;
        }
        update.commit().await
    }
}
