use crate::address::{Here, Page};
use crate::live::{Connection, Live};
use crate::visit::visit;
use leptos::html;
use leptos::prelude::*;

#[component]
pub fn TopBar() -> impl IntoView {
    let visit = visit();
    view! {
        <header class="top-bar">
            <SearchBox />
            <ConnectionTag />
            <super::Keys />
            {visit
                .demo_path
                .clone()
                .map(|path| {
                    view! {
                        <a href=path rel="external">
                            "Switch role"
                        </a>
                    }
                })}
            <a class="quiet" href=Page::Settings.href()>
                <span>{visit.caller.zone.name.clone()}</span>
                <bdi>{visit.caller.name.clone()}</bdi>
            </a>
        </header>
    }
}

#[component]
fn SearchBox() -> impl IntoView {
    let searched = expect_context::<Here>().address.read_untracked().get("q");
    let input = NodeRef::<html::Input>::new();
    super::on_shortcut(move |key| {
        if let Some(input) = input.get_untracked().filter(|_| key.key() == "/") {
            key.prevent_default();
            let _ = input.focus();
            input.select();
        }
    });
    view! {
        <form class="search" role="search" action="/search">
            <input
                node_ref=input
                type="search"
                name="q"
                value=searched
                aria-label="Search"
                placeholder="Order, message, payment, trace or email"
                autocomplete="off"
                spellcheck="false"
            />
            <kbd aria-hidden="true">"/"</kbd>
        </form>
    }
}

#[component]
fn ConnectionTag() -> impl IntoView {
    let connection = expect_context::<Live>().connection;
    let tag = move || match connection.get() {
        Connection::Unused => None,
        Connection::Live => Some(("tag good", "Live")),
        _ => Some(("tag bad", "Not live")),
    };
    view! { <span class="connection">{move || tag().map(|(class, text)| view! { <span class=class>{text}</span> })}</span> }
}
