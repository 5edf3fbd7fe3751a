//! What must hold, each stated against the world and not against the desk's own record.

use crate::run::{Checked, Run};
use crate::world::{Ask, Fate};
use sagadesk_core::message::MessageId;
use sagadesk_core::payment::{PaymentKind, PaymentState};
use sagadesk_core::read::verdict;
use sagadesk_core::saga::{SagaState, StepKind};

fn ensure(holds: bool, fault: &str) -> Checked {
    if holds { Ok(()) } else { Err(fault.to_owned()) }
}

/// In cents, of the amount that follows these words.
fn amount_after(verdict: &str, words: &str) -> Option<i64> {
    let amount = verdict.split_once(words)?.1.strip_prefix('€')?.split(' ').next()?;
    amount.replace('.', "").parse().ok()
}

impl Run {
    pub fn check_moment(&self) -> Checked {
        ensure(self.world.charges().count() <= 1, "The customer is charged twice")?;
        ensure(self.world.refunding() <= self.world.charged(), "Refunds exceed the charge")?;
        let verdict = verdict(&[&self.desk.saga], None);
        self.say(|| format!("        {verdict}"));
        ensure(self.is_true(&verdict), "The verdict is false").map_err(|fault| format!("{fault}: {verdict}"))
    }

    /// News takes time, so a refund that has failed since it succeeded may still be told as made.
    fn is_true(&self, verdict: &str) -> bool {
        let (world, says) = (&self.world, |words| verdict.contains(words));
        let charged =
            amount_after(verdict, "The customer was charged ").or(amount_after(verdict, "The customer paid "));
        let refunded = if says("refunded in full") { charged } else { amount_after(verdict, "has been refunded ") };
        let may_yet_charge =
            world.deeds.iter().any(|deed| matches!(deed.ask, Ask::Charge { .. }) && deed.fate == Fate::Pending);
        let sent = world.refunds(|deed| deed.key.is_some() && deed.fate != Fate::Refused);
        let claims = [
            (charged.is_some(), charged == Some(world.charged())),
            (says("customer was not charged") || says("has not been charged"), world.charged() == 0 && !may_yet_charge),
            (refunded.is_some(), refunded <= Some(world.refunds(|deed| deed.done_at.is_some()))),
            (says("has not been sent yet"), sent <= refunded.unwrap_or(0)),
            (says("bank shows a hold"), world.has_hold()),
            (says("order is complete"), (0..self.plan.steps.len()).all(|step| world.has_done(step))),
            (says("order was cancelled."), !self.has_left_anything()),
        ];
        claims.into_iter().all(|(is_claimed, is_so)| !is_claimed || is_so)
    }

    /// Stock that lapses frees itself.
    fn has_left_anything(&self) -> bool {
        let mut steps = self.plan.steps.iter().enumerate();
        self.world.has_hold()
            || steps.any(|(place, step)| {
                step.kind == StepKind::Call { has_undo: true }
                    && step.holds_for.is_none()
                    && self.world.has_effect(place, self.now)
            })
    }

    /// A person who records a reservation as made says nothing of when it lapses.
    pub fn check_holds_before(&self, message: MessageId) -> Checked {
        let (Ask::Do { step, .. } | Ask::Charge { step, .. }) = self.desk.messages[&message] else { return Ok(()) };
        let is_by_hand = self.happened.contains("a recorded outcome");
        let mut lapsing = (0..step).filter(|earlier| self.plan.steps[*earlier].holds_for.is_some());
        ensure(
            is_by_hand || lapsing.all(|held| self.world.has_effect(held, self.now)),
            "A step is sent on stock that has lapsed",
        )
    }

    /// After a long calm, with nobody acting.
    pub fn check_nothing_is_forgotten(&mut self) -> Checked {
        let state = self.desk.saga.state();
        let is_shown = state == SagaState::NeedsAttention || !self.desk.cases.is_empty();
        self.happened.extend(is_shown.then_some("in front of a person"));
        ensure(
            state.has_ended() || state == SagaState::NeedsAttention,
            "The saga has neither ended nor come before a person",
        )
    }

    /// After on-call has cleared up, and the provider has been asked once more.
    pub fn check_books(&mut self) -> Checked {
        let (saga, world) = (&self.desk.saga, &self.world);
        let recorded = |kind| -> i64 {
            let made = saga.payments.iter().filter(|own| own.kind == kind && own.state == PaymentState::Succeeded);
            made.map(|payment| payment.money.amount).sum()
        };
        ensure(recorded(PaymentKind::Charge) == world.charged(), "The desk's charges are not the provider's")?;
        ensure(recorded(PaymentKind::Refund) == world.refunding(), "The desk's refunds are not the provider's")?;
        let paid = world.refunds(|deed| deed.key.is_some() && deed.fate == Fate::Done);
        let owed_from_outside = world.refunds(|deed| deed.key.is_none() && deed.fate == Fate::Refused);
        let ending = match saga.state() {
            SagaState::Completed => {
                ensure(paid <= self.approved + owed_from_outside, "More is refunded than was approved")?;
                ensure(world.refunding() >= self.approved.min(world.charged()), "An approved refund is not paid")?;
                "completed"
            }
            SagaState::Compensated => {
                ensure(world.refunding() == world.charged(), "A cancelled order's money is kept")?;
                "compensated"
            }
            SagaState::Resolved => "resolved",
            state => return Err(format!("On-call cannot end the saga, which is {state}")),
        };
        self.happened.insert(ending);
        Ok(())
    }
}
