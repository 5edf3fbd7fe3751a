//! The document around every page.

use crate::address::{Here, Page};
use crate::components::{Banners, Confirmation, Navigation, SourceWarnings, TopBar, open_counts};
use crate::live::Live;
use crate::visit::Notices;
use crate::{pages, visit};
use leptos::prelude::*;
use leptos_router::components::{FlatRoutes, Route, Router};
use leptos_router::path;

fn title(page: &Page) -> String {
    format!("{} · sagadesk", page.title())
}

/// `assets` is the folder under which this build's files are served.
#[cfg(feature = "ssr")]
pub fn document(assets: &'static str, has_wasm: bool) -> impl IntoView {
    let uri = use_context::<axum::http::request::Parts>().map(|request| request.uri).unwrap_or_default();
    let address = crate::address::Address::parse(uri.path(), uri.query().unwrap_or_default());
    let scripts = has_wasm.then(|| {
        let options =
            LeptosOptions::builder().output_name("sagadesk").site_pkg_dir(assets.trim_start_matches('/')).build();
        view! { <HydrationScripts options /> }
    });
    view! {
        <!DOCTYPE html>
        <html lang="en">
            <head>
                <Head assets title=title(&address.page) />
                {scripts}
            </head>
            <body>
                <App />
            </body>
        </html>
    }
}

#[cfg(feature = "ssr")]
#[component]
pub fn Head(assets: &'static str, title: String) -> impl IntoView {
    view! {
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <title inner_html=crate::components::escaped(&title)></title>
        <link rel="stylesheet" href=format!("{assets}/sagadesk.css") />
        <link rel="icon" type="image/svg+xml" href=format!("{assets}/icon.svg") />
    }
}

#[component]
pub fn App() -> impl IntoView {
    visit::provide();
    Live::provide();
    view! {
        <Router>
            <FlatRoutes fallback=|| ()>
                <Route path=path!("/*page") view=Frame />
            </FlatRoutes>
        </Router>
    }
}

#[component]
fn Frame() -> impl IntoView {
    let here = Here::provide();
    let page = Memo::new(move |_| here.address.read().page.clone());
    let (Notices(notice), counts) = (expect_context(), open_counts());
    let turn_page = move |page: &Page, _: Option<&Page>, _| {
        leptos::prelude::document().set_title(&title(page));
        notice.set(None);
    };
    Effect::watch(move || page.get(), turn_page, false);
    view! {
        <div class="frame" inert=move || here.confirmation.read().is_some()>
            <a class="skip" href="#content" rel="external">
                "Skip to content"
            </a>
            <Navigation counts />
            <TopBar />
            <main id="content">
                <Banners />
                <SourceWarnings counts />
                {move || pages::draw(page.get())}
            </main>
        </div>
        {move || here.confirmation.get().map(|asked| view! { <Confirmation asked /> })}
    }
}
