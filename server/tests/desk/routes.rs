//! Every route of the table that builds the router, as each role and signed out.

use crate::harness::*;
use reqwest::Method;
use sagadesk::routes::{Access, table};
use sagadesk_core::access::{Role, Verb};
use std::collections::BTreeSet;

const ANYONE: &str = "signed-out auditor support oncall approver admin service";
const READERS: &str = "auditor support oncall approver admin";
const STAFF: &str = "support oncall approver admin";

/// Written apart from the table, so that a change there must be meant twice.
fn who_may(method: &Method, path: &str) -> &'static str {
    let parts = Vec::from_iter(path.trim_start_matches("/api/v1").split('/').skip(1));
    match (method.as_str(), parts[0], *parts.last().unwrap()) {
        (_, "healthz" | "readyz" | "assets" | "webhooks" | "sign-in" | "sign-out" | "welcome" | "demo", _) => ANYONE,
        (_, "api", _) | ("GET", "sagas" | "sagas.csv", _) => "auditor support oncall approver admin service",
        (_, "people" | "people.csv" | "tokens" | "tokens.csv", _) | (_, _, "erase") | (_, "fn", "access") => "admin",
        ("GET", ..) | (_, "me" | "fn", _) => READERS,
        (_, _, "notes" | "reveal" | "claim" | "release" | "ticket" | "ask") => STAFF,
        (_, "refunds", "refunds" | "withdraw") => STAFF,
        (_, "refunds", "approve" | "reject") => "approver admin",
        (_, "reconciliations" | "statements" | "reconcile", _) => "oncall approver admin",
        (_, _, "sagas" | "reply" | "events") => "admin service",
        (_, _, "cases") => "support oncall approver admin service",
        (_, _, "retry" | "compensate" | "resolve" | "record" | "archive" | "restore" | "discard") => "oncall admin",
        (_, "alerts" | "receivers" | "destinations" | "bulk-actions", _) => "oncall admin",
        _ => panic!("nobody has said who may {method} {path}"),
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn every_route_lets_in_the_roles_that_may_use_it_and_no_others() {
    let (world, desk) = World::with_steps(&[]).await;
    let clients =
        Vec::from_iter(Role::ALL.iter().map(|role| (role, world.as_role(&desk, role.as_ref(), role.as_ref()))));
    for route in table() {
        let path =
            Vec::from_iter(route.path.split('/').map(|part| if part.starts_with('{') { "1" } else { part })).join("/");
        let signed_out = desk.anonymous(route.method.clone(), &path).send().await.unwrap();
        let is_sent_to_sign_in =
            signed_out.headers().get("location").is_some_and(|to| to.as_bytes().starts_with(b"/sign-in?"));
        let is_refused = signed_out.status() == 401 && route.access != Access::Open || is_sent_to_sign_in;
        let mut let_in = Vec::from_iter((!is_refused).then_some("signed-out"));
        for (role, client) in &clients {
            let status = client.request(route.method.clone(), &path).send().await.unwrap().status();
            assert!(!status.is_server_error() || path.starts_with("/fn/"), "{role} {} {path}: {status}", route.method);
            let_in.extend((status != 403).then_some(role.as_ref()));
        }
        assert_eq!(let_in.join(" "), who_may(&route.method, &route.path), "{} {}", route.method, route.path);
    }
    let page = Reply::to(desk.anonymous(Method::GET, "/orders/A-1?show=money")).await;
    assert_eq!(page.header("location"), "/sign-in?next=%2Forders%2FA-1%3Fshow%3Dmoney");
}

#[test]
fn every_server_function_is_in_the_table() {
    let listed =
        BTreeSet::from_iter(table().into_iter().map(|route| route.path).filter(|path| path.starts_with("/fn/")));
    assert_eq!(
        BTreeSet::from_iter(leptos::server_fn::axum::server_fn_paths().map(|(path, _)| path.to_owned())),
        listed
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn the_pages_one_function_for_actions_checks_each_actions_own_permission() {
    let (world, desk) = World::with_steps(&[]).await;
    for role in Role::ALL.iter().filter(|role| **role != Role::Service) {
        let client = world.as_role(&desk, role.as_ref(), role.as_ref());
        for verb in Verb::ALL {
            let form = format!("form[verb]={verb}&form[target]=1&form[once]={verb}&form[back]=/&form[reason]=hi");
            let reply = Reply::to(client.request(Method::POST, "/fn/act").body(form)).await;
            let may = role.permissions().contains(&verb.permission());
            assert_eq!((reply.status, reply.text.contains("This needs the role")), (200, !may), "{role} {verb}");
        }
    }
}
