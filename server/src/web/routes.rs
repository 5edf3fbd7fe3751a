//! The one table that the router is built from. No route can be added without saying who may use it.

use super::{Gate, Site, api, assets, entrance, live, pages, probes, reconcile, single_sign_on, webhooks};
use axum::handler::Handler;
use axum::http::Method;
use axum::routing::{self, MethodRouter};
use sagadesk_core::access::Permission;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Access {
    /// It shows nothing of the desk's, or checks a secret of its own.
    Open,
    AnyRole,
    /// The core may ask for more, by what is being done.
    Needs(Permission),
}

pub struct Route {
    pub method: Method,
    pub path: String,
    pub access: Access,
    pub(crate) gate: Gate,
    pub(crate) handler: MethodRouter<Site>,
}

impl Route {
    /// It answers at once, and changes nothing.
    pub(crate) fn only_reads(&self) -> bool {
        let is_a_read = self.method == Method::GET || self.path.starts_with("/fn/") && self.path != "/fn/act";
        is_a_read && matches!(self.gate, Gate::Page | Gate::Api)
    }
}

pub(crate) fn get<T: 'static>(path: &str, access: Access, gate: Gate, handler: impl Handler<T, Site>) -> Route {
    Route { method: Method::GET, path: path.to_owned(), access, gate, handler: routing::get(handler) }
}

pub(crate) fn post<T: 'static>(path: &str, access: Access, gate: Gate, handler: impl Handler<T, Site>) -> Route {
    Route { method: Method::POST, path: path.to_owned(), access, gate, handler: routing::post(handler) }
}

pub fn table() -> Vec<Route> {
    use Access::{Needs, Open};
    use Permission::{Read, Reconcile};
    let own = [
        get("/healthz", Open, Gate::Static, "ok"),
        get("/readyz", Open, Gate::Static, probes::ready),
        get("/metrics", Needs(Read), Gate::Api, probes::metrics),
        post("/webhooks/{provider}", Open, Gate::Webhook, webhooks::take),
        get("/sign-in", Open, Gate::Entrance, entrance::sign_in_page),
        post("/sign-in", Open, Gate::Entrance, entrance::sign_in),
        get(single_sign_on::BEGIN, Open, Gate::Entrance, single_sign_on::begin),
        get(single_sign_on::CALLBACK, Open, Gate::Entrance, single_sign_on::finish),
        post("/sign-out", Open, Gate::Entrance, entrance::sign_out),
        get("/welcome/{secret}", Open, Gate::Entrance, entrance::welcome_page),
        post("/welcome/{secret}", Open, Gate::Entrance, entrance::welcome),
        get("/demo/{secret}", Open, Gate::Entrance, entrance::demo_page),
        post("/demo/{secret}", Open, Gate::Entrance, entrance::take_role),
        get("/live", Needs(Read), Gate::Stream, live::stream),
        post("/reconcile", Needs(Reconcile), Gate::Upload, reconcile::start),
        post("/reconcile/{id}", Needs(Reconcile), Gate::Page, reconcile::pick_columns),
        get("/", Needs(Read), Gate::Page, pages::page),
        get("/{*page}", Needs(Read), Gate::Page, pages::page),
    ];
    own.into_iter().chain(server_functions()).chain(assets::routes()).chain(api::routes()).collect()
}

/// One that is not listed here cannot be called.
fn server_functions() -> impl Iterator<Item = Route> {
    let of_every_reader = [
        "act",
        "alert",
        "alerting",
        "alerts",
        "audit",
        "besides-groups",
        "bulk-action",
        "bulk-actions",
        "bulk-items",
        "case",
        "cases",
        "dead-letters",
        "destinations",
        "group",
        "groups",
        "message",
        "mine",
        "open-counts",
        "order",
        "orders",
        "outbox",
        "overview",
        "preview",
        "providers",
        "reconciliation",
        "reconciliations",
        "register",
        "request",
        "requests",
        "saga-types",
        "sagas",
        "search",
        "sources",
    ];
    let all = of_every_reader.map(|name| (name, Permission::Read)).into_iter().chain([("access", Permission::Manage)]);
    all.map(|(name, needs)| post(&format!("/fn/{name}"), Access::Needs(needs), Gate::Page, pages::server_function))
}
