mod behaviour;
mod flows;
mod invariants;
mod refunds;
mod table;

use super::*;
use crate::money::Money;
use crate::outbox::News;
use crate::payment::{PaymentKind, PaymentState};
use crate::saga::{Definition, SagaId, SagaState, Step, StepKind};
use std::sync::Arc;
use std::time::Duration;

const STUCK_AFTER: Duration = Duration::from_secs(900);
const HOLD_LASTS: Duration = Duration::from_secs(4000);
const TOTAL: i64 = 5000;

fn step(name: &str, kind: StepKind) -> Step {
    Step { name: name.to_owned(), kind, forward_only: false, stuck_after: STUCK_AFTER, holds_for: None }
}

fn undoable(name: &str) -> Step {
    step(name, StepKind::Call { has_undo: true })
}

fn charge(can_cancel: bool) -> Step {
    step("charge", StepKind::Charge { provider: "cards".to_owned(), can_cancel, captures: None })
}

fn forward_only(name: &str) -> Step {
    Step { forward_only: true, ..step(name, StepKind::Call { has_undo: false }) }
}

fn lapsing(name: &str, seconds: u64) -> Step {
    Step { holds_for: Some(Duration::from_secs(seconds)), ..undoable(name) }
}

fn hold_and_capture() -> Vec<Step> {
    let provider = "cards".to_owned();
    let capture = StepKind::Charge { provider: provider.clone(), can_cancel: true, captures: Some(0) };
    vec![
        step("hold", StepKind::Hold { provider, lasts: HOLD_LASTS }),
        undoable("ship"),
        step("capture", capture),
        undoable("invoice"),
    ]
}

fn checkout() -> Run {
    Run::start(vec![undoable("reserve"), charge(false), undoable("ship"), forward_only("confirm")])
}

/// A saga driven by hand. Messages go by their type, such as "refund" or "undo reserve".
#[derive(Clone)]
struct Run {
    saga: Saga,
    now: DateTime,
    effects: Vec<Effect>,
    /// The types of all messages made so far, in order.
    made: Vec<String>,
}

impl Run {
    fn start(steps: Vec<Step>) -> Self {
        let now = DateTime::UNIX_EPOCH;
        let definition = Arc::new(Definition::new("checkout".to_owned(), steps));
        let total = Money { amount: TOTAL, currency: "EUR".parse().unwrap() };
        let saga = Saga::new(SagaId::new(now, [7; 10]), "A-1".parse().unwrap(), definition, Some(total));
        Self { saga, now, effects: Vec::new(), made: Vec::new() }.then(Input::Start)
    }

    fn take(&mut self, input: Input) -> Result<Reception, Refusal> {
        let Decision { saga, effects, reception, .. } = decide(&self.saga, input, self.now)?;
        for effect in &effects {
            if let Effect::Send { slot, .. } = effect {
                self.made.push(saga.message_type(*slot));
            }
        }
        (self.saga, self.effects) = (saga, effects);
        Ok(reception)
    }

    fn then(mut self, input: Input) -> Self {
        self.take(input).unwrap();
        self
    }

    /// Of the latest call of this type.
    fn id(&self, message_type: &str) -> MessageId {
        let slot =
            self.saga.calls().map(|(slot, _)| slot).filter(|slot| self.saga.message_type(*slot) == message_type).last();
        self.saga.message_id(slot.unwrap_or_else(|| panic!("no {message_type} among {:?}", self.made)))
    }

    fn sent(mut self, message_type: &str) -> Self {
        self.saga.note_sends(self.id(message_type), Some(self.now), 1);
        self
    }

    fn done(self, message_types: &[&str]) -> Self {
        message_types.iter().fold(self, |run, message_type| run.answered(message_type, Answer::Done(Reference::None)))
    }

    fn refused(self, message_type: &str) -> Self {
        self.answered(message_type, Answer::Refused)
    }

    fn answered(self, message_type: &str, answer: Answer) -> Self {
        let id = self.id(message_type);
        self.sent(message_type).then(Input::Answered(id, answer))
    }

    fn heard(self, message_type: &str, news: News) -> Self {
        let id = self.id(message_type);
        self.sent(message_type).then(Input::Delivery(id, news))
    }

    fn after(mut self, seconds: u64) -> Self {
        self.now += Duration::from_secs(seconds);
        self.then(Input::Tick)
    }

    fn approved(self, measure: Measure) -> Self {
        let request = self.saga.progress.refunds.len().to_string().parse().unwrap();
        self.then(Input::Approved(Some(request), measure))
    }

    fn refund_of(&self, amount: i64) -> Measure {
        Measure::Refund { charge: self.saga.charges().last().unwrap().id, amount }
    }

    /// The provider's word on something that it has done to the latest charge by itself.
    fn sighting(&self, kind: PaymentKind, reference: &str, amount: i64, state: PaymentState) -> Input {
        Input::Observed(Box::new(Observation {
            kind,
            message: None,
            reference: reference.to_owned(),
            charge_reference: self.saga.charges().last().and_then(|charge| charge.reference.clone()),
            state,
            why: None,
            is_final: state == PaymentState::Failed,
            money: self.saga.total.unwrap().with_amount(amount),
            particulars: Default::default(),
        }))
    }

    fn owed(&self) -> i64 {
        self.saga.payments.iter().map(|payment| payment.owed).sum()
    }

    fn state(&self) -> SagaState {
        self.saga.state()
    }

    fn cases(&self) -> Vec<CaseKind> {
        self.saga.cases().into_iter().map(|(_, kind)| kind).collect()
    }

    fn payments(&self) -> Vec<String> {
        self.saga
            .payments
            .iter()
            .map(|payment| format!("{} {} {}", payment.kind, payment.money.amount, payment.state))
            .collect()
    }
}
