//! Each kind of saga, with how many sagas stand at each of its steps.

use crate::address::Page;
use crate::loading::{Answer, Content, draw, follow};
use leptos::prelude::*;
use sagadesk_core::view::{SagaType, Stand, StepStand, Tone};
use sagadesk_core::words::{capitalised, grouped};

#[server(prefix = "/fn", endpoint = "saga-types")]
async fn read_saga_types() -> Answer<Vec<SagaType>> {
    crate::loading::answer(|desk, caller| async move {
        Ok(sagadesk_core::read::saga_types(&desk, &caller, &Default::default()).await?.items)
    })
    .await
}

impl Content for Vec<SagaType> {}

pub fn diagrams() -> AnyView {
    draw(follow(|| (), |()| read_saga_types()), |types| {
        let chosen = crate::address::here().get("saga");
        let shown = types.into_iter().filter(|own| chosen.as_ref().is_none_or(|name| *name == own.id));
        let diagrams = Vec::from_iter(shown.map(diagram));
        (!diagrams.is_empty())
            .then(|| view! { <section class="card diagrams" aria-label="Steps">{diagrams}</section> })
            .into_any()
    })
}

fn diagram(SagaType { id, steps }: SagaType) -> AnyView {
    let steps = steps.into_iter().map(|StepStand { action, undo, forward_only, is_configured }| {
        let undo = undo.filter(|undo| undo.under_way + undo.stuck > 0);
        let tone = [&action].into_iter().chain(&undo).map(tone).max().unwrap_or(Tone::Plain);
        view! {
            <li class=tone.to_string() class:in-turn=is_configured>
                <b>{capitalised(&action.step)}</b>
                {forward_only.then(|| view! { <span class="dim">" · no return"</span> })}
                <p>{counts(&id, &action)}</p>
                {undo.map(|undo| view! { <p>{format!("{}: ", capitalised(&undo.step))} {counts(&id, &undo)}</p> })}
            </li>
        }
    });
    let steps = steps.collect_view();
    view! {
        <h2>{id.clone()}</h2>
        <ol class="diagram" aria-label=format!("Steps of {id}")>
            {steps}
        </ol>
    }
    .into_any()
}

fn tone(stand: &Stand) -> Tone {
    match stand {
        Stand { stuck: 1.., .. } => Tone::Bad,
        Stand { under_way: 1.., .. } => Tone::Waiting,
        _ => Tone::Plain,
    }
}

fn counts(saga: &str, Stand { step, under_way, stuck }: &Stand) -> AnyView {
    if under_way + stuck == 0 {
        return view! { <span class="dim">"None here"</span> }.into_any();
    }
    let link = |sagas: i64, state: &str, words: &str| {
        let href = Page::Sagas.with("saga", saga).with("step", step).with("state", state).href();
        let text = format!("{} {words}", grouped(sagas.unsigned_abs()));
        (sagas > 0).then(|| view! { <a href=href>{text}</a> })
    };
    (
        link(*stuck, "needs_attention", "stuck"),
        (*stuck > 0 && *under_way > 0).then_some(" · "),
        link(*under_way, "", "under way"),
    )
        .into_any()
}
