//! Providers' webhooks. The signature stands in for a sign-in.

use super::problem::Answer;
use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::HeaderMap;
use sagadesk_core::Desk;

pub async fn take(
    State(desk): State<Desk>,
    Path(provider): Path<String>,
    headers: HeaderMap,
    body: Bytes,
) -> Answer<()> {
    let signature = headers.get("stripe-signature").and_then(|header| header.to_str().ok());
    Ok(desk.take_webhook(&provider, signature.unwrap_or_default(), body).await?)
}
