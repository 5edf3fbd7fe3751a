//! A case's owner, ticket link and notes.

use super::act::{Act, Acted, Place};
use super::offer::effects;
use crate::access::Verb;
use crate::case::store::{self as cases, StoredCase};
use crate::problem::check_line;
use crate::saga::store::StoredSaga;
use crate::view::Offer;
use crate::{Problem, Result};

pub fn offer(verb: Verb, case: &StoredCase, actor: &str) -> Offer {
    let refuse = |why| Err(Problem::wrong_state(why));
    let (label, effects) = match (verb, case.owner.as_deref()) {
        (Verb::NoteCase, _) => {
            return Offer::new(
                verb,
                case.id,
                "Add note",
                effects(["Adds a note to the case and to its order's timeline."]),
            );
        }
        (Verb::LinkTicket, _) => {
            let offer = Offer::new(
                verb,
                case.id,
                "Link ticket",
                effects(["Links the case to a ticket. Leave it empty to unlink."]),
            );
            return offer
                .with_text("Ticket's address", case.ticket_url.as_deref().unwrap_or_default(), false)
                .at(case.version);
        }
        (Verb::ClaimCase, Some(owner)) if owner == actor => ("Claim", refuse("You own this case already.")),
        (Verb::ClaimCase, Some(owner)) => ("Claim", Ok(vec![format!("Takes the case over from {owner}.")])),
        (Verb::ClaimCase, None) => ("Claim", effects(["Makes you the case's owner."])),
        (_, None) => ("Release", refuse("The case has no owner.")),
        (_, Some(_)) => ("Release", effects(["Leaves the case with no owner."])),
    };
    let effects = if case.resolution.is_some() { refuse("The case is resolved.") } else { effects };
    Offer::new(verb, case.id, label, effects).at(case.version)
}

pub(super) async fn run(act: &mut Act<'_>) -> Acted {
    let (case, _) = act.lock_case().await?;
    act.confirm(offer(act.request.verb, &case, &act.caller.name))?;
    let (owner, ticket) = (case.owner.as_deref(), case.ticket_url.as_deref());
    let (did, assignment) = match act.request.verb {
        Verb::ClaimCase => ("Claimed", Some((Some(act.caller.name.as_str()), ticket))),
        Verb::ReleaseCase => ("Released", Some((None, ticket))),
        Verb::LinkTicket => ("Changed the ticket link of", Some((owner, ticket_url(&act.request.text)?))),
        _ => ("Wrote a note on", None),
    };
    if let Some((owner, ticket)) = assignment {
        cases::assign(&mut act.work.db, case.id, owner, ticket).await?;
    }
    Ok(act.note(Place::of_case(&case), format!("{did} case {}", case.id)))
}

/// It becomes a link, so it must not be a `javascript:` address.
fn ticket_url(text: &str) -> Result<Option<&str>> {
    let text = text.trim();
    if text.is_empty() {
        return Ok(None);
    }
    check_line("ticket_url", text, 2000)?;
    match url::Url::parse(text) {
        Ok(url) if ["http", "https"].contains(&url.scheme()) => Ok(Some(text)),
        _ => Err(Problem::invalid("ticket_url", "A ticket's address starts with https:// or http://.")),
    }
}

impl Act<'_> {
    /// Its saga first, as the engine does.
    pub(super) async fn lock_case(&mut self) -> Result<(StoredCase, Option<StoredSaga>)> {
        let id = self.request.target.parse()?;
        let stored = match cases::get(&mut self.work.db, id).await?.saga_id {
            Some(saga) => Some(self.lock_saga(saga).await?),
            None => None,
        };
        cases::lock(&mut self.work.db, id).await?;
        Ok((cases::get(&mut self.work.db, id).await?, stored))
    }
}
