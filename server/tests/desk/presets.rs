//! The presets of frameworks that the tests cannot run, on tables written from their layouts.

use crate::harness::*;
use chrono::{DateTime, Utc};

const MASSTRANSIT: &str = include_str!("../frameworks/masstransit.sql");
const WOLVERINE: &str = include_str!("../frameworks/wolverine.sql");
const CAP: &str = include_str!("../frameworks/cap.sql");
const MODULITH_1: &str = include_str!("../frameworks/spring-modulith-1.sql");
const MODULITH_2: &str = include_str!("../frameworks/spring-modulith-2.sql");

async fn world_with(fixtures: &[&'static str]) -> World {
    let world = World::new().await;
    for fixture in [framework::INTO_PUBLIC].iter().chain(fixtures) {
        world.run_sql(fixture).await;
    }
    world
}

async fn assert_never_writes(desk: &Client, letter: &str) {
    for action in ["retry", "discard"] {
        assert_eq!((action, desk.act(&format!("{letter}/{action}")).await.status), (action, 409));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn masstransit_shows_its_outbox_and_queues_and_is_read_only_unless_told() {
    let world = world_with(&[MASSTRANSIT]).await;
    let desk = world.serve_preset("masstransit", "");
    desk.until_orders("/dead-letters", &["ord-1002", "ord-1003", "ord-1004"]).await;
    desk.until_on_timeline("ord-1001", "Shop:OrderPlaced").await;
    desk.item_of("/outbox", "ord-1005").await;
    let fault = desk.item_of("/dead-letters", "ord-1002").await;
    assert_eq!(fault["message_id"], "00000000-0000-4000-8000-000000001002");
    assert!(fault["detail"].as_str().unwrap().starts_with("System.TimeoutException: the carrier is down"), "{fault}");
    assert_eq!(desk.list("/search?q=0af7651916cd43dd8448eb211c801001").await[0]["order_id"], "ord-1001");
    assert_never_writes(&desk, &desk.dead_letter_of("ord-1002").await).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn masstransit_works_without_the_sql_transport() {
    let world = world_with(&[MASSTRANSIT, "drop schema transport cascade"]).await;
    let desk = world.serve_preset("masstransit", "");
    assert_eq!(desk.item_of("/outbox", "ord-1001").await["message_type"], "Shop:OrderPlaced");
}

#[tokio::test(flavor = "multi_thread")]
async fn masstransit_requeues_faulted_and_exhausted_messages_and_discards_only_the_one_asked_for() {
    let world = world_with(&[MASSTRANSIT]).await;
    let desk = world.serve_preset("masstransit", "writes = true");
    let (faulted, exhausted) = (desk.dead_letter_of("ord-1002").await, desk.dead_letter_of("ord-1003").await);
    for letter in [&faulted, &exhausted] {
        desk.act(&format!("{letter}/retry")).await.ok();
    }
    let ready = "select count(*) from transport.message_delivery
                 where queue_id = 1 and lock_id is null and delivery_count < max_delivery_count";
    world.until_rows(ready, 3).await;

    let expired = desk.dead_letter_of("ord-1004").await;
    desk.retry_in_vain(&expired).await;
    desk.act(&format!("{expired}/discard")).await.ok();
    world.until_rows("select count(*) from transport.message_delivery where queue_id <> 1", 0).await;
    assert_eq!(world.count(ready).await, 3);

    // As a consumer would: one faults again, and the other is consumed.
    let consume = "update transport.message_delivery set queue_id = 2, delivery_count = 2, last_delivered = now()
                   where message_delivery_id = 1002;
                   delete from transport.message_delivery where message_delivery_id = 1003";
    world.run_sql(consume).await;
    desk.until_state(&faulted, "open").await;
    desk.until_state(&exhausted, "gone").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn wolverines_envelopes_give_the_order_the_correlation_id_and_the_trace() {
    let world = world_with(&[WOLVERINE]).await;
    let desk = world.serve_preset("wolverine", "");
    desk.until_orders("/dead-letters", &["ord-1002", "ord-1003", "ord-1004"]).await;
    assert_eq!(desk.item_of("/outbox", "ord-1001").await["message_type"], "Shop.OrderPlaced");
    for text in ["correlation-1002", "0af7651916cd43dd8448eb211c801002", "00000000-0000-4000-8000-000000001002"] {
        assert_eq!(desk.list(&format!("/search?q={text}")).await[0]["order_id"], "ord-1002", "{text}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_wolverine_replay_is_followed_into_the_inbox_and_refused_if_its_id_is_there_already() {
    let world = world_with(&[WOLVERINE]).await;
    let desk = world.serve_preset("wolverine", "writes = true");
    let replayable = "select count(*) from wolverine.wolverine_dead_letters where replayable";
    desk.retry_in_vain(&desk.dead_letter_of("ord-1004").await).await;
    assert_eq!(world.count(replayable).await, 0);

    let replayed = desk.dead_letter_of("ord-1002").await;
    desk.act(&format!("{replayed}/retry")).await.ok();
    world.until_rows(replayable, 1).await;
    assert_eq!(desk.get(&replayed).await["state"], "retrying");
    // As Wolverine would, between two polls.
    let handle = "with moved as (delete from wolverine.wolverine_dead_letters where replayable returning *)
                  insert into wolverine.wolverine_incoming_envelopes
                      (id, body, message_type, received_at, status, keep_until)
                  select id, body, message_type, received_at, 'Handled', now() + interval '5 minutes' from moved";
    world.run_sql(handle).await;
    desk.until_state(&replayed, "settled").await;

    desk.act(&format!("{}/discard", desk.dead_letter_of("ord-1003").await)).await.ok();
    world.until_rows("select count(*) from wolverine.wolverine_dead_letters", 1).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_cap_message_is_dead_only_at_the_retry_limit() {
    let world = world_with(&[CAP]).await;
    let desk = world.serve_preset("cap", "writes = true\ntime_zone = \"Asia/Tokyo\"");
    desk.until_on_timeline("ord-1004", "order.placed").await;
    desk.until_orders("/dead-letters", &["ord-1002"]).await;
    let dead = desk.item_of("/dead-letters", "ord-1002").await;
    assert_eq!(dead["message_id"], "7300000000000001002");
    assert_eq!(dead["detail"], "SubscriberFailedException: the carrier is down");
    assert_never_writes(&desk, &desk.dead_letter_of("ord-1002").await).await;

    let unsent = desk.item_of("/outbox", "ord-1003").await;
    let added: DateTime<Utc> = unsent["queued_at"].as_str().unwrap().parse().unwrap();
    assert!((Utc::now() - added).num_minutes().abs() < 10, "{added}");

    world.run_sql(r#"update cap.received set "Retries" = 50 where "Retries" = 49"#).await;
    desk.until_orders("/dead-letters", &["ord-1002", "ord-1004"]).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn spring_modulith_1_shows_what_is_outstanding_until_it_completes() {
    let world = world_with(&[MODULITH_1]).await;
    let desk = world.serve_preset("spring-modulith", "");
    desk.until_orders("/outbox", &["ord-1002", "ord-1003"]).await;
    desk.until_on_timeline("ord-1001", "shop.OrderPlaced").await;
    assert!(desk.list("/dead-letters").await.is_empty());
    world.run_sql("update event_publication set completion_date = now() where serialized_event like '%1002%'").await;
    desk.until_orders("/outbox", &["ord-1003"]).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn spring_modulith_2_also_shows_its_failures_and_its_archive() {
    let world = world_with(&[MODULITH_1, MODULITH_2]).await;
    let desk = world.serve_preset("spring-modulith", "writes = true");
    desk.until_orders("/dead-letters", &["ord-1002"]).await;
    desk.until_on_timeline("ord-1001", "shop.OrderPlaced").await;
    assert_never_writes(&desk, &desk.dead_letter_of("ord-1002").await).await;
}
