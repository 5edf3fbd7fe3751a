use super::endpoint::prelude::*;
use axum::body::Body;
use futures::TryStreamExt;
use sagadesk_core::Problem;
use sagadesk_core::action::reconcile::{self, Statement, Wanted};
use sagadesk_core::engine::{Picking, Upload};
use sagadesk_core::problem::Code;
use sagadesk_core::reconciliation::{DifferenceView, ProviderView, Run, RunId};
use sagadesk_core::statement::Columns;

endpoints! {
    Read => list_runs, get_run, list_differences, list_providers;
    Reconcile => ask_provider, check_file, pick_columns;
}

list! {
    /// List reconciliations, newest first
    list_runs, "/reconciliations", Run, read::reconciliations
}

item! {
    /// Get a reconciliation's progress or report
    get_run, "/reconciliations/{id}", Run, read::reconciliation
}

/// Reconcile against the provider's own record of a period, by default the last three days
#[utoipa::path(
    post, path = "/reconciliations", request_body = Wanted,
    responses((status = 202, description = "Started", body = Run)),
)]
async fn ask_provider(client: Client, body: Bytes) -> Answer<(StatusCode, Json<Run>)> {
    started(&client, reconcile::start(&client.desk, &client.caller, parse(&body)?, None).await?).await
}

/// Reconcile against a CSV export of up to 2 GiB
#[utoipa::path(
    post, path = "/statements", params(Wanted), request_body(content = String, content_type = "text/csv"),
    responses((status = 202, description = "Started", body = Run)),
)]
async fn check_file(client: Client, Query(wanted): Query<Wanted>, body: Body) -> Answer<(StatusCode, Json<Run>)> {
    let (mut upload, mut chunks) = (Upload::new()?, body.into_data_stream());
    while let Some(chunk) =
        chunks.try_next().await.map_err(|_| Problem::new(Code::Malformed, "The upload broke off."))?
    {
        upload.add(&chunk).await?;
    }
    let file = Statement { name: "(unnamed)".to_owned(), upload, picking: Picking::Usual };
    started(&client, reconcile::start(&client.desk, &client.caller, wanted, Some(file)).await?).await
}

/// Say which column holds what, for a reconciliation that is `needs_columns`
#[utoipa::path(
    post, path = "/reconciliations/{id}/columns", params(("id" = String, Path)), request_body = Columns,
    responses((status = 202, description = "Resumed", body = Run)),
)]
async fn pick_columns(client: Client, Path(id): Path<String>, body: Bytes) -> Answer<(StatusCode, Json<Run>)> {
    started(&client, reconcile::pick_columns(&client.desk, &client.caller, &id, parse(&body)?).await?).await
}

async fn started(client: &Client, run: RunId) -> Answer<(StatusCode, Json<Run>)> {
    Ok((StatusCode::ACCEPTED, Json(read::reconciliation(&client.desk, &client.caller, &run.to_string()).await?)))
}

list_within! {
    /// List the differences that a reconciliation saw
    list_differences, "/reconciliations/{id}/differences", DifferenceView, read::differences
}

/// List the payment providers
#[utoipa::path(
    get, path = "/providers", params(Filter),
    responses((status = 200, description = "One page", body = Page<ProviderView>)),
)]
async fn list_providers(
    Client { desk, caller, .. }: Client,
    Query(filter): Query<Filter>,
) -> Answer<Json<Page<ProviderView>>> {
    Ok(Json(filter.page_of_all(read::providers(&desk, &caller).await?)?))
}
