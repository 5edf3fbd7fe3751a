//! Moves the rows of a team's outbox into the desk's own, whose delivery loop sends them.
//!
//! Each turn reads the oldest rows that still wait, and never "those after the last one seen": a lower id can commit
//! later.

use super::feed::{Feed, Stop};
use super::intake::{TURN, fitting_size};
use super::update::Update;
use crate::Result;
use crate::message::{MessageId, RouteName};
use crate::order::OrderId;
use crate::outbox::Queued;
use crate::personal::Personal;
use crate::source::column::Column;
use crate::source::meaning::Seen;
use crate::source::reader::{self, Batch, Fault, Transaction, patiently};
use crate::source::states::Delivery;
use crate::source::{Kind, Rows, Shape, clues, progress};
use crate::timeline::store::NewEntry;
use crate::timeline::{Event, Mirrored};
use sqlx::AssertSqlSafe;
use std::collections::HashSet;
use std::time::Instant;

impl Feed<'_> {
    /// Says whether more rows are waiting.
    pub async fn relay(&mut self, shape: &Shape, statement: &str) -> Result<bool, Stop> {
        let began = Instant::now();
        while began.elapsed() < TURN {
            let (batch, at_source) = patiently(self.let_go(shape, statement)).await?;
            let is_last = !batch.is_full;
            self.whole_rows = fitting_size(&batch, self.whole_rows);
            if !batch.rows.is_empty() {
                self.take_over(batch, at_source).await?;
            }
            if is_last {
                self.forget_taken_over().await?;
                return Ok(false);
            }
        }
        Ok(true)
    }

    async fn take_over(&mut self, batch: Batch, at_source: Transaction) -> Result<(), Stop> {
        let mut rows = Vec::from_iter(batch.rows.into_iter().map(|row| Seen::of(self.source, self.query, row)));
        let digests = HashSet::from_iter(rows.iter().map(|row| row.digest));
        self.progress.row_problem = rows.iter().find_map(|row| row.problem.clone()).map(Personal::new);
        let mut update = self.origin.begin().await?;
        let earlier = progress::taken_over(&mut update.work.db, self.origin.id).await?;
        let in_doubt = &earlier - &self.let_go_of.replace(HashSet::new()).unwrap_or_default();
        progress::note_taken_over(&mut update.work.db, self.origin.id, &(&in_doubt | &digests)).await?;
        rows.retain(|row| !in_doubt.contains(&row.digest));
        update.queue(&self.query.name, &rows).await?;
        update.commit().await?;
        self.progress.imported += rows.len() as i64;
        patiently(async { Ok(at_source.commit().await?) }).await?;
        self.let_go_of = Some(digests);
        Ok(())
    }

    /// No row waits, so one that someone puts back from now on is meant to go again.
    async fn forget_taken_over(&mut self) -> Result<()> {
        if self.let_go_of.is_some() {
            let mut update = self.origin.begin().await?;
            progress::note_taken_over(&mut update.work.db, self.origin.id, &HashSet::new()).await?;
            update.commit().await?;
            self.let_go_of = None;
        }
        Ok(())
    }

    /// The source commits only after the desk has, but a statement that does not work stops all before anything is sent.
    async fn let_go(&self, shape: &Shape, statement: &str) -> Result<(Batch, Transaction), Fault> {
        shape.check_for_relay(self.query).map_err(|why| Fault::Query(why.to_owned()))?;
        let (mut db, most) = (self.reader.begin_writing().await?, self.whole_rows);
        let batch = reader::fetch(&mut db, shape, shape.whole(Rows::InTurn, most), most).await?;
        let keys = Vec::from_iter(batch.rows.iter().map(|row| row.key.clone()));
        if !keys.is_empty() {
            let statement = sqlx::query(AssertSqlSafe(shape.with_typed_list(statement))).persistent(false);
            let ids = Vec::from_iter(keys.iter().map(|key| key.id()));
            let changed = statement.bind(ids).execute(&mut *db).await?.rows_affected();
            let left = reader::fetch(&mut db, shape, shape.glance(Rows::OpenWith(&keys), 1), 1).await?;
            if changed > keys.len() as u64 {
                return Err(Fault::Query(
                    "`relayed` would change rows that were not read, so nothing is sent".to_owned(),
                ));
            } else if !left.rows.is_empty() {
                return Err(Fault::Query("rows would still be waiting after `relayed`, so nothing is sent".to_owned()));
            }
        }
        Ok((batch, db))
    }
}

impl Update<'_> {
    async fn queue(&mut self, query: &str, rows: &[Seen]) -> Result<()> {
        let named = rows.iter().filter_map(|row| Some((row.order_id.as_ref()?, self.beginning_of(row))));
        self.mention(named.collect()).await?;
        let told = rows.iter().flat_map(|row| row.clues.iter().filter_map(|clue| Some((clue, row.order_id.as_ref()?))));
        clues::note(&mut self.work.db, &Vec::from_iter(told)).await?;
        for row in rows {
            let (id, source) = (MessageId::lone(self.work.now, rand::random()), self.origin.source.to_owned());
            let destination = row.label(Column::Destination).unwrap_or_else(|| "no destination".to_owned());
            let mut message = self.message(id, &RouteName::of_destination(&destination), row);
            let trace = row.trace_id.clone().filter(|trace| trace.len() == 32 && hex::decode(trace).is_ok());
            message.envelope.traceparent = id.traceparent(&trace.unwrap_or_else(|| id.0.simple().to_string()), "01");
            // Other tables have the same keys.
            message.envelope.their_id =
                row.message_id.clone().or_else(|| Some(format!("{source}:{query}:{}", row.key)));
            message.envelope.service = destination.clone();
            message.body.get_or_insert_with(|| Personal::new("null"));
            let event = Event::Mirrored(Mirrored {
                source,
                of: Some(Kind::Outbox),
                state: Delivery::Pending.to_string(),
                destination: Some(destination),
                at: Some(message.envelope.created_at),
                ..Mirrored::default()
            });
            let order_id = row.order_id.clone().unwrap_or_else(|| OrderId::standing_in_for_message(id));
            self.work.enter(NewEntry { order_id, saga_id: None, message_id: Some(id), event, detail: None });
            self.work.set_queued(id, Some(Queued::new(id, message.envelope.route.clone(), self.work.now)));
            self.work.add_message(message);
        }
        Ok(())
    }
}
