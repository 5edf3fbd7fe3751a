//! A flow's run in words: what has come, and what has not followed.

use crate::DateTime;
use crate::saga::{Attached, Flow, Run, SagaState, Wait};
use crate::standing::explanation::ON_CALL;
use crate::view::{StepView, Tone};
use crate::words::{self, capitalised};

pub fn explanation(own: &Attached, flow: &Flow, run: &Run, now: DateTime) -> Vec<String> {
    let (mut sentences, mut waits) = (Vec::new(), flow.waits(run));
    waits.retain(|wait| !own.is_resolved || flow.is_refund(wait.event));
    match flow.failure(run) {
        _ if own.is_resolved => sentences.push("A person has closed it.".to_owned()),
        Some((_, Some(failure))) if flow.is_chain => sentences.push(format!("It was turned back: {failure}.")),
        Some((at, failure)) if waits.is_empty() => {
            sentences.push(format!("{} {}, and no undo is still owed.", came(failure), words::relative(at, now)));
        }
        None if waits.is_empty() => sentences.push("It has run to its end.".to_owned()),
        _ => {}
    }
    if !flow.is_chain && flow.failure(run).and(flow.completion(run)).is_some() {
        sentences.push("Its events also say that it was completed.".to_owned());
    }
    sentences.extend(waits.iter().map(|wait| about(wait, flow, now)));
    sentences.extend(
        run.retried_at.filter(|_| !waits.is_empty()).map(|at| format!("It was retried {}.", words::relative(at, now))),
    );
    sentences.extend((own.state() == SagaState::NeedsAttention).then(|| ON_CALL.to_owned()));
    sentences
}

fn came(event: Option<&str>) -> String {
    event.map_or("A person cancelled it".to_owned(), |event| format!("{event} came"))
}

fn about(wait: &Wait, flow: &Flow, now: DateTime) -> String {
    let (step, ago) = (&flow.steps[wait.step].event, words::relative(wait.since, now));
    match (flow.is_chain, wait.due_at <= now) {
        _ if wait.has_failed => format!("“{step}” could not be undone."),
        (true, true) => {
            format!("Nothing has been heard of “{}”, which began {ago}. Its process may have died.", wait.event)
        }
        (true, false) => format!("“{}” is under way.", wait.event),
        (false, true) if flow.is_refund(wait.event) => {
            format!("{} {ago}, and not all of the money has gone back.", came(wait.after))
        }
        (false, true) => format!("{} {ago} and {} has not followed.", came(wait.after), wait.event),
        (false, false) => {
            format!("{} {ago}, and {} is due {}.", came(wait.after), wait.event, words::relative(wait.due_at, now))
        }
    }
}

pub fn steps(flow: &Flow, run: &Run) -> Vec<StepView> {
    let (times, waits, has_failed) = (flow.times(run), flow.waits(run), flow.failure(run).is_some());
    let steps = flow.steps.iter().enumerate().map(|(place, step)| {
        let has = |event: Option<&String>| event.is_some_and(|event| run.time_of(event).is_some());
        let is_doubted = has(step.undo.as_ref().and_then(|undo| undo.also_after.as_ref()));
        let is_refused = flow.is_chain && has(Some(&format!("{} refused", step.event)));
        let (ran, tone) = match times[place] {
            Some(_) if has(Some(&step.event)) => ("done", Tone::Good),
            Some(_) => ("implied by a later event", Tone::Plain),
            None if is_doubted => ("failed", Tone::Waiting),
            None if is_refused => ("refused", Tone::Waiting),
            None if has_failed || waits.is_empty() => ("not reached", Tone::Plain),
            None => ("not started", Tone::Plain),
        };
        let (status, tone) = match waits.iter().find(|wait| wait.step == place) {
            Some(wait) => {
                let (standing, tone) = match run.late.contains(wait.event) {
                    _ if wait.has_failed => ("failed", Tone::Bad),
                    true => ("overdue", Tone::Bad),
                    false => ("awaited", Tone::Waiting),
                };
                let undo = if flow.is_chain { "undo" } else { wait.event };
                (if wait.is_undo { format!("{ran}; {undo} {standing}") } else { standing.to_owned() }, tone)
            }
            None if !has(step.undo.as_ref().map(|undo| &undo.event)) => (ran.to_owned(), tone),
            None if times[place].is_some() || is_doubted => (format!("{ran}, then undone"), Tone::Plain),
            None => ("undone".to_owned(), Tone::Plain),
        };
        StepView { name: step.event.clone(), status: capitalised(&status), tone, message_id: None }
    });
    steps.collect()
}
