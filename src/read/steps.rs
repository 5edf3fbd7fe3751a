//! Where each step and each call stands, in a few words.

use crate::saga::{Call, CallState, Course, Debt, Direction, Saga, Slot, StepKind};
use crate::view::{StepView, Tone};
use crate::words::capitalised;

pub fn view(saga: &Saga, step: usize) -> StepView {
    let action = Direction::Action.of(step);
    let undo =
        [Direction::Undo.of(step), Direction::Cancel.of(step)].into_iter().find(|slot| saga.call(*slot).is_some());
    let (mut status, mut tone) = match saga.call(action) {
        Some(call) => status(saga, action, call),
        None if saga.progress.course == Course::Forward => ("not started".to_owned(), Tone::Plain),
        None => ("not reached".to_owned(), Tone::Plain),
    };
    let is_done = saga.progress.steps[step].action_is(|state| state == CallState::Done);
    if let Some((slot, call)) = undo.and_then(|slot| Some((slot, saga.call(slot)?))) {
        let (undo_status, undo_tone) = self::status(saga, slot, call);
        let operation = saga.step(slot).operation(slot.direction);
        (status, tone) = match (call.state, operation) {
            (CallState::Done, "undo") => (format!("{status}, then undone"), Tone::Plain),
            (CallState::Done, "refund") => (format!("{status}, then refunded"), Tone::Plain),
            (CallState::Done, _) => ("cancelled".to_owned(), Tone::Plain),
            _ => (format!("{status}; {operation} {undo_status}"), tone.max(undo_tone)),
        };
    } else if saga.is_backward() && saga.debt(step) != Debt::Nothing && is_done {
        (status, tone) = ("done; to be undone".to_owned(), Tone::Waiting);
    } else if saga.is_backward() && is_done && saga.step(action).kind == (StepKind::Call { has_undo: false }) {
        status = "done; it has no undo".to_owned();
    }
    let latest = undo.or(Some(action)).filter(|slot| saga.call(*slot).is_some_and(was_made));
    StepView {
        name: saga.step(action).name.clone(),
        status: capitalised(&status),
        tone,
        message_id: latest.map(|slot| saga.message_id(slot)),
    }
}

/// A call that was waived at its start has no message.
fn was_made(call: Call) -> bool {
    call.state != CallState::Waived || call.by_hand
}

pub fn status(saga: &Saga, slot: Slot, call: Call) -> (String, Tone) {
    let was_sent = call.sent_at.is_some();
    let (status, tone) = match call.state {
        CallState::Sending if call.has_dead_letter || call.has_case => ("being retried", Tone::Waiting),
        CallState::Sending if call.doubted => ("not known yet", Tone::Waiting),
        CallState::Sending if was_sent => ("sent", Tone::Waiting),
        CallState::Sending => ("waiting to be sent", Tone::Waiting),
        CallState::Accepted => ("accepted, outcome to come", Tone::Waiting),
        CallState::Parked { .. } => ("waiting for a hold to be renewed", Tone::Waiting),
        CallState::GaveUp | CallState::Watching | CallState::Unanswered => ("not known", Tone::Waiting),
        CallState::Done if call.by_hand => ("recorded as done", Tone::Good),
        CallState::Done => ("done", Tone::Good),
        CallState::Refused if call.by_hand => ("recorded as refused", Tone::Waiting),
        CallState::Refused => ("refused", Tone::Waiting),
        CallState::Waived => ("not needed", Tone::Plain),
        CallState::Withdrawn if !was_sent => ("withdrawn before it was sent", Tone::Plain),
        CallState::Withdrawn if saga.step(slot).is_charge() && slot.direction == Direction::Action => {
            ("not made", Tone::Plain)
        }
        CallState::Withdrawn => ("withdrawn", Tone::Plain),
    };
    (status.to_owned(), if saga.is_stalled(slot) { Tone::Bad } else { tone })
}
