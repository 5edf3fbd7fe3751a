use crate::address::Page;
use crate::components::*;
use leptos::prelude::*;
use sagadesk_core::saga::SagaState;
use sagadesk_core::view::{AlertView, ServiceHealth, SourceView};
use sagadesk_core::words::{capitalised, grouped};
use std::collections::BTreeMap;

const MOST_ALERTS: usize = 4;

#[component]
pub fn Alerts(alerts: Vec<AlertView>) -> impl IntoView {
    let rows = alerts.into_iter().take(MOST_ALERTS).map(|alert| {
        let tone = alert.tone();
        view! {
            <li class="check">
                <i class=format!("dot {tone}") role="img" aria-label=label(alert.state)></i>
                <a href=Page::Alert(alert.id.to_string()).href()>{capitalised(&alert.cause.headline)}</a>
            </li>
        }
    });
    view! {
        <section class="card" aria-label="Alerts">
            <div class="card-heading">
                <h2>"Alerts"</h2>
                <a href=Page::Alerts.href()>"See all"</a>
            </div>
            <ul class="plain-list">{rows.collect_view()}</ul>
        </section>
    }
}

#[component]
pub fn SagasByState(sagas: BTreeMap<SagaState, i64>) -> impl IntoView {
    let rows = sagas.into_iter().map(|(state, sagas)| {
        let href = Page::Sagas.with("state", state).href();
        view! {
            <Fact name=label(state)>
                <a href=href>{grouped(sagas.unsigned_abs())}</a>
            </Fact>
        }
    });
    view! {
        <section class="card">
            <h2>"Sagas by state"</h2>
            <dl class="facts">{rows.collect_view()}</dl>
        </section>
    }
}

#[component]
pub fn Services(services: Vec<ServiceHealth>) -> impl IntoView {
    let rows = services.into_iter().map(|ServiceHealth { name, destinations }| {
        let failure =
            destinations.iter().find_map(|seen| Some(format!("{}: {}", seen.address, seen.failing.as_ref()?)));
        let slowest = destinations.iter().filter_map(|seen| seen.latency_ms).max();
        let trouble = destinations.iter().filter_map(crate::pages::services::trouble).max();
        let standing = match (trouble, slowest) {
            (Some((tone, text)), _) => view! { <Tag tone text /> }.into_any(),
            (None, Some(ms)) => format!("{ms} ms").into_any(),
            (None, None) => view! { <span class="dim">"not called yet"</span> }.into_any(),
        };
        view! {
            <Fact name>
                <span title=failure>{standing}</span>
            </Fact>
        }
    });
    view! {
        <section class="card">
            <div class="card-heading">
                <h2>"Services"</h2>
                <a href=Page::Services.href()>"See all"</a>
            </div>
            <dl class="facts">{rows.collect_view()}</dl>
        </section>
    }
}

#[component]
pub fn Sources(sources: Vec<SourceView>) -> impl IntoView {
    let rows = sources.into_iter().map(|SourceView { id, state, .. }| {
        view! {
            <Fact name=id>
                <a href=Page::Sources.href()>
                    <Tag tone=state.tone() text=label(state) />
                </a>
            </Fact>
        }
    });
    view! {
        <section class="card">
            <h2>"Sources"</h2>
            <dl class="facts">{rows.collect_view()}</dl>
        </section>
    }
}
