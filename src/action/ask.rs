//! Turns what one person may not do alone into a request.

use super::act::{Act, Acted, Place};
use crate::approval::store::{self as requests, NewRequest};
use crate::approval::{Measure, RequestState};
use crate::money::Money;
use crate::payment::PaymentKind;
use crate::problem::Code;
use crate::saga::rules::Input;
use crate::saga::{Finding, Saga};
use crate::view::Done;
use crate::{Problem, Result};

impl Act<'_> {
    /// Carries the input out, unless the rules want a second person for it.
    pub(super) async fn apply_or_ask(&mut self, saga: &Saga, place: Place, summary: String, input: Input) -> Acted {
        match (self.work.decide(saga.id, input.clone()), measure_for(&input)) {
            (Err(Problem { code: Code::NeedsApproval, .. }), Some(measure)) => self.ask(saga, place, measure).await,
            (decision, _) => {
                decision?;
                let done = self.note(place, summary);
                self.apply(saga.id, input).await?;
                Ok(done)
            }
        }
    }

    pub(super) async fn ask(&mut self, saga: &Saga, place: Place, measure: Measure) -> Acted {
        self.work.decide(saga.id, Input::Approved(None, measure.clone()))?;
        // Two refunds of one amount can both be owed. Any other decision is taken once.
        if !matches!(measure, Measure::Refund { .. }) {
            let others = requests::find(&mut self.work.db, &[], std::slice::from_ref(&saga.order_id)).await?;
            let mut waiting = others.iter().filter(|other| other.state == RequestState::Requested);
            if let Some(twin) = waiting.find(|other| other.saga_id == saga.id && other.measure == measure) {
                let detail = format!("{} has asked for this already, in request {}.", twin.requested_by, twin.id);
                return Err(Problem::wrong_state(detail).into());
            }
        }
        let (wording, money) = describe(saga, &measure)?;
        let new = NewRequest {
            order_id: &saga.order_id,
            saga_id: saga.id,
            measure: &measure,
            title: &crate::words::capitalised(&wording),
            money,
            by: self.caller,
            reason: self.reason().unwrap_or_default(),
        };
        let id = requests::insert(&mut self.work.db, new, self.work.now).await?;
        let done = self.note(place, format!("Asked for approval to {wording} (request {id})"));
        Ok(Done { id: id.to_string(), needs_approval: true, ..done })
    }
}

pub fn measure_for(input: &Input) -> Option<Measure> {
    match *input {
        Input::Compensate => Some(Measure::Compensate),
        Input::Resolve { fulfilled } => Some(Measure::Resolve { fulfilled }),
        Input::Record(message, finding) => Some(Measure::Record { message, finding }),
        _ => None,
    }
}

/// What it asks for, and the money at stake.
fn describe(saga: &Saga, measure: &Measure) -> Result<(String, Money)> {
    let total = saga.total.ok_or_else(|| Problem::internal("a request is about a saga with no amount"))?;
    // What was taken may be in another currency than what was asked for.
    let taken = saga.paid_charges().next().map_or(total, |charge| charge.money);
    let sum = |part: &dyn Fn(&crate::payment::Payment) -> i64| taken.with_amount(saga.paid_charges().map(part).sum());
    let unless_zero = |money: Money| if money.amount > 0 { money } else { total };
    let stake = match measure {
        Measure::Refund { charge, amount } | Measure::RefundElsewhere { charge, amount, .. } => {
            saga.payment(*charge).map_or(taken, |charge| charge.money).with_amount(*amount)
        }
        Measure::Compensate => unless_zero(sum(&|charge| saga.room(charge).max(0))),
        Measure::Resolve { .. } if !saga.is_backward() => unless_zero(sum(&|charge| saga.kept(charge).max(0))),
        Measure::Resolve { .. } | Measure::WriteOff { .. } => sum(&|charge| saga.unpromised(charge)),
        Measure::Record { message, .. } => saga.payment(*message).map_or(total, |payment| payment.money),
    };
    let wording = match measure {
        Measure::Refund { .. } => format!("refund {stake}"),
        Measure::RefundElsewhere { .. } => format!("record a refund of {stake} made elsewhere"),
        Measure::Compensate if saga.paid_charges().next().is_none() => format!("cancel the order and give up {stake}"),
        Measure::Compensate => format!("cancel the order and refund {stake}"),
        Measure::Resolve { .. } => format!("close the order by hand without returning {stake}"),
        Measure::WriteOff { .. } => format!("write off {stake} owed to the customer"),
        Measure::Record { message, finding } => {
            let kind = saga.payment(*message).map_or(PaymentKind::Hold, |payment| payment.kind);
            match finding {
                Finding::Done => format!("record the {kind} of {stake} as made"),
                Finding::NotDone => format!("record the {kind} of {stake} as not made"),
                Finding::NotNeeded => format!("write off the {kind} of {stake}"),
            }
        }
    };
    Ok((wording, stake))
}
