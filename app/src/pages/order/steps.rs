use crate::components::*;
use leptos::prelude::*;
use sagadesk_core::problem::Code;
use sagadesk_core::view::{SagaView, StepView};

#[component]
pub fn Steps(saga: SagaView, is_named: bool) -> impl IntoView {
    let SagaView { saga: name, state, steps, mut offers, started_at, .. } = saga;
    // Once a saga has ended, a button is worth showing only if some role could use it.
    offers.retain(|offer| !state.has_ended() || offer.refusal.as_ref().is_none_or(|why| why.code == Code::Forbidden));
    view! {
        <div class="saga">
            {is_named
                .then(|| {
                    view! {
                        <div class="saga-name">
                            <h2>{label(&name)}</h2>
                            <SagaTag state />
                            <span class="dim inline-time">"started " <When at=started_at /></span>
                        </div>
                    }
                })} <ol class="steps" aria-label=format!("Steps of {name}")>
                {steps.into_iter().map(step).collect_view()}
            </ol> {(!offers.is_empty()).then(|| view! { <Offers offers /> })}
        </div>
    }
}

fn step(StepView { name, status, tone, message_id }: StepView) -> AnyView {
    let name = sagadesk_core::words::capitalised(&name);
    view! {
        <li class=tone.to_string()>
            <a href=message_id.map(message_href)>{name}</a>
            <span class="dim">{status}</span>
        </li>
    }
    .into_any()
}
