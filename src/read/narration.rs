//! Puts a timeline's entries into words.

use super::sightings;
use super::timeline::Fold;
use crate::access::Permission;
use crate::broker::UNROUTABLE;
use crate::case::CaseId;
use crate::message::Envelope;
use crate::outbox::Outcome;
use crate::payment::{Origin, Payment, PaymentKind, PaymentState};
use crate::personal::Shown;
use crate::saga::SagaState;
use crate::saga::rules::Reception;
use crate::timeline::store::{MOST_READ, StoredEntry};
use crate::timeline::{Attempt, Bearing, Event, Mirrored, Topic, Via, Written};
use crate::view::{Entry, Tone};
use crate::words::{self, capitalised};
use chrono::TimeDelta;

pub fn entry(fold: &Fold, envelope: Option<&Envelope>, payment: Option<&Payment>, detail: Option<Shown>) -> Entry {
    let event = &fold.spokesman.event;
    let (text, tone) = headline(fold, envelope, payment);
    let is_the_services = matches!(
        event,
        Event::Attempt(_)
            | Event::Interrupted
            | Event::NeverCharged
            | Event::Webhook { .. }
            | Event::Observed { .. }
            | Event::Reported(_)
    );
    let service = envelope.map(|envelope| &envelope.service).or(payment.map(|payment| &payment.provider));
    let source = match event {
        Event::Mirrored(Mirrored { source, .. }) | Event::Written { source, .. } => Some(source),
        _ => None,
    };
    let remarks = remarks(fold, payment);
    Entry {
        id: fold.first.id.to_string(),
        at: fold.first.happened_at(),
        seen_at: matches!(event, Event::Mirrored(_) | Event::Reported(_)).then_some(fold.first.at),
        kind: <&str>::from(event).to_owned(),
        text,
        took_ms: if let Event::Attempt(attempt) = event { attempt.took_ms.filter(|_| fold.repeats == 0) } else { None },
        remark: (!remarks.is_empty()).then(|| capitalised(&remarks.join(" · "))),
        detail,
        tone: if fold.ended_as_dead_letter { Tone::Bad } else { tone },
        topics: topics(fold.spokesman, payment),
        service: source.or(service.filter(|_| is_the_services)).cloned(),
        saga_id: fold.first.saga_id,
        case_id: case_of(event),
        message_id: envelope.map(Envelope::message_id),
        message: envelope.map(|envelope| envelope.id),
        message_type: envelope.map(|envelope| envelope.message_type.clone()),
        caused_by: envelope.and_then(|envelope| envelope.caused_by),
        repeats: fold.repeats,
        last_at: fold.last_at,
        trace_url: None,
    }
}

fn headline(fold: &Fold, envelope: Option<&Envelope>, payment: Option<&Payment>) -> (String, Tone) {
    let event = &fold.spokesman.event;
    let subject = match (payment, envelope) {
        (Some(payment), _) => format!("{} of {}", capitalised(payment.kind.as_ref()), payment.money),
        (None, Some(envelope)) if envelope.saga_id.is_none() => envelope.message_type.clone(),
        (None, envelope) => capitalised(envelope.map_or("", |envelope| &envelope.message_type)),
    };
    match event {
        Event::Attempt(Attempt { outcome: Outcome::Done, .. }) if fold.first.saga_id.is_none() => {
            match envelope.filter(|own| !own.route.starts_with("subscribers/")) {
                Some(own) if own.is_for_destination() => {
                    let subject =
                        if subject == crate::action::publish::UNDO_CHAIN { "The call to undo it" } else { &subject };
                    (format!("{subject} delivered to {}", own.service), Tone::Good)
                }
                Some(own) if crate::action::at_broker::is_sent_back(own) => {
                    (format!("{subject} sent back to {}", own.service), Tone::Plain)
                }
                Some(own) if own.is_from_a_broker() => (format!("{subject} was read this time"), Tone::Plain),
                Some(own) => (format!("{} took the call to {subject}", capitalised(&own.service)), Tone::Plain),
                None => (format!("Event {subject} delivered"), Tone::Plain),
            }
        }
        Event::Mirrored(seen) if let Some((payment, state)) = payment.zip(seen.state.parse().ok()) => {
            observed_text(payment, state, &subject)
        }
        Event::Attempt(Attempt { outcome, cause: Some(cause), .. })
            if cause.starts_with(UNROUTABLE)
                || *outcome == Outcome::Mistake
                    && envelope.is_some_and(|own| own.is_for_destination() || own.is_from_a_broker()) =>
        {
            (format!("{subject} was not delivered: {cause}"), Tone::Waiting)
        }
        Event::Attempt(attempt) => attempt_text(attempt, &subject, payment),
        Event::Observed { state, .. } if let Some(payment) = payment => observed_text(payment, *state, &subject),
        _ => text(event, &subject),
    }
}

pub fn case_of(event: &Event) -> Option<CaseId> {
    match event {
        Event::CaseOpened { case } | Event::Context { case } | Event::CaseClosed { case, .. } => Some(*case),
        Event::Action { case, .. } => *case,
        _ => None,
    }
}

pub fn topics(entry: &StoredEntry, payment: Option<&Payment>) -> Vec<Topic> {
    let is_problem = match &entry.event {
        Event::Attempt(attempt) => {
            !matches!(attempt.outcome, Outcome::Done | Outcome::Accepted)
                || attempt.ignored_as == Some(Reception::Contradiction)
        }
        Event::Interrupted
        | Event::DeadLettered
        | Event::Overdue { .. }
        | Event::Missed { .. }
        | Event::HoldLapsed
        | Event::HoldExpiring
        | Event::Observed { state: PaymentState::Failed, .. }
        | Event::Written {
            outcome: Written::NotMade | Written::NotKnown | Written::NoEffect | Written::FailedAgain,
            ..
        }
        | Event::CaseOpened { .. } => true,
        Event::Mirrored(seen) => sightings::is_trouble(seen),
        _ => false,
    };
    let is_about_money = match entry.event {
        Event::Webhook { .. } => true,
        Event::Action { action, .. } => matches!(action.permission(), Permission::RequestRefunds | Permission::Approve),
        _ => payment.is_some(),
    };
    let is_a_persons = matches!(entry.event, Event::Action { .. });
    let topics = [(Topic::Problems, is_problem), (Topic::Money, is_about_money), (Topic::People, is_a_persons)];
    topics.into_iter().filter_map(|(topic, applies)| applies.then_some(topic)).collect()
}

fn text(event: &Event, subject: &str) -> (String, Tone) {
    match event {
        Event::SagaStarted { saga } => (format!("{} started", capitalised(saga)), Tone::Plain),
        Event::SagaEnded { saga, state } => (
            format!("{} {state}", capitalised(saga)),
            if *state == SagaState::Completed { Tone::Good } else { Tone::Plain },
        ),
        Event::Attempt(_) | Event::Interrupted => {
            (format!("{subject}: an attempt ended with no outcome recorded"), Tone::Waiting)
        }
        Event::Abridged => {
            (format!("Only the latest {} entries are shown", words::grouped(MOST_READ as u64)), Tone::Waiting)
        }
        Event::DeadLettered => (format!("{subject} became a dead letter"), Tone::Bad),
        Event::Overdue { after_ms } => {
            let subject = if subject.is_empty() { "The saga" } else { subject };
            (format!("{subject} has waited more than {}", words::span(TimeDelta::milliseconds(*after_ms))), Tone::Bad)
        }
        Event::HoldLapsed => (format!("{subject} lapsed, so it runs again"), Tone::Waiting),
        Event::HoldExpiring => (format!("{subject} nears its end, and is not captured"), Tone::Bad),
        Event::Observed { state, .. } => (format!("{subject} {state}"), Tone::Plain),
        Event::Webhook { .. } => (format!("Webhook {subject}"), Tone::Plain),
        Event::Reported(_) => (subject.to_owned(), Tone::Plain),
        Event::Missed { event } => (format!("“{event}” has not come in time"), Tone::Bad),
        Event::Mirrored(seen) => sightings::text(seen, subject),
        Event::Written { source, outcome } => sightings::written(source, *outcome, subject),
        Event::Compensating => ("Began undoing the order".to_owned(), Tone::Waiting),
        Event::Withdrawn { was_sent: true } => (format!("{subject} withdrawn, and not sent again"), Tone::Plain),
        Event::Withdrawn { was_sent: false } => (format!("{subject} withdrawn before it was sent"), Tone::Plain),
        Event::NeverCharged => (format!("{subject} never reached the provider"), Tone::Plain),
        Event::CaseOpened { case } => (format!("Case {case} opened"), Tone::Bad),
        Event::Context { .. } => ("How the order stood then".to_owned(), Tone::Plain),
        Event::CaseClosed { case, resolution } => (format!("Case {case} closed: {}", resolution.phrase()), Tone::Good),
        Event::Action { actor, summary, .. } => (format!("{actor}: {summary}"), Tone::Plain),
    }
}

fn observed_text(payment: &Payment, state: PaymentState, subject: &str) -> (String, Tone) {
    let status = Payment { state, ..payment.clone() }.status();
    match (payment.kind, state) {
        (PaymentKind::Dispute, PaymentState::Cancelled) => (format!("{subject} {status}"), Tone::Good),
        (PaymentKind::Dispute, _) => (format!("{subject}: {status}"), Tone::Bad),
        (_, PaymentState::Succeeded) => success_text(payment),
        _ => (format!("{subject} {status}"), state.tone()),
    }
}

fn success_text(Payment { kind, money, .. }: &Payment) -> (String, Tone) {
    let did = match kind {
        PaymentKind::Hold => "Placed a hold of",
        PaymentKind::Charge => "Charged",
        PaymentKind::Refund | PaymentKind::Dispute => "Refunded",
    };
    (format!("{did} {money}"), Tone::Good)
}

fn attempt_text(attempt: &Attempt, subject: &str, payment: Option<&Payment>) -> (String, Tone) {
    let cause = attempt.cause.as_deref().unwrap_or_default();
    match (attempt.outcome, payment) {
        (outcome, _) if attempt.ignored_as == Some(Reception::Contradiction) => {
            (format!("{subject} was reported as {outcome}, against the record"), Tone::Bad)
        }
        (outcome, _) if attempt.ignored_as.is_some() && payment.is_some_and(|own| own.is_final) => {
            (format!("{subject} was answered as {outcome}"), Tone::Plain)
        }
        (Outcome::Done, Some(payment)) => success_text(payment),
        (Outcome::Done, None) => (format!("{subject} done"), Tone::Good),
        (Outcome::Refused, _) => (format!("{subject} refused"), Tone::Waiting),
        (Outcome::Accepted, _) if !cause.is_empty() => (format!("{subject} is pending: {cause}"), Tone::Waiting),
        (Outcome::Accepted, _) => (format!("{subject} accepted; its outcome comes later"), Tone::Waiting),
        (Outcome::NotFound, _) => (format!("{subject}: a check found no trace of it"), Tone::Waiting),
        (Outcome::Unknown | Outcome::Mistake, _) => (format!("{subject} got no clear answer: {cause}"), Tone::Waiting),
    }
}

fn remarks(fold: &Fold, payment: Option<&Payment>) -> Vec<String> {
    match &fold.spokesman.event {
        Event::Attempt(attempt) => attempt_remarks(fold, attempt, payment),
        Event::Observed { .. }
            if payment.is_some_and(|own| own.origin == Origin::Observed && own.kind != PaymentKind::Dispute) =>
        {
            vec!["made outside the desk".to_owned()]
        }
        Event::Observed { why, .. } => vec![why.clone().unwrap_or_else(|| "as the provider's record shows".to_owned())],
        Event::Mirrored(seen) => sightings::remarks(seen),
        Event::Reported(own) if own.name != crate::event::CHAIN_TYPE => {
            own.keys.iter().map(|(flow, key)| format!("{flow} “{key}”")).collect()
        }
        Event::Webhook { bearing, .. } => {
            let bearing = match bearing {
                Bearing::News => None,
                Bearing::NothingNew => Some("nothing new".to_owned()),
                Bearing::Outdated => Some("out of date, so ignored".to_owned()),
            };
            let repeats = (fold.repeats > 0).then(|| format!("{} ignored", words::count(fold.repeats, "repeat")));
            bearing.into_iter().chain(repeats).collect()
        }
        _ => Vec::new(),
    }
}

fn attempt_remarks(fold: &Fold, attempt: &Attempt, payment: Option<&Payment>) -> Vec<String> {
    let may_have_moved = payment
        .filter(|_| attempt.has_failed() && fold.stands_for_its_run)
        .map(|payment| format!("the {} may have gone through", payment.kind));
    let repeats = (fold.repeats > 0).then(|| match attempt.has_failed() {
        true => {
            format!("{} over {}", words::count(fold.repeats + 1, "attempt"), words::span(fold.last_at - fold.first.at))
        }
        false => format!("{} ignored", words::count(fold.repeats, "repeat")),
    });
    let remarks = [
        match attempt.via {
            _ if attempt.has_failed() => None,
            Via::Call => None,
            Via::Check => (attempt.outcome != Outcome::NotFound).then(|| "learned by a check".to_owned()),
            Via::Reply => attempt.from.as_ref().map(|token| format!("by a reply from {token}")),
        },
        (attempt.ignored_as == Some(Reception::Repeat)).then(|| "a repeat, ignored".to_owned()),
        repeats,
        may_have_moved,
        attempt.was_cut.then(|| "the reply was too long to keep whole".to_owned()),
        fold.ended_as_dead_letter.then(|| "became a dead letter".to_owned()),
    ];
    remarks.into_iter().flatten().collect()
}
