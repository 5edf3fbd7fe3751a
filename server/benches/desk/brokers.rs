//! Messages out to each broker, and events and dead letters in from it.

use crate::harness::{Instance, Kafka, RabbitMq, Team, World, json};
use futures::StreamExt;
use std::time::{Duration, Instant};

const MESSAGES: usize = 120_000;
const KINDS: [&str; 4] = ["OrderPlaced", "StockReserved", "PaymentCaptured", "OrderShipped"];
/// The mock cluster keeps only the last few megabytes of each.
const PARTITIONS: i32 = 16;

pub async fn time_all() {
    println!("\n| Brokers | A second | Peak memory |\n|---|---|---|");
    let rabbitmq = RabbitMq::new().await;
    for (exchange, queue) in [("out", "mail"), ("shop", "sagadesk.events"), ("dead", "dead")] {
        rabbitmq.exchange(exchange).await;
        rabbitmq.queue(queue, json!({})).await;
        rabbitmq.bind(queue, exchange, "#").await;
    }
    time_out("RabbitMQ", "broker://main/exchange/out", rabbitmq.config("")).await;
    assert_eq!(
        rabbitmq.channel().queue_delete("mail".into(), Default::default()).await.unwrap() as usize,
        2 * MESSAGES
    );
    for (name, key) in [("shop", "listen"), ("dead", "dead_letters")] {
        let publish = async |number| rabbitmq.publish(name, "order", json!({}), body(number)).await;
        futures::stream::iter(0..MESSAGES).for_each_concurrent(2000, publish).await;
        time_in("RabbitMQ", key, rabbitmq.config(&format!("{key} = \"{name}\""))).await;
    }
    drop(rabbitmq);

    let kafka = Kafka::with_topics(&["out", "shop", "dead"], PARTITIONS);
    time_out("Kafka", "broker://main/topic/out", kafka.config("")).await;
    for (name, key) in [("shop", "listen"), ("dead", "dead_letters")] {
        kafka.produce(
            name,
            &[],
            String::from_iter((0..MESSAGES).map(|number| format!("A-{}|{}\n", number / 4, body(number)))),
        );
        time_in("Kafka", key, kafka.config(&format!("{key} = \"{name}\""))).await;
    }
}

fn body(number: usize) -> String {
    let (order, customer) =
        (format!("A-{}", number / 4), json!({"email": format!("customer{}@example.com", number / 4)}));
    json!({"messageId": format!("m-{number}"), "type": KINDS[number % 4], "orderId": order, "customer": customer})
        .to_string()
}

/// First from the desk's own outbox, where they gather while the destination is paused, and then from the team's table.
async fn time_out(broker: &str, url: &str, config: String) {
    let (mut team, desk) = Team::relaying(url, &config).await;
    let destinations = desk.list("/destinations").await;
    let out = destinations.iter().find(|own| own["service"] == "out").unwrap();
    let out = format!("/destinations/{}", out["id"].as_str().unwrap());
    desk.act(&format!("{out}/pause")).await.ok();
    team.relay("'OrderPlaced'", 0..MESSAGES, MESSAGES / 3).await;
    until_entries(&team.world, MESSAGES).await;
    let began = Instant::now();
    desk.act(&format!("{out}/resume")).await.ok();
    report(broker, "out, from the desk's outbox", until_entries(&team.world, 2 * MESSAGES).await - began, &desk);

    team.relay("'OrderPlaced'", MESSAGES..2 * MESSAGES, MESSAGES / 3).await;
    let began = Instant::now();
    report(broker, "out, from a team's table", until_entries(&team.world, 4 * MESSAGES).await - began, &desk);
    assert_eq!(team.world.count("select count(*) from sagadesk.lines").await, 0);
}

/// From the desk's first commit, which leaves out the seconds that a consumer group takes to form.
async fn time_in(broker: &str, key: &str, config: String) {
    let world = World::new().await;
    let desk = world.serve(&config);
    let began = until_entries(&world, 1).await;
    let what = if key == "listen" { "events in" } else { "dead letters in" };
    report(broker, what, until_entries(&world, MESSAGES).await - began, &desk);
}

/// Gives the time when so many timeline entries were committed. Until the end it asks only their sequence, which is free.
async fn until_entries(world: &World, entries: usize) -> Instant {
    let (mut db, began) = (world.sql().await, Instant::now());
    let numbered = "select last_value * is_called::integer from sagadesk.timeline_ids";
    for count in [numbered, "select count(*) from sagadesk.timeline"] {
        while sqlx::query_scalar::<_, i64>(count).fetch_one(&mut db).await.unwrap() < entries as i64 {
            assert!(began.elapsed() < Duration::from_secs(600), "the benchmark has stalled");
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }
    Instant::now()
}

fn report(broker: &str, what: &str, took: Duration, desk: &Instance) {
    println!("| {broker}: {what} | {:.0} | {} MB |", MESSAGES as f64 / took.as_secs_f64(), desk.megabytes("VmHWM"));
}
