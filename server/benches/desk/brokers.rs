//! Messages out to each broker, and events and dead letters in from it.

use crate::harness::{Client, Instance, Kafka, RabbitMq, Team, World, eventually, json};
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
    assert_eq!(rabbitmq.channel().queue_delete("mail".into(), Default::default()).await.unwrap() as usize, MESSAGES);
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

async fn time_out(broker: &str, url: &str, config: String) {
    let (mut team, desk) = Team::relaying(url, &config).await;
    team.relay("'OrderPlaced'", 0..MESSAGES, MESSAGES / 3).await;
    let began = Instant::now();
    while team.count("select count(*) from (select from sagadesk_outbox limit 1) any_row").await > 0
        || team.world.count("select count(*) from (select from sagadesk.outbox limit 1) any_row").await > 0
    {
        wait(began).await;
    }
    assert_eq!(team.world.count("select count(*) from sagadesk.dead_letters").await, 0);
    report(broker, "relayed rows out", began, &desk);
}

/// From the desk's first commit, which leaves out the seconds that a consumer group takes to form.
async fn time_in(broker: &str, key: &str, config: String) {
    let world = World::new().await;
    let (desk, entries) =
        (world.serve(&config), "select coalesce(last_value, 0) from pg_sequences where sequencename = 'timeline_ids'");
    eventually("the first is taken in", async || has_any(&desk).await.then_some(())).await;
    let began = Instant::now();
    while world.count(entries).await < MESSAGES as i64 {
        wait(began).await;
    }
    world.until_rows("select count(*) from sagadesk.timeline", MESSAGES as i64).await;
    report(broker, if key == "listen" { "events in" } else { "dead letters in" }, began, &desk);
}

async fn has_any(desk: &Client) -> bool {
    !desk.list("/orders?limit=1").await.is_empty()
}

async fn wait(began: Instant) {
    assert!(began.elapsed() < Duration::from_secs(600), "the benchmark has stalled");
    tokio::time::sleep(Duration::from_millis(200)).await;
}

fn report(broker: &str, what: &str, began: Instant, desk: &Instance) {
    let rate = MESSAGES as f64 / began.elapsed().as_secs_f64();
    println!("| {broker}: {what} | {rate:.0} | {} MB |", desk.megabytes("VmHWM"));
}
