//! How a page gets its data, keeps it fresh, and looks while it has none.

use crate::address::Here;
use crate::components::{Skeleton, Trouble};
use crate::following::{self, Followed};
use leptos::prelude::*;
use leptos::server_fn::codec::JsonEncoding;
use sagadesk_core::problem::Code;
use sagadesk_core::{DateTime, Problem};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// A server function's answer. A refusal is an answer too, so the error side is only for not being answered.
pub type Answer<T> = Result<Seen<T>, Unanswered>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Seen<T> {
    /// The browser's first drawing must equal the server's, so it does not read a clock of its own.
    pub now: DateTime,
    pub result: Result<T, Problem>,
}

impl<T> Seen<T> {
    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Seen<U> {
        Seen { now: self.now, result: self.result.map(change) }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Unanswered(pub Problem);

impl FromServerFnError for Unanswered {
    type Encoder = JsonEncoding;

    fn from_server_fn_error(error: ServerFnErrorErr) -> Self {
        Self(match error {
            ServerFnErrorErr::Request(_) => Problem::new(Code::Unavailable, "The desk cannot be reached."),
            error => Problem::new(Code::Malformed, format!("The page and the desk do not agree ({error}). Reload it.")),
        })
    }
}

pub fn flatten<T>(answer: Answer<T>) -> Seen<T> {
    answer.unwrap_or_else(|Unanswered(problem)| Seen { now: DateTime::UNIX_EPOCH, result: Err(problem) })
}

/// Runs a read or an action of the core as whoever is signed in. The core checks the permission.
#[cfg(feature = "ssr")]
pub async fn answer<T, Reading: Future<Output = sagadesk_core::Result<T>>>(
    read: impl FnOnce(sagadesk_core::Desk, sagadesk_core::access::Caller) -> Reading,
) -> Answer<T> {
    let context = use_context::<sagadesk_core::Desk>().zip(use_context::<crate::Visit>());
    let (desk, visit) = context.ok_or_else(|| Unanswered(Problem::internal("a server function has no caller")))?;
    let result = read(desk.clone(), visit.caller).await;
    Ok(Seen { now: desk.clock.now(), result })
}

#[derive(Clone, Copy)]
struct Now(DateTime);

/// When the data that is being drawn was read.
pub fn now() -> DateTime {
    use_context::<Now>().map_or(DateTime::UNIX_EPOCH, |now| now.0)
}

/// What a page shows.
pub trait Content: Clone + PartialEq + Serialize + DeserializeOwned + Send + Sync + 'static {
    /// The one order whose changes concern it, if there is only one.
    fn order_hint(&self) -> Option<u32> {
        None
    }

    /// It is a form that is being filled in, which a redrawing could reset.
    fn is_still(&self) -> bool {
        false
    }

    /// What to show in place of `self`, now that `fresh` has been read.
    fn refreshed(&self, fresh: Self) -> Self {
        fresh
    }
}

/// Data that is read for `key` and again whenever it may have changed.
pub fn follow<Key, T, Reading>(
    key: impl Fn() -> Key + Send + Sync + 'static,
    read: impl Fn(Key) -> Reading + Send + Sync + 'static,
) -> impl Fn() -> Option<Seen<T>> + Copy + Send + Sync
where
    Key: Clone + PartialEq + Send + Sync + 'static,
    T: Content,
    Reading: Future<Output = Answer<T>> + Send + 'static,
{
    let key = Memo::new(Box::new(move |_: Option<&Key>| key()) as Box<dyn Fn(Option<&Key>) -> Key + Send + Sync>);
    let read = move || -> following::Reading {
        let reading = read(key.get_untracked());
        Box::pin(async move { flatten(reading.await).map(following::erase) })
    };
    // Merely tracked, the key would be computed later, and that would count as a change.
    let followed = Followed::new(Box::new(move || key.with(|_| ())), Arc::new(read), following::decode::<T>);
    move || following::restore(followed.get()?)
}

/// Draws a page's data. A redrawing changes the existing elements, so scrolling and selection stay.
pub fn draw<T: Content>(
    data: impl Fn() -> Option<Seen<T>> + Send + Sync + 'static,
    content: impl Fn(T) -> AnyView + Send + Sync + 'static,
) -> AnyView {
    transition(Box::new(move || {
        let seen = data()?;
        provide_context(Now(seen.now));
        Some(seen.result.map_or_else(trouble, &content))
    }))
}

fn trouble(problem: Problem) -> AnyView {
    view! { <Trouble problem /> }.into_any()
}

/// Not generic, or the wasm would have a copy for each page.
fn transition(drawing: Box<dyn Fn() -> Option<AnyView> + Send + Sync>) -> AnyView {
    let address = expect_context::<Here>().address;
    let drawing = move || {
        address.track();
        #[cfg(feature = "hydrate")]
        keep_focus();
        drawing()
    };
    view! { <Transition fallback=Skeleton>{drawing}</Transition> }.into_any()
}

/// A redrawing takes each attribute away before it sets it again, and a link without its `href` loses the focus.
#[cfg(feature = "hydrate")]
fn keep_focus() {
    use leptos::wasm_bindgen::JsCast;
    let focused = document().active_element().and_then(|element| element.dyn_into::<web_sys::HtmlElement>().ok());
    queue_microtask(move || {
        if let Some(focused) = focused.filter(|_| document().active_element() == document().body().map(Into::into)) {
            let in_place = web_sys::FocusOptions::new();
            in_place.set_prevent_scroll(true);
            let _ = focused.focus_with_options(&in_place);
        }
    });
}
