//! Puts into words what was seen in a source, and what became of a write to it. Polling sees states and not
//! history, so nothing is said of what may have happened in between.

use crate::saga::SagaState;
use crate::source::Kind;
use crate::source::states::Delivery;
use crate::timeline::{Mirrored, Turn, Written};
use crate::view::Tone;
use crate::words::{self, capitalised};

/// `subject` is the message's type.
pub fn text(seen: &Mirrored, subject: &str) -> (String, Tone) {
    let (source, name) = (&seen.source, capitalised(seen.name.as_deref().unwrap_or(subject)));
    let theirs = seen.their_state.as_deref().unwrap_or(&seen.state);
    match (seen.of, seen.turn) {
        (Some(Kind::Orders), Some(Turn::Began)) => ("Order placed".to_owned(), Tone::Plain),
        (Some(Kind::Orders), _) => (format!("Order is now “{theirs}”"), Tone::Plain),
        (_, Some(Turn::Began)) => (format!("{name} started"), Tone::Plain),
        (_, Some(Turn::Unwatched)) => (format!("{name} is no longer watched"), Tone::Plain),
        (Some(Kind::Outbox), Some(Turn::Gone)) if !is_trouble(seen) => {
            (format!("{subject} is gone from the outbox"), Tone::Plain)
        }
        (_, Some(Turn::Gone)) => (format!("{name} is gone from {source}"), Tone::Plain),
        (Some(Kind::Sagas), None) => {
            let at = seen.step.as_ref().map(|step| format!(", at “{step}”")).unwrap_or_default();
            let tone = match seen.state.parse() {
                Ok(SagaState::Completed) => Tone::Good,
                Ok(SagaState::NeedsAttention) => Tone::Bad,
                Ok(SagaState::Compensating) => Tone::Waiting,
                _ => Tone::Plain,
            };
            (format!("{name} is “{theirs}”{at}"), tone)
        }
        (kind, None) => {
            let (did, tone) = delivery(&seen.state, kind.unwrap_or(Kind::Outbox));
            let to = seen.destination.as_ref().filter(|destination| *destination != subject);
            (format!("{subject} {did}{}", to.map(|destination| format!(" ({destination})")).unwrap_or_default()), tone)
        }
    }
}

pub fn delivery(state: &str, kind: Kind) -> (&'static str, Tone) {
    match (state.parse().unwrap_or(Delivery::Pending), kind) {
        (Delivery::Pending, Kind::Outbox) => ("waiting in the outbox", Tone::Waiting),
        (Delivery::Pending, _) => ("not handled yet", Tone::Waiting),
        (Delivery::Delivered, Kind::Outbox) => ("delivered", Tone::Good),
        (Delivery::Delivered, _) => ("handled", Tone::Good),
        (Delivery::Dead, _) => ("became a dead letter", Tone::Bad),
        (Delivery::Errored, _) => ("failed", Tone::Bad),
        (Delivery::Cancelled, _) => ("cancelled", Tone::Plain),
    }
}

pub fn is_trouble(seen: &Mirrored) -> bool {
    matches!(seen.state.as_str(), "dead" | "errored" | "failed" | "needs_attention")
}

pub fn remarks(seen: &Mirrored) -> Vec<String> {
    let is_of_a_message = seen.of.is_some_and(Kind::is_of_messages);
    let remarks = [
        seen.their_state.as_ref().filter(|_| is_of_a_message).map(|theirs| format!("“{theirs}” in {}", seen.source)),
        seen.attempts.filter(|attempts| *attempts > 1).map(|attempts| words::count(attempts.into(), "attempt")),
        (seen.turn == Some(Turn::Gone) && is_of_a_message).then(|| "what became of it was not seen".to_owned()),
        (seen.at.is_none() && seen.turn.is_none()).then(|| "the source has no time for it".to_owned()),
    ];
    remarks.into_iter().flatten().collect()
}

pub fn written(source: &str, outcome: Written, subject: &str) -> (String, Tone) {
    let subject = if subject.is_empty() { "The saga" } else { subject };
    match outcome {
        Written::Retried => (format!("{subject} handed back to {source}"), Tone::Waiting),
        Written::Discarded => (format!("{subject} discarded from {source}"), Tone::Plain),
        Written::NotMade => (format!("{subject}: nothing was changed in {source}"), Tone::Bad),
        Written::NotKnown => (format!("{subject}: it is not known whether {source} took the change"), Tone::Bad),
        Written::NoEffect => (format!("{subject} has not changed in {source} since it was asked to"), Tone::Bad),
        Written::Succeeded => (format!("{subject}: its retry succeeded"), Tone::Good),
        Written::FailedAgain => (format!("{subject} failed again, as a new dead letter"), Tone::Bad),
        Written::Left => {
            (format!("{subject} is gone from {source} after its retry, and no new failure was seen"), Tone::Plain)
        }
    }
}
