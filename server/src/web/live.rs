//! Server-sent hints for open pages. The page's side of this is `live.rs` in the app.

use super::authentication::identify;
use super::problem::Answer;
use axum::Extension;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::sse::{Event, Sse};
use futures::Stream;
use sagadesk_core::access::{Caller, Permission};
use sagadesk_core::engine::{Changes, Desk};
use sagadesk_core::problem::Code;
use std::convert::Infallible;
use std::time::Duration;
use tokio::sync::broadcast::Receiver;
use tokio::time::{Interval, MissedTickBehavior};

/// Pages read again this often with no hint, which also keeps their "3 min ago" true.
const REFRESH: Duration = Duration::from_secs(10);

struct Feed {
    desk: Desk,
    headers: HeaderMap,
    changes: Receiver<Changes>,
    refresh: Interval,
    has_ended: bool,
}

pub async fn stream(
    State(desk): State<Desk>,
    Extension(caller): Extension<Caller>,
    headers: HeaderMap,
) -> Answer<Sse<impl Stream<Item = Result<Event, Infallible>>>> {
    caller.require(Permission::Read)?;
    let mut refresh = tokio::time::interval(REFRESH);
    refresh.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let feed = Feed { changes: desk.live.subscribe(), desk, headers, refresh, has_ended: false };
    Ok(Sse::new(futures::stream::unfold(feed, |mut feed| async move {
        let message = feed.next().await?;
        Some((Ok(Event::default().data(message)), feed))
    })))
}

impl Feed {
    async fn has_lost_access(&self) -> bool {
        let caller = identify(&self.desk, &self.headers).await.and_then(|caller| caller.require(Permission::Read));
        caller.is_err_and(|problem| matches!(problem.code, Code::Unauthenticated | Code::Forbidden))
    }

    async fn next(&mut self) -> Option<Changes> {
        let changes = tokio::select! {
            biased;
            () = std::future::ready(()), if self.has_ended => return None,
            () = self.desk.stopped() => return None,
            _ = self.refresh.tick() => {
                self.has_ended = self.has_lost_access().await;
                "*".into()
            }
            changes = self.changes.recv() => changes.unwrap_or_else(|_| "*".into()),
        };
        Some(match self.desk.live.is_database_up() {
            _ if self.has_ended => "signed out".into(),
            true => changes,
            false => "database down".into(),
        })
    }
}
