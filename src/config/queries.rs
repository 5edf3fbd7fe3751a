//! `[sources.*.queries.*]`, laid over those of the source's preset.

use super::ConfigError;
use super::document::Reader;
use super::file::{self, DurationText, Text};
use crate::saga::SagaState;
use crate::source::preset::{self, Preset};
use crate::source::states::State;
use crate::source::{Kind, Query};
use crate::words::listed;
use std::collections::BTreeMap;
use std::time::Duration;
use toml::Spanned;

pub fn read(reader: &mut Reader, key: &Text, source: &file::Source) -> Result<Vec<Query>, ConfigError> {
    let (mut preset, tables) = preset(reader, source)?;
    for name in &source.without {
        let known = listed(preset.queries.keys());
        let unknown = || reader.error(name.span(), format!("the preset has no such query. It has {known}."));
        preset.queries.remove(name.get_ref()).ok_or_else(unknown)?;
    }
    let mut drafts = Vec::new();
    for (name, own) in &source.queries {
        let given = preset.queries.remove(&reader.key(name)?).unwrap_or_default();
        drafts.push((name.clone(), laid_over(own.clone(), given), false));
    }
    drafts.extend(preset.queries.into_iter().map(|(name, query)| (Spanned::new(key.span(), name), query, true)));
    if drafts.is_empty() {
        let remedy = "has no `preset` and no queries. `sagadesk attach URL` writes them.";
        return Err(reader.error(key.span(), format!("`{key}` {remedy}")));
    }

    let stuck_after = reader.duration("stuck_after", &source.stuck_after)?.unwrap_or(super::sagas::DEFAULT_STUCK_AFTER);
    let mut queries = Vec::new();
    for (name, draft, is_presets) in drafts {
        let statement =
            |sql: &Option<String>| sql.as_ref().map(|sql| preset::filled(sql, tables.iter().map(with_schema)));
        let no_sql = || reader.error(name.span(), format!("`{name}` has no `sql`. Add its select."));
        let (sql, kind) = (statement(&draft.sql).ok_or_else(no_sql)?, kind(reader, &name, &draft)?);
        check_keys(reader, &name, kind, &draft)?;
        if draft.relayed.is_some() && !source.writes {
            return Err(reader.error(key.span(), format!("relaying changes the rows of `{key}`. Add `writes = true`.")));
        }
        // What the team says of its own payloads outranks a preset's guess.
        let own_pointers = source.queries.get(name.get_ref().as_str()).and_then(|own| own.order_id.as_ref());
        let pointers =
            own_pointers.or(source.order_id.as_ref()).or(draft.order_id.as_ref()).or(preset.order_id.as_ref());
        let (usual, by_state) = limits(reader, &draft.stuck_after)?;
        queries.push(Query {
            kind,
            sql,
            states: states(reader, kind, &draft)?,
            stuck_after: usual.unwrap_or(stuck_after),
            stuck_after_by_state: by_state,
            when_gone: when_gone(reader, &draft)?,
            order_id: pointers.map_or(Ok(Vec::new()), |written| reader.pointers("order_id", written))?,
            retry: statement(&draft.retry),
            discard: statement(&draft.discard),
            relayed: statement(&draft.relayed),
            when_unchanged: draft.when_unchanged,
            may_be_absent: is_presets && draft.relayed.is_none(),
            name: name.into_inner(),
        });
    }
    // What others refer to comes first.
    queries.sort_by_key(|query| query.kind);
    Ok(queries)
}

/// With where each of its tables is.
fn preset(reader: &Reader, source: &file::Source) -> Result<(file::Preset, BTreeMap<String, String>), ConfigError> {
    let (mut queries, mut tables) = Default::default();
    if let Some(name) = &source.preset {
        let known = || listed(preset::ALL.iter().map(|preset| preset.name));
        let unknown = || reader.error(name.span(), format!("there is no such preset. Choose among {}.", known()));
        let preset = Preset::named(name.get_ref()).ok_or_else(unknown)?;
        let broken = |error: toml::de::Error| reader.error(name.span(), error.message());
        queries = toml::from_str(preset.text).map_err(broken)?;
        let usual = preset.layout().map_err(broken)?.tables.into_iter().map(|(name, table)| (name, table.usual));
        tables = usual.collect::<BTreeMap<_, _>>();
    }
    for (name, place) in &source.tables {
        let message = match tables.is_empty() {
            true => "`tables` belongs to a preset. Name the table in the query instead.".to_owned(),
            false => format!("the preset has no such table. It has {}.", listed(tables.keys())),
        };
        *tables.get_mut(name.get_ref()).ok_or_else(|| reader.error(name.span(), message))? = place.clone();
    }
    Ok((queries, tables))
}

fn with_schema<'a>((name, place): (&'a String, &'a String)) -> (&'a str, &'a str, &'a str) {
    (name, place, place.rsplit_once('.').map_or("public", |(schema, _)| schema))
}

fn laid_over(own: file::Query, preset: file::Query) -> file::Query {
    file::Query {
        sql: own.sql.or(preset.sql),
        kind: own.kind.or(preset.kind),
        states: own.states.or(preset.states),
        stuck_after: own.stuck_after.or(preset.stuck_after),
        when_gone: own.when_gone.or(preset.when_gone),
        order_id: own.order_id.or(preset.order_id),
        retry: own.retry.or(preset.retry),
        discard: own.discard.or(preset.discard),
        relayed: own.relayed.or(preset.relayed),
        when_unchanged: own.when_unchanged.or(preset.when_unchanged),
    }
}

fn kind(reader: &Reader, name: &Text, query: &file::Query) -> Result<Kind, ConfigError> {
    let written = query.kind.as_ref().unwrap_or(name);
    let message = || format!("`{written}` is no kind of query. Set `kind` to one of {}.", listed(Kind::ALL));
    written.get_ref().parse().map_err(|_| reader.error(written.span(), message()))
}

fn check_keys(reader: &Reader, name: &Text, kind: Kind, query: &file::Query) -> Result<(), ConfigError> {
    let keys = [
        ("states", query.states.is_some(), kind != Kind::Orders),
        ("stuck_after", query.stuck_after.is_some(), kind == Kind::Sagas),
        ("when_gone", query.when_gone.is_some(), kind == Kind::Sagas),
        ("retry", query.retry.is_some(), kind == Kind::Sagas || kind.is_of_messages()),
        ("discard", query.discard.is_some(), kind.is_of_messages()),
        ("relayed", query.relayed.is_some(), kind == Kind::Outbox),
    ];
    if let Some((stray, ..)) = keys.iter().find(|(_, is_given, applies)| *is_given && !applies) {
        return Err(reader.error(name.span(), format!("`{stray}` does not apply to {kind}. Remove it.")));
    }
    if query.relayed.as_ref().is_some_and(|statement| !statement.contains("$1")) {
        return Err(reader.error(name.span(), "`relayed` must name its rows. Add `where id = any($1)`."));
    }
    if [&query.retry, &query.discard].into_iter().flatten().any(|statement| !statement.contains("$1")) {
        return Err(reader.error(name.span(), "a statement must name its row. Add `where id = $1`."));
    }
    Ok(())
}

fn states(reader: &Reader, kind: Kind, query: &file::Query) -> Result<BTreeMap<String, State>, ConfigError> {
    let all = State::all(kind);
    let read = |(theirs, ours): (&String, &Text)| {
        let state = all.iter().find(|state| state.name() == ours.get_ref());
        let message =
            || format!("“{ours}” is not a state of {kind}. Choose among {}.", listed(all.iter().map(State::name)));
        Ok((theirs.clone(), *state.ok_or_else(|| reader.error(ours.span(), message()))?))
    };
    query.states.iter().flatten().map(read).collect()
}

fn when_gone(reader: &Reader, query: &file::Query) -> Result<Option<SagaState>, ConfigError> {
    let read = |written: &Text| {
        let state = written.get_ref().parse().ok().filter(|state: &SagaState| state.has_ended());
        state.ok_or_else(|| reader.error(written.span(), "this is no end. Write \"completed\" or \"compensated\"."))
    };
    query.when_gone.as_ref().map(read).transpose()
}

/// For every state, or for those named.
type Limits = (Option<Duration>, BTreeMap<String, Duration>);

fn limits(reader: &mut Reader, written: &Option<DurationText>) -> Result<Limits, ConfigError> {
    let Some((table, at)) = written.as_ref().and_then(|all| Some((all.get_ref().as_table()?, all.span()))) else {
        return Ok((reader.duration("stuck_after", written)?, BTreeMap::new()));
    };
    let mut by_state = BTreeMap::new();
    for (state, value) in table {
        let limit = reader.duration("stuck_after", &Some(Spanned::new(at.clone(), value.clone())))?;
        by_state.extend(limit.map(|limit| (state.clone(), limit)));
    }
    Ok((None, by_state))
}
