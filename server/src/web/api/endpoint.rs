//! The shapes that nearly every endpoint has.

/// A subject's handlers, by the permission that they need.
macro_rules! endpoints {
    ($($needs:ident => $($name:ident),+;)+) => {
        pub fn endpoints() -> Vec<crate::web::api::Endpoint> {
            vec![$($((sagadesk_core::access::Permission::$needs, utoipa_axum::routes!($name))),+),+]
        }
    };
}

/// `GET` of a page of a list.
macro_rules! list {
    ($(#[$doc:meta])* $name:ident, $path:literal, $item:ident, $read:path) => {
        $(#[$doc])*
        #[utoipa::path(
            get, path = $path, params(Filter),
            responses((status = 200, description = "One page", body = Page<$item>)),
        )]
        async fn $name(Client { desk, caller, .. }: Client, Query(filter): Query<Filter>) -> Answer<Json<Page<$item>>> {
            Ok(Json($read(&desk, &caller, &filter).await?))
        }
    };
}

/// The same for a list that belongs to one item.
macro_rules! list_within {
    ($(#[$doc:meta])* $name:ident, $path:literal, $item:ident, $read:path) => {
        $(#[$doc])*
        #[utoipa::path(
            get, path = $path, params(("id" = String, Path), Filter),
            responses((status = 200, description = "One page", body = Page<$item>)),
        )]
        async fn $name(client: Client, Path(id): Path<String>, Query(filter): Query<Filter>) -> Answer<Json<Page<$item>>> {
            Ok(Json($read(&client.desk, &client.caller, &id, &filter).await?))
        }
    };
}

/// `GET` of one item by its id.
macro_rules! item {
    ($(#[$doc:meta])* $name:ident, $path:literal, $item:ident, $read:path) => {
        $(#[$doc])*
        #[utoipa::path(
            get, path = $path, params(("id" = String, Path)),
            responses((status = 200, description = "Found", body = $item)),
        )]
        async fn $name(Client { desk, caller, .. }: Client, Path(id): Path<String>) -> Answer<Json<$item>> {
            Ok(Json($read(&desk, &caller, &id).await?))
        }
    };
}

/// `POST` of an action on one item.
macro_rules! action {
    ($(#[$doc:meta])* $name:ident, $path:literal, $verb:ident, $body:ident) => {
        $(#[$doc])*
        #[utoipa::path(
            post, path = $path, params(("id" = String, Path), Once), request_body = $body,
            responses(
                (status = 200, description = "Carried out", body = Done),
                (status = 202, description = "It needs a second person, and now waits among the refunds", body = Done),
            ),
        )]
        async fn $name(client: Client, Path(id): Path<String>, body: Bytes) -> Answer<(StatusCode, Json<Done>)> {
            let done = client.perform::<$body>(Request::new(Verb::$verb, id), &body).await?;
            Ok((if done.needs_approval { StatusCode::ACCEPTED } else { StatusCode::OK }, done))
        }
    };
}

/// What the macros' handlers name.
pub mod prelude {
    pub use crate::web::api::request::{ActionBody, Client, Once, Reasoned, Retrying, parse};
    pub use crate::web::problem::Answer;
    pub use axum::Json;
    pub use axum::body::Bytes;
    pub use axum::extract::{Path, Query};
    pub use axum::http::StatusCode;
    pub use sagadesk_core::listing::{Filter, Page};
    pub use sagadesk_core::read;
    pub use sagadesk_core::{access::Verb, action::Request, view::Done};
    pub use serde::Deserialize;
    pub use utoipa::ToSchema;
}
