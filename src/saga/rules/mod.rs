//! The saga's rules. They are pure: a saga, an input and the time give the next saga and what to do about it.

mod answers;
mod attached;
mod backward;
mod cases;
mod flow;
mod forward;
mod listed_payments;
mod listed_refunds;
mod observations;
mod payments;
mod people;
mod refunds;
mod refusal;
#[cfg(test)]
mod tests;

pub use listed_payments::Listed;
pub use listed_refunds::HEARD;
pub use refusal::Refusal;

use super::{Call, CallState, Course, Direction, Finding, Refund, Saga, SagaState, Slot};
use crate::DateTime;
use crate::approval::{Measure, RequestId};
use crate::case::{CaseKind, Resolution};
use crate::dead_letter::DeadLetterState;
use crate::message::MessageId;
use crate::payment::{Observation, Origin, Payment};
use crate::timeline::Event;

#[derive(Clone, Debug, PartialEq)]
pub enum Input {
    Start,
    /// Time has passed.
    Tick,
    /// A service gave a message's outcome, however late.
    Answered(MessageId, Answer),
    Delivery(MessageId, crate::outbox::News),
    /// Of one message, or of all that is stalled.
    Retry(Option<MessageId>),
    Compensate,
    /// `None` where the person did not say how the order ended.
    Resolve {
        fulfilled: Option<bool>,
    },
    /// A person gave a message's outcome.
    Record(MessageId, Finding),
    /// A second person has approved. A preview has no request yet.
    Approved(Option<RequestId>, Measure),
    /// An approved refund, on a record that may lack earlier ones. It begins at a round that none of those had.
    RefundAfresh {
        request: RequestId,
        charge: MessageId,
        amount: i64,
        round: u16,
    },
    Observed(Box<Observation>),
    /// A source has its own saga in a new state.
    Stated(Box<super::Stated>),
    /// A flow's run hears of events, by their types and times.
    Heard(Vec<(String, DateTime)>),
    /// When all of a run's order had been refunded, if it has.
    Refunded(Option<DateTime>),
    /// A source lists a ledger's charge, or a refund of it.
    Listed(Box<Listed>),
    /// It no longer lists the charge.
    Unlisted,
    /// These are now all that tell of its order's own refunds.
    Echoed(Vec<super::Echo>),
    /// A step has said how much of a hold to take.
    CaptureOnly {
        hold: usize,
        amount: i64,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    Done(Reference),
    Refused,
}

/// What a provider calls a payment.
#[derive(Clone, Debug, PartialEq)]
pub enum Reference {
    None,
    New(String),
    /// Another payment of this provider has it already.
    Taken,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    /// Make the message and put it in the outbox.
    Send {
        slot: Slot,
        send_before: Option<DateTime>,
    },
    /// Put the same message back.
    Resend {
        slot: Slot,
        failures: i32,
        send_before: Option<DateTime>,
    },
    /// Never send it again, but keep asking for its outcome.
    Watch {
        slot: Slot,
        reply_promised: bool,
    },
    Withdraw(MessageId),
    DeadLetter(MessageId, DeadLetterState),
    KeepResult {
        step: usize,
    },
    Payment(Box<Payment>),
    OpenCase {
        step: usize,
        kind: CaseKind,
        title: String,
    },
    CloseCase {
        step: usize,
        kind: CaseKind,
        resolution: Resolution,
    },
    Entry(Option<MessageId>, Event),
}

/// How an answer stands to what was known.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reception {
    Counted,
    Repeat,
    Contradiction,
}

#[derive(Debug)]
pub struct Decision {
    pub saga: Saga,
    pub effects: Vec<Effect>,
    pub reception: Reception,
    now: DateTime,
    /// How a case closes when this decision settles its call.
    settled_as: Resolution,
    is_approved: bool,
}

pub fn decide(before: &Saga, input: Input, now: DateTime) -> Result<Decision, Refusal> {
    let mut next = Decision {
        saga: before.clone(),
        effects: Vec::new(),
        reception: Reception::Counted,
        now,
        settled_as: Resolution::Mended,
        is_approved: false,
    };
    if let Some(flow) = &before.definition.flow {
        return next.follow_flow(flow, input).map(|()| next);
    } else if before.attached().is_some() {
        return next.follow_source(input).map(|()| next);
    } else if before.ledger().is_some() && !listed_payments::concerns_a_ledger(&input) {
        return Err(Refusal::NotRunHere);
    }
    match input {
        Input::Stated(_) | Input::Heard(_) | Input::Refunded(_) => return Err(Refusal::NotRunHere),
        Input::Unlisted => next.saga.ledger_mut().into_iter().for_each(|ledger| ledger.is_unlisted = true),
        Input::Echoed(echoes) => next.saga.progress.echoes = echoes,
        Input::Listed(listed) => next.take_listed(*listed)?,
        Input::Start => next.enter(None, Event::SagaStarted { saga: before.definition.name.clone() }),
        Input::Tick => next.mark_overdue(),
        Input::Answered(message, answer) => next.take_answer(message, answer)?,
        Input::Delivery(message, news) => next.take_news(message, news),
        Input::Retry(message) => next.retry(message)?,
        Input::Compensate => next.compensate()?,
        Input::Resolve { fulfilled } => next.resolve(fulfilled)?,
        Input::Record(message, finding) => next.record(message, finding)?,
        Input::Approved(request, measure) => next.carry_out(request, measure)?,
        Input::RefundAfresh { request, charge, amount, round } => {
            next.refund(Refund::new(charge, amount, Some(request)), round)?;
        }
        Input::Observed(observation) => next.observe(*observation)?,
        Input::CaptureOnly { hold, amount } => next.saga.progress.steps[hold].capture_amount = Some(amount),
    }
    next.give_up_wrong_guesses()?;
    next.forestall_second_payments();
    next.update_payments();
    next.drop_needless_refunds();
    let state_before = before.state();
    if next.saga.progress.course == Course::Forward && before.is_run_here() {
        next.go_forward(state_before == SagaState::Completed);
    }
    if next.saga.is_backward() {
        next.go_backward();
        next.refund_shortfalls();
    }
    next.update_payments();
    next.update_cases(before);

    let state = next.saga.state();
    if state.has_ended() && state != state_before {
        next.enter(None, Event::SagaEnded { saga: before.definition.name.clone(), state });
    }
    Ok(next)
}

impl Decision {
    fn enter(&mut self, slot: Option<Slot>, event: Event) {
        self.effects.push(Effect::Entry(slot.map(|slot| self.saga.message_id(slot)), event));
    }

    fn edit(&mut self, slot: Slot, change: impl FnOnce(&mut Call)) {
        self.saga.progress.call_mut(slot).as_mut().map(change);
    }

    /// Every change of a call's state goes through here, so that its outbox row and dead letter follow it.
    fn move_to(&mut self, slot: Slot, state: CallState) {
        let Some(call) = self.saga.call(slot) else { return };
        let message = self.saga.message_id(slot);
        if call.state.may_be_in_outbox() && !state.may_be_in_outbox() {
            self.effects.push(Effect::Withdraw(message));
        }
        let is_ours = self.saga.payment(message).is_some_and(|payment| payment.origin == Origin::Desk);
        let dead_letter = match state {
            CallState::GaveUp => DeadLetterState::Open,
            CallState::Refused if slot.direction == Direction::Undo && self.saga.is_backward() => DeadLetterState::Open,
            CallState::Refused if slot.is_refund() && is_ours => DeadLetterState::Open,
            CallState::Sending | CallState::Accepted | CallState::Parked { .. } => DeadLetterState::Retrying,
            CallState::Done | CallState::Refused | CallState::Waived => DeadLetterState::Settled,
            CallState::Watching | CallState::Unanswered | CallState::Withdrawn => DeadLetterState::Withdrawn,
        };
        let has_dead_letter = call.has_dead_letter || dead_letter == DeadLetterState::Open;
        if has_dead_letter {
            self.effects.push(Effect::DeadLetter(message, dead_letter));
        }
        let was_accepted = call.was_accepted || state == CallState::Accepted;
        let overdue = call.overdue && (state.is_underway() || state.is_awaited());
        self.edit(slot, |call| *call = Call { state, has_dead_letter, overdue, was_accepted, ..*call });
    }

    /// Starts the slot's next round, under a new MessageId.
    fn send(&mut self, slot: Slot) {
        self.send_as(slot, self.saga.call(slot).map_or(0, |call| call.round + 1));
    }

    fn send_as(&mut self, slot: Slot, round: u16) {
        let earlier = self.saga.call(slot);
        if earlier.is_some_and(|call| call.has_dead_letter) {
            self.effects.push(Effect::DeadLetter(self.saga.message_id(slot), DeadLetterState::Settled));
        }
        if slot.direction == Direction::Action {
            let step = &mut self.saga.progress.steps[slot.step];
            step.earlier_effect = step.effect_round();
        }
        let has_case = earlier.is_some_and(|call| call.has_case && call.state == CallState::Refused);
        // An adopted payment was under way before we asked about it.
        let sent_at = (self.saga.unread_adoption() == Some(slot)).then_some(self.now);
        let call = Call { has_case, sent_at, ..Call::new(round, self.now) };
        *self.saga.progress.call_mut(slot) = Some(call);

        if self.open_payment(slot, Origin::Desk) == payments::Amount::Zero {
            self.edit(slot, |call| call.state = CallState::Waived);
        } else {
            self.effects.push(Effect::Send { slot, send_before: self.send_before(slot) });
        }
    }

    /// Sends the same message again.
    fn resend(&mut self, slot: Slot, failures: i32) {
        self.move_to(slot, CallState::Sending);
        self.restart_wait(slot);
        self.effects.push(Effect::Resend { slot, failures, send_before: self.send_before(slot) });
    }

    fn restart_wait(&mut self, slot: Slot) {
        let now = self.now;
        self.edit(slot, |call| (call.since, call.overdue) = (now, false));
    }

    fn send_before(&self, slot: Slot) -> Option<DateTime> {
        let step = (slot.direction == Direction::Action).then_some(slot.step)?;
        self.saga.lapses_before(step).map(|(_, at)| at).min()
    }

    fn withdraw(&mut self, slot: Slot) {
        self.move_to(slot, CallState::Withdrawn);
        let was_sent = self.saga.call(slot).is_some_and(|call| call.sent_at.is_some());
        self.enter(Some(slot), Event::Withdrawn { was_sent });
    }

    fn mark_overdue(&mut self) {
        let is_due = |slot: &Slot| self.saga.deadline(*slot).is_some_and(|deadline| deadline <= self.now);
        for slot in self.saga.calls().map(|(slot, _)| slot).filter(is_due).collect::<Vec<_>>() {
            self.edit(slot, |call| call.overdue = true);
            let is_hold = self.saga.call(slot).is_some_and(|call| call.state == CallState::Done);
            let after_ms = self.saga.step(slot).stuck_after.as_millis() as i64;
            self.enter(Some(slot), if is_hold { Event::HoldExpiring } else { Event::Overdue { after_ms } });
        }
    }
}
