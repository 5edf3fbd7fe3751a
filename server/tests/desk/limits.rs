//! Past a limit comes a quick, clear refusal, from a desk whose memory is capped.

use crate::harness::*;
use futures::StreamExt;
use reqwest::Method;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

const MOST_MEGABYTES: u64 = 400;

fn serve_capped(world: &World, config: &str) -> Instance {
    let files = rustix::process::getrlimit(rustix::process::Resource::Nofile);
    rustix::process::setrlimit(
        rustix::process::Resource::Nofile,
        rustix::process::Rlimit { current: files.maximum, ..files },
    )
    .unwrap();
    std::fs::write(world.folder.path().join("sagadesk.toml"), config.replace("SERVICE", &world.service.url)).unwrap();
    // The allocator would reserve a gigabyte at once, which the cap would count.
    let token = world.cli(&["token", "create", "capped", "--role", "admin"]);
    let desk = Instance::start(
        world.command().arg("serve").env("MIMALLOC_ARENA_RESERVE", "32MiB").env("TOKIO_WORKER_THREADS", "2"),
        &token,
    );
    desk.cap_memory(MOST_MEGABYTES);
    desk
}

/// Posts 3,000 bodies at once, a tenth of them large, and gives how many were taken.
async fn flood(world: &World, desk: &Client, path: &str, body: impl Fn(usize, String) -> String) -> usize {
    desk.until(&desk.start("earlier").await, "completed").await;
    // Nothing can commit while this is held, so they pile up as they would behind a slow database.
    let mut blocker = world.sql().await;
    sqlx::raw_sql("begin; lock table sagadesk.orders in share mode").execute(&mut blocker).await.unwrap();
    let filling = |order: usize| "x".repeat(if order.is_multiple_of(10) { 900_000 } else { 10 });
    let post = async |order| {
        let request = desk.request(Method::POST, &format!("/api/v1{path}")).body(body(order, filling(order)));
        // The desk reads a refused body only for so long, and then hangs up.
        Some(Reply::of(request.send().await.ok()?).await)
    };
    let mut replies = futures::stream::iter(0..3000).map(post).buffer_unordered(3000).filter_map(std::future::ready);
    let mut overloaded = 0;
    while overloaded < 500 {
        let reply = replies.next().await.unwrap();
        assert_eq!((reply.status, reply.header("retry-after")), (503, "2"));
        overloaded += usize::from(reply.json["code"] == "overloaded");
    }
    for page in ["/", "/orders/earlier", "/api/v1/orders/earlier", "/readyz"] {
        assert_eq!(desk.page(page).await.status, 200, "{page}");
    }
    drop(blocker);
    replies.filter(|reply| std::future::ready(reply.status < 300)).count().await
}

#[tokio::test(flavor = "multi_thread")]
async fn a_flood_of_starts_is_refused_in_part_and_leaves_the_pages_usable() {
    let world = World::new().await;
    let desk = serve_capped(&world, &step("a", ""));
    let start = |order, input| format!(r#"{{"saga": "checkout", "order_id": "{order}", "input": "{input}"}}"#);
    let started = flood(&world, &desk, "/sagas", start).await;
    desk.until_count("completed", started + 1).await;
    assert!(started > 100 && world.count("select count(*) from sagadesk.sagas").await == started as i64 + 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_flood_of_events_is_refused_in_part_and_those_that_were_taken_are_kept() {
    let world = World::new().await;
    let desk = serve_capped(&world, &step("a", ""));
    let event = |order, text| {
        format!(r#"{{"id": "{order}", "source": "shop", "type": "Noted", "order_id": "{order}", "text": "{text}"}}"#)
    };
    let taken = flood(&world, &desk, "/events", event).await;
    assert!(taken > 100 && world.count("select count(*) from sagadesk.orders").await == taken as i64 + 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn slow_senders_and_idle_streams_hold_up_nobody() {
    let world = World::new().await;
    let (desk, mut held) = (serve_capped(&world, &step("a", "")), Vec::new());
    let head = |line| format!("{line} HTTP/1.1\r\nhost: desk\r\nauthorization: Bearer {}\r\n", desk.token);
    let promise = "content-length: 1000000\r\n\r\n{";
    for text in [
        head("GET /"),
        head("GET /live") + "\r\n",
        head("POST /fn/act") + promise,
        head("POST /api/v1/cases") + promise,
    ] {
        for _ in 0..200 {
            let mut stream = TcpStream::connect(desk.url.trim_start_matches("http://")).await.unwrap();
            stream.write_all(text.as_bytes()).await.unwrap();
            held.push(stream);
        }
    }
    desk.until(&desk.start("A-1").await, "completed").await;
    assert_eq!((desk.page("/orders/A-1").await.status, desk.act("/orders/A-1/reveal").await.status), (200, 200));
    let mut answer = [0; 12];
    held.last_mut().unwrap().read_exact(&mut answer).await.unwrap();
    assert_eq!(&answer, b"HTTP/1.1 408");
    drop(held);
    eventually("their connections are closed", async || (desk.open_files() < 100).then_some(())).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn what_is_too_large_deep_or_many_is_refused_by_name() {
    let world = World::new().await;
    let desk = serve_capped(&world, &step("a", ""));
    let deep = format!("{}{}", "[".repeat(400_000), "]".repeat(400_000));
    let start = |more: String| format!(r#"{{"saga": "checkout", "order_id": "A-1", {more}}}"#);
    let cases = [
        ("/sagas", start(format!(r#""input": "{}""#, "x".repeat(20 << 20))), "413 too_large", "1 MiB"),
        ("/sagas", start(format!(r#""customer": {deep}"#)), "422 invalid", "customer"),
        ("/sagas?wait=61s", start(r#""input": 1"#.into()), "422 invalid", "60s"),
        ("/bulk-actions", format!(r#"{{"action": "retry", "filter": {deep}}}"#), "422 invalid", "filter"),
        ("/people", json!({"name": "x".repeat(101), "roles": ["support"]}).to_string(), "422 invalid", "100"),
    ];
    for (path, body, refusal, mention) in cases {
        let reply = desk.post_raw(path, body).await;
        assert!(
            reply.refusal() == refusal && reply.text.contains(mention),
            "{path}: {} {:.300}",
            reply.status,
            reply.text
        );
    }
    assert_eq!(desk.post_raw("/events", deep.clone()).await.ok()["refused"][0]["code"], "malformed");
    assert_eq!(desk.submit("/sign-in", &format!("name={}", "x".repeat(20_000))).await.status, 413);
    let header = desk.request(Method::GET, "/").header("cookie", "x".repeat(200_000)).send().await;
    assert!(header.is_err() || header.is_ok_and(|reply| reply.status() == 431));

    // Depth as such is no fault in what the desk only passes on.
    desk.post_raw("/sagas?wait=30s", start(format!(r#""input": {deep}"#))).await.ok();
    assert_eq!(desk.post_raw("/sagas", start(format!(r#""input":  {deep}"#))).await.status, 200);
    assert_eq!(desk.page(&format!("/messages/{}", world.service.call("/a", 1).await.key)).await.status, 200);
}

#[tokio::test(flavor = "multi_thread")]
async fn one_order_has_at_most_a_thousand_sagas_and_shows_its_latest_entries() {
    let world = World::new().await;
    let desk = serve_capped(&world, &step("a", ""));
    let start = async |key: usize| {
        let request = desk.request(Method::POST, "/api/v1/sagas").header("idempotency-key", key);
        Reply::to(request.json(&json!({"saga": "checkout", "order_id": "undefined"}))).await
    };
    futures::stream::iter(0..1000).for_each_concurrent(64, async |key| drop(start(key).await.ok())).await;
    let (refused, repeated) = (start(1000).await, start(7).await);
    assert!(refused.refusal() == "422 invalid" && refused.text.contains("1000 sagas") && repeated.status == 200);
    desk.until_count("completed", 1000).await;

    let entries = r#"insert into sagadesk.timeline (order_id, id, at, event)
        select 'undefined', nextval('sagadesk.timeline_ids'), now(), '{"kind": "compensating"}' from generate_series(1, 200000)"#;
    world.run_sql(entries).await;
    assert_eq!(desk.timeline("undefined").await[0], "Only the latest 50,000 entries are shown");
    assert_eq!(desk.page("/orders/undefined").await.status, 200);
}
