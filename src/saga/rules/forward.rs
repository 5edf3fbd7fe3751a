//! Running the steps in order.

use super::Decision;
use crate::saga::standing::MOST_RENEWALS;
use crate::saga::{CallState, Direction, LAST_ROUND};
use crate::timeline::Event;

impl Decision {
    pub(super) fn go_forward(&mut self, was_complete: bool) {
        let steps = &self.saga.progress.steps;
        if let Some(refused) = steps.iter().position(|step| step.action_is(|state| state == CallState::Refused)) {
            if !self.saga.is_past_no_return() {
                self.turn_back(Some(refused));
            }
            return;
        }
        // A payment that comes late as the last step has no send after it to notice a lapse.
        let (last, was_late) = (self.saga.steps().end - 1, !was_complete && self.saga.next_step().is_none());
        if was_late
            && self.saga.lapsing_step().is_none()
            && self.saga.definition.steps[last].moves_money()
            && let Some(held) = self.lapsed_before(last)
        {
            self.renew(held);
        }
        // More than one turn only where a step is waived, as a charge of nothing is.
        while let Some(step) = self.saga.next_step().filter(|_| self.saga.lapsing_step().is_none()) {
            let slot = Direction::Action.of(step);
            let parked_failures = match self.saga.call(slot).map(|call| call.state) {
                None => None,
                Some(CallState::Parked { failures }) => Some(failures),
                Some(_) => return,
            };
            match (self.lapsed_before(step), parked_failures) {
                (Some(held), _) => self.renew(held),
                (None, Some(failures)) => self.resend(slot, failures),
                (None, None) => self.send(slot),
            }
        }
    }

    pub(super) fn lapsed_before(&self, step: usize) -> Option<usize> {
        self.saga.lapses_before(step).find(|(_, lapses_at)| *lapses_at <= self.now).map(|(held, _)| held)
    }

    fn renew(&mut self, step: usize) {
        let progress = &mut self.saga.progress.steps[step];
        let is_out_of_rounds = progress.action.is_some_and(|action| action.round >= LAST_ROUND);
        progress.renewals = if is_out_of_rounds { u8::MAX } else { progress.renewals + 1 };
        if progress.renewals <= MOST_RENEWALS {
            self.enter(Some(Direction::Action.of(step)), Event::HoldLapsed);
            self.send(Direction::Action.of(step));
        }
    }

    /// `step` was reached, so the holds before it last long enough.
    pub(super) fn forgive_renewals_before(&mut self, step: usize) {
        self.saga.progress.steps[..step].iter_mut().for_each(|earlier| earlier.renewals = 0);
    }
}
