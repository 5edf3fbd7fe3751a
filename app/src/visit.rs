//! Who is looking, and what they are to be told of their last action.

use leptos::prelude::*;
use sagadesk_core::access::Caller;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Visit {
    pub caller: Caller,
    /// The scheme and host by which the browser reached the desk.
    pub origin: String,
    pub notice: Option<Notice>,
    /// In the demo, the page that offers each role.
    pub demo_path: Option<String>,
}

/// Without scripts it crosses the redirect after a form in a short-lived cookie.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Notice {
    Done {
        summary: String,
        secret: Option<String>,
    },
    /// With what was typed, so that it is not lost.
    Refused {
        why: String,
        reason: String,
        text: String,
    },
}

#[cfg(feature = "ssr")]
impl Notice {
    pub const COOKIE: &str = "sagadesk_notice";

    /// For a `Set-Cookie` header.
    pub fn cookie(&self) -> String {
        use axum_extra::extract::cookie::{Cookie, SameSite};
        let cookie = Cookie::build((Self::COOKIE, serde_json::to_string(self).unwrap_or_default()));
        format!("{}; Max-Age=60", cookie.path("/").http_only(true).same_site(SameSite::Strict).build().encoded())
    }
}

/// Answers a form that was posted without scripts: back to the page, or to the dialog if it was refused.
#[cfg(feature = "ssr")]
pub fn carry_over(notice: &Notice, back: &str, request: &sagadesk_core::action::Request) {
    use axum::http::{HeaderValue, header, request::Parts};
    use sagadesk_core::action::Amount;
    const MOST_COOKIE_BYTES: usize = 4000;

    let accept = use_context::<Parts>().and_then(|request| request.headers.get(header::ACCEPT).cloned());
    let is_plain_form = accept.is_some_and(|accept| accept.to_str().is_ok_and(|accept| accept.contains("text/html")));
    let Some(response) = use_context::<leptos_axum::ResponseOptions>().filter(|_| is_plain_form) else { return };

    // Built again from its parts, so that it can only be an address of ours.
    let (path, query) = back.split_once('?').unwrap_or((back, ""));
    let back = crate::address::Address::parse(path, query);
    let (next, cookie) = match notice {
        Notice::Done { .. } => (back, notice.cookie()),
        Notice::Refused { why, .. } => {
            let why = format!("{why} Your browser's Back button returns to what you typed.");
            let without_text = || Notice::Refused { why, reason: String::new(), text: String::new() }.cookie();
            let whole = Some(notice.cookie()).filter(|cookie| cookie.len() <= MOST_COOKIE_BYTES);
            let amount = if let Some(Amount::Typed(typed)) = &request.amount { typed.as_str() } else { "" };
            (back.confirming(request.verb, &request.target).with("amount", amount), whole.unwrap_or_else(without_text))
        }
    };
    response.set_status(axum::http::StatusCode::SEE_OTHER);
    for (name, value) in [(header::LOCATION, next.href()), (header::SET_COOKIE, cookie)] {
        HeaderValue::try_from(value).into_iter().for_each(|value| response.insert_header(name.clone(), value));
    }
}

#[derive(Clone, Copy)]
pub struct Notices(pub RwSignal<Option<Notice>>);

/// Hands the server's `Visit` to the browser along with the page.
pub fn provide() {
    let visit = SharedValue::new(expect_context::<Visit>).into_inner();
    provide_context(Notices(RwSignal::new(visit.notice.clone())));
    provide_context(std::sync::Arc::new(visit));
}

pub fn visit() -> std::sync::Arc<Visit> {
    expect_context()
}
