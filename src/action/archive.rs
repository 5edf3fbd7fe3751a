//! Takes a dead letter off the open list, or puts it back. Nothing is deleted.

use super::act::{Act, Acted, Place};
use super::offer::effects;
use crate::Problem;
use crate::access::Verb;
use crate::dead_letter::DeadLetterState;
use crate::dead_letter::store::StoredDeadLetter;
use crate::view::Offer;

pub fn offer(verb: Verb, letter: &StoredDeadLetter) -> Offer {
    let effects = match (verb, letter.state) {
        (Verb::Archive, DeadLetterState::Open) => effects([
            "Takes it off the list of open dead letters. It is kept whole, and can be restored.",
            "Sends nothing and settles nothing: whatever waits for it goes on waiting.",
        ]),
        (Verb::Archive, state) => {
            Err(Problem::wrong_state(format!("Only an open dead letter can be archived, and this one is {state}.")))
        }
        (_, DeadLetterState::Archived) => effects(["Puts it back on the list of open dead letters. Sends nothing."]),
        _ => Err(Problem::wrong_state("It is not archived.")),
    };
    Offer::new(verb, letter.id, if verb == Verb::Archive { "Archive" } else { "Restore" }, effects).at(letter.version)
}

pub(super) async fn run(act: &mut Act<'_>) -> Acted {
    let (letter, envelope, _) = act.lock_dead_letter().await?;
    act.confirm(offer(act.request.verb, &letter))?;
    let (state, summary) = match act.request.verb {
        Verb::Archive => (DeadLetterState::Archived, "Archived the dead letter"),
        _ => (DeadLetterState::Open, "Restored the dead letter"),
    };
    act.work.set_dead_letter(letter.id, state);
    act.work.guard_erasures(envelope.order_id.clone().into_iter().filter(|_| envelope.is_from_a_broker()));
    Ok(act.note(Place::of_message(&envelope), summary))
}
