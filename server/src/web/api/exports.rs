//! Every list as a whole CSV file, at its path with `.csv` added. It is masked, whatever the caller has revealed.

use super::access;
use super::endpoint::prelude::*;
use super::orders::Search;
use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use futures::Stream;
use sagadesk_core::{Result, export};

macro_rules! exports {
    ($($needs:ident => $name:ident, $path:literal, $read:path $(, $id:ident)?;)*) => {
        endpoints! {
            Read => export_register, export_search;
            $($needs => $name;)*
        }

        $(
            /// Download this list
            #[utoipa::path(
                get, path = $path, params(Filter),
                responses((status = 200, description = "Every row that matches", content_type = "text/csv", body = String)),
            )]
            async fn $name(client: Client, $(Path($id): Path<String>,)? Query(filter): Query<Filter>) -> Answer<Response> {
                let read = move |filter| {
                    let (desk, caller $(, $id)?) = (client.desk.clone(), client.caller.masked() $(, $id.clone())?);
                    async move { $read(&desk, &caller, $(&$id,)? &filter).await }
                };
                Ok(download($path, export::csv(filter, Vec::new(), read).await?))
            }
        )*
    };
}

exports! {
    Read => export_orders, "/orders.csv", read::orders;
    Read => export_timeline, "/orders/{id}/timeline.csv", read::timeline, id;
    ReadSagas => export_sagas, "/sagas.csv", read::sagas;
    Read => export_stuck_steps, "/stuck-steps.csv", read::stuck_steps;
    Read => export_outbox, "/outbox.csv", read::outbox;
    Read => export_dead_letters, "/dead-letters.csv", read::dead_letters;
    Read => export_groups, "/dead-letter-groups.csv", read::groups;
    Read => export_bulk_actions, "/bulk-actions.csv", read::bulk_actions;
    Read => export_bulk_items, "/bulk-actions/{id}/items.csv", read::bulk_items, id;
    Read => export_destinations, "/destinations.csv", read::destinations;
    Read => export_alerts, "/alerts.csv", read::alerts;
    Read => export_cases, "/cases.csv", read::cases;
    Read => export_requests, "/refunds.csv", read::requests;
    Read => export_reconciliations, "/reconciliations.csv", read::reconciliations;
    Read => export_differences, "/reconciliations/{id}/differences.csv", read::differences, id;
    Read => export_sources, "/sources.csv", read::sources;
    Read => export_audit, "/audit.csv", read::audit;
    Manage => export_people, "/people.csv", access::people;
    Manage => export_tokens, "/tokens.csv", access::tokens;
}

/// Download the whole refund register of a period
#[utoipa::path(
    get, path = "/refund-register.csv", params(Filter),
    responses((status = 200, description = "What was owed, then each refund", content_type = "text/csv", body = String)),
)]
async fn export_register(Client { desk, caller, .. }: Client, Query(filter): Query<Filter>) -> Answer<Response> {
    let (name, pieces) = read::register_csv(desk, caller, filter).await?;
    Ok(download(&name, pieces))
}

/// Download the orders that a search finds
#[utoipa::path(
    get, path = "/search.csv", params(Search),
    responses((status = 200, description = "Best first", content_type = "text/csv", body = String)),
)]
async fn export_search(client: Client, Query(search): Query<Search>) -> Answer<Response> {
    let (sought, filter) = search.into_parts();
    let read = move |filter| {
        let (desk, caller, sought) = (client.desk.clone(), client.caller.masked(), sought.clone());
        async move { read::search(&desk, &caller, &sought, &filter).await }
    };
    Ok(download("orders.csv", export::csv(filter, Vec::new(), read).await?))
}

fn download(path: &str, pieces: impl Stream<Item = Result<Vec<u8>>> + Send + 'static) -> Response {
    let disposition = format!("attachment; filename=\"{}\"", path.rsplit('/').next().unwrap_or(path));
    let headers = [(header::CONTENT_TYPE, "text/csv; charset=utf-8"), (header::CONTENT_DISPOSITION, &disposition)];
    (headers, Body::from_stream(pieces)).into_response()
}
