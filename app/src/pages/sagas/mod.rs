mod diagram;

use crate::components::*;
use crate::loading::Answer;
use leptos::prelude::*;
use leptos::server_fn::codec::Json;
use sagadesk_core::bulk::Items;
use sagadesk_core::listing::{Filter, Page};
use sagadesk_core::saga::SagaState;
use sagadesk_core::view::SagaView;

#[server(prefix = "/fn", endpoint = "sagas", input = Json)]
async fn read_sagas(filter: Filter) -> Answer<Page<SagaView>> {
    crate::loading::answer(
        |desk, caller| async move { sagadesk_core::read::shared::sagas(&desk, &caller, filter).await },
    )
    .await
}

const NAME: Field = Field { key: "saga", label: "Saga", input: Input::Text };
const STEP: Field = Field { key: "step", label: "Step", input: Input::Text };

pub fn page() -> AnyView {
    view! {
        <ListHeading title="Sagas" about="Each run of an order's steps, newest first">
            <Download list="/sagas" />
        </ListHeading>
        {diagram::diagrams()}
        <div class="list-controls">
            <Tabs key="state" first="All" rest=tabs_for(SagaState::ALL) />
            <FilterForm fields=&[NAME, STEP, ORDER, FROM, TO] />
        </div>
        {list(read_sagas)}
    }
    .into_any()
}

impl Row for SagaView {
    const HEADINGS: &[&str] = &["Order", "Saga", "State", "Steps", "Total#", "Started"];
    const WHEN_EMPTY: (&str, &str) = ("No sagas yet", "Start one with POST /api/v1/sagas, and it appears here.");

    fn id(&self) -> String {
        self.id.to_string()
    }

    fn draw_all(sagas: Vec<Self>) -> AnyView {
        let are_stuck = crate::address::here().get("state").as_deref() == Some(SagaState::NeedsAttention.as_ref());
        if are_stuck { with_bulk_bar(Items::Sagas, table(sagas)) } else { table(sagas) }
    }

    fn cells(self) -> AnyView {
        let is_tickable = self.state == SagaState::NeedsAttention && crate::address::here().get("state").is_some();
        let tick = is_tickable.then(|| tick(self.id(), self.order_id.to_string()));
        let statuses: Vec<_> = self.steps.iter().map(|step| format!("{}: {}", step.name, step.status)).collect();
        let marks = self.steps.iter().map(|step| view! { <i class=step.tone.to_string()></i> }).collect_view();
        view! {
            <td>
                <div class="check">{tick} {order_link(&self.order_id)}</div>
            </td>
            <td class="tight">
                <span>{self.saga} <span class="dim">{self.source.map(|source| format!(" · {source}"))}</span></span>
            </td>
            <td>
                <SagaTag state=self.state />
            </td>
            <td class="wide">
                <span class="step-marks" role="img" aria-label=statuses.join(". ") title=statuses.join("\n")>
                    {marks}
                </span>
                {self.at_step.map(|step| format!("at {step}"))}
            </td>
            <td class="number">{money_or_dash(self.total)}</td>
            <td>
                <When at=self.started_at />
            </td>
        }
        .into_any()
    }
}
