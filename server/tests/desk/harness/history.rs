//! A large history, made quickly: the engine runs one order of each kind, and their rows are then copied.

use super::track::{Track, start_all};
use super::{Client, Instance, World, eventually, json};
use futures::StreamExt;

/// The order with a very long timeline.
const LONG_ORDER: &str = "long-0";
const LONG_TIMELINE: usize = 20_000;
const DAYS: usize = 400;

/// The order to copy, its saga, its state, and how many of a hundred orders are like it. The last two are the newest.
const KINDS: [(&str, &str, &str, usize); 4] = [
    ("sold", "paying", "completed", 86),
    ("refused", "paying", "compensated", 3),
    ("dead", "paying", "needs_attention", 1),
    ("waiting", "stalled", "running", 10),
];
/// Orders come last, since the others' copying reads that table.
const TABLES: [&str; 8] =
    ["timeline", "messages", "sagas", "payments", "outbox", "dead_letters", "timeline_details", "orders"];

/// What differs between copies, by column. Times and UUIDs are moved as well.
const VARIED: [(&str, &str); 9] = [
    ("order_id", "new_id"),
    ("orders.id", "new_id"),
    ("folded_id", "lower(new_id)"),
    ("email", "'customer' || n::bigint * 7919 % 2000003 || '@example.com'"),
    ("amount", "500 + n::bigint * 7919 % 20000"),
    ("reference", "left(reference, 3) || md5(new_id)"),
    ("revision", "n"),
    ("wake_at", "wake_at"),
    ("due_at", "least(due_at + (new_at - old_at), now())"),
];

/// The orders are `A-1` and on. Gives a desk that serves them.
pub async fn build(world: &World, track: &Track, orders: usize) -> Instance {
    let first = world.serve(&track.config());
    run_originals(&first).await;
    world.until_rows("select count(*) from sagadesk.sagas where at_step is not null and filed_under = ''", 0).await;
    drop(first);
    copy(world, orders).await;
    let desk = world.serve(&track.config());
    for order in (0..100).map(|hundred| format!("A-{}", 50 + hundred * 100 % (orders / 2))) {
        desk.post(&format!("/orders/{order}/notes"), json!({"text": "Called about this order."})).await.ok();
        desk.request_refund(&order, 50).await;
    }
    desk
}

async fn run_originals(desk: &Client) {
    for (order, saga, state, _) in KINDS.into_iter().chain([("long", "paying", "completed", 0)]) {
        start_all(desk, saga, order, 1).await;
        let has_settled = async || (desk.get(&format!("/orders/{order}-0")).await["state"] == state).then_some(());
        eventually("the order has settled", has_settled).await;
    }
    start_all(desk, "paying", "owed", 200).await;
    eventually("every refund has failed", async || (desk.get("/overview").await["open_cases"] == 200).then_some(()))
        .await;
}

async fn copy(world: &World, orders: usize) {
    let [sold, refused, dead, waiting] = KINDS.map(|(order, ..)| order);
    let [_, refusals, deaths, backlog] = KINDS.map(|(.., share)| share);
    let plan = format!(
        "create unlogged table copies as
         select n, 'A-' || n as new_id, new_at,
                lpad(to_hex((date_part('epoch', new_at) * 1000)::bigint), 12, '0')
                    || '7' || left(md5(n::text), 13) as new_saga,
                case when n > {orders} - {orders} / 100 * {backlog} then '{waiting}-0'
                     when n > {orders} - {orders} / 100 * {} then '{dead}-0'
                     when n % 100 < {refusals} then '{refused}-0' else '{sold}-0' end as original
         from generate_series(1, {orders}) n,
              lateral (select '{}'::timestamptz - ({orders} - n) * (interval '{DAYS} days' / {orders}) as new_at) placed;
         analyze copies",
        backlog + deaths,
        chrono::Utc::now() - chrono::TimeDelta::minutes(1),
    );
    world.run_sql(&plan).await;
    futures::stream::iter(TABLES).for_each_concurrent(2, |table| copy_table(world, table)).await;
    world.run_sql(&format!(include_str!("history.sql"), order = LONG_ORDER, entries = LONG_TIMELINE)).await;
    world.run_sql("checkpoint").await;
}

async fn copy_table(world: &World, table: &str) {
    let of_table = "select attname::text, atttypid::regtype::text from pg_attribute
                    where attrelid = ('sagadesk.' || $1)::regclass and attnum > 0 order by attnum";
    let columns: Vec<(String, String)> =
        sqlx::query_as(of_table).bind(table).fetch_all(&mut world.sql().await).await.unwrap();
    let values = Vec::from_iter(columns.iter().map(|(name, kind)| {
        let varied = VARIED.iter().find(|(own, _)| own == name || *own == format!("{table}.{name}"));
        match (varied, kind.as_str()) {
            (Some((_, value)), _) => (*value).to_owned(),
            (_, "uuid") => format!("(new_saga || right({name}::text, 6))::uuid"),
            (_, "timestamp with time zone") => format!("{name} + (new_at - old_at)"),
            _ => name.clone(),
        }
    }));
    let order = match table {
        "orders" => "own.id",
        "outbox" => "(select order_id from sagadesk.messages where id = message_id)",
        _ => "own.order_id",
    };
    // Indexes are built far more quickly than they are filled.
    let statements = format!(
        "set session_replication_role = replica; set maintenance_work_mem = '1GB'; set jit = off;
         set max_parallel_maintenance_workers = 0; set enable_mergejoin = off; set enable_nestloop = off;
         create temp table originals as
         select own.*, old.id as original, old.placed_at as old_at
         from sagadesk.{table} own join sagadesk.orders old on old.id = {order}
         where old.id like '%-0';
         analyze originals;
         create temp table dropped as
         select indexrelid::regclass::text as name, pg_get_indexdef(indexrelid) as definition from pg_index
         where indrelid = 'sagadesk.{table}'::regclass
           and not exists (select from pg_constraint where conindid = indexrelid);
         do $$ declare own record; begin
             for own in table dropped loop execute 'drop index ' || own.name; end loop;
             insert into sagadesk.{table} select {} from copies join originals using (original);
             for own in table dropped loop execute own.definition; end loop;
         end $$",
        values.join(", "),
    );
    world.run_sql(&statements).await;
    world.run_sql(&format!("vacuum (analyze, index_cleanup off) sagadesk.{table}")).await;
}
