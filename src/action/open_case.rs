//! Opens a case on an order, for a person or a service that has found something wrong, or has a question.

use super::act::{Act, Acted, Place};
use super::offer::effects;
use crate::access::Verb;
use crate::case::CaseKind;
use crate::case::store::{self as cases, Matter};
use crate::order::{self, OrderId};
use crate::personal::Personal;
use crate::problem::check_line;
use crate::timeline::Event;
use crate::timeline::store::NewEntry;
use crate::view::{Done, Offer};
use crate::{Problem, read, words};

pub fn offer(order: &OrderId) -> Offer {
    let effects = effects(["Puts the order on the list of cases until someone resolves it. Nothing is sent."]);
    Offer::new(Verb::OpenCase, order, "Open case", effects).with_text("Title", "", false)
}

pub fn offer_to_ask(order: &OrderId) -> Offer {
    let effects = effects([
        "Opens a case for on-call, with your question and what the desk now says of the order.",
        "On-call is alerted until someone takes it. You find it again under Mine.",
    ]);
    Offer::new(Verb::AskOnCall, order, "Ask on-call", effects)
}

pub(super) async fn run(act: &mut Act<'_>) -> Acted {
    let order_id = order::store::hold(&mut act.work.db, &act.request.target).await?;
    let is_question = act.request.verb == Verb::AskOnCall;
    act.confirm(if is_question { offer_to_ask(&order_id) } else { offer(&order_id) })?;
    let title = match act.request.text.trim() {
        "" => act.reason().and_then(|reason| reason.lines().next()).map(first_words).unwrap_or_default(),
        title => check_line("title", title, 400).map(|()| title.to_owned())?,
    };
    let matter =
        Matter { order_id, step: None, kind: if is_question { CaseKind::Question } else { CaseKind::Reported } };
    let case = cases::open(&mut act.work.db, &matter, &title, Some(&act.caller.name), act.work.now).await?;
    let case = case.ok_or_else(|| Problem::internal("a reported case met a conflict"))?;
    let summary = if is_question { format!("Asked on-call, in case {case}") } else { format!("Opened case {case}") };
    let done = act.note(Place::of_order(&matter.order_id, Some(case)), summary);
    if is_question {
        let seen = read::order(act.desk, &act.caller.masked(), matter.order_id.as_ref()).await?;
        let context = seen.explanation.iter().filter(|sentence| *sentence != crate::standing::explanation::NOBODY);
        let detail = Some(Personal::new(context.fold(seen.order.summary, |text, next| text + " " + next)));
        let (order_id, event) = (matter.order_id, Event::Context { case });
        act.work.enter(NewEntry { order_id, saga_id: None, message_id: None, event, detail });
    }
    Ok(Done { id: case.to_string(), ..done })
}

/// Cut between words, since half an email address would no longer be masked.
fn first_words(line: &str) -> String {
    let shortened = words::shortened(line, 100);
    match shortened.rsplit_once(' ') {
        _ if shortened == line => shortened,
        Some((whole_words, _)) => format!("{whole_words}…"),
        None => "Reported case".to_owned(),
    }
}
