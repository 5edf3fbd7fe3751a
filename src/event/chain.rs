//! An in-request chain's report. Each tells all that has happened so far, so any but the last may be lost.

use crate::problem::check_line;
use crate::saga::{Definition, Flow, FlowStep, FlowUndo, MOST_STEPS};
use crate::{Problem, Result};
use serde::Deserialize;
use std::collections::HashSet;
use std::time::Duration;

pub const TYPE: &str = "sagadesk.chain";
const STARTED: &str = "started";
const DROPPED: &str = "its caller hung up";
const LONGEST_SILENCE_MS: u64 = 24 * 3600 * 1000;

#[derive(Deserialize)]
struct Report {
    chain: String,
    run: String,
    /// After this long with no report, its process counts as dead.
    within_ms: u64,
    steps: Vec<Step>,
    is_dropped: Option<bool>,
    error: Option<String>,
}

#[derive(Deserialize)]
struct Step {
    name: String,
    run: Option<Ran>,
    undo: Option<Ran>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Ran {
    Done,
    Refused,
    Failed,
}

/// The chain as a flow, and the report as that flow's events.
pub struct Chain {
    pub definition: Definition,
    pub run: String,
    pub facts: Vec<String>,
    /// The last of them, in words.
    pub news: String,
    pub error: Option<String>,
}

pub fn read(data: &[u8]) -> Result<Chain> {
    let invalid = |why: String| Problem::invalid("data", format!("This is not a chain's report: {why}."));
    let report: Report = serde_json::from_slice(data).map_err(|error| invalid(error.to_string()))?;
    check_line("chain", &report.chain, 100).and(check_line("run", &report.run, 200))?;
    if !(1..=MOST_STEPS).contains(&report.steps.len()) || !(1..=LONGEST_SILENCE_MS).contains(&report.within_ms) {
        return Err(invalid(format!("it has 1 to {MOST_STEPS} steps, and `within_ms` is up to {LONGEST_SILENCE_MS}")));
    }
    let (within, fails) = (Duration::from_millis(report.within_ms), vec![DROPPED.to_owned()]);
    let (steps, completes, declines) = Default::default();
    let mut flow = Flow { starts: STARTED.to_owned(), steps, completes, fails, declines, is_chain: true };
    let (mut forward, mut backward) = (vec![STARTED.to_owned()], Vec::new());
    let mut names = HashSet::from([STARTED.to_owned(), DROPPED.to_owned()]);
    for (place, Step { name, run, undo }) in report.steps.into_iter().enumerate() {
        check_line("name", &name, 100)?;
        let [refused, failed, undone, not_undone] = [
            format!("{name} refused"),
            format!("{name} failed"),
            format!("undo {name}"),
            format!("undo {name} failed"),
        ];
        if ![&name, &refused, &failed, &undone, &not_undone].into_iter().all(|own| names.insert(own.clone())) {
            return Err(invalid(format!("the name of the step “{name}” is not its alone")));
        }
        forward.extend(run.map(|run| [&name, &refused, &failed][run as usize].clone()));
        backward.extend(undo.map(|undo| if undo == Ran::Done { undone.clone() } else { not_undone.clone() }));
        let undo = FlowUndo {
            event: undone,
            within,
            fails: Some(not_undone),
            also_after: Some(failed.clone()),
            is_refund: false,
        };
        flow.steps.push(FlowStep {
            event: name,
            is_charge: false,
            after: place.checked_sub(1),
            within,
            undo: Some(undo),
        });
        flow.fails.extend([refused, failed]);
    }
    forward.extend((report.is_dropped == Some(true)).then(|| DROPPED.to_owned()));
    forward.extend(backward.into_iter().rev());
    let last = forward.last().map_or(STARTED, String::as_str);
    let is_done =
        flow.steps.iter().any(|step| step.event == last || step.undo.as_ref().is_some_and(|undo| undo.event == last));
    let news = format!("{}: {last}{}", crate::words::capitalised(&report.chain), if is_done { " done" } else { "" });
    let error = report.error.map(|error| crate::words::shortened(&error, 2000));
    Ok(Chain { definition: Definition::of_flow(report.chain, flow), run: report.run, facts: forward, news, error })
}
