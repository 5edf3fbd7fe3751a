//! Ends a saga by hand. Nothing more is sent for it.

use super::act::{Act, Acted, Place};
use super::consequences;
use crate::access::Verb;
use crate::saga::rules::Input;
use crate::saga::store::StoredSaga;
use crate::saga::{CallState, Debt};
use crate::view::{Choice, Offer};
use crate::{DateTime, words};

const FULFILLED: &str = "fulfilled";

pub fn offer(StoredSaga { saga, version, .. }: &StoredSaga, now: DateTime) -> Offer {
    if let Some(attached) = saga.attached() {
        let would = |fulfilled| consequences::of(saga, Input::Resolve { fulfilled }, now);
        let effects = would(Some(false)).map(|_| {
            vec![
                format!(
                    "Takes it off the desk's lists. Nothing changes in {}, where it may still go on.",
                    attached.source
                ),
                "A refund for its order can then be approved.".to_owned(),
            ]
        });
        let offer = Offer::new(Verb::ResolveSaga, saga.id, "Resolve by hand", effects).at(*version);
        if saga.run().is_none() {
            return offer;
        }
        let options = [(FULFILLED, "It was finished by hand"), ("cancelled", "It was cancelled")];
        let options = options
            .map(|(value, label)| Choice::new(value, label, would(Some(value == FULFILLED)).map(|_| Vec::new())));
        return offer.with_choices("outcome", "How did the order end?", options.into());
    }
    let names = |include: &dyn Fn(usize) -> bool| {
        words::listed(
            saga.steps().filter(|step| include(*step)).map(|step| format!("“{}”", saga.definition.steps[step].name)),
        )
    };
    let not_run = names(&|step| !saga.progress.steps[step].action_is(CallState::is_complete));
    let not_undone = names(&|step| saga.debt(step) != Debt::Nothing);
    let option = |value, label, left: &str, consequence| {
        let effects = consequences::of(saga, Input::Resolve { fulfilled: Some(value == FULFILLED) }, now);
        let left = (!left.is_empty()).then(|| format!("{consequence} {left}."));
        Choice::new(value, label, effects.map(|effects| left.into_iter().chain(effects).collect()))
    };
    let mut options = vec![option("cancelled", "It was cancelled", &not_undone, "The desk will not undo")];
    if !saga.is_backward() {
        options.insert(0, option(FULFILLED, "It was finished by hand", &not_run, "The desk will not run"));
    }
    let effects = Ok(vec!["Ends the saga for good. Nothing more is sent and nothing is undone.".to_owned()]);
    Offer::new(Verb::ResolveSaga, saga.id, "Resolve by hand", effects)
        .with_choices("outcome", "How did the order end?", options)
        .at(*version)
}

pub(super) async fn run(act: &mut Act<'_>) -> Acted {
    let stored = act.lock_saga(act.request.target.parse()?).await?;
    act.confirm(offer(&stored, act.work.now))?;
    let outcome = act.choice().map(|outcome| format!(" as {outcome}")).unwrap_or_default();
    let input = Input::Resolve { fulfilled: act.choice().map(|outcome| outcome == FULFILLED) };
    act.apply_or_ask(&stored.saga, Place::of_saga(&stored, None), format!("Resolved the saga{outcome}"), input).await
}
