//! What monitoring asks for.

use super::problem::Answer;
use axum::Extension;
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use sagadesk_core::access::Caller;
use sagadesk_core::problem::Code;
use sagadesk_core::{Desk, Problem, read};

pub async fn metrics(State(desk): State<Desk>, Extension(caller): Extension<Caller>) -> Answer<impl IntoResponse> {
    Ok(([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], read::metrics(&desk, &caller).await?))
}

/// By the desk's own last look, so that asking costs the database nothing.
pub async fn ready(State(desk): State<Desk>) -> Answer<&'static str> {
    let stopping = desk.is_stopping().then(|| Problem::new(Code::Unavailable, "The desk is stopping."));
    stopping.or(desk.live.outage()).map_or(Ok("ok"), |problem| Err(problem.into()))
}
