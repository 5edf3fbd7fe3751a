use crate::address::Page;
use crate::components::*;
use leptos::prelude::*;
use sagadesk_core::saga::SagaState;
use sagadesk_core::view::{ServiceHealth, SourceView, Tone};
use sagadesk_core::words::grouped;
use std::collections::BTreeMap;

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
        let standing = match (&failure, slowest) {
            _ if destinations.iter().any(|seen| seen.down_since.is_some()) => {
                view! { <Tag tone=Tone::Bad text="Down" /> }.into_any()
            }
            (Some(_), _) => view! { <Tag tone=Tone::Waiting text="Last call failed" /> }.into_any(),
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
            <h2>"Services"</h2>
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
