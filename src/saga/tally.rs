//! Counts of sagas by state, rolled up as they change.

use super::SagaState;
use crate::db::{Connection, column};
use crate::{DateTime, Result};
use chrono::TimeDelta;
use std::collections::BTreeMap;

/// Its name, its seconds, and how far back a chart shows it.
const SPANS: [(&str, i64, TimeDelta); 3] =
    [("minute", 60, TimeDelta::hours(2)), ("hour", 3600, TimeDelta::days(31)), ("ever", i64::MAX, TimeDelta::MAX)];

/// Entries and exits, by span, its start and state.
#[derive(Debug, Default)]
pub struct Tally(BTreeMap<(&'static str, i64, SagaState), (i64, i64)>);

impl Tally {
    pub fn count(&mut self, from: Option<SagaState>, to: SagaState, at: DateTime, now: DateTime) {
        for (span, seconds, _) in SPANS.into_iter().filter(|(.., reach)| now - at < *reach) {
            let start = at.timestamp() / seconds * seconds;
            self.0.entry((span, start, to)).or_default().0 += 1;
            if let Some(from) = from {
                self.0.entry((span, start, from)).or_default().1 += 1;
            }
        }
    }

    /// For a saga that retention removes. The charts still show that it ran.
    pub fn forget(&mut self, state: SagaState) {
        self.0.entry(("ever", 0, state)).or_default().1 += 1;
    }

    pub async fn write(&self, db: &mut Connection) -> Result<()> {
        let rows: Vec<_> = self.0.iter().collect();
        if rows.is_empty() {
            return Ok(());
        }
        // Rows are taken in one order, so that two commits on one shard cannot deadlock.
        sqlx::query!(
            "insert into sagadesk.saga_tallies as tally (span, at, state, shard, entered, exited)
             select span, to_timestamp(start), state, pg_backend_pid() % 4, entered, exited
             from unnest($1::text[], $2::bigint[], $3::text[], $4::bigint[], $5::bigint[])
                 as change (span, start, state, entered, exited)
             on conflict (span, at, state, shard)
             do update set entered = tally.entered + excluded.entered, exited = tally.exited + excluded.exited",
            column(&rows, |((span, ..), _)| *span) as _,
            column(&rows, |((_, start, _), _)| *start) as _,
            column(&rows, |((.., state), _)| *state) as _,
            column(&rows, |(_, (entered, _))| *entered) as _,
            column(&rows, |(_, (_, exited))| *exited) as _,
        )
        .execute(db)
        .await?;
        Ok(())
    }
}

pub async fn prune(db: &mut Connection, now: DateTime) -> Result<()> {
    for (span, before) in SPANS.into_iter().filter_map(|(span, _, reach)| Some((span, now.checked_sub_signed(reach)?)))
    {
        let query = sqlx::query!(
            "delete from sagadesk.saga_tallies where ctid = any(array(
                 select ctid from sagadesk.saga_tallies where span = $1 and at < $2 limit 1000 for update skip locked))",
            span,
            before,
        );
        query.execute(&mut *db).await?;
    }
    Ok(())
}

pub async fn by_state(db: &mut Connection) -> Result<BTreeMap<SagaState, i64>> {
    let rows = sqlx::query!(
        r#"select state as "state: SagaState", sum(entered - exited)::bigint as "sagas!"
           from sagadesk.saga_tallies where span = 'ever' group by state"#
    )
    .fetch_all(db)
    .await?;
    let none = SagaState::ALL.iter().map(|state| (*state, 0));
    Ok(none.chain(rows.into_iter().map(|row| (row.state, row.sagas))).collect())
}

pub struct Entered {
    pub at: DateTime,
    pub state: SagaState,
    pub sagas: i64,
}

/// How many sagas entered each state in each period of `width` since `from`.
pub async fn series(db: &mut Connection, from: DateTime, width: TimeDelta) -> Result<Vec<Entered>> {
    Ok(sqlx::query_as!(
        Entered,
        r#"select date_bin($3 * interval '1 minute', at, $2) as "at!", state as "state: _",
                  sum(entered)::bigint as "sagas!"
           from sagadesk.saga_tallies where span = $1 and at >= $2 group by 1, 2"#,
        if width < TimeDelta::hours(1) { "minute" } else { "hour" },
        from,
        width.num_minutes() as f64,
    )
    .fetch_all(db)
    .await?)
}
