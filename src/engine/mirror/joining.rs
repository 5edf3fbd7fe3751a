//! Joins rows that name no order to one, through the ids that they share with rows that do.

use super::update::{Change, Update};
use crate::Result;
use crate::message::MessageId;
use crate::order::mirrored::{self, Move};
use crate::order::{OrderId, fold};
use crate::saga::Attached;
use crate::source::clues::{self, Clue, Stray};
use crate::source::progress::{self, QueryId};
use crate::source::rows::{self, NO_DIGEST, Tracked};
use crate::source::{Key, Kind};
use std::collections::{HashMap, HashSet};

impl Update<'_> {
    /// Each row that is joined may bring further ids, so it goes on until no more join.
    pub async fn join_to_orders(&mut self, changes: &mut [Change]) -> Result<()> {
        if self.origin.kind != Kind::Orders {
            let named = changes
                .iter()
                .filter_map(|change| Some((change.after.order_id.as_ref()?, self.beginning_of(&change.seen))));
            self.mention(named.collect()).await?;
        }
        // A correlation id may be an order's own.
        let mut order_ids =
            Vec::from_iter(changes.iter().filter_map(|change| Some(fold(change.after.order_id.as_ref()?.as_ref()))));
        order_ids.dedup();
        let (db, query) = (&mut *self.work.db, self.origin.id);
        let keys: HashSet<Key> = changes.iter().map(|change| change.after.key.clone()).collect();
        let mut joined: HashMap<(QueryId, Key), OrderId> = HashMap::new();
        let told = |change: &Change| {
            let order = change.after.order_id.clone();
            Vec::from_iter(
                order
                    .into_iter()
                    .flat_map(|order| change.seen.clues.iter().map(move |clue| (clue.clone(), order.clone()))),
            )
        };
        let mut news: Vec<_> = changes.iter().flat_map(told).collect();
        loop {
            clues::note(db, &Vec::from_iter(news.iter().map(|(clue, order)| (clue, order)))).await?;
            let texts = Vec::from_iter(news.iter().map(|(clue, _)| &clue.text).chain(&order_ids).map(String::as_str));
            let mut strays = clues::strays_with(db, &texts).await?;
            order_ids.clear();
            strays.retain(|stray| {
                !(stray.query == query && keys.contains(&stray.key)
                    || joined.contains_key(&(stray.query, stray.key.clone())))
            });
            let own =
                changes.iter().filter(|change| change.after.order_id.is_none()).flat_map(|change| &change.seen.clues);
            let asked =
                Vec::from_iter(own.chain(strays.iter().flat_map(|stray| &stray.clues)).filter(|clue| clue.can_join()));
            let orders = clues::orders(db, &asked).await?;
            let order_of = |clues: &[Clue]| {
                clues.iter().filter(|clue| clue.can_join()).find_map(|clue| orders.get(&clue.text)).cloned()
            };

            news.clear();
            for change in changes.iter_mut().filter(|change| change.after.order_id.is_none()) {
                change.after.order_id = order_of(&change.seen.clues);
                news.extend(told(change));
            }
            for Stray { query, key, clues } in strays {
                let Some(order) = order_of(&clues) else { continue };
                news.extend(clues.into_iter().map(|clue| (clue, order.clone())));
                joined.insert((query, key), order);
            }
            if news.is_empty() {
                break;
            }
        }
        self.note_joins(changes, joined).await
    }

    async fn note_joins(&mut self, changes: &[Change], mut joined: HashMap<(QueryId, Key), OrderId>) -> Result<()> {
        let (db, query) = (&mut *self.work.db, self.origin.id);
        let strays = changes.iter().filter(|change| change.after.order_id.is_none());
        let clues = strays.flat_map(|change| change.seen.clues.iter().map(|clue| (clue, &change.after.key)));
        clues::note_strays(db, query, &Vec::from_iter(clues)).await?;

        if !joined.is_empty() {
            let ours =
                clues::forget_strays(db, &Vec::from_iter(joined.keys().map(|(query, key)| (*query, key)))).await?;
            joined.retain(|stray, _| ours.contains(stray));
        }
        for Change { before, after, .. } in changes.iter() {
            let has_moved =
                before.as_ref().is_some_and(|before| before.id == after.id && before.order_id != after.order_id);
            joined
                .extend(after.order_id.clone().filter(|_| has_moved).map(|order| ((query, after.key.clone()), order)));
        }
        self.carry_over(joined).await
    }

    async fn carry_over(&mut self, joined: HashMap<(QueryId, Key), OrderId>) -> Result<()> {
        if joined.is_empty() {
            return Ok(());
        }
        let (db, named) = (&mut *self.work.db, Vec::from_iter(joined.keys().map(|(query, key)| (*query, key))));
        let (queries, mut found, mut moves) = (progress::all(db).await?, rows::find(db, &named).await?, Vec::new());
        for row in &mut found {
            let query = queries.iter().find(|query| query.id == row.query);
            let Some((query, to)) = query.zip(joined.get(&(row.query, row.key.clone()))) else { continue };
            match (row.id, query.kind) {
                // It has waited for its order, and is now read again.
                (_, Kind::Payments) => (row.digest, row.is_open) = (NO_DIGEST, true),
                (Some(id), kind) => {
                    let from = timeline_of(row, &query.source, kind);
                    moves.push(Move { id, from, to: to.clone(), is_from_stand_in: row.order_id.is_none() });
                }
                (None, _) => {}
            }
            row.order_id = Some(to.clone());
        }
        rows::write(db, &Vec::from_iter(&found), false).await?;
        clues::forget_strays(db, &named).await?;
        mirrored::carry_over(db, &moves).await?;
        self.origin.desk.live.note(joined.values().map(OrderId::hint));
        self.work.guard_erasures(joined.into_values());
        Ok(())
    }
}

/// Where a row's entries go.
pub fn timeline_of(row: &Tracked, source: &str, kind: Kind) -> OrderId {
    row.order_id.clone().unwrap_or_else(|| match kind {
        Kind::Sagas => Attached::stand_in(source, &row.key.to_string()),
        _ => OrderId::standing_in_for_message(MessageId(row.id.unwrap_or_default())),
    })
}
