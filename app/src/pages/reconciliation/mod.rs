//! The list of reconciliations, under the forms that start one.

mod columns;
mod run;
mod start;

pub use run::page as run_page;

use crate::address::Page as Place;
use crate::components::*;
use crate::loading::Answer;
use leptos::prelude::*;
use leptos::server_fn::codec::Json;
use sagadesk_core::listing::{Filter, Page};
use sagadesk_core::reconciliation::{Run, RunSource, RunState};
use sagadesk_core::view::Tone;

#[server(prefix = "/fn", endpoint = "reconciliations", input = Json)]
async fn read_runs(filter: Filter) -> Answer<Page<Run>> {
    crate::loading::answer(
        |desk, caller| async move { sagadesk_core::read::reconciliations(&desk, &caller, &filter).await },
    )
    .await
}

pub fn page() -> AnyView {
    view! {
        <ListHeading title="Reconciliation" about="Our record of payments, checked against the provider's">
            <Download list="/reconciliations" />
        </ListHeading>
        {start::forms()}
        {list(read_runs)}
    }
    .into_any()
}

fn tag(run: &Run) -> AnyView {
    let (tone, text) = match (run.state, &run.report) {
        (RunState::Running, _) => (Tone::Waiting, "Running"),
        (RunState::NeedsColumns, _) => (Tone::Waiting, "Needs columns"),
        (RunState::Done, Some(report)) if report.differences.is_empty() => (Tone::Good, "Agrees"),
        (RunState::Done, _) => (Tone::Bad, "Differs"),
        (RunState::Failed, _) => (Tone::Plain, "Failed"),
    };
    view! { <Tag tone text /> }.into_any()
}

fn outcome(run: &Run) -> String {
    match (run.state, &run.report, &run.problem) {
        (_, Some(report), _) => report.summary(),
        (RunState::NeedsColumns, ..) => "The desk needs to be told which column holds what.".to_owned(),
        (_, _, Some(problem)) => problem.to_string(),
        _ => format!("Comparing: {}% done.", run.percent),
    }
}

fn source(run: &Run) -> String {
    let period = run.from.zip(run.to).map(|(from, to)| stretch(from, to));
    let what = run.file_name.iter().cloned().chain(period).collect::<Vec<_>>().join(", ");
    match (run.source, &run.started_by) {
        (RunSource::Schedule, _) | (_, None) => format!("{what}, on schedule"),
        (_, Some(person)) => format!("{what}, by {person}"),
    }
}

fn stretch(from: sagadesk_core::DateTime, to: sagadesk_core::DateTime) -> String {
    format!("{}, {} to {}, {}", day(from), minute(from), day(to), minute(to))
}

impl Row for Run {
    const HEADINGS: &[&str] = &["Run", "Provider", "Result", "What it found", "Started"];
    const WHEN_EMPTY: (&str, &str) = ("Nothing has been reconciled yet", "Each run is kept here with its totals.");

    fn id(&self) -> String {
        self.id.to_string()
    }

    fn cells(self) -> AnyView {
        view! {
            <td class="tight">
                <a href=Place::Run(self.id.to_string()).href()>{format!("Run {}", self.id)}</a>
            </td>
            <td class="tight">
                <span>{self.provider.clone()}</span>
            </td>
            <td>{tag(&self)}</td>
            <td class="wide">
                {outcome(&self)} <p class="dim" dir="auto">
                    {source(&self)}
                </p>
            </td>
            <td>
                <When at=self.started_at />
            </td>
        }
        .into_any()
    }
}
