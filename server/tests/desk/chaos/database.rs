//! A database that fails over, or runs out of disk.

use crate::harness::*;
use reqwest::Method;
use sqlx::ConnectOptions;
use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::io::Write;
use std::time::Duration;

/// Starts sagas from several clients while `meanwhile` runs. It sees the acknowledged orders and the refusals so far.
async fn trade_during(
    desk: &Client,
    meanwhile: impl AsyncFnOnce(&RefCell<Vec<String>>, &RefCell<Vec<Reply>>),
) -> Vec<String> {
    let (acknowledged, refusals, next) = (RefCell::new(Vec::new()), RefCell::new(Vec::new()), Cell::new(0));
    let client = async || {
        loop {
            let order = format!("A-{}", next.replace(next.get() + 1));
            let start = json!({"saga": "checkout", "order_id": order, "input": "x".repeat(500)});
            match Reply::to(desk.request(Method::POST, "/api/v1/sagas").json(&start)).await {
                Reply { status: 201, .. } => acknowledged.borrow_mut().push(order),
                refusal => refusals.borrow_mut().push(refusal),
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::select! {
        _ = futures::future::join_all((0..8).map(|_| client())) => {}
        () = meanwhile(&acknowledged, &refusals) => {}
    }
    assert!(
        refusals.borrow().iter().all(|refusal| refusal.status == 503),
        "{:?}",
        refusals.borrow().iter().find(|own| own.status != 503)
    );
    acknowledged.into_inner()
}

async fn until_more(acknowledged: &RefCell<Vec<String>>) {
    let goal = acknowledged.borrow().len() + 200;
    eventually("more starts are acknowledged", async || (acknowledged.borrow().len() >= goal).then_some(())).await;
}

async fn assert_all_complete(world: &World, desk: &Client, acknowledged: Vec<String>) {
    desk.until_count("running", 0).await;
    let finished =
        HashSet::<_>::from_iter(world.service.calls("/b").into_iter().map(|call| call.json["order_id"].clone()));
    assert!(acknowledged.iter().all(|order| finished.contains(&json!(order))));
    assert_eq!(desk.get("/overview").await["sagas"]["completed"], finished.len());
    assert_eq!(
        HashSet::<_>::from_iter(world.service.calls("/b").into_iter().map(|call| call.key)).len(),
        finished.len()
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_promoted_standby_takes_over_from_a_primary_that_vanishes_with_nothing_acknowledged_lost() {
    let mut team = Team::with_tables("select").await;
    let standby = team.replica().await;
    let world = &mut team.world;
    world.run_sql("alter system set synchronous_standby_names = '*'").await;
    world.run_sql("select pg_reload_conf()").await;
    let in_step = "select count(*) from pg_stat_replication where sync_state = 'sync'";
    eventually("the standby is synchronous", async || (world.count(in_step).await == 1).then_some(())).await;
    let wire = Wire::to_postgres(&world.postgres).await;
    world.database_url = wire.url_like(&world.postgres);
    let desk = world.serve(&[step("a", "timeout = \"2s\""), step("b", "timeout = \"2s\"")].concat());

    let acknowledged = trade_during(&desk, async |acknowledged, _| {
        until_more(acknowledged).await;
        wire.silence();
        world.postgres.crash().unwrap();
        wire.lead_to(&standby.postgres);
        let is_told = async || desk.page("/readyz").await.text.contains("read-only standby").then_some(());
        eventually("it says why it is not ready", is_told).await;
        let mut db = standby.postgres.connect_options().connect().await.unwrap();
        sqlx::raw_sql("select pg_promote()").execute(&mut db).await.unwrap();
        until_more(acknowledged).await;
    });
    assert_all_complete(world, &desk, acknowledged.await).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "scripts/chaos mounts the small disk that it needs"]
async fn a_full_disk_stops_work_with_a_clear_message_and_loses_nothing() {
    let disk = std::env::var("SMALL_DISK").expect("SMALL_DISK names a folder on a small file system");
    let world = World::in_folder(tempfile::tempdir_in(&disk).unwrap()).await;
    let desk = world.serve(&[step("a", "timeout = \"2s\""), step("b", "timeout = \"2s\"")].concat());
    let acknowledged = trade_during(&desk, async |acknowledged, refusals| {
        // First a table cannot grow. Then the log cannot, which stops the server.
        for stops_server in [false, true] {
            until_more(acknowledged).await;
            let mut ballast = tempfile::tempfile_in(&disk).unwrap();
            while ballast.write_all(&[0; 4096]).is_ok() {}
            refusals.borrow_mut().clear();
            let is_clear = |refusal: &Reply| refusal.text.contains("disk of the desk's database is full");
            eventually("a start is refused for the disk", async || {
                refusals.borrow().iter().any(is_clear).then_some(())
            })
            .await;
            if stops_server {
                let mut db = world.sql().await;
                while sqlx::raw_sql("select pg_logical_emit_message(true, '', repeat('x', 4000000))")
                    .execute(&mut db)
                    .await
                    .is_ok()
                {}
                eventually("it is not ready", async || (desk.page("/readyz").await.status == 503).then_some(())).await;
                println!("With the server stopped: {}", desk.page("/readyz").await.text);
            } else {
                assert_eq!(desk.page("/orders/A-1").await.status, 200);
            }
            drop(ballast);
            world.postgres.ensure_running().unwrap();
        }
        until_more(acknowledged).await;
    });
    assert_all_complete(&world, &desk, acknowledged.await).await;
    assert!(desk.log().contains("the database's disk is full"));
}
