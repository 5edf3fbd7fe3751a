use super::endpoint::prelude::*;
use sagadesk_core::action::{self, Amount};
use sagadesk_core::order::OrderId;
use sagadesk_core::view::{Register, RequestView};

endpoints! {
    Read => list_requests, get_request, get_register;
    RequestRefunds => request_refund, withdraw;
    Approve => approve, reject;
}

list! {
    /// List requests, newest first. With `state=requested` it is the queue, oldest first
    list_requests, "/refunds", RequestView, read::requests
}

item! {
    /// Get a request with its evidence
    get_request, "/refunds/{id}", RequestView, read::request
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewRefund {
    order_id: OrderId,
    /// In minor units.
    amount: i64,
    #[serde(default)]
    reason: String,
    /// The charge's id or reference, where the order has several.
    payment_id: Option<String>,
    /// Given, it asks to record a refund that was made elsewhere under this reference. Nothing is then sent.
    reference: Option<String>,
}

/// Request a refund, which another person must approve
#[utoipa::path(
    post, path = "/refunds", params(Once), request_body = NewRefund,
    responses((status = 201, description = "Requested", body = Done)),
)]
async fn request_refund(client: Client, body: Bytes) -> Answer<(StatusCode, Json<Done>)> {
    let Client { desk, caller, idempotency_key: once, .. } = client;
    let NewRefund { order_id, amount, reason, payment_id, reference } = parse(&body)?;
    let charge = action::charge_to_refund(&desk, &caller, order_id.as_ref(), payment_id.as_deref()).await?;
    let verb = if reference.is_some() { Verb::RecordRefund } else { Verb::RequestRefund };
    let (amount, text) = (Some(Amount::MinorUnits(amount)), reference.unwrap_or_default());
    let request = Request { amount, text, reason, once, ..Request::new(verb, charge.to_string()) };
    Ok((StatusCode::CREATED, Json(action::perform(&desk, &caller, &request).await?)))
}

action! {
    /// Approve another person's request. `version` is required, and ties the approval to the evidence that you saw
    approve, "/refunds/{id}/approve", Approve, Reasoned
}

action! {
    /// Reject a request
    reject, "/refunds/{id}/reject", Reject, Reasoned
}

action! {
    /// Withdraw your own request
    withdraw, "/refunds/{id}/withdraw", Withdraw, Reasoned
}

/// Get the refund register from `from` to `to`, oldest first. By default it is this month's
#[utoipa::path(
    get, path = "/refund-register", params(Filter),
    responses((status = 200, description = "The period's sums, and one page", body = Register)),
)]
async fn get_register(Client { desk, caller, .. }: Client, Query(filter): Query<Filter>) -> Answer<Json<Register>> {
    Ok(Json(read::register(&desk, &caller, &filter).await?))
}
