use super::endpoint::prelude::*;
use super::sagas::WithOutcome;
use sagadesk_core::engine::Reply;
use sagadesk_core::view::{MessageDetail, OutboxItem, SagaView};

endpoints! {
    Read => get_message, list_outbox, get_outbox_item;
    RunSagas => reply;
    Operate => record_outcome;
}

item! {
    /// Get a message with its attempts, headers and payload
    get_message, "/messages/{id}", MessageDetail, read::message
}

/// Give the outcome of a step that is open
///
/// A repeat changes nothing. An outcome that contradicts the settled one gets 409.
#[utoipa::path(
    post, path = "/messages/{id}/reply", params(("id" = String, Path)), request_body = Reply,
    responses((status = 200, description = "Committed. The saga as it now stands", body = SagaView)),
)]
async fn reply(Client { desk, caller, .. }: Client, Path(id): Path<String>, body: Bytes) -> Answer<Json<SagaView>> {
    let message = id.parse()?;
    desk.reply(&caller, message, parse(&body)?).await?;
    Ok(Json(read::saga(&desk, &caller, &message.saga_id().to_string()).await?))
}

action! {
    /// Record, on a person's evidence, that a message's `outcome` was `done` or `refused`. `version` is its saga's
    record_outcome, "/messages/{id}/record", RecordOutcome, WithOutcome
}

list! {
    /// List the outbox, oldest saga first
    list_outbox, "/outbox", OutboxItem, read::outbox
}

item! {
    /// Get a message that is in the outbox
    get_outbox_item, "/outbox/{id}", OutboxItem, read::outbox_item
}
