//! The survey's steps, from a catalog to sources whose queries have been tried.

use super::database::{Database, Facts, complaint};
use super::draft::{Origin, Query, Source};
use super::guess::{self, Surroundings};
use super::link::{self, Linker};
use super::naming::plain;
use super::relation::Relation;
use super::table::Table;
use super::{Failure, advice, classify, framework, sample, time_zone};
use crate::source::Kind;
use std::cmp::Reverse;

const TRIED_ROWS: usize = 5;

/// The tables that are no framework's and hold something that the desk shows, in the order of their kinds.
pub fn home_made(tables: &[Table]) -> Result<Vec<(Kind, &Table)>, Failure> {
    let frameworks = framework::recognise(tables)?;
    let own = tables.iter().filter(|table| !frameworks.iter().any(|framework| framework.owns(table)));
    let mut found: Vec<_> = own.filter_map(|table| Some((classify::kind(table)?, table))).collect();
    // Of several tables of orders, the one with the plainest name, and then the one most referred to.
    found.sort_by_key(|(kind, table)| {
        let referrers =
            tables.iter().flat_map(|other| &other.references).filter(|reference| reference.table == table.sql);
        (*kind, table.noun != "order", Reverse(referrers.count()))
    });
    Ok(found)
}

/// The tables that sound as if they should be shown, and were not understood.
pub fn passed_over(tables: &[Table]) -> Result<Vec<&Table>, Failure> {
    let frameworks = framework::recognise(tables)?;
    let own = tables.iter().filter(|table| !frameworks.iter().any(|framework| framework.owns(table)));
    Ok(own.filter(|table| classify::kind(table).is_none() && classify::sounds_relevant(table)).collect())
}

/// Samples the home-made tables, and those that name their states.
pub async fn sample_tables(database: &mut Database, tables: &mut [Table]) -> Result<(), Failure> {
    let mut wanted = Vec::new();
    for (_, table) in home_made(tables)? {
        let state = classify::state(table).map(|state| &state.name);
        let lookups = Relation::declared(table, tables).filter(|relation| Some(&relation.column.name) == state);
        wanted.extend(lookups.map(|relation| relation.parent).chain([table]).map(|table| table.sql.clone()));
    }
    for table in tables.iter_mut().filter(|table| table.is_readable && wanted.contains(&table.sql)) {
        // What stops a sample will stop the query's trial too, which reports it.
        sample::take(database, table).await.or_else(|error| complaint(error).map(drop))?;
    }
    Ok(())
}

/// Each framework has a source of its own, with its sagas. The first source has the home-made tables too.
pub async fn sources<'a>(
    database: &mut Database,
    facts: &Facts,
    tables: &'a [Table],
    name: &str,
) -> Result<Vec<Source<'a>>, Failure> {
    let mut sources: Vec<_> = framework::recognise(tables)?.iter().map(|framework| framework.source()).collect();
    let mut results = Vec::new();
    for query in sources.iter().flat_map(|source| &source.queries) {
        results.push(sample_query(database, query).await?);
    }
    let home_made = home_made(tables)?;
    let (orders, others): (Vec<_>, Vec<_>) = home_made.into_iter().partition(|(kind, _)| *kind == Kind::Orders);
    let linked: Vec<_> = others.iter().map(|(_, table)| *table).chain(results.iter().flatten()).collect();
    let linker = Linker::new(database, orders.first().map(|(_, table)| *table), &linked).await?;
    for (query, result) in sources.iter_mut().flat_map(|source| &mut source.queries).zip(&results) {
        if let Some(result) = result {
            link_preset(query, result, &linker);
        }
    }
    let around = Surroundings { tables, linker };
    let mut guesses: Vec<_> =
        orders.iter().take(1).chain(&others).map(|(kind, table)| guess::query(*kind, table, &around)).collect();
    for (_, rival) in orders.iter().skip(1) {
        guesses[0].doubts.push(format!("{} may hold orders too, and is left out.", rival.sql));
    }
    let has_sagas =
        guesses.iter().chain(sources.iter().flat_map(|source| &source.queries)).any(|own| own.kind == Kind::Sagas);
    if !has_sagas && orders.first().is_some_and(|(_, table)| classify::state(table).is_some()) {
        let advice = "No table of sagas was found, so no order will show as stuck. docs/attach.md says how to watch this table's states.";
        guesses[0].findings.push(advice.to_owned());
    }
    if sources.is_empty() && !guesses.is_empty() {
        sources.push(Source::default());
    }
    for guess in guesses {
        let preset = classify::preset_of_saga(guess.tables[0]);
        let beside = sources.iter().position(|source| source.preset.as_ref().map(|(name, _)| *name) == preset);
        add_named(&mut sources[beside.unwrap_or(0)], guess);
    }
    for position in 0..sources.len() {
        let preset = sources[position].preset.as_ref().filter(|_| position > 0);
        let wished = preset.map_or_else(|| name.to_owned(), |(preset, _)| format!("{name}_{}", plain(preset)));
        sources[position].name = unused(wished, |name| sources.iter().any(|source| source.name == name));
        link::lend_pointers(&mut sources[position].queries);
        try_out(database, facts, &mut sources[position]).await?;
    }
    Ok(sources)
}

/// The rows of a preset's query, as a table.
async fn sample_query(database: &mut Database, query: &Query<'_>) -> sqlx::Result<Option<Table>> {
    let sampled = async {
        let mut result = database.describe(&query.sql).await?;
        sample::take(database, &mut result).await.map(|()| result)
    };
    sampled.await.map(Some).or_else(|error| complaint(error).map(|_| None))
}

/// A query with no payload finds its orders through message and correlation ids.
fn link_preset(query: &mut Query, result: &Table, linker: &Linker) {
    if result.column("payload").is_some()
        && let Some(order_id) = linker.link(result, query.kind, query.origin).apply(query)
    {
        query.sql = format!("select q.*, {order_id} as order_id from {}", result.sql);
        query.origin = Origin::Adapted;
    }
}

/// A name that the preset uses would replace its query.
fn add_named<'a>(source: &mut Source<'a>, mut query: Query<'a>) {
    let is_taken =
        |name: &str| source.queries.iter().map(|query| &query.name).chain(&source.absent).any(|taken| taken == name);
    let (of_kind, of_table) = (query.kind.to_string(), plain(&query.tables[0].name));
    let is_of_refunds = query.tables[0].noun.ends_with("refund");
    query.name = unused(if is_taken(&of_kind) || is_of_refunds { of_table } else { of_kind }, is_taken);
    source.queries.push(query);
}

fn unused(wished: String, is_taken: impl Fn(&str) -> bool) -> String {
    let numbered = (2..).map(|number| format!("{wished}_{number}"));
    std::iter::once(wished.clone()).chain(numbered).find(|name| !is_taken(name)).unwrap_or_default()
}

/// Runs each query, so that what is printed is known to work.
async fn try_out(database: &mut Database, facts: &Facts, source: &mut Source<'_>) -> sqlx::Result<()> {
    let mut needs_zone = false;
    for query in &mut source.queries {
        let needed = if query.origin == Origin::Guess { &query.tables[..1] } else { &query.tables[..] };
        let grants = advice::grants(needed.iter().copied().filter(|table| !table.is_readable), &facts.role_sql);
        if !grants.is_empty() {
            query.obstacle = Some(format!("This user may not read it. It needs: {}", grants.join(" ")));
        }
        if query.tables[0].hides_rows {
            query.doubts.push("Row-level security may hide some of its rows from this user.".to_owned());
        }
        if query.obstacle.is_some() {
            continue;
        }
        let tried = async {
            let result = database.describe(&query.sql).await?;
            needs_zone |= result.columns.iter().any(|column| column.type_name == "timestamp");
            database.rows(&format!("select q::text from {} limit {TRIED_ROWS}", result.sql)).await
        };
        match tried.await.err().map(complaint).transpose()? {
            Some(slow) if slow.is_slow => query.doubts.push(format!("It could not be tried: {}.", slow.message)),
            Some(failed) => query.obstacle = Some(format!("Postgres refuses it: {}.", failed.message)),
            None => {}
        }
    }
    if needs_zone {
        source.time_zone = Some(time_zone::infer(database, facts, source).await?);
    }
    Ok(())
}
