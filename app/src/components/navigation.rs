use crate::address::{Here, Page};
use crate::loading::{Answer, Content, Seen, follow};
use leptos::prelude::*;
use sagadesk_core::view::OpenCounts;
use sagadesk_core::words::grouped;

#[server(prefix = "/fn", endpoint = "open-counts")]
pub async fn read_open_counts() -> Answer<OpenCounts> {
    crate::loading::answer(|desk, caller| async move { sagadesk_core::read::open_counts(&desk, &caller).await }).await
}

impl Content for OpenCounts {}

/// What the frame shows on every page.
pub fn open_counts() -> impl Fn() -> Option<Seen<OpenCounts>> + Copy + Send + Sync {
    follow(|| (), |()| read_open_counts())
}

#[component]
pub fn SourceWarnings(counts: impl Fn() -> Option<Seen<OpenCounts>> + Copy + Send + Sync + 'static) -> impl IntoView {
    let warning = |text: String| view! { <p class="source-warning">{text} " " <a href=Page::Sources.href()>"See sources"</a></p> };
    let warnings = move || Some(counts()?.result.ok()?.source_warnings.into_iter().map(warning).collect_view());
    view! {
        <div class="source-warnings">
            <Transition>{warnings}</Transition>
        </div>
    }
}

#[component]
pub fn Navigation(counts: impl Fn() -> Option<Seen<OpenCounts>> + Copy + Send + Sync + 'static) -> impl IntoView {
    let count = move |of: fn(OpenCounts) -> i64| {
        let number = move || counts()?.result.ok().map(of).filter(|open| *open > 0);
        let badge = move || number().map(|open| view! { <span class="count">{grouped(open.unsigned_abs())}</span> });
        view! { <Transition>{badge}</Transition> }
    };
    view! {
        <nav class="navigation" aria-label="Main">
            <a class="brand" href="/">
                "sagadesk"
            </a>
            <Item page=Page::Overview />
            <Item page=Page::Orders />
            <Item page=Page::Sagas />
            <Item page=Page::Mine />
            <span class="heading">"Needs a person"</span>
            <Item page=Page::Alerts>{count(|open| open.firing_alerts)}</Item>
            <Item page=Page::Cases>{count(|open| open.open_cases)}</Item>
            <Item page=Page::Refunds>{count(|open| open.requested.count)}</Item>
            <Item page=Page::DeadLetters>{count(|open| open.open_dead_letters)}</Item>
            <span class="heading">"Delivery"</span>
            <Item page=Page::Services />
            <Item page=Page::Outbox />
            <Item page=Page::BulkActions />
            <Item page=Page::Sources />
            <span class="heading">"Records"</span>
            <Item page=Page::Register />
            <Item page=Page::Reconciliation />
            <Item page=Page::Audit />
            <Item page=Page::Settings />
        </nav>
    }
}

#[component]
fn Item(page: Page, #[prop(optional)] children: Option<Children>) -> impl IntoView {
    let (title, href, here) = (page.title(), page.clone().href(), expect_context::<Here>());
    view! {
        <a href=href aria-current=move || (here.address.read().page.section() == page).then_some("page")>
            {title}
            {children.map(|children| children())}
        </a>
    }
}
