//! The morning after an outage: the pages over a heap of dead letters, their bulk retry, and a long export.

use crate::harness::track::start_all;
use crate::harness::{Client, Instance, World, json, step};
use crate::pages::percentile_95;
use axum::extract::State;
use axum::http::StatusCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

const DEAD_LETTERS: usize = 100_000;
const EXPORTED_ROWS: [usize; 2] = [100_000, 1_000_000];

pub async fn time_all() {
    let (world, is_well) = (World::new().await, Arc::new(AtomicBool::new(false)));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let config = step("ship", "").replace("SERVICE", &format!("http://{}", listener.local_addr().unwrap()));
    let answer = async |State(is_well): State<Arc<AtomicBool>>| {
        if is_well.load(Relaxed) { StatusCode::OK } else { StatusCode::NOT_FOUND }
    };
    let router = axum::Router::new().fallback(answer).with_state(is_well.clone());
    tokio::spawn(async { axum::serve(listener, router).await });
    let desk = world.serve(&config);
    start_all(&desk, "checkout", "A", DEAD_LETTERS).await;
    desk.until_count("needs_attention", DEAD_LETTERS).await;

    println!("\n| With {DEAD_LETTERS} open dead letters | |\n|---|---|");
    let group = format!("/dead-letters/groups/{}", desk.only("/dead-letter-groups").await);
    for (name, path) in [
        ("Overview", "/"),
        ("By cause", "/dead-letters"),
        ("Their group", &group),
        ("Sagas", "/sagas"),
        ("Services", "/services"),
    ] {
        println!("| {name}, 95th percentile | {:.0} ms |", percentile_95(&desk, vec![path.to_owned(); 40]).await);
    }
    is_well.store(true, Relaxed);
    time_bulk_retry(&desk).await;
    drop(desk);

    println!("\n| Exporting | Time | Peak memory |\n|---|---|---|");
    for rows in EXPORTED_ROWS {
        let orders = format!(
            "insert into sagadesk.orders (id, folded_id, placed_at, amount, currency)
             select 'B-' || n, 'b-' || n, now() - n * interval '1 s', 100 + n % 9000, 'EUR' from generate_series({}, {rows}) n",
            DEAD_LETTERS + 1,
        );
        world.run_sql(&orders).await;
        time_export(&world.serve(&config), rows).await;
    }
}

/// New orders keep coming meanwhile, ten a second.
async fn time_bulk_retry(desk: &Client) {
    let began = Instant::now();
    let run = desk.bulk(json!({"action": "retry"})).await;
    println!("| Confirming their bulk retry | {:.1} s |", began.elapsed().as_secs_f64());
    let mut waits = Vec::new();
    while desk.get(&run).await["ended_at"].is_null() {
        let (placed, order) = (Instant::now(), format!("live-{}", waits.len()));
        desk.post("/sagas?wait=30s", json!({"saga": "checkout", "order_id": order})).await.ok();
        waits.push(placed.elapsed());
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    assert_eq!(desk.get(&run).await["counts"], json!({"succeeded": DEAD_LETTERS}));
    println!("| From the confirmation until every saga has completed | {:.0} s |", began.elapsed().as_secs_f64());
    println!("| A new saga meanwhile, start to end, 95th percentile | {:.0} ms |", crate::pages::slow_end(waits));
}

async fn time_export(desk: &Instance, rows: usize) {
    let (began, mut lines) = (Instant::now(), 0);
    let mut file = desk.request(reqwest::Method::GET, "/api/v1/orders.csv").send().await.unwrap();
    while let Some(piece) = file.chunk().await.unwrap() {
        lines += piece.iter().filter(|byte| **byte == b'\n').count();
    }
    assert!(lines > rows);
    println!("| {rows} orders | {:.1} s | {} MB |", began.elapsed().as_secs_f64(), desk.megabytes("VmHWM"));
}
