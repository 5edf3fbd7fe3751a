//! A flow's run: the desk notes its events, notices what fails to follow, and opens a case where something is left behind.

use super::{Decision, Effect, Input, Refusal};
use crate::DateTime;
use crate::case::{CaseKind, Resolution};
use crate::saga::{Attached, Attachment, Flow, Run, Wait};
use crate::timeline::Event;
use std::collections::BTreeSet;

impl Decision {
    pub(super) fn follow_flow(&mut self, flow: &Flow, input: Input) -> Result<(), Refusal> {
        let (before, now, name) = (self.saga.state(), self.now, self.saga.definition.name.clone());
        let Some(Attachment::Saga(Attached { run: Some(run), stated, is_overdue, is_resolved, .. })) =
            self.saga.progress.attachment.as_deref_mut()
        else {
            return Err(Refusal::NotRunHere);
        };
        let resolves = matches!(input, Input::Resolve { .. });
        let (is_tick, awaited) = (input == Input::Tick, Vec::from_iter(flow.waits(run).iter().map(|wait| wait.event)));
        take_in(flow, run, input, before.has_ended(), now)?;
        let mut waits = flow.waits(run);
        let was = std::mem::replace(stated, flow.stated(run, waits.first()));
        *is_resolved &= was.state == stated.state && waits.iter().all(|wait| awaited.contains(&wait.event));
        *is_resolved |= resolves;
        // Closing the run does not take money that is owed out of sight.
        waits.retain(|wait| !*is_resolved || flow.is_refund(wait.event));
        let (late, pending): (Vec<&Wait>, Vec<_>) = waits.iter().partition(|wait| wait.due_at <= now);
        (*is_overdue, run.next_due) = (!late.is_empty(), pending.first().map(|wait| wait.due_at));

        // Where old events are sent one by one, the next is late at once, and is here a moment later.
        for wait in late.iter().filter(|wait| is_tick && !run.late.contains(wait.event) && !wait.has_failed) {
            self.effects.push(Effect::Entry(None, Event::Missed { event: wait.event.to_owned() }));
        }
        run.late = late.iter().map(|wait| wait.event.to_owned()).collect();
        // A case stays through retries, until its event comes.
        let mut cases = BTreeSet::new();
        for (wait, kind) in waits.iter().filter_map(|wait| Some((wait, case_kind(flow, wait)?))) {
            if run.cases.remove(&(wait.step, kind)) {
                cases.insert((wait.step, kind));
            } else if wait.due_at <= now {
                cases.insert((wait.step, kind));
                self.effects.push(Effect::OpenCase { step: wait.step, kind, title: title(&name, flow, wait) });
            }
        }
        let resolution = if *is_resolved { Resolution::Overtaken } else { Resolution::Mended };
        for (step, kind) in std::mem::replace(&mut run.cases, cases) {
            self.effects.push(Effect::CloseCase { step, kind, resolution });
        }
        let state = self.saga.state();
        if state.has_ended() && state != before {
            self.enter(None, Event::SagaEnded { saga: name, state });
        }
        Ok(())
    }
}

fn take_in(flow: &Flow, run: &mut Run, input: Input, has_ended: bool, now: DateTime) -> Result<(), Refusal> {
    match input {
        Input::Heard(events) => {
            for (event, at) in events.into_iter().filter(|(event, _)| flow.knows(event) && !flow.is_refund(event)) {
                let pick = if flow.is_failed_undo(&event) { Ord::max } else { Ord::min };
                run.heard.entry(event).and_modify(|known| *known = pick(at, *known)).or_insert(at);
            }
        }
        Input::Refunded(Some(at)) => run.heard.extend(flow.refunds().map(|event| (event.clone(), at))),
        Input::Refunded(None) => flow.refunds().for_each(|event| _ = run.heard.remove(event)),
        Input::Tick => {}
        _ if has_ended => return Err(Refusal::Ended),
        Input::Compensate => run.cancelled_at = Some(now),
        Input::Retry(_) => run.retried_at = Some(now),
        Input::Resolve { fulfilled } => match (fulfilled, flow.failure(run)) {
            (Some(true), Some(_)) => return Err(Refusal::CancelledNotFulfilled),
            (None, None) if flow.refunds().next().is_some() => return Err(Refusal::SayWhetherFulfilled),
            (Some(false), None) => run.cancelled_at = Some(now),
            _ => {}
        },
        _ => return Err(Refusal::NotRunHere),
    }
    Ok(())
}

fn case_kind(flow: &Flow, wait: &Wait) -> Option<CaseKind> {
    wait.is_undo.then_some(CaseKind::UndoFailed).or(flow.is_chain.then_some(CaseKind::Stranded))
}

fn title(name: &str, flow: &Flow, wait: &Wait) -> String {
    let step = &flow.steps[wait.step].event;
    match wait {
        Wait { is_undo: false, .. } => format!("“{name}” stopped reporting at “{step}”, and may be half done"),
        Wait { has_failed: true, .. } => format!("“{step}” could not be undone"),
        _ if flow.is_refund(wait.event) => "The order was cancelled, and not all of its money has gone back".to_owned(),
        _ if flow.is_chain => format!("“{name}” stopped reporting before “{step}” was undone"),
        Wait { event, after, .. } => format!("{event} has not followed {}", after.unwrap_or("the cancelling")),
    }
}
