//! Sends what is stalled again: all of a saga's, or one dead letter.

use super::act::{Act, Acted, Place};
use super::{Offer, Verb, consequences};
use crate::dead_letter::DeadLetterState;
use crate::dead_letter::store::{self as dead_letters, StoredDeadLetter};
use crate::saga::rules::Input;
use crate::saga::store::StoredSaga;
use crate::{DateTime, Problem, words};

pub fn offer_for_saga(stored: &StoredSaga, now: DateTime) -> Offer {
    let StoredSaga { saga, version, .. } = stored;
    let label = match stalled_types(stored).as_slice() {
        [only] => format!("Retry {only}"),
        _ => "Retry".to_owned(),
    };
    Offer::new(Verb::RetrySaga, saga.id, label, consequences::of(saga, Input::Retry(None), now)).at(*version)
}

pub fn offer_for_dead_letter(letter: &StoredDeadLetter, stored: &StoredSaga, now: DateTime) -> Offer {
    let refusal = match letter.state {
        DeadLetterState::Open => None,
        DeadLetterState::Retrying => Some("It is being retried already."),
        DeadLetterState::Archived => Some("It is archived. Restore it first."),
        DeadLetterState::Settled => Some("It has been settled."),
        DeadLetterState::Withdrawn => Some("Its saga has withdrawn it, so it must not be sent."),
    };
    let effects = match refusal {
        Some(refusal) => Err(Problem::wrong_state(refusal)),
        None => consequences::of(&stored.saga, Input::Retry(Some(letter.id)), now),
    };
    Offer::new(Verb::RetryDeadLetter, letter.id, "Retry", effects).at(letter.version)
}

fn stalled_types(StoredSaga { saga, .. }: &StoredSaga) -> Vec<String> {
    saga.stalled().filter(|(_, call)| !call.state.is_awaited()).map(|(slot, _)| saga.message_type(slot)).collect()
}

pub(super) async fn saga(act: &mut Act<'_>) -> Acted {
    let stored = act.lock_saga(act.request.target.parse()?).await?;
    act.confirm(offer_for_saga(&stored, act.work.now))?;
    let types = words::listed(stalled_types(&stored).iter().map(|name| format!("“{name}”")));
    let summary = if types.is_empty() { "Sent a retry".to_owned() } else { format!("Sent a retry of {types}") };
    let done = act.note(Place::of_saga(&stored, None), summary);
    act.apply(stored.saga.id, Input::Retry(None)).await?;
    Ok(done)
}

pub(super) async fn dead_letter(act: &mut Act<'_>) -> Acted {
    let (letter, stored) = act.lock_dead_letter().await?;
    act.confirm(offer_for_dead_letter(&letter, &stored, act.work.now))?;
    let name = stored.saga.call_of(letter.id).map(|(slot, _)| stored.saga.message_type(slot)).unwrap_or_default();
    let done = act.note(Place::of_saga(&stored, Some(letter.id)), format!("Sent a retry of “{name}”"));
    act.apply(stored.saga.id, Input::Retry(Some(letter.id))).await?;
    Ok(done)
}

impl Act<'_> {
    pub(super) async fn lock_dead_letter(&mut self) -> crate::Result<(StoredDeadLetter, StoredSaga)> {
        let id = &self.request.target;
        let saga = dead_letters::get(&mut self.work.db, id).await?.id.saga_id();
        let stored = self.lock_saga(saga).await?;
        Ok((dead_letters::get(&mut self.work.db, id).await?, stored))
    }
}
