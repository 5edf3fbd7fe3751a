use leptos::prelude::*;
use sagadesk_core::case::CaseState;
use sagadesk_core::dead_letter::DeadLetterState;
use sagadesk_core::saga::SagaState;
use sagadesk_core::view::Tone;
use sagadesk_core::words::capitalised;

/// `needs_attention` as "Needs attention".
pub fn label(name: impl AsRef<str>) -> String {
    capitalised(&name.as_ref().replace('_', " "))
}

#[component]
pub fn Tag(tone: Tone, #[prop(into)] text: String) -> impl IntoView {
    view! { <span class=format!("tag {tone}")>{text}</span> }
}

#[component]
pub fn SagaTag(state: SagaState) -> impl IntoView {
    view! { <Tag tone=state.tone() text=label(state) /> }
}

#[component]
pub fn CaseTag(state: CaseState) -> impl IntoView {
    view! { <Tag tone=if state == CaseState::Open { Tone::Bad } else { Tone::Plain } text=label(state) /> }
}

#[component]
pub fn RequestTag(state: sagadesk_core::approval::RequestState) -> impl IntoView {
    view! { <Tag tone=state.tone() text=label(state) /> }
}

pub fn dead_letter_tone(state: DeadLetterState) -> Tone {
    match state {
        DeadLetterState::Open => Tone::Bad,
        DeadLetterState::Retrying => Tone::Waiting,
        DeadLetterState::Archived
        | DeadLetterState::Settled
        | DeadLetterState::Withdrawn
        | DeadLetterState::Discarded
        | DeadLetterState::Gone => Tone::Plain,
    }
}
