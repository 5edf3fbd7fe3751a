use super::endpoint::prelude::*;
use sagadesk_core::view::{Entry, Hit, OrderDetail, OrderView};

pub fn routes() -> OpenApiRouter<Site> {
    OpenApiRouter::new()
        .routes(routes!(search))
        .routes(routes!(list_orders))
        .routes(routes!(get_order))
        .routes(routes!(get_timeline))
        .routes(routes!(note_order))
        .routes(routes!(reveal_order))
}

#[derive(Deserialize, utoipa::IntoParams)]
#[serde(deny_unknown_fields)]
struct Search {
    /// An order id or its start or end, a MessageId, saga id, payment reference, trace id, email or customer id.
    q: String,
    limit: Option<String>,
    after: Option<String>,
    order_id: Option<String>,
}

/// Find orders
#[utoipa::path(
    get, path = "/search", params(Search),
    responses((status = 200, description = "Best first", body = Page<Hit>)),
)]
async fn search(Client { desk, caller, .. }: Client, Query(search): Query<Search>) -> Answer<Json<Page<Hit>>> {
    let Search { q, limit, after, order_id } = search;
    Ok(Json(read::search(&desk, &caller, &q, &Filter { limit, after, order_id, ..Filter::default() }).await?))
}

list! {
    /// List orders, newest first
    list_orders, "/orders", OrderView, read::orders
}

item! {
    /// Get an order with its verdict, sagas, money and cases
    get_order, "/orders/{id}", OrderDetail, read::order
}

/// List an order's timeline, oldest first, with repeats folded into the first
#[utoipa::path(
    get, path = "/orders/{id}/timeline", params(("id" = String, Path), Filter),
    responses((status = 200, description = "One page", body = Page<Entry>)),
)]
async fn get_timeline(
    client: Client,
    Path(id): Path<String>,
    Query(filter): Query<Filter>,
) -> Answer<Json<Page<Entry>>> {
    Ok(Json(read::timeline(&client.desk, &client.caller, &id, &filter).await?))
}

action! {
    /// Write a note on an order
    note_order, "/orders/{id}/notes", Note, NoteText
}

action! {
    /// Have this order's personal data unmasked in your reads for ten minutes
    reveal_order, "/orders/{id}/reveal", Reveal, Reasoned
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NoteText {
    text: String,
}

impl ActionBody for NoteText {
    fn fill(self, request: Request) -> Request {
        Request { reason: self.text, ..request }
    }
}
