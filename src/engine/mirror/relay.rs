//! Moves the rows of a team's outbox into the desk's own, whose delivery loop sends them.
//!
//! Each turn reads the oldest rows that still wait, and never "those after the last one seen": a lower id can commit
//! later.

use super::feed::{Feed, Stop};
use super::intake::{TURN, fitting_size};
use super::update::Update;
use crate::Result;
use crate::config::RouteName;
use crate::message::MessageId;
use crate::order::OrderId;
use crate::outbox::{OutboxState, Queued, lines};
use crate::personal::Personal;
use crate::source::column::Column;
use crate::source::meaning::Seen;
use crate::source::reader::{self, Batch, Fault, Transaction, patiently};
use crate::source::states::Delivery;
use crate::source::{Kind, Rows, Shape, clues, progress};
use crate::timeline::store::NewEntry;
use crate::timeline::{Event, Mirrored};
use sqlx::AssertSqlSafe;
use std::time::Instant;

impl Feed<'_> {
    /// Says whether more rows are waiting.
    pub async fn relay(&mut self, shape: &Shape, statement: &str) -> Result<bool, Stop> {
        let (began, mut has_more, mut has_taken) = (Instant::now(), true, false);
        while has_more && began.elapsed() < TURN {
            let (batch, at_source) = patiently(self.let_go(shape, statement)).await?;
            (has_more, self.whole_rows) = (batch.is_full, fitting_size(&batch, self.whole_rows));
            if batch.rows.is_empty() {
                break;
            }
            let rows = Vec::from_iter(batch.rows.into_iter().map(|row| Seen::of(self.source, self.query, row)));
            let (problem, count) = (rows.iter().find_map(|row| row.problem.clone()), rows.len() as i64);
            let mut update = self.origin.begin().await?;
            update.take_over(rows).await?;
            update.commit().await?;
            patiently(async { Ok(at_source.commit().await?) }).await?;
            (self.progress.row_problem, has_taken) = (problem.map(Personal::new), true);
            self.progress.imported += count;
        }
        if has_taken {
            // A row that someone puts back from now on is meant to go again.
            let mut update = self.origin.begin().await?;
            progress::swap_taken_over(&mut update.work.db, self.origin.id, &[]).await?;
            update.commit().await?;
        }
        Ok(has_more)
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
    async fn take_over(&mut self, mut rows: Vec<Seen>) -> Result<()> {
        let digests = Vec::from_iter(rows.iter().map(|row| row.digest));
        let taken_before = progress::swap_taken_over(&mut self.work.db, self.origin.id, &digests).await?;
        rows.retain(|row| !taken_before.contains(&row.digest));
        let named = rows.iter().filter_map(|row| Some((row.order_id.as_ref()?, self.beginning_of(row))));
        self.mention(named.collect()).await?;
        let told = rows.iter().flat_map(|row| row.clues.iter().filter_map(|clue| Some((clue, row.order_id.as_ref()?))));
        clues::note(&mut self.work.db, &Vec::from_iter(told)).await?;

        let messages = Vec::from_iter(rows.iter().map(|row| {
            let id = MessageId::lone(self.work.now, rand::random());
            let destination = row.label(Column::Destination).unwrap_or_else(|| "no destination".to_owned());
            let mut message = self.message(id, &RouteName::of_destination(&destination), row);
            let trace = row.trace_id.clone().filter(|trace| trace.len() == 32 && hex::decode(trace).is_ok());
            message.envelope.traceparent = id.traceparent(&trace.unwrap_or_else(|| id.0.simple().to_string()), "01");
            // Another source's rows have the same keys.
            message.envelope.their_id =
                row.message_id.clone().or_else(|| Some(format!("{}:{}", self.origin.source, row.key)));
            message.envelope.service = destination;
            message.body.get_or_insert_with(|| Personal::new("null"));
            message
        }));
        let held = lines::join(&mut self.work.db, &Vec::from_iter(messages.iter().map(|own| &own.envelope))).await?;
        for (message, row) in messages.into_iter().zip(&rows) {
            let id = message.envelope.id;
            let mut queued = Queued::new(id, message.envelope.route.clone(), self.work.now);
            if held.contains(&id) {
                (queued.state, queued.due_at) = (OutboxState::Held, Queued::NEVER);
            }
            let written = Mirrored {
                source: self.origin.source.to_owned(),
                of: Some(Kind::Outbox),
                state: Delivery::Pending.to_string(),
                destination: Some(message.envelope.service.clone()),
                at: Some(message.envelope.created_at),
                ..Mirrored::default()
            };
            let order_id = row.order_id.clone().unwrap_or_else(|| OrderId::standing_in_for_message(id));
            let event = Event::Mirrored(written);
            self.work.enter(NewEntry { order_id, saga_id: None, message_id: Some(id), event, detail: None });
            self.work.set_queued(id, Some(queued));
            self.work.add_message(message);
        }
        Ok(())
    }
}
