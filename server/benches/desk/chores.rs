//! The occasional jobs, through each interface that offers them, at one size and at ten times that.

use crate::harness::track::Track;
use crate::harness::{Client, Instance, Reply, Team, World, eventually, history, json, sagadesk};
use futures::TryStreamExt;
use reqwest::Method;
use std::time::{Duration, Instant};

const SIZES: [usize; 2] = [10_000, 100_000];

const EXPORT: &str = r#"
    copy (select reference as id, created_at at time zone 'utc' as "Created date (UTC)", currency as "Currency",
                 round(amount / 100.0, 2) as "Amount", 'Paid' as "Status", round(coalesce((
                     select sum(amount) from sagadesk.payments where parent_id = charge.id and state = 'succeeded'), 0)
                     / 100.0, 2) as "Amount Refunded"
          from sagadesk.payments charge where kind = 'charge')
    to stdout (format csv, header)"#;

#[derive(Default)]
struct Times(Vec<(&'static str, Duration)>);

impl Times {
    async fn of<T>(&mut self, chore: &'static str, work: impl AsyncFnOnce() -> T) -> T {
        let (began, outcome) = (Instant::now(), work().await);
        self.0.push((chore, began.elapsed()));
        outcome
    }
}

pub async fn time_all() {
    let [mut small, mut large] = [(); 2].map(|()| Times::default());
    for (times, orders) in [&mut small, &mut large].into_iter().zip(SIZES) {
        on_a_history(times, orders).await;
        attach(times, orders).await;
        demo(times, orders / 10 * 3).await;
    }
    println!("\n| Chore | {} orders | {} |\n|---|---|---|", SIZES[0], SIZES[1]);
    for ((chore, small), (_, large)) in small.0.iter().zip(&large.0) {
        println!("| {chore} | {small:.1?} | {large:.1?} |");
    }
}

async fn on_a_history(times: &mut Times, orders: usize) {
    let (world, track) = (World::new().await, Track::open().await);
    drop(history::build(&world, &track, orders).await);
    let start = async || {
        let desk = world.serve(&track.config());
        assert_eq!(desk.page("/").await.status, 200);
        desk
    };
    let desk = times.of("Start-up, until the overview is drawn", start).await;
    let export = async || assert!(desk.page("/api/v1/orders.csv").await.text.lines().count() > orders);
    times.of("Export", export).await;
    reconcile(times, &world, &desk).await;
    erase(times, &world, &desk, orders / 1000).await;
    archive(times, &world, &desk).await;
    times.of("Backup", async || world.cli(&["backup", "desk.dump"])).await;
    drop(desk);

    let retention = async || {
        let desk = world.serve(&(track.config() + "[retention]\norders = \"40d\"\nrefundable_for = \"40d\""));
        let deadline = Instant::now() + Duration::from_secs(600);
        while !desk.log().contains("retention has removed") {
            assert!(Instant::now() < deadline, "retention does not end");
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    };
    times.of("Retention", retention).await;
    assert!(world.count("select count(*) from sagadesk.orders").await < orders as i64 / 5);
}

async fn reconcile(times: &mut Times, world: &World, desk: &Client) {
    let mut sql = world.sql().await;
    let file = sql.copy_out_raw(EXPORT).await.unwrap().try_collect::<Vec<_>>().await.unwrap().concat();
    std::fs::write(world.folder.path().join("export.csv"), &file).unwrap();
    let by_command = async || world.command().args(["reconcile", "export.csv"]).output().unwrap();
    let printed = times.of("Reconciliation, command", by_command).await;
    assert!(printed.stdout.starts_with(b"Reconciliation"), "{printed:?}");

    let by_api = async || assert_eq!(desk.run(desk.post_raw("/statements", file.clone()).await).await["state"], "done");
    times.of("Reconciliation, API", by_api).await;
    let heading = b"--part\r\ncontent-disposition: form-data; name=\"file\"; filename=\"export.csv\"\r\n\r\n";
    let upload = desk.request(Method::POST, "/reconcile").header("content-type", "multipart/form-data; boundary=part");
    let by_page = async || {
        let reply = Reply::to(upload.body([&heading[..], &file, b"\r\n--part--\r\n"].concat())).await;
        desk.until_at(&reply.header("location").replace("reconciliation", "reconciliations"), "/state", "done").await;
    };
    times.of("Reconciliation, page", by_page).await;
}

/// A customer with so many orders.
async fn erase(times: &mut Times, world: &World, desk: &Client, orders: usize) {
    let regulars = format!(
        "update sagadesk.orders set email = first || '@example.com'
         from unnest(array[1000, 2000]) first, generate_series(first, first + {orders} - 1) n where id = 'A-' || n"
    );
    world.run_sql(&regulars).await;
    times.of("Erasure, API", async || desk.act("/orders/A-1000/erase").await.ok()).await;
    times.of("Erasure, page", async || submit(desk, "erase", "A-2000").await).await;
    assert_eq!(world.count("select count(*) from sagadesk.erasures").await, 2 * orders as i64);
}

/// Half of the dead letters each way.
async fn archive(times: &mut Times, world: &World, desk: &Client) {
    let copies = "select message_id::text from sagadesk.dead_letters where order_id like 'A-%'";
    let ids: Vec<String> = sqlx::query_scalar(copies).fetch_all(&mut world.sql().await).await.unwrap();
    let (some, others) = ids.split_at(ids.len() / 2);
    let is_done = async || desk.list("/bulk-actions?state=open").await.is_empty().then_some(());
    let by_api = async || {
        desk.bulk(json!({"action": "archive", "ids": some})).await;
        eventually("they are archived", is_done).await;
    };
    times.of("Bulk archiving, API", by_api).await;
    let by_page = async || {
        submit(desk, "bulk_archive", &format!("ids={}", others.join(","))).await;
        eventually("they are archived", is_done).await;
    };
    times.of("Bulk archiving, page", by_page).await;
    let archived = world.count("select count(*) from sagadesk.dead_letters where state = 'archived'").await;
    assert_eq!(archived, ids.len() as i64);
}

async fn submit(desk: &Client, verb: &str, target: &str) {
    let form = [("verb", verb), ("target", target), ("once", verb), ("back", "/"), ("reason", "a benchmark")];
    let form = form.map(|(name, value)| (format!("form[{name}]"), value));
    let reply = Reply::to(desk.request(Method::POST, "/fn/act").form(&form)).await;
    assert!(reply.text.contains("summary"), "{}", reply.text);
}

/// An outbox of ten rows for each order, among a table for each 500.
async fn attach(times: &mut Times, orders: usize) {
    let mut team = Team::with_tables(&crate::sources::OUTBOX.replace("ROWS", &(10 * orders).to_string())).await;
    for table in 0..orders / 500 {
        let rows = "select n as id, md5(n::text) as name, now() as created_at from generate_series(1, 1000) n";
        team.run(&format!("create table other_{table} as {rows}")).await;
    }
    team.run("analyze").await;
    let config = times.of("`attach`", async || team.world.cli(&["attach", &team.url("reader")])).await;
    std::fs::write(team.world.folder.path().join("sagadesk.toml"), &config).unwrap();
    let password = config.split_once("${").and_then(|(_, rest)| rest.split_once('}')).unwrap().0;
    let check = async || team.world.command().arg("check").env(password, "r").output().unwrap();
    let checked = times.of("`check`", check).await;
    assert!(checked.status.success(), "{checked:?}");
}

async fn demo(times: &mut Times, orders: usize) {
    let folder = tempfile::tempdir().unwrap();
    let start = async || Instance::start(sagadesk(folder.path()).args(["demo", "--orders", &orders.to_string()]), "");
    let mut demo = times.of("The demo's start", start).await;
    demo.signal(rustix::process::Signal::TERM);
    demo.exit_status().await;
}
