//! What spans all orders: the overview, the audit record, and previews of any action.

use super::endpoint::prelude::*;
use sagadesk_core::action;
use sagadesk_core::audit::AuditRecord;
use sagadesk_core::view::{Offer, Overview, Period};

endpoints! {
    Read => get_overview, list_audit, get_audit_record, preview_action;
}

#[derive(Deserialize, utoipa::IntoParams)]
#[serde(deny_unknown_fields)]
struct Span {
    /// How far back `series` goes.
    period: Option<Period>,
}

/// Get what needs a person, in orders and money
#[utoipa::path(
    get, path = "/overview", params(Span),
    responses((status = 200, description = "As of now", body = Overview)),
)]
async fn get_overview(client: Client, Query(span): Query<Span>) -> Answer<Json<Overview>> {
    Ok(Json(read::overview(&client.desk, &client.caller, span.period.unwrap_or_default()).await?))
}

list! {
    /// List the audit record, newest first
    list_audit, "/audit", AuditRecord, read::audit
}

item! {
    /// Get one entry of the audit record
    get_audit_record, "/audit/{id}", AuditRecord, read::audit_record
}

#[derive(Deserialize, utoipa::IntoParams)]
#[serde(deny_unknown_fields)]
struct Proposal {
    action: Verb,
    /// The id of what it would act on.
    #[serde(default)]
    target: String,
}

/// Ask what an action would do now, or why it cannot be done
#[utoipa::path(
    get, path = "/preview", params(Proposal),
    responses((status = 200, description = "Nothing was changed", body = Offer)),
)]
async fn preview_action(client: Client, Query(proposal): Query<Proposal>) -> Answer<Json<Offer>> {
    let request = Request::new(proposal.action, proposal.target);
    Ok(Json(action::preview(&client.desk, &client.caller, &request).await?))
}
