//! Choosing the rows of a bulk action. It is a plain form, so it works without scripts.

use super::{ActionButton, hidden_fields, label};
use crate::address::{Page, TICKED, here, query_of};
use crate::visit::visit;
use leptos::prelude::*;
use sagadesk_core::access::Permission;
use sagadesk_core::bulk::{BulkVerb, Items};
use sagadesk_core::listing::Filter;

fn target(on: Items, filter: Filter) -> String {
    let pairs = filter.into_pairs().into_iter().filter(|(key, _)| on.filter_keys().contains(key));
    query_of([("on", on.to_string())].into_iter().chain(pairs))
}

fn verbs(on: Items) -> impl Iterator<Item = BulkVerb> {
    BulkVerb::ALL.iter().copied().filter(move |verb| *verb != BulkVerb::Archive || on == Items::DeadLetters)
}

fn may_act() -> bool {
    visit().caller.require(Permission::Operate).is_ok()
}

/// For all that match the filter.
pub fn bulk_button(verb: BulkVerb, on: Items, filter: Filter, is_main: bool) -> AnyView {
    let label = match verb {
        BulkVerb::Retry => "Retry all",
        BulkVerb::Archive => "Archive all",
        BulkVerb::Compensate => "Compensate all",
    };
    view! { <ActionButton verb=verb.verb() target=target(on, filter) label is_main /> }.into_any()
}

/// Rows are redrawn in place, so without its key a tick would stay behind on whichever row came to stand there.
pub fn tick(id: String, name: String) -> Option<AnyView> {
    let checkbox = move |_, id| {
        (|_| (), view! { <input type="checkbox" name="tick" value=id aria-label=format!("Tick {name}") /> })
    };
    may_act().then(|| leptos::tachys::view::keyed::keyed([id], String::clone, checkbox).into_any())
}

/// Around a table whose rows have ticks.
pub fn with_bulk_bar(on: Items, table: AnyView) -> AnyView {
    if !may_act() {
        return table;
    }
    let here = here();
    let filter = match &here.page {
        Page::Group(id) => Filter { group: Some(id.clone()), ..Filter::default() },
        _ => here.filter(),
    };
    let buttons = verbs(on).map(|verb| {
        view! {
            <button class="button" name="do" value=verb.verb().to_string()>
                {format!("{}…", label(verb))}
            </button>
        }
    });
    view! {
        <form action=here.page.clone().href()>
            {hidden_fields(&here)} <div class="bulk-bar" role="group" aria-label="Bulk action">
                <label class="check">
                    <input type="radio" name="on" value=target(on, Filter::default()) + TICKED checked />
                    "Ticked rows"
                </label>
                <label class="check">
                    <input type="radio" name="on" value=target(on, filter) />
                    {if on == Items::Sagas { "All that match and need attention" } else { "All open ones that match" }}
                </label>
                <div class="buttons">{buttons.collect_view()}</div>
            </div> {table}
        </form>
    }
    .into_any()
}
