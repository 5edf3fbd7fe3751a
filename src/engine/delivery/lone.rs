//! What follows an attempt at a message that belongs to no saga.

use super::settle::Report;
use crate::dead_letter::DeadLetterState;
use crate::engine::work::Work;
use crate::message::RouteName;
use crate::outbox::{News, Outcome};
use crate::timeline::store::NewEntry;
use crate::timeline::{Attempt, Event};

pub fn take_report(work: &mut Work<'_>, report: &Report) {
    let message = report.message;
    let Some(row) = work.loaded.queue.get(&message).filter(|row| row.lease == Some(report.lease)).cloned() else {
        return;
    };
    let attempt = report.response.as_ref().map(|response| match response.attempt.outcome {
        // An event states a fact, so there is nothing to refuse and no outcome to come.
        Outcome::Refused => {
            Attempt { outcome: Outcome::Mistake, cause: Some("refused".to_owned()), ..response.attempt.clone() }
        }
        Outcome::Accepted if !report.has_check => Attempt { outcome: Outcome::Done, ..response.attempt.clone() },
        _ => response.attempt.clone(),
    });
    let mut occasion = report.occasion(&row);
    occasion.cause = attempt.as_ref().and_then(|attempt| attempt.cause.as_deref());
    if let Some((order_id, attempt)) = report.order_id.clone().zip(attempt.clone()) {
        let (event, detail) = (Event::Attempt(attempt), occasion.detail.cloned());
        work.enter(NewEntry { order_id, saga_id: None, message_id: Some(message), event, detail });
    }
    let outcome = attempt.as_ref().map(|attempt| attempt.outcome);
    if outcome == Some(Outcome::Done) && RouteName::is_of_a_destination(&row.route) {
        work.leave_line(message);
    }
    let is_a_brokers = row.route.starts_with(crate::message::FROM_A_BROKER);
    let (row, news) = row.after(report.errand, outcome, report.circumstances(work.now));
    let has_died = news == Some(News::GaveUp);
    work.set_queued(message, row.filter(|_| !has_died));
    if has_died {
        work.bury(message, occasion.death(report.order_id.clone()));
    } else if outcome == Some(Outcome::Done) {
        work.set_dead_letter(message, DeadLetterState::Settled);
        work.guard_erasures(report.order_id.clone().into_iter().filter(|_| is_a_brokers));
    }
}
