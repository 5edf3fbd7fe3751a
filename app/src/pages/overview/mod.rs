mod chart;
mod side;
mod tiles;

use crate::address::{Here, Page};
use crate::components::*;
use crate::loading::{Answer, Content, draw, follow};
use leptos::prelude::*;
use leptos::server_fn::codec::Json;
use sagadesk_core::dead_letter::Group;
use sagadesk_core::saga::SagaState;
use sagadesk_core::source::Kind;
use sagadesk_core::view::{Overview, Period};

#[server(prefix = "/fn", endpoint = "overview", input = Json)]
async fn read_overview(period: Period) -> Answer<Overview> {
    crate::loading::answer(
        |desk, caller| async move { sagadesk_core::read::shared::overview(&desk, &caller, period).await },
    )
    .await
}

impl Content for Overview {}

pub fn page() -> AnyView {
    let address = expect_context::<Here>().address;
    let period = move || address.read().get("period").and_then(|period| period.parse().ok()).unwrap_or_default();
    draw(follow(period, read_overview), overview)
}

fn overview(overview: Overview) -> AnyView {
    if overview.sources.is_empty() && overview.sagas.values().all(|sagas| *sagas == 0) {
        return view! { <FirstSteps configured=overview.configured_sagas /> }.into_any();
    }
    let Overview { period, series, failures, alerts, services, sagas, sources, not_watched, .. } = overview.clone();
    let has_sagas = !not_watched.contains(&Kind::Sagas);
    let no_failures = match not_watched.contains(&Kind::DeadLetters) {
        true => ("Not watched", "No query covers dead letters."),
        false => Group::WHEN_EMPTY,
    };
    view! {
        <h1 class="unseen">"Overview"</h1>
        {headline(&overview)}
        <tiles::Tiles overview />
        <div class="split">
            <div class="stack">
                {has_sagas.then(|| view! { <chart::Chart period series /> })} <section class="card">
                    <h2>"Failures by cause"</h2>
                    {match failures.is_empty() {
                        true => view! { <Empty title=no_failures.0>{no_failures.1}</Empty> }.into_any(),
                        false => table(failures),
                    }}
                </section>
            </div>
            <div class="stack">
                {(!alerts.is_empty()).then(|| view! { <side::Alerts alerts /> })}
                {has_sagas.then(|| view! { <side::SagasByState sagas /> })}
                {(!sources.is_empty()).then(|| view! { <side::Sources sources /> })}
                {(!services.is_empty()).then(|| view! { <side::Services services /> })}
            </div>
        </div>
    }
    .into_any()
}

fn headline(Overview { summary, explanation, tone, stuck, .. }: &Overview) -> AnyView {
    let review = Page::Orders.with("state", SagaState::NeedsAttention).href();
    view! {
        <section class=format!("card headline {tone}") aria-label="Summary">
            <div>
                <p class="verdict">{summary.clone()}</p>
                <p class="explanation">{explanation.join(" ")}</p>
            </div>
            {(stuck.count > 0)
                .then(|| {
                    view! {
                        <a class="button main" href=review>
                            "Review these orders"
                        </a>
                    }
                })}
        </section>
    }
    .into_any()
}

#[component]
fn FirstSteps(configured: Vec<String>) -> impl IntoView {
    let name = configured.first().cloned();
    let describe = match &name {
        Some(_) => format!("Done: the config has {}.", sagadesk_core::words::listed(&configured)),
        None => "List its steps in sagadesk.toml, run “sagadesk check”, and restart the desk.".to_owned(),
    };
    let start = format!(
        "curl {}/api/v1/sagas -H \"Authorization: Bearer $TOKEN\" \\\n  --json '{{\"saga\": \"{}\", \"order_id\": \"A-1\", \
         \"amount\": 1290, \"currency\": \"EUR\"}}'",
        crate::visit::visit().origin,
        name.as_deref().unwrap_or("checkout"),
    );
    view! {
        <div class="page-heading">
            <h1>"No orders yet"</h1>
            <span class="dim">"Three steps bring the first one here"</span>
        </div>
        <section class="card">
            <ol class="first-steps">
                <li>
                    <h2>"Describe a saga"</h2>
                    <p class="dim">{describe}</p>
                </li>
                <li>
                    <h2>"Make a token for your service"</h2>
                    <pre tabindex="0">"TOKEN=$(sagadesk token create shop --role service)"</pre>
                </li>
                <li>
                    <h2>"Start it"</h2>
                    <pre tabindex="0">{start}</pre>
                </li>
            </ol>
        </section>
        <p class="dim">
            "If your services keep saga or outbox tables already, " <code>"sagadesk attach URL"</code>
            " brings their orders here instead."
        </p>
    }
}
