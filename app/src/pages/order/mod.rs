mod customer_text;
mod money;
mod side;
mod steps;
mod timeline;

use crate::address::{Here, under};
use crate::components::*;
use crate::loading::{Answer, Content, draw, follow};
use leptos::prelude::*;
use leptos::server_fn::codec::Json;
use sagadesk_core::access::Verb;
use sagadesk_core::case::CaseState;
use sagadesk_core::timeline::Topic;
use sagadesk_core::view::{CaseView, OrderDetail, OrderPage};

pub use timeline::entry_words;

#[server(prefix = "/fn", endpoint = "order", input = Json)]
async fn read_order(id: String, after: Option<String>, topic: Option<Topic>) -> Answer<OrderPage> {
    let filter = sagadesk_core::listing::Filter { after, limit: Some("200".to_owned()), ..Default::default() };
    crate::loading::answer(|desk, caller| async move {
        sagadesk_core::read::order_page(&desk, &caller, &id, &filter, topic).await
    })
    .await
}

impl Content for OrderPage {
    fn order_hint(&self) -> Option<u32> {
        Some(self.detail.order.id.hint())
    }
}

pub fn page(id: String) -> AnyView {
    let address = expect_context::<Here>().address;
    let key = move || {
        (id.clone(), address.read().get("after"), address.read().get("show").and_then(|topic| topic.parse().ok()))
    };
    draw(follow(key, |(id, after, topic)| read_order(id, after, topic)), order)
}

fn order(OrderPage { detail, timeline }: OrderPage) -> AnyView {
    let OrderDetail { order, explanation, cases, customer_text, mut offers, .. } = detail.clone();
    // These stand beside what they are about.
    offers.retain(|offer| !matches!(offer.action, Verb::Reveal | Verb::Erase | Verb::RecordRefund));
    let (id, has_several) = (order.id.clone(), order.sagas.len() > 1);
    view! {
        <div class="page-heading">
            <h1>"Order " <bdi>{order.id.to_string()}</bdi></h1>
            {order.state.map(|state| view! { <SagaTag state /> })}
            <span class="dim inline-time">"placed " <When at=order.placed_at /></span>
            <Offers offers />
        </div>
        <div class="split level">
            <section class="card" aria-label="Verdict">
                <p class="verdict">{order.summary}</p>
                <p class="explanation">
                    {explanation.join(" ")}
                    {cases.iter().filter(|case| case.state == CaseState::Open).map(open_case).collect_view()}
                </p>
                {order.sagas.into_iter().map(|saga| view! { <steps::Steps saga is_named=has_several /> }).collect_view()}
            </section>
            <customer_text::CustomerText text=customer_text />
        </div>
        <div class="split">
            <timeline::Timeline timeline list=under("orders", id.as_ref()) + "/timeline" />
            <side::Side detail />
        </div>
    }
    .into_any()
}

fn open_case(case: &CaseView) -> AnyView {
    let owner = case.owner.as_ref().map_or_else(|| "has no owner".to_owned(), |owner| format!("{owner} owns it"));
    view! {
        " "
        {case_link(case.id)}
        {format!(" is open and {owner}.")}
    }
    .into_any()
}
