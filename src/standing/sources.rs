//! How each source stands: whether what the desk shows of it can be trusted to be current.

use crate::db::Connection;
use crate::engine::mirror::STRIPE_QUERY;
use crate::personal::Sight;
use crate::source::Kind;
use crate::source::progress::{self, Progress};
use crate::source::reader::Fault;
use crate::view::{QueryView, SourceState, SourceView};
use crate::{DateTime, Desk, Result, words};
use chrono::TimeDelta;
use std::time::Duration;

/// Or five polls, if that is longer.
const STALE_AFTER: Duration = Duration::from_secs(15);

/// A Stripe account that gives attached orders their money counts as one.
pub(crate) async fn all(desk: &Desk, db: &mut Connection) -> Result<Vec<SourceView>> {
    let (config, now) = (desk.config.load_full(), desk.clock.now());
    if config.sources.is_empty() {
        return Ok(Vec::new());
    }
    let stored = progress::all(db).await?;
    let query = |source: &str, name: &str, kind, poll_every: Duration| {
        let progress =
            stored.iter().find(|own| (own.source.as_str(), own.name.as_str(), own.kind) == (source, name, kind));
        let stale_after = TimeDelta::from_std(STALE_AFTER.max(poll_every * 5)).unwrap_or(TimeDelta::MAX);
        let is_left_out = progress.is_some_and(|own| own.is_absent && own.problem.is_none());
        (!is_left_out).then(|| query_view(name, kind, progress, now - stale_after))
    };
    let sources = config.sources.values().map(|source| {
        let queries =
            source.queries.iter().filter_map(|own| query(&source.name, &own.name, own.kind, source.poll_every));
        view(&source.name, source.writes, queries.collect(), now)
    });
    let accounts = config.accounts_to_mirror().map(|(name, _)| {
        let queries = Vec::from_iter(query(name, STRIPE_QUERY, Kind::Payments, STALE_AFTER));
        SourceView { not_watched: Vec::new(), ..view(name, false, queries, now) }
    });
    Ok(sources.chain(accounts).collect())
}

fn query_view(name: &str, kind: Kind, progress: Option<&Progress>, stale_before: DateTime) -> QueryView {
    let problem = progress.and_then(|own| own.problem.as_ref()).map(|problem| problem.show(Sight::Masked));
    let state = match progress {
        _ if problem.as_ref().is_some_and(|problem| Fault::is_unreachable(&problem.to_string())) => SourceState::Down,
        _ if problem.is_some() => SourceState::Failing,
        Some(own) if own.is_imported && own.read_at.is_some_and(|at| at > stale_before) => SourceState::Live,
        Some(own) if own.is_imported && own.read_at.is_some() => SourceState::Stale,
        _ => SourceState::Importing,
    };
    let importing = progress.filter(|own| !own.is_imported);
    QueryView {
        name: name.to_owned(),
        kind,
        state,
        read_at: progress.and_then(|own| own.read_at),
        imported_rows: progress.map_or(0, |own| own.imported),
        percent: importing
            .and_then(|own| (100 * own.imported).checked_div(own.expected?))
            .map(|percent| percent.min(99)),
        problem,
        row_problem: progress.and_then(|own| own.row_problem.as_ref()).map(|problem| problem.show(Sight::Masked)),
    }
}

fn view(name: &str, writes: bool, queries: Vec<QueryView>, now: DateTime) -> SourceView {
    let worst = queries.iter().rev().max_by_key(|query| query.state);
    let age = |query: &QueryView| match query.read_at {
        Some(at) => format!("What the desk shows of it is {} old.", words::span(now - at)),
        None => "The desk has read nothing from it yet.".to_owned(),
    };
    let warning = worst.and_then(|query| {
        Some(match query.state {
            SourceState::Live => return None,
            SourceState::Importing => {
                let rows = words::count(queries.iter().map(|query| query.imported_rows).sum(), "row");
                format!("The source {name} is being imported ({rows} so far), so orders may be missing or incomplete.")
            }
            SourceState::Stale => format!("The source {name} is stale. {}", age(query)),
            SourceState::Failing => format!("The query “{}” of the source {name} fails. {}", query.name, age(query)),
            SourceState::Down => format!("The source {name} is down. {}", age(query)),
        })
    });
    let state = worst.map_or(SourceState::Live, |query| query.state);
    let not_watched = Kind::ALL.iter().copied().filter(|kind| !covers(&queries, *kind)).collect();
    SourceView { id: name.to_owned(), state, warning, writes, queries, not_watched }
}

/// Any query of messages can hold dead ones.
pub fn covers(queries: &[QueryView], kind: Kind) -> bool {
    queries.iter().any(|query| query.kind == kind || kind == Kind::DeadLetters && query.kind.is_of_messages())
}
