use crate::components::*;
use crate::loading::Answer;
use leptos::prelude::*;
use leptos::server_fn::codec::Json;
use sagadesk_core::case::CaseKind;
use sagadesk_core::listing::{Filter, Page};
use sagadesk_core::view::CaseView;

#[server(prefix = "/fn", endpoint = "cases", input = Json)]
async fn read_cases(filter: Filter) -> Answer<Page<CaseView>> {
    crate::loading::answer(|desk, caller| async move { sagadesk_core::read::cases(&desk, &caller, &filter).await })
        .await
}

const KIND: Field = Field { key: "kind", label: "Kind", input: Input::OneOf(|| tabs_for(CaseKind::ALL)) };
const OWNER: Field = Field { key: "owner", label: "Owner", input: Input::Text };

pub fn page() -> AnyView {
    view! {
        <ListHeading title="Cases" about="What was left stranded, or needs a person to decide">
            <Download list="/cases" />
        </ListHeading>
        <div class="list-controls">
            <Tabs key="state" first="Open" rest=tabs_for(["resolved", "all"]) />
            <FilterForm fields=&[KIND, ORDER, OWNER] />
        </div>
        {list(read_cases)}
    }
    .into_any()
}

impl Row for CaseView {
    const HEADINGS: &[&str] = &["Case", "State", "What is wrong", "Order", "Owner", "Opened"];
    const WHEN_EMPTY: (&str, &str) =
        ("No open cases", "The desk opens one when an undo fails or a payment is in doubt.");

    fn id(&self) -> String {
        self.id.to_string()
    }

    fn cells(self) -> AnyView {
        view! {
            <td class="tight">{case_link(self.id)}</td>
            <td>
                <CaseTag state=self.state />
            </td>
            <td class="wide">
                <bdi>{self.title.to_string()}</bdi>
                {self.resolution.map(|resolution| view! { <p class="dim">{label(resolution.phrase())}</p> })}
            </td>
            <td>{self.order_id.as_ref().map(order_link)}</td>
            <td class="tight" class:dim=self.owner.is_none()>
                <bdi>{self.owner.clone().unwrap_or_else(|| "No owner".to_owned())}</bdi>
            </td>
            <td>
                <When at=self.opened_at />
            </td>
        }
        .into_any()
    }
}
