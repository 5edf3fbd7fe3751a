//! An order's stored entries, folded and paged.

use super::{Snapshot, narration};
use crate::access::{Caller, Permission};
use crate::db::Connection;
use crate::engine::MOST_REPLY_BYTES;
use crate::listing::{Filter, Page};
use crate::message::{self, MessageId};
use crate::order::{self, OrderId};
use crate::outbox::Outcome;
use crate::payment::{self, Payment};
use crate::personal::{Personal, Sight};
use crate::saga::rules::Reception;
use crate::source::Kind;
use crate::source::states::Delivery;
use crate::standing::explanation::Heard;
use crate::timeline::store::{self, StoredEntry};
use crate::timeline::{Event, Topic};
use crate::view::Entry;
use crate::{DateTime, Desk, Result};
use std::collections::HashMap;

/// Enough for the longest note, and for an error's explanation.
const EXCERPT_BYTES: i32 = 8 * 1024;

pub async fn timeline(desk: &Desk, caller: &Caller, id: &str, filter: &Filter) -> Result<Page<Entry>> {
    let mut at = Snapshot::by_key(desk, caller, Permission::Read).await?;
    let order = order::store::get(&mut at.db, id).await?.id;
    at.history(&order).await?.page(&mut at.db, filter, None).await
}

pub struct History {
    order: OrderId,
    pub entries: Vec<StoredEntry>,
    payments: Vec<Payment>,
    pub sight: Sight,
    config: std::sync::Arc<crate::config::Config>,
}

/// An entry and the repeats that followed it.
pub struct Fold<'a> {
    pub first: &'a StoredEntry,
    /// The one whose words stand for all: the latest failure, or the answer that counted.
    pub spokesman: &'a StoredEntry,
    pub repeats: i64,
    pub last_at: DateTime,
    pub ended_as_dead_letter: bool,
    /// False where every attempt is listed, and what they mean need not be said of each.
    pub stands_for_its_run: bool,
}

impl<'a> Fold<'a> {
    pub fn of(entry: &'a StoredEntry) -> Self {
        Self {
            first: entry,
            spokesman: entry,
            repeats: 0,
            last_at: entry.at,
            ended_as_dead_letter: false,
            stands_for_its_run: false,
        }
    }
}

impl Snapshot<'_> {
    pub(super) async fn history(&mut self, order: &OrderId) -> Result<History> {
        Ok(History {
            order: order.clone(),
            entries: store::of_order(&mut self.db, order).await?,
            payments: payment::store::of_orders(&mut self.db, &[order]).await?,
            sight: self.sight_of(order).await?,
            config: self.desk.config.load_full(),
        })
    }
}

impl History {
    pub async fn page(&self, db: &mut Connection, filter: &Filter, topic: Option<Topic>) -> Result<Page<Entry>> {
        let (after, folds) = (filter.after::<i64>()?, fold(&self.entries));
        let seen = after.map_or(0, |after| {
            folds.iter().position(|fold| fold.first.id == after).map_or(folds.len(), |last| last + 1)
        });
        let is_wanted = |fold: &Fold| {
            let topics = || narration::topics(fold.spokesman, self.payment_of(fold.first));
            topic.is_none_or(|topic| topics().contains(&topic))
        };
        let folds = folds.into_iter().skip(seen).filter(is_wanted).take(filter.limit()? + 1).collect();
        let Page { items, next } = filter.page(folds, |fold| fold.first.id)?;
        Ok(Page { items: self.narrate(db, &items, false).await?, next })
    }

    /// With `whole_replies`, each entry's detail is the reply as it came, and not only its explanation.
    pub async fn narrate(&self, db: &mut Connection, folds: &[Fold<'_>], whole_replies: bool) -> Result<Vec<Entry>> {
        let ids: Vec<_> = folds.iter().map(|fold| fold.spokesman.id).collect();
        let most_bytes = if whole_replies { MOST_REPLY_BYTES as i32 } else { EXCERPT_BYTES };
        let details = store::details(db, &self.order, &ids, most_bytes).await?;
        let message_ids: Vec<_> = folds.iter().filter_map(|fold| fold.first.message_id).collect();
        let messages = message::store::find(db, &message_ids, false).await?;
        let entries = folds.iter().map(|fold| {
            let detail = details.get(&fold.spokesman.id).and_then(|detail| match &fold.spokesman.event {
                Event::Attempt(attempt) if !whole_replies => {
                    let is_trouble = attempt.has_failed() || attempt.outcome == Outcome::Refused;
                    is_trouble.then(|| detail.show_explanation(self.sight))?
                }
                Event::Mirrored(_) if !whole_replies => detail.show_explanation(self.sight),
                _ => Some(detail.show(self.sight)),
            });
            let envelope = fold.first.message_id.and_then(|id| messages.get(&id)).map(|message| &message.envelope);
            let trace_url =
                envelope.and_then(|own| self.config.telemetry.trace_link(message::trace_id_in(&own.traceparent)?));
            Entry { trace_url, ..narration::entry(fold, envelope, self.payment_of(fold.first), detail) }
        });
        Ok(entries.collect())
    }

    pub async fn heard(&self, db: &mut Connection) -> Result<HashMap<MessageId, Heard>> {
        let (mut heard, mut refusals) = (HashMap::<_, Heard>::new(), HashMap::new());
        for entry in &self.entries {
            if let (Some(message), Event::Observed { why: Some(why), .. }) = (entry.message_id, &entry.event) {
                heard.entry(message).or_default().refusal = Some(Personal::new(why.clone()).show(self.sight));
            }
            let (Some(message), Event::Attempt(attempt)) = (entry.message_id, &entry.event) else { continue };
            if attempt.has_failed() {
                let heard = heard.entry(message).or_default();
                (heard.cause, heard.failures) = (attempt.cause.clone(), heard.failures + 1);
            } else if attempt.outcome == Outcome::Accepted {
                heard.entry(message).or_default().waits_for = attempt.cause.clone();
            } else if attempt.outcome == Outcome::Refused && attempt.ignored_as.is_none() {
                refusals.insert(entry.id, message);
            }
        }
        if !refusals.is_empty() {
            let ids: Vec<_> = refusals.keys().copied().collect();
            for (id, detail) in store::details(db, &self.order, &ids, EXCERPT_BYTES).await? {
                heard.entry(refusals[&id]).or_default().refusal = detail.show_explanation(self.sight);
            }
        }
        Ok(heard)
    }

    fn payment_of(&self, entry: &StoredEntry) -> Option<&Payment> {
        self.payments.iter().find(|payment| Some(payment.id) == entry.message_id)
    }
}

/// A run of failures becomes one entry, and so does an answer or a webhook that came more than once.
fn fold(entries: &[StoredEntry]) -> Vec<Fold<'_>> {
    let mut folds: Vec<Fold> = Vec::new();
    let (mut failing, mut answered, mut webhooks) = (HashMap::new(), HashMap::new(), HashMap::new());
    for entry in entries {
        let message = entry.message_id;
        let joined = match &entry.event {
            Event::Attempt(attempt) if attempt.has_failed() => {
                // A relayed message's wait in the outbox was no attempt.
                let is_of_attempts = |at: &usize| matches!(folds[*at].first.event, Event::Attempt(_));
                let run = failing.get(&message).copied().filter(is_of_attempts).unwrap_or(folds.len());
                failing.insert(message, run);
                Some(run)
            }
            // The check between two attempts is part of their run.
            Event::Attempt(attempt) if attempt.outcome == Outcome::NotFound && failing.contains_key(&message) => {
                continue;
            }
            Event::Attempt(attempt) if attempt.ignored_as == Some(Reception::Repeat) => answered.get(&message).copied(),
            Event::Attempt(_) => {
                failing.remove(&message);
                answered.insert(message, folds.len());
                None
            }
            Event::Webhook { event, .. } => Some(*webhooks.entry(event).or_insert(folds.len())),
            Event::Observed { .. } => {
                failing.remove(&message);
                answered.insert(message, folds.len());
                None
            }
            Event::Mirrored(seen)
                if seen.turn.is_none()
                    && seen.state == Delivery::Pending.as_ref()
                    && seen.of != Some(Kind::Payments) =>
            {
                Some(*failing.entry(message).or_insert(folds.len()))
            }
            Event::Mirrored(_) | Event::Written { .. } => failing.remove(&message).and(None),
            Event::DeadLettered => failing.remove(&message).or(answered.get(&message).copied()),
            _ => None,
        };
        match (joined.and_then(|at| folds.get_mut(at)), &entry.event) {
            (Some(fold), Event::Attempt(attempt)) => {
                (fold.repeats, fold.last_at) = (fold.repeats + 1, entry.at);
                if attempt.has_failed() {
                    fold.spokesman = entry;
                }
            }
            (Some(fold), Event::Mirrored(_)) => (fold.spokesman, fold.last_at) = (entry, entry.at),
            (Some(fold), Event::Webhook { .. }) => (fold.repeats, fold.last_at) = (fold.repeats + 1, entry.at),
            (Some(fold), _) => fold.ended_as_dead_letter = true,
            (None, _) => folds.push(Fold { stands_for_its_run: true, ..Fold::of(entry) }),
        }
    }
    folds
}
