use super::endpoint::prelude::*;
use super::orders::NoteText;
use sagadesk_core::order::OrderId;
use sagadesk_core::view::{CaseDetail, CaseView};

endpoints! {
    Read => list_cases, get_case;
    OpenCases => open_case;
    Operate => resolve_case;
    Annotate => claim_case, release_case, note_case, link_ticket;
}

list! {
    /// List cases, newest first: the open ones, unless `state` says otherwise
    list_cases, "/cases", CaseView, read::cases
}

item! {
    /// Get a case with its notes
    get_case, "/cases/{id}", CaseDetail, read::case
}

/// Open a case on an order
#[utoipa::path(
    post, path = "/cases", params(Once), request_body = NewCase,
    responses((status = 201, description = "Opened", body = Done)),
)]
async fn open_case(client: Client, body: Bytes) -> Answer<(StatusCode, Json<Done>)> {
    Ok((StatusCode::CREATED, client.perform::<NewCase>(Request::new(Verb::OpenCase, ""), &body).await?))
}

action! {
    /// Resolve a case, which settles its step
    resolve_case, "/cases/{id}/resolve", ResolveCase, WithResolution
}

action! {
    /// Become a case's owner
    claim_case, "/cases/{id}/claim", ClaimCase, Reasoned
}

action! {
    /// Leave a case with no owner
    release_case, "/cases/{id}/release", ReleaseCase, Reasoned
}

action! {
    /// Write a note on a case
    note_case, "/cases/{id}/notes", NoteCase, NoteText
}

action! {
    /// Link a case to a ticket, or unlink it with an empty address
    link_ticket, "/cases/{id}/ticket", LinkTicket, Ticket
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewCase {
    order_id: OrderId,
    #[serde(default)]
    reason: String,
    /// By default, the start of the reason.
    #[serde(default)]
    title: String,
}

impl ActionBody for NewCase {
    fn fill(self, request: Request) -> Request {
        Request { target: self.order_id.to_string(), reason: self.reason, text: self.title, ..request }
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct WithResolution {
    /// `done`, `not_done` or `not_needed`. It is `done` by default, except in a case about a payment.
    resolution: Option<String>,
    #[serde(default)]
    reason: String,
    version: Option<i64>,
}

impl ActionBody for WithResolution {
    fn fill(self, request: Request) -> Request {
        Request { choices: Vec::from_iter(self.resolution), reason: self.reason, version: self.version, ..request }
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Ticket {
    ticket_url: String,
    version: Option<i64>,
}

impl ActionBody for Ticket {
    fn fill(self, request: Request) -> Request {
        Request { text: self.ticket_url, version: self.version, ..request }
    }
}
