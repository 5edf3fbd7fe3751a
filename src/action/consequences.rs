//! Says in words what the rules would do with an input.

use super::ask::measure_for;
use crate::payment::{Origin, Payment};
use crate::saga::rules::{self, Decision, Effect, Input, Refusal};
use crate::saga::{CallState, Debt, Direction, Saga, SagaState, Slot, StepKind};
use crate::{DateTime, Result};

pub fn of(before: &Saga, input: Input, now: DateTime) -> Result<Vec<String>> {
    let (measure, is_approved) = (measure_for(&input), matches!(input, Input::Approved(..)));
    let Decision { saga: after, effects, .. } = match (rules::decide(before, input, now), measure) {
        (Err(Refusal::NeedsApproval(_)), Some(measure)) => {
            return of(before, Input::Approved(None, measure), now).map(once_approved);
        }
        (decision, _) => decision?,
    };
    let turns_back = after.is_backward() && !before.is_backward();
    let mut sentences = Vec::new();
    for effect in &effects {
        sentences.extend(match effect {
            Effect::Send { slot, .. } if before.call(*slot).is_some() => {
                Some(format!("Sends {} again, as a new request with a new key.", named(&after, *slot)))
            }
            Effect::Send { slot, .. } if slot.is_refund() => {
                let refund = after.payment(after.message_id(*slot));
                refund.map(|refund| match after.ledger() {
                    Some(_) => format!("Refunds {}, to the customer's original way of paying.", refund.money),
                    None => format!(
                        "Refunds {} through {}, to the customer's original way of paying.",
                        refund.money, refund.provider
                    ),
                })
            }
            Effect::Send { slot, .. } if !turns_back => Some(format!("Sends {} next.", named(&after, *slot))),
            Effect::Resend { slot, .. } => Some(format!(
                "Sends {} again with the same key, so that a service that has it already does not act twice.",
                named(&after, *slot)
            )),
            Effect::CloseCase { .. } => Some("Closes its case.".to_owned()),
            Effect::OpenCase { title, .. } => Some(format!("Opens a case: {title}.")),
            _ => None,
        });
    }
    sentences.extend(after.payments.iter().filter_map(|payment| bookkeeping(before.payment(payment.id), payment)));
    let withdrawn = after.calls().filter(|(slot, call)| {
        call.state == CallState::Withdrawn && before.call(*slot).is_some_and(|call| call.state != CallState::Withdrawn)
    });
    sentences.extend(
        withdrawn.map(|(slot, _)| format!("Withdraws “{}”, which is then never sent again.", after.message_type(slot))),
    );
    if turns_back {
        sentences.push("Cancels the order and undoes its steps, last first.".to_owned());
        sentences.extend(after.steps().rev().filter_map(|step| undoing(&after, step)));
    }
    sentences.extend(match after.state() {
        state if state == before.state() => None,
        SagaState::Resolved if is_approved => Some("Ends the saga. Nothing more is sent for it.".to_owned()),
        SagaState::Completed => Some("The saga is then complete.".to_owned()),
        SagaState::Compensated => Some("The saga is then compensated.".to_owned()),
        _ => None,
    });
    Ok(sentences)
}

pub fn once_approved(mut sentences: Vec<String>) -> Vec<String> {
    sentences.insert(0, "Asks a second person. Nothing happens until they approve, and then it:".to_owned());
    sentences
}

/// What changes in the record without any message being sent.
fn bookkeeping(before: Option<&Payment>, after: &Payment) -> Option<String> {
    let Payment { kind, money, .. } = after;
    match before {
        None if after.origin == Origin::Elsewhere => {
            Some(format!("Counts {money} as refunded, so that it cannot be paid again. Sends nothing."))
        }
        Some(before) if after.written_off > before.written_off => Some(format!(
            "Writes off {}: the customer does not get it back.",
            money.with_amount(after.written_off - before.written_off)
        )),
        Some(before) if before.state != after.state => {
            Some(format!("Records the {kind} of {money} as {}.", after.status()))
        }
        _ => None,
    }
}

fn named(saga: &Saga, slot: Slot) -> String {
    match saga.payment(saga.message_id(slot)) {
        Some(payment) => format!("the {} of {}", payment.kind, payment.money),
        None => format!("“{}”", saga.message_type(slot)),
    }
}

fn undoing(saga: &Saga, step: usize) -> Option<String> {
    let definition = &saga.definition.steps[step];
    let name = &definition.name;
    let payment = saga.payment(saga.message_id(Direction::Action.of(step)));
    let money = payment.map(|payment| payment.money.to_string()).unwrap_or_default();
    // A queued step may be sent while the person is still reading this.
    let may_stand = saga.progress.steps[step].effect_round().is_some()
        || saga.call(Direction::Action.of(step)).is_some_and(|call| call.state == CallState::Withdrawn);
    match (&definition.kind, saga.debt(step)) {
        (StepKind::Call { has_undo: false }, _) if may_stand => {
            Some(format!("Will NOT undo “{name}”: it has no undo."))
        }
        (_, Debt::Nothing) => None,
        (StepKind::Call { .. }, _) => Some(format!("Undoes “{name}”.")),
        (StepKind::Hold { .. }, _) => Some(format!("Releases the hold of {money}.")),
        (StepKind::Charge { .. }, Debt::Outcome) => {
            Some(format!("Waits to learn whether {money} was charged, and refunds it if it was."))
        }
        (StepKind::Charge { .. }, Debt::Call(slot)) => {
            let remains = |charge: &Payment| charge.money.with_amount(saga.room(charge));
            let refund = saga.payment(saga.message_id(slot)).map(|refund| refund.money).or(payment.map(remains))?;
            (slot.direction == Direction::Undo && refund.amount > 0).then(|| format!("Refunds {refund}."))
        }
    }
}
