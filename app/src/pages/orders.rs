use crate::components::*;
use crate::loading::Answer;
use leptos::prelude::*;
use leptos::server_fn::codec::Json;
use sagadesk_core::listing::{Filter, Page};
use sagadesk_core::saga::SagaState;
use sagadesk_core::view::OrderView;

#[server(prefix = "/fn", endpoint = "orders", input = Json)]
async fn read_orders(filter: Filter) -> Answer<Page<OrderView>> {
    crate::loading::answer(
        |desk, caller| async move { sagadesk_core::read::shared::orders(&desk, &caller, filter).await },
    )
    .await
}

const MONEY: Field =
    Field { key: "money", label: "Money", input: Input::OneOf(|| tabs_for(["unknown", "pending", "owed"])) };

pub fn page() -> AnyView {
    view! {
        <ListHeading title="Orders" about="Newest first">
            <a class="button" href="/search">
                "Find by day and amount"
            </a>
            <Download list="/orders" />
        </ListHeading>
        <div class="list-controls">
            <Tabs key="state" first="All" rest=tabs_for(SagaState::ALL) />
            <FilterForm fields=&[MONEY, FROM, TO] />
        </div>
        {list(read_orders)}
    }
    .into_any()
}

impl Row for OrderView {
    const HEADINGS: &[&str] = &["Order", "State", "What happened", "Total#", "Placed"];
    const WHEN_EMPTY: (&str, &str) =
        ("No orders yet", "An order appears here when its first saga starts, or a source names it.");

    fn id(&self) -> String {
        self.id.to_string()
    }

    fn cells(self) -> AnyView {
        view! {
            <td>{order_link(&self.id)}</td>
            <td>{self.state.map(|state| view! { <SagaTag state /> })}</td>
            <td class="wide">{self.summary}</td>
            <td class="number">{money_or_dash(self.total)}</td>
            <td>
                <When at=self.placed_at />
            </td>
        }
        .into_any()
    }
}
