//! The stream of hints that tells an open page to read again.

use leptos::prelude::*;
use leptos::wasm_bindgen::{JsCast, closure::Closure};
use sagadesk_core::view::hint;
use std::cell::RefCell;
use std::time::Duration;
use web_sys::{EventSource, MessageEvent};

const RECONNECT_AFTER: Duration = Duration::from_secs(2);
const REST: Duration = Duration::from_millis(200);

pub type Reading = std::pin::Pin<Box<dyn Future<Output = ()>>>;

#[derive(Clone, Copy, PartialEq)]
pub enum Connection {
    /// There are no scripts, or they have not started yet.
    Unused,
    Live,
    Lost,
    DatabaseDown,
    SignedOut,
}

#[derive(Clone, Copy)]
pub struct Live {
    pub connection: RwSignal<Connection>,
    /// The hints of the orders that changed last, `orders` for any of them, `lists`, or `*` for everything.
    pub changes: RwSignal<String>,
    /// Counts the reader's own actions, after which a page is read afresh.
    pub actions: RwSignal<u32>,
}

thread_local! {
    static STREAM: RefCell<Option<Stream>> = const { RefCell::new(None) };
}

struct Stream {
    source: EventSource,
    _handlers: [Closure<dyn Fn(MessageEvent)>; 2],
}

impl Drop for Stream {
    fn drop(&mut self) {
        self.source.close();
    }
}

impl Live {
    pub fn provide() {
        let live = Self {
            connection: RwSignal::new(Connection::Unused),
            changes: RwSignal::default(),
            actions: RwSignal::default(),
        };
        provide_context(live);
        Effect::new(move || {
            live.connect();
            window_event_listener_untyped("visibilitychange", move |_| live.connect());
        });
    }

    /// Calls `read` when the order that `hint` gives has changed or, without one, the lists. One read at a time, with
    /// a rest after it, however fast the hints come.
    pub fn on_change(self, hint: impl Fn() -> Option<u32> + 'static, read: impl Fn() -> Reading + 'static) {
        let (is_wanted, is_resting) = (RwSignal::new(false), RwSignal::new(false));
        Effect::watch(
            move || self.changes.get(),
            move |changes, _, _| {
                let names =
                    |hint| changes == hint::ORDERS || changes.split(' ').any(|changed| changed.parse() == Ok(hint));
                if changes == hint::EVERYTHING || hint().map_or(changes == hint::LISTS, names) {
                    is_wanted.set(true);
                }
            },
            false,
        );
        Effect::new(move || {
            if !is_wanted.get() || is_resting.get() {
                return;
            }
            is_wanted.set(false);
            is_resting.set(true);
            let reading = read();
            leptos::task::spawn_local(async move {
                reading.await;
                set_timeout(move || _ = is_resting.try_set(false), REST);
            });
        });
    }

    /// A hidden tab gives up its stream, since a browser allows only six connections to one host.
    fn connect(self) {
        STREAM.set(None);
        if document().hidden() || self.connection.get_untracked() == Connection::SignedOut {
            return;
        }
        let Ok(source) = EventSource::new("/live") else { return };
        let hear = Closure::<dyn Fn(_)>::new(move |event: MessageEvent| {
            self.hear(event.data().as_string().unwrap_or_default())
        });
        let lose = Closure::<dyn Fn(_)>::new(move |_: MessageEvent| self.lose());
        source.set_onmessage(Some(hear.as_ref().unchecked_ref()));
        source.set_onerror(Some(lose.as_ref().unchecked_ref()));
        STREAM.set(Some(Stream { source, _handlers: [hear, lose] }));
    }

    fn hear(self, message: String) {
        let connection = match message.as_str() {
            hint::DATABASE_DOWN => Connection::DatabaseDown,
            hint::SIGNED_OUT => Connection::SignedOut,
            _ => Connection::Live,
        };
        self.connection.set(connection);
        if connection == Connection::Live {
            self.changes.set(message);
        }
    }

    fn lose(self) {
        STREAM.with_borrow(|stream| stream.iter().for_each(|stream| stream.source.close()));
        if self.connection.get_untracked() != Connection::SignedOut {
            self.connection.set(Connection::Lost);
            set_timeout(move || self.connect(), RECONNECT_AFTER);
        }
    }
}
