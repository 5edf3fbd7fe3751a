//! The rows of a `payments` query. Each charge gets a ledger, and each refund goes to its charge's.

use super::update::{Change, Update};
use crate::Result;
use crate::engine::ledgers::books::Books;
use crate::engine::ledgers::placing::{Placed, is_ours};
use crate::engine::work::Occasion;
use crate::order::OrderId;
use crate::payment::Particulars;
use crate::saga::rules::{Input, Listed};
use crate::source::Source;
use crate::source::column::Column;
use crate::source::rows::Tracked;
use crate::source::states::State;
use crate::timeline::{Event, Mirrored, Turn};

impl Update<'_> {
    pub async fn take_payments(&mut self, source: &Source, changes: &mut [Change]) -> Result<()> {
        let orders = Vec::from_iter(changes.iter().filter_map(|change| change.after.order_id.clone()));
        let references = Vec::from_iter(changes.iter().filter_map(|change| change.seen.label(Column::Reference)));
        let mut books = Books::open(&mut self.work, &source.provider, &orders, &references).await?;
        changes.sort_by_key(|change| (change.seen.is_refund, change.seen.created_at));
        for change in changes {
            let placed = match change.after.order_id.clone() {
                Some(order) if change.seen.order_id.as_ref().is_some_and(|named| *named != order) => {
                    Err("it has moved to another order, and money on an order's record stays there")
                }
                Some(order) => self.place(&mut books, &order, change).await?,
                None if change.seen.is_refund => Err("it is a refund, and neither it nor its `charge` gives one order"),
                None => Ok(()),
            };
            if let Err(why) = placed {
                self.problem.get_or_insert(format!("Row {}: {why}.", change.after.key));
                change.after.leave_unplaced();
            }
            // One with no order is read again when a clue gives it one.
            change.after.is_open &= change.after.order_id.is_some();
        }
        books.store_new(&mut self.work).await
    }

    async fn place(&mut self, books: &mut Books, order: &OrderId, change: &Change) -> Result<Placed> {
        let Some(listed) = self.listed(change) else { return Ok(Err("it cannot be read as a charge or a refund")) };
        let (their_state, at) = (change.seen.their_state.clone(), self.time_of(change));
        let event = Mirrored { their_state, at, ..self.event(&change.after) };
        books.place(&mut self.work, order, listed, change.seen.label(Column::Charge), event).await
    }

    /// What was last seen of them stays on record.
    pub async fn lose_payments(&mut self, rows: &[Tracked]) -> Result<()> {
        let orders = Vec::from_iter(rows.iter().filter_map(|row| row.order_id.clone()));
        for id in self.work.lock_orders(&orders).await? {
            let saga = &self.work.loaded.saga(id)?.saga;
            let key = saga
                .ledger()
                .filter(|ledger| is_ours(&self.work, ledger, self.origin.source))
                .and_then(|ledger| ledger.their_key.as_ref());
            if let Some(row) =
                rows.iter().find(|row| Some(&row.key) == key && row.order_id.as_ref() == Some(&saga.order_id))
            {
                let event = Mirrored { turn: Some(Turn::Gone), name: Some("a payment".to_owned()), ..self.event(row) };
                self.enter(row, Event::Mirrored(event), None);
                self.work.apply(id, Input::Unlisted, Occasion::default()).await?;
            } else if !saga.progress.echoes.is_empty() {
                let mut echoes = saga.progress.echoes.clone();
                echoes.retain(|echo| echo.source != self.origin.source || rows.iter().all(|row| row.key.0 != echo.row));
                self.work.apply(id, Input::Echoed(echoes), Occasion::default()).await?;
            }
        }
        Ok(())
    }

    fn listed(&self, Change { seen, .. }: &Change) -> Option<Listed> {
        let State::Payment(state) = seen.state else { return None };
        let last4 = |digits: String| digits.chars().skip(digits.chars().count().saturating_sub(4)).collect();
        let (card_last4, made_at) = (seen.label(Column::CardLast4).map(last4), Some(self.beginning_of(seen)));
        Some(Listed {
            row: Some(seen.key.clone()),
            is_refund: seen.is_refund,
            reference: seen.label(Column::Reference),
            message: seen.message_id.as_ref().and_then(|id| id.parse().ok()),
            refunded: seen.refunded,
            particulars: Particulars { card_last4, made_at, ..Particulars::default() },
            ..Listed::of(state, seen.money?)
        })
    }
}
