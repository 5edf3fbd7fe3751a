//! A million-row export through the command, on a desk that has a million payments or none of them.

use crate::harness::process::megabytes;
use crate::harness::{World, charge};
use std::io::Write;
use std::process::Stdio;
use std::time::{Duration, Instant};

const ROWS: i64 = 1_000_000;

/// Straight into the tables, since running a million sagas would take minutes and time nothing here.
const PAYMENTS: &str = "
    with placed as (
        select n, 'A-' || n as id, timestamptz '2027-01-01' + n * interval '2 s' as at from generate_series(1, $1) n
    ), orders as (
        insert into sagadesk.orders (id, folded_id, placed_at) select id, lower(id), at from placed
    )
    insert into sagadesk.payments (id, order_id, saga_id, kind, origin, state, provider, reference, alias, amount,
                                   currency, created_at, settled_at, changed_at)
    select gen_random_uuid(), id, gen_random_uuid(), 'charge', 'desk', 'succeeded', 'cards', 'pi_' || md5(n::text),
           'ch_' || md5(n::text), 100 + n % 90000, 'EUR', at, at, at from placed";

/// In the layout of Stripe's payments export. Of each thousand, one is left out and one has another amount.
const EXPORT: &str = r#"
    copy (select 'ch_' || md5(n::text) as id, timestamp '2027-01-01' + n * interval '2 s' as "Created date (UTC)",
                 round((100 + n % 90000 + (n % 1000 = 7)::int) / 100.0, 2) as "Amount", '0.00' as "Amount Refunded",
                 'eur' as "Currency", 'true' as "Captured", 'An order from the web shop' as "Description", '0.85' as "Fee",
                 'Paid' as "Status", 'customer' || n || '@example.com' as "Customer Email",
                 'pi_' || md5(n::text) as "PaymentIntent ID", 'A-' || n as "order_id (metadata)"
          from generate_series(1, 1001001) n where n % 1000 <> 500 order by n desc)
    to stdout (format csv, header)"#;

pub async fn time_all() {
    println!("\n| `sagadesk reconcile` of {ROWS} rows | Time | Peak memory | Result |\n|---|---|---|---|");
    for (name, payments) in [("One row in 500 differs", 1_001_001), ("Every row differs", 0)] {
        let world = World::new().await;
        std::fs::write(
            world.folder.path().join("sagadesk.toml"),
            charge("", &[]).replace("SERVICE", &world.service.url),
        )
        .unwrap();
        let mut sql = world.sql().await;
        sqlx::query(PAYMENTS).bind(payments).execute(&mut sql).await.unwrap();
        sqlx::raw_sql("vacuum analyze").execute(&mut sql).await.unwrap();
        let mut file = std::io::BufWriter::new(std::fs::File::create(world.folder.path().join("export.csv")).unwrap());
        let mut rows = sql.copy_out_raw(EXPORT).await.unwrap();
        while let Some(row) = futures::StreamExt::next(&mut rows).await {
            file.write_all(&row.unwrap()).unwrap();
        }
        drop((file, rows));
        sqlx::raw_sql("checkpoint").execute(&mut sql).await.unwrap();

        let (began, mut peak) = (Instant::now(), 0);
        let mut command = world.command().args(["reconcile", "export.csv"]).stdout(Stdio::piped()).spawn().unwrap();
        while command.try_wait().unwrap().is_none() {
            peak = megabytes(command.id(), "VmHWM").unwrap_or(peak);
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        let (took, printed) = (began.elapsed().as_secs_f64(), command.wait_with_output().unwrap().stdout);
        let result = str::from_utf8(&printed).unwrap().lines().next().unwrap().split_once(": ").unwrap().1;
        println!("| {name} | {took:.1} s | {peak} MB | {result} |");
    }
}
