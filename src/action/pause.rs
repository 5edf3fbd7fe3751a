//! Stops the calls to a destination, and lets them go on.

use super::act::{Act, Acted, Place};
use crate::access::Verb;
use crate::config::Target;
use crate::destination::store;
use crate::view::Offer;
use crate::{Desk, Problem};

pub fn offer(verb: Verb, target: &Target, is_paused: bool) -> Offer {
    let (address, is_read) = (&target.address, target.at_broker.as_ref().is_some_and(|own| own.outlet.is_none()));
    let effects = match (verb, is_paused) {
        (Verb::PauseDestination, false) if is_read => Ok(vec![
            format!("No instance reads {address} any more. Its events, replies and dead letters wait there."),
            "Sending to it goes on. Each of its addresses can be paused apart.".to_owned(),
        ]),
        (Verb::ResumeDestination, true) if is_read => Ok(vec![format!("Reads what has been waiting at {address}.")]),
        (Verb::PauseDestination, false) => Ok(vec![
            format!("Within a second, no instance calls {address} any more. Calls under way finish."),
            "Its messages wait in the outbox, and use up no attempts.".to_owned(),
            "A saga that waits past its `stuck_after` needs attention, and goes on by itself when you resume."
                .to_owned(),
        ]),
        (Verb::PauseDestination, true) => Err(Problem::wrong_state("It is paused already.")),
        (_, true) => Ok(vec![format!("Sends the messages that wait for {address}, oldest first.")]),
        (_, false) => Err(Problem::wrong_state("It is not paused.")),
    };
    Offer::new(verb, target.id(), if verb == Verb::PauseDestination { "Pause" } else { "Resume" }, effects)
}

pub(super) async fn run(act: &mut Act<'_>) -> Acted {
    let (config, id, verb) = (act.desk.config.load_full(), &act.request.target, act.request.verb);
    let target =
        config.targets().find(|target| target.id() == *id).ok_or_else(|| Problem::not_found("destination", id))?;
    let (address, is_paused) = (&target.address, store::paused(&mut act.work.db).await?.contains(&target.address));
    act.confirm(offer(verb, target, is_paused))?;
    match is_paused {
        true => store::resume(&mut act.work.db, address).await?,
        false => store::pause(&mut act.work.db, address, &act.caller.name, act.work.now).await?,
    }
    Ok(act.note(Place::default(), format!("{} {address}", if is_paused { "Resumed" } else { "Paused" })))
}

/// On this instance, before the answer. If that fails, it learns of it as the others do.
pub(super) async fn take_effect(desk: &Desk) {
    if let Ok(paused) = async { store::paused(&mut *desk.db.read().await?).await }.await {
        desk.lanes.set_paused(paused);
    }
}
