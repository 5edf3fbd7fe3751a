use super::{ColumnQuestion, Report, Run, RunId, RunSource, RunState};
use crate::db::{Connection, from_json, to_json};
use crate::listing::{self, Filter, Page};
use crate::personal::{Personal, Sight};
use crate::statement::Columns;
use crate::{DateTime, Problem, Result};
use chrono::TimeDelta;

/// A run that has been silent for this long has lost its instance.
const LONGEST_SILENCE: TimeDelta = TimeDelta::minutes(1);
/// A file that nobody has picked columns for is dropped, since it may hold personal data.
const LONGEST_WAIT_FOR_COLUMNS: TimeDelta = TimeDelta::days(1);
const WAIT_AFTER_FAILURE: TimeDelta = TimeDelta::minutes(15);

#[derive(Clone)]
pub struct NewRun {
    pub provider: String,
    pub source: RunSource,
    pub file_name: Option<String>,
    pub from: Option<DateTime>,
    pub to: Option<DateTime>,
    pub by: Option<String>,
}

pub async fn insert(db: &mut Connection, new: &NewRun, now: DateTime) -> Result<RunId> {
    Ok(sqlx::query_scalar!(
        r#"insert into sagadesk.reconciliations
               (provider, source, file_name, period_from, period_to, started_by, state, started_at, seen_at)
           values ($1, $2, $3, $4, $5, $6, 'running', $7, $7) returning id as "id: RunId""#,
        new.provider,
        new.source as _,
        new.file_name,
        new.from,
        new.to,
        new.by,
        now,
    )
    .fetch_one(db)
    .await?)
}

/// Holds off the other instances until the commit. `None` if it is not due, and else when the last good run began.
pub async fn claim_schedule(
    db: &mut Connection,
    provider: &str,
    every: TimeDelta,
    now: DateTime,
) -> Result<Option<Option<DateTime>>> {
    sqlx::query!("select from pg_advisory_xact_lock(hashtext('sagadesk.schedule'), hashtext($1))", provider)
        .execute(&mut *db)
        .await?;
    let row = sqlx::query!(
        r#"select not exists (
                      select from sagadesk.reconciliations
                      where provider = $1 and source = 'schedule' and started_at > $2
                        and (state <> 'failed' or started_at > $3)
                  ) as "is_due!",
                  (select max(started_at) from sagadesk.reconciliations
                   where provider = $1 and source = 'schedule' and state = 'done') as last_good"#,
        provider,
        now - every,
        now - WAIT_AFTER_FAILURE,
    );
    let row = row.fetch_one(db).await?;
    Ok(row.is_due.then_some(row.last_good))
}

pub async fn note_progress(db: &mut Connection, id: RunId, percent: i16, now: DateTime) -> Result<()> {
    let update = sqlx::query!(
        "update sagadesk.reconciliations set percent = $2, seen_at = $3 where id = $1 and state = 'running'",
        id as _,
        percent,
        now,
    );
    update.execute(db).await?;
    Ok(())
}

pub enum Ending {
    Done(Report),
    /// With what was wrong with the columns, if some were tried.
    NeedsColumns(ColumnQuestion, Option<String>),
    Failed(String),
}

pub async fn end(db: &mut Connection, id: RunId, ending: &Ending, now: DateTime) -> Result<()> {
    let (state, report, question, problem) = match ending {
        Ending::Done(report) => (RunState::Done, Some(to_json(report)?), None, None),
        Ending::NeedsColumns(question, problem) => {
            (RunState::NeedsColumns, None, Some(to_json(question)?), problem.as_ref())
        }
        Ending::Failed(problem) => (RunState::Failed, None, None, Some(problem)),
    };
    sqlx::query!(
        "with dropped as (delete from sagadesk.statement_parts where run_id = $1 and $2 <> 'needs_columns')
         update sagadesk.reconciliations
         set state = $2, report = $3::text::jsonb, question = $4::text::jsonb, problem = $5, seen_at = $6,
             percent = case when $2 = 'done' then 100 else 0 end
         where id = $1",
        id as _,
        state as _,
        report,
        question,
        problem.map(|problem| problem.replace('\0', "")),
        now,
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Says whether it was waiting for columns.
pub async fn resume(db: &mut Connection, id: RunId, now: DateTime) -> Result<bool> {
    let update = sqlx::query!(
        "update sagadesk.reconciliations set state = 'running', question = null, problem = null, seen_at = $2
         where id = $1 and state = 'needs_columns'",
        id as _,
        now,
    );
    Ok(update.execute(db).await?.rows_affected() == 1)
}

pub async fn end_abandoned(db: &mut Connection, now: DateTime) -> Result<()> {
    let abandoned = sqlx::query!(
        r#"select id as "id: RunId", state as "state: RunState" from sagadesk.reconciliations
           where state = 'running' and seen_at < $1 or state = 'needs_columns' and seen_at < $2
           for update skip locked"#,
        now - LONGEST_SILENCE,
        now - LONGEST_WAIT_FOR_COLUMNS,
    );
    for run in abandoned.fetch_all(&mut *db).await? {
        let why = match run.state {
            RunState::Running => "The instance that ran it stopped. Run it again.",
            _ => "Nobody picked its columns within a day, so the file was dropped. Upload it again.",
        };
        end(db, run.id, &Ending::Failed(why.to_owned()), now).await?;
    }
    Ok(())
}

/// Newest first.
pub async fn list(db: &mut Connection, only: Option<RunId>, filter: &Filter) -> Result<Page<Run>> {
    let rows = sqlx::query!(
        r#"select id as "id: RunId", provider, source as "source: RunSource", file_name, period_from, period_to,
                  state as "state: RunState", percent, started_at, started_by, seen_at, question::text, report::text,
                  problem as "problem: Personal"
           from sagadesk.reconciliations
           where ($1::bigint is null or id = $1) and ($2::text is null or state = $2)
             and ($3::bigint is null or id < $3)
           order by id desc limit $4"#,
        only as _,
        listing::one_of("state", &filter.state, RunState::ALL)? as _,
        filter.after::<RunId>()? as _,
        filter.rows()?,
    );
    let runs = rows.fetch_all(db).await?.into_iter().map(|row| {
        Ok(Run {
            id: row.id,
            provider: row.provider,
            source: row.source,
            file_name: row.file_name,
            from: row.period_from,
            to: row.period_to,
            state: row.state,
            percent: row.percent,
            started_at: row.started_at,
            started_by: row.started_by,
            ended_at: matches!(row.state, RunState::Done | RunState::Failed).then_some(row.seen_at),
            question: row.question.as_deref().map(from_json).transpose()?,
            report: row.report.as_deref().map(from_json).transpose()?,
            problem: row.problem.map(|problem| problem.show(Sight::Masked)),
        })
    });
    filter.page(runs.collect::<Result<_>>()?, |run| run.id)
}

pub async fn get(db: &mut Connection, id: RunId) -> Result<Run> {
    list(db, Some(id), &Filter::default()).await?.items.pop().ok_or_else(|| Problem::not_found("reconciliation", id))
}

pub async fn keep_part(db: &mut Connection, id: RunId, part: i32, bytes: &[u8]) -> Result<()> {
    let insert = sqlx::query!(
        "insert into sagadesk.statement_parts (run_id, part, bytes) values ($1, $2, $3) on conflict do nothing",
        id as _,
        part,
        bytes
    );
    insert.execute(db).await?;
    Ok(())
}

pub async fn part(db: &mut Connection, id: RunId, part: i32) -> Result<Option<Vec<u8>>> {
    let query = sqlx::query_scalar!(
        "select bytes from sagadesk.statement_parts where run_id = $1 and part = $2",
        id as _,
        part
    );
    Ok(query.fetch_optional(db).await?)
}

pub async fn remember_columns(db: &mut Connection, provider: &str, fingerprint: &str, columns: &Columns) -> Result<()> {
    sqlx::query!(
        "insert into sagadesk.statement_layouts (provider, fingerprint, columns) values ($1, $2, $3::text::jsonb)
         on conflict (provider, fingerprint) do update set columns = excluded.columns",
        provider,
        fingerprint,
        to_json(columns)?,
    )
    .execute(db)
    .await?;
    Ok(())
}

pub async fn remembered_columns(db: &mut Connection, provider: &str, fingerprint: &str) -> Result<Option<Columns>> {
    let query = sqlx::query_scalar!(
        r#"select columns::text as "columns!" from sagadesk.statement_layouts
           where provider = $1 and fingerprint = $2"#,
        provider,
        fingerprint,
    );
    query.fetch_optional(db).await?.as_deref().map(from_json).transpose()
}
