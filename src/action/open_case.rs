//! Opens a case on an order, for a person or a service that has found something wrong.

use super::act::{Act, Acted, Place};
use super::offer::effects;
use super::{Done, Offer, Verb};
use crate::case::CaseKind;
use crate::case::store::{self as cases, Matter};
use crate::order::{self, OrderId};
use crate::problem::check_line;
use crate::{Problem, words};

pub fn offer(order: &OrderId) -> Offer {
    let effects = effects(["Puts the order on the list of cases until someone resolves it. Nothing is sent."]);
    Offer::new(Verb::OpenCase, order, "Open case", effects).with_text("Title", "", false)
}

pub(super) async fn run(act: &mut Act<'_>) -> Acted {
    let order_id = order::store::get(&mut act.work.db, &act.request.target).await?.id;
    act.confirm(offer(&order_id))?;
    let title = match act.request.text.trim() {
        "" => act.reason().and_then(|reason| reason.lines().next()).map(first_words).unwrap_or_default(),
        title => check_line("title", title, 400).map(|()| title.to_owned())?,
    };
    let matter = Matter { order_id, step: None, kind: CaseKind::Reported };
    let case = cases::open(&mut act.work.db, &matter, &title, Some(&act.caller.name), act.work.now).await?;
    let case = case.ok_or_else(|| Problem::internal("a reported case met a conflict"))?;
    let done = act.note(Place::of_order(&matter.order_id, Some(case)), format!("Opened case {case}"));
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
