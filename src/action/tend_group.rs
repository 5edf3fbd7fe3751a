//! The owner and notes of a group of dead letters.

use super::act::{Act, Acted, Place};
use super::offer::effects;
use crate::Problem;
use crate::access::Verb;
use crate::dead_letter::groups;
use crate::order::OrderId;
use crate::view::Offer;

pub fn offer(verb: Verb, group: &str, owner: Option<&str>, actor: &str) -> Offer {
    let (label, effects) = match (verb, owner) {
        (Verb::NoteGroup, _) => {
            ("Add note", effects(["Adds a note to the group. It is still there if the cause returns."]))
        }
        (Verb::ClaimGroup, Some(owner)) if owner == actor => {
            ("Claim", Err(Problem::wrong_state("You own it already.")))
        }
        (Verb::ClaimGroup, Some(owner)) => ("Claim", Ok(vec![format!("Takes the group over from {owner}.")])),
        (Verb::ClaimGroup, None) => ("Claim", effects(["Shows others that you are looking into this cause."])),
        (_, None) => ("Release", Err(Problem::wrong_state("The group has no owner."))),
        (_, Some(_)) => ("Release", effects(["Leaves the group with no owner."])),
    };
    Offer::new(verb, group, label, effects)
}

pub(super) async fn run(act: &mut Act<'_>) -> Acted {
    let (verb, group) = (act.request.verb, &act.request.target);
    let (message_type, owner) = groups::heading(&mut act.work.db, group).await?;
    act.confirm(offer(verb, group, owner.as_deref(), &act.caller.name))?;
    if verb != Verb::NoteGroup {
        groups::assign(&mut act.work.db, group, (verb == Verb::ClaimGroup).then_some(&act.caller.name)).await?;
    }
    let did = match verb {
        Verb::ClaimGroup => "Claimed",
        Verb::ReleaseGroup => "Released",
        _ => "Wrote a note on",
    };
    let place = Place { stand_in: Some(OrderId::standing_in_for_group(group)), ..Place::default() };
    Ok(act.note(place, format!("{did} the dead letters of “{message_type}”")))
}
