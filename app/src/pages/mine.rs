use crate::address::{Address, Page};
use crate::components::*;
use crate::loading::{Answer, Content, draw, follow};
use crate::visit::visit;
use leptos::prelude::*;
use sagadesk_core::view::{CaseView, RequestView};

type Mine = (Vec<CaseView>, Vec<RequestView>);

/// Every open case, and the latest of the rest.
#[server(prefix = "/fn", endpoint = "mine")]
async fn read_mine() -> Answer<Mine> {
    use sagadesk_core::listing::Filter;
    use sagadesk_core::read::{cases, requests};
    crate::loading::answer(|desk, caller| async move {
        let own = |state: &str, limit: &str| {
            let [actor, state, limit] = [&caller.name, state, limit].map(|value| Some(value.to_owned()));
            Filter { actor, state, limit, ..Filter::default() }
        };
        let mut own_cases = cases(&desk, &caller, &own("open", "100")).await?.items;
        own_cases.extend(cases(&desk, &caller, &own("resolved", "5")).await?.items);
        Ok((own_cases, requests(&desk, &caller, &own("all", "10")).await?.items))
    })
    .await
}

impl Content for Mine {}

pub fn page() -> AnyView {
    let lists = draw(follow(|| (), |()| read_mine()), |(cases, requests)| {
        let all = |page: Page| page.with("state", "all").with("actor", &visit().caller.name);
        view! {
            {section("Cases", all(Page::Cases), "Those that you open, ask on-call about or claim appear here.", cases)}
            {section("Requests", all(Page::Refunds), "The refunds that you request appear here.", requests)}
        }
        .into_any()
    });
    view! {
        <ListHeading title="Mine" about="The cases that you own or opened, and your requests" />
        {lists}
    }
    .into_any()
}

fn section<R: Row>(title: &'static str, all: Address, when_empty: &'static str, rows: Vec<R>) -> AnyView {
    view! {
        <section class="card list" aria-label=title>
            <div class="card-heading">
                <h2>{title}</h2>
                <a href=all.href()>{format!("All your {}", title.to_lowercase())}</a>
            </div>
            {if rows.is_empty() { view! { <p class="dim">{when_empty}</p> }.into_any() } else { R::draw_all(rows) }}
        </section>
    }
    .into_any()
}
