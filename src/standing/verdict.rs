//! The one or two sentences that answer "was I charged, and where is my order?". They claim nothing that the
//! record does not hold.

use super::balance::Sums;
use crate::money::Totals;
use crate::payment::{PaymentKind, PaymentState};
use crate::saga::{CallState, Course, Direction, Saga, SagaState, Slot, StepKind};

const MOST_OTHER_SAGAS: usize = 2;

/// The saga that most needs looking at, and among equals the latest.
pub fn lead<'a>(sagas: &[&'a Saga]) -> Option<&'a Saga> {
    sagas
        .iter()
        .copied()
        .filter(|saga| saga.ledger().is_none())
        .max_by_key(|saga| (saga.state() == SagaState::NeedsAttention, !saga.state().has_ended(), saga.id))
}

/// `elsewhere` is what sources have to say of the order besides its sagas.
pub fn summary(sagas: &[&Saga], elsewhere: Option<String>) -> String {
    let sums = Sums::of(sagas);
    // With several sagas, one of them does not speak for the order.
    let is_alone =
        sagas.iter().filter(|saga| saga.ledger().is_none()).count() == 1 && !sagas.iter().any(|saga| saga.is_a_part());
    let of_lead = lead(sagas).map(|lead| match is_alone {
        true => format!("The order {}.", standing(lead)),
        false => one_of_several(lead, lead),
    });
    let is_also_news =
        |saga: &&&Saga| saga.state() != SagaState::Completed && lead(sagas).is_some_and(|lead| lead.id != saga.id);
    let others = sagas.iter().rev().filter(is_also_news).take(MOST_OTHER_SAGAS);
    let others = others.filter_map(|saga| Some(one_of_several(saga, lead(sagas)?)));
    let left_behind = super::attached::money_left_behind(sagas);
    let standing = Vec::from_iter(of_lead.into_iter().chain(others).chain(left_behind).chain(elsewhere)).join(" ");
    match (sums.has_evidence(), standing.is_empty()) {
        (false, true) => "The desk has no record of any saga or payment for this order.".to_owned(),
        (false, false) => format!("{standing} The desk has no record of whether it was paid."),
        (true, _) => with_money(sagas, &sums, &standing).trim_end().to_owned(),
    }
}

fn one_of_several(saga: &Saga, lead: &Saga) -> String {
    let (name, standing) = (&saga.definition.name, standing(saga));
    match saga.attached().filter(|_| saga.is_a_part()) {
        Some(own) => format!("Its “{name}” saga for “{}” {standing}.", own.their_id),
        None if *name == lead.definition.name && saga.id < lead.id => format!("An earlier “{name}” saga {standing}."),
        None => format!("Its “{name}” saga {standing}."),
    }
}

fn with_money(sagas: &[&Saga], sums: &Sums, standing: &str) -> String {
    match sagas {
        _ if sums.owed.is_empty() => format!("{} {standing}", money(sagas, sums)),
        [only] if only.is_backward() && sums.owed == sums.captured && sums.disputed.is_empty() => {
            format!("The customer paid {} for a cancelled order. {}", sums.captured, refund(sagas, sums))
        }
        _ => format!("{} {} {standing}", money(sagas, sums), refund(sagas, sums)),
    }
}

fn standing(saga: &Saga) -> String {
    if let Some(attached) = saga.attached() {
        return super::attached::standing(attached);
    }
    let next = saga.next_step().map_or("", |step| &saga.definition.steps[step].name);
    match (saga.progress.course, saga.state()) {
        (Course::Resolved { fulfilled: true }, _) => "was finished by hand".to_owned(),
        (Course::Resolved { .. }, _) => "was closed by hand".to_owned(),
        (_, SagaState::Completed) => "is complete".to_owned(),
        (_, SagaState::Compensated) => "was cancelled".to_owned(),
        (Course::Backward { .. }, SagaState::NeedsAttention) => "was cancelled, and undoing it is stuck".to_owned(),
        (Course::Backward { .. }, _) => "was cancelled and is being undone".to_owned(),
        (_, SagaState::NeedsAttention) => format!("is stuck at “{next}”"),
        (_, SagaState::Waiting) => format!("is waiting for the outcome of “{next}”"),
        _ => "is in progress".to_owned(),
    }
}

fn money(sagas: &[&Saga], sums: &Sums) -> String {
    let may_yet_pay = sagas.iter().any(|saga| saga.progress.course == Course::Forward && !saga.state().has_ended());
    let Sums { held, captured, refunded, hold_unknown, charge_unknown, .. } = sums;
    let mut sentences = Vec::new();
    if !captured.is_empty() {
        sentences.push(match refunded {
            _ if refunded.is_empty() => format!("The customer was charged {captured}."),
            _ if refunded == captured => format!("The customer was charged {captured} and has been refunded in full."),
            _ => format!("The customer was charged {captured} and has been refunded {refunded}."),
        });
    }
    if !charge_unknown.is_empty() {
        let further = if captured.is_empty() { "" } else { "a further " };
        sentences.push(format!("It is not known yet whether the customer was charged {further}{charge_unknown}."));
    }
    if sentences.is_empty() {
        sentences.push(format!("The customer {} charged.", if may_yet_pay { "has not been" } else { "was not" }));
    }
    let notes = [
        (&sums.disputed, "They have disputed", "with their bank"),
        (&sums.charged_back, "Their bank has taken", "back in a dispute"),
        (&sums.written_off, "A refund of", "was written off"),
    ];
    let notes = notes.into_iter().filter(|(sum, ..)| !sum.is_empty());
    sentences.extend(notes.map(|(sum, before, after)| format!("{before} {sum} {after}.")));
    if !held.is_empty() {
        let shows = if sagas.iter().any(|saga| may_have_ended_its_hold(saga)) { "may show" } else { "shows" };
        sentences.push(format!("Their bank {shows} a hold of {held}."));
    } else if !hold_unknown.is_empty() {
        sentences.push(format!("Their bank may show a hold of {hold_unknown}."));
    }
    sentences.join(" ")
}

/// Its release or its capture has been sent, and the outcome is not known.
fn may_have_ended_its_hold(saga: &Saga) -> bool {
    let ends_it = |slot: Slot| match saga.step(slot).kind {
        StepKind::Hold { .. } => slot.direction == Direction::Undo,
        StepKind::Charge { captures, .. } => captures.is_some() && slot.direction == Direction::Action,
        StepKind::Call { .. } => false,
    };
    saga.calls().any(|(slot, call)| ends_it(slot) && call.state != CallState::Refused && call.sent_at.is_some())
}

fn refund(sagas: &[&Saga], sums: &Sums) -> String {
    let refunds = sagas.iter().flat_map(|saga| &saga.payments).filter(|payment| payment.kind == PaymentKind::Refund);
    let states: Vec<_> = refunds.map(|refund| refund.state).collect();
    let Sums { owed, captured, refund_unknown, refund_in_flight, .. } = sums;
    let refund_of = |sum: &Totals| if sum == captured { "refund".to_owned() } else { format!("refund of {sum}") };
    let in_all = if owed == refund_in_flight { String::new() } else { format!(" In all, {owed} is still owed.") };
    if states.contains(&PaymentState::Unknown) {
        format!("It is not known whether the {} went through.{in_all}", refund_of(refund_unknown))
    } else if !refund_unknown.is_empty() {
        format!("The {} has been sent and is not confirmed yet.{in_all}", refund_of(refund_unknown))
    } else if !refund_in_flight.is_empty() {
        format!("The {} has not been sent yet.{in_all}", refund_of(refund_in_flight))
    } else if states.contains(&PaymentState::Failed) {
        format!("A refund has failed, so {owed} is still owed.")
    } else if sums.disputed.is_empty() {
        format!("The {} has not been sent yet.", refund_of(owed))
    } else {
        "Nothing more can be refunded while the dispute is open.".to_owned()
    }
}
