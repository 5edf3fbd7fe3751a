//! The outbox relay.

use crate::harness::*;
use rustix::process::Signal;
use std::collections::{BTreeMap, BTreeSet};

const OWN: &str = "preset = \"sagadesk\"\nwrites = true\n";
const DESTINATIONS: &str = r#"
[destinations.ship]
url = "SERVICE/ship"
attempts = 3
backoff = "20ms"
[destinations.mail]
url = "SERVICE/mail"
"#;
const WAITING: &str = "select count(*) from sagadesk_outbox";

async fn team() -> Team {
    let mut team = Team::with_tables("select").await;
    let table = team.world.cli(&["outbox"]);
    team.run(&table).await;
    team
}

/// Messages `from` to `to`, each with its number as `n`. `order` is SQL.
fn insert(destination: &str, order: &str, from: u32, to: u32) -> String {
    format!(
        "insert into sagadesk_outbox (order_id, destination, type, payload)
         select {order}, '{destination}', 'Step', json_build_object('order_id', {order}, 'n', n) from generate_series({from}, {to}) n;"
    )
}

fn numbers(team: &Team, path: &str, order: &str) -> Vec<u64> {
    let calls = team.world.service.calls(path).into_iter().filter(|call| call.json["order_id"] == order);
    calls.map(|call| call.json["n"].as_u64().unwrap()).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_row_goes_out_as_it_was_written_under_its_own_id() {
    let (mut team, payload) = (team().await, r#"{"z": 18446744073709551617,  "a": 1.10}"#);
    let desk = team.serve(&[OWN, DESTINATIONS].concat()).await;
    team.run(&format!(
        "insert into sagadesk_outbox (message_id, order_id, destination, type, payload, traceparent)
         values ('own-id', 'ä 1', 'ship', 'OrderPlaced', '{payload}', '00-{0}{0}-{0}-01')",
        "ab".repeat(8),
    ))
    .await;
    let call = team.world.service.call("/ship", 1).await;
    assert_eq!((call.key.as_str(), &call.bytes[..]), ("own-id", payload.as_bytes()));
    assert_eq!(
        ["ce-id", "ce-type", "ce-subject"].map(|name| call.headers[name].to_str().unwrap()),
        ["own-id", "OrderPlaced", "%C3%A4%201"]
    );
    assert!(call.headers["traceparent"].to_str().unwrap().contains(&"ab".repeat(16)));
    desk.until_entry("ä 1", "OrderPlaced delivered to ship").await;
    assert_eq!(desk.get("/messages/own-id").await["status"], "Delivered");
    team.until(WAITING, 0).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_lower_id_that_commits_later_is_delivered_and_a_gap_stalls_nothing() {
    let mut team = team().await;
    let (_desk, mut slow) = (team.serve(&[OWN, DESTINATIONS].concat()).await, team.connect().await);
    sqlx::raw_sql(sqlx::AssertSqlSafe(format!("begin; {}", insert("ship", "'A'", 100, 100))))
        .execute(&mut slow)
        .await
        .unwrap();
    team.run(&insert("ship", "'B'", 101, 101)).await;
    team.run(&format!("begin; {} rollback; {}", insert("ship", "'B'", 102, 102), insert("ship", "'B'", 103, 103)))
        .await;
    team.world.service.call("/ship", 2).await;
    sqlx::raw_sql("commit").execute(&mut slow).await.unwrap();
    team.world.service.call("/ship", 3).await;
    assert_eq!((numbers(&team, "/ship", "A"), numbers(&team, "/ship", "B")), (vec![100], vec![101, 103]));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_bad_row_holds_back_only_its_own_order_at_its_own_destination() {
    let mut team = team().await;
    let service = team.world.service.clone();
    service.on_order("/ship", "big", [Answer::status(413)]);
    service.on_order("/ship", "odd", [Answer::status(500)]);
    let bad = [insert("ship", "'big'", 1, 3), insert("ship", "'odd'", 1, 2), insert("mail", "'big'", 4, 4)];
    team.run(&(bad.concat() + &insert("ship", "'A-' || n", 1, 1000))).await;
    let desk = team.serve(&[OWN, DESTINATIONS].concat()).await;
    let (big, odd) = (desk.dead_letter_of("big").await, desk.dead_letter_of("odd").await);
    service.call("/ship", 1004).await;
    team.world.until_rows("select count(*) from sagadesk.outbox", 3).await;
    assert_eq!(
        (service.count("/ship"), numbers(&team, "/ship", "odd"), numbers(&team, "/mail", "big")),
        (1004, vec![1; 3], vec![4])
    );
    assert!(desk.list("/outbox?order_id=big").await.iter().map(|item| &item["state"]).eq(["held", "held"]));
    assert!(desk.summary("big").await.starts_with("A message for it has failed in the relay to ship."));

    let failures = desk.list("/orders/odd/timeline").await.into_iter().filter(|entry| entry["kind"] == "attempt");
    assert!(failures.map(|entry| entry["repeats"].clone()).eq([2]));
    assert!(desk.act("/orders/big/erase").await.text.contains("still to be relayed"));

    ["big", "odd"].into_iter().for_each(|order| service.on_order("/ship", order, [Answer::status(200)]));
    desk.act(&format!("{big}/retry")).await.ok();
    desk.act(&format!("{odd}/discard")).await.ok();
    team.world.until_rows("select count(*) from sagadesk.lines", 0).await;
    assert_eq!((numbers(&team, "/ship", "big"), numbers(&team, "/ship", "odd")), (vec![1, 1, 2, 3], vec![1, 1, 1, 2]));
    assert_eq!(desk.act(&format!("{odd}/retry")).await.refusal(), "409 wrong_state");
}

#[tokio::test(flavor = "multi_thread")]
async fn kills_at_any_point_lose_no_row_and_keep_each_orders_turn() {
    let mut team = team().await;
    let config = team.source("billing", &[OWN, &DESTINATIONS.replace("attempts = 3", "attempts = 50")].concat());
    let mut desks = [team.world.serve(&config), team.world.serve(&config)];
    for round in 0..6 {
        let (sent, first) = (team.world.service.count("/ship"), round * 500 + 1);
        team.run(&insert("ship", "'A-' || n % 100", first, first + 499)).await;
        team.world.service.call("/ship", sent + 1 + 40 * round as usize).await;
        desks[round as usize % 2].signal(Signal::KILL);
        desks[round as usize % 2] = team.world.serve(&config);
    }
    team.until(WAITING, 0).await;
    team.world.until_rows("select count(*) from sagadesk.lines", 0).await;
    let mut keys = BTreeMap::<_, BTreeSet<_>>::new();
    team.world
        .service
        .calls("/ship")
        .into_iter()
        .for_each(|call| _ = keys.entry(call.json["n"].as_u64()).or_default().insert(call.key));
    assert!(keys.len() == 3000 && keys.values().all(|keys| keys.len() == 1));
    assert!((0..100).all(|order| numbers(&team, "/ship", &format!("A-{order}")).is_sorted()));
    assert_eq!(team.world.count("select count(*) from sagadesk.messages").await, 3000);
}

#[tokio::test(flavor = "multi_thread")]
async fn rows_that_the_source_fails_to_let_go_of_are_not_taken_twice() {
    let mut team = team().await;
    team.run(
        "create function refuse() returns trigger language plpgsql as 'begin raise exception ''no''; end';
         create constraint trigger refuse after delete on sagadesk_outbox initially deferred for each row execute function refuse()",
    )
    .await;
    let desk = team.serve(&[OWN, DESTINATIONS].concat()).await;
    team.run(&insert("ship", "'A'", 1, 2)).await;
    desk.until_sources_are("failing").await;
    team.run(&format!("drop trigger refuse on sagadesk_outbox; {}", insert("ship", "'A'", 3, 3))).await;
    team.until(WAITING, 0).await;
    team.world.until_rows("select count(*) from sagadesk.lines", 0).await;
    assert_eq!(numbers(&team, "/ship", "A"), [1, 2, 3]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_teams_own_table_sends_only_what_waits_and_nothing_while_its_statement_is_wrong() {
    let mut team = Team::with_tables(
        "create table box (id uuid primary key default gen_random_uuid(), status text, body jsonb, made timestamptz);
         insert into box (status, body, made)
         select case n when 1 then 'SENT' when 2 then 'FAILED' else 'NEW' end, jsonb_build_object('order_id', 'A', 'n', n),
                now() - (9 - n) * interval '1 s' from generate_series(8, 1, -1) n",
    )
    .await;
    let query = r#"writes = true
        [QUERY.outbox]
        sql = "select id, status as state, body as payload, made as created_at, 'ship' as destination from box"
        states = { NEW = "pending", SENT = "delivered", FAILED = "dead" }
        relayed = "update box set status = 'SENT' where id = any($1)""#;
    for (right, wrong, cause) in
        [("'SENT'", "'NEW'", "would still be waiting"), ("any($1)", "any($1) or true", "were not read")]
    {
        let desk = team.world.serve(&team.source("billing", &[&query.replace(right, wrong), DESTINATIONS].concat()));
        let is_said = async || desk.get("/sources/billing").await.to_string().contains(cause).then_some(());
        eventually(cause, is_said).await;
    }
    assert_eq!(team.world.count("select count(*) from sagadesk.messages").await, 0);
    let _desk = team.serve(&[query, DESTINATIONS].concat()).await;
    team.world.service.call("/ship", 6).await;
    assert_eq!(numbers(&team, "/ship", "A"), [3, 4, 5, 6, 7, 8]);
    team.until("select count(*) from box where status = 'SENT'", 7).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn relayed_rows_are_cloudevents_that_a_desk_takes_in() {
    let (mut team, (_other, intake)) = (team().await, World::with_steps(&[FLOW.to_owned()]).await);
    let destination = format!(
        "[services.desk]\nurl = \"{0}\"\nheaders = {{ Authorization = \"Bearer {1}\" }}\n[destinations.desk]\nurl = \"{0}/api/v1/events\"",
        intake.url, intake.token,
    );
    let desk = team.serve(&[OWN, &destination].concat()).await;
    team.run(&(insert("desk", "'A'", 1, 1).replace("Step", "OrderPlaced") + &insert("nowhere", "'B'", 1, 1))).await;
    intake.until_at("/orders/A", "/state", "running").await;
    assert_eq!(desk.get(&desk.dead_letter_of("B").await).await["cause"], "the config has no address for it");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_published_event_does_not_overtake_its_orders_relayed_messages() {
    let mut team = team().await;
    let desk =
        team.serve(&[OWN, DESTINATIONS, FLOW, "publish_to = \"ship\"\ncompensate = \"Cancelled\""].concat()).await;
    team.world.service.on("/ship", [Answer::status(400), Answer::status(200)]);
    team.run(&insert("ship", "'A'", 1, 1)).await;
    let letter = desk.dead_letter_of("A").await;
    desk.report("A", "OrderPlaced", 0).await;
    desk.act(&format!("/sagas/{}/compensate", desk.only("/sagas").await)).await.ok();
    assert_eq!(desk.list("/outbox?order_id=A").await[0]["state"], "held");
    assert!(desk.act(&format!("{letter}/retry")).await.text.contains("cancelled since"));
    desk.act(&format!("{letter}/discard")).await.ok();
    assert_eq!(team.world.service.call("/ship", 2).await.headers["ce-type"], "Cancelled");
}
