//! The approver's queue, and one request.

mod card;

use crate::address::Page as Place;
use crate::components::*;
use crate::loading::{Answer, Content, draw, follow};
use crate::visit::visit;
use leptos::prelude::*;
use leptos::server_fn::codec::Json;
use leptos::wasm_bindgen::JsCast;
use sagadesk_core::access::Permission;
use sagadesk_core::listing::{Filter, Page};
use sagadesk_core::view::{Amounts, RequestView};
use sagadesk_core::words::count;
use web_sys::{Element, HtmlElement};

#[server(prefix = "/fn", endpoint = "requests", input = Json)]
async fn read_requests(filter: Filter) -> Answer<Page<RequestView>> {
    let filter =
        Filter { state: filter.state.or(Some("requested".to_owned())), limit: Some("20".to_owned()), ..filter };
    crate::loading::answer(|desk, caller| async move { sagadesk_core::read::requests(&desk, &caller, &filter).await })
        .await
}

#[server(prefix = "/fn", endpoint = "request", input = Json)]
async fn read_request(id: String) -> Answer<RequestView> {
    crate::loading::answer(|desk, caller| async move { sagadesk_core::read::request(&desk, &caller, &id).await }).await
}

const REQUESTER: Field = Field { key: "actor", label: "Requester", input: Input::Text };

pub fn page() -> AnyView {
    on_shortcut(|key| _ = press(&key.key()));
    let counts = follow(|| (), |()| read_open_counts());
    let waiting = move || counts()?.result.ok().map(|open| waiting(&open.requested));
    let caller = &visit().caller;
    let mine = Place::Refunds.with("state", "all").with("actor", &caller.name).href();
    view! {
        <div class="page-heading">
            <h1>"Refunds"</h1>
            <span class="dim">
                <Transition>{waiting}</Transition>
            </span>
            <div class="buttons">
                <a class="button" href=mine>
                    "My requests"
                </a>
                <Download list="/refunds" adjust=|here| if here.get("state").is_none() { here.with("state", "requested") } else { here } />
            </div>
        </div>
        <div class="list-controls">
            <Tabs key="state" first="Waiting" rest=tabs_for(["sent", "failed", "succeeded", "rejected", "all"]) />
            <FilterForm fields=&[ORDER, REQUESTER] />
        </div>
        {list(read_requests)}
        {caller.require(Permission::Approve).is_ok().then(Shortcuts)}
    }
    .into_any()
}

fn waiting(Amounts { count: requests, worth }: &Amounts) -> String {
    match requests {
        0 => "No request is waiting".to_owned(),
        _ if worth.is_empty() => format!("{} waiting", count(*requests, "request")),
        _ => format!("{} waiting, to pay out {worth}", count(*requests, "request")),
    }
}

#[component]
fn Shortcuts() -> impl IntoView {
    view! {
        <p class="dim shortcuts">
            <kbd>"j"</kbd>
            " next "
            <kbd>"k"</kbd>
            " previous "
            <kbd>"a"</kbd>
            " approve, then "
            <kbd>"Enter"</kbd>
            " "
            <kbd>"r"</kbd>
            " reject"
        </p>
    }
}

/// Acts only on the request that has the focus. With none, a key chooses the first.
fn press(key: &str) -> Option<()> {
    let html = |element: Element| element.dyn_into::<HtmlElement>().ok();
    let Some(request) = document().active_element().and_then(|element| element.closest(".request").ok()?) else {
        let first = document().query_selector(".request").ok()?.filter(|_| matches!(key, "j" | "k" | "a" | "r"));
        return html(first?)?.focus().ok();
    };
    let find = |selector| html(request.query_selector(selector).ok()??);
    // A button that is refused says why when it has the focus.
    let push = |button| find(button).map(|link| link.click()).or_else(|| find(".refused button")?.focus().ok());
    match key {
        "j" => html(request.next_element_sibling()?)?.focus().ok(),
        "k" => html(request.previous_element_sibling()?)?.focus().ok(),
        "a" => push("[data-action=approve]"),
        "r" => push("[data-action=reject]"),
        _ => None,
    }
}

impl Row for RequestView {
    const HEADINGS: &[&str] = &[];
    const WHEN_EMPTY: (&str, &str) = (
        "No request is waiting",
        "Support requests a refund from an order's page, and it then waits here for an approver.",
    );

    fn id(&self) -> String {
        self.id.to_string()
    }

    fn cells(self) -> AnyView {
        card::request(self)
    }

    fn draw_all(requests: Vec<Self>) -> AnyView {
        view! { <div>{requests.into_iter().map(Self::cells).collect_view()}</div> }.into_any()
    }
}

impl Content for RequestView {
    fn order_hint(&self) -> Option<u32> {
        Some(self.order_id.hint())
    }
}

pub fn request_page(id: String) -> AnyView {
    on_shortcut(|key| _ = press(&key.key()));
    draw(follow(move || id.clone(), read_request), |request| {
        view! {
            <div class="page-heading">
                <h1>{format!("Request {}", request.id)}</h1>
            </div>
            <section class="card list">{card::request(request)}</section>
        }
        .into_any()
    })
}
