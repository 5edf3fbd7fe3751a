//! The statements that are wrapped around a team's query. Values go in as literals of no stated type, so that
//! Postgres reads each as its column's own type and can use that column's index.

use super::column::Column;
use super::states::{Delivery, State};
use super::{Kind, Query, Source};
use crate::DateTime;
use crate::time::spellings;
use crate::words::listed;
use std::collections::BTreeMap;

const SCOPE_END: char = '\u{1f}';
const MOST_PAYLOAD_BYTES: usize = 16 << 20;
const MOST_VALUE_CHARACTERS: usize = 16 << 10;

/// A row's `id` as text, after its `scope` if it has one.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, sqlx::Type, serde::Serialize, serde::Deserialize)]
#[sqlx(transparent)]
pub struct Key(pub String);

impl Key {
    pub fn scope(&self) -> Option<&str> {
        self.0.split_once(SCOPE_END).map(|(scope, _)| scope)
    }

    pub fn id(&self) -> &str {
        self.0.split_once(SCOPE_END).map_or(&self.0, |(_, id)| id)
    }
}

impl std::fmt::Display for Key {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&self.0.replace(SCOPE_END, " "))
    }
}

/// Which rows to read.
#[derive(Clone, Copy)]
pub enum Rows<'a> {
    /// In the order of their keys.
    After(Option<&'a Key>),
    /// Highest key first.
    Before(Option<&'a Key>),
    With(&'a [Key]),
    /// In no order, which leaves Postgres free to use an index on what is unfinished.
    Open,
    OpenAfter(Option<&'a Key>),
    OpenWith(&'a [Key]),
    /// The open ones, in the order that they were written.
    InTurn,
    /// By time, going on after a row's time and key.
    Since(DateTime, Option<(&'a str, &'a Key)>),
}

/// A query, and the columns that it turned out to have.
pub struct Shape {
    from: String,
    /// With their types.
    columns: BTreeMap<Column, String>,
    digest: String,
    open: Option<String>,
    time_zone: chrono_tz::Tz,
    /// Where times are numbers, how many of them make a second.
    pub per_second: Option<f64>,
}

/// A value as SQL, whatever `standard_conforming_strings` is.
pub fn literal(value: &str) -> String {
    let prefix = if value.contains('\\') { "E" } else { "" };
    format!("{prefix}'{}'", value.replace('\\', "\\\\").replace('\'', "''"))
}

/// The line break ends any comment on the query's last line.
pub fn subquery(query: &Query) -> String {
    format!("({}\n) q", query.sql.trim().trim_end_matches(';'))
}

pub fn columns_named(kind: Kind, names: &[String]) -> Result<Vec<Column>, String> {
    let allowed = || Column::ALL.iter().filter(|column| column.belongs_in(kind));
    let read = |name: &String| {
        let unknown = || format!("`{name}` is not a result column of {kind}. Choose among {}", listed(allowed()));
        allowed().find(|column| column.as_ref() == name).copied().ok_or_else(unknown)
    };
    let columns: Vec<_> = names.iter().map(read).collect::<Result<_, _>>()?;
    let has = |column| columns.contains(&column);
    let has_amount = has(Column::Amount) || has(Column::DecimalAmount);
    match kind {
        _ if !has(Column::Id) => Err("it has no `id` column. Select the row's key `as id`".to_owned()),
        Kind::Payments if !has_amount => Err("it has no `amount` or `decimal_amount` column".to_owned()),
        _ if has_amount && !has(Column::Currency) => {
            Err("it has an amount and no `currency`. If that never varies, add `'EUR' as currency`".to_owned())
        }
        _ => Ok(columns),
    }
}

impl Shape {
    pub fn new(source: &Source, query: &Query, columns: BTreeMap<Column, String>) -> Self {
        // A message's payload stays as it was written, and is too costly to read at every poll.
        let telling = columns.keys().filter(|column| **column != Column::Payload || !query.kind.is_of_messages());
        let telling = Vec::from_iter(telling.map(|column| format!("q.{column}"))).join(", ");
        let digest = format!("hashtextextended(row({telling})::text, {})", source.fingerprint(query));
        // What the team's own relay has given up on is not sent behind their back.
        let is_open =
            |state: &State| state.is_open() && (query.relayed.is_none() || *state == State::Message(Delivery::Pending));
        let open_names = query.states.iter().filter(|(_, state)| is_open(state)).map(|(name, _)| literal(name));
        let open_names = Vec::from_iter(open_names).join(", ");
        let open = match (columns.contains_key(&Column::IsOpen), columns.contains_key(&Column::State)) {
            (true, true) if query.relayed.is_some() => Some(format!("q.is_open and q.state in ({open_names})")),
            (true, _) => Some("q.is_open".to_owned()),
            (_, true) if !open_names.is_empty() => Some(format!("q.state in ({open_names})")),
            (_, true) => common_open_names(query.kind),
            _ => State::implied(query.kind).is_open().then(|| "true".to_owned()),
        };
        Self { from: subquery(query), columns, digest, open, time_zone: source.time_zone, per_second: None }
    }

    pub fn columns(&self) -> impl Iterator<Item = Column> {
        self.columns.keys().copied()
    }

    pub fn has_open_rows(&self) -> bool {
        self.open.is_some()
    }

    pub fn can_find_recent_rows(&self) -> bool {
        self.time_literal(DateTime::UNIX_EPOCH).is_some()
    }

    pub fn learn_unit_of_time(&mut self, time: &str) {
        let count = time.parse().ok().filter(|_| spellings::parse(time, self.time_zone).is_some());
        self.per_second = self.per_second.or(count.map(spellings::per_second));
    }

    fn time_column(&self) -> Option<(Column, &str)> {
        let typed = |column| Some((column, self.columns.get(&column)?.as_str()));
        typed(Column::UpdatedAt).or_else(|| typed(Column::CreatedAt))
    }

    fn time_literal(&self, time: DateTime) -> Option<String> {
        Some(literal(&match self.time_column()?.1 {
            "timestamp with time zone" => time.to_rfc3339(),
            "timestamp without time zone" | "date" => time.with_timezone(&self.time_zone).naive_local().to_string(),
            "integer" | "bigint" | "numeric" | "double precision" => {
                format!("{:.0}", time.timestamp() as f64 * self.per_second?)
            }
            _ => return None,
        }))
    }

    /// Each row's key, digest and time.
    pub fn glance(&self, rows: Rows, most: usize) -> String {
        self.select("", rows, most)
    }

    /// The same, and then every column.
    pub fn whole(&self, rows: Rows, most: usize) -> String {
        let value = |(column, kind): (&Column, &String)| match (column, kind.as_str()) {
            // What is sent must be whole.
            (Column::Payload, "bytea") if matches!(rows, Rows::InTurn) => ", q.payload".to_owned(),
            (Column::Payload, _) if matches!(rows, Rows::InTurn) => ", q.payload::text".to_owned(),
            (Column::Payload, "bytea") => format!(", substr(q.payload, 1, {MOST_PAYLOAD_BYTES})"),
            (Column::Payload, _) => format!(", left(q.payload::text, {MOST_PAYLOAD_BYTES})"),
            (_, "money") => format!(", q.{column}::numeric::text"),
            _ => format!(", left(q.{column}::text, {MOST_VALUE_CHARACTERS})"),
        };
        self.select(&self.columns.iter().map(value).collect::<String>(), rows, most)
    }

    pub fn has_binary_payload(&self) -> bool {
        self.columns.get(&Column::Payload).is_some_and(|kind| kind == "bytea")
    }

    pub fn copy_of(&self, key: &Key) -> String {
        format!("select to_json(q)::text from {} where {}", self.from, self.with_keys(std::slice::from_ref(key)))
    }

    pub fn estimate(&self) -> String {
        format!("explain select from {}", self.from)
    }

    /// A team's statement, for parameters that are bound as text.
    pub fn with_typed_parameters(&self, statement: &str) -> String {
        [("$1", Column::Id), ("$2", Column::Scope)].iter().fold(statement.to_owned(), |statement, (name, column)| {
            let kind = self.columns.get(column).map_or("text", String::as_str);
            statement.replace(name, &format!("({name}::text::{kind})"))
        })
    }

    /// The same for a list of ids.
    pub fn with_typed_list(&self, statement: &str) -> String {
        statement
            .replace("$1", &format!("($1::text[]::{}[])", self.columns.get(&Column::Id).map_or("text", String::as_str)))
    }

    fn has_serial_key(&self) -> bool {
        self.columns.get(&Column::Id).is_some_and(|kind| matches!(kind.as_str(), "integer" | "bigint" | "numeric"))
    }

    pub fn check_for_relay(&self, query: &Query) -> Result<(), &'static str> {
        let has = |column| self.columns.contains_key(&column);
        let names_waiting = query.states.values().any(|state| *state == State::Message(Delivery::Pending));
        Err(match () {
            () if !has(Column::Destination) => {
                "it has no `destination`. If that never varies, add `'NAME' as destination`"
            }
            () if !has(Column::Payload) => "it has no `payload` to send",
            () if has(Column::Scope) => "a relayed query cannot have a `scope`",
            () if has(Column::State) && !names_waiting => "its `states` must say which state is pending",
            () if !has(Column::CreatedAt) && !self.has_serial_key() => {
                "it needs a serial `id` or a `created_at` to order by"
            }
            () => return Ok(()),
        })
    }

    fn select(&self, more: &str, rows: Rows, most: usize) -> String {
        let (key, open) = (self.key_columns(), self.open.as_deref().unwrap_or("false"));
        let time = self.time_column().map_or("null".to_owned(), |(column, _)| format!("q.{column}"));
        let beyond = |sign: &str, last: Option<&Key>| {
            // With `>` alone, Postgres judges a pair by its scope, expects no rows, and sorts them all.
            last.map(key_literals)
                .map_or("true".to_owned(), |last| format!("({key}) {sign}= ({last}) and ({key}) <> ({last})"))
        };
        let choice = match rows {
            Rows::After(last) => format!("{} order by {key}", beyond(">", last)),
            Rows::Before(last) => format!("{} order by {} desc", beyond("<", last), key.replace(',', " desc,")),
            Rows::With(keys) => self.with_keys(keys),
            Rows::Open => open.to_owned(),
            Rows::OpenAfter(last) => format!("{open} and {} order by {key}", beyond(">", last)),
            Rows::OpenWith(keys) => format!("{open} and {}", self.with_keys(keys)),
            Rows::InTurn if self.has_serial_key() => format!("{open} order by {key}"),
            Rows::InTurn => format!("{open} order by q.created_at, {key}"),
            Rows::Since(since, None) => {
                format!("{time} >= {} order by {time}, {key}", self.time_literal(since).unwrap_or("null".to_owned()))
            }
            Rows::Since(_, Some((at, last))) => {
                let (at, last) = (literal(at), key_literals(last));
                format!("{time} >= {at} and ({time}, {key}) > ({at}, {last}) order by {time}, {key}")
            }
        };
        let (from, digest, scope) = (&self.from, &self.digest, format!("::text || chr({}) ||", SCOPE_END as u32));
        let key_text = key.replace(',', &scope);
        format!("select {key_text}::text, {digest}, {time}::text{more} from {from} where {choice} limit {most}")
    }

    fn key_columns(&self) -> &'static str {
        if self.columns.contains_key(&Column::Scope) { "q.scope, q.id" } else { "q.id" }
    }

    /// One list for each scope, since Postgres plans a long list of pairs slowly.
    fn with_keys(&self, keys: &[Key]) -> String {
        let mut by_scope = BTreeMap::<_, Vec<_>>::new();
        keys.iter().for_each(|key| by_scope.entry(key.scope()).or_default().push(literal(key.id())));
        let conditions = by_scope.into_iter().map(|(scope, ids)| {
            let scope = scope.map(|scope| format!("q.scope = {} and ", literal(scope))).unwrap_or_default();
            format!(" or {scope}q.id in ({})", ids.join(", "))
        });
        format!("(false{})", conditions.collect::<String>())
    }
}

fn key_literals(key: &Key) -> String {
    Vec::from_iter(key.scope().into_iter().chain([key.id()]).map(literal)).join(", ")
}

/// With no `states` to go by, no index can help.
fn common_open_names(kind: Kind) -> Option<String> {
    let words = Vec::from_iter(State::open_words(kind).into_iter().map(literal)).join(", ");
    (!words.is_empty()).then(|| format!("translate(lower(q.state::text), '_- ', '') in ({words})"))
}
