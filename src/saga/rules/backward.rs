//! Compensation: undoing the steps in reverse.

use super::{Decision, Effect};
use crate::saga::{CallState, Course, Debt, Direction, Slot, StepKind};
use crate::timeline::Event;

impl Decision {
    pub(super) fn turn_back(&mut self, refused_step: Option<usize>) {
        self.saga.progress.course = Course::Backward { refused_step };
        self.enter(None, Event::Compensating);
        if let Some(slot) = self.saga.unread_adoption() {
            self.send(slot);
        }
        for (slot, call) in self.saga.calls().filter(|(slot, _)| !slot.is_refund()).collect::<Vec<_>>() {
            self.edit(slot, |call| call.has_case = false);
            if !call.state.is_open() {
                continue;
            }
            if self.saga.step(slot).is_charge() && call.sent_at.is_some() {
                self.await_charge(slot, call.state);
            } else {
                self.withdraw(slot);
            }
        }
    }

    fn await_charge(&mut self, slot: Slot, state: CallState) {
        self.move_to(slot, CallState::Watching);
        self.restart_wait(slot);
        self.effects.push(Effect::Watch { slot, reply_promised: state == CallState::Accepted });
    }

    pub(super) fn go_backward(&mut self) {
        self.saga.steps().for_each(|step| self.drop_needless_undos(step));
        for step in self.saga.steps().rev() {
            match self.saga.debt(step) {
                Debt::Nothing => {}
                Debt::Outcome => self.try_to_cancel(step),
                Debt::Call(slot) => {
                    if self.saga.call(slot).is_none_or(|call| call.state == CallState::Withdrawn) {
                        self.send(slot);
                    }
                    // An undo in trouble no longer holds up the others.
                    let call = self.saga.call(slot);
                    if call.is_some_and(|call| call.state.is_underway() && !call.has_case && !call.overdue) {
                        return;
                    }
                }
            }
        }
    }

    fn try_to_cancel(&mut self, step: usize) {
        let can_cancel = matches!(self.saga.definition.steps[step].kind, StepKind::Charge { can_cancel: true, .. });
        if can_cancel && self.saga.progress.steps[step].cancel.is_none() {
            self.send(Direction::Cancel.of(step));
        }
    }

    /// Once a charge is known to have succeeded, cancelling it or its hold can only fail.
    fn drop_needless_undos(&mut self, step: usize) {
        let debt = self.saga.debt(step);
        for slot in [Direction::Undo.of(step), Direction::Cancel.of(step)] {
            let is_needed = debt == Debt::Outcome || debt == Debt::Call(slot);
            if !is_needed && self.is_outstanding(slot) {
                self.withdraw(slot);
            }
        }
    }

    /// Open, or a refused undo, which waits among the dead letters.
    pub(super) fn is_outstanding(&self, slot: Slot) -> bool {
        let is_refused_undo = |state| state == CallState::Refused && slot.direction == Direction::Undo;
        self.saga.call(slot).is_some_and(|call| call.state.is_open() || is_refused_undo(call.state))
    }
}
