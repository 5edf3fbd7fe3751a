//! The way from a request to its handler, and what each mode does to it on the way in and out.

use axum::Router;
use axum::body::Bytes;
use axum::extract::{ConnectInfo, State};
use axum::http::HeaderMap;
use axum::routing::post;
use sagadesk_sdk::idempotency::{self, Request};

use crate::call::Call;
use crate::endpoint::Endpoint;
use crate::listener::Line;
use crate::reply::{Answer, Fault, Reply};
use crate::service::{self, Service};
use crate::shop::Shop;
use crate::switchboard::Mode;

pub fn router(shop: &Shop, service: Service) -> Router {
    service.endpoints().fold(Router::new(), |router, endpoint| {
        router.route(&endpoint.path(), post(receive).with_state((shop.clone(), endpoint)))
    })
}

async fn receive(
    State((shop, endpoint)): State<(Shop, Endpoint)>,
    ConnectInfo(line): ConnectInfo<Line>,
    headers: HeaderMap,
    body: Bytes,
) -> Answer {
    let (mode, mut mode_changes) = shop.parts.switchboard.of(endpoint).admit();
    // A task of its own, because this future is dropped when the caller hangs up.
    let working = shop.parts.tasks.spawn(work(shop.clone(), mode, Call::new(endpoint, &headers, body)));
    let answer = working.await.unwrap_or(Err(Fault::Unavailable));
    let is_lost = match mode {
        Mode::LosingReplies => true,
        Mode::Stalling => shop.parts.closing.run_until_cancelled(mode_changes.changed()).await.is_none(),
        Mode::Healthy | Mode::Slow(_) | Mode::Down | Mode::Refusing | Mode::Missing => false,
    };
    if is_lost {
        line.cut();
    }
    answer
}

async fn work(shop: Shop, mode: Mode, call: Call) -> Answer {
    match mode {
        Mode::Down => return Err(Fault::Unavailable),
        Mode::Missing => return Err(Fault::Missing),
        Mode::Slow(wait) => {
            shop.parts.closing.run_until_cancelled(tokio::time::sleep(wait)).await.ok_or(Fault::Unavailable)?;
        }
        Mode::Healthy | Mode::Refusing | Mode::LosingReplies | Mode::Stalling => {}
    }
    let pool = shop.parts.databases.of(call.endpoint.service());
    let effect = async |database: &mut sqlx::PgConnection| match mode {
        Mode::Refusing => Ok(Reply::refused("the service is set to refuse")),
        _ => service::handle(database, &call).await,
    };
    match call.endpoint {
        // A read: its answer must be free to change.
        Endpoint::Check => effect(&mut *pool.acquire().await?).await,
        _ => {
            idempotency::once(pool, Request { key: &call.key, path: call.endpoint.name(), body: &call.body }, effect)
                .await
        }
    }
}
