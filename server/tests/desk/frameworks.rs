//! The presets that write, against the real pg-boss, DBOS and Laravel queue and their own workers.

use crate::harness::framework::Worker;
use crate::harness::*;

const DBOS_KEYS: &str = "writes = true\norder_id = \"/args/0\"";

/// Retries `ord-1002` until it ships, and discards `ord-1003`. `outcome` is what the desk can know of the success.
async fn retry_and_discard(desk: &Client, worker: &mut Worker, message_type: &str, outcome: &str) {
    desk.until_orders("/dead-letters", &["ord-1002", "ord-1003"]).await;
    let failure = desk.item_of("/dead-letters", "ord-1002").await;
    assert_eq!(failure["message_type"], message_type);
    assert!(failure["detail"].as_str().unwrap().contains("the carrier is down"), "{failure}");
    assert!(desk.page("/orders/ord-1002").await.text.contains("the carrier is down"));
    let hits = desk.list(&format!("/search?q={}", failure["message_id"].as_str().unwrap())).await;
    assert_eq!(hits[0]["order_id"], "ord-1002");

    let retried = desk.dead_letter_of("ord-1002").await;
    desk.act(&format!("{retried}/retry")).await.ok();
    worker.until("failed ord-1002", 2).await;
    desk.until_state(&retried, "open").await;

    worker.mend();
    desk.act(&format!("{retried}/retry")).await.ok();
    worker.until("shipped ord-1002", 1).await;
    desk.until_state(&retried, outcome).await;

    let discarded = desk.dead_letter_of("ord-1003").await;
    desk.act(&format!("{discarded}/discard")).await.ok();
    desk.until_state(&discarded, "discarded").await;
    let done = ["shipped ord-1001", "failed ord-1002", "shipped ord-1002", "shipped ord-1003"];
    assert_eq!(done.map(|line| worker.times(line)), [1, 2, 1, 0]);
}

#[tokio::test(flavor = "multi_thread")]
async fn pg_boss_finishes_a_retried_job_once_and_no_dead_letter_copy_is_left_to_run() {
    let world = World::new().await;
    let mut worker = Worker::start(&world, "node", "pg_boss_worker.cjs", &[]).await;
    let desk = world.serve_preset("pg-boss", "writes = true\norder_id = \"/orderId\"");
    desk.until_on_timeline("ord-1001", "ship-order").await;
    world.until_rows("select count(*) from pgboss.job where name = 'unshipped'", 2).await;
    retry_and_discard(&desk, &mut worker, "ship-order", "settled").await;
    world.until_rows("select count(*) from pgboss.job where data ? 'orderId' and state <> 'completed'", 0).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_pg_boss_job_whose_dead_letter_copy_was_worked_on_is_not_retried() {
    let world = World::new().await;
    let worker = Worker::start(&world, "node", "pg_boss_worker.cjs", &[]).await;
    let desk = world.serve_preset("pg-boss", "writes = true");
    let letter = desk.dead_letter_of("ord-1002").await;
    world.run_sql("update pgboss.job set state = 'completed', completed_on = now() where name = 'unshipped'").await;
    desk.retry_in_vain(&letter).await;
    assert_eq!(world.count("select count(*) from pgboss.job where name = 'ship-order' and retry_limit > 0").await, 0);
    assert_eq!(worker.times("failed ord-1002"), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn dbos_finishes_a_retried_workflow_without_repeating_its_finished_steps() {
    let world = World::new().await;
    let mut worker = Worker::start(&world, "python3", "dbos_worker.py", &[]).await;
    let desk = world.serve_preset("dbos", DBOS_KEYS);
    desk.until_on_timeline("ord-1002", "charge").await;
    retry_and_discard(&desk, &mut worker, "checkout", "settled").await;
    assert_eq!(worker.times("charged ord-1002"), 1);
    for (order, state) in [("ord-1001", "completed"), ("ord-1002", "completed"), ("ord-1003", "resolved")] {
        desk.until(desk.item_of("/sagas", order).await["id"].as_str().unwrap(), state).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_dbos_workflow_can_be_retried_as_a_saga() {
    let world = World::new().await;
    let worker = Worker::start(&world, "python3", "dbos_worker.py", &[]).await;
    let desk = world.serve_preset("dbos", DBOS_KEYS);
    let saga = desk.item_of("/sagas", "ord-1002").await;
    assert_eq!(saga["saga"], "checkout");
    let saga = saga["id"].as_str().unwrap();
    desk.until(saga, "needs_attention").await;
    worker.mend();
    desk.act(&format!("/sagas/{saga}/retry")).await.ok();
    desk.until(saga, "completed").await;
    assert_eq!(["charged ord-1002", "shipped ord-1002"].map(|line| worker.times(line)), [1, 1]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_dbos_order_that_was_refunded_is_not_shipped_by_retrying_its_workflow_or_the_child() {
    let world = World::new().await;
    let worker = Worker::start(&world, "python3", "dbos_worker.py", &["undo", "nested"]).await;
    let failed = "select count(*) from dbos.workflow_status where status = 'ERROR'";
    world.until_rows(failed, 4).await;
    worker.mend();
    let desk = world.serve_preset("dbos", DBOS_KEYS);
    let letters = eventually("both parents and both children are dead letters", async || {
        Some(desk.list("/dead-letters").await).filter(|letters| letters.len() == 4)
    })
    .await;
    for letter in letters {
        desk.retry_in_vain(&format!("/dead-letters/{}", letter["id"].as_str().unwrap())).await;
    }
    assert_eq!(world.count(failed).await, 4);
    assert_eq!(["refunded ord-1002", "shipped ord-1002"].map(|line| worker.times(line)), [1, 0]);
}

#[tokio::test(flavor = "multi_thread")]
async fn laravel_finishes_a_retried_job_once() {
    let world = World::new().await;
    let mut worker = Worker::start(&world, "php", "laravel_worker.php", &[]).await;
    let desk = world.serve_preset("laravel", "writes = true");
    // Laravel deletes a job that succeeds, so the desk never sees it delivered.
    retry_and_discard(&desk, &mut worker, "App\\Jobs\\ShipOrder", "gone").await;
    world.until_rows("select (select count(*) from public.jobs) + (select count(*) from public.failed_jobs)", 0).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_laravel_job_with_a_deadline_is_not_retried() {
    let world = World::new().await;
    let _worker = Worker::start(&world, "php", "laravel_worker.php", &["deadline"]).await;
    let desk = world.serve_preset("laravel", "writes = true");
    desk.retry_in_vain(&desk.dead_letter_of("ord-1002").await).await;
    assert_eq!(world.count("select last_value from public.jobs_id_seq").await, 3);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_laravel_job_from_another_driver_is_not_retried() {
    let world = World::new().await;
    let _worker = Worker::start(&world, "php", "laravel_worker.php", &[]).await;
    let desk = world.serve_preset("laravel", "writes = true");
    let letter = desk.dead_letter_of("ord-1002").await;
    world.run_sql("update public.failed_jobs set connection = 'redis'").await;
    desk.retry_in_vain(&letter).await;
    assert_eq!(world.count("select last_value from public.jobs_id_seq").await, 3);
}
