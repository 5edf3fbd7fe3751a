use super::endpoint::prelude::*;
use sagadesk_core::view::{Entry, Hit, OrderDetail, OrderView, Sought};

endpoints! {
    Read => search, list_orders, get_order, get_timeline;
    Annotate => note_order, ask_on_call;
    Reveal => reveal_order;
    Manage => erase_customer;
}

#[derive(Clone, Deserialize, utoipa::IntoParams)]
#[serde(deny_unknown_fields)]
pub struct Search {
    /// An order id or its start or end, a MessageId, saga id, payment reference, trace id, email or customer id.
    q: Option<String>,
    /// In place of `q`: the day of the order, give or take one. It needs `total`, `card` or both.
    day: Option<String>,
    /// The order's total as a person would write it, give or take a tenth.
    total: Option<String>,
    /// The card's last four digits.
    card: Option<String>,
    limit: Option<String>,
    after: Option<String>,
    order_id: Option<String>,
}

impl Search {
    pub fn into_parts(self) -> (Sought, Filter) {
        let Self { q, day, total, card, limit, after, order_id } = self;
        (Sought { q, day, total, card }, Filter { limit, after, order_id, ..Filter::default() })
    }
}

/// Find orders
#[utoipa::path(
    get, path = "/search", params(Search),
    responses((status = 200, description = "Best first", body = Page<Hit>)),
)]
async fn search(Client { desk, caller, .. }: Client, Query(search): Query<Search>) -> Answer<Json<Page<Hit>>> {
    let (sought, filter) = search.into_parts();
    Ok(Json(read::search(&desk, &caller, &sought, &filter).await?))
}

list! {
    /// List orders, newest first
    list_orders, "/orders", OrderView, read::orders
}

item! {
    /// Get an order with its verdict, sagas, money and cases
    get_order, "/orders/{id}", OrderDetail, read::order
}

list_within! {
    /// List an order's timeline, oldest first, with repeats folded into the first
    get_timeline, "/orders/{id}/timeline", Entry, read::timeline
}

action! {
    /// Write a note on an order
    note_order, "/orders/{id}/notes", Note, NoteText
}

action! {
    /// Have this order's personal data unmasked in your reads for ten minutes
    reveal_order, "/orders/{id}/reveal", Reveal, Reasoned
}

action! {
    /// Ask on-call about an order. The `reason` is the question
    ask_on_call, "/orders/{id}/ask", AskOnCall, Reasoned
}

action! {
    /// Erase the personal data of this order's customer, in all their orders
    erase_customer, "/orders/{id}/erase", Erase, Reasoned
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
