//! Runs a source's queries once, to show how their rows are understood.

use super::column::Column;
use super::meaning::Seen;
use super::reader::{Fault, Reader};
use super::{Kind, Query, Rows, Source};
use crate::personal::{Personal, Shown, Sight};
use crate::words;
use std::collections::BTreeSet;

const ROWS_READ: usize = 200;
const ROWS_SHOWN: usize = 3;

#[derive(serde::Serialize)]
#[serde(untagged)]
pub enum Sample {
    /// It is a preset's, and the source does not have its table.
    Absent,
    Broken(Shown),
    Rows {
        read: usize,
        with_order: usize,
        lines: Vec<String>,
        warnings: Vec<Shown>,
    },
}

/// In the order of the queries. The error is why the source cannot be reached.
pub async fn of(source: &Source) -> Result<Vec<Sample>, Shown> {
    let (reader, mut samples) = (Reader::new(source), Vec::new());
    for query in &source.queries {
        samples.push(match sample(&reader, source, query).await {
            Err(fault @ Fault::Unreachable(_)) => return Err(masked(fault)),
            Err(Fault::NoTable(_)) if query.may_be_absent => Sample::Absent,
            sample => sample.unwrap_or_else(|fault| Sample::Broken(masked(fault))),
        });
    }
    Ok(samples)
}

async fn sample(reader: &Reader, source: &Source, query: &Query) -> Result<Sample, Fault> {
    let shape = reader.shape(source, query).await?;
    if let Some(statement) = &query.relayed {
        shape.check_for_relay(query).map_err(|why| Fault::Query(why.to_owned()))?;
        let plan =
            sqlx::query(sqlx::AssertSqlSafe(format!("explain {}", shape.with_typed_list(statement)))).persistent(false);
        plan.bind(Vec::<String>::new()).execute(&mut *reader.begin_writing().await?).await?;
    }
    reader.glance(&shape, Rows::Open, 0).await?;
    let rows = reader.whole(&shape, Rows::Before(None), ROWS_READ).await?.rows;
    let rows = Vec::from_iter(rows.into_iter().map(|row| Seen::of(source, query, row)));

    let mut warnings = Vec::from_iter(rows.iter().filter_map(|row| row.problem.clone()).take(ROWS_SHOWN));
    let names = rows.iter().filter_map(|row| row.their_state.as_deref()).filter(|_| query.kind == Kind::Sagas);
    let unknown = BTreeSet::from_iter(names.filter(|name| query.state_named(name).is_none()));
    if !unknown.is_empty() {
        let names = words::listed(unknown.into_iter().take(20).map(|name| format!("“{name}”")));
        warnings.push(format!(
            "A saga at {names} counts as running, and soon as stuck. If it has ended, say so in `states`."
        ));
    }
    let soon = reader.now().await?.0 + chrono::TimeDelta::minutes(10);
    if rows.iter().any(|row| row.created_at.is_some_and(|at| at > soon)) {
        warnings.push("Some rows were made in the future. Check `time_zone`.".to_owned());
    }
    Ok(Sample::Rows {
        read: rows.len(),
        with_order: rows.iter().filter(|row| row.order_id.is_some()).count(),
        lines: rows.iter().take(ROWS_SHOWN).map(|row| line(query, row)).collect(),
        warnings: warnings.into_iter().map(masked).collect(),
    })
}

fn line(query: &Query, row: &Seen) -> String {
    let state = match (&row.their_state, row.state.name()) {
        (Some(theirs), ours) if theirs != ours && query.kind != Kind::Orders => format!("{theirs} → {ours}"),
        (theirs, ours) => theirs.as_deref().unwrap_or(ours).to_owned(),
    };
    let parts = [
        Some(row.key.to_string()),
        Some(row.order_id.as_ref().map_or("no order id".to_owned(), |order| format!("order {order}"))),
        row.label(Column::Type),
        row.destination().filter(|_| query.relayed.is_some()).map(|name| format!("to {name}")),
        Some(state).filter(|state| !state.is_empty()),
        row.money.map(|money| money.to_string()),
        row.updated_at.or(row.created_at).map(|at| at.format("%F %T UTC").to_string()),
    ];
    Vec::from_iter(parts.into_iter().flatten()).join(" · ")
}

fn masked(text: impl ToString) -> Shown {
    Personal::new(text.to_string()).show(Sight::Masked)
}
