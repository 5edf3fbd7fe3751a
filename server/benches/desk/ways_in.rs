//! The relay, the intake of events, and the SDK's chain.

use crate::harness::track::Track;
use crate::harness::{Client, FLOW, Team, World, event, json};
use futures::StreamExt;
use sagadesk_sdk::chain::{Chain, Step, StepError};
use std::hint::black_box;
use std::time::Instant;

const SIZES: [usize; 2] = [4000, 40_000];
const KINDS: [&str; 4] = ["OrderPlaced", "StockReserved", "PaymentCaptured", "OrderShipped"];
const CHAIN_RUNS: u32 = 1_000_000;

pub async fn time_all() {
    for orders in SIZES {
        println!("\n| Ways in, for {orders} orders | A second | Peak memory |\n|---|---|---|");
        for (per_order, concurrency) in [(1, 64), (3, 64), (3, 256)] {
            time_relay(3 * orders, per_order, concurrency).await;
        }
        time_events(orders).await;
    }
    for steps in [3, 30] {
        println!("\nA chain of {steps} steps adds {:.0} ns to each.", nanoseconds_per_step(steps).await);
    }
}

async fn time_events(orders: usize) {
    // An order's events are 4 or 2,000 events apart.
    for (what, config, spread) in
        [("no flow", "", 1), ("a flow and its charges", FLOW, 1), ("the same, in separate batches", FLOW, 2000)]
    {
        let world = World::new().await;
        let desk = world.serve(config);
        let rate = post_all(&desk, orders, spread, 500, 4).await;
        desk.until_count("completed", if config.is_empty() { 0 } else { orders }).await;
        println!("| Events in batches of 500: {what} | {rate:.0} | {} MB |", desk.megabytes("VmHWM"));
    }
    let (_world, desk) = World::with_steps(&[FLOW.to_owned()]).await;
    let rate = post_all(&desk, orders / 5, orders / 20, 1, 256).await;
    println!("| Events one by one, from 256 clients | {rate:.0} | {} MB |", desk.megabytes("VmHWM"));
}

async fn time_relay(messages: usize, per_order: usize, concurrency: usize) {
    let (mut team, track) = (Team::with_tables(sagadesk_sdk::outbox::SCHEMA).await, Track::open().await);
    let service = format!("[services.ship]\nurl = \"{}\"\nconcurrency = {concurrency}", track.url);
    let desk = team
        .serve(&format!(
            "preset = \"sagadesk\"\nwrites = true\n[destinations.ship]\nurl = \"{}/last\"\n{service}",
            track.url
        ))
        .await;
    team.run(&format!(
        "insert into sagadesk_outbox (order_id, destination, type, payload)
         select 'A-' || n / {per_order}, 'ship', 'OrderPlaced', json_build_object('total', n, 'customer', md5(n::text) || '@example.com')
         from generate_series(1, {messages}) n"
    ))
    .await;
    let began = Instant::now();
    track.until_received(messages).await;
    let rate = messages as f64 / began.elapsed().as_secs_f64();
    println!(
        "| Relayed messages, {per_order} for each order, {concurrency} calls at once | {rate:.0} | {} MB |",
        desk.megabytes("VmHWM")
    );
}

async fn post_all(desk: &Client, orders: usize, spread: usize, batch: usize, clients: usize) -> f64 {
    let events = (0..orders).step_by(spread).flat_map(|first| {
        KINDS
            .into_iter()
            .flat_map(move |kind| (first..first + spread).map(move |order| event(&format!("A-{order}"), kind)))
    });
    let bodies = Vec::from_iter(Vec::from_iter(events).chunks(batch).map(|events| json!(events).to_string()));
    let post = async |body| {
        assert_eq!(desk.post_events("application/cloudevents-batch+json", body).await.ok()["accepted"], batch)
    };
    let began = Instant::now();
    futures::stream::iter(bodies).for_each_concurrent(clients, post).await;
    (orders * KINDS.len()) as f64 / began.elapsed().as_secs_f64()
}

struct Count;

impl Step<u32> for Count {
    async fn run(&self, count: &mut u32) -> Result<(), StepError> {
        *count = black_box(*count + 1);
        Ok(())
    }

    async fn undo(&self, _: &mut u32) -> Result<(), StepError> {
        Ok(())
    }
}

async fn nanoseconds_per_step(steps: u32) -> f64 {
    let (chain, began) = ((0..steps).fold(Chain::new("count"), |chain, _| chain.step("one", Count)), Instant::now());
    for _ in 0..CHAIN_RUNS {
        assert_eq!(chain.run(0).await.unwrap(), steps);
    }
    began.elapsed().as_nanos() as f64 / f64::from(CHAIN_RUNS * steps)
}
