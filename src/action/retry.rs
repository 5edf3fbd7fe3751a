//! Sends what is stalled again: all of a saga's, or one dead letter.

use super::act::{Act, Acted, Place};
use super::fit::Retried;
use super::{at_broker, at_source, consequences};
use crate::access::Verb;
use crate::approval::{self, Measure, RequestState};
use crate::config::Config;
use crate::dead_letter::DeadLetterState;
use crate::dead_letter::store::{self as dead_letters, StoredDeadLetter};
use crate::engine::load::Loaded;
use crate::message::{self, Envelope, MessageId};
use crate::outbox::Queued;
use crate::saga::rules::Input;
use crate::saga::store::StoredSaga;
use crate::saga::{CallState, Finding};
use crate::standing::attached::Attachments;
use crate::view::Offer;
use crate::{DateTime, Problem, Result, words};

pub fn offer_for_saga(stored: &StoredSaga, now: DateTime) -> Offer {
    let StoredSaga { saga, version, .. } = stored;
    let label = match stalled_types(stored).as_slice() {
        [only] => format!("Retry {only}"),
        _ => "Retry".to_owned(),
    };
    Offer::new(Verb::RetrySaga, saga.id, label, consequences::of(saga, Input::Retry(None), now)).at(*version)
}

pub fn offer_for_dead_letter(
    config: &Config,
    (letter, envelope): (&StoredDeadLetter, &Envelope),
    stored: Option<&StoredSaga>,
    now: DateTime,
) -> Offer {
    let effects = require_open(letter).and_then(|()| match stored {
        Some(stored) => consequences::of(&stored.saga, Input::Retry(Some(letter.id)), now),
        None => at_broker::effects(config, envelope)
            .unwrap_or_else(|| super::offer::effects(["Puts it back in the outbox, with the same id."])),
    });
    Offer::new(Verb::RetryDeadLetter, letter.id, "Retry", effects).at(letter.version)
}

/// For a list, where the config alone is asked.
pub fn why_none(config: &Config, envelope: &Envelope) -> Option<String> {
    let at_broker = at_broker::effects(config, envelope).and_then(Result::err);
    at_broker.map(|refusal| refusal.detail).or_else(|| at_source::why_no_retry(config, envelope))
}

pub(super) fn require_open(letter: &StoredDeadLetter) -> Result<()> {
    Err(Problem::wrong_state(match letter.state {
        DeadLetterState::Open => return Ok(()),
        DeadLetterState::Retrying => "It is being retried already.",
        DeadLetterState::Archived => "It is archived. Restore it first.",
        DeadLetterState::Settled => "It has been settled.",
        DeadLetterState::Withdrawn => "Its saga has withdrawn it, so it must not be sent.",
        DeadLetterState::Discarded => "It has been discarded.",
        DeadLetterState::Gone => "Its source no longer has it as a dead letter.",
    }))
}

fn stalled_types(StoredSaga { saga, .. }: &StoredSaga) -> Vec<String> {
    saga.stalled().filter(|(_, call)| !call.state.is_awaited()).map(|(slot, _)| saga.message_type(slot)).collect()
}

pub(super) async fn saga(act: &mut Act<'_>) -> Acted {
    let stored = act.lock_saga(act.request.target.parse()?).await?;
    if stored.saga.attached().is_some() {
        return at_source::saga(act, &stored).await;
    }
    let offer = act.unless_paid_by_hand(offer_for_saga(&stored, act.work.now), Some(&stored)).await?;
    act.confirm_retry(offer, Retried::Saga(&stored, None)).await?;
    let types = words::listed(stalled_types(&stored).iter().map(|name| format!("“{name}”")));
    let summary = if types.is_empty() { "Sent a retry".to_owned() } else { format!("Sent a retry of {types}") };
    let done = act.note(Place::of_saga(&stored, None), summary);
    act.apply(stored.saga.id, Input::Retry(None)).await?;
    Ok(done)
}

pub(super) async fn dead_letter(act: &mut Act<'_>) -> Acted {
    let (letter, envelope, stored) = act.lock_dead_letter().await?;
    if envelope.is_received() {
        return at_source::dead_letter(act).await;
    }
    let offer = offer_for_dead_letter(&act.desk.config.load(), (&letter, &envelope), stored.as_ref(), act.work.now);
    let offer = act.unless_paid_by_hand(offer, stored.as_ref()).await?;
    match &stored {
        Some(stored) => act.confirm_retry(offer, Retried::Saga(stored, Some(letter.id))).await?,
        None if envelope.is_for_destination() || at_broker::is_sent_back(&envelope) => {
            act.confirm_retry(offer, Retried::SourceMessage(&envelope)).await?
        }
        None => act.confirm(offer)?,
    }
    let done = act.note(Place::of_message(&envelope), format!("Sent a retry of “{}”", envelope.message_type));
    match stored {
        Some(stored) => act.apply(stored.saga.id, Input::Retry(Some(letter.id))).await?,
        None => {
            act.work.set_queued(letter.id, Some(Queued::new(letter.id, envelope.route, act.work.now)));
            act.work.set_dead_letter(letter.id, DeadLetterState::Retrying);
        }
    }
    Ok(done)
}

impl Act<'_> {
    /// Money that someone says has gone back already is not on the record until that is approved.
    async fn unless_paid_by_hand(&mut self, offer: Offer, stored: Option<&StoredSaga>) -> Result<Offer> {
        let has_failed_payment = |StoredSaga { saga, .. }: &&StoredSaga| {
            saga.stalled().any(|(slot, call)| call.state == CallState::Refused && saga.step(slot).is_charge())
        };
        let Some(StoredSaga { saga, .. }) = stored.filter(has_failed_payment) else { return Ok(offer) };
        let requests = approval::store::find(&mut self.work.db, &[], std::slice::from_ref(&saga.order_id)).await?;
        let claim = requests
            .iter()
            .filter(|request| request.saga_id == saga.id && request.state == RequestState::Requested)
            .find(|request| {
                matches!(
                    request.measure,
                    Measure::RefundElsewhere { .. } | Measure::Record { finding: Finding::Done, .. }
                )
            });
        let orders = std::slice::from_ref(&saga.order_id);
        let loaded = Loaded::find(self.desk, &mut self.work.db, &[], orders).await?;
        let attached = Attachments::read(self.desk, &mut self.work.db, orders).await?;
        let holdup = attached.holdup(saga, &loaded.of_order(&saga.order_id)).err();
        let refusal = claim.map(|claim| {
            Problem::wrong_state(format!(
                "Request {} says that this was paid in another way. It must be decided first.",
                claim.id
            ))
        });
        Ok(Offer { refusal: offer.refusal.or(refusal).or(holdup), ..offer })
    }

    pub(super) async fn lock_dead_letter(&mut self) -> Result<(StoredDeadLetter, Envelope, Option<StoredSaga>)> {
        let missing = || Problem::not_found("dead letter", &self.request.target);
        let id = self.request.target.parse().map_err(|_| missing())?;
        if self.letters.is_empty() {
            self.lock_dead_letters(&[id]).await?;
        }
        let (letter, envelope) = self.letters.get(&id).cloned().ok_or_else(missing)?;
        let stored = envelope.saga_id.map(|saga| self.work.loaded.saga(saga).cloned()).transpose()?;
        Ok((letter, envelope, stored))
    }

    /// Once for each transaction.
    pub(super) async fn lock_dead_letters(&mut self, ids: &[MessageId]) -> Result<()> {
        let mut messages = message::store::find(&mut self.work.db, ids, false).await?;
        let (own, lone): (Vec<_>, Vec<_>) =
            messages.values().map(|own| &own.envelope).partition(|own| own.saga_id.is_some());
        self.work.lock(&Vec::from_iter(own.iter().filter_map(|own| own.saga_id))).await?;
        dead_letters::lock(&mut self.work.db, &Vec::from_iter(lone.iter().map(|own| own.id))).await?;
        let letters = dead_letters::find(&mut self.work.db, ids).await?.into_iter();
        self.letters =
            letters.filter_map(|own| Some((own.id, (own.clone(), messages.remove(&own.id)?.envelope)))).collect();
        Ok(())
    }
}
