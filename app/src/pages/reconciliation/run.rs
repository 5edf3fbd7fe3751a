//! One run: its progress, its totals and its differences.

use super::columns::ColumnForm;
use super::start::Refusal;
use crate::address::Here;
use crate::components::*;
use crate::loading::{Answer, Content, draw, follow};
use leptos::prelude::*;
use leptos::server_fn::codec::Json;
use sagadesk_core::listing::{Filter, Page};
use sagadesk_core::money::Money;
use sagadesk_core::reconciliation::{DifferenceView, Report, Run, RunState, Sides, Sum};
use sagadesk_core::words::{grouped, listed};

type RunPage = (Run, Page<DifferenceView>);

#[server(prefix = "/fn", endpoint = "reconciliation", input = Json)]
async fn read_run(id: String, filter: Filter) -> Answer<RunPage> {
    use sagadesk_core::read::{differences, reconciliation};
    crate::loading::answer(|desk, caller| async move {
        Ok((reconciliation(&desk, &caller, &id).await?, differences(&desk, &caller, &id, &filter).await?))
    })
    .await
}

impl Content for RunPage {
    fn is_still(&self) -> bool {
        self.0.state == RunState::NeedsColumns
    }
}

pub fn page(id: String) -> AnyView {
    let address = expect_context::<Here>().address;
    draw(follow(move || (id.clone(), address.read().filter()), |(id, filter)| read_run(id, filter)), run)
}

fn run((run, differences): RunPage) -> AnyView {
    let progress = (run.state == RunState::Running).then(|| {
        view! {
            <progress max="100" value=run.percent aria-label="Progress"></progress>
            <noscript>
                <p class="dim">"Reload the page to see how far it has come."</p>
            </noscript>
        }
    });
    let problem = run.problem.as_ref().map(ToString::to_string);
    let question = run.question.clone().map(|question| view! { <ColumnForm run=run.id question problem /> });
    let differences = (!differences.items.is_empty()).then(|| {
        view! {
            <section class="card list" aria-label="Differences">
                <div class="card-heading">
                    <h2>"Differences"</h2>
                    <Download list=format!("/reconciliations/{}/differences", run.id) />
                </div>
                {table(differences.items)}
                <Paging next=differences.next />
            </section>
        }
    });
    view! {
        <div class="page-heading">
            <h1>{format!("Reconciliation {} of {}", run.id, run.provider)}</h1>
            {super::tag(&run)}
            <span class="dim inline-time">"started " <When at=run.started_at /></span>
        </div>
        <Refusal />
        <section class="card">
            <p class="verdict" dir="auto">
                {super::outcome(&run)}
            </p>
            <p class="explanation" dir="auto">
                {explanation(&run)}
            </p>
            {progress}
        </section>
        {question}
        {differences}
        {run.report.filter(|report| !report.sums.is_empty()).map(|report| view! { <Totals sums=report.sums /> })}
    }
    .into_any()
}

fn explanation(run: &Run) -> String {
    let against = if run.file_name.is_some() { "the file" } else { "its own record of" };
    let source = format!("Against {against} {}.", super::source(run));
    let Some(Report { covered_from, covered_to, skipped, differences, .. }) = &run.report else {
        return source;
    };
    let kinds = differences.iter().map(|(kind, count)| format!("{}: {}.", kind.phrase(), grouped(*count)));
    let covered = match covered_from.zip(*covered_to) {
        Some((from, to)) => format!("Our own payments were looked for from {}.", super::stretch(from, to)),
        None => "It does not show what period it covers, so no payment of ours is called missing.".to_owned(),
    };
    let left_out = listed(skipped.iter().map(|(name, rows)| format!("{name} ({})", grouped(*rows))));
    let left_out = (!skipped.is_empty()).then(|| format!("Rows left out: {left_out}."));
    kinds.chain([source, covered]).chain(left_out).collect::<Vec<_>>().join(" ")
}

#[component]
fn Totals(sums: Vec<Sum>) -> impl IntoView {
    view! {
        <section class="card" aria-label="Totals">
            <h2>"Totals"</h2>
            {table(sums)}
        </section>
    }
}

impl Row for Sum {
    const HEADINGS: &[&str] =
        &["Succeeded", "Record", "Agreed#", "+ Mended#", "+ In flight#", "+ Differing#", "= Total#"];
    const WHEN_EMPTY: (&str, &str) = ("", "");

    fn id(&self) -> String {
        format!("{} {}", self.currency.as_ref(), self.kind)
    }

    fn cells(self) -> AnyView {
        let currency = self.currency;
        let figure = move |amount| money_or_dash((amount != 0).then_some(Money { amount, currency }));
        let cell = move |name: &'static str, Sides { theirs, ours }| {
            view! {
                <td class="number" data-label=name>
                    <p>{figure(theirs)}</p>
                    <p>{figure(ours)}</p>
                </td>
            }
        };
        view! {
            <td class="tight">
                <b>{format!("{} {}s", currency.as_ref(), self.kind)}</b>
            </td>
            <td class="tight dim">
                <p>"The provider's"</p>
                <p>"Ours"</p>
            </td>
            {cell(
                "Agreed",
                Sides {
                    theirs: self.agreed,
                    ours: self.agreed,
                },
            )}
            {cell("Mended", self.mended)}
            {cell("In flight", self.in_flight)}
            {cell("Differing", self.differing)}
            {cell("Total", self.total)}
        }
        .into_any()
    }
}

impl Row for DifferenceView {
    const HEADINGS: &[&str] = &["Kind", "What differs", "Order", "Case", "State"];
    const WHEN_EMPTY: (&str, &str) = ("", "");

    fn id(&self) -> String {
        self.id.clone()
    }

    fn cells(self) -> AnyView {
        view! {
            <td class="tight">
                <b>{self.kind.phrase()}</b>
            </td>
            <td class="wide">
                <bdi>{self.title.to_string()}</bdi>
            </td>
            <td>{self.order_id.as_ref().map(order_link)}</td>
            <td class="tight">{case_link(self.case_id)}</td>
            <td>
                <CaseTag state=self.case_state />
            </td>
        }
        .into_any()
    }
}
