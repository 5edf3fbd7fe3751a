//! Closes a case. Where it stands for a saga's step, that settles the step.

use super::act::{Act, Acted, Place};
use super::offer::effects;
use super::{consequences, record};
use crate::access::{Caller, Permission, Verb};
use crate::approval::Measure;
use crate::case::store::{self as cases, StoredCase};
use crate::case::{CaseId, CaseKind, Resolution};
use crate::engine::load::Loaded;
use crate::message::MessageId;
use crate::money::Totals;
use crate::saga::rules::Input;
use crate::saga::{Finding, Saga};
use crate::timeline::Event;
use crate::timeline::store::NewEntry;
use crate::view::{Choice, Offer};
use crate::{DateTime, Problem, Result};

const FINDINGS: [Finding; 3] = [Finding::Done, Finding::NotDone, Finding::NotNeeded];

/// The message whose outcome the case is waiting for.
pub fn message_of(case: &StoredCase, saga: &Saga) -> Option<MessageId> {
    let is_this =
        |(slot, kind): &(crate::saga::Slot, CaseKind)| *kind == case.kind && Some(slot.step as i16) == case.step;
    saga.cases().into_iter().find(is_this).filter(|_| case.resolution.is_none()).map(|(slot, _)| saga.message_id(slot))
}

pub fn offer(case: &StoredCase, saga: Option<&Saga>, now: DateTime) -> Offer {
    let step = saga.and_then(|saga| Some((saga, message_of(case, saga)?)));
    let write_off = saga.and_then(|saga| write_off(case, saga, now));
    let options = match step {
        // An undo that did not happen is still owed, so saying so helps only where a payment is in doubt.
        Some((saga, message)) => FINDINGS
            .into_iter()
            .filter(|finding| {
                *finding != Finding::NotDone || saga.payment(message).is_some_and(|own| saga.is_in_doubt(own))
            })
            .map(|finding| record::option(saga, message, Resolution::from(finding), finding, now))
            .collect(),
        None if write_off.is_some() => {
            vec![Choice::new(Resolution::NotNeeded, "The money owed is not to be returned", effects([]))]
        }
        None => vec![
            Choice::new(Resolution::Done, "It has been dealt with", effects([])),
            Choice::new(Resolution::NotNeeded, "Nothing needed doing", effects([])),
        ],
    };
    let effects = match case.kind {
        _ if case.resolution.is_some() => Err(Problem::wrong_state("The case is resolved already.")),
        CaseKind::HoldKeepsLapsing => {
            Err(Problem::wrong_state("Retry, compensate or resolve the saga. That closes the case."))
        }
        CaseKind::HoldExpiring => {
            Err(Problem::wrong_state("It closes when the hold is captured or the saga is compensated."))
        }
        _ if write_off.is_some() => Ok(write_off.unwrap_or_default()),
        CaseKind::Stranded => effects(["Closes the case, and ends its saga as resolved. Nothing is sent."]),
        _ if step.is_some() || saga.is_some_and(|saga| saga.run().is_some()) => {
            effects(["Settles the case's step on your word, and the saga goes on from there."])
        }
        _ => effects(["Closes the case. Nothing is sent."]),
    };
    Offer::new(Verb::ResolveCase, case.id, "Resolve case", effects)
        .with_choices("resolution", "How was it settled?", options)
        .at(case.version)
}

pub(super) async fn run(act: &mut Act<'_>) -> Acted {
    let (case, stored) = act.lock_case().await?;
    let saga = stored.as_ref().map(|stored| &stored.saga);
    let mut offer = offer(&case, saga, act.work.now);
    if let Some(saga) =
        saga.filter(|saga| matches!(settling_of_run(&case, saga, act.work.now), Some(Input::Refunded(_))))
    {
        let loaded = Loaded::find(act.desk, &mut act.work.db, &[], std::slice::from_ref(&saga.order_id)).await?;
        offer.refusal = offer.refusal.or(unreturned(&loaded.of_order(&saga.order_id), &mut offer.warnings, act.caller));
    }
    act.confirm(offer)?;
    let message = saga.and_then(|saga| message_of(&case, saga));
    let is_about_money = saga
        .zip(message)
        .is_some_and(|(saga, id)| saga.call_of(id).is_some_and(|(slot, _)| saga.step(slot).moves_money()));
    let finding = match FINDINGS.into_iter().find(|finding| act.choice() == Some(Resolution::from(*finding).as_ref())) {
        Some(finding) => finding,
        None if is_about_money => {
            let detail =
                "This case is about a payment, so `resolution` must say whether the money moved: done or not_done.";
            return Err(Problem { field: Some("resolution".to_owned()), ..Problem::wrong_state(detail) }.into());
        }
        None => Finding::Done,
    };
    let resolution = Resolution::from(finding);
    let place = Place { message_id: message, ..Place::of_case(&case) };
    let summary = format!("Resolved case {}: {}", case.id, resolution.phrase());
    match (saga, message) {
        (Some(saga), Some(message)) => act.apply_or_ask(saga, place, summary, Input::Record(message, finding)).await,
        (Some(saga), None) if write_off(&case, saga, act.work.now).is_some() => {
            act.ask(saga, place, Measure::WriteOff { case: case.id }).await
        }
        _ => {
            let done = act.note(place, summary);
            close(act, case.id, resolution).await?;
            if let Some((saga, input)) =
                saga.and_then(|saga| Some((saga.id, settling_of_run(&case, saga, act.work.now)?)))
            {
                act.apply(saga, input).await?;
            }
            Ok(done)
        }
    }
}

/// Letting money go unreturned is an approver's decision.
fn unreturned(sagas: &[&Saga], warnings: &mut Vec<String>, caller: &Caller) -> Option<Problem> {
    let kept =
        sagas.iter().flat_map(|saga| saga.paid_charges().map(|own| own.money.with_amount(saga.room(own).max(0))));
    let kept = Some(Totals::from_iter(kept)).filter(|kept| !kept.is_empty())?;
    warnings.push(format!("{kept} has not gone back to the customer, and this does not return it."));
    let detail = format!(
        "{kept} has not gone back. Request a refund, or record one made elsewhere. Only an approver may let it stand."
    );
    caller.require(Permission::Approve).err().map(|_| Problem::wrong_state(detail))
}

/// A person's word stands in for the event that has not come.
fn settling_of_run(case: &StoredCase, saga: &Saga, now: DateTime) -> Option<Input> {
    let step = saga.run()?.0.steps.get(usize::try_from(case.step?).ok()?)?;
    match case.kind {
        CaseKind::Stranded => Some(Input::Resolve { fulfilled: None }),
        _ if step.undo.as_ref()?.is_refund => Some(Input::Refunded(Some(now))),
        _ => Some(Input::Heard(vec![(step.undo.as_ref()?.event.clone(), now)])),
    }
}

/// Where the case is all that keeps money owed in sight, closing it writes that money off.
fn write_off(case: &StoredCase, saga: &Saga, now: DateTime) -> Option<Vec<String>> {
    let input = Input::Approved(None, Measure::WriteOff { case: case.id });
    (case.kind == CaseKind::Conflict).then(|| consequences::of(saga, input, now).ok())?.map(consequences::once_approved)
}

pub(super) async fn close(act: &mut Act<'_>, id: CaseId, resolution: Resolution) -> Result<()> {
    let case = cases::get(&mut act.work.db, id).await?;
    if case.resolution.is_none() {
        cases::resolve(&mut act.work.db, id, resolution, Some(&act.caller.name), act.work.now).await?;
        let event = Event::CaseClosed { case: id, resolution };
        act.work.enter(NewEntry {
            order_id: case.timeline(),
            saga_id: case.saga_id,
            message_id: None,
            event,
            detail: None,
        });
    }
    Ok(())
}
