//! Makes a broker's message one of the desk's dead letters. The desk's copy may then be the only one.

use super::intake;
use crate::broker::failure::{self, Failure};
use crate::broker::{self, Broker, Inlet, Parcel, Received, Whence, digest};
use crate::dead_letter::DeadLetterState;
use crate::dead_letter::store::{self as dead_letters, Death};
use crate::engine::batch;
use crate::engine::work::Work;
use crate::event::broker::label;
use crate::message::store::Message;
use crate::message::{Envelope, MessageId};
use crate::order::{self, OrderId};
use crate::personal::Personal;
use crate::source::clues::{self, Clue, ClueKind};
use crate::source::states::Delivery;
use crate::source::{self, Kind};
use crate::timeline::store::NewEntry;
use crate::timeline::{Event, Mirrored};
use crate::{DateTime, Desk, Problem, Result};
use std::collections::{BTreeMap, HashMap};
use uuid::Uuid;

pub struct Letter {
    message: Message,
    has_own_id: bool,
    receipt: Uuid,
    first_arrival: Option<Uuid>,
    /// Its receipt is its place in a topic, and not just a digest of what it holds.
    has_place: bool,
    clues: Vec<Clue>,
    death: Death,
    seen: Mirrored,
}

impl Letter {
    /// With a `problem`, it is the desk that has failed to read it.
    pub fn new(desk: &Desk, broker: &Broker, inlet: &Inlet, received: &Received, problem: Option<&Problem>) -> Self {
        let (parcel, now) = (&received.parcel, desk.clock.now());
        let label = label(parcel, broker, &desk.config.load().events.mapping);
        let Failure { origin, consumer, cause, detail, attempts, at } = match (problem, inlet) {
            (Some(problem), _) => {
                let (cause, detail) = (intake::cause(inlet, problem).to_owned(), Some(intake::detail(inlet, problem)));
                Failure { cause, detail, attempts: 1, ..Failure::default() }
            }
            (None, _) => failure::of(parcel, &broker.place(inlet)),
        };
        let place = if let Inlet::DeadLetters(name) = inlet { name } else { &broker.name };
        let service = consumer.or(origin.clone()).unwrap_or_else(|| place.clone());
        let whence = |origin| Whence { broker: broker.name.clone(), inlet: inlet.clone(), origin }.route();
        let way_back = whence(origin.clone().filter(|_| !broker.retry_to.contains_key(place)));
        let (id, route) = (identity(&way_back, label.id.as_deref(), parcel), whence(origin));
        let key = parcel.key_text().filter(|key| !parcel.is_routed_by_key && !key.contains(char::is_control));
        let told = [
            (ClueKind::MessageId, label.id.as_deref()),
            (ClueKind::CorrelationId, label.correlation_id.as_deref()),
            (ClueKind::CorrelationId, key),
            (ClueKind::TraceId, label.traceparent.as_deref().and_then(crate::message::trace_id_in)),
        ];
        let at = at.map_or(now, |at| at.min(now));
        Self {
            clues: told.into_iter().filter_map(|(kind, text)| Clue::new(kind, text?)).collect(),
            // An event that comes twice is one event.
            has_own_id: label.id.is_some() || problem.is_some(),
            receipt: Uuid::from_bytes(received.receipt(&route)),
            first_arrival: received.first_arrival,
            has_place: received.place.is_some(),
            death: Death { order_id: None, cause, attempts, detail: detail.map(Personal::new) },
            seen: Mirrored {
                source: service.clone(),
                of: Some(Kind::DeadLetters),
                state: Delivery::Dead.to_string(),
                destination: problem.is_none().then(|| place.clone()),
                attempts: Some(attempts),
                at: Some(at),
                ..Mirrored::default()
            },
            message: Message {
                body: Some(Personal::new(parcel.body.clone())),
                wrapping: Some(parcel.wrapping()),
                envelope: Envelope {
                    id,
                    order_id: label.order_id,
                    saga_id: None,
                    message_type: label.kind,
                    route,
                    service,
                    caused_by: None,
                    created_at: label.sent_at.map_or(at, |sent_at| sent_at.min(at)),
                    traceparent: label.traceparent.unwrap_or_default(),
                    their_id: Some(label.id.unwrap_or_else(|| id.to_string())),
                },
            },
        }
    }

    /// `None` where it may turn out to be of any order.
    pub fn shard(&self) -> Option<u32> {
        self.message.envelope.order_id.as_ref().map(|order| order.hint() % source::progress::SHARDS)
    }

    fn id(&self) -> MessageId {
        self.message.envelope.id
    }
}

/// The same bytes with the same way back are one dead letter, so a retry that fails again is known. Its consumer may
/// change the headers as it fails, so they count only where there is no id to go by.
fn identity(way_back: &str, own_id: Option<&str>, parcel: &Parcel) -> MessageId {
    let key = parcel.key.as_deref().filter(|_| !parcel.is_routed_by_key).unwrap_or_default();
    let mark = own_id.map_or_else(|| failure::unmarked(parcel.clone(), "").likeness(), Into::into);
    MessageId::of_digest(digest([way_back.as_bytes(), &mark, key, &parcel.body]))
}

impl batch::Job for Letter {
    type Output = ();

    fn bytes(&self) -> usize {
        self.message.bytes()
    }

    async fn run(desk: &Desk, letters: &[Self]) -> Result<Vec<Result<()>>> {
        let mut work = Work::begin(desk).await?;
        source::progress::take_turn(&mut work.db, letters.first().and_then(Self::shard), None).await?;
        keep(&mut work, letters).await?;
        work.commit().await?;
        Ok(letters.iter().map(|_| Ok(())).collect())
    }
}

async fn keep(work: &mut Work<'_>, letters: &[Letter]) -> Result<()> {
    let ids = Vec::from_iter(letters.iter().map(|letter| letter.id()));
    work.lock_lone(&ids).await?;
    let known = dead_letters::find(&mut work.db, &ids).await?;
    let mut states = HashMap::<_, _>::from_iter(known.into_iter().map(|letter| (letter.id, letter.state)));
    let orders = orders_of(work, letters, &Vec::from_iter(states.keys().copied())).await?;
    let receipts = Vec::from_iter(letters.iter().flat_map(|own| own.first_arrival.into_iter().chain([own.receipt])));
    let mut new = broker::store::note_receipts(&mut work.db, &receipts).await?;
    let mut deaths = BTreeMap::<_, (Death, DateTime)>::new();
    for (letter, order) in letters.iter().zip(&orders) {
        let state = states.get(&letter.id()).copied();
        let is_unsent = work.loaded.queue.get(&letter.id()).is_some_and(|row| row.sends == 0);
        let has_come_back = matches!(state, Some(DeadLetterState::Retrying | DeadLetterState::Settled)) && !is_unsent;
        // A second failure can be the very image of the first.
        let is_unseen = new.remove(&letter.receipt) || has_come_back && !letter.has_place;
        if !letter.first_arrival.map_or(is_unseen, |arrival| new.remove(&arrival)) {
            continue;
        }
        states.insert(letter.id(), DeadLetterState::Open);
        // With no id, the same bytes again are another message, unless the first was sent back.
        let is_known = state.is_some() && (letter.has_own_id || has_come_back);
        let id = if is_known || state.is_none() { letter.id() } else { MessageId::lone(work.now, rand::random()) };
        if is_known {
            // The confirm of its retry may be recorded after this, and must not settle it.
            work.set_queued(id, None);
        } else {
            let envelope = Envelope { id, order_id: order.clone(), ..letter.message.envelope.clone() };
            work.add_message(Message { envelope, ..letter.message.clone() });
        }
        let at = letter.seen.at.filter(|_| !is_known).unwrap_or(work.now);
        let cause = || Personal::new(crate::words::capitalised(&letter.death.cause));
        work.enter(NewEntry {
            order_id: order.clone().unwrap_or_else(|| OrderId::standing_in_for_message(id)),
            saga_id: None,
            message_id: Some(id),
            event: Event::Mirrored(Mirrored { at: Some(at), ..letter.seen.clone() }),
            detail: Some(letter.death.detail.clone().unwrap_or_else(cause)),
        });
        let attempts = letter.death.attempts + deaths.get(&id).map_or(0, |(earlier, _)| earlier.attempts);
        deaths.insert(id, (Death { order_id: order.clone(), attempts, ..letter.death.clone() }, at));
    }
    deaths.into_iter().for_each(|(id, (death, at))| work.note_death(id, death, at));
    work.guard_erasures(orders.into_iter().flatten());
    Ok(())
}

/// One that names no order is joined to one through an id that the desk has seen beside it.
async fn orders_of(work: &mut Work<'_>, letters: &[Letter], known: &[MessageId]) -> Result<Vec<Option<OrderId>>> {
    let named = |letter: &Letter| letter.message.envelope.order_id.clone();
    let asked =
        letters.iter().filter(|own| named(own).is_none()).flat_map(|own| &own.clues).filter(|clue| clue.can_join());
    let found = clues::orders(&mut work.db, &Vec::from_iter(asked)).await?;
    let joined = |letter: &Letter| letter.clues.iter().find_map(|clue| found.get(&clue.text)).cloned();
    // A dead letter that comes back stays where it is.
    let stored = crate::message::store::find(&mut work.db, known, false).await?;
    let order_of = |letter: &Letter| match stored.get(&letter.id()) {
        Some(message) => message.envelope.order_id.clone(),
        None => named(letter).or_else(|| joined(letter)),
    };
    let orders = Vec::from_iter(letters.iter().map(order_of));
    let placed = || letters.iter().zip(&orders).filter_map(|(letter, order)| Some((letter, order.as_ref()?)));
    let earliest =
        BTreeMap::from_iter(placed().rev().map(|(letter, order)| (order, letter.message.envelope.created_at)));
    order::mirrored::mention(&mut work.db, crate::event::ORIGIN, &earliest).await?;
    let told = placed().flat_map(|(letter, order)| letter.clues.iter().map(move |clue| (clue, order)));
    clues::note(&mut work.db, &Vec::from_iter(told)).await?;
    Ok(orders)
}
