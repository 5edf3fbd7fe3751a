//! How a page gets its data, keeps it fresh, and looks while it has none.

use crate::address::Here;
use crate::components::{Skeleton, Trouble};
use crate::live::{self, Live};
use leptos::prelude::*;
use leptos::server::codee;
use leptos::server_fn::codec::JsonEncoding;
use sagadesk_core::problem::Code;
use sagadesk_core::{DateTime, Problem};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// A server function's answer. A refusal is an answer too, so the error side is only for not being answered.
pub type Answer<T> = Result<Seen<T>, Unanswered>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Seen<T> {
    /// The browser's first drawing must equal the server's, so it does not read a clock of its own.
    pub now: DateTime,
    pub result: Result<T, Problem>,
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
    read: impl FnOnce(sagadesk_core::engine::Desk, sagadesk_core::access::Caller) -> Reading,
) -> Answer<T> {
    let context = use_context::<sagadesk_core::engine::Desk>().zip(use_context::<crate::Visit>());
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
    read: impl Fn(Key) -> Reading + Copy + Send + Sync + 'static,
) -> impl Fn() -> Option<Seen<T>> + Copy + Send + Sync
where
    Key: Clone + PartialEq + Send + Sync + 'static,
    T: Content,
    Reading: Future<Output = Answer<T>> + Send + 'static,
{
    let live = expect_context::<Live>();
    let key = Memo::new(move |_| (key(), live.actions.get()));
    let fetch = move |(key, _)| async move { flatten(read(key).await) };
    let first = Resource::<_, JsonAsBytes>::new_with_options(move || key.get(), fetch, false);
    let later = RwSignal::new(None::<Seen<T>>);
    let shown = StoredValue::new(None::<T>);
    let current = move || {
        let first = first.get();
        let seen = later.get().filter(|later| first.as_ref().is_some_and(|first| first.now <= later.now)).or(first);
        #[cfg(feature = "hydrate")]
        shown.set_value(seen.clone().and_then(|seen| seen.result.ok()));
        seen
    };

    let hint = move || shown.try_with_value(|shown| shown.as_ref()?.order_hint()).flatten();
    let read_again = move || -> live::Reading {
        let asked = key.get_untracked();
        Box::pin(async move {
            let fresh = flatten(read(asked.0.clone()).await);
            // The reader may have moved on. If the read failed, what they have is better than an error.
            if key.try_get_untracked() == Some(asked)
                && !shown.with_value(|shown| shown.as_ref().is_some_and(T::is_still))
                && let Ok(data) = fresh.result
            {
                let data = shown.with_value(|shown| if let Some(shown) = shown { shown.refreshed(data) } else { data });
                later.set(Some(Seen { now: fresh.now, result: Ok(data) }));
            }
        })
    };
    live.on_change(Box::new(hint), Box::new(read_again));
    watch(Box::new(move || key.track()), Box::new(move || later.set(None)));
    current
}

/// Not generic, or the wasm would have a copy for each page.
fn watch(track: Box<dyn Fn()>, react: Box<dyn Fn()>) {
    Effect::watch(track, move |(), _, _| react(), false);
}

/// Leptos reads a page's first data from a string and its later data from bytes, which would put each type's parser
/// in the wasm twice.
struct JsonAsBytes;

impl<T: Serialize> codee::Encoder<T> for JsonAsBytes {
    type Error = serde_json::Error;
    type Encoded = String;

    fn encode(value: &T) -> serde_json::Result<String> {
        serde_json::to_string(value)
    }
}

impl<T: DeserializeOwned> codee::Decoder<T> for JsonAsBytes {
    type Error = serde_json::Error;
    type Encoded = str;

    fn decode(text: &str) -> serde_json::Result<T> {
        serde_json::from_slice(text.as_bytes())
    }
}

/// Draws a page's data. A redrawing changes the existing elements, so scrolling and selection stay.
pub fn draw<T: Content>(
    data: impl Fn() -> Option<Seen<T>> + Send + Sync + 'static,
    content: impl Fn(T) -> AnyView + Send + Sync + 'static,
) -> AnyView {
    let address = expect_context::<Here>().address;
    let drawing = move || {
        address.track();
        data().map(|seen| {
            provide_context(Now(seen.now));
            seen.result.map_or_else(|problem| view! { <Trouble problem /> }.into_any(), &content)
        })
    };
    view! { <Transition fallback=Skeleton>{drawing}</Transition> }.into_any()
}
