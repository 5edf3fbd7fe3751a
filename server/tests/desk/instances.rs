//! Several instances, and instances or a database that stop.

use crate::harness::*;
use rustix::process::Signal;
use std::collections::HashSet;

#[tokio::test(flavor = "multi_thread")]
async fn two_instances_share_a_backlog_and_send_each_message_once() {
    let world = World::new().await;
    let config = |name| {
        format!(
            "[services.all]\nurl = \"SERVICE\"\nconcurrency = 2\nheaders = {{ From = \"{name}\" }}\n{}",
            step("a", "timeout = \"5m\"")
        )
    };
    let (one, _other) = (world.serve(&config("one")), world.serve(&config("other")));
    world.service.on("/a", [Answer::status(200).held()]);
    futures::future::join_all((0..100).map(async |order| one.start(&order.to_string()).await)).await;
    world.service.call("/a", 4).await;
    world.service.on("/a", [Answer::status(200)]);
    world.service.release();
    one.until_count("completed", 100).await;

    let calls = world.service.calls("/a");
    let senders: HashSet<_> = calls.iter().map(|call| &call.headers["from"]).collect();
    assert_eq!((calls.len(), senders.len()), (100, 2));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_paused_instance_that_reports_its_timeouts_late_changes_nothing() {
    let (world, paused) = World::with_steps(&[charge("timeout = \"6s\"\nattempts = 1", &[])]).await;
    world.service.on_order("/charge", "done", [Answer::status(200).held(), Answer::status(200)]);
    world.service.on_order("/charge", "claimed", [Answer::status(200).held()]);
    let (done, claimed) = (paused.start("done").await, paused.start("claimed").await);
    world.service.call("/charge", 2).await;
    paused.signal(Signal::STOP);

    let other = world.serve(&charge("timeout = \"5m\"", &[]));
    world.service.call("/charge", 4).await;
    other.until(&done, "completed").await;
    let lease = "select lease from sagadesk.outbox";
    let (lease_before, timeline_before) = (world.count(lease).await, other.timeline("done").await);

    // Stopping it makes sure that its reports have been committed.
    let mut paused = paused;
    paused.signal(Signal::CONT);
    paused.signal(Signal::TERM);
    assert!(paused.exit_status().await.success());
    assert_eq!((world.count(lease).await, other.timeline("done").await), (lease_before, timeline_before));
    assert_eq!((other.state(&claimed).await, other.list("/dead-letters?state=all").await.len()), (json!("running"), 0));

    world.service.release();
    other.until(&claimed, "completed").await;
    let keys: HashSet<_> = world.service.calls("/charge").into_iter().map(|call| call.key).collect();
    assert_eq!((keys.len(), world.service.paths().len()), (2, 4));
}

#[tokio::test(flavor = "multi_thread")]
async fn sigterm_records_the_call_under_way_and_starts_no_other() {
    let config = [step("a", "timeout = \"20s\""), step("b", "")];
    let (world, mut desk) = World::with_steps(&config).await;
    world.service.on("/a", [Answer::status(200).held()]);
    let saga = desk.start("A-1").await;
    world.service.call("/a", 1).await;
    desk.signal(Signal::TERM);
    eventually("it stops listening", async || desk.anonymous(reqwest::Method::GET, "/healthz").send().await.err())
        .await;
    world.service.release();
    assert!(desk.exit_status().await.success());
    assert_eq!(world.service.paths(), ["/a"]);

    world.serve(&config.concat()).until(&saga, "completed").await;
    assert_eq!(world.service.paths(), ["/a", "/b"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn kill_9_under_load_loses_no_acknowledged_start() {
    let config = [step("a", "timeout = \"1s\""), step("b", "timeout = \"1s\"")];
    let (world, desk) = World::with_steps(&config).await;
    let client = |worker| {
        let desk = &desk;
        async move {
            let mut acknowledged = Vec::new();
            for order in 0..500 {
                let start = json!({"saga": "checkout", "order_id": format!("{worker}-{order}")});
                match desk.request(reqwest::Method::POST, "/api/v1/sagas").json(&start).send().await {
                    Ok(reply) => acknowledged.extend((reply.status() == 201).then(|| start["order_id"].clone())),
                    Err(_) => break,
                }
            }
            acknowledged
        }
    };
    let kill = async {
        world.service.call("/b", 100).await;
        desk.signal(Signal::KILL);
    };
    let (acknowledged, ()) = tokio::join!(futures::future::join_all((0..16).map(client)), kill);

    let desk = world.serve(&config.concat());
    desk.until_count("completed", world.count("select count(*) from sagadesk.sagas").await as usize).await;
    let finished: HashSet<_> =
        world.service.calls("/b").into_iter().map(|call| call.json["order_id"].clone()).collect();
    assert!(acknowledged.concat().len() >= 80 && acknowledged.concat().iter().all(|order| finished.contains(order)));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_database_that_goes_away_shows_as_such_and_work_resumes_when_it_is_back() {
    let (world, desk) = World::with_steps(&[step("a", "timeout = \"1m\""), step("b", "")]).await;
    world.service.on("/a", [Answer::status(200).held()]);
    let saga = desk.start("A-1").await;
    world.service.call("/a", 1).await;
    world.postgres.crash().unwrap();
    world.service.release();

    let page = desk.page("/orders/A-1").await;
    assert!(page.status == 503 && page.text.contains("The database is not answering"), "{page:?}");
    let refused = desk.post("/sagas", json!({"saga": "checkout", "order_id": "A-2"})).await;
    assert_eq!((refused.refusal().as_str(), refused.header("retry-after")), ("503 unavailable", "2"));
    eventually("it is not ready", async || (desk.page("/readyz").await.status == 503).then_some(())).await;
    assert_eq!(desk.page("/healthz").await.status, 200);

    world.postgres.ensure_running().unwrap();
    eventually("it is ready", async || (desk.page("/readyz").await.status == 200).then_some(())).await;
    desk.until(&saga, "completed").await;
    assert_eq!(world.service.paths(), ["/a", "/b"]);
}
