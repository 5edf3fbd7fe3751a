//! What docs/deploy.md says of the database.

use crate::harness::*;
use sqlx::ConnectOptions;
use std::os::unix::fs::MetadataExt;
use std::process::Command;

#[tokio::test(flavor = "multi_thread")]
async fn the_guides_grants_are_enough_to_run_and_too_few_to_change_the_record() {
    let mut world = World::new().await;
    let blocks = Vec::from_iter(
        include_str!("../../../docs/deploy.md").split("```").filter_map(|block| block.strip_prefix("sql")),
    );
    let url_of = |world: &World, role: &str| {
        format!("postgres://{role}:CHANGE-ME@{}", world.postgres.url().split_once('@').unwrap().1)
    };
    world.run_sql(&format!("drop schema sagadesk cascade; {}", blocks[0])).await;
    world.database_url = url_of(&world, "sagadesk_owner");
    world.cli(&["migrate"]);
    world.run_sql(blocks[1]).await;

    world.database_url = url_of(&world, "sagadesk_run");
    let instance = world.serve(&(charge("", &[]) + "[retention]\norders = \"1y\"\naudit = \"7y\""));
    let desk = world.as_role(&instance, "job", "admin");
    desk.until(&desk.start("A-1").await, "completed").await;
    let request = desk.request_refund("A-1", 100).await;
    world.as_person(&desk, "payer", "approver").approve(&request).await.ok();
    desk.until_refund(&request, "succeeded").await;
    let run = desk.run(desk.post_raw("/statements", "reference,amount,currency\nx,1.00,EUR\n").await).await;
    desk.act("/orders/A-1/erase").await.ok();
    eventually("retention has run", async || instance.log().contains("retention has removed").then_some(())).await;
    assert!(run["state"] == "done" && !instance.log().contains("internal error"), "{}", instance.log());

    let mut db = world.database_url.parse::<sqlx::postgres::PgConnectOptions>().unwrap().connect().await.unwrap();
    for change in [
        "drop trigger append_only on sagadesk.audit",
        "set session_replication_role = replica",
        "create table sagadesk.x ()",
    ] {
        assert!(sqlx::raw_sql(change).execute(&mut db).await.is_err(), "{change}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn tls_to_postgres_checks_the_servers_certificate() {
    let mut world = World::new().await;
    // The private server's port is fixed, so it gets a loopback address of its own.
    let host = format!("127.{}.{}.1", rand::random_range(1..255), rand::random_range(1..255));
    let data = world.folder.path().join("postgres/server/data");
    for name in ["server", "stranger"] {
        let make = format!(
            "req -x509 -newkey rsa:2048 -nodes -keyout {name}.key -out {name}.crt -subj /CN={name} \
             -addext subjectAltName=IP:{host} -addext basicConstraints=CA:FALSE"
        );
        assert!(Command::new("openssl").args(make.split(' ')).current_dir(&data).output().unwrap().status.success());
    }
    std::os::unix::fs::chown(data.join("server.key"), Some(data.metadata().unwrap().uid()), None).unwrap();
    world.run_sql("alter system set ssl = on").await;
    world.run_sql(&format!("alter system set listen_addresses = '{host}'")).await;
    world.postgres.crash().unwrap();
    world.postgres.ensure_running().unwrap();

    let user = world.postgres.url().split_once('@').unwrap().0.to_owned();
    let url =
        |name: &str| format!("{user}@{host}/postgres?sslmode=verify-full&sslrootcert={}/{name}.crt", data.display());
    world.database_url = url("stranger");
    assert!(world.refusal_of(&["serve"]).contains("certificate"));
    world.database_url = url("server");
    world.serve("").get("/overview").await;
}
