use crate::components::*;
use crate::loading::Answer;
use leptos::prelude::*;
use leptos::server_fn::codec::Json;
use sagadesk_core::listing::{Filter, Page};
use sagadesk_core::outbox::OutboxState;
use sagadesk_core::view::{OutboxItem, Tone};

#[server(prefix = "/fn", endpoint = "outbox", input = Json)]
async fn read_outbox(filter: Filter) -> Answer<Page<OutboxItem>> {
    crate::loading::answer(
        |desk, caller| async move { sagadesk_core::read::shared::outbox(&desk, &caller, filter).await },
    )
    .await
}

pub fn page() -> AnyView {
    view! {
        <ListHeading title="Outbox" about="Messages that are committed and have no outcome yet, oldest saga first">
            <Download list="/outbox" />
        </ListHeading>
        <div class="list-controls">
            <Tabs key="state" first="All" rest=tabs_for(OutboxState::ALL) />
            <FilterForm fields=&[ORDER, SERVICE, ROUTE] />
        </div>
        {list(read_outbox)}
    }
    .into_any()
}

impl Row for OutboxItem {
    const HEADINGS: &[&str] = &["Order", "Message", "State", "What happens next", "Sends#", "Queued"];
    const WHEN_EMPTY: (&str, &str) = ("The outbox is empty", "Every message has been delivered or is a dead letter.");

    fn id(&self) -> String {
        self.envelope.id.to_string()
    }

    fn cells(self) -> AnyView {
        let tone = if matches!(self.state, OutboxState::Queued | OutboxState::Held | OutboxState::Attached) {
            Tone::Plain
        } else {
            Tone::Waiting
        };
        view! {
            <td>{self.envelope.order_id.as_ref().map(order_link)}</td>
            <td>{envelope_link(&self.envelope)}</td>
            <td>
                <Tag tone text=label(self.state) />
            </td>
            <td class="wide">{self.outlook}</td>
            <td class="number" data-label="Sends">
                {self.attempts}
            </td>
            <td>
                <When at=self.queued_at />
            </td>
        }
        .into_any()
    }
}
