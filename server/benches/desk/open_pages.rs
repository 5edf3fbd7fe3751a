//! Pages that stay open: how soon they are usable and up to date, and what they cost the database.

use crate::harness::{Client, Instance, Reply, World, json};
use crate::usage::Family;
use reqwest::Method;
use std::time::Duration;

const WATCH: Duration = Duration::from_secs(20);
const ORDER_GAP: Duration = Duration::from_millis(100);

pub fn in_the_browser(desk: &Instance) -> String {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../end2end/bench.ts");
    let output =
        std::process::Command::new("node").args([script, &desk.url]).env("TOKEN", &desk.token).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

pub async fn database_load(world: &World, desk: &Instance) -> String {
    let (postgres, mut shares) = (Family::of_postgres(world), Vec::new());
    for tabs in [0, 1, 50] {
        let trade = async {
            for order in 0..WATCH.div_duration_f64(ORDER_GAP) as usize {
                desk.start(&format!("T{tabs}-{order}")).await;
                tokio::time::sleep(ORDER_GAP).await;
            }
        };
        let (before, open) = (postgres.processor_time(), futures::future::join_all((0..tabs).map(|_| watch(desk))));
        let _ = tokio::time::timeout(WATCH, futures::future::join(trade, open)).await;
        shares
            .push(format!("{:.1}% with {tabs}", (postgres.processor_time() - before).div_duration_f64(WATCH) * 100.0));
    }
    format!("Postgres's share of a core at ten orders a second, by open overviews: {}", shares.join(", "))
}

/// Asks what an open overview asks, when it does.
async fn watch(desk: &Client) {
    let mut hints = desk.request(Method::GET, "/live").send().await.unwrap();
    while let Some(hint) = hints.chunk().await.unwrap() {
        if str::from_utf8(&hint).unwrap().lines().any(|line| ["data: lists", "data: *"].contains(&line)) {
            let overview = Reply::to(desk.request(Method::POST, "/fn/overview").json(&json!({"period": "day"})));
            let counts = Reply::to(desk.request(Method::POST, "/fn/open-counts").form(&[("", ""); 0]));
            let (overview, counts) = tokio::join!(overview, counts);
            drop((overview.ok(), counts.ok()));
        }
    }
}
