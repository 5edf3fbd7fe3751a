//! The outbox: retries, dead letters, and destinations that are slow or down.

use crate::harness::*;
use std::time::Duration;

#[tokio::test(flavor = "multi_thread")]
async fn an_unknown_outcome_is_sent_again_with_its_key_until_the_attempts_run_out() {
    let (world, desk) = World::with_steps(&[step("a", QUICK)]).await;
    world.service.on("/a", [Answer::status(429).header("retry-after", "1"), Answer::status(503)]);
    desk.until(&desk.start("A-1").await, "needs_attention").await;
    let calls = world.service.calls("/a");
    assert!(calls.len() == 3 && calls.iter().all(|call| call.key == calls[0].key && call.bytes == calls[0].bytes));
    assert!(calls[1].at - calls[0].at >= Duration::from_millis(990));

    let entries = desk.list("/orders/A-1/timeline").await;
    assert_eq!(
        (entries.len(), &entries[1]["repeats"], &entries[1]["message_id"]),
        (2, &json!(2), &json!(calls[0].key))
    );
    assert_eq!((desk.list("/outbox").await.len(), desk.list("/cases").await.len()), (0, 0));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_message_that_cannot_be_sent_holds_back_no_other() {
    let (world, desk) = World::with_steps(&[step("a", "")]).await;
    world.service.on_order("/a", "poison", [Answer::status(413)]);
    desk.start("poison").await;
    desk.start_many(0..1000).await;
    desk.until_count("completed", 1000).await;
    desk.only("/dead-letters?order_id=poison").await;
    assert_eq!((world.service.calls("/a").len(), desk.list("/outbox").await.len()), (1001, 0));
}

#[tokio::test(flavor = "multi_thread")]
async fn an_outbox_row_that_commits_after_later_ones_is_still_delivered() {
    let (world, desk) = World::with_steps(&[step("a", "")]).await;
    world.service.on_order("/a", "early", [Answer::status(429).header("retry-after", "3600"), Answer::status(200)]);
    let early = desk.start("early").await;
    let is_rescheduled =
        async || (world.count("select count(*) from sagadesk.outbox where failures = 1").await == 1).then_some(());
    eventually("it is rescheduled", is_rescheduled).await;

    // The row comes back due since long ago, in a transaction that stays open while later ones pass.
    let mut late = world.sql().await;
    sqlx::raw_sql("create temp table taken as table sagadesk.outbox; delete from sagadesk.outbox")
        .execute(&mut late)
        .await
        .unwrap();
    let reinsert = "begin; update taken set due_at = queued_at; insert into sagadesk.outbox table taken";
    sqlx::raw_sql(reinsert).execute(&mut late).await.unwrap();
    world.service.on_order("/a", "later", [Answer::status(503), Answer::status(200)]);
    desk.until(&desk.start("later").await, "completed").await;
    sqlx::raw_sql("commit").execute(&mut late).await.unwrap();
    desk.until(&early, "completed").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_dead_letters_numbers_keep_their_digits_when_viewed_and_retried() {
    let (world, desk) = World::with_steps(&[step("a", "")]).await;
    world.service.on("/a", [Answer::status(400), Answer::status(200)]);
    let numbers = "[9007199254740993,18446744073709551617,1.10]";
    desk.post_raw("/sagas", format!(r#"{{"saga": "checkout", "order_id": "A-1", "input": {numbers}}}"#)).await.ok();
    let letter = desk.only("/dead-letters").await;
    assert!(desk.get(&format!("/dead-letters/{letter}")).await["payload"].as_str().unwrap().contains(numbers));
    assert!(desk.page(&format!("/messages/{letter}")).await.text.contains(numbers));
    desk.act(&format!("/dead-letters/{letter}/retry")).await.ok();
    assert!(str::from_utf8(&world.service.call("/a", 2).await.bytes).unwrap().contains(numbers));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_destination_that_is_down_is_probed_gently_and_its_messages_keep_their_attempts() {
    let (world, desk) = World::with_steps(&[step("a", "attempts = 4\nbackoff = \"200ms\"")]).await;
    world.service.on("/a", [Answer::status(503)]);
    desk.start_many(0..40).await;
    let is_down =
        async || desk.get("/overview").await["summary"].as_str().unwrap().ends_with("which is down.").then_some(());
    eventually("it shows as down", is_down).await;
    let so_far = world.service.calls("/a").len();
    let (one, next) = (world.service.call("/a", so_far + 1).await, world.service.call("/a", so_far + 2).await);
    assert!(next.at - one.at > Duration::from_secs(1));
    assert_eq!(desk.get("/overview").await["outbox"]["messages"], 40);

    world.service.on("/a", [Answer::status(200)]);
    desk.until_count("completed", 40).await;
    assert!(desk.list("/dead-letters?state=all").await.is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_hanging_destination_keeps_to_its_concurrency_and_delays_no_other() {
    let service = "[services.all]\nurl = \"SERVICE\"\nconcurrency = 4\n".to_owned();
    let other = step("quick", "").replace("checkout", "other");
    let (world, desk) = World::with_steps(&[service, step("slow", "timeout = \"5m\""), other]).await;
    world.service.on("/slow", [Answer::status(200).held()]);
    desk.start_many(0..30).await;
    assert_eq!(
        desk.post("/sagas?wait=30s", json!({"saga": "other", "order_id": "B"})).await.ok()["state"],
        "completed"
    );
    assert_eq!(world.service.calls("/slow").len(), 4);
    let long_open = "select count(*) from pg_stat_activity
                     where application_name = 'sagadesk'
                       and xact_start < (select min(queued_at) from sagadesk.outbox) + '1 ms'";
    assert_eq!(world.count(long_open).await, 0);

    world.service.on("/slow", [Answer::status(200)]);
    world.service.release();
    desk.until_count("completed", 31).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn when_a_quick_destination_hangs_only_the_calls_that_were_made_are_in_doubt() {
    let service = "[services.all]\nurl = \"SERVICE\"\nconcurrency = 4\n".to_owned();
    let (world, desk) = World::with_steps(&[service, step("a", "timeout = \"5m\"")]).await;
    desk.until(&desk.start("quick").await, "completed").await;
    world.service.on("/a", [Answer::status(200).held()]);
    desk.start_many(0..30).await;
    let unsent = "select count(*) from sagadesk.outbox where state = 'queued' and sends = 0 and lease is null";
    world.until_rows(unsent, 26).await;

    world.service.on("/a", [Answer::status(200)]);
    world.service.release();
    desk.until_count("completed", 31).await;
    assert_eq!(world.service.calls("/a").len(), 31);
}

#[tokio::test(flavor = "multi_thread")]
async fn one_saga_that_cannot_be_written_does_not_fail_its_batch() {
    let (world, desk) = World::with_steps(&[step("a", "")]).await;
    let poison = "alter table sagadesk.orders add check (id <> 'A-13')";
    sqlx::raw_sql(poison).execute(&mut world.sql().await).await.unwrap();
    let start =
        async |order| desk.post("/sagas", json!({"saga": "checkout", "order_id": format!("A-{order}")})).await.status;
    let statuses = futures::future::join_all((0..40).map(start)).await;
    assert!(
        statuses.iter().enumerate().all(|(order, status)| *status == if order == 13 { 500 } else { 201 }),
        "{statuses:?}"
    );
    desk.until_count("completed", 39).await;
    assert_eq!(world.count("select count(*) from sagadesk.sagas").await, 39);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_log_is_json_with_the_ids_and_without_personal_data() {
    let (world, desk) = World::with_steps(&[charge("", &[])]).await;
    world.service.on("/charge", [Answer::status(400).saying("no card for private@example.com")]);
    let saga = desk.start("A-1").await;
    let message = desk.only("/dead-letters").await;
    let log = desk.log();
    let attempt = log
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap())
        .find(|line| line["message"] == "attempt")
        .unwrap();
    let ids = ["order_id", "saga_id", "message_id", "payment_id"].map(|field| attempt[field].as_str().unwrap());
    assert_eq!(ids, ["A-1", &saga, &message, &message]);
    assert!(!log.contains("private"));
}
