//! One message, and the two lists of messages: the outbox and the dead letters.

use super::timeline::Fold;
use super::{Snapshot, headers, sightings, steps};
use crate::access::{Caller, Permission, Verb};
use crate::action::at_source::Subject;
use crate::broker::Parcel;
use crate::dead_letter::DeadLetterState;
use crate::dead_letter::store::{self as dead_letters, StoredDeadLetter};
use crate::engine::load::Loaded;
use crate::listing::{Filter, Page};
use crate::message::store::{self as messages, Message};
use crate::message::{Envelope, MessageId, RouteName};
use crate::money::Money;
use crate::order::{self, OrderId};
use crate::outbox::Queued;
use crate::personal::Sight;
use crate::saga::store::StoredSaga;
use crate::source::Kind;
use crate::source::states::Delivery;
use crate::standing::attached::Attachments;
use crate::view::{DeadLetter, MessageDetail, Offer, OutboxItem, Tone};
use crate::{Desk, Problem, Result, action, words};

const MOST_ATTEMPTS_SHOWN: usize = 50;

pub async fn message(desk: &Desk, caller: &Caller, id: &str) -> Result<MessageDetail> {
    let mut at = Snapshot::by_key(desk, caller, Permission::Read).await?;
    let id = at.message_called(id).await?;
    let message = messages::get(&mut at.db, id).await?;
    let (parcel, Message { envelope, body, .. }) = (Parcel::of(&message), message);
    let history = match &envelope.order_id {
        Some(order) => Some(at.history(order).await?),
        None if envelope.their_id.is_some() => Some(at.history(&OrderId::standing_in_for_message(id)).await?),
        None => None,
    };
    let sight = history.as_ref().map_or(Sight::Masked, |history| history.sight);
    let entries = history.iter().flat_map(|history| &history.entries);
    let own: Vec<_> = entries.filter(|entry| entry.message_id == Some(id)).map(Fold::of).collect();
    let attempts = match &history {
        Some(history) => {
            history.narrate(&mut at.db, &own[own.len().saturating_sub(MOST_ATTEMPTS_SHOWN)..], true).await?
        }
        None => Vec::new(),
    };
    // A webhook has no saga of its own, but its entry names the one that it moved.
    let caused = match envelope.saga_id.or(own.iter().find_map(|fold| fold.first.saga_id)) {
        Some(saga) => messages::caused_by(&mut at.db, saga, id).await?,
        None => Vec::new(),
    };
    let loaded = Loaded::find(desk, &mut at.db, envelope.saga_id.as_slice(), &[]).await?;
    let (stored, row) = (loaded.sagas.values().next(), crate::outbox::store::find(&mut at.db, &[id]).await?.pop());
    let mut relatives = messages::find(&mut at.db, &[&caused, envelope.caused_by.as_slice()].concat(), false).await?;
    let mut relative = |id: MessageId| relatives.remove(&id).map(|message| message.envelope);
    let letter = dead_letters::find(&mut at.db, &[id]).await?.pop();
    let subject = Subject::find(desk, &mut at.db, id.0).await?;
    let (status, tone) = match subject.as_ref().map(Subject::row) {
        Some(row) if row.is_gone => (format!("gone from {}", envelope.service), Tone::Plain),
        Some(row) if row.state == Delivery::Dead.as_ref() => ("given up on".to_owned(), Tone::Bad),
        Some(row) => {
            let (status, tone) = sightings::delivery(&row.state, subject.as_ref().map_or(Kind::Outbox, Subject::kind));
            (status.to_owned(), tone)
        }
        None => status(&envelope, stored, row.is_some(), letter.as_ref()),
    };
    let outlook = at.outlook().await?;
    let is_received = RouteName::is_of_webhooks(&envelope.route) || envelope.is_received();
    let route = outlook.config.route(&envelope.route).filter(|_| !is_received);
    Ok(MessageDetail {
        status: words::capitalised(&status),
        tone,
        outlook: row.map(|row| outlook.of(&row)),
        headers: if is_received { Vec::new() } else { headers::of(&envelope, route.as_ref(), parcel, sight) },
        address: route.map(|route| route.target.address.clone()),
        payload: body.map(|body| body.show_payload(sight)),
        is_revealed: sight == Sight::Revealed,
        attempts,
        cause: envelope.caused_by.and_then(&mut relative),
        caused: caused.into_iter().filter_map(relative).collect(),
        offers: at.message_offers(stored, subject.as_ref(), &envelope, letter.as_ref()),
        dead_letter: letter.map(|letter| letter.state),
        envelope,
    })
}

fn status(
    envelope: &Envelope,
    stored: Option<&StoredSaga>,
    is_queued: bool,
    letter: Option<&StoredDeadLetter>,
) -> (String, Tone) {
    let (status, tone) = match stored.map(|stored| (&stored.saga, stored.saga.call_of(envelope.id))) {
        Some((saga, Some((slot, call)))) => return steps::status(saga, slot, call),
        Some(_) => ("sent again under a new key", Tone::Plain),
        None if envelope.is_received() => ("received", Tone::Good),
        None if letter.is_some_and(|letter| letter.state == DeadLetterState::Discarded) => ("discarded", Tone::Plain),
        None if is_queued => ("in the outbox", Tone::Waiting),
        None if letter.is_some_and(|letter| letter.state != DeadLetterState::Settled) => ("given up on", Tone::Bad),
        None if RouteName::is_of_webhooks(&envelope.route) => ("received", Tone::Good),
        None if action::at_broker::is_sent_back(envelope) => ("sent back, and has not failed again", Tone::Good),
        None if envelope.is_from_a_broker() => ("read", Tone::Good),
        None => ("delivered", Tone::Good),
    };
    (status.to_owned(), tone)
}

pub async fn outbox(desk: &Desk, caller: &Caller, filter: &Filter) -> Result<Page<OutboxItem>> {
    let mut at = Snapshot::take(desk, caller, Permission::Read).await?;
    let Page { items, next } = crate::outbox::store::list(&mut at.db, filter).await?;
    Ok(Page { items: at.outbox_items(items).await?, next })
}

pub async fn outbox_item(desk: &Desk, caller: &Caller, id: &str) -> Result<OutboxItem> {
    let mut at = Snapshot::take(desk, caller, Permission::Read).await?;
    let rows = crate::outbox::store::find(&mut at.db, &[id.parse()?]).await?;
    at.outbox_items(rows).await?.pop().ok_or_else(|| Problem::not_found("message in the outbox", id))
}

pub async fn dead_letters(desk: &Desk, caller: &Caller, filter: &Filter) -> Result<Page<DeadLetter>> {
    let mut at = Snapshot::take(desk, caller, Permission::Read).await?;
    let Page { items, next } = dead_letters::list(&mut at.db, filter).await?;
    Ok(Page { items: at.dead_letter_views(items, None).await?, next })
}

pub async fn dead_letter(desk: &Desk, caller: &Caller, id: &str) -> Result<DeadLetter> {
    let mut at = Snapshot::take(desk, caller, Permission::Read).await?;
    let letter = dead_letters::get(&mut at.db, id).await?;
    let sight = match messages::get(&mut at.db, letter.id).await?.envelope.order_id {
        Some(order) => at.sight_of(&order).await?,
        None => Sight::Masked,
    };
    at.dead_letter_views(vec![letter], Some(sight)).await?.pop().ok_or_else(|| Problem::not_found("dead letter", id))
}

impl Snapshot<'_> {
    /// By the desk's id, or by the one that a source knows it by.
    async fn message_called(&mut self, name: &str) -> Result<MessageId> {
        let own = messages::find(&mut self.db, name.parse().ok().as_slice(), false).await?.into_keys().next();
        let found = match own {
            None => crate::source::clues::message_known_as(&mut self.db, name).await?,
            own => own,
        };
        found.ok_or_else(|| Problem::not_found("message", name))
    }

    /// So that the usual case is one click from the verdict.
    pub(super) async fn retry_of_only_dead_letter(
        &mut self,
        order: &OrderId,
        attached: &Attachments,
    ) -> Result<Option<Offer>> {
        if !attached.has_dead_letters(order) {
            return Ok(None);
        }
        let open = dead_letters::list(&mut self.db, &Filter { order_id: Some(order.to_string()), ..Filter::default() })
            .await?;
        let [letter] = open.items.as_slice() else { return Ok(None) };
        let subject = Subject::find(self.desk, &mut self.db, letter.id.0).await?;
        let offer = subject.map(|subject| subject.offer_for_dead_letter(Verb::RetryDeadLetter, letter));
        let (envelope, config) = (messages::get(&mut self.db, letter.id).await?.envelope, self.desk.config.load_full());
        let own = || action::retry::offer_for_dead_letter(&config, (letter, &envelope), None, self.now);
        let offer = offer.or_else(|| letter.id.is_lone().then(own));
        Ok(offer.map(|offer| Offer { label: "Retry message".to_owned(), ..offer }))
    }

    fn message_offers(
        &self,
        stored: Option<&StoredSaga>,
        subject: Option<&Subject>,
        envelope: &Envelope,
        letter: Option<&StoredDeadLetter>,
    ) -> Vec<Offer> {
        let mut offers = Vec::new();
        if let Some(letter) = letter {
            let shelving = if letter.state == DeadLetterState::Archived { Verb::Restore } else { Verb::Archive };
            let at_source = |verb| subject.map(|subject| subject.offer_for_dead_letter(verb, letter));
            offers.push(at_source(Verb::RetryDeadLetter).unwrap_or_else(|| {
                action::retry::offer_for_dead_letter(&self.desk.config.load(), (letter, envelope), stored, self.now)
            }));
            offers.push(action::archive::offer(shelving, letter));
            offers.extend(at_source(Verb::Discard));
            offers.extend(envelope.is_for_destination().then(|| action::discard::offer(letter)));
        }
        let record = stored.map(|stored| action::record::offer(stored, envelope.id, self.now));
        offers.extend(record.map(|record| Offer { label: "Record outcome".to_owned(), ..record }));
        offers.extend(envelope.order_id.as_ref().map(action::reveal::offer));
        self.as_offered(offers)
    }

    async fn outbox_items(&mut self, rows: Vec<Queued>) -> Result<Vec<OutboxItem>> {
        let mut messages =
            messages::find(&mut self.db, &Vec::from_iter(rows.iter().map(|row| row.message_id)), false).await?;
        let outlook = self.outlook().await?;
        let items = rows.into_iter().filter_map(|row| {
            let Queued { message_id, state, sends: attempts, queued_at, due_at, .. } = row;
            let envelope = messages.remove(&message_id)?.envelope;
            let (message_id, due_at) = (envelope.message_id(), (due_at != Queued::NEVER).then_some(due_at));
            Some(OutboxItem { envelope, message_id, state, outlook: outlook.of(&row), attempts, queued_at, due_at })
        });
        Ok(items.collect())
    }

    /// With a `sight`, the payloads come too.
    async fn dead_letter_views(
        &mut self,
        letters: Vec<StoredDeadLetter>,
        sight: Option<Sight>,
    ) -> Result<Vec<DeadLetter>> {
        let ids: Vec<_> = letters.iter().map(|letter| letter.id).collect();
        let mut messages = messages::find(&mut self.db, &ids, sight.is_some()).await?;
        let order_ids: Vec<_> = messages.values().filter_map(|message| message.envelope.order_id.clone()).collect();
        let orders = order::store::find(&mut self.db, &order_ids).await?;
        let (sight, config) = (sight.unwrap_or(Sight::Masked), self.desk.config.load_full());
        let views = letters.into_iter().filter_map(
            |StoredDeadLetter { id, state, cause, attempts, version, died_at, detail }| {
                let Message { envelope, body, .. } = messages.remove(&id)?;
                let order = orders.iter().find(|order| Some(&order.id) == envelope.order_id.as_ref());
                let order_total = order.and_then(|order| Money::from_columns(order.amount, order.currency));
                let (detail, payload) = (
                    detail.and_then(|detail| detail.show_explanation(sight)),
                    body.map(|body| body.show_payload(sight)),
                );
                Some(DeadLetter {
                    message_id: envelope.message_id(),
                    no_retry: action::retry::why_none(&config, &envelope),
                    envelope,
                    state,
                    version,
                    cause,
                    detail,
                    attempts,
                    died_at,
                    order_total,
                    payload,
                })
            },
        );
        Ok(views.collect())
    }
}
