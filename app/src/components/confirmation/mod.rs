//! The one dialog through which every action goes. It shows the core's offer, and sends back its version.

mod amount;
mod form;

use crate::address::{Asked, Here};
use crate::live::Live;
use crate::loading::{Answer, flatten};
use crate::visit::{Notice, Notices};
use form::{Impossible, OfferForm};
use leptos::prelude::*;
use leptos::server_fn::codec::Json;
use leptos::wasm_bindgen::JsCast;
use leptos::{ev, html};
use leptos_router::{NavigateOptions, hooks::use_navigate};
use sagadesk_core::access::Verb;
use sagadesk_core::view::Offer;
use std::collections::BTreeMap;

/// The offer, and a name for this one submission of it.
#[server(prefix = "/fn", endpoint = "preview", input = Json)]
async fn preview(asked: Asked) -> Answer<(Offer, String)> {
    use sagadesk_core::action::{Amount, Request};
    let Asked { verb, target, amount, seen } = asked;
    let request = Request { amount: amount.map(Amount::Typed), version: seen, ..Request::new(verb, target) };
    crate::loading::answer(|desk, caller| async move {
        let offer = sagadesk_core::action::preview(&desk, &caller, &request).await?;
        Ok((offer, leptos::nonce::Nonce::new().to_string()))
    })
    .await
}

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
struct Submission {
    verb: Verb,
    target: String,
    version: Option<i64>,
    amount: Option<String>,
    once: String,
    back: String,
    #[serde(default)]
    reason: String,
    #[serde(default)]
    text: String,
    #[serde(default)]
    choices: BTreeMap<String, String>,
}

/// What to tell the reader, and where they go on if it is done.
#[server(prefix = "/fn", endpoint = "act")]
async fn act(form: Submission) -> Answer<(Notice, String)> {
    use sagadesk_core::action::{Amount, Request, perform};
    let Submission { verb, target, version, amount, once, mut back, reason, text, choices } = form;
    let (choices, amount) = (choices.into_values().collect(), amount.map(Amount::Typed));
    let request = Request { verb, target, version, reason, text, choices, amount, once: Some(once) };
    crate::loading::answer(|desk, caller| async move {
        let notice = match perform(&desk, &caller, &request).await {
            Ok(done) => {
                if sagadesk_core::bulk::BulkVerb::started_by(verb).is_some() {
                    back = crate::address::Page::Bulk(done.id).href();
                }
                Notice::Done { summary: done.summary, secret: done.secret }
            }
            Err(problem) => {
                Notice::Refused { why: problem.detail, reason: request.reason.clone(), text: request.text.clone() }
            }
        };
        crate::visit::carry_over(&notice, &back, &request);
        Ok((notice, back))
    })
    .await
}

#[component]
pub fn Confirmation(asked: Asked) -> impl IntoView {
    let verb = asked.verb;
    let back = StoredValue::new(expect_context::<Here>().address.read_untracked().href());
    let navigate = StoredValue::new(use_navigate());
    let go_to = move |next: &str| {
        let options = NavigateOptions { replace: true, scroll: false, resolve: false, ..Default::default() };
        navigate.get_value()(next, options);
    };
    let offer = Resource::new(
        || (),
        move |()| {
            let asked = asked.clone();
            async move { flatten(preview(asked).await).result }
        },
    );

    let action = ServerAction::<Act>::new();
    follow_outcome(action, verb, go_to, move || offer.refetch());
    obey_keys(move || go_to(&back.get_value()));
    let dialog = NodeRef::<html::Div>::new();
    let contents = move || {
        offer.get().map(|offer| match offer {
            Ok((offer, once)) => view! { <OfferForm offer once action back=back.get_value() /> }.into_any(),
            Err(problem) => {
                view! { <Impossible title="This cannot be done".to_owned() why=problem.detail back=back.get_value() /> }
                    .into_any()
            }
        })
    };
    Effect::new(move || {
        offer.track();
        request_animation_frame(move || {
            dialog.try_get_untracked().flatten().into_iter().for_each(|dialog| focus_first(&dialog))
        });
    });
    view! {
        <div class="backdrop">
            <div
                class="dialog"
                role="dialog"
                aria-modal="true"
                aria-labelledby="dialog-title"
                tabindex="-1"
                node_ref=dialog
            >
                <Transition fallback=|| {
                    view! {
                        <h2 id="dialog-title" class="dim">
                            "Working out what this would do…"
                        </h2>
                    }
                }>{contents}</Transition>
            </div>
        </div>
    }
}

fn follow_outcome(
    action: ServerAction<Act>,
    verb: Verb,
    go_to: impl Fn(&str) + 'static,
    look_again: impl Fn() + 'static,
) {
    let (live, Notices(notice)) = (expect_context::<Live>(), expect_context());
    let settle = move |answer: &Option<Answer<(Notice, String)>>, _: Option<&_>, _| {
        match answer.clone().map(|answer| flatten(answer).result) {
            // The zone came with the document, so it takes a new one.
            Some(Ok((Notice::Done { .. }, next))) if verb == Verb::SetTimeZone => {
                drop(window().location().replace(&next))
            }
            Some(Ok((done @ Notice::Done { .. }, next))) => {
                notice.set(Some(done));
                live.actions.update(|count| *count += 1);
                go_to(&next);
            }
            Some(Ok((refused, _))) => {
                notice.set(Some(refused));
                look_again();
            }
            Some(Err(problem)) => {
                notice.set(Some(Notice::Refused { why: problem.detail, reason: String::new(), text: String::new() }))
            }
            None => {}
        }
    };
    Effect::watch(move || action.value().get(), settle, false);
    on_cleanup(move || {
        drop(notice.try_update(|notice| notice.take_if(|notice| matches!(notice, Notice::Refused { .. }))))
    });
}

fn obey_keys(close: impl Fn() + Copy + 'static) {
    // The keyboard goes back to the button that it came from, once the page is no longer inert.
    #[cfg(feature = "hydrate")]
    if let Some(opener) = document().active_element().and_then(|opener| opener.dyn_into::<web_sys::HtmlElement>().ok())
    {
        let opener = send_wrapper::SendWrapper::new(opener);
        on_cleanup(move || request_animation_frame(move || drop(opener.focus())));
    }
    // On the window, since a button that is disabled while it waits drops the focus out of the dialog.
    Effect::new(move || {
        let listener = window_event_listener(ev::keydown, move |key| match key.key().as_str() {
            "Escape" => close(),
            "Enter" if key.ctrl_key() || key.meta_key() => drop(submit()),
            _ => {}
        });
        on_cleanup(move || listener.remove());
    });
}

/// In a reason, Enter alone makes a new line.
fn submit() -> Option<()> {
    let button = document().query_selector(".dialog:has(textarea:focus) button.main").ok()??;
    button.dyn_ref().map(web_sys::HtmlElement::click)
}

fn focus_first(dialog: &web_sys::HtmlElement) {
    let field = dialog.query_selector("input:not([type=hidden], :disabled), textarea, [data-first]").ok().flatten();
    let _ = field.as_ref().and_then(|field| field.dyn_ref()).unwrap_or(dialog).focus();
    field.as_ref().and_then(|field| field.dyn_ref()).into_iter().for_each(web_sys::HtmlInputElement::select);
}
