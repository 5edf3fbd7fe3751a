//! How a page looks while it loads, when it is empty, and when it fails.

use crate::address::{Page, here};
use leptos::prelude::*;
use sagadesk_core::Problem;
use sagadesk_core::problem::Code;

#[component]
pub fn Skeleton() -> impl IntoView {
    view! {
        <div class="skeleton" role="status" aria-label="Loading">
            <div></div>
            <div></div>
        </div>
    }
}

#[component]
pub fn Empty(#[prop(into)] title: String, children: Children) -> impl IntoView {
    view! {
        <div class="empty">
            <h2>{title}</h2>
            <p>{children()}</p>
        </div>
    }
}

#[component]
pub fn Trouble(problem: Problem) -> impl IntoView {
    #[cfg(feature = "ssr")]
    if let Some((response, status)) =
        use_context::<leptos_axum::ResponseOptions>().zip(problem.code.status().try_into().ok())
    {
        response.set_status(status);
    }
    let here = here();
    let (title, href, way_on) = match (problem.code, &here.page) {
        (Code::NotFound, Page::Order(id)) => ("Not found", Page::Search.with("q", id).href(), "Search for similar ids"),
        (Code::NotFound, Page::Group(_)) => ("None is left", Page::DeadLetters.href(), "See the other causes"),
        (Code::NotFound, _) => ("Not found", Page::Overview.href(), "Go to the overview"),
        (Code::Forbidden, _) => ("Not for your role", Page::Settings.href(), "See your roles"),
        (Code::Invalid, page) => ("This address is not right", page.clone().href(), "Clear the filters"),
        (Code::Unavailable, _) => ("No answer", here.href(), "Try again"),
        (Code::Unauthenticated, _) => ("You are signed out", here.href(), "Sign in"),
        _ => ("Something went wrong", here.href(), "Try again"),
    };
    view! {
        <section class="card empty" role="alert">
            <h1>{title}</h1>
            <p>{problem.detail}</p>
            <a class="button" href=href rel="external">
                {way_on}
            </a>
        </section>
    }
}
