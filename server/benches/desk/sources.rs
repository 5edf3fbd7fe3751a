//! Importing a team's tables, and then keeping up with them.

use crate::harness::{Instance, Team};
use std::time::{Duration, Instant};

const SMALL: i64 = 5000;
const OTHER_KINDS_ROWS: i64 = 200_000;
const QUIET: Duration = Duration::from_secs(20);

/// Three sent messages for each order, and a hundred that have failed, with the indexes that `attach` advises.
pub const OUTBOX: &str = "
    create table outbox (id bigserial primary key, event_id uuid default gen_random_uuid(), kind text, body jsonb,
                         status text default 'NEW', made timestamptz default now());
    insert into outbox (kind, body, status, made)
    select (array['OrderPlaced', 'PaymentTaken', 'OrderShipped'])[1 + n % 3],
           jsonb_build_object('order', jsonb_build_object('id', 'A-' || n / 3, 'total', n % 9000, 'currency', 'EUR'),
                              'customer', md5(n::text) || '@example.com', 'lines', '[{\"sku\": \"MUG\", \"quantity\": 2}]'::jsonb),
           case when n % (ROWS / 100) = 0 then 'FAILED' else 'SENT' end, now() - (ROWS - n + 60) * interval '1 s'
    from generate_series(1, ROWS) n;
    create index on outbox (status) where status <> 'SENT';
    create index on outbox (made)";
const OUTBOX_QUERY: &str = r#"
    [QUERY.outbox]
    sql = "select id, event_id as message_id, kind as type, body as payload, status as state, made as created_at from outbox"
    states = { NEW = "pending", SENT = "delivered", FAILED = "dead" }"#;

const SALES: &str = "
    create table sales as
    select n as id, gen_random_uuid() as saga, 'A-' || n as ord, 100 + n % 9000 as cents, 'pi_' || md5(n::text) as ref,
           md5(n::text) || '@example.com' as mail, now() - (ROWS - n + 60) * interval '1 s' as made
    from generate_series(1, ROWS) n;
    alter table sales add primary key (id), add unique (saga);
    create index on sales (made)";
const OTHER_KINDS: [(&str, &str); 3] = [
    ("orders", "id, ord as order_id, cents as amount, 'EUR' as currency, mail as email"),
    ("sagas", "saga as id, ord as order_id, 'done' as state, false as is_open"),
    ("payments", "id, ord as order_id, cents as amount, 'EUR' as currency, ref as reference"),
];

pub async fn time_all() {
    let large = crate::setting("SOURCE_ROWS", 5_000_000) as i64;
    println!(
        "\n| Source | Import, rows a second | Peak memory | A quiet poll's time at the source | New row to page, slowest |"
    );
    println!("|---|---|---|---|---|");
    for rows in [SMALL, large] {
        let (mut team, desk, import) = import(OUTBOX, OUTBOX_QUERY, rows).await;
        let (poll, delay) = (quiet_poll(&mut team).await, slowest_arrival(&mut team, &desk).await);
        println!("| An outbox of {rows} rows | {import} | {poll:.1} ms | {delay:.2} s |");
    }
    for (kind, columns) in OTHER_KINDS {
        let query = format!("[QUERY.{kind}]\nsql = \"select {columns}, made as created_at from sales\"");
        println!("| {OTHER_KINDS_ROWS} {kind} | {} | | |", import(SALES, &query, OTHER_KINDS_ROWS).await.2);
    }
}

async fn import(tables: &str, query: &str, rows: i64) -> (Team, Instance, String) {
    let mut team = Team::with_tables(&tables.replace("ROWS", &rows.to_string())).await;
    team.run("vacuum analyze").await;
    team.run("checkpoint; alter role reader set log_min_duration_statement = 0").await;
    let began = Instant::now();
    let desk = team.world.serve(&team.source("billing", query).replace("poll_every = \"50ms\"", ""));
    while desk.get("/sources/billing").await["state"] != "live" {
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    let figures = format!("{:.0} | {} MB", rows as f64 / began.elapsed().as_secs_f64(), desk.megabytes("VmHWM"));
    (team, desk, figures)
}

/// By Postgres's own log of each statement, leaving the sweep aside.
async fn quiet_poll(team: &mut Team) -> f64 {
    let log = || std::fs::read_to_string(team.world.folder.path().join("postgres/server/log")).unwrap();
    let before = log().len();
    tokio::time::sleep(QUIET).await;
    let log = log();
    let statements =
        log[before..].split("duration: ").skip(1).filter(|entry| !entry.contains("order by q.id limit 1000"));
    let milliseconds: f64 = statements.map(|entry| entry.split(' ').next().unwrap().parse::<f64>().unwrap()).sum();
    milliseconds / log[before..].matches("pg_is_in_recovery").count() as f64
}

async fn slowest_arrival(team: &mut Team, desk: &Instance) -> f64 {
    let mut slowest = Duration::ZERO;
    for order in 0..20 {
        tokio::time::sleep(Duration::from_millis(rand::random_range(0..1000))).await;
        team.run(&format!(r#"insert into outbox (kind, body) values ('OrderPlaced', '{{"orderId": "N-{order}"}}')"#))
            .await;
        let began = Instant::now();
        while desk.page(&format!("/orders/N-{order}")).await.status != 200 {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        slowest = slowest.max(began.elapsed());
    }
    slowest.as_secs_f64()
}
