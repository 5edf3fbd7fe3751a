//! Dead letters from a real RabbitMQ, and their way back.

use crate::harness::*;
use lapin::options::BasicRejectOptions;

const OPEN: &str = "select count(*) from sagadesk.dead_letters where state = 'open'";

#[tokio::test(flavor = "multi_thread")]
async fn a_rejected_message_shows_on_its_order_and_a_retry_reaches_its_own_consumer_once() {
    let broker = RabbitMq::new().await;
    std::fs::write(broker.folder.path().join("broken"), "").unwrap();
    let consumers = broker.run("server/tests/brokers/shipping.py");
    let (world, desk) = World::with_steps(&[broker.config("dead_letters = [\"shipping.dead\"]")]).await;
    let letter = desk.dead_letter_of("A-1").await;
    let seen = desk.get(&letter).await;
    assert_eq!(
        ["message_id", "service", "cause"].map(|field| &seen[field]),
        ["m-1", "shipping", "rejected by its consumer"]
    );
    assert_eq!(desk.timeline("A-1").await, ["OrderPlaced became a dead letter (shipping.dead)"]);
    assert!(desk.summary("A-1").await.starts_with("A message for it has failed in shipping."));
    let message = desk.get("/messages/m-1").await.to_string();
    assert!(message.contains("tenant") && !message.contains("hunter2"), "{message}");

    assert_eq!(desk.act("/orders/A-1/erase").await.status, 409, "the desk has the only copy");
    desk.act(&format!("{letter}/retry")).await.ok();
    desk.until_at(&letter, "/attempts", 2).await;
    assert_eq!((desk.get(&letter).await["state"].clone(), world.count(OPEN).await), (json!("open"), 1));
    std::fs::remove_file(broker.folder.path().join("broken")).unwrap();
    desk.act(&format!("{letter}/retry")).await.ok();
    desk.until_state(&letter, "settled").await;
    let mut deliveries = consumers.until_lines(4).await;
    let mut turns =
        Vec::from_iter(deliveries.iter_mut().map(|own| format!("{} {}", own["by"].take(), own["is_rejected"].take())));
    turns.retain(|turn| turn != "\"mail\" false");
    assert_eq!(turns, ["\"shipping\" true", "\"shipping\" true", "\"shipping\" false"]);
    assert!(deliveries.iter().all(|own| *own == deliveries[0]), "{deliveries:?}");

    // One that comes after the erasure is kept only until it has gone back.
    let kept = "select count(*) from sagadesk.messages where coalesce(body, wrapping) is not null";
    desk.act("/orders/A-1/erase").await.ok();
    assert_eq!(world.count(kept).await, 0);
    let late = json!({"x-original-exchange": "", "x-original-routingKey": "shipping"});
    broker.publish("", "shipping.dead", late, r#"{"orderId": "A-1"}"#).await;
    desk.act(&format!("{}/retry", desk.dead_letter_of("A-1").await)).await.ok();
    assert_eq!(consumers.until_lines(5).await[4]["body"], r#"{"orderId": "A-1"}"#);
    world.until_rows(kept, 0).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_frameworks_headers_or_the_config_say_where_a_retry_goes() {
    let broker = RabbitMq::new().await;
    for queue in ["shipping", "shipping_error", "errors", "unnamed"] {
        broker.queue(queue, json!({})).await;
    }
    let faulted = json!({
        "MT-Reason": "fault", "MT-Fault-InputAddress": "rabbitmq://mq/shipping", "MT-Fault-RetryCount": 4,
        "MT-Fault-ExceptionType": "Shop.NoLabelException", "MT-Fault-Message": "No label for ann@example.com",
    });
    let envelope = json!({
        "messageId": "m-1", "correlationId": "c-9", "messageType": ["urn:message:Shop:ShipOrder"],
        "message": {"orderId": "A"},
    });
    let spring = json!({
        "x-exception-message": "no label", "x-original-exchange": "orders", "x-original-routingKey": "order.placed",
        "correlation_id": "c-9",
    });
    broker.publish("", "shipping_error", faulted, envelope.to_string()).await;
    broker.publish("", "unnamed", json!({}), "left alone").await;
    let config = broker.config("dead_letters = [\"shipping_error\", \"errors\"]");
    let (world, desk) = World::with_steps(std::slice::from_ref(&config)).await;
    let of_masstransit = desk.dead_letter_of("A").await;
    let seen = desk.get(&of_masstransit).await;
    assert_eq!(
        json!([seen["message_type"], seen["cause"], seen["attempts"]]),
        json!(["ShipOrder", "NoLabelException", 5])
    );
    assert!(seen["detail"].as_str().unwrap().starts_with("No label for a") && !seen.to_string().contains("ann@"));
    desk.act(&format!("{of_masstransit}/retry")).await.ok();
    let retried = broker.next("shipping").await;
    assert_eq!(
        (retried.data.clone(), retried.properties.headers().clone().unwrap().inner().len()),
        (envelope.to_string().into(), 0)
    );
    desk.until_state(&of_masstransit, "settled").await;

    // It names no order, and shares an id with one that does.
    broker.publish("", "errors", spring, b"\xac\xed\0\x05").await;
    let of_spring = desk.dead_letter_of("A").await;
    let refusal = desk.act(&format!("{of_spring}/retry")).await;
    assert!(refusal.status == 409 && refusal.text.contains("`retry_to`"), "{refusal:?}");
    drop(desk);
    let desk = world.serve(&format!("{config}retry_to = {{ errors = \"shipping\" }}"));
    desk.act(&format!("{of_spring}/retry")).await.ok();
    let retried = broker.next("shipping").await;
    assert_eq!((retried.routing_key.as_str(), &retried.data[..]), ("order.placed", &b"\xac\xed\0\x05"[..]));
    assert_eq!(broker.load("unnamed").await, Some((1, 0)));
}

#[tokio::test(flavor = "multi_thread")]
async fn like_messages_are_each_kept_and_a_bulk_retry_ends_when_its_trial_comes_back() {
    let broker = RabbitMq::new().await;
    broker.queue("dead", json!({"x-queue-type": "quorum"})).await;
    broker.queue("shipping", json!({"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "dead"})).await;
    let reject_all = async || {
        while let Some(got) = broker.channel().basic_get("shipping".into(), Default::default()).await.unwrap() {
            got.reject(BasicRejectOptions { requeue: false }).await.unwrap();
        }
    };
    for order in (0..30).chain([0, 0]) {
        broker.publish("", "shipping", json!({"type": "ShipOrder"}), format!(r#"{{"orderId": "A-{order}"}}"#)).await;
    }
    reject_all().await;
    let (world, desk) = World::with_steps(&[broker.config("dead_letters = \"dead\""), step("first", "")]).await;
    world.until_rows(OPEN, 32).await;
    assert_eq!(desk.list("/dead-letter-groups").await[0]["dead_letters"], 32);
    world.service.on("/first", [Answer::refused()]);
    desk.until(&desk.start("A-7").await, "compensated").await;

    let trial = desk.bulk(json!({"action": "retry", "filter": {}})).await;
    eventually("the trial has failed", async || {
        reject_all().await;
        (desk.get(&trial).await["state"] == "failed" && world.count(OPEN).await == 32).then_some(())
    })
    .await;
    world.until_rows("select count(*) from sagadesk.bulk_items where state in ('sent', 'waiting')", 0).await;
    desk.until_state(&desk.bulk(json!({"action": "retry", "filter": {}})).await, "done").await;
    assert_eq!(broker.drain("shipping").await.len(), 31);
    desk.until_orders("/dead-letters", &["A-7"]).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_fault_or_a_redelivery_neither_doubles_a_dead_letter_nor_drops_a_second_failure() {
    let broker = RabbitMq::new().await;
    for queue in ["shipping", "errors"] {
        broker.queue(queue, json!({})).await;
    }
    let (world, desk) = World::with_steps(&[broker.config("dead_letters = \"errors\"")]).await;
    let fail = async |order: usize, exchange: &str| {
        let spring = json!({"x-exception-message": "no label", "x-original-exchange": exchange, "x-original-routingKey": "shipping"});
        broker.publish("", "errors", spring, format!(r#"{{"orderId": "A-{order}"}}"#)).await;
    };
    // The database takes some of a batch, and then refuses the rest for a while.
    let reading = format!("/destinations/{}", desk.only("/destinations").await);
    let pause = async || {
        desk.act(&format!("{reading}/pause")).await.ok();
        eventually("it has stopped reading", async || broker.load("errors").await.filter(|(_, readers)| *readers == 0))
            .await;
    };
    broker.until_read("errors").await;
    pause().await;
    futures::future::join_all((0..1000).map(|order| fail(order, ""))).await;
    world.run_sql("alter table sagadesk.dead_letters add constraint broken check (order_id <> 'A-999')").await;
    desk.act(&format!("{reading}/resume")).await.ok();
    let is_failing = async || desk.get(&reading).await["failing"].as_str().map(drop);
    eventually("it says that it cannot store them", is_failing).await;
    world.run_sql("alter table sagadesk.dead_letters drop constraint broken").await;
    let letter = desk.only("/dead-letters?order_id=A-999").await;
    assert_eq!(world.count("select sum(attempts) from sagadesk.dead_letters").await, 1000);

    for attempts in 2..4 {
        desk.act(&format!("/dead-letters/{letter}/retry")).await.ok();
        let exchange = broker.next("shipping").await.exchange;
        pause().await;
        fail(999, exchange.as_str()).await;
        let first_handing = broker.channel().basic_get("errors".into(), Default::default()).await.unwrap().unwrap();
        first_handing.reject(BasicRejectOptions { requeue: true }).await.unwrap();
        desk.act(&format!("{reading}/resume")).await.ok();
        desk.until_at(&format!("/dead-letters/{letter}"), "/attempts", attempts).await;
    }
    assert_eq!(world.count(OPEN).await, 1000);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_message_that_breaks_the_protocol_is_kept_and_listed_and_holds_back_no_other() {
    let broker = RabbitMq::new().await;
    broker.exchange("failed").await;
    broker.queue("dead", json!({})).await;
    broker.bind("dead", "failed", "#").await;
    let publish = r#"
import pika, sys
channel = pika.BlockingConnection(pika.URLParameters(sys.argv[1])).channel()
channel.confirm_delivery()
channel.basic_publish('failed', 'key', '{"orderId": "B"}', pika.BasicProperties(correlation_id=b'id-\xff'))
channel.basic_publish('failed', b'key-\xff', '{"orderId": "C"}')
channel.basic_publish('failed', 'key', '{"orderId": "D"}', pika.BasicProperties(headers={b'name-\xff': 1}))
"#;
    assert!(std::process::Command::new("python3").args(["-c", publish, &broker.url]).status().unwrap().success());
    broker
        .publish("", "dead", json!({"x-original-exchange": "", "x-original-routingKey": "gone"}), r#"{"orderId": "A"}"#)
        .await;
    let (world, desk) = World::with_steps(&[broker.config("dead_letters = \"dead\"")]).await;
    desk.until_orders("/dead-letters", &["A", "B", "C", "D"]).await;
    broker.until_read("dead").await;
    for order in ["B", "C", "D"] {
        let letter = desk.dead_letter_of(order).await;
        assert_eq!(desk.get(&letter).await["cause"], "a property, key or header name of it is not UTF-8");
        assert_eq!(desk.act(&format!("{letter}/retry")).await.status, 409);
    }
    assert_eq!(
        world.count(r"select count(*) from sagadesk.messages where position('\x2dff' in wrapping) > 0").await,
        3
    );

    let letter = desk.dead_letter_of("A").await;
    desk.act(&format!("{letter}/retry")).await.ok();
    desk.until_entry("A", "gone was not delivered: no queue 'gone'").await;
    assert_eq!(desk.get(&letter).await["state"], "open");
}
