//! The JSON API. Each handler is a thin caller of the core, and the OpenAPI description is made from them.

#[macro_use]
mod endpoint;

mod access;
mod alerts;
mod bulk_actions;
mod cases;
mod dead_letters;
mod destinations;
mod events;
mod exports;
mod messages;
mod orders;
mod overview;
mod reconciliations;
mod refunds;
mod request;
mod sagas;
mod sources;

use crate::web::{Site, problem};
use axum::Router;
use axum::http::{StatusCode, header};
use axum::routing::get;
use utoipa::OpenApi;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{ContentBuilder, Ref, ResponseBuilder};
use utoipa_axum::router::OpenApiRouter;

#[derive(OpenApi)]
#[openapi(
    info(title = "sagadesk", description = "Orders, their sagas and their money."),
    components(schemas(problem::ProblemDetails, sagadesk_core::view::Period, sagadesk_core::action::Verb)),
    security(("token" = [])),
)]
struct Description;

pub fn routes() -> Router<Site> {
    let subjects = [
        sagas::routes(),
        events::routes(),
        orders::routes(),
        messages::routes(),
        dead_letters::routes(),
        bulk_actions::routes(),
        destinations::routes(),
        alerts::routes(),
        cases::routes(),
        refunds::routes(),
        reconciliations::routes(),
        sources::routes(),
        overview::routes(),
        access::routes(),
        exports::routes(),
    ];
    let version_1 = subjects.into_iter().fold(OpenApiRouter::new(), OpenApiRouter::merge);
    let (router, paths) = version_1.split_for_parts();
    let description = describe(Description::openapi().nest("/api/v1", paths)).to_json().unwrap_or_default();
    Router::new()
        .nest("/v1", router)
        .route("/openapi.json", get(([(header::CONTENT_TYPE, "application/json")], description)))
        .fallback(StatusCode::NOT_FOUND)
        .layer(axum::middleware::map_response(problem::from_rejection))
}

/// Adds what every operation has in common.
fn describe(mut api: utoipa::openapi::OpenApi) -> utoipa::openapi::OpenApi {
    api.components
        .get_or_insert_default()
        .add_security_scheme("token", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    let problem = ContentBuilder::new().schema(Some(Ref::from_schema_name("ProblemDetails"))).build();
    let failure = ResponseBuilder::new().description("A problem").content("application/problem+json", problem).build();
    for operation in api.paths.paths.values_mut().flat_map(|path| [&mut path.get, &mut path.post]).flatten() {
        operation.responses.responses.insert("default".to_owned(), failure.clone().into());
    }
    api
}
