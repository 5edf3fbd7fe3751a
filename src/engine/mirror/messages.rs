//! The rows of an outbox, an inbox or a list of dead letters.

use super::joining::timeline_of;
use super::update::{Change, Update};
use crate::dead_letter::DeadLetterState;
use crate::dead_letter::store::{self as dead_letters, Death};
use crate::message::store::{self as messages, Message};
use crate::message::{Envelope, MessageId};
use crate::outbox::{self, OutboxState, Queued};
use crate::personal::Personal;
use crate::source::Kind;
use crate::source::column::Column;
use crate::source::meaning::Seen;
use crate::source::rows::Tracked;
use crate::source::states::{Delivery, State};
use crate::source::writes::{self, WriteAction};
use crate::timeline::store::NewEntry;
use crate::timeline::{Event, Mirrored, Turn};
use crate::{DateTime, Result};
use std::collections::HashMap;

impl Update<'_> {
    pub async fn take_messages(&mut self, route: String, changes: &mut [Change]) -> Result<()> {
        let letters = self.letters_of(changes.iter().map(|change| &change.after).collect()).await?;
        let (mut new, mut queued, mut unqueued, mut deaths) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for change in changes {
            let is_new = change.after.id.is_none();
            let id = change
                .after
                .id
                .map_or_else(|| MessageId::lone(self.beginning_of(&change.seen), rand::random()), MessageId);
            change.after.id = Some(id.0);
            let (Change { seen, before, after }, at) = (&*change, self.time_of(change));
            let State::Message(state) = seen.state else { continue };
            if is_new {
                let mut message = self.message(id, &route, seen);
                message.envelope.order_id = after.order_id.clone();
                new.push(message);
            }
            let before = before.as_ref().filter(|before| !is_new && !before.is_gone);
            let (letter, error) = (letters.get(&id).copied(), seen.personal(Column::Error));
            let is_failing = state == Delivery::Dead || state == Delivery::Pending && error.is_some();
            let is_news = before
                .is_none_or(|before| before.state != after.state || is_failing && before.mark != after.mark)
                || state == Delivery::Dead && letter == Some(DeadLetterState::Retrying);

            if state == Delivery::Pending && self.origin.kind == Kind::Outbox {
                queued.push(self.waiting(id, &route, seen));
            } else if !is_new {
                unqueued.push(id);
            }
            match (state, self.echo_of) {
                (_, Some(_)) => continue,
                _ if !is_news => continue,
                (Delivery::Dead, _) => {
                    let cause = error.as_ref().and_then(Personal::cause).unwrap_or_else(|| "failed".to_owned());
                    let (order_id, attempts) = (after.order_id.clone(), seen.attempts.unwrap_or_default());
                    deaths.push((
                        id,
                        Death { order_id, cause, attempts, detail: error.clone() },
                        at.unwrap_or(self.work.now),
                    ));
                }
                _ if letter.is_none() => {}
                (Delivery::Pending, _) => self.work.set_dead_letter(id, DeadLetterState::Retrying),
                (Delivery::Delivered, _) => self.work.set_dead_letter(id, DeadLetterState::Settled),
                (Delivery::Errored | Delivery::Cancelled, _) => self.work.set_dead_letter(id, DeadLetterState::Gone),
            }
            let event = self.news_of(change, if is_new { at } else { seen.updated_at.and(at) });
            // An error stays on many a row that has since been delivered.
            self.enter(after, Event::Mirrored(event), error.filter(|_| state != Delivery::Delivered));
        }
        let db = &mut *self.work.db;
        messages::insert(db, &new).await?;
        outbox::store::write(db, &Vec::from_iter(&queued), 0, &unqueued).await?;
        dead_letters::open(db, &deaths, self.work.now).await
    }

    fn waiting(&self, id: MessageId, route: &str, seen: &Seen) -> Queued {
        let queued_at = self.beginning_of(seen).max(seen.due_at.unwrap_or_default());
        let (state, sends) = (OutboxState::Attached, seen.attempts.unwrap_or_default());
        Queued { state, due_at: Queued::NEVER, sends, ..Queued::new(id, route.to_owned(), queued_at) }
    }

    fn news_of(&self, Change { seen, after, .. }: &Change, at: Option<DateTime>) -> Mirrored {
        let their_state = seen.their_state.clone().filter(|theirs| !theirs.eq_ignore_ascii_case(&after.state));
        Mirrored { their_state, destination: seen.destination(), attempts: seen.attempts, at, ..self.event(after) }
    }

    pub async fn lose_messages(&mut self, rows: &[Tracked], turn: Turn) -> Result<()> {
        let (letters, mut ids) = (self.letters_of(rows.iter().collect()).await?, Vec::new());
        let followed = writes::unended(&mut self.work.db, &[self.origin.id]).await?;
        for (row, id) in rows.iter().filter_map(|row| Some((row, MessageId(row.id?)))) {
            ids.push(id);
            // A retry may go on as another row, which is for whoever follows it to find.
            let is_followed = followed.iter().any(|write| write.key == row.key && write.action == WriteAction::Retry);
            if self.echo_of.is_some() || is_followed && turn == Turn::Gone {
                continue;
            }
            if letters.get(&id).is_some_and(|state| *state != DeadLetterState::Settled) {
                self.work.set_dead_letter(id, DeadLetterState::Gone);
            }
            self.enter(row, Event::Mirrored(Mirrored { turn: Some(turn), ..self.event(row) }), None);
        }
        outbox::store::write(&mut self.work.db, &[], 0, &ids).await
    }

    async fn letters_of(&mut self, rows: Vec<&Tracked>) -> Result<HashMap<MessageId, DeadLetterState>> {
        let letters =
            dead_letters::find(&mut self.work.db, &Vec::from_iter(rows.iter().filter_map(|row| row.id.map(MessageId))))
                .await?;
        Ok(letters.into_iter().map(|letter| (letter.id, letter.state)).collect())
    }

    pub fn message(&self, id: MessageId, route: &str, seen: &Seen) -> Message {
        let envelope = Envelope {
            id,
            order_id: seen.order_id.clone(),
            saga_id: None,
            message_type: seen.label(Column::Type).or(seen.destination()).unwrap_or_else(|| "message".to_owned()),
            route: route.to_owned(),
            service: self.origin.source.to_owned(),
            caused_by: None,
            created_at: self.beginning_of(seen),
            traceparent: seen.trace_id.as_ref().map(|trace| id.traceparent(trace, "01")).unwrap_or_default(),
            their_id: Some(seen.message_id.clone().unwrap_or_else(|| seen.key.id().to_owned())),
        };
        Message::new(envelope, seen.personal(Column::Payload))
    }

    pub fn enter(&mut self, row: &Tracked, event: Event, detail: Option<Personal>) {
        let (kind, order_id) = (self.origin.kind, timeline_of(row, self.origin.source, self.origin.kind));
        let (saga_id, message_id) = match kind {
            Kind::Sagas => (row.id.map(crate::saga::SagaId), None),
            _ => (None, row.id.map(MessageId)),
        };
        self.work.enter(NewEntry { order_id, saga_id, message_id, event, detail });
    }
}
