//! What has brought down other queues on Postgres. Each asserts the cause's absence, and prints the times.

use crate::harness::*;
use futures::StreamExt;
use std::time::{Duration, Instant};

/// Sagas a second, from 32 clients that each wait for the end of one before they start the next.
async fn race(desk: &Client, orders: std::ops::Range<usize>) -> u64 {
    let (began, count) = (Instant::now(), orders.len());
    let start = async |order| {
        let ended =
            desk.post("/sagas?wait=60s", json!({"saga": "checkout", "order_id": format!("A-{order}")})).await.ok();
        assert_eq!(ended["state"], "completed");
    };
    futures::stream::iter(orders).for_each_concurrent(32, start).await;
    (count as f64 / began.elapsed().as_secs_f64()) as u64
}

fn three_steps() -> [String; 3] {
    ["a", "b", "c"].map(|name| step(name, "timeout = \"2m\""))
}

#[tokio::test(flavor = "multi_thread")]
async fn open_tabs_count_the_stuck_sagas_exactly_without_reading_the_finished_ones() {
    let ((world, desk), finished, orders) =
        (World::with_steps(&three_steps()).await, sized(100_000, 2_000_000), sized(200, 5000));
    race(&desk, 0..1).await;
    world.run_sql(&format!(
        "insert into sagadesk.sagas
             (id, order_id, name, definition_id, state, progress, version, started_at, state_since, fingerprint, is_ledger)
         select (lpad(to_hex(n), 26, '0') || '000000')::uuid, 'old-' || lpad(n::text, 7, '0'), name, definition_id, state, progress, 1,
                started_at, state_since, 0, false
         from sagadesk.sagas, generate_series(1, {finished}) n;
         analyze sagadesk.sagas"
    ))
    .await;
    for order in (0..50).map(|number| format!("stuck-{number}")) {
        world.service.on_order("/a", &order, [Answer::status(404)]);
        desk.start(&order).await;
    }
    desk.until_count("needs_attention", 50).await;
    let (alone, slowest) = (race(&desk, 1..orders).await, std::cell::Cell::new(Duration::ZERO));
    let tab = async || {
        loop {
            for page in ["/", "/sagas?state=needs_attention"] {
                let began = Instant::now();
                assert_eq!(desk.page(page).await.status, 200);
                slowest.set(slowest.get().max(began.elapsed()));
            }
            assert_eq!(desk.get("/overview").await["sagas"]["needs_attention"], 50);
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    };
    let watched = tokio::select! {
        _ = futures::future::join_all((0..10).map(|_| tab())) => unreachable!(),
        rate = race(&desk, orders..2 * orders) => rate,
    };
    // A backend hands in its statistics when it ends.
    drop(desk);
    let own = "select count(*) from pg_stat_activity where application_name = 'sagadesk'";
    eventually("its connections are closed", async || (world.count(own).await == 0).then_some(())).await;
    let read =
        world.count("select seq_tup_read + idx_tup_fetch from pg_stat_user_tables where relname = 'sagas'").await;
    assert!(read < finished as i64, "{read} rows were read");
    println!(
        "At {finished} finished sagas: {alone} a second alone, {watched} with ten tabs, whose slowest page took {:.0?}",
        slowest.get()
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn an_old_transaction_is_reported_and_delivery_goes_on_under_it() {
    let alerts = format!("{ALERT_SOON}[alerts.rules.old_transaction]\nafter = \"2s\"\n").replace("100ms", "1s");
    let ((world, desk), orders, sample) =
        (World::with_steps(&[three_steps().concat(), alerts]).await, sized(600, 67_000), sized(100, 3000));
    world.service.on_order("/a", "hung", [Answer::status(200).held()]);
    let hung = desk.start("hung").await;
    let before = race(&desk, 0..sample).await;

    let mut report = world.sql().await;
    let begin = "begin isolation level repeatable read; select pg_backend_pid() from sagadesk.outbox limit 1";
    let process: i32 = sqlx::Row::get(&sqlx::raw_sql(begin).fetch_one(&mut report).await.unwrap(), 0);
    let long_ours = "select count(*) from pg_stat_activity
                     where application_name = 'sagadesk' and xact_start < now() - interval '10 s'";
    race(&desk, sample..orders / 4).await;
    assert_eq!(world.count(long_ours).await, 0);
    world.service.release();
    desk.until(&hung, "completed").await;
    race(&desk, orders / 4..orders).await;
    let under_it = race(&desk, orders..orders + sample).await;
    let alert = format!("/alerts/{}", desk.only("/alerts?kind=old_transaction").await);
    assert!(desk.get(&alert).await.to_string().contains(&format!("Postgres process {process} has held back vacuum")));

    drop(report);
    desk.until_at(&alert, "/state", "resolved").await;
    world.run_sql("vacuum sagadesk.outbox").await;
    let after = race(&desk, orders + sample..orders + 2 * sample).await;
    println!(
        "Sagas a second: {before} before, {under_it} after {} messages under an old snapshot, {after} after vacuum",
        3 * orders
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn no_commit_waits_for_the_lock_that_notifications_take() {
    let (world, desk) = World::with_steps(&three_steps()).await;
    let mut listener = sqlx::postgres::PgListener::connect(&world.postgres.url()).await.unwrap();
    listener.listen("sagadesk").await.unwrap();
    race(&desk, 0..1).await;
    listener.recv().await.unwrap();
    let waiting = "select count(*) from pg_stat_activity where wait_event_type = 'Lock' and wait_event = 'object'";
    let (mut db, mut notifications, began) = (world.sql().await, 0, Instant::now());
    let sample = async {
        loop {
            assert_eq!(sqlx::query_scalar::<_, i64>(waiting).fetch_one(&mut db).await.unwrap(), 0);
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    let count = async {
        while listener.recv().await.is_ok() {
            notifications += 1;
        }
    };
    let rate = tokio::select! { rate = race(&desk, 1..sized(500, 20_000)) => rate, () = sample => 0, () = count => 0 };
    assert!(rate > 0 && notifications <= 2 + began.elapsed().as_millis() / 200, "{notifications} notifications");
    println!("32 writers: {rate} sagas a second, {notifications} notifications, and no commit seen waiting for one");
}
