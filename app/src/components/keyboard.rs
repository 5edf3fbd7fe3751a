//! Single keys, and the sheet that lists them.

use crate::address::Page;
use leptos::prelude::*;
use leptos::wasm_bindgen::{JsCast, closure::Closure};
use leptos::{ev, html};

/// After `g`.
const PLACES: [(&str, Page); 7] = [
    ("h", Page::Overview),
    ("o", Page::Orders),
    ("s", Page::Sagas),
    ("a", Page::Alerts),
    ("c", Page::Cases),
    ("r", Page::Refunds),
    ("d", Page::DeadLetters),
];
const EVERYWHERE: [(&str, &str); 4] =
    [("/", "Search"), ("?", "Show these keys"), ("Ctrl Enter", "Send a reason"), ("Esc", "Close a dialog")];
const IN_REFUNDS: [(&str, &str); 4] =
    [("j", "Next request"), ("k", "Previous request"), ("a", "Approve, then Enter"), ("r", "Reject")];

/// Hears single keys for as long as its owner lives, except while the reader types or a dialog is open.
pub fn on_shortcut(hear: impl Fn(&ev::KeyboardEvent) + Copy + 'static) {
    Effect::new(move || {
        let listener = window_event_listener(ev::keydown, move |key| {
            if is_a_shortcut(&key) {
                hear(&key);
            }
        });
        on_cleanup(move || listener.remove());
    });
}

fn is_a_shortcut(key: &ev::KeyboardEvent) -> bool {
    let is_busy = |field: web_sys::Element| field.matches("input, textarea, select, .dialog, .dialog *") == Ok(true);
    let is_plain = !key.ctrl_key() && !key.meta_key() && !key.alt_key();
    is_plain && !key.default_prevented() && !document().active_element().is_some_and(is_busy)
}

#[component]
pub fn Keys() -> impl IntoView {
    let (button, follows_g) = (NodeRef::<html::Button>::new(), StoredValue::new(false));
    // On the document, so that it hears a key before any page does.
    Effect::new(move || {
        let hear = move |key: ev::KeyboardEvent| {
            let (name, is_second) = (key.key(), follows_g.get_value());
            follows_g.set_value(is_a_shortcut(&key) && name == "g");
            match PLACES.into_iter().find(|(letter, _)| is_second && *letter == name) {
                _ if !is_a_shortcut(&key) => {}
                Some((_, page)) => {
                    key.prevent_default();
                    follow_link(&page.href());
                }
                None => button.get_untracked().filter(|_| name == "?").iter().for_each(|button| button.click()),
            }
        };
        let hear = Closure::<dyn Fn(_)>::new(hear).into_js_value();
        document().set_onkeydown(Some(hear.unchecked_ref()));
    });
    let owned = |(keys, does): (&str, &str)| (keys.to_owned(), does.to_owned());
    view! {
        <button node_ref=button class="keys-button" popovertarget="keys" aria-label="Keyboard shortcuts">
            <kbd>"?"</kbd>
        </button>
        <section id="keys" class="card keys" popover="auto" aria-label="Keyboard shortcuts">
            <div class="stack">
                {group("Everywhere", EVERYWHERE.map(owned).into())}
                {group("In Refunds", IN_REFUNDS.map(owned).into())}
            </div>
            {group("Go to", PLACES.map(|(letter, page)| (format!("g {letter}"), page.title())).into())}
        </section>
    }
}

fn follow_link(href: &str) -> Option<()> {
    let link = document().query_selector(&format!(".navigation a[href='{href}']")).ok()??;
    link.dyn_into::<web_sys::HtmlElement>().ok().map(|link| link.click())
}

fn group(title: &'static str, rows: Vec<(String, String)>) -> AnyView {
    let rows = rows.into_iter().map(|(keys, does)| {
        view! {
            <div>
                <dt>{does}</dt>
                <dd>{keys.split(' ').map(|key| view! { <kbd>{key.to_owned()}</kbd> }).collect_view()}</dd>
            </div>
        }
    });
    view! {
        <div>
            <h2>{title}</h2>
            <dl class="facts">{rows.collect_view()}</dl>
        </div>
    }
    .into_any()
}
