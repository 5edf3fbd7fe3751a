//! Brings a broker's messages to the intake of events, replies or dead letters. One that cannot be read is kept as a
//! dead letter, so that it holds back no other.

use super::Letter;
use crate::broker::{Broker, Inlet, Parcel, Received};
use crate::engine::Reply;
use crate::engine::halving::Parts;
use crate::message::store::Message;
use crate::message::{self, MessageId};
use crate::problem::Code;
use crate::source::progress::SHARDS;
use crate::{Desk, Problem, Result, event};
use futures::future::{join_all, try_join_all};
use std::collections::HashMap;

const NO_ORDER: &str = "it names no order";

/// By their place among those that were read.
type Unreadable = Vec<(usize, Problem)>;

/// When this succeeds, all of them are committed. Gives how many could not be read.
pub async fn take(desk: &Desk, broker: &Broker, inlet: &Inlet, messages: &[Received]) -> Result<usize> {
    let unreadable = read(desk, broker, inlet, &Vec::from_iter(messages.iter().map(|own| &own.parcel))).await?;
    let letter = |message, problem| Letter::new(desk, broker, inlet, message, problem);
    let letters = match inlet {
        Inlet::DeadLetters(_) => Vec::from_iter(messages.iter().map(|message| letter(message, None))),
        _ => unreadable.iter().map(|(place, problem)| letter(&messages[*place], Some(problem))).collect(),
    };
    try_join_all(
        letters.into_iter().map(|letter| desk.letters[letter.shard().unwrap_or(SHARDS) as usize].submit(desk, letter)),
    )
    .await?;
    Ok(unreadable.len())
}

pub async fn read(desk: &Desk, broker: &Broker, inlet: &Inlet, parcels: &[&Parcel]) -> Result<Unreadable> {
    match inlet {
        Inlet::Events => events(desk, broker, parcels).await,
        Inlet::Replies => replies(desk, broker, parcels).await,
        Inlet::DeadLetters(_) => Ok(Vec::new()),
    }
}

/// In our own words, since the problem's may quote the message.
pub fn cause(inlet: &Inlet, problem: &Problem) -> &'static str {
    match (inlet, problem.field.as_deref(), problem.code) {
        (.., Code::Internal) => "the desk could not store it",
        (Inlet::Events, Some("subject"), _) => NO_ORDER,
        (Inlet::Events, ..) => "it cannot be read as an event",
        (_, _, Code::NotFound) | (_, Some("correlation_id"), _) => "it answers no step",
        (.., Code::WrongState) => "it goes against the record",
        _ => "it cannot be read as a reply",
    }
}

pub fn detail(inlet: &Inlet, problem: &Problem) -> String {
    match cause(inlet, problem) {
        NO_ORDER => "Give the broker's config an `order_id` pointer, or list this type in `ignore`.".to_owned(),
        _ => problem.detail.clone(),
    }
}

/// Events that the desk's database refuses are halved until the one at fault is alone.
async fn events(desk: &Desk, broker: &Broker, parcels: &[&Parcel]) -> Result<Unreadable> {
    let (config, now) = (desk.config.load_full(), desk.clock.now());
    // A step that the desk has sent is on its timeline already. A service may copy its headers, but not its body.
    let steps =
        asked_in(desk, parcels.iter().filter(|own| own.header(&["reply_to"]) == Some(&broker.replies)), true).await?;
    let is_a_step = |parcel: &Parcel| {
        let step = answered(parcel).ok().and_then(|id| steps.get(&id)?.body.as_ref());
        step.is_some_and(|body| *body.bytes() == parcel.body)
    };
    let news = Vec::from_iter(parcels.iter().enumerate().filter(|(_, parcel)| !is_a_step(parcel)));
    let (mut parts, mut unreadable) = (Parts::of(&news), Vec::new());
    while let Some(part) = parts.take() {
        let (mut heard, mut refused) = (Vec::new(), Vec::new());
        for (place, parcel) in part {
            match event::broker::read(parcel, broker, &config.events.mapping) {
                Ok(event) if event.is_one_of(&broker.ignore) => {}
                event => match event.and_then(|event| event::understand(event, &config, now)) {
                    Ok(event) => heard.push(event),
                    Err(problem) => refused.push((*place, event::broker::explained(problem, parcel))),
                },
            }
        }
        match (desk.take_heard(heard).await, part) {
            (Ok(_), _) => unreadable.append(&mut refused),
            (Err(problem), _) if problem.code == Code::Unavailable => return Err(problem),
            (Err(problem), [(place, _)]) => unreadable.push((*place, problem)),
            (Err(_), _) => parts.halve(part),
        }
    }
    Ok(unreadable)
}

async fn replies(desk: &Desk, broker: &Broker, parcels: &[&Parcel]) -> Result<Unreadable> {
    let (sent, config) = (asked_in(desk, parcels.iter(), false).await?, desk.config.load_full());
    // Whoever can write to the broker is believed, so only about what was asked through it, and never about a payment.
    let was_asked_here = |id: &MessageId| {
        let route = sent.get(id).filter(|_| !id.is_lone()).and_then(|own| config.route(&own.envelope.route));
        route.is_some_and(|route| route.target.broker().is_some_and(|own| own.name == broker.name))
    };
    let outcomes = parcels.iter().map(async |parcel| {
        let id = answered(parcel)?;
        if !was_asked_here(&id) {
            return Err(Problem::new(Code::NotFound, format!("No step with the id {id} goes through this broker.")));
        }
        let malformed = |error| Problem::new(Code::Malformed, format!("This is not a reply: {error}."));
        desk.take_reply(&broker.name, id, serde_json::from_slice::<Reply>(&parcel.body).map_err(malformed)?).await
    });
    let problems =
        join_all(outcomes).await.into_iter().enumerate().filter_map(|(place, own)| Some((place, own.err()?)));
    problems.map(|(place, own)| if own.code == Code::Unavailable { Err(own) } else { Ok((place, own)) }).collect()
}

/// The desk's messages that their correlation ids name.
fn asked_in<'a>(
    desk: &Desk,
    parcels: impl Iterator<Item = &'a &'a Parcel>,
    with_bodies: bool,
) -> impl Future<Output = Result<HashMap<MessageId, Message>>> {
    let ids = Vec::from_iter(parcels.filter_map(|parcel| answered(parcel).ok()));
    async move {
        if ids.is_empty() {
            return Ok(HashMap::new());
        }
        let mut db = desk.db.write().await?;
        let found = message::store::find(&mut db, &ids, with_bodies).await?;
        db.commit().await?;
        Ok(found)
    }
}

fn answered(parcel: &Parcel) -> Result<MessageId> {
    let id = parcel.header(&["correlation_id"]).and_then(|id| id.trim().parse().ok());
    id.ok_or_else(|| {
        Problem::invalid("correlation_id", "A reply must have the `correlation_id` of the step that it answers.")
    })
}
