//! Each cause raises one alert, with its impact, and no alert for its symptoms.

use crate::harness::office::{Office, PAYMENTS};
use crate::harness::*;

fn rule(kind: &str, keys: &str) -> String {
    format!("[alerts.rules.{kind}]\n{keys}\n")
}

/// The one open alert of a kind, once its summary ends as given.
async fn alert(desk: &Client, kind: &str, ending: &str) -> Value {
    let mut seen = Vec::new();
    let began = std::time::Instant::now();
    eventually(&format!("the {kind} alert"), async || {
        seen = desk.list(&format!("/alerts?kind={kind}")).await;
        assert!(seen.len() <= 1 && began.elapsed().as_secs() < 50, "{seen:?}");
        seen.pop().filter(|alert| alert["summary"].as_str().unwrap().ends_with(ending))
    })
    .await
}

async fn until_calm(desk: &Client) {
    desk.until_at("/alerts", "/items", json!([])).await;
}

async fn until_checked_again(desk: &Client) {
    for _ in 0..3 {
        let last = desk.get("/alerting").await["checked_at"].clone();
        eventually("another check", async || (desk.get("/alerting").await["checked_at"] != last).then_some(())).await;
    }
}

async fn kinds_ever(desk: &Client) -> Vec<Value> {
    desk.list("/alerts?state=all").await.iter().rev().map(|alert| alert["kind"].clone()).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn an_outage_is_one_alert_from_two_instances_and_resolves_by_itself() {
    let config = [
        ALERT_SOON.to_owned(),
        rule("destination_down", "after = \"1s\""),
        rule("outbox_backlog", "after = \"6s\""),
        "[services.shipping]\nurl = \"SERVICE/ship\"\n".to_owned(),
        charge("", &[]),
        step("ship", "stuck_after = \"6s\""),
    ];
    let (world, desk) = World::with_steps(&config).await;
    let _second = world.serve(&config.concat());
    world.service.on("/ship", [Answer::status(503)]);
    desk.start_many(0..212).await;
    let outage = alert(&desk, "destination_down", "; 212 orders, €10,600.00 charged and waiting for “ship”").await;
    assert!(outage["summary"].as_str().unwrap().starts_with("shipping has answered 503 since "));
    assert_eq!(outage["runbook"], "https://wiki.example/destination_down");
    assert_eq!(desk.list(&format!("{}&limit=500", outage["path"].as_str().unwrap())).await.len(), 212);

    desk.until_count("needs_attention", 212).await;
    until_checked_again(&desk).await;
    assert_eq!(kinds_ever(&desk).await, ["destination_down"]);
    world.service.on("/ship", [Answer::status(200)]);
    until_calm(&desk).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn dead_letters_and_failing_undos_are_told_apart_and_a_snooze_outlasts_a_lull() {
    let (world, desk) = World::with_steps(&[ALERT_SOON.to_owned(), charge("", &[]), step("ship", "")]).await;
    world.service.on("/ship", [Answer::status(404)]);
    world.service.on_order("/ship", "refused", [Answer::refused()]);
    world.service.on("/refund", [Answer::status(400)]);
    desk.start_many(0..3).await;
    desk.start("refused").await;
    alert(&desk, "undos_failing", "; 1 order, €50.00 owed to customers").await;
    let letters = alert(&desk, "dead_letters", "; 3 orders, €150.00 charged and waiting for “ship”").await;
    assert!(letters["summary"].as_str().unwrap().contains("(404 Not Found), leaving 3 dead letters"));
    assert_eq!(desk.page(letters["path"].as_str().unwrap()).await.status, 200);

    let path = format!("/alerts/{}", letters["id"].as_str().unwrap());
    assert_eq!(desk.post(&format!("{path}/snooze"), json!({"for": "1h"})).await.refusal(), "422 invalid");
    desk.post(&format!("{path}/snooze"), json!({"for": "2h"})).await.ok();
    world.service.on("/ship", [Answer::status(200)]);
    desk.bulk(json!({"action": "retry", "filter": {"route": "checkout/action/ship"}})).await;
    desk.until_at(&path, "/state", "resolved").await;
    world.service.on("/ship", [Answer::status(404)]);
    desk.start("again").await;
    let again = alert(&desk, "dead_letters", "; 1 order, €50.00 charged and waiting for “ship”").await;
    assert_eq!(again["state"], "snoozed");
    desk.post(&format!("/alerts/{}/unsnooze", again["id"].as_str().unwrap()), json!({})).await.ok();
    assert_eq!(desk.list("/alerts?state=firing").await.len(), 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn what_waits_too_long_raises_its_alert() {
    let soon = ["payments_pending", "outbox_backlog", "cases_waiting", "requests_waiting"]
        .map(|kind| rule(kind, "after = \"500ms\""));
    let config =
        [ALERT_SOON.to_owned(), soon.concat(), charge("", &[]), step("ship", "stuck_after = \"1s\""), step("mail", "")];
    let (world, desk) = World::with_steps(&config).await;
    world.service.on_order("/charge", "pending", [Answer::status(202)]);
    world.service.on_order("/ship", "stuck", [Answer::status(202)]);
    desk.until(&desk.start("fine").await, "completed").await;
    desk.act(&format!(
        "/destinations/{}/pause",
        crate::triage::destination(&desk, "/mail").await["id"].as_str().unwrap()
    ))
    .await
    .ok();
    tokio::join!(desk.start("pending"), desk.start("stuck"));
    desk.request_refund("fine", 700).await;
    desk.post("/cases", json!({"order_id": "fine", "reason": "Odd."})).await.ok();
    let pending = alert(&desk, "payments_pending", "; 1 order, €50.00 not settled").await;
    let stuck = alert(&desk, "stuck_sagas", "; 1 order, €50.00 charged and waiting for “ship”").await;
    for (alert, order) in [(pending, "pending"), (stuck, "stuck")] {
        let listed = desk.list(alert["path"].as_str().unwrap()).await;
        assert_eq!((listed.len(), &listed[0]["order_id"]), (1, &json!(order)));
    }
    alert(&desk, "cases_waiting", "; 1 order, €50.00 in all").await;
    alert(&desk, "requests_waiting", "; 1 order, €7.00 requested").await;
    desk.start("held").await;
    let backlog = alert(&desk, "outbox_backlog", "; 1 order, €50.00 charged and waiting for “mail”").await;
    assert!(backlog["summary"].as_str().unwrap().contains("which is paused"));
}

#[tokio::test(flavor = "multi_thread")]
async fn refusals_alert_when_they_jump_and_not_when_they_are_usual() {
    let (world, desk) =
        World::with_steps(&[ALERT_SOON.to_owned(), rule("refusals", "after = \"8s\""), step("stock", "")]).await;
    let trade = async |orders: std::ops::Range<usize>, refusing_one_in| {
        for order in orders.clone().step_by(refusing_one_in) {
            world.service.on_order("/stock", &format!("A-{order}"), [Answer::refused()]);
        }
        desk.start_many(orders).await;
        desk.until_quiet().await;
        until_checked_again(&desk).await;
    };
    let until_those_are_history = async || {
        let recent = "select count(*) from sagadesk.sagas where started_at > now() - interval '8 s'";
        eventually("they are old", async || (world.count(recent).await == 0).then_some(())).await;
    };
    trade(0..60, 4).await;
    until_those_are_history().await;
    trade(60..120, 4).await;
    until_those_are_history().await;
    assert!(kinds_ever(&desk).await.is_empty());
    trade(120..140, 1).await;
    let jump = alert(&desk, "refusals", "; 20 orders, €1,000.00 in all").await;
    assert_eq!(jump["headline"], "100% of “checkout” sagas (usually 25%) have been refused at “stock”");
}

#[tokio::test(flavor = "multi_thread")]
async fn silence_is_an_alert_only_at_hours_that_usually_have_orders() {
    let (world, desk) = World::with_steps(&[ALERT_SOON.to_owned(), step("a", "")]).await;
    let place = async |prefix: &str, minutes_ago: i64| {
        let orders = format!(
            "insert into sagadesk.orders (id, folded_id, placed_at)
             select '{prefix}' || n, n, now() - interval '{minutes_ago} min' from generate_series(1, 10) n"
        );
        world.run_sql(&orders).await;
    };
    place("evening", 24 * 60 + 31).await;
    place("latest", 30).await;
    until_checked_again(&desk).await;
    assert!(kinds_ever(&desk).await.is_empty());
    place("same-hour", 24 * 60 + 10).await;
    assert_eq!(alert(&desk, "no_orders", "").await["headline"], "No order has arrived");
    desk.start("new").await;
    until_calm(&desk).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_source_that_cannot_be_read_and_a_difference_raise_theirs() {
    let keys = [PAYMENTS, ALERT_SOON, &rule("source_stale", "after = \"500ms\"")];
    let mut office = Office::open("insert into pay (ord, cents, ref) values ('A', 5000, 'ch_1')", &keys, None).await;
    let statement = "reference,amount,currency,order_id\nch_1,49.00,EUR,A\n";
    let run = office.desk.run(office.desk.post_raw("/statements?provider=billing", statement).await).await;
    assert_eq!(run["report"]["cases_opened"], 1, "{run}");
    let difference = alert(&office.desk, "differences", "; 1 order").await;
    assert_eq!(difference["headline"], "1 reconciliation difference has waited to be put right");
    office.team.run("alter table pay rename to paid").await;
    let stale = alert(&office.desk, "source_stale", "").await;
    office.team.run("alter table paid rename to pay").await;
    office.desk.until_at(&format!("/alerts/{}", stale["id"].as_str().unwrap()), "/state", "resolved").await;
}
