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

use super::routes::{Access, Route, get, post};
use super::{Gate, Site, problem};
use axum::http::{Method, StatusCode, header};
use sagadesk_core::access::Permission;
use utoipa::OpenApi;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{ContentBuilder, Ref, ResponseBuilder};
use utoipa_axum::router::{OpenApiRouter, UtoipaMethodRouter};

const VERSION_1: &str = "/api/v1";

type Endpoint = (Permission, UtoipaMethodRouter<Site>);

#[derive(OpenApi)]
#[openapi(
    info(title = "sagadesk", description = "Orders, their sagas and their money."),
    components(schemas(problem::ProblemDetails, sagadesk_core::view::Period, sagadesk_core::access::Verb)),
    security(("token" = [])),
)]
struct Description;

pub fn routes() -> Vec<Route> {
    let subjects = [
        sagas::endpoints(),
        events::endpoints(),
        orders::endpoints(),
        messages::endpoints(),
        dead_letters::endpoints(),
        bulk_actions::endpoints(),
        destinations::endpoints(),
        alerts::endpoints(),
        cases::endpoints(),
        refunds::endpoints(),
        reconciliations::endpoints(),
        sources::endpoints(),
        overview::endpoints(),
        access::endpoints(),
        exports::endpoints(),
    ];
    let (mut routes, mut described) = (Vec::new(), OpenApiRouter::new());
    for (needs, (schemas, mut paths, handler)) in subjects.into_iter().flatten() {
        for (path, item) in &mut paths.paths {
            let method = if item.get.is_some() { Method::GET } else { Method::POST };
            let (path, access, gate) = (format!("{VERSION_1}{path}"), Access::Needs(needs), gate_of(path, needs));
            routes.push(Route { method, path, access, gate, handler: handler.clone() });
            for operation in [&mut item.get, &mut item.post].into_iter().flatten() {
                let roles = format!("Roles: {}.", sagadesk_core::words::listed(needs.roles()));
                operation.description =
                    Some(operation.description.take().map_or(roles.clone(), |own| own + "\n\n" + &roles));
            }
        }
        described = described.routes((schemas, paths, handler));
    }
    let description = describe(Description::openapi().nest(VERSION_1, described.into_openapi())).to_json();
    let description = ([(header::CONTENT_TYPE, "application/json")], description.unwrap_or_default());
    routes.extend([
        get("/api/openapi.json", Access::AnyRole, Gate::Api, description),
        get("/api/{*unknown}", Access::AnyRole, Gate::Api, StatusCode::NOT_FOUND),
        post("/api/{*unknown}", Access::AnyRole, Gate::Api, StatusCode::NOT_FOUND),
    ]);
    routes
}

fn gate_of(path: &str, needs: Permission) -> Gate {
    match path {
        "/statements" => Gate::Upload,
        _ if path.ends_with(".csv") => Gate::Download,
        _ if needs == Permission::RunSagas => Gate::Intake,
        _ => Gate::Api,
    }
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
