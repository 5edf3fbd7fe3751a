//! The schema across releases and instances.

use crate::harness::*;
use std::process::Stdio;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");

#[tokio::test(flavor = "multi_thread")]
async fn instances_that_start_together_migrate_once() {
    let world = World::new().await;
    world.run_sql("drop schema sagadesk cascade").await;
    let started =
        Vec::from_iter((0..6).map(|_| world.command().arg("migrate").stderr(Stdio::piped()).spawn().unwrap()));
    for output in started.into_iter().map(|process| process.wait_with_output().unwrap()) {
        assert!(output.status.success(), "{output:?}");
    }
    assert_eq!(world.count("select count(distinct installed_on) from sagadesk.migrations").await, 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_older_binary_refuses_a_newer_schema() {
    let world = World::new().await;
    world.run_sql("insert into sagadesk.migrations values (9000, 'from the future', now(), true, '', 0)").await;
    let refusal = world.refusal_of(&["serve"]);
    assert!(refusal.contains("a newer sagadesk has migrated this database to schema 9000"), "{refusal}");
}

/// `scripts/dump-demo` makes them. One of a release is never made again.
#[tokio::test(flavor = "multi_thread")]
async fn each_kept_dump_opens_whole() {
    let files = std::fs::read_dir(FIXTURES).unwrap().map(|file| file.unwrap().path());
    let dumps = Vec::from_iter(files.filter(|file| file.extension().is_some_and(|kind| kind == "dump")));
    assert!(!dumps.is_empty());
    for dump in dumps {
        let world = World::new().await;
        world.run_sql("drop schema sagadesk cascade").await;
        world.cli(&["restore", dump.to_str().unwrap(), "--config", "/dev/null"]);
        let instance = world.serve("");
        let desk = world.as_role(&instance, "reader", "admin");

        let expected = std::fs::read_to_string(dump.with_extension("csv")).unwrap();
        for line in expected.lines() {
            let (order, figures) = line.split_once(',').unwrap();
            let money = &desk.get(&format!("/orders/{order}")).await["money"];
            let [captured, refunded] =
                ["captured", "refunded"].map(|figure| money[figure].as_i64().unwrap_or_default());
            assert_eq!(format!("{captured},{refunded}"), figures, "{order}");
            assert!(
                !desk.timeline(order).await.is_empty() && desk.page(&format!("/orders/{order}")).await.status == 200
            );
        }
        assert_eq!(desk.list("/orders?limit=500").await.len(), expected.lines().count());
        for list in ["sagas", "dead-letters", "cases", "refunds", "reconciliations", "alerts", "bulk-actions", "audit"]
        {
            let all = if ["dead-letters", "cases", "alerts"].contains(&list) { "?state=all" } else { "" };
            let items = desk.list(&format!("/{list}{all}")).await;
            assert!(!items.is_empty(), "the dump has no {list}");
            for item in items {
                desk.get(&format!("/{list}/{}", item["id"].as_str().unwrap())).await;
            }
        }
    }
}
