//! Finds orders by whatever id a person has to hand.

use super::Snapshot;
use crate::access::{Caller, Permission};
use crate::listing::{Filter, Page};
use crate::message::{MessageId, is_traceparent};
use crate::order::{OrderId, fold};
use crate::problem::check_line;
use crate::view::{Hit, Matched, Sought};
use crate::{Desk, Result};
use std::collections::HashSet;
use uuid::Uuid;

/// For each kind of match.
const MOST_HITS: i64 = 200;

/// Parts of order ids are tried only when nothing matches whole.
pub async fn search(desk: &Desk, caller: &Caller, sought: &Sought, filter: &Filter) -> Result<Page<Hit>> {
    if sought.day.is_some() || sought.total.is_some() || sought.card.is_some() {
        return super::purchases::purchases(desk, caller, sought, filter).await;
    }
    let typed = sought.q.as_deref().unwrap_or_default();
    let mut at = Snapshot::by_key(desk, caller, Permission::Read).await?;
    let text = fold(typed);
    if text.is_empty() {
        return Ok(Page { items: Vec::new(), next: None });
    }
    check_line("q", &text, 1000)?;
    let mut found = at.whole_matches(&text).await?;
    let tidy = tidied(&text);
    if found.is_empty() && tidy != text {
        found = at.whole_matches(&tidy).await?;
    }
    let mut parts = vec![text.as_str(), &tidy, text.rsplit(' ').next().unwrap_or_default()];
    parts.dedup();
    for part in parts.into_iter().filter(|part| !part.is_empty()) {
        if found.is_empty() {
            found = at.partial_matches(part).await?;
        }
    }
    // Among ids that differ only in case or a `#`, the one that was typed wins.
    if found.iter().any(|found| found.order_id.as_ref() == typed.trim()) {
        found.retain(|found| found.matched != Matched::OrderId || found.order_id.as_ref() == typed.trim());
    }
    found.sort_by_key(|found| found.matched);
    let (mut seen, only) = (HashSet::new(), filter.order_id()?);
    found.retain(|found| {
        only.as_ref().is_none_or(|only| *only == found.order_id) && seen.insert(found.order_id.clone())
    });

    let Page { items, next } = filter.page_of_all(found)?;
    let orders = at.order_views(&Vec::from_iter(items.iter().map(|found| found.order_id.clone()))).await?;
    let hits = orders.into_iter().filter_map(|order| {
        let Found { matched, message_id, .. } = items.iter().find(|found| found.order_id == order.id)?;
        Some(Hit { order, matched: *matched, message_id: *message_id })
    });
    Ok(Page { items: hits.collect(), next })
}

/// An email without what was copied along with it, or an id without the spaces that it was read out with.
fn tidied(text: &str) -> String {
    match text.split([' ', '<', '>', ':', ',', ';', '(', ')', '"']).find(|word| word.contains('@')) {
        Some(email) => email.trim_end_matches('.').to_owned(),
        None => text.replace(' ', ""),
    }
}

struct Found {
    order_id: OrderId,
    matched: Matched,
    message_id: Option<MessageId>,
}

impl Snapshot<'_> {
    async fn whole_matches(&mut self, text: &str) -> Result<Vec<Found>> {
        let id =
            Uuid::parse_str(crate::message::trace_id_in(text).filter(|_| is_traceparent(text)).unwrap_or(text)).ok();
        Ok(sqlx::query_as!(
            Found,
            r#"select order_id as "order_id!: _", matched as "matched!: _", message_id as "message_id: _" from (
                   (select id, 'order_id', null::uuid from sagadesk.orders where folded_id = $1 limit $4)
                   union all
                   (select order_id, 'message_id', id from sagadesk.messages where id = $2 and order_id is not null)
                   union all
                   (select order_id, 'saga_id', null from sagadesk.sagas where id = $2)
                   union all
                   (select order_id, 'trace_id', null from sagadesk.sagas
                    where substr(traceparent, 4, 32) = $3 and traceparent is not null limit $4)
                   union all
                   (select order_id, 'payment_reference', null from sagadesk.payments
                    where lower(reference) = $1 and reference is not null or lower(alias) = $1 and alias is not null
                    limit $4)
                   union all
                   (select order_id, 'payment_reference', null from sagadesk.payments where id = $2)
                   union all
                   (select order_id, kind, null from sagadesk.order_clues where digest = $5 limit $4)
                   union all
                   (select id, 'email', null from sagadesk.orders where email = $1 order by placed_at desc limit $4)
                   union all
                   (select id, 'customer_id', null from sagadesk.orders
                    where lower(customer_id) = $1 and customer_id is not null order by placed_at desc limit $4)
               ) found (order_id, matched, message_id)"#,
            text,
            id,
            id.map(|id| id.simple().to_string()),
            MOST_HITS,
            crate::db::digest(text),
        )
        .fetch_all(&mut *self.db)
        .await?)
    }

    /// Ranges rather than `like`, so that `%` and `_` in the text are only text.
    async fn partial_matches(&mut self, text: &str) -> Result<Vec<Found>> {
        Ok(sqlx::query_as!(
            Found,
            r#"select id as "order_id!: _", 'part_of_order_id' as "matched!: _", null::uuid as "message_id: _" from (
                   (select id from sagadesk.orders
                    where reverse(folded_id) between reverse($1) and reverse($1) || chr(1114111)
                    order by reverse(folded_id) limit $2)
                   union all
                   (select id from sagadesk.orders where folded_id between $1 and $1 || chr(1114111)
                    order by folded_id desc limit $2)
               ) found"#,
            text,
            MOST_HITS,
        )
        .fetch_all(&mut *self.db)
        .await?)
    }
}
