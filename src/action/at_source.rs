//! Asks a source to retry, discard or compensate. The asking commits with its audit record, and the source is
//! touched only afterwards.

use super::act::{Act, Acted, Place};
use super::fit::{self, Retried};
use super::retry::require_open;
use crate::access::Verb;
use crate::config::Config;
use crate::db::Connection;
use crate::dead_letter::DeadLetterState;
use crate::dead_letter::store::StoredDeadLetter;
use crate::message::{Envelope, RouteName};
use crate::money::Totals;
use crate::personal::Personal;
use crate::saga::SagaState;
use crate::saga::store::StoredSaga;
use crate::source::Kind;
use crate::source::progress::{self, Progress};
use crate::source::rows::{self, Tracked};
use crate::source::writes::{self, WriteAction, WriteState};
use crate::view::Offer;
use crate::{Desk, Problem, Result, payment};
use std::sync::Arc;

/// A source's row, and what decides whether it can be acted on.
pub struct Subject {
    row: Tracked,
    query: Progress,
    config: Arc<Config>,
    is_asked_already: bool,
    /// What the desk has refunded for its order, or is refunding.
    refunded: Totals,
}

#[derive(Clone, Copy, PartialEq)]
enum Way {
    Statement,
    /// By its key in the config.
    Address(&'static str),
}

impl Subject {
    pub async fn find(desk: &Desk, db: &mut Connection, id: uuid::Uuid) -> Result<Option<Self>> {
        let Some(row) = rows::with_id(db, id).await? else { return Ok(None) };
        let Some(query) = progress::all(db).await?.into_iter().find(|query| query.id == row.query) else {
            return Ok(None);
        };
        let asked = writes::unended(db, &[row.query]).await?;
        let is_asked_already = asked
            .iter()
            .any(|write| write.key == row.key && (write.state != WriteState::Followed || query.kind == Kind::Sagas));
        let refunded = fit::desk_refunds(&payment::store::of_orders(db, &Vec::from_iter(&row.order_id)).await?);
        Ok(Some(Self { row, query, config: desk.config.load_full(), is_asked_already, refunded }))
    }

    pub fn row(&self) -> &Tracked {
        &self.row
    }

    pub fn kind(&self) -> Kind {
        self.query.kind
    }

    fn way(&self, verb: Verb) -> Result<Way> {
        let way = way(&self.config, &self.query.source, &self.query.name, verb)?;
        match self.is_asked_already {
            true => {
                Err(Problem::wrong_state(format!("A change to it is on its way to {} already.", self.query.source)))
            }
            false => Ok(way),
        }
    }

    fn offer(&self, verb: Verb, target: impl ToString, allowed: Result<()>) -> Offer {
        let name = &self.query.source;
        let label = crate::words::capitalised(action(verb).as_ref());
        let effects = allowed.and(self.way(verb)).map(|way| match (way, verb) {
            (Way::Address(key), _) => vec![format!("Calls the {key} address of {name}, whose own code does the rest.")],
            (_, Verb::Discard) => vec![
                format!("Removes it from {name}, so that it can never be retried."),
                "The desk keeps its copy of the message and the row.".to_owned(),
            ],
            _ => vec![
                format!("Hands it back to the workers of {name}, if it is still as shown."),
                "The timeline then says whether it succeeds or fails again.".to_owned(),
            ],
        });
        Offer::new(verb, target, label, effects)
    }

    pub fn offer_for_dead_letter(&self, verb: Verb, letter: &StoredDeadLetter) -> Offer {
        self.offer(verb, letter.id, require_open(letter)).at(letter.version)
    }

    pub fn offer_for_saga(&self, verb: Verb, stored: &StoredSaga) -> Offer {
        self.offer(verb, stored.saga.id, allows(verb, stored, &self.refunded)).at(stored.version)
    }
}

/// Whether a saga that runs elsewhere may be retried or compensated. `refunded` is by the desk, for its order.
pub(super) fn allows(verb: Verb, stored: &StoredSaga, refunded: &Totals) -> Result<()> {
    Err(Problem::wrong_state(match (verb, stored.state) {
        (_, state) if state.has_ended() => "The saga has ended.".to_owned(),
        (Verb::Compensate, _) if stored.saga.is_being_undone() => "The saga is already being undone.".to_owned(),
        (Verb::Compensate, _) if !refunded.is_empty() => {
            format!("The desk has refunded {refunded} for this order, and undoing it might refund that again.")
        }
        (Verb::Compensate, _) | (_, SagaState::NeedsAttention) => return Ok(()),
        _ => "Nothing here is waiting for a retry.".to_owned(),
    }))
}

fn way(config: &Config, name: &str, query: &str, verb: Verb) -> Result<Way> {
    let refusal = |why: String| Err(Problem::wrong_state(why));
    let Some(source) = config.sources.get(name) else {
        return refusal(format!("The source {name} is no longer in the config."));
    };
    let (key, statement) = match verb {
        Verb::Compensate => ("compensate", None),
        Verb::Discard => ("discard", source.query(query).and_then(|query| query.discard.as_ref())),
        _ => ("retry", source.query(query).and_then(|query| query.retry.as_ref())),
    };
    match statement.map(|_| Way::Statement).or(source.addresses.contains_key(key).then_some(Way::Address(key))) {
        Some(way) if source.writes => Ok(way),
        Some(_) => refusal(format!("The source {name} is read-only. `writes = true` in its config allows this.")),
        None if source.writes => {
            refusal(format!("The config of {name} has no `{key}` for this, so it can be done only there."))
        }
        None => refusal(format!("The source {name} is read-only, and its config has no `{key}`.")),
    }
}

pub(super) fn why_no_retry(config: &Config, envelope: &Envelope) -> Option<String> {
    let (_, query) = envelope.route.rsplit_once('/').filter(|_| envelope.is_received())?;
    way(config, &envelope.service, query, Verb::RetryDeadLetter).err().map(|refusal| refusal.detail)
}

pub(super) async fn dead_letter(act: &mut Act<'_>) -> Acted {
    let (verb, (letter, envelope, _)) = (act.request.verb, act.lock_dead_letter().await?);
    let subject = Subject::find(act.desk, &mut act.work.db, letter.id.0).await?;
    let subject = subject.ok_or_else(|| Problem::wrong_state("It is not a source's, so it can only be archived."))?;
    let offer = subject.offer_for_dead_letter(verb, &letter);
    let offer = Offer { label: format!("{} “{}”", offer.label, envelope.message_type), ..offer };
    match verb {
        Verb::Discard => act.confirm(offer)?,
        _ => act.confirm_retry(offer, Retried::SourceMessage(&envelope)).await?,
    }
    let asked = action(verb);
    let done = act.note(
        Place::of_message(&envelope),
        format!("Asked {} to {asked} “{}”", subject.query.source, envelope.message_type),
    );
    if verb != Verb::Discard {
        act.work.set_dead_letter(letter.id, DeadLetterState::Retrying);
    }
    ask(act, &subject, &envelope.message_type).await?;
    Ok(done)
}

pub(super) async fn saga(act: &mut Act<'_>, stored: &StoredSaga) -> Acted {
    if stored.saga.run().is_some() {
        return super::publish::run(act, stored).await;
    }
    let subject = Subject::find(act.desk, &mut act.work.db, stored.saga.id.0).await?;
    let subject = subject.ok_or_else(|| Problem::internal("a source's saga has no row"))?;
    let offer = subject.offer_for_saga(act.request.verb, stored);
    match act.request.verb {
        Verb::Compensate => act.confirm(offer)?,
        _ => act.confirm_retry(offer, Retried::Saga(stored, None)).await?,
    }
    let asked = action(act.request.verb);
    let done = act.note(Place::of_saga(stored, None), format!("Asked {} to {asked} the saga", subject.query.source));
    ask(act, &subject, &stored.saga.definition.name).await?;
    Ok(done)
}

async fn ask(act: &mut Act<'_>, subject: &Subject, name: &str) -> Result<()> {
    let (Subject { row, query, .. }, verb) = (subject, act.request.verb);
    let call = match subject.way(verb)? {
        Way::Statement => None,
        Way::Address(key) => {
            let body = serde_json::json!({
                "query": query.name, "id": row.key.id(), "scope": row.key.scope(), "type": name,
                "order_id": row.order_id, "message_id": row.message_id, "actor": act.caller.name,
            });
            let route = RouteName::of_source_address(key, &query.source);
            Some(act.work.post(row.order_id.as_ref(), key, route, &query.source, Personal::new(body.to_string())))
        }
    };
    writes::insert(&mut act.work.db, row, action(verb), call, act.work.now).await
}

fn action(verb: Verb) -> WriteAction {
    match verb {
        Verb::Discard => WriteAction::Discard,
        Verb::Compensate => WriteAction::Compensate,
        _ => WriteAction::Retry,
    }
}
