use crate::address::{self, Here, here};
use crate::components::*;
use crate::loading::{Answer, Content, draw, follow};
use leptos::prelude::*;
use leptos::server_fn::codec::Json;
use sagadesk_core::listing::{Filter, Page};
use sagadesk_core::view::{Hit, Matched, Sought};

#[server(prefix = "/fn", endpoint = "search", input = Json)]
async fn search(sought: Sought, filter: Filter) -> Answer<Page<Hit>> {
    crate::loading::answer(
        |desk, caller| async move { sagadesk_core::read::search(&desk, &caller, &sought, &filter).await },
    )
    .await
}

impl Content for Page<Hit> {
    fn refreshed(&self, fresh: Self) -> Self {
        if self.items.is_empty() { fresh } else { self.clone() }
    }
}

const DAY: Field = Field { key: "day", label: "Day", input: Input::Day };
const TOTAL: Field = Field { key: "total", label: "Rough total", input: Input::Text };
const CARD: Field = Field { key: "card", label: "Card ends in", input: Input::Text };

pub fn page() -> AnyView {
    let address = expect_context::<Here>().address;
    let key = move || {
        let [q, day, total, card] = ["q", DAY.key, TOTAL.key, CARD.key].map(|key| address.read().get(key));
        (Sought { q, day, total, card }, address.read().filter())
    };
    view! {
        <ListHeading title="Search" about="With no id or email, find the order by what the caller remembers">
            <Download list="/search" />
        </ListHeading>
        <div class="list-controls">
            <FilterForm fields=&[DAY, TOTAL, CARD] submit="Find" />
        </div>
        {draw(follow(key, |(sought, filter)| search(sought, filter)), results)}
    }
    .into_any()
}

fn results(Page { items: hits, next }: Page<Hit>) -> AnyView {
    let text = here().get("q").unwrap_or_default().trim().to_owned();
    #[cfg(feature = "ssr")]
    if let Some(page) = exact_hit(&hits).filter(|_| next.is_none() && here().get("after").is_none()) {
        leptos_axum::redirect(&page.href());
    }
    let about = hits.first().map(|hit| match hit.matched {
        Matched::Purchase => "Within a day, and a tenth of the total. Nearest first".to_owned(),
        matched => format!("Matched by {}", matched.as_ref().replace('_', " ")),
    });
    let body = match hits.is_empty() {
        true if here().get(DAY.key).is_some() => view! {
            <Empty title="No order fits">
                "The desk looked a day either side, and within a tenth of the total. It knows a card only where the "
                "provider has told it, so try without the digits too."
            </Empty>
        }
        .into_any(),
        true => view! { <NoHits text=text.clone() /> }.into_any(),
        false => table(hits.into_iter().map(|hit| hit.order).collect()),
    };
    view! {
        <section class="card list">
            {about.map(|about| view! { <h2>{about}</h2> })} {body} <Paging next />
        </section>
    }
    .into_any()
}

#[cfg_attr(not(feature = "ssr"), expect(dead_code, reason = "the search form always asks the server"))]
fn exact_hit(hits: &[Hit]) -> Option<address::Page> {
    match hits {
        [Hit { message_id: Some(message), .. }] => Some(address::Page::Message(message.to_string())),
        [hit] if hit.matched < Matched::PartOfOrderId => Some(address::Page::Order(hit.order.id.to_string())),
        _ => None,
    }
}

#[component]
fn NoHits(text: String) -> impl IntoView {
    let (title, lead) = match text.is_empty() {
        true => ("Paste an id into the search box".to_owned(), "It finds"),
        false => (format!("Nothing matches “\u{2068}{text}\u{2069}”"), "The desk looked through"),
    };
    view! {
        <Empty title>
            {lead} " order ids (whole, or by their start or end), MessageIds, saga ids, payment and refund references, "
            "correlation and trace ids, emails and customer ids."
        </Empty>
    }
}
