//! Keeps a page's data fresh. The data's type is erased here, or the wasm would have a copy of all this for each page.

use crate::live::{self, Live};
use crate::loading::{Content, Seen};
use leptos::prelude::*;
use leptos::server::codee;
use std::any::Any;
use std::sync::{Arc, OnceLock};

pub type Data = Arc<dyn AnyContent>;
pub type Reading = std::pin::Pin<Box<dyn Future<Output = Seen<Data>> + Send>>;
type Decode = fn(&str) -> Option<Seen<Data>>;

pub trait AnyContent: Any + Send + Sync {
    fn order_hint(&self) -> Option<u32>;
    fn is_still(&self) -> bool;
    fn refreshed(&self, fresh: Data) -> Option<Data>;
    #[cfg(feature = "ssr")]
    fn to_json(&self) -> serde_json::Result<Box<serde_json::value::RawValue>>;
}

impl<T: Content> AnyContent for T {
    fn order_hint(&self) -> Option<u32> {
        Content::order_hint(self)
    }

    fn is_still(&self) -> bool {
        Content::is_still(self)
    }

    fn refreshed(&self, fresh: Data) -> Option<Data> {
        Some(erase(Content::refreshed(self, typed(fresh)?)))
    }

    #[cfg(feature = "ssr")]
    fn to_json(&self) -> serde_json::Result<Box<serde_json::value::RawValue>> {
        serde_json::value::to_raw_value(self)
    }
}

pub fn erase<T: Content>(content: T) -> Data {
    Arc::new(content)
}

fn typed<T: Content>(data: Data) -> Option<T> {
    (data as Arc<dyn Any + Send + Sync>).downcast().ok().map(Arc::unwrap_or_clone)
}

pub fn restore<T: Content>(Seen { now, result }: Seen<Data>) -> Option<Seen<T>> {
    Some(Seen { now, result: result.map(typed).transpose()? })
}

/// From bytes, as Leptos reads later data, so that the wasm has each type's parser only once.
pub fn decode<T: Content>(json: &str) -> Option<Seen<Data>> {
    serde_json::from_slice::<Seen<T>>(json.as_bytes()).ok().map(|seen| seen.map(erase))
}

#[derive(Clone)]
enum First {
    Read(Seen<Data>),
    /// As JSON, with the page that the server drew. It is decoded when first needed.
    Sent(Arc<(String, OnceLock<Option<Seen<Data>>>)>),
}

impl codee::Encoder<Self> for First {
    type Error = serde_json::Error;
    type Encoded = String;

    fn encode(first: &Self) -> serde_json::Result<String> {
        match first {
            #[cfg(feature = "ssr")]
            Self::Read(Seen { now, result }) => {
                let result = match result {
                    Ok(data) => Ok(data.to_json()?),
                    Err(problem) => Err(problem.clone()),
                };
                serde_json::to_string(&Seen { now: *now, result })
            }
            _ => Err(serde::ser::Error::custom("only the server sends a page its data")),
        }
    }
}

impl codee::Decoder<Self> for First {
    type Error = serde_json::Error;
    type Encoded = str;

    fn decode(json: &str) -> serde_json::Result<Self> {
        Ok(Self::Sent(Arc::new((json.to_owned(), OnceLock::new()))))
    }
}

#[derive(Clone, Copy)]
pub struct Followed {
    first: Resource<First, First>,
    later: RwSignal<Option<Seen<Data>>>,
    shown: StoredValue<Option<Data>>,
    decode: Decode,
}

impl Followed {
    pub fn new(
        track_key: Box<dyn Fn() + Send + Sync>,
        read: Arc<dyn Fn() -> Reading + Send + Sync>,
        decode: Decode,
    ) -> Self {
        let live = expect_context::<Live>();
        // It counts up when the reader asks for something else, or has acted.
        let request = Memo::new(move |last: Option<&u32>| {
            track_key();
            live.actions.track();
            last.map_or(0, |last| last + 1)
        });
        let read_first = read.clone();
        let fetch = move |_| {
            let reading = read_first();
            async { First::Read(reading.await) }
        };
        let first = Resource::new_with_options(move || request.get(), fetch, false);
        let followed @ Self { later, shown, .. } =
            Self { first, later: RwSignal::new(None), shown: StoredValue::new(None), decode };

        let hint = move || shown.try_get_value()??.order_hint();
        let read_again = move || -> live::Reading {
            let (asked, reading) = (request.get_untracked(), read());
            Box::pin(async move {
                let fresh = reading.await;
                // The reader may have moved on.
                if request.try_get_untracked() == Some(asked) {
                    followed.refresh(fresh);
                }
            })
        };
        live.on_change(hint, read_again);
        Effect::watch(move || request.track(), move |(), _, _| later.set(None), false);
        followed
    }

    /// If the read failed, what the reader has is better than an error.
    fn refresh(self, Seen { now, result }: Seen<Data>) {
        let data = match self.shown.get_value() {
            Some(shown) => result.ok().filter(|_| !shown.is_still()).and_then(|fresh| shown.refreshed(fresh)),
            None => result.ok(),
        };
        if let Some(data) = data {
            self.later.set(Some(Seen { now, result: Ok(data) }));
        }
    }

    pub fn get(self) -> Option<Seen<Data>> {
        let (first, later) = (self.first.get(), self.later.get());
        let first = match first? {
            First::Read(seen) => seen,
            First::Sent(sent) => sent.1.get_or_init(|| (self.decode)(&sent.0)).clone()?,
        };
        let seen = later.filter(|later| first.now <= later.now).unwrap_or(first);
        #[cfg(feature = "hydrate")]
        self.shown.set_value(seen.result.clone().ok());
        Some(seen)
    }
}
