//! The commands, and the private Postgres that they run without `DATABASE_URL`.

use crate::harness::*;
use rustix::process::Signal;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

fn failure(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert_eq!((output.status.code(), output.stdout.len()), (Some(1), 0));
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn check_and_serve_point_at_the_line_of_a_wrong_config() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(
        folder.path().join("sagadesk.toml"),
        step("a", "timeout = \"soon\"").replace("SERVICE", "http://127.0.0.1:1"),
    )
    .unwrap();
    for command in ["check", "serve"] {
        assert!(
            failure(sagadesk(folder.path()).arg(command))
                .starts_with("error: sagadesk.toml:5: `timeout` is not a duration")
        );
    }
    assert!(
        failure(sagadesk(folder.path()).args(["serve", "--config", "missing.toml"]))
            .contains("missing.toml: cannot read it")
    );
    assert!(!folder.path().join("sagadesk-data").exists());
}

#[test]
fn with_no_postgres_installed_it_says_how_to_get_one() {
    let folder = tempfile::tempdir().unwrap();
    let error = failure(sagadesk(folder.path()).arg("serve").env("SAGADESK_POSTGRES_BIN", folder.path()));
    assert!(error.contains("apt install postgresql") && error.contains("DATABASE_URL"), "{error}");
}

#[tokio::test(flavor = "multi_thread")]
async fn the_private_postgres_is_shut_to_others_survives_kill_9_and_stops_with_the_desk() {
    // Inside a folder that only its owner may enter, by a path too long for a socket.
    let folder = tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o700)).tempdir().unwrap();
    let data_dir = folder.path().join("a long name ".repeat(10));
    let command = |arguments: &[&str]| {
        let mut command = sagadesk(folder.path());
        command.args(arguments).arg("--data-dir").arg(&data_dir);
        command
    };
    let pid_file = data_dir.join("postgres/server/data/postmaster.pid");
    let mut desk = Instance::start(&mut command(&["serve"]), "");
    let printed =
        String::from_utf8(command(&["token", "create", "tests", "--role", "admin"]).output().unwrap().stdout).unwrap();
    let token = printed.strip_suffix('\n').unwrap();
    assert_eq!(Client::new(&desk.url, token).list("/tokens").await.len(), 1);

    let running = std::fs::read_to_string(&pid_file).unwrap();
    assert_eq!(running.lines().nth(5), Some(""), "it listens on no TCP address");
    assert_eq!(std::fs::metadata(data_dir.join("postgres")).unwrap().permissions().mode() & 0o077, 0);

    desk.signal(Signal::KILL);
    desk.exit_status().await;
    let mut desk = Instance::start(&mut command(&["serve"]), token);
    desk.get("/overview").await;

    let server = rustix::process::Pid::from_raw(running.lines().next().unwrap().parse().unwrap()).unwrap();
    rustix::process::kill_process(server, Signal::KILL).unwrap();
    let is_another =
        || std::fs::read_to_string(&pid_file).is_ok_and(|now| now.lines().next() != running.lines().next());
    eventually("the server is restarted", async || {
        (is_another() && desk.page("/api/v1/tokens").await.status == 200).then_some(())
    })
    .await;

    desk.signal(Signal::TERM);
    assert!(desk.exit_status().await.success() && !pid_file.exists());
}

#[tokio::test(flavor = "multi_thread")]
async fn the_demo_refuses_a_database_that_is_in_use() {
    let world = World::new().await;
    world.cli(&["user", "add", "someone", "--role", "admin"]);
    assert!(failure(world.command().arg("demo")).contains("this database is in use"));
    assert!(
        failure(world.command().args(["user", "add", "Someone", "--role", "support"])).contains("already a person")
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn check_gives_a_script_its_findings_and_faults_as_json() {
    let team = Team::with_tables("create table placed (id text primary key); insert into placed values ('A-1')").await;
    let queries = "[QUERY.orders]\nsql = \"select id from placed\"\n[QUERY.sagas]\nsql = \"select id from nowhere\"";
    let config = step("pack", "").replace("SERVICE", "http://127.0.0.1:1") + &team.source("shop", queries);
    std::fs::write(team.world.folder.path().join("sagadesk.toml"), config).unwrap();
    let output = team.world.command().args(["check", "--json"]).output().unwrap();
    let found: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!((output.status.code(), &found["sagas"]), (Some(1), &json!({"checkout": ["pack"]})));
    assert_eq!(found["sources"]["shop"]["queries"]["orders"]["with_order"], 1);
    assert!(found["faults"][0].as_str().unwrap().starts_with("sources.shop.queries.sagas: "), "{found}");
}

#[test]
fn a_public_url_that_would_make_broken_links_is_wrong_usage() {
    let folder = tempfile::tempdir().unwrap();
    for url in ["desk.example:8443", "https://example.com/desk"] {
        assert_eq!(sagadesk(folder.path()).args(["outbox", "--public-url", url]).status().unwrap().code(), Some(2));
    }
}

#[test]
fn a_command_whose_reader_has_left_still_stops_its_postgres() {
    let (folder, (_, closed)) = (tempfile::tempdir().unwrap(), std::io::pipe().unwrap());
    let status = sagadesk(folder.path()).args(["token", "create", "a", "--role", "admin"]).stdout(closed).status();
    assert_eq!(status.unwrap().code(), Some(141));
    assert!(!folder.path().join("sagadesk-data/postgres/server/data/postmaster.pid").exists());
}
