//! What can be read off a saga without changing it.

use super::{Call, CallState, Course, Definition, Direction, Progress, SagaId, SagaState, Slot, Step, StepKind};
use crate::DateTime;
use crate::case::CaseKind;
use crate::message::MessageId;
use crate::money::Money;
use crate::order::OrderId;
use crate::payment::{Origin, Payment};
use std::sync::Arc;

/// Renewals of one hold, with nothing else sent in between, after which a person must look.
pub const MOST_RENEWALS: u8 = 3;

#[derive(Clone, Debug, PartialEq)]
pub struct Saga {
    pub id: SagaId,
    pub order_id: OrderId,
    pub definition: Arc<Definition>,
    pub total: Option<Money>,
    pub progress: Progress,
    /// Its holds and charges, and every refund and dispute of those.
    pub payments: Vec<Payment>,
}

/// What compensation still has to do about one step.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Debt {
    Nothing,
    /// This call must succeed.
    Call(Slot),
    /// A charge's outcome must become known first.
    Outcome,
}

impl Saga {
    pub fn new(id: SagaId, order_id: OrderId, definition: Arc<Definition>, total: Option<Money>) -> Self {
        let progress = Progress {
            course: Course::Forward,
            steps: vec![Default::default(); definition.steps.len()],
            was_completed: false,
            adopts: None,
            compensation_request: None,
            refunds: Vec::new(),
            attachment: None,
            echoes: Vec::new(),
        };
        Self { id, order_id, definition, total, progress, payments: Vec::new() }
    }

    /// A refund's step is that of its charge.
    pub fn step(&self, slot: Slot) -> &Step {
        let charge = self.progress.refund(slot).and_then(|refund| Slot::and_round_of(refund.charge));
        &self.definition.steps[charge.map_or(slot.step, |(charge, _)| charge.step)]
    }

    pub fn steps(&self) -> std::ops::Range<usize> {
        0..self.definition.steps.len()
    }

    pub fn call(&self, slot: Slot) -> Option<Call> {
        self.progress.call(slot)
    }

    pub fn calls(&self) -> impl Iterator<Item = (Slot, Call)> {
        let slots = self.steps().flat_map(|step| Direction::OF_STEPS.map(|direction| direction.of(step)));
        slots.chain(self.progress.refund_slots()).filter_map(|slot| Some((slot, self.call(slot)?)))
    }

    /// Of the slot's current round.
    pub fn message_id(&self, slot: Slot) -> MessageId {
        slot.message_id(self.id, self.call(slot).map_or(0, |call| call.round))
    }

    pub fn message_type(&self, slot: Slot) -> String {
        self.step(slot).message_type(slot.direction)
    }

    /// The call whose current round this message is.
    pub fn call_of(&self, message: MessageId) -> Option<(Slot, Call)> {
        let (slot, round) = Slot::and_round_of(message).filter(|_| message.saga_id() == self.id)?;
        self.call(slot).filter(|call| call.round == round).map(|call| (slot, call))
    }

    pub fn payment(&self, id: MessageId) -> Option<&Payment> {
        self.payments.iter().find(|payment| payment.id == id)
    }

    /// The outbox, not the saga, sees each send. This brings the saga up to date with it.
    pub fn note_sends(&mut self, message: MessageId, first_sent_at: Option<DateTime>, sends: i32) {
        if let Some((slot, _)) = self.call_of(message)
            && let Some(call) = self.progress.call_mut(slot)
        {
            call.sent_at = call.sent_at.or(first_sent_at);
            call.doubted |= sends > 1;
        }
    }

    pub fn is_backward(&self) -> bool {
        matches!(self.progress.course, Course::Backward { .. })
    }

    pub fn is_past_no_return(&self) -> bool {
        let mut steps = self.definition.steps.iter().zip(&self.progress.steps);
        let was_sent =
            |action: Call| action.sent_at.is_some() || action.round > 0 || action.by_hand && action.state.is_complete();
        self.progress.was_completed
            || self.next_step().is_none()
            || steps.any(|(step, done)| step.forward_only && done.action.is_some_and(was_sent))
    }

    /// A step past the point of no return has taken effect and has no undo, or a flow has completed.
    pub fn has_lasting_step(&self) -> bool {
        self.run().is_some_and(|(flow, run)| !flow.is_chain && flow.completion(run).is_some())
            || self.definition.steps.iter().zip(&self.progress.steps).any(|(step, done)| {
                step.forward_only
                    && step.kind == super::StepKind::Call { has_undo: false }
                    && done.effect_round().is_some()
            })
    }

    /// The first step that is not done.
    pub fn next_step(&self) -> Option<usize> {
        self.progress.steps.iter().position(|step| !step.action_is(CallState::is_complete))
    }

    /// When the hold of each step before `step` lapses.
    pub fn lapses_before(&self, step: usize) -> impl Iterator<Item = (usize, DateTime)> {
        (0..step).filter_map(|earlier| {
            let action = self.progress.steps[earlier].action.filter(|action| action.state == CallState::Done)?;
            Some((earlier, action.since + self.definition.steps[earlier].holds_for?))
        })
    }

    /// A step whose hold has lapsed too often to renew it again.
    pub fn lapsing_step(&self) -> Option<usize> {
        let forward = self.progress.course == Course::Forward;
        self.progress.steps.iter().position(|step| forward && step.renewals > MOST_RENEWALS)
    }

    pub fn debt(&self, step: usize) -> Debt {
        let progress = &self.progress.steps[step];
        let undo = Direction::Undo.of(step);
        let slot = match self.definition.steps[step].kind {
            _ if progress.effect_round().is_none() => None,
            StepKind::Call { has_undo } => has_undo.then_some(undo),
            StepKind::Hold { .. } if progress.has_expired => None,
            StepKind::Hold { .. } => match self.definition.capture_of(step).map(|at| &self.progress.steps[at]) {
                Some(capture) if capture.action_is(CallState::is_awaited) => return Debt::Outcome,
                Some(capture) if capture.action_is(|state| state == CallState::Done) => None,
                _ => Some(undo),
            },
            StepKind::Charge { .. } if progress.action_is(|state| state == CallState::Done) => Some(undo),
            StepKind::Charge { .. } if progress.action_is(CallState::is_open) => return Debt::Outcome,
            // It was declined, so a cancel is only a precaution, and any answer will do.
            StepKind::Charge { can_cancel, .. } => {
                let is_answered = progress.cancel.is_some_and(|cancel| !cancel.state.is_open());
                let was_refused = progress.action_is(|state| state == CallState::Refused);
                (can_cancel && was_refused && !is_answered).then_some(Direction::Cancel.of(step))
            }
        };
        let is_complete = |slot: &Slot| self.call(*slot).is_some_and(|call| call.state.is_complete());
        slot.filter(|slot| !is_complete(slot)).map_or(Debt::Nothing, Debt::Call)
    }

    /// Whether the call will get nowhere without a person.
    pub fn is_stalled(&self, slot: Slot) -> bool {
        let Some(call) = self.call(slot).filter(|_| self.is_run_here() || slot.is_refund()) else { return false };
        match call.state {
            CallState::GaveUp => true,
            CallState::Sending | CallState::Accepted | CallState::Watching => call.overdue,
            CallState::Unanswered => {
                let cancel = self.progress.steps[slot.step].cancel;
                call.overdue || !cancel.is_some_and(|cancel| cancel.state.is_underway())
            }
            CallState::Refused if slot.is_refund() => true,
            CallState::Refused => match self.progress.course {
                Course::Forward => true,
                Course::Backward { .. } => self.debt(slot.step) == Debt::Call(slot),
                Course::Resolved { .. } => false,
            },
            CallState::Parked { .. } | CallState::Done | CallState::Waived | CallState::Withdrawn => false,
        }
    }

    pub fn stalled(&self) -> impl Iterator<Item = (Slot, Call)> {
        self.calls().filter(|(slot, _)| self.is_stalled(*slot))
    }

    pub fn state(&self) -> SagaState {
        if !self.is_run_here() {
            return self.attached().map_or(SagaState::Completed, super::Attached::state);
        }
        let is_stuck = || self.stalled().any(|(slot, _)| !slot.is_refund()) || self.holds_in_trouble().next().is_some();
        match self.progress.course {
            Course::Resolved { .. } => SagaState::Resolved,
            _ if is_stuck() => SagaState::NeedsAttention,
            Course::Forward => match self.next_step().map(|step| &self.progress.steps[step]) {
                None => SagaState::Completed,
                Some(step) if step.action_is(|state| state == CallState::Accepted) => SagaState::Waiting,
                Some(_) => SagaState::Running,
            },
            Course::Backward { .. } if self.steps().all(|step| self.debt(step) == Debt::Nothing) => {
                SagaState::Compensated
            }
            Course::Backward { .. } => SagaState::Compensating,
        }
    }

    /// The call that it waits on, unless it has ended or is a source's.
    pub fn awaited_slot(&self) -> Option<Slot> {
        let open = self.calls().filter(|(_, call)| call.state.is_open());
        let mut slots = self.stalled().chain(open).map(|(slot, _)| slot).filter(|_| self.is_run_here());
        slots.find(|slot| !slot.is_refund())
    }

    pub fn at_step(&self) -> Option<String> {
        let theirs = self.attached().filter(|own| !own.state().has_ended()).map(|own| own.step_name());
        theirs.or_else(|| Some(self.message_type(self.awaited_slot()?)))
    }

    pub fn at_route(&self) -> Option<String> {
        self.awaited_slot().map(|slot| self.definition.route(self.step(slot), slot.direction))
    }

    /// When the call becomes overdue, if it is waiting for anything.
    pub fn deadline(&self, slot: Slot) -> Option<DateTime> {
        let is_ours = || self.payment(self.message_id(slot)).is_some_and(|own| own.origin == Origin::Desk);
        let call = self.call(slot).filter(|call| !call.overdue && (self.is_run_here() || is_ours()))?;
        let is_waiting = call.state.is_underway() || call.state.is_awaited();
        is_waiting.then(|| call.since + self.step(slot).stuck_after).or_else(|| self.expiry_warning(slot))
    }

    pub fn next_deadline(&self) -> Option<DateTime> {
        self.calls()
            .filter_map(|(slot, _)| self.deadline(slot))
            .chain(self.attached().and_then(|own| own.deadline()))
            .min()
    }

    /// The case that stands for this call, if its trouble is of a kind that gets one.
    pub fn case_kind(&self, slot: Slot) -> Option<CaseKind> {
        let call = self.call(slot)?;
        match (self.progress.course, slot.direction) {
            (_, Direction::Refund) => (!call.state.is_complete()).then_some(CaseKind::RefundFailed),
            (Course::Resolved { .. }, _) => None,
            (Course::Forward, _) => {
                let is_refused = call.state == CallState::Refused || call.has_case && call.state.is_open();
                is_refused.then_some(CaseKind::RefusedPastNoReturn)
            }
            (_, Direction::Action) => call.state.is_awaited().then_some(CaseKind::ChargeUnknown),
            _ if self.debt(slot.step) != Debt::Call(slot) => None,
            _ if self.payment(self.message_id(slot)).is_some() => Some(CaseKind::RefundFailed),
            _ => Some(CaseKind::UndoFailed),
        }
    }

    /// The cases that should be open.
    pub fn cases(&self) -> Vec<(Slot, CaseKind)> {
        let troubled = self.calls().filter(|(_, call)| call.has_case);
        troubled.filter_map(|(slot, _)| Some((slot, self.case_kind(slot)?))).chain(self.holds_in_trouble()).collect()
    }

    fn holds_in_trouble(&self) -> impl Iterator<Item = (Slot, CaseKind)> {
        let lapsing = self.lapsing_step().map(|step| (Direction::Action.of(step), CaseKind::HoldKeepsLapsing));
        lapsing.into_iter().chain(self.expiring_holds().map(|slot| (slot, CaseKind::HoldExpiring)))
    }
}
