use crate::address::{self, Here, here};
use crate::components::*;
use crate::loading::{Answer, Content, draw, follow};
use leptos::prelude::*;
use leptos::server_fn::codec::Json;
use sagadesk_core::listing::{Filter, Page};
use sagadesk_core::view::{Hit, Matched};

#[server(prefix = "/fn", endpoint = "search", input = Json)]
async fn search(text: String, filter: Filter) -> Answer<Page<Hit>> {
    crate::loading::answer(
        |desk, caller| async move { sagadesk_core::read::search(&desk, &caller, &text, &filter).await },
    )
    .await
}

impl Content for Page<Hit> {
    fn refreshed(&self, fresh: Self) -> Self {
        if self.items.is_empty() { fresh } else { self.clone() }
    }
}

pub fn page() -> AnyView {
    let address = expect_context::<Here>().address;
    let key = move || (address.read().get("q").unwrap_or_default(), address.read().filter());
    draw(follow(key, |(text, filter)| search(text, filter)), results)
}

fn results(Page { items: hits, next }: Page<Hit>) -> AnyView {
    let text = here().get("q").unwrap_or_default().trim().to_owned();
    #[cfg(feature = "ssr")]
    if let Some(page) = exact_hit(&hits).filter(|_| next.is_none() && here().get("after").is_none()) {
        leptos_axum::redirect(&page.href());
    }
    let about = hits.first().map(|hit| format!("Matched by {}", hit.matched.as_ref().replace('_', " ")));
    let body = match hits.is_empty() {
        true => view! { <NoHits text=text.clone() /> }.into_any(),
        false => table(hits.into_iter().map(|hit| hit.order).collect()),
    };
    view! {
        <div class="page-heading">
            <h1>"Search"</h1>
            <span class="dim">{about}</span>
        </div>
        <section class="card list">{body} <Paging next /></section>
    }
    .into_any()
}

#[cfg_attr(not(feature = "ssr"), expect(dead_code, reason = "the search form always asks the server"))]
fn exact_hit(hits: &[Hit]) -> Option<address::Page> {
    match hits {
        [Hit { message_id: Some(message), .. }] => Some(address::Page::Message(message.to_string())),
        [hit] if hit.matched != Matched::PartOfOrderId => Some(address::Page::Order(hit.order.id.to_string())),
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
