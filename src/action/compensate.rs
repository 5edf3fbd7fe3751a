//! Cancels an order and undoes its saga's steps.

use super::act::{Act, Acted, Place};
use super::{Offer, Verb, consequences};
use crate::DateTime;
use crate::saga::rules::Input;
use crate::saga::store::StoredSaga;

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
    act.confirm(offer(&stored, act.work.now))?;
    let summary = "Began to compensate the saga".to_owned();
    act.apply_or_ask(&stored.saga, Place::of_saga(&stored, None), summary, Input::Compensate).await
}
