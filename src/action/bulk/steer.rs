//! Pauses, resumes or cancels a bulk action.

use crate::Problem;
use crate::access::Verb;
use crate::action::act::{Act, Acted, Place};
use crate::action::offer::effects;
use crate::bulk::BulkState;
use crate::bulk::store::{self, StoredBulk};
use crate::view::Offer;

pub fn offer(verb: Verb, run: &StoredBulk) -> Offer {
    let state = run.course.state;
    let (label, is_possible, effects) = match verb {
        Verb::PauseBulk => ("Pause", state.is_sending(), effects(["Takes on no more. Those under way go on."])),
        Verb::ResumeBulk => ("Resume", !state.is_sending(), effects(["Goes on with the rest, after a new trial."])),
        _ => ("Cancel the run", true, effects(["Ends the run and frees the rest. What is done stays done."])),
    };
    let is_possible = is_possible && !state.has_ended();
    let effects =
        if is_possible { effects } else { Err(Problem::wrong_state(format!("The run is {}.", standing(state)))) };
    Offer::new(verb, run.id, label, effects)
}

fn standing(state: BulkState) -> &'static str {
    match state {
        BulkState::Trial | BulkState::Running => "under way",
        BulkState::Paused | BulkState::Stopped => "at rest",
        BulkState::Failed | BulkState::Cancelled | BulkState::Done => "over",
    }
}

pub(in crate::action) async fn run(act: &mut Act<'_>) -> Acted {
    let (verb, mut run) = (act.request.verb, store::lock(&mut act.work.db, act.request.target.parse()?).await?);
    act.confirm(offer(verb, &run))?;
    let (did, rests_as) = match verb {
        Verb::PauseBulk => ("Paused", Some(BulkState::Paused)),
        Verb::ResumeBulk => ("Resumed", None),
        _ => ("Cancelled", Some(BulkState::Cancelled)),
    };
    match rests_as {
        Some(state) => run.course.end(state, format!("{did} by {}.", act.caller.name)),
        None => run.course.resume(),
    }
    store::update(&mut act.work.db, run.id, &run.course, act.work.now).await?;
    Ok(act.note(Place::default(), format!("{did} bulk action {}", run.id)))
}
