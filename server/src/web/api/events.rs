use super::endpoint::prelude::*;
use axum::http::HeaderMap;
use sagadesk_core::engine::Receipt;

endpoints! {
    RunSagas => post_events;
}

/// Report events
///
/// CloudEvents in binary, structured or batch form, or plain JSON. The order id is `subject`. A repeat of a `source`
/// and `id` changes nothing.
#[utoipa::path(
    post, path = "/events",
    request_body(content(
        (Object = "application/cloudevents+json"),
        (Vec<Object> = "application/cloudevents-batch+json"),
        (Object = "application/json"),
    )),
    responses((status = 200, description = "Committed, but for those of a batch that are listed as refused", body = Receipt)),
)]
async fn post_events(Client { desk, caller, .. }: Client, headers: HeaderMap, body: Bytes) -> Answer<Json<Receipt>> {
    Ok(Json(desk.take_events(&caller, &headers, body).await?))
}
