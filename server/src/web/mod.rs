//! The web server. Every request passes the door with the access and the gate that its route states.

mod admission;
mod api;
mod assets;
pub mod connections;
mod credentials;
mod door;
mod entrance;
mod headers;
pub mod invitation;
mod live;
mod pages;
mod probes;
pub mod problem;
mod reconcile;
pub mod routes;
mod single_sign_on;
mod visitor;
mod webhooks;

pub use admission::Gate;
pub use visitor::Front;

use crate::web::invitation::Invitation;
use axum::Router;
use axum::extract::{DefaultBodyLimit, FromRef, Request};
use axum::middleware::{Next, from_fn, from_fn_with_state, map_response};
use axum::response::Response;
use sagadesk_core::Desk;
use std::sync::Arc;
use tower_http::csrf::CsrfLayer;

#[derive(Clone)]
pub struct Site {
    pub desk: Desk,
    shared: Arc<Shared>,
}

struct Shared {
    demo: Option<Invitation>,
    attempts: entrance::Attempts,
    gates: admission::Gates,
}

impl Site {
    pub fn new(desk: Desk, demo: Option<Invitation>) -> Self {
        Self { desk, shared: Arc::new(Shared { demo, attempts: Default::default(), gates: Default::default() }) }
    }
}

impl FromRef<Site> for Desk {
    fn from_ref(site: &Site) -> Self {
        site.desk.clone()
    }
}

pub fn router(site: Site, front: Front) -> anyhow::Result<Router> {
    // Leptos needs this once in a process, and refuses it the second time.
    let _ = any_spawner::Executor::init_tokio();
    let csrf = front.public_origin.iter().try_fold(CsrfLayer::new(), CsrfLayer::add_trusted_origin)?;
    let router = routes::table().into_iter().fold(Router::new(), |router, route| {
        let door = from_fn_with_state((site.clone(), route.access, route.gate), door::admit);
        let (only_reads, handler) = (route.only_reads(), route.handler.route_layer(door));
        router.route(&route.path, if only_reads { handler.route_layer(from_fn(among_readers)) } else { handler })
    });
    Ok(router
        // The door bounds each body by its gate.
        .layer(DefaultBodyLimit::disable())
        .layer(from_fn(problem::from_api_rejection))
        .layer(csrf)
        .layer(from_fn_with_state(Arc::new(front), visitor::greet))
        .layer(map_response(headers::protect))
        .with_state(site))
}

async fn among_readers(request: Request, next: Next) -> Result<Response, problem::ProblemDetails> {
    Ok(sagadesk_core::readers::run(next.run(request)).await?)
}
