//! One cause, and its open dead letters.

use super::groups::{cause_of, filter_of, trend};
use crate::address::{Address, Page};
use crate::components::*;
use crate::loading::{Answer, Content, draw, follow};
use crate::pages::case::Notes;
use leptos::prelude::*;
use leptos::server_fn::codec::Json;
use sagadesk_core::bulk::{BulkVerb, Items};
use sagadesk_core::listing::Filter;
use sagadesk_core::view::GroupDetail;
use sagadesk_core::words::count;

#[server(prefix = "/fn", endpoint = "group", input = Json)]
async fn read_group(id: String) -> Answer<GroupDetail> {
    crate::loading::answer(|desk, caller| async move { sagadesk_core::read::group(&desk, &caller, &id).await }).await
}

impl Content for GroupDetail {}

pub fn page(id: String) -> AnyView {
    let id = StoredValue::new(id);
    let letters = list(move |filter| super::read_dead_letters(Filter { group: id.try_get_value(), ..filter }));
    view! {
        {draw(follow(move || id.get_value(), read_group), group)}
        {letters}
    }
    .into_any()
}

fn with_group(here: Address) -> Address {
    if let Page::Group(id) = here.page.clone() { here.with("group", id) } else { here }
}

fn group(GroupDetail { group, history, offers }: GroupDetail) -> AnyView {
    let actions = BulkVerb::ALL
        .iter()
        .map(|verb| bulk_button(*verb, Items::DeadLetters, filter_of(&group), *verb == BulkVerb::Retry));
    let (actions, cause, trend) = (actions.collect_view(), cause_of(&group), trend(&group));
    let sample = group.sample_detail.filter(|sample| group.error != Some(sample.to_string()));
    let worth = if group.worth.is_empty() { String::new() } else { format!(", worth {}", group.worth) };
    view! {
        <div class="page-heading">
            <h1>{format!("{} · {}", label(&group.message_type), group.service)}</h1>
            <div class="buttons">
                <Offers offers />
                <Download list="/dead-letters" adjust=with_group />
            </div>
        </div>
        <div class="split">
            <div class="stack">
                <section class="card" aria-label="Cause">
                    <p class="verdict">
                        {format!("{} on {}{worth}.", count(group.dead_letters, "dead letter"), count(group.orders, "order"))}
                    </p>
                    <p class="explanation" dir="auto">
                        {cause}
                    </p>
                    {sample.map(said)}
                    <div class="saga">
                        <div class="buttons">{actions}</div>
                    </div>
                </section>
                {(!history.is_empty()).then(|| view! { <Notes history /> })}
            </div>
            <section class="card" aria-label="Details">
                <dl class="facts inline-time">
                    <Fact name="Owner">
                        <bdi>{group.owner.unwrap_or_else(|| "Nobody".to_owned())}</bdi>
                    </Fact>
                    <Fact name="First">
                        <When at=group.since />
                    </Fact>
                    <Fact name="Last">
                        <When at=group.last_at />
                    </Fact>
                    <Fact name="Trend">{trend}</Fact>
                    <Fact name="Sample">{message_link(group.sample)}</Fact>
                </dl>
            </section>
        </div>
    }
    .into_any()
}
