//! A bulk action tests itself.

use crate::harness::*;

const SHIP: &str = "attempts = 20\nbackoff = \"50ms\"";

/// Each order is charged, and its “ship” is a dead letter.
async fn with_dead_letters(orders: usize, more: &str) -> (World, Instance, String) {
    let config = [charge("", &[]), step("ship", SHIP), more.to_owned()].concat();
    let world = World::new().await;
    let desk = world.serve(&config);
    world.service.on("/ship", [Answer::status(404)]);
    desk.start_many(0..orders).await;
    desk.until_count("needs_attention", orders).await;
    world.service.on("/ship", [Answer::status(200)]);
    (world, desk, config)
}

async fn counts_once(desk: &Client, run: &str, state: &str) -> Value {
    desk.until_at(run, "/state", state).await;
    eventually("every outcome is known", async || {
        Some(desk.get(run).await["counts"].clone()).filter(|counts| counts["sent"].is_null())
    })
    .await
}

#[tokio::test(flavor = "multi_thread")]
async fn ten_thousand_are_not_thrown_at_a_service_that_is_still_down_and_later_ones_stay_out() {
    let world = World::new().await;
    let desk = world.serve(&["[services.all]\nurl = \"SERVICE\"\nconcurrency = 8\n", &step("ship", SHIP)].concat());
    world.service.on("/ship", [Answer::status(404)]);
    desk.start_many(0..10_000).await;
    desk.until_count("needs_attention", 10_000).await;
    let preview = desk.get("/preview?action=bulk_retry").await;
    assert_eq!(preview["label"], "Retry 10,000 dead letters");
    desk.start_many(10_000..10_500).await;
    desk.until_count("needs_attention", 10_500).await;

    world.service.on("/ship", [Answer::status(503)]);
    let confirmed = json!({"action": "retry", "filter": {}, "version": preview["version"]});
    let failing = desk.bulk(confirmed.clone()).await;
    assert_eq!(counts_once(&desk, &failing, "failed").await, json!({"failed": 10, "freed": 9990}));
    assert!(desk.get(&failing).await["summary"].as_str().unwrap().contains("503 Service Unavailable"));
    let tried =
        std::collections::HashSet::<_>::from_iter(world.service.calls("/ship").drain(10_500..).map(|call| call.key));
    assert_eq!(tried.len(), 10);

    world.service.on("/ship", [Answer::status(200)]);
    desk.until_count("completed", 10).await;
    assert_eq!(desk.list(&format!("{failing}/items?state=failed")).await[0]["since"], "It has been settled since.");
    let run = desk.bulk(confirmed).await;
    eventually("it is in full flow", async || {
        (desk.get(&run).await["counts"]["succeeded"].as_i64() > Some(1000)).then_some(())
    })
    .await;
    // With every slot held, the next one that comes free must go to the new order.
    world.service.on("/ship", [Answer::status(200).held()]);
    let waiting = "select count(*) from sagadesk.outbox where yields and lease is null";
    eventually("retries are waiting", async || (world.count(waiting).await > 300).then_some(())).await;
    let (new, before) = (desk.start("new").await, world.service.count("/ship"));
    world.service.on("/ship", [Answer::status(200)]);
    world.service.release();
    desk.until(&new, "completed").await;
    let ahead = world.service.calls("/ship")[before..].iter().position(|call| call.json["order_id"] == "new").unwrap();
    assert!(ahead <= 16, "{ahead} retries went ahead of it");

    desk.post(&format!("{run}/cancel"), json!({})).await.ok();
    let counts = counts_once(&desk, &run, "cancelled").await;
    let (succeeded, freed) = (counts["succeeded"].as_i64().unwrap(), counts["freed"].as_i64().unwrap());
    assert_eq!((succeeded + freed, &desk.get("/overview").await["open_dead_letters"]), (9990, &json!(freed + 500)));
    assert!(freed > 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_run_is_paced_can_be_paused_survives_a_crash_and_sends_each_once() {
    let (world, desk, config) = with_dead_letters(120, "").await;
    let run = desk.bulk(json!({"action": "retry", "per_second": 20})).await;
    desk.until_at(&run, "/state", "running").await;
    desk.post(&format!("{run}/pause"), json!({})).await.ok();
    assert!(counts_once(&desk, &run, "paused").await["waiting"].as_i64() > Some(0));
    let again = desk.post("/bulk-actions", json!({"action": "archive", "reason": "a test"})).await;
    assert!(again.status == 409 && again.text.contains("Another bulk action has all of these"));
    desk.act(&format!("{run}/resume")).await.ok();
    desk.until_at(&run, "/state", "running").await;
    drop(desk);

    let (desk, _second) = (world.serve(&config), world.serve(&config));
    assert_eq!(counts_once(&desk, &run, "done").await, json!({"succeeded": 120}));
    assert_eq!(world.count("select count(*) from sagadesk.audit where action = 'retry_dead_letter'").await, 120);
    let busiest = "select max(sent) from (select count(*) as sent from sagadesk.bulk_items group by date_trunc('second', sent_at)) each";
    assert!(world.count(busiest).await <= 40);
    assert!(desk.timeline("A-7").await.contains(&"tests (token): Sent a retry of “ship”, in bulk action 1".to_owned()));
}

#[tokio::test(flavor = "multi_thread")]
async fn it_stops_when_failures_return_and_goes_on_after_a_new_trial() {
    let (world, desk, _) = with_dead_letters(300, "").await;
    world
        .service
        .on("/ship", Vec::from_iter(std::iter::repeat_n(Answer::status(200), 15).chain([Answer::status(404)])));
    let run = desk.bulk(json!({"action": "retry"})).await;
    let counts = counts_once(&desk, &run, "stopped").await;
    assert!(counts["succeeded"] == 15 && counts["waiting"].as_i64() > Some(200), "{counts}");
    assert_eq!(desk.list(&format!("{run}/items?state=failed")).await[0]["why"], "“ship” got no clear answer.");
    world.service.on("/ship", [Answer::status(200)]);
    desk.act(&format!("{run}/resume")).await.ok();
    assert_eq!(counts_once(&desk, &run, "done").await["failed"], counts["failed"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_trial_is_not_passed_by_a_promise_a_refusal_or_a_failure_at_the_next_step() {
    let (world, desk, _) = with_dead_letters(50, &step("mail", "")).await;
    world.service.on("/ship", [Answer::status(202)]);
    let run = desk.bulk(json!({"action": "retry"})).await;
    desk.until_count("waiting", 10).await;
    for call in &world.service.calls("/ship")[50..] {
        assert_eq!(desk.get(&run).await["state"], "trial");
        desk.reply(&call.key, "refused").await.ok();
    }
    assert_eq!(counts_once(&desk, &run, "failed").await, json!({"refused": 10, "freed": 40}));

    world.service.on("/ship", [Answer::status(200)]);
    world.service.on("/mail", [Answer::status(404)]);
    let run = desk.bulk(json!({"action": "retry"})).await;
    assert_eq!(counts_once(&desk, &run, "failed").await, json!({"failed": 10, "freed": 30}));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_retry_is_skipped_where_its_order_has_been_cancelled_or_refunded() {
    let other = step("pack", "").replace("checkout", "packing");
    let (world, desk, _) = with_dead_letters(4, &other).await;
    let run = desk.bulk(json!({"action": "archive", "ids": [desk.only("/dead-letters?order_id=A-3").await]})).await;
    assert_eq!(counts_once(&desk, &run, "done").await, json!({"succeeded": 1}));
    let refund = world.as_person(&desk, "asker", "support").request_refund("A-0", 5000).await;
    world.service.on("/refund", [Answer::status(202)]);
    world.as_person(&desk, "payer", "approver").approve(&refund).await.ok();
    desk.until_refund(&refund, "sent").await;
    world.service.on("/pack", [Answer::refused()]);
    desk.post("/sagas?wait=30s", json!({"saga": "packing", "order_id": "A-1"})).await.ok();

    let run = desk.bulk(json!({"action": "retry"})).await;
    assert_eq!(counts_once(&desk, &run, "done").await, json!({"succeeded": 1, "skipped": 2}));
    let mut reasons = Vec::from_iter(
        desk.list(&format!("{run}/items?state=skipped")).await.iter().map(|item| item["why"].to_string()),
    );
    reasons.sort();
    assert!(
        reasons[0].contains("cancelled since, by its “packing” saga") && reasons[1].contains("refunded in full since")
    );
    let retry = format!("/dead-letters/{}/retry", desk.only("/dead-letters?order_id=A-0").await);
    assert_eq!((desk.act(&retry).await.refusal(), world.service.count("/ship")), ("409 wrong_state".to_owned(), 5));
    desk.post(&retry, json!({"reason": "A gift.", "anyway": true})).await.ok();
    world.service.call("/ship", 6).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn compensating_in_bulk_leaves_a_shipped_order_to_a_person() {
    let (world, desk) = World::with_steps(&[step("ship", "forward_only = true"), step("bill", "")]).await;
    world.service.on("/bill", [Answer::refused()]);
    desk.start_many(0..1).await;
    desk.until_at("/sagas", "/items/0/state", "needs_attention").await;
    let run = desk.bulk(json!({"action": "compensate", "on": "sagas"})).await;
    assert_eq!(counts_once(&desk, &run, "done").await, json!({"skipped": 1}));
}

#[tokio::test(flavor = "multi_thread")]
async fn giving_up_the_hold_of_a_shipped_order_needs_a_second_person() {
    let steps = [charge("hold = true", &["capture", "cancel"]), step("ship", "forward_only = true"), step("bill", "")];
    let (world, desk) = World::with_steps(&steps).await;
    world.service.on("/bill", [Answer::refused()]);
    desk.start_many(0..1).await;
    desk.until_count("needs_attention", 1).await;
    let run = desk.bulk(json!({"action": "compensate", "on": "sagas"})).await;
    assert_eq!((counts_once(&desk, &run, "done").await, world.service.count("/cancel")), (json!({"requested": 1}), 0));
}

#[tokio::test(flavor = "multi_thread")]
async fn stuck_sagas_without_dead_letters_are_grouped_retried_and_compensated() {
    let (world, desk) = World::with_steps(&[charge("", &[]), step("ship", "stuck_after = \"2s\"")]).await;
    world.service.on("/ship", [Answer::status(202)]);
    desk.start_many(0..30).await;
    desk.until_at("/stuck-steps", "/items/0/sagas", 30).await;
    assert_eq!(
        desk.list("/saga-types").await[0]["steps"][1]["action"],
        json!({"step": "ship", "under_way": 0, "stuck": 30})
    );
    world.service.on("/ship", [Answer::status(200)]);
    let some = Vec::from_iter(desk.list("/sagas?limit=12").await.iter().map(|saga| saga["id"].clone()));
    let run = desk.bulk(json!({"action": "retry", "on": "sagas", "ids": some})).await;
    assert_eq!(counts_once(&desk, &run, "done").await, json!({"succeeded": 12}));
    let run = desk
        .bulk(json!({"action": "compensate", "on": "sagas", "filter": {"step": "ship", "dead_letters": "none"}}))
        .await;
    assert_eq!(counts_once(&desk, &run, "done").await, json!({"succeeded": 18}));
    assert_eq!(world.service.count("/refund"), 18);
}

#[tokio::test(flavor = "multi_thread")]
async fn compensating_past_the_point_of_no_return_only_asks_and_a_filter_is_never_passed_over() {
    let (world, desk) = World::with_steps(&[charge("", &[]), step("ship", "forward_only = true")]).await;
    world.service.on("/ship", [Answer::status(404)]);
    desk.start_many(0..3).await;
    desk.until_count("needs_attention", 3).await;
    for filter in
        [json!({"saga": "checkout"}), json!({"order_id": ""}), json!({"state": "archived"}), json!({"odd": "1"})]
    {
        let reply =
            desk.post("/bulk-actions", json!({"action": "compensate", "filter": filter, "reason": "a test"})).await;
        assert_eq!(reply.refusal(), "422 invalid", "{filter}");
    }
    let support = world.as_role(&desk, "helper", "support");
    assert_eq!(support.post("/bulk-actions", json!({"action": "retry", "reason": "a test"})).await.status, 403);
    let run = desk.bulk(json!({"action": "compensate"})).await;
    assert_eq!(counts_once(&desk, &run, "done").await, json!({"requested": 3}));
    assert_eq!((desk.list("/refunds?state=requested").await.len(), world.service.count("/refund")), (3, 0));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_sources_dead_letters_pass_their_trial_only_when_its_workers_deliver_them() {
    let mut team = Team::with_tables(
        "create table jobs (id serial primary key, ord text, kind text default 'ShipOrder', status text default 'failed');
         create table orders as select n::text as id, case n when 1 then 'CANCELLED' else 'open' end as status
         from generate_series(1, 25) n;
         insert into jobs (ord) select id from orders",
    )
    .await;
    let queries = r#"writes = true
        [QUERY.orders]
        sql = "select id, id as order_id, status as state from orders"
        [QUERY.outbox]
        sql = "select id, ord as order_id, kind as type, status as state from jobs"
        retry = "update jobs set status = 'new' where id = $1""#;
    let desk = team.serve(queries).await;
    let handed_back = "select count(*) from jobs where status = 'new'";
    let run = desk.bulk(json!({"action": "retry"})).await;
    team.until(handed_back, 10).await;
    team.run("update jobs set status = 'failed'").await;
    assert_eq!(counts_once(&desk, &run, "failed").await["failed"], 10);

    let run = desk.bulk(json!({"action": "retry"})).await;
    for waiting in [10, 14] {
        team.until(handed_back, waiting).await;
        team.run("update jobs set status = 'sent' where status = 'new'").await;
    }
    assert_eq!(counts_once(&desk, &run, "done").await, json!({"succeeded": 24, "skipped": 1}));
}

#[tokio::test(flavor = "multi_thread")]
async fn compensating_charges_that_nobody_can_be_asked_about_fails_its_trial_and_does_not_wait() {
    let (world, desk) = World::with_steps(&[charge("", &[])]).await;
    world.service.on("/charge", [Answer::status(400)]);
    desk.start_many(0..12).await;
    desk.until_count("needs_attention", 12).await;
    let run = desk.bulk(json!({"action": "compensate"})).await;
    assert_eq!(counts_once(&desk, &run, "failed").await, json!({"failed": 10, "freed": 2}));
}
