//! The first half of an action that takes an amount. What is typed goes into the address, and the second half
//! repeats it as the desk has understood it.

use crate::address::{Address, here};
use leptos::prelude::*;
use leptos::{ev, html};
use leptos_router::{NavigateOptions, hooks::use_navigate};
use sagadesk_core::access::Verb;
use sagadesk_core::view::AmountField;

#[component]
pub fn AmountForm(verb: Verb, target: String, title: String, field: AmountField, back: String) -> impl IntoView {
    let dialog = here().confirming(verb, &target);
    let href = dialog.href();
    let (path, query) = href.split_once('?').unwrap_or((&href, ""));
    let kept = form_urlencoded::parse(query.as_bytes()).into_owned();
    let kept = kept.map(|(name, value)| view! { <input type="hidden" name=name value=value /> }).collect_view();
    let (input, navigate) = (NodeRef::<html::Input>::new(), use_navigate());
    let go_on = move |submit: ev::SubmitEvent| {
        submit.prevent_default();
        let typed = input.get_untracked().map(|input| input.value()).unwrap_or_default();
        let options = NavigateOptions { replace: true, scroll: false, resolve: false, ..Default::default() };
        navigate(&Address::with(dialog.clone(), "amount", typed).href(), options);
    };
    let problem = field.problem.map(|why| {
        view! {
            <p class="problem" role="alert">
                {why}
            </p>
        }
    });
    view! {
        <form action=path.to_owned() on:submit=go_on>
            <h2 id="dialog-title">{title}</h2>
            {problem}
            {kept}
            <label class="field">
                "Amount"
                <input
                    node_ref=input
                    name="amount"
                    value=field.value
                    required
                    autocomplete="off"
                    aria-describedby="amount-hint"
                />
            </label>
            <p class="dim" id="amount-hint">
                {field.hint}
            </p>
            <div class="buttons">
                <a class="button" href=back data-noscroll="">
                    "Cancel"
                </a>
                <button class="button main">"Continue"</button>
            </div>
        </form>
    }
}
