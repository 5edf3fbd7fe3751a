//! Buttons that open an action's confirmation. One that cannot be used stays, disabled, and says why.

use crate::address::{Address, here};
use crate::visit::visit;
use leptos::prelude::*;
use sagadesk_core::access::Verb;
use sagadesk_core::view::Offer;

#[component]
pub fn Offers(offers: Vec<Offer>) -> impl IntoView {
    let is_remedy = |verb| {
        matches!(verb, Verb::RetrySaga | Verb::RetryDeadLetter | Verb::Approve | Verb::Acknowledge | Verb::ResumeBulk)
    };
    let buttons = offers.into_iter().map(|Offer { action: verb, target, label, refusal, version, .. }| {
        let seen = version.filter(|_| verb == Verb::Approve).map(|version| version.to_string()).unwrap_or_default();
        button(
            here().confirming(verb, &target).with("seen", seen),
            label,
            refusal.map(|refusal| refusal.detail),
            is_remedy(verb),
        )
    });
    view! { <div class="buttons">{buttons.collect_view()}</div> }
}

/// For rows of a list, where only the permission is known until the confirmation opens.
#[component]
pub fn ActionButton(
    verb: Verb,
    #[prop(optional, into)] target: String,
    label: &'static str,
    #[prop(optional_no_strip)] refusal: Option<String>,
    #[prop(optional)] is_main: bool,
) -> impl IntoView {
    let forbidden = visit().caller.require(verb.permission()).err().map(|refusal| refusal.detail);
    button(here().confirming(verb, &target), label.to_owned(), refusal.or(forbidden), is_main)
}

fn button(dialog: Address, label: String, refusal: Option<String>, is_main: bool) -> AnyView {
    let label = format!("{label}…");
    let Some(why) = refusal else {
        let (class, href) = (if is_main { "button main" } else { "button" }, dialog.href());
        return view! {
            <a class=class href=href data-noscroll="" data-action=dialog.get("do")>
                {label}
            </a>
        }
        .into_any();
    };
    // Not `disabled`, which would keep a keyboard and a finger from reaching the reason.
    view! {
        <span class="refused">
            <button class="button" type="button" aria-disabled="true" aria-description=why.clone()>
                {label}
            </button>
            <span class="why" aria-hidden="true">
                {why}
            </span>
        </span>
    }
    .into_any()
}
