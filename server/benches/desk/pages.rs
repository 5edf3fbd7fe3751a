//! Whole responses, signed in, on random keys, through both the page and the API.

use crate::harness::{Client, World};
use std::time::Instant;

const SAMPLES: usize = 100;

/// What is timed, its path, and a query that draws the values for `{}`.
const PAGES: &[(&str, &str, &str)] = &[
    ("Overview", "/?period=month", ""),
    ("Order", "/orders/{}", "select id from sagadesk.orders"),
    ("Message", "/messages/{}", "select id::text from sagadesk.messages"),
    ("Case", "/cases/{}", "select id::text from sagadesk.cases"),
    ("Search by order id", "/search?q={}", "select id from sagadesk.orders"),
    ("Search by the end of an id", "/search?q={}", "select right(id, 3) from sagadesk.orders"),
    ("Search by email", "/search?q={}", "select email from sagadesk.orders where email is not null"),
    ("Orders", "/orders", ""),
    ("Orders in one state, at any depth", "/orders?state=completed&after={}", "select id::text from sagadesk.sagas"),
    ("Orders owed money", "/orders?money=owed", ""),
    ("Sagas, at any depth", "/sagas?after={}", "select id::text from sagadesk.sagas"),
    ("Sagas by a name that none has", "/sagas?saga=none", ""),
    ("Outbox", "/outbox", ""),
    ("Dead letters by route", "/dead-letters?route={}", "select route from sagadesk.messages"),
    ("Cases", "/cases", ""),
    ("Refund queue", "/refunds?state=requested", ""),
    ("Request", "/refunds/{}", "select id::text from sagadesk.requests"),
    ("Refund register", "/refund-register", ""),
    ("Search by payment reference", "/search?q={}", "select reference from sagadesk.payments where kind = 'charge'"),
    ("Alerts", "/alerts", ""),
    (
        "Search by day and total",
        "/search?{}",
        "select format('day=%s&total=%s', placed_at::date, 1 + amount / 100) from sagadesk.orders where amount > 0",
    ),
    ("Audit", "/audit", ""),
];

pub async fn time_all(world: &World, desk: &Client, orders: i64) {
    for order in 0..SAMPLES {
        desk.post(&format!("/orders/R0-{order}/notes"), serde_json::json!({"text": "Called about this order."}))
            .await
            .ok();
    }
    time_refunds(world, desk).await;
    println!("\n| 95th percentile at {orders} orders | Page | API |\n|---|---|---|");
    for &(name, path, draw) in PAGES {
        let mut times = Vec::new();
        for path in [path.to_owned(), format!("/api/v1{}", path.replace("/?", "/overview?"))] {
            times.push(percentile_95(desk, &path, keys(world, draw).await).await);
        }
        println!("| {name} | {:.1} ms | {:.1} ms |", times[0], times[1]);
    }
}

/// Half of the requests are left waiting, so that the queue is not timed empty.
async fn time_refunds(world: &World, desk: &Client) {
    let approver = world.as_person(desk, "approver", "approver");
    let (mut asking, mut approving) = (Vec::new(), Vec::new());
    for order in 0..2 * SAMPLES {
        let began = Instant::now();
        let request = desk.request_refund(&format!("P-{order}"), 50).await;
        asking.push(began.elapsed());
        if order % 2 == 0 {
            let (version, began) = (approver.refund(&request).await["version"].clone(), Instant::now());
            approver.approve_at(&request, &version).await.ok();
            approving.push(began.elapsed());
        }
    }
    println!("| Requesting a refund, 95th percentile | {:.1} ms |", slow_end(asking));
    println!("| Approving one, 95th percentile | {:.1} ms |", slow_end(approving));
}

async fn keys(world: &World, draw: &str) -> Vec<String> {
    if draw.is_empty() {
        return vec![String::new(); SAMPLES];
    }
    let query = sqlx::AssertSqlSafe(format!("{draw} order by random() limit {SAMPLES}"));
    sqlx::query_scalar(query).fetch_all(&mut world.sql().await).await.unwrap()
}

pub async fn percentile_95(desk: &Client, path: &str, keys: Vec<String>) -> f64 {
    let mut times = Vec::new();
    for key in keys {
        let began = Instant::now();
        let response = desk.request(reqwest::Method::GET, &path.replace("{}", &key)).send().await.unwrap();
        assert!(response.status().as_u16() < 400, "{path}: {}", response.status());
        response.bytes().await.unwrap();
        times.push(began.elapsed());
    }
    slow_end(times)
}

pub fn slow_end(mut times: Vec<std::time::Duration>) -> f64 {
    times.sort();
    times[times.len() * 95 / 100].as_secs_f64() * 1000.0
}
