//! What the reader must know whichever page they are on. It floats, so that it moves nothing.

use crate::live::{Connection, Live};
use crate::visit::{Notice, Notices, visit};
use leptos::prelude::*;
use std::time::Duration;

const NOTICE_STAYS: Duration = Duration::from_secs(8);

#[component]
pub fn Banners() -> impl IntoView {
    let live = expect_context::<Live>().connection;
    let connection = Memo::new(move |_| live.get());
    let Notices(notice) = expect_context();
    Effect::new(move || {
        if let shown @ Some(Notice::Done { secret: None, .. }) = notice.get() {
            set_timeout(
                move || notice.update(|now| drop(now.take_if(|now| Some(&*now) == shown.as_ref()))),
                NOTICE_STAYS,
            );
        }
    });
    view! {
        <div class="secrets">
            {move || match notice.get() {
                Some(Notice::Done { summary, secret: Some(secret) }) => Some(view! { <Secret summary secret /> }),
                _ => None,
            }}
        </div>
        <div class="banners" role="status">
            {move || warning(connection.get()).map(|text| view! { <p class="banner bad">{text}</p> })}
            {move || match notice.get() {
                Some(Notice::Done { summary, secret: None }) => {
                    Some(view! { <p class="banner">{format!("{summary}.")}</p> })
                }
                _ => None,
            }}
        </div>
    }
}

fn warning(connection: Connection) -> Option<&'static str> {
    match connection {
        Connection::Unused | Connection::Live => None,
        Connection::Lost => Some("The connection to the desk is lost, so this page may be out of date. Reconnecting."),
        Connection::DatabaseDown => Some("The desk's database is not answering, so this page may be out of date."),
        Connection::SignedOut => Some("You are signed out. Reload the page to sign in again."),
    }
}

#[component]
fn Secret(summary: String, secret: String) -> impl IntoView {
    let secret = if secret.starts_with('/') { format!("{}{secret}", visit().origin) } else { secret };
    view! {
        <section class="card secret" role="alert">
            <h2>{format!("{summary}.")}</h2>
            <p class="dim">"Copy this now. It is shown only once."</p>
            <code>{secret}</code>
        </section>
    }
}
