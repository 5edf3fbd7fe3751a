//! The web server. What is not listed as open here needs a sign-in or a token.

mod assets;
mod authentication;
mod entrance;
mod headers;
mod live;
mod pages;
pub mod problem;
mod reconcile;
mod webhooks;

use crate::api;
use crate::demo::Invitation;
use axum::extract::{DefaultBodyLimit, FromRef, State};
use axum::http::header::CONTENT_TYPE;
use axum::middleware::{from_fn_with_state, map_response};
use axum::response::IntoResponse;
use axum::routing::{get, post};
use axum::{Extension, Router};
use problem::Answer;
use sagadesk_core::access::Caller;
use sagadesk_core::engine::Desk;
use sagadesk_core::problem::Code;
use sagadesk_core::{Problem, read};
use std::sync::Arc;
use tower_http::csrf::CsrfLayer;

pub const MOST_BODY_BYTES: usize = 1024 * 1024;

#[derive(Clone)]
pub struct Site {
    pub desk: Desk,
    public_origin: Option<Arc<str>>,
    demo: Option<Arc<Invitation>>,
    attempts: Arc<entrance::Attempts>,
}

impl Site {
    pub fn new(desk: Desk, public_origin: Option<String>, demo: Option<Invitation>) -> Self {
        Self { desk, public_origin: public_origin.map(Arc::from), demo: demo.map(Arc::new), attempts: Arc::default() }
    }
}

impl FromRef<Site> for Desk {
    fn from_ref(site: &Site) -> Self {
        site.desk.clone()
    }
}

pub fn router(site: Site) -> Router {
    // Leptos needs this once in a process, and refuses it the second time.
    let _ = any_spawner::Executor::init_tokio();
    let open = Router::new()
        .route("/healthz", get("ok"))
        .route("/readyz", get(ready))
        .route("/webhooks/{provider}", post(webhooks::take))
        .merge(assets::routes())
        .merge(entrance::routes());
    Router::new()
        .nest("/api", api::routes())
        .route("/metrics", get(metrics))
        .route("/live", get(live::stream))
        .route("/fn/{name}", post(pages::server_function))
        .merge(reconcile::routes())
        .fallback(get(pages::page))
        .layer(from_fn_with_state(site.clone(), authentication::require))
        .merge(open)
        .layer(DefaultBodyLimit::max(MOST_BODY_BYTES))
        .layer(CsrfLayer::new())
        .layer(map_response(headers::protect))
        .with_state(site)
}

async fn metrics(State(desk): State<Desk>, Extension(caller): Extension<Caller>) -> Answer<impl IntoResponse> {
    Ok(([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], read::metrics(&desk, &caller).await?))
}

async fn ready(State(desk): State<Desk>) -> Answer<&'static str> {
    if desk.is_stopping() {
        return Err(Problem::new(Code::Unavailable, "The desk is stopping.").into());
    }
    desk.check_database().await?;
    Ok("ok")
}
