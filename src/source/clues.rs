//! Ids by which a row that names no order can be joined to one.

use super::Key;
use super::progress::QueryId;
use crate::Result;
use crate::db::{Connection, column, digest};
use crate::message::MessageId;
use crate::order::{OrderId, fold};
use std::collections::{HashMap, HashSet};

const MOST_CLUE_BYTES: usize = 400;

text_enum! {
    pub enum ClueKind {
        MessageId,
        CorrelationId,
        /// Only for search: one trace can touch many orders before a second is seen.
        TraceId,
        /// Only for search.
        OrderNumber,
        /// Ties a refund to its charge.
        Charge,
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Clue {
    pub kind: ClueKind,
    /// As it is searched for.
    pub text: String,
}

impl Clue {
    /// `None` for the placeholders that unrelated rows share.
    pub fn new(kind: ClueKind, text: &str) -> Option<Self> {
        let text = fold(text);
        let is_placeholder = matches!(text.trim_matches(['0', '-']), "" | "null" | "none" | "undefined" | "unknown");
        (!is_placeholder && text.len() <= MOST_CLUE_BYTES).then_some(Self { kind, text })
    }

    /// Other sources count from one too, so a short number joins only within its own, and is kept twice.
    pub fn with_scope(self, source: &str) -> impl Iterator<Item = Self> {
        let scoped = (self.is_serial() && self.kind != ClueKind::OrderNumber)
            .then(|| Self { text: format!("\u{1}{source} #{}", self.text), ..self });
        scoped.into_iter().chain([self])
    }

    fn is_serial(&self) -> bool {
        self.text.parse::<u32>().is_ok()
    }

    pub fn can_join(&self) -> bool {
        !matches!(self.kind, ClueKind::TraceId | ClueKind::OrderNumber) && !self.is_serial()
    }

    /// The control character keeps it from being searched for.
    pub fn of_charge(source: &str, charge: &str) -> Self {
        Self { kind: ClueKind::Charge, text: format!("\u{1}{source} {}", crate::words::shortened(charge, 200)) }
    }
}

pub async fn note(db: &mut Connection, clues: &[(&Clue, &OrderId)]) -> Result<()> {
    if clues.is_empty() {
        return Ok(());
    }
    sqlx::query!(
        "insert into sagadesk.order_clues (digest, kind, order_id)
         select * from unnest($1::bigint[], $2::text[], $3::text[]) order by 1 on conflict do nothing",
        column(clues, |(clue, _)| digest(&clue.text)) as _,
        column(clues, |(clue, _)| clue.kind) as _,
        column(clues, |(_, order)| *order) as _,
    )
    .execute(db)
    .await?;
    Ok(())
}

/// The order that each clue points to, where that is one order. By convention a correlation id may be an order's own.
pub async fn orders(db: &mut Connection, clues: &[&Clue]) -> Result<HashMap<String, OrderId>> {
    if clues.is_empty() {
        return Ok(HashMap::new());
    }
    let rows = sqlx::query!(
        r#"select asked.clue as "clue!", min(order_id) as "order_id!: OrderId"
           from unnest($1::text[], $2::boolean[], $3::bigint[]) as asked (clue, may_be_an_order, digest), lateral (
               (select order_id from sagadesk.order_clues where digest = asked.digest limit 2)
               union all
               (select id from sagadesk.orders where may_be_an_order and folded_id = asked.clue limit 2)) found
           group by 1 having count(distinct order_id) = 1"#,
        column(clues, |clue| &clue.text) as _,
        column(clues, |clue| clue.kind == ClueKind::CorrelationId) as _,
        column(clues, |clue| digest(&clue.text)) as _,
    )
    .fetch_all(db)
    .await?;
    Ok(rows.into_iter().map(|row| (row.clue, row.order_id)).collect())
}

pub async fn note_strays(db: &mut Connection, query: QueryId, clues: &[(&Clue, &Key)]) -> Result<()> {
    if clues.is_empty() {
        return Ok(());
    }
    sqlx::query!(
        "insert into sagadesk.stray_clues (clue, kind, key, query_id)
         select *, $4 from unnest($1::text[], $2::text[], $3::text[]) on conflict do nothing",
        column(clues, |(clue, _)| &clue.text) as _,
        column(clues, |(clue, _)| clue.kind) as _,
        column(clues, |(_, key)| *key) as _,
        query as _,
    )
    .execute(db)
    .await?;
    Ok(())
}

pub struct Stray {
    pub query: QueryId,
    pub key: Key,
    pub clues: Vec<Clue>,
}

/// The rows with no order that have one of these clues, each with all of its own.
pub async fn strays_with(db: &mut Connection, clues: &[&str]) -> Result<Vec<Stray>> {
    let rows = sqlx::query!(
        r#"select query_id as "query: QueryId", key as "key: Key", kind as "kind: ClueKind", clue
           from sagadesk.stray_clues
           where exists (select from sagadesk.stray_clues) and (query_id, key) in (
               select query_id, key from sagadesk.stray_clues where clue = any($1))
           order by query_id, key, kind desc"#,
        clues as _,
    )
    .fetch_all(db)
    .await?;
    let strays = rows.chunk_by(|one, next| (one.query, &one.key) == (next.query, &next.key)).map(|rows| {
        let clues = rows.iter().map(|row| Clue { kind: row.kind, text: row.clue.clone() }).collect();
        Stray { query: rows[0].query, key: rows[0].key.clone(), clues }
    });
    Ok(strays.collect())
}

/// Gives those that were still strays, which another shard may have joined meanwhile.
pub async fn forget_strays(db: &mut Connection, rows: &[(QueryId, &Key)]) -> Result<HashSet<(QueryId, Key)>> {
    let forgotten = sqlx::query!(
        r#"delete from sagadesk.stray_clues where (query_id, key) in (select * from unnest($1::integer[], $2::text[]))
           returning query_id as "query: QueryId", key as "key: Key""#,
        column(rows, |(query, _)| *query) as _,
        column(rows, |(_, key)| *key) as _,
    )
    .fetch_all(db)
    .await?;
    Ok(forgotten.into_iter().map(|row| (row.query, row.key)).collect())
}

/// Of the rows that carry this MessageId, the one most worth opening: a dead letter, or else the latest.
pub async fn message_known_as(db: &mut Connection, name: &str) -> Result<Option<MessageId>> {
    if crate::problem::check_line("id", name, MOST_CLUE_BYTES).is_err() {
        return Ok(None);
    }
    Ok(sqlx::query_scalar!(
        r#"select id as "id: MessageId" from sagadesk.messages
           where lower(their_id) = $1 and id = any(array(
               select message_id from sagadesk.timeline
               where order_id = any(array(select order_id from sagadesk.order_clues where digest = $2 limit 10))
               union all
               select id from sagadesk.source_rows
               where (query_id, key) in (select query_id, key from sagadesk.stray_clues where clue = $1 limit 100)))
           order by exists (select from sagadesk.dead_letters where message_id = id and state = 'open') desc, id desc
           limit 1"#,
        fold(name),
        digest(fold(name)),
    )
    .fetch_optional(db)
    .await?)
}
