//! Takes in events. They are acknowledged only once they are committed, with all that follows from them.

mod money;
mod runs;

use super::batch;
use super::ledgers::books::Books;
use super::work::Work;
use crate::access::{Caller, Permission};
use crate::event::http::{self, Posted};
use crate::event::{self, Heard};
use crate::order::{self, OrderId};
use crate::problem::Code;
use crate::source;
use crate::source::clues::{self, Clue, ClueKind};
use crate::source::progress::SHARDS;
use crate::timeline::store::NewEntry;
use crate::timeline::{self, Event};
use crate::{Desk, Problem, Result, message};
use serde::Serialize;
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

#[derive(Serialize, utoipa::ToSchema)]
pub struct Receipt {
    pub accepted: usize,
    /// Their source and id were known, so they changed nothing.
    pub duplicates: usize,
    /// Of a batch. Sending these again unchanged will not help.
    pub refused: Vec<Refused>,
}

#[derive(Serialize, utoipa::ToSchema)]
pub struct Refused {
    /// Its place in the batch, from 0.
    pub index: usize,
    #[serde(flatten)]
    pub problem: Problem,
}

/// The events of one request whose orders lie in one shard.
#[derive(Clone)]
pub struct Arrival(u32, Arc<Vec<Heard>>);

type ByOrder<'a> = BTreeMap<&'a OrderId, Vec<&'a Heard>>;

impl Desk {
    pub async fn take_events(
        &self,
        caller: &Caller,
        headers: &reqwest::header::HeaderMap,
        body: bytes::Bytes,
    ) -> Result<Receipt> {
        caller.require(Permission::RunSagas)?;
        let (config, now) = (self.config.load_full(), self.clock.now());
        let (mut heard, mut refused) = (Vec::new(), Vec::new());
        match http::read(headers, body, &config.events.mapping)? {
            Posted::One(event) => heard.push(event::understand(event, &config, now)?),
            Posted::Batch(events) => {
                for (index, event) in events.into_iter().enumerate() {
                    match event.and_then(|event| event::understand(event, &config, now)) {
                        Ok(event) => heard.push(event),
                        Err(problem) => refused.push(Refused { index, problem }),
                    }
                }
            }
        }
        let understood = heard.len();
        let accepted = self.take_heard(heard).await?;
        Ok(Receipt { accepted, duplicates: understood - accepted, refused })
    }

    /// Gives how many were new.
    pub(super) async fn take_heard(&self, heard: Vec<Heard>) -> Result<usize> {
        let (mut shards, mut ids) = (BTreeMap::<_, Vec<_>>::new(), HashSet::new());
        for event in heard.into_iter().filter(|event| ids.insert(event.message.envelope.id)) {
            shards.entry(event.order_id.hint() % SHARDS).or_default().push(event);
        }
        let arrivals = shards.into_iter().map(|(shard, events)| self.take_arrival(Arrival(shard, Arc::new(events))));
        Ok(futures::future::try_join_all(arrivals).await?.into_iter().sum())
    }

    async fn take_arrival(&self, arrival: Arrival) -> Result<usize> {
        let shard = &self.events[arrival.0 as usize];
        match shard.submit(self, arrival.clone()).await {
            // Another shard may have taken the same id or reference meanwhile, which a second try sees.
            Err(Problem { code: Code::Internal, .. }) => shard.submit(self, arrival).await,
            outcome => outcome,
        }
    }
}

impl batch::Job for Arrival {
    /// How many were new.
    type Output = usize;

    fn bytes(&self) -> usize {
        self.1.iter().map(|event| event.message.bytes()).sum()
    }

    async fn run(desk: &Desk, arrivals: &[Self]) -> Result<Vec<Result<usize>>> {
        let mut work = Work::begin(desk).await?;
        // Runs and ledgers are made under this lock, on whichever instance.
        source::progress::take_turn(&mut work.db, arrivals.first().map(|own| own.0), None).await?;
        let ids = Vec::from_iter(arrivals.iter().flat_map(|own| own.1.iter()).map(|event| event.message.envelope.id));
        let mut known = HashSet::<_>::from_iter(message::store::known(&mut work.db, &ids).await?);
        let (mut new, mut counts) = (ByOrder::new(), Vec::new());
        for Self(_, events) in arrivals {
            let fresh = events.iter().filter(|event| known.insert(event.message.envelope.id));
            counts.push(Ok(fresh.inspect(|event| new.entry(&event.order_id).or_default().push(event)).count()));
        }
        if !new.is_empty() {
            take_in(&mut work, &new).await?;
        }
        work.commit().await?;
        Ok(counts)
    }
}

async fn take_in(work: &mut Work<'_>, new: &ByOrder<'_>) -> Result<()> {
    let (orders, events) = (Vec::from_iter(new.keys().map(|order| (*order).clone())), || new.values().flatten());
    // A start or a charge may have been overtaken by what follows from it.
    let looks_back = events().filter(|own| !own.begins.is_empty() || own.reported.moved.is_some());
    let earlier =
        timeline::store::reported(&mut work.db, &Vec::from_iter(looks_back.map(|event| &event.order_id))).await?;
    let all = events().map(|event| &event.reported).chain(earlier.values().flatten());
    let references = Vec::from_iter(all.filter_map(|reported| reported.moved.as_ref()?.reference.clone()));
    let mut books = Books::open(work, &work.desk.config.load_full().events.provider, &orders, &references).await?;
    order::mirrored::hear_of(&mut work.db, &Vec::from_iter(new.values().filter_map(|own| Heard::order_in(own))))
        .await?;
    let clues = Vec::from_iter(events().flat_map(|Heard { message, order_id, .. }| {
        let ids = [
            (ClueKind::MessageId, message.envelope.their_id.as_deref()),
            (ClueKind::TraceId, message::trace_id_in(&message.envelope.traceparent)),
        ];
        ids.into_iter().filter_map(move |(kind, text)| Some((Clue::new(kind, text?)?, order_id)))
    }));
    clues::note(&mut work.db, &Vec::from_iter(clues.iter().map(|(clue, order)| (clue, *order)))).await?;

    let mut begun = Vec::new();
    for (order, events) in new {
        for Heard { message, reported, detail, .. } in events {
            let (order_id, event) = ((*order).clone(), Event::Reported(reported.clone()));
            work.enter(NewEntry {
                order_id,
                saga_id: None,
                message_id: Some(message.envelope.id),
                event,
                detail: detail.clone(),
            });
            work.add_message(message.clone());
        }
        let earlier = earlier.get(order).map_or(&[][..], Vec::as_slice);
        money::record(work, &mut books, order, events, earlier).await?;
        begun.extend(runs::follow(work, &books, order, events, earlier).await?);
    }
    books.store_new(work).await?;
    runs::store(work, begun).await?;
    work.guard_erasures(orders.into_iter());
    Ok(())
}
