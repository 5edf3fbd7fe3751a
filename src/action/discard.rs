//! Gives up on a dead letter for good.

use super::act::{Act, Acted, Place};
use super::at_source;
use super::offer::effects;
use super::retry::require_open;
use crate::access::Verb;
use crate::dead_letter::DeadLetterState;
use crate::dead_letter::store::StoredDeadLetter;
use crate::view::Offer;

/// For one that was on its way to a destination.
pub fn offer(letter: &StoredDeadLetter) -> Offer {
    let effects = require_open(letter).and(effects([
        "It is never sent again. The desk keeps its copy.",
        "Its order's later messages to the same destination then go without it.",
    ]));
    Offer::new(Verb::Discard, letter.id, "Discard", effects).at(letter.version)
}

pub(super) async fn run(act: &mut Act<'_>) -> Acted {
    let (letter, envelope, _) = act.lock_dead_letter().await?;
    if !envelope.is_for_destination() {
        return at_source::dead_letter(act).await;
    }
    act.confirm(offer(&letter))?;
    act.work.set_dead_letter(letter.id, DeadLetterState::Discarded);
    act.work.leave_line(letter.id);
    Ok(act.note(Place::of_message(&envelope), format!("Discarded “{}”", envelope.message_type)))
}
