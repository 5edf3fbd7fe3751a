use crate::harness::*;
use sagadesk::postgres::PrivatePostgres;
use std::os::unix::fs::PermissionsExt;

#[tokio::test(flavor = "multi_thread")]
async fn a_restored_desk_sends_nothing_until_resumed_and_then_pays_nothing_twice() {
    let mut till = Till::with_steps(&[stripe_step("")]).await;
    till.sell("refunded later").await;
    let stripe = format!("/destinations/{}", till.desk.list("/destinations").await[0]["id"].as_str().unwrap());
    till.desk.act(&format!("{stripe}/pause")).await.ok();
    let unsent = till.start("unsent", "pm_card_visa").await;
    till.world.cli(&["backup", "desk.dump"]);
    let file = till.world.folder.path().join("desk.dump");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);

    till.desk.act(&format!("{stripe}/resume")).await.ok();
    till.desk.until(&unsent, "completed").await;
    till.desk.until_refund(&till.refund("refunded later", 3000).await, "succeeded").await;
    till.sell("placed later").await;
    assert!(till.world.refusal_of(&["backup", "desk.dump"]).contains("exists already"));
    assert!(till.world.refusal_of(&["restore", "desk.dump"]).contains("has a desk in it already"));

    // Into a private Postgres, after Stripe has forgotten the keys.
    let new = till.world.folder.path().join("new data");
    let restore =
        sagadesk(till.world.folder.path()).args(["restore", "desk.dump", "--data-dir"]).arg(&new).output().unwrap();
    assert!(
        String::from_utf8_lossy(&restore.stderr).contains("paused 1 destination and put 1 unsent message in doubt"),
        "{restore:?}"
    );
    let restored = PrivatePostgres::start(&new).unwrap();
    till.world.database_url = restored.url();
    till.serve_again();
    till.stripe.expire_keys();
    let desk = &till.desk;
    assert!(desk.summary("unsent").await.starts_with("It is not known yet whether the customer was charged"));
    assert!(desk.list("/destinations").await.iter().all(|destination| destination["paused_by"].is_string()));

    desk.reconcile().await;
    desk.until_money("refunded later", [0, 10_000, 3000]).await;
    assert!(desk.list("/cases").await.iter().any(|case| case["title"].as_str().unwrap().contains("placed later")));
    desk.act(&format!("{stripe}/resume")).await.ok();
    desk.until(&unsent, "completed").await;
    desk.until_quiet().await;
    assert_eq!((till.stripe.intents().len(), till.refunded()), (3, vec![3000]));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_private_postgres_is_backed_up_while_stopped_and_a_missing_one_is_not_made() {
    let folder = tempfile::tempdir().unwrap();
    let run = |arguments: &[&str]| sagadesk(folder.path()).args(arguments).output().unwrap();
    assert!(String::from_utf8_lossy(&run(&["backup", "desk.dump"]).stderr).contains("there is no desk in"));
    std::fs::write(folder.path().join("sagadesk.toml"), "").unwrap();
    let link = String::from_utf8(run(&["user", "add", "helper", "--role", "support"]).stdout).unwrap();
    let token = String::from_utf8(run(&["token", "create", "job", "--role", "admin"]).stdout).unwrap();
    assert!(run(&["backup", "desk.dump"]).status.success());
    assert!(run(&["restore", "desk.dump", "--data-dir", "new"]).status.success());

    let mut desk = Instance::start(sagadesk(folder.path()).args(["serve", "--data-dir", "new"]), token.trim());
    assert_eq!(desk.only("/people").await, "helper");
    assert_eq!(desk.page(link[link.find("/welcome").unwrap()..].trim()).await.status, 404);
    desk.signal(rustix::process::Signal::TERM);
    desk.exit_status().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_charge_that_the_backup_had_in_doubt_or_had_yet_to_queue_is_not_made_again() {
    let mut till = Till::with_steps(&[step("a", ""), stripe_step("")]).await;
    let set_all = async |desk: &Client, action: &str| {
        for destination in desk.list("/destinations").await {
            desk.act(&format!("/destinations/{}/{action}", destination["id"].as_str().unwrap())).await;
        }
    };
    let stripe = till.desk.list("/destinations").await.into_iter().find(|own| own.to_string().contains("stripe"));
    till.desk.act(&format!("/destinations/{}/pause", stripe.unwrap()["id"].as_str().unwrap())).await.ok();
    let doubted = till.start("doubted", "pm_card_visa").await;
    let queued = "select count(*) from sagadesk.payments";
    eventually("its charge is queued", async || (till.world.count(queued).await == 1).then_some(())).await;
    let long_ago = "update sagadesk.payments set created_at = now() - interval '1 h';
        update sagadesk.outbox set state = 'in_doubt', sends = 1, first_sent_at = now() - interval '1 h',
                                   last_sent_at = now() - interval '1 h'";
    till.world.run_sql(long_ago).await;
    set_all(&till.desk, "pause").await;
    let sagas = [doubted, till.start("early", "pm_card_visa").await];
    till.world.cli(&["backup", "desk.dump"]);
    let finish = async |desk: &Client| {
        set_all(desk, "resume").await;
        futures::future::join_all(sagas.iter().map(|saga| desk.until(saga, "completed"))).await;
    };
    finish(&till.desk).await;

    let restored = World::new().await;
    restored.run_sql("drop schema sagadesk cascade").await;
    till.world.database_url = restored.postgres.url();
    till.world.cli(&["restore", "desk.dump"]);
    till.serve_again();
    till.stripe.expire_keys();
    finish(&till.desk).await;
    assert_eq!(till.stripe.intents().len(), 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_refund_asked_for_after_a_restore_is_not_taken_for_one_that_the_backup_lacks() {
    let mut till = Till::with_steps(&[stripe_step("")]).await;
    till.sell("A").await;
    till.world.cli(&["backup", "desk.dump"]);
    till.desk.until_refund(&till.refund("A", 3000).await, "succeeded").await;

    let _first = restore_and_resume(&mut till, "desk.dump").await;
    let request = till.support.request_refund("A", 3000).await;
    till.world.cli(&["backup", "later.dump"]);
    till.approver.approve(&request).await.ok();
    till.desk.until_refund(&request, "succeeded").await;
    assert_eq!(till.refunded(), [3000, 3000]);

    let _second = restore_and_resume(&mut till, "later.dump").await;
    till.approver.approve(&request).await.ok();
    till.desk.until_refund(&request, "succeeded").await;
    assert_eq!(till.refunded(), [3000, 3000], "a request keeps its key through a later restore");
}

/// Gives the owner of the new database.
async fn restore_and_resume(till: &mut Till, file: &str) -> World {
    let restored = World::new().await;
    restored.run_sql("drop schema sagadesk cascade").await;
    till.world.database_url = restored.postgres.url();
    till.world.cli(&["restore", file]);
    till.serve_again();
    (till.support.url, till.approver.url) = (till.desk.url.clone(), till.desk.url.clone());
    let stripe = till.desk.only("/destinations").await;
    till.desk.act(&format!("/destinations/{stripe}/resume")).await.ok();
    restored
}
