//! Cancels an order and undoes its saga's steps.

use super::act::{Act, Acted, Place};
use super::consequences;
use crate::access::Verb;
use crate::saga::rules::Input;
use crate::saga::store::StoredSaga;
use crate::view::Offer;
use crate::{DateTime, Problem};

pub fn offer(StoredSaga { saga, version, .. }: &StoredSaga, now: DateTime) -> Offer {
    let mut offer = Offer::new(Verb::Compensate, saga.id, "Compensate", consequences::of(saga, Input::Compensate, now));
    if offer.refusal.is_none() && saga.is_past_no_return() {
        offer.effects.insert(0, "The saga is past its point of no return.".to_owned());
    }
    offer.at(*version)
}

pub(super) async fn run(act: &mut Act<'_>) -> Acted {
    let stored = act.lock_saga(act.request.target.parse()?).await?;
    if stored.saga.attached().is_some() {
        return super::at_source::saga(act, &stored).await;
    }
    let needs_nobody = || act.work.decide(stored.saga.id, Input::Compensate).is_ok();
    if act.is_part_of.is_some() && stored.saga.is_past_no_return() && needs_nobody() {
        return Err(Problem::wrong_state("It is past its point of no return. Decide it on its order's page.").into());
    }
    act.confirm(offer(&stored, act.work.now))?;
    let summary = "Began to compensate the saga".to_owned();
    act.apply_or_ask(&stored.saga, Place::of_saga(&stored, None), summary, Input::Compensate).await
}
