//! Records what became of a message whose outcome the desk could not learn.

use super::act::{Act, Acted, Place};
use super::consequences;
use crate::access::Verb;
use crate::message::MessageId;
use crate::saga::rules::Input;
use crate::saga::store::StoredSaga;
use crate::saga::{Finding, Saga};
use crate::view::{Choice, Offer};
use crate::{DateTime, Problem};

pub fn offer(StoredSaga { saga, version, .. }: &StoredSaga, message: MessageId, now: DateTime) -> Offer {
    let options = [("done", Finding::Done), ("refused", Finding::NotDone)];
    let options = options.map(|(value, finding)| option(saga, message, value, finding, now));
    let name = type_of(saga, message);
    let effects = Ok(vec![format!("Settles “{name}” on your word, and the saga goes on from there.")]);
    Offer::new(Verb::RecordOutcome, message, format!("Record outcome of {name}"), effects)
        .with_choices("outcome", "What does the service's own record show?", options.into())
        .at(*version)
}

pub(super) fn option(saga: &Saga, message: MessageId, value: impl ToString, finding: Finding, now: DateTime) -> Choice {
    let label = match (finding, saga.payment(message)) {
        (Finding::Done, Some(payment)) => format!("The {} of {} went through", payment.kind, payment.money),
        (Finding::NotDone, Some(payment)) => format!("The {} of {} was not made", payment.kind, payment.money),
        (Finding::Done, None) => "It is done".to_owned(),
        (Finding::NotDone, None) => "It was refused, or did not happen".to_owned(),
        (Finding::NotNeeded, Some(payment)) => format!("Write the {} of {} off", payment.kind, payment.money),
        (Finding::NotNeeded, None) => "It is not needed".to_owned(),
    };
    Choice::new(value, label, consequences::of(saga, Input::Record(message, finding), now))
}

fn type_of(saga: &Saga, message: MessageId) -> String {
    saga.call_of(message).map_or_else(|| "this message".to_owned(), |(slot, _)| saga.message_type(slot))
}

pub(super) async fn run(act: &mut Act<'_>) -> Acted {
    let message: MessageId = act.request.target.parse()?;
    let saga = crate::message::store::get(&mut act.work.db, message).await?.envelope.saga_id;
    let stored = act.lock_saga(saga.ok_or_else(|| Problem::wrong_state("This message is no step of a saga."))?).await?;
    act.confirm(offer(&stored, message, act.work.now))?;
    let outcome =
        act.choice().ok_or_else(|| Problem::invalid("outcome", "`outcome` must be one of: done, refused."))?;
    let summary = format!("Recorded “{}” as {outcome}", type_of(&stored.saga, message));
    let finding = if outcome == "done" { Finding::Done } else { Finding::NotDone };
    act.apply_or_ask(&stored.saga, Place::of_saga(&stored, Some(message)), summary, Input::Record(message, finding))
        .await
}
