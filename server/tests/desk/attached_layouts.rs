//! From `sagadesk attach` to orders on the screen, with the config exactly as printed and a read-only user.

use crate::harness::*;

async fn attach(layout: &str) -> (Team, Instance) {
    let mut team = Team::with_tables(layout).await;
    team.run("grant pg_read_all_data to reader; alter role reader connection limit 20").await;
    let printed = team.world.cli(&["attach", &team.url("reader")]);
    std::fs::write(team.world.folder.path().join("sagadesk.toml"), printed).unwrap();
    let command = |name| {
        let mut command = team.world.command();
        command.arg(name).env("TEAM_DATABASE_PASSWORD", "r");
        command
    };
    let checked = command("check").output().unwrap();
    assert!(checked.status.success(), "{}", String::from_utf8_lossy(&checked.stderr));
    let desk =
        Instance::start(&mut command("serve"), &team.world.cli(&["token", "create", "reading", "--role", "auditor"]));
    desk.until_sources_are("live").await;
    (team, desk)
}

#[tokio::test(flavor = "multi_thread")]
async fn plural_snake_case_tables() {
    let (_team, desk) = attach(include_str!("layouts/snake_case.sql")).await;
    let verdicts = [
        ("SO-1001", "The customer was charged €45.99. The order is complete."),
        ("SO-1002", "It is not known yet whether the customer was charged €120.00. The order is stuck at"),
        (
            "SO-1003",
            "The customer was charged €18.50. The order has failed at “ship”. A message for it has failed in team.",
        ),
        ("SO-1004", "The customer was charged €60.00 and has been refunded in full. The order was cancelled."),
    ];
    for (order, verdict) in verdicts {
        let summary = desk.summary(order).await;
        assert!(summary.starts_with(verdict), "{summary}");
    }
    assert_eq!(desk.get("/overview").await["summary"], "2 orders need a person, worth €138.50.");
    assert_eq!(desk.list("/search?q=first@example.com").await.len(), 2);
    assert_eq!(desk.list("/orders").await.len(), 4);
}

#[tokio::test(flavor = "multi_thread")]
async fn quoted_pascal_case_tables() {
    let (_team, desk) = attach(include_str!("layouts/pascal_case.sql")).await;
    let [waiting, failed] = ["aaaaaaaa-0000-4000-8000-000000000002", "aaaaaaaa-0000-4000-8000-000000000003"];
    desk.until_orders("/sagas?state=needs_attention", &[waiting, failed]).await;
    desk.until_orders("/outbox", &[waiting]).await;
    desk.until_orders("/dead-letters", &[failed]).await;
    desk.until_money(failed, [0, 7525, 2525]).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn tables_with_awkward_names_and_types() {
    let (_team, desk) = attach(include_str!("layouts/awkward.sql")).await;
    desk.until_orders("/sagas", &["501", "502", "503"]).await;
    desk.until_orders("/outbox", &["502"]).await;
    desk.until_orders("/dead-letters", &["503"]).await;
    assert_eq!(desk.get("/orders/501").await["total"], Value::Null);
}

#[tokio::test(flavor = "multi_thread")]
async fn several_frameworks_in_one_database() {
    let (_team, desk) = attach(include_str!("layouts/with_presets.sql")).await;
    desk.until_orders("/sagas", &["A-1", "M-1", "M-2", "W-1"]).await;
    desk.until_orders("/dead-letters", &["A-1", "C-1"]).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn frameworks_that_have_no_preset() {
    let (_team, desk) = attach(include_str!("layouts/without_presets.sql")).await;
    desk.until_orders("/sagas", &["D-1", "E-1", "N-1"]).await;
    desk.until_orders("/dead-letters", &["N-1", "R-1", "S-1"]).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn less_usual_names_for_a_state_a_time_and_an_outcome() {
    let (team, desk) = attach(
        r#"create table checkout_sagas (id serial primary key, order_id text, aasm_state text);
           insert into checkout_sagas (order_id, aasm_state) values ('A', 'ok'), ('B', 'compensation_failed');
           create table dlq (id serial primary key, subject text, body jsonb, noted timestamptz not null);
           insert into dlq (subject, body, noted) values ('orders.placed', '{"order_id": "B"}', '2027-01-01 10:00Z');
           create table payments (id serial primary key, order_id text, amount_cents int, currency text, is_successful bool);
           insert into payments (order_id, amount_cents, currency, is_successful)
           values ('A', 500, 'GBP', true), ('B', 700, 'GBP', false);
           create table saga_things (id int primary key)"#,
    )
    .await;
    desk.until_orders("/sagas?state=completed", &["A"]).await;
    desk.until_orders("/sagas?state=needs_attention", &["B"]).await;
    let letter = desk.item_of("/dead-letters", "B").await;
    assert_eq!(
        (&letter["message_type"], &letter["died_at"]),
        (&json!("orders.placed"), &json!("2027-01-01T10:00:00Z"))
    );
    assert_eq!((desk.money("A").await, desk.money("B").await), (json!([0, 500, 0]), json!([0, 0, 0])));
    let told = team.world.command().args(["attach", &team.url("reader")]).output().unwrap().stderr;
    assert!(String::from_utf8(told).unwrap().contains("saga_things is left out"));
}
