//! Times the real binary on a private Postgres with fsync on. The load, the services, the desk and the database
//! all share this machine.

#![allow(clippy::unwrap_used, reason = "a benchmark fails by panicking")]

mod brokers;
mod chores;
mod engine;
#[path = "../../tests/desk/harness/mod.rs"]
#[expect(dead_code, unused_imports, reason = "the harness serves the tests too")]
mod harness;
mod open_pages;
mod pages;
mod race;
mod reconcile;
mod restate;
mod sources;
mod triage;
mod usage;
mod ways_in;

use futures::FutureExt;

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let parts = [
        ("engine", engine::time_all().boxed_local()),
        ("pages", pages::time_all().boxed_local()),
        ("triage", triage::time_all().boxed_local()),
        ("ways-in", ways_in::time_all().boxed_local()),
        ("brokers", brokers::time_all().boxed_local()),
        ("reconcile", reconcile::time_all().boxed_local()),
        ("sources", sources::time_all().boxed_local()),
        ("chores", chores::time_all().boxed_local()),
    ];
    let (names, only) = (parts.each_ref().map(|(name, _)| *name), std::env::var("ONLY").ok());
    assert!(only.as_deref().is_none_or(|only| names.contains(&only)), "ONLY is one of {names:?}");
    for (_, part) in parts.into_iter().filter(|(name, _)| only.as_deref().is_none_or(|only| only == *name)) {
        part.await;
    }
}

/// A size that the environment may override.
fn setting(name: &str, usual: usize) -> usize {
    std::env::var(name).map_or(usual, |value| value.parse().unwrap_or_else(|_| panic!("{name} is not a number")))
}
