//! One transaction that brings the desk up to date with some of a query's rows.

use crate::engine::work::Work;
use crate::order::OrderId;
use crate::problem::Code;
use crate::source::meaning::Seen;
use crate::source::progress::{self, QueryId};
use crate::source::rows::{self, Tracked};
use crate::source::writes::WriteAction;
use crate::source::{Key, Kind, Query, Source};
use crate::timeline::{Mirrored, Turn};
use crate::{DateTime, Desk, Problem, Result};

/// The query that rows come from.
#[derive(Clone, Copy)]
pub struct Origin<'a> {
    pub desk: &'a Desk,
    pub id: QueryId,
    pub source: &'a str,
    pub kind: Kind,
    /// Of the source's lease.
    pub holder: Option<i64>,
}

pub struct Update<'a> {
    pub origin: Origin<'a>,
    pub work: Work<'a>,
    /// The rows are as this statement of ours has just left them.
    pub echo_of: Option<WriteAction>,
    pub problem: Option<String>,
}

pub struct Change {
    pub seen: Seen,
    pub before: Option<Tracked>,
    pub after: Tracked,
}

impl<'a> Origin<'a> {
    pub async fn begin(self) -> Result<Update<'a>> {
        self.begin_in(None).await
    }

    pub async fn begin_in(self, shard: Option<u32>) -> Result<Update<'a>> {
        let mut work = Work::begin(self.desk).await?;
        if !progress::take_turn(&mut work.db, shard, self.holder.map(|holder| (self.source, holder))).await? {
            return Err(Problem::new(Code::Changed, "Another instance reads this source now."));
        }
        work.now = self.desk.clock.now();
        Ok(Update { origin: self, work, echo_of: None, problem: None })
    }
}

impl Update<'_> {
    /// Gives what was wrong with one of them, if anything was.
    pub async fn take_rows(&mut self, source: &Source, query: &Query, rows: Vec<Seen>) -> Result<Option<String>> {
        self.problem = rows.iter().find_map(|row| row.problem.clone());
        let mut known =
            rows::of_query(&mut self.work.db, self.origin.id, &Vec::from_iter(rows.iter().map(|row| &row.key))).await?;
        let mut changes = Vec::from_iter(rows.into_iter().filter_map(|seen| {
            let before = known.remove(&seen.key);
            let is_same = before.as_ref().is_some_and(|before| before.digest == seen.digest && !before.is_gone);
            (!is_same).then(|| self.change(seen, before))
        }));
        if changes.is_empty() {
            return Ok(self.problem.take());
        }
        if query.kind == Kind::Orders {
            self.take_orders(&changes).await?;
        }
        self.join_to_orders(&mut changes).await?;
        self.work.guard_erasures(changes.iter().filter_map(|change| change.after.order_id.clone()));
        match query.kind {
            Kind::Orders => {}
            Kind::Sagas => self.take_sagas(query, &mut changes).await?,
            Kind::Payments => self.take_payments(source, &mut changes).await?,
            Kind::Outbox | Kind::Inbox | Kind::DeadLetters => {
                self.take_messages(source.route(query), &mut changes).await?
            }
        }
        for are_new in [true, false] {
            let part = changes.iter().filter(|change| change.before.is_none() == are_new).map(|change| &change.after);
            rows::write(&mut self.work.db, &Vec::from_iter(part), are_new).await?;
        }
        Ok(self.problem.take())
    }

    fn change(&self, seen: Seen, before: Option<Tracked>) -> Change {
        // A table that was emptied may give its keys out again.
        let is_other =
            |before: &&Tracked| !before.is_open && before.message_id.is_some() && before.message_id != seen.message_id;
        let same = before.as_ref().filter(|before| !is_other(before) || !self.origin.kind.is_of_messages());
        let known_order = same.and_then(|before| before.order_id.clone());
        let after = Tracked {
            query: self.origin.id,
            key: seen.key.clone(),
            id: same.and_then(|before| before.id),
            digest: seen.digest,
            mark: seen.mark(),
            state: seen.state.name().to_owned(),
            is_open: seen.state.is_open(),
            is_gone: false,
            // Money that is on an order's record stays there.
            order_id: match self.origin.kind {
                Kind::Payments => known_order.or(seen.order_id.clone()),
                _ => seen.order_id.clone().or(known_order),
            },
            message_id: seen.message_id.clone(),
        };
        Change { seen, before, after }
    }

    /// For a row that the desk's database refuses, so that it holds back no other.
    pub async fn set_aside(&mut self, seen: Seen) -> Result<()> {
        let before = rows::of_query(&mut self.work.db, self.origin.id, &[&seen.key]).await?.into_values().next();
        let known_order = before.as_ref().map(|before| before.order_id.clone());
        let mut row = self.change(seen, before).after;
        row.order_id = known_order.unwrap_or(row.order_id);
        row.leave_unplaced();
        rows::write(&mut self.work.db, &[&row], false).await
    }

    /// With no `query`, they are gone only from the config.
    pub async fn take_gone(&mut self, keys: &[Key], query: Option<&Query>) -> Result<()> {
        let known = rows::of_query(&mut self.work.db, self.origin.id, &Vec::from_iter(keys)).await?;
        let mut gone =
            Vec::from_iter(known.into_values().filter(|row| row.is_open || self.origin.kind == Kind::Payments));
        let turn = if query.is_some() { Turn::Gone } else { Turn::Unwatched };
        match self.origin.kind {
            Kind::Sagas => self.lose_sagas(&gone, turn, query.and_then(|query| query.when_gone)).await?,
            Kind::Outbox | Kind::Inbox | Kind::DeadLetters => self.lose_messages(&gone, turn).await?,
            Kind::Payments if turn == Turn::Gone => self.lose_payments(&gone).await?,
            Kind::Orders | Kind::Payments => {}
        }
        gone.iter_mut().for_each(|row| (row.is_open, row.is_gone) = (false, true));
        rows::write(&mut self.work.db, &Vec::from_iter(&gone), false).await
    }

    pub async fn commit(self) -> Result<()> {
        self.work.commit().await
    }

    pub fn event(&self, row: &Tracked) -> Mirrored {
        let (source, of) = (self.origin.source.to_owned(), Some(self.origin.kind));
        Mirrored { source, of, state: row.state.clone(), ..Mirrored::default() }
    }

    /// The source's time for the state that a row is now in, where it has one.
    pub fn time_of(&self, Change { seen, before, .. }: &Change) -> Option<DateTime> {
        seen.updated_at.or(seen.created_at.filter(|_| before.is_none())).map(|at| at.min(self.work.now))
    }

    pub fn beginning_of(&self, seen: &Seen) -> DateTime {
        seen.created_at.or(seen.updated_at).map_or(self.work.now, |at| at.min(self.work.now))
    }

    pub async fn mention(&mut self, orders: Vec<(&OrderId, DateTime)>) -> Result<()> {
        let mut earliest = std::collections::BTreeMap::new();
        for (order, at) in orders {
            earliest.entry(order).and_modify(|first: &mut DateTime| *first = at.min(*first)).or_insert(at);
        }
        crate::order::mirrored::mention(&mut self.work.db, self.origin.source, &earliest).await
    }
}
