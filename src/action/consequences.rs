//! Says in words what the rules would do with an input.

use crate::saga::rules::{self, Decision, Effect, Input};
use crate::saga::{CallState, Debt, Direction, Saga, SagaState, Slot, StepKind};
use crate::{DateTime, Result};

pub fn of(before: &Saga, input: Input, now: DateTime) -> Result<Vec<String>> {
    let Decision { saga: after, effects, .. } = rules::decide(before, input, now)?;
    let turns_back = after.is_backward() && !before.is_backward();
    let mut sentences = Vec::new();
    for effect in &effects {
        sentences.extend(match effect {
            Effect::Send { slot, .. } if before.call(*slot).is_some() => {
                Some(format!("Sends {} again, as a new request with a new key.", named(&after, *slot)))
            }
            Effect::Send { slot, .. } if !turns_back => Some(format!("Sends {} next.", named(&after, *slot))),
            Effect::Resend { slot, .. } => Some(format!(
                "Sends {} again with the same key, so that a service that has it already does not act twice.",
                named(&after, *slot)
            )),
            Effect::CloseCase { .. } => Some("Closes the step's case.".to_owned()),
            Effect::OpenCase { title, .. } => Some(format!("Opens a case: {title}.")),
            _ => None,
        });
    }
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
        SagaState::Completed => Some("The saga is then complete.".to_owned()),
        SagaState::Compensated => Some("The saga is then compensated.".to_owned()),
        _ => None,
    });
    Ok(sentences)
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
    let money = saga.total.map(|total| total.to_string()).unwrap_or_default();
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
            (slot.direction == Direction::Undo).then(|| format!("Refunds {money}."))
        }
    }
}
