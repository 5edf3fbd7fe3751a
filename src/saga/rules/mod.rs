//! The saga's rules. They are pure: a saga, an input and the time give the next saga and what to do about it.

mod answers;
mod backward;
mod forward;
mod payments;
mod people;
#[cfg(test)]
mod tests;

use super::{Call, CallState, Course, Direction, Saga, Slot};
use crate::DateTime;
use crate::case::{CaseKind, Resolution};
use crate::dead_letter::DeadLetterState;
use crate::message::MessageId;
use crate::payment::Payment;
use crate::problem::{Code, Problem};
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

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Finding {
    Done,
    NotDone,
    NotNeeded,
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
    Payment(Payment),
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
}

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("The saga has ended.")]
    Ended,
    #[error("The saga is already being undone.")]
    AlreadyCompensating,
    #[error("Nothing here is waiting for a retry.")]
    NothingToRetry,
    #[error("A charge for a cancelled order is never sent again. Ask the provider about it and record what happened.")]
    ChargeOfCancelledOrder,
    #[error("This step has been sent under too many keys. Record its outcome or resolve the saga.")]
    OutOfRounds,
    #[error("The saga has no such message.")]
    NoSuchMessage,
    #[error("This message has not been sent yet.")]
    NotSent,
    #[error("The outcome of this message is already settled.")]
    AlreadySettled,
    #[error("Record what became of the charge instead. The cancel then follows from it.")]
    RecordTheCharge,
    #[error("The outcome of a payment is not known. Settle it first, so that no money is lost track of.")]
    PaymentInDoubt,
    #[error("The customer's money is taken or held. If the order was finished by hand, resolve it as `fulfilled`.")]
    SayWhetherFulfilled,
    #[error("The order was cancelled, so it cannot be resolved as fulfilled.")]
    CancelledNotFulfilled,
    #[error("{0} needs a second person's approval, which this desk cannot take yet.")]
    NeedsApproval(&'static str),
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        let code = match refusal {
            Refusal::NeedsApproval(_) => Code::NeedsApproval,
            Refusal::NoSuchMessage => Code::NotFound,
            _ => Code::WrongState,
        };
        Self::new(code, refusal.to_string())
    }
}

pub fn decide(before: &Saga, input: Input, now: DateTime) -> Result<Decision, Refusal> {
    let mut next = Decision {
        saga: before.clone(),
        effects: Vec::new(),
        reception: Reception::Counted,
        now,
        settled_as: Resolution::Mended,
    };
    match input {
        Input::Start => next.enter(None, Event::SagaStarted { saga: before.definition.name.clone() }),
        Input::Tick => next.mark_overdue(),
        Input::Answered(message, answer) => next.take_answer(message, answer)?,
        Input::Delivery(message, news) => next.take_news(message, news),
        Input::Retry(message) => next.retry(message)?,
        Input::Compensate => next.compensate()?,
        Input::Resolve { fulfilled } => next.resolve(fulfilled)?,
        Input::Record(message, finding) => next.record(message, finding)?,
    }
    next.forestall_second_payments();
    if next.saga.progress.course == Course::Forward {
        next.go_forward();
    }
    if next.saga.is_backward() {
        next.go_backward();
    }
    next.update_payments();
    next.update_cases(before);

    let state = next.saga.state();
    if state.has_ended() && state != before.state() {
        next.enter(None, Event::SagaEnded { saga: before.definition.name.clone(), state });
    }
    Ok(next)
}

impl Decision {
    fn enter(&mut self, slot: Option<Slot>, event: Event) {
        self.effects.push(Effect::Entry(slot.map(|slot| self.saga.message_id(slot)), event));
    }

    fn edit(&mut self, slot: Slot, change: impl FnOnce(&mut Call)) {
        self.saga.progress.steps[slot.step].call_mut(slot.direction).as_mut().map(change);
    }

    /// Every change of a call's state goes through here, so that its outbox row and dead letter follow it.
    fn move_to(&mut self, slot: Slot, state: CallState) {
        let Some(call) = self.saga.call(slot) else { return };
        let message = self.saga.message_id(slot);
        if call.state.may_be_in_outbox() && !state.may_be_in_outbox() {
            self.effects.push(Effect::Withdraw(message));
        }
        let dead_letter = match state {
            CallState::GaveUp => DeadLetterState::Open,
            CallState::Refused if slot.direction == Direction::Undo && self.saga.is_backward() => DeadLetterState::Open,
            CallState::Sending | CallState::Accepted | CallState::Parked { .. } => DeadLetterState::Retrying,
            CallState::Done | CallState::Refused | CallState::Waived => DeadLetterState::Settled,
            CallState::Watching | CallState::Unanswered | CallState::Withdrawn => DeadLetterState::Withdrawn,
        };
        let has_dead_letter = call.has_dead_letter || dead_letter == DeadLetterState::Open;
        if has_dead_letter {
            self.effects.push(Effect::DeadLetter(message, dead_letter));
        }
        let overdue = call.overdue && (state.is_underway() || state.is_awaited());
        self.edit(slot, |call| *call = Call { state, has_dead_letter, overdue, ..*call });
    }

    /// Starts the slot's next round, under a new MessageId.
    fn send(&mut self, slot: Slot) {
        let earlier = self.saga.call(slot);
        if earlier.is_some_and(|call| call.has_dead_letter) {
            self.effects.push(Effect::DeadLetter(self.saga.message_id(slot), DeadLetterState::Settled));
        }
        let step = &mut self.saga.progress.steps[slot.step];
        if slot.direction == Direction::Action {
            step.earlier_effect = step.effect_round();
        }
        let has_case = earlier.is_some_and(|call| call.has_case && call.state == CallState::Refused);
        let call = Call { has_case, ..Call::new(earlier.map_or(0, |call| call.round + 1), self.now) };
        *step.call_mut(slot.direction) = Some(call);

        if self.open_payment(slot) == payments::Amount::Zero {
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
        let lapses = self.saga.lapses_before(slot.step).map(|(_, at)| at);
        lapses.min().filter(|_| slot.direction == Direction::Action)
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
            self.enter(Some(slot), Event::Overdue { after_ms: self.saga.step(slot).stuck_after.as_millis() as i64 });
        }
    }

    fn update_cases(&mut self, before: &Saga) {
        let stalled: Vec<Slot> = self.saga.stalled().map(|(slot, _)| slot).collect();
        for slot in stalled {
            if self.saga.case_kind(slot).is_some() {
                self.edit(slot, |call| call.has_case = true);
            }
        }
        let (were_open, are_open) = (before.cases(), self.saga.cases());
        for &(slot, kind) in were_open.iter().filter(|case| !are_open.contains(case)) {
            let is_settled = self.saga.call(slot).is_some_and(|call| match kind {
                CaseKind::ChargeUnknown => !call.state.is_open(),
                _ => call.state.is_complete(),
            });
            let is_mended = is_settled && self.saga.progress.course == before.progress.course;
            let resolution = if is_mended { self.settled_as } else { Resolution::Overtaken };
            self.effects.push(Effect::CloseCase { step: slot.step, kind, resolution });
        }
        for &(slot, kind) in are_open.iter().filter(|case| !were_open.contains(case)) {
            self.open_case(slot, kind);
        }
    }

    fn open_case(&mut self, slot: Slot, kind: CaseKind) {
        let name = &self.saga.step(slot).name;
        let money = self.saga.payment(self.saga.message_id(slot)).map(|payment| payment.money.to_string());
        let money = money.unwrap_or_default();
        let title = match kind {
            CaseKind::UndoFailed => format!("“{name}” could not be undone"),
            CaseKind::RefundFailed => format!("The refund of {money} is not confirmed"),
            CaseKind::RefusedPastNoReturn => format!("“{name}” was refused past the point of no return"),
            CaseKind::ChargeUnknown => format!("It is not known whether {money} was charged for a cancelled order"),
            CaseKind::HoldKeepsLapsing => format!("“{name}” keeps lapsing before the next step can be sent"),
            CaseKind::Conflict | CaseKind::Reported => {
                format!("An answer to “{}” conflicts with the record", self.saga.message_type(slot))
            }
        };
        self.effects.push(Effect::OpenCase { step: slot.step, kind, title });
    }
}

impl From<Finding> for Resolution {
    fn from(finding: Finding) -> Self {
        match finding {
            Finding::Done => Self::Done,
            Finding::NotDone => Self::NotDone,
            Finding::NotNeeded => Self::NotNeeded,
        }
    }
}
