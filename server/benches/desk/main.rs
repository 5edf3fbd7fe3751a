//! Times the real binary on a private Postgres with fsync on. The load, the services, the desk and the database
//! all share this machine.

#![allow(clippy::unwrap_used, reason = "a benchmark fails by panicking")]

mod brokers;
#[path = "../../tests/desk/harness/mod.rs"]
#[expect(dead_code, unused_imports, reason = "the harness serves the tests too")]
mod harness;
mod pages;
mod race;
mod reconcile;
mod sources;
mod triage;
mod ways_in;

use harness::{World, charge, step};
use race::Track;

const RACE_SAGAS: usize = 20_000;
const RACES: usize = 3;

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let is_wanted = |part: &str| std::env::var("ONLY").map_or(true, |only| only == part);
    if is_wanted("desk") {
        time_desk().await;
    }
    if is_wanted("triage") {
        triage::time_all().await;
    }
    if is_wanted("ways-in") {
        ways_in::time_all().await;
    }
    if is_wanted("brokers") {
        brokers::time_all().await;
    }
    if is_wanted("reconcile") {
        reconcile::time_all().await;
    }
    if is_wanted("sources") {
        sources::time_all().await;
    }
}

async fn time_desk() {
    let orders = std::env::var("ORDERS").map_or(100_000, |orders| orders.parse().expect("ORDERS is a number"));
    let (world, track) = (World::new().await, Track::open().await);
    let plain = [step("first", ""), step("second", ""), step("last", "")].concat();
    let paying = [step("first", ""), charge("", &[]), step("last", "")].concat().replace("checkout", "paying");
    let desk = world.serve(&(plain + &paying).replace("SERVICE", &track.url));

    println!("| Engine | |\n|---|---|");
    let mut rates = Vec::new();
    for race in 0..RACES {
        rates.push(track.race(&desk, "checkout", &format!("R{race}"), RACE_SAGAS).await);
    }
    rates.sort();
    println!("| Three-step sagas a second, median of {rates:?} | {} |", rates[RACES / 2]);
    let paying_sagas = usize::saturating_sub(orders, RACE_SAGAS * RACES).max(RACE_SAGAS);
    println!(
        "| The same with a payment step and a customer | {} |",
        track.race(&desk, "paying", "P", paying_sagas).await
    );
    println!("| One saga on an idle desk, start to end, median | {:.1} ms |", race::alone(&desk).await);

    track.cause_trouble(&desk).await;
    let stored = world.count("select count(*) from sagadesk.orders").await;
    println!(
        "| Disk for each order | {} bytes |",
        world.count("select pg_database_size(current_database())").await / stored
    );
    pages::time_all(&world, &desk, stored).await;
    println!("\nThe desk's peak memory was {} MB.", desk.megabytes("VmHWM"));
}
