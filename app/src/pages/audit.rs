use crate::components::*;
use crate::loading::Answer;
use leptos::prelude::*;
use leptos::server_fn::codec::Json;
use sagadesk_core::access::Verb;
use sagadesk_core::audit::AuditRecord;
use sagadesk_core::listing::{Filter, Page};

#[server(prefix = "/fn", endpoint = "audit", input = Json)]
async fn read_audit(filter: Filter) -> Answer<Page<AuditRecord>> {
    crate::loading::answer(|desk, caller| async move { sagadesk_core::read::audit(&desk, &caller, &filter).await })
        .await
}

const ACTOR: Field = Field { key: "actor", label: "Who", input: Input::Text };
const ACTION: Field = Field { key: "action", label: "Action", input: Input::OneOf(|| tabs_for(Verb::ALL)) };

pub fn page() -> AnyView {
    view! {
        <ListHeading title="Audit" about="Everything that anyone has done. It cannot be edited">
            <Download list="/audit" />
        </ListHeading>
        <div class="list-controls">
            <FilterForm fields=&[ACTOR, ACTION, ORDER, FROM, TO] />
        </div>
        {list(read_audit)}
    }
    .into_any()
}

impl Row for AuditRecord {
    const HEADINGS: &[&str] = &["Who", "What, and why", "Order", "When"];
    const WHEN_EMPTY: (&str, &str) = ("Nothing has been done yet", "Each action is recorded here with its reason.");

    fn id(&self) -> String {
        self.id.clone()
    }

    fn cells(self) -> AnyView {
        view! {
            <td class="tight">
                <bdi>{self.actor}</bdi>
            </td>
            <td class="wide">
                {self.summary}
                {self.reason.map(said)}
            </td>
            <td>{self.order_id.as_ref().map(order_link)}</td>
            <td>
                <When at=self.at />
            </td>
        }
        .into_any()
    }
}
