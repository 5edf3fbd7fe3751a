//! Server-sent hints for open pages. The page's side of this is `live.rs` in the app.

use super::credentials::authorise;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::sse::{Event, Sse};
use futures::Stream;
use sagadesk_core::Desk;
use sagadesk_core::access::Permission;
use sagadesk_core::engine::Changes;
use sagadesk_core::problem::Code;
use sagadesk_core::view::hint;
use std::convert::Infallible;
use tokio::sync::broadcast::Receiver;

struct Feed {
    desk: Desk,
    headers: HeaderMap,
    changes: Receiver<Changes>,
    has_begun: bool,
    has_ended: bool,
}

pub async fn stream(
    State(desk): State<Desk>,
    headers: HeaderMap,
) -> Sse<impl Stream<Item = Result<Event, Infallible>>> {
    let feed = Feed { changes: desk.live.subscribe(), desk, headers, has_begun: false, has_ended: false };
    Sse::new(futures::stream::unfold(feed, |mut feed| async move {
        let message = feed.next().await?;
        Some((Ok(Event::default().data(message)), feed))
    }))
}

impl Feed {
    /// Taking someone's access away is a change too, so their stream hears of it and ends.
    async fn next(&mut self) -> Option<Changes> {
        let changes = tokio::select! {
            biased;
            () = std::future::ready(()), if self.has_ended => return None,
            () = self.desk.stopped() => return None,
            // Something may have changed since the page was drawn.
            () = std::future::ready(()), if !std::mem::replace(&mut self.has_begun, true) => hint::EVERYTHING.into(),
            changes = self.changes.recv() => changes.unwrap_or_else(|_| hint::EVERYTHING.into()),
        };
        let access = match self.desk.live.outage() {
            Some(outage) => Err(outage),
            None => authorise(&self.desk, &self.headers, Permission::Read).await,
        };
        self.has_ended =
            access.as_ref().is_err_and(|problem| matches!(problem.code, Code::Unauthenticated | Code::Forbidden));
        Some(match access {
            Ok(_) => changes,
            Err(_) if self.has_ended => hint::SIGNED_OUT.into(),
            Err(_) => hint::DATABASE_DOWN.into(),
        })
    }
}
