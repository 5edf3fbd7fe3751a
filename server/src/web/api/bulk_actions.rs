use super::endpoint::prelude::*;
use sagadesk_core::bulk::{BulkVerb, Items, Selection};
use sagadesk_core::view::{BulkItem, BulkView};

endpoints! {
    Read => list_bulk_actions, get_bulk_action, list_bulk_items;
    Operate => start_bulk_action, pause_bulk_action, resume_bulk_action, cancel_bulk_action;
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewBulkAction {
    action: BulkVerb,
    #[serde(default)]
    on: Items,
    /// As for the list. With no part given, it means all.
    #[serde(default)]
    filter: Filter,
    /// Only these.
    ids: Option<Vec<uuid::Uuid>>,
    #[serde(default)]
    reason: String,
    /// The most that are sent each second.
    per_second: Option<i64>,
    /// That of a preview. What has failed since then is left out.
    version: Option<i64>,
}

impl ActionBody for NewBulkAction {
    fn fill(self, request: Request) -> Request {
        let Self { action, on, filter, ids, reason, per_second, version } = self;
        let (target, text) = (Selection { on, filter, ids }.to_target(), per_second.map(|pace| pace.to_string()));
        Request { verb: action.verb(), target, reason, version, text: text.unwrap_or_default(), ..request }
    }
}

/// Retry, archive or compensate open dead letters, or sagas that need attention
///
/// The set is frozen now. A trial of at most ten goes first.
#[utoipa::path(
    post, path = "/bulk-actions", params(Once), request_body = NewBulkAction,
    responses((status = 201, description = "Started", body = Done)),
)]
async fn start_bulk_action(client: Client, body: Bytes) -> Answer<(StatusCode, Json<Done>)> {
    Ok((StatusCode::CREATED, client.perform::<NewBulkAction>(Request::new(Verb::BulkRetry, ""), &body).await?))
}

list! {
    /// List bulk actions, newest first. With `state=open`, those that have not ended
    list_bulk_actions, "/bulk-actions", BulkView, read::bulk_actions
}

item! {
    /// Get a bulk action with its progress
    get_bulk_action, "/bulk-actions/{id}", BulkView, read::bulk_action
}

list_within! {
    /// List a bulk action's items, each with its outcome
    list_bulk_items, "/bulk-actions/{id}/items", BulkItem, read::bulk_items
}

action! {
    /// Take on no more items for now
    pause_bulk_action, "/bulk-actions/{id}/pause", PauseBulk, Reasoned
}

action! {
    /// Go on with a paused or stopped bulk action, after a new trial
    resume_bulk_action, "/bulk-actions/{id}/resume", ResumeBulk, Reasoned
}

action! {
    /// End a bulk action, and free the items that have not had their turn
    cancel_bulk_action, "/bulk-actions/{id}/cancel", CancelBulk, Reasoned
}
