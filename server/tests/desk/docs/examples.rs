//! The manual's examples work as printed.

use super::{ROOT, blocks, pages, read};
use crate::harness::*;
use std::process::Command;

fn example_services() -> [Instance; 2] {
    [("python3", "service.py"), ("node", "service.mts")].map(|(interpreter, file)| {
        Instance::start(Command::new(interpreter).args([&format!("{ROOT}/examples/{file}"), "0"]), "")
    })
}

#[tokio::test(flavor = "multi_thread")]
async fn the_first_sagas_guide_completes_one_order_and_compensates_the_other() {
    let (guide, config) = (read("docs/first-saga.md"), read("examples/sagadesk.toml"));
    assert!(guide.contains(&config));
    for service in example_services() {
        let world = World::new().await;
        let desk = world.serve(&config.replace("http://127.0.0.1:7801", &service.url));
        let mut states = Vec::new();
        for start in guide.lines().filter_map(|line| line.trim().strip_prefix("-d '")?.strip_suffix('\'')) {
            states.push(desk.post_raw("/sagas?wait=30s", start.to_owned()).await.ok()["state"].clone());
        }
        assert_eq!(states, ["completed", "compensated"]);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_example_services_are_right_about_duplicates_and_early_undos() {
    let calls = [
        ("/reserve", "a", json!({}), 200, "/reservations", json!(1)),
        ("/reserve", "b", json!({}), 200, "/reservations", json!(2)),
        ("/reserve", "a", json!({}), 200, "/reservations", json!(1)),
        ("/reserve", "a", json!({"n": 2}), 422, "/detail", json!("this key was used with other content")),
        ("/release", "undo c", json!({"undoes": "c"}), 200, "/reservations", json!(2)),
        ("/reserve", "c", json!({}), 422, "/outcome", json!("refused")),
        ("/release", "undo a", json!({"undoes": "a"}), 200, "/reservations", json!(1)),
        ("/reserve", "a", json!({}), 200, "/reservations", json!(1)),
        ("/confirm", "d", json!({}), 200, "/reservations", json!(1)),
    ];
    for service in example_services() {
        for (path, key, body, status, pointer, value) in &calls {
            let reply =
                Reply::to(service.anonymous(reqwest::Method::POST, path).header("idempotency-key", *key).json(body))
                    .await;
            assert_eq!((reply.status, reply.json.pointer(pointer)), (*status, Some(value)), "{path} {key}");
        }
    }
}

#[test]
fn each_pages_config_is_valid() {
    let secrets = [
        ("AMQP_URL", "amqps://desk:secret@mq.example/shop"),
        ("SHOP_DATABASE_URL", "postgres://db.example/shop"),
        ("BILLING_DATABASE_URL", "postgres://db.example/billing"),
        ("SLACK_WEBHOOK", "https://chat.example/hook"),
        ("STRIPE_API_KEY", "sk_test_1"),
        ("STRIPE_WEBHOOK_SECRET", "whsec_1"),
    ];
    let others = ["STOCK_TOKEN", "PAGERDUTY_KEY", "SSO_SECRET", "KAFKA_PASSWORD"].map(|name| (name, "secret"));
    let configs = pages().map(|page| {
        // The one with no table is for Cargo.
        (String::from_iter(blocks(&page, "toml").into_iter().filter(|block| block.starts_with('['))), page)
    });
    let configs = Vec::from_iter(configs.filter(|(config, _)| !config.is_empty()));
    assert!(configs.len() > 10);
    for (config, page) in configs {
        let fill = |config: String, (name, value): &(&str, &str)| config.replace(&format!("${{{name}}}"), value);
        let config = secrets.iter().chain(&others).fold(config, fill);
        if let Err(error) = sagadesk_core::config::Document::new(&page, config).load() {
            panic!("{error}");
        }
    }
}

#[test]
fn each_command_line_is_one_that_the_binary_takes() {
    let scripts = String::from_iter(pages().flat_map(|page| blocks(&page, "sh")));
    let commands =
        scripts.split(['\n', '(', ')', '&', '|', '>', '#']).filter_map(|part| part.trim().strip_prefix("sagadesk "));
    let (folder, commands) = (tempfile::tempdir().unwrap(), Vec::from_iter(commands));
    assert!(commands.len() > 10);
    for command in commands {
        let output = sagadesk(folder.path()).args(command.split_whitespace()).arg("--help").output().unwrap();
        assert!(output.status.success(), "{command}: {output:?}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_requests_and_the_statement_are_taken_as_printed() {
    let flows = blocks("docs/events.md", "toml").remove(0);
    let (world, desk) = World::with_steps(&[step("pack", ""), charge("", &[]), flows]).await;
    world.service.on("/pack", [Answer::status(202)]);
    world.service.on("/charge", [Answer::done(r#"{"reference": "ch_1"}"#)]);
    let run = |page: &str, message: &str| {
        let mut shell = Command::new("bash");
        let script = format!("sagadesk() {{ \"$BINARY\" \"$@\"; }}\n{}", blocks(page, "sh")[0]);
        shell.args(["-ec", &script.replace("curl ", "curl --silent --noproxy '*' --fail-with-body ")]);
        shell.envs([("BINARY", env!("CARGO_BIN_EXE_sagadesk")), ("DATABASE_URL", &world.database_url)]);
        let output = shell.envs([("DESK", &*desk.url), ("TOKEN", &desk.token), ("MESSAGE_ID", message)]).output();
        assert!(output.as_ref().unwrap().status.success(), "{output:?}");
    };
    let saga = desk.post_raw("/sagas", blocks("docs/api.md", "json").remove(0)).await.id();
    run("docs/services.md", &world.service.call("/pack", 1).await.key);
    desk.until(&saga, "completed").await;

    let statement =
        desk.run(desk.post_raw("/statements", blocks("docs/reconciliation.md", "csv").remove(0)).await).await;
    assert_eq!(statement["report"]["lines"], 2);

    run("docs/events.md", "");
    let mut report = event("A-1", "sagadesk.chain");
    report["data"] = serde_json::from_str(&blocks("docs/sdk.md", "json")[0].replace("checkout", "till")).unwrap();
    assert_eq!(desk.post_batch([report]).await["accepted"], 1);
    let states = Vec::from_iter(desk.list("/sagas").await.into_iter().map(|saga| saga["state"].clone()));
    assert_eq!(states, ["compensated", "running", "completed"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_relays_guide_delivers_from_both_kinds_of_table() {
    let own = "create table outbox (id serial primary key, event_id text, order_no text, topic text, body text, sent_at timestamptz);
               insert into outbox values (1, 'e-1', 'A-2', 'Invoiced', '{}')";
    let row = blocks("docs/relay.md", "sql").remove(0);
    let team = Team::with_tables(&format!("{}; {row} {own}", sagadesk_sdk::outbox::SCHEMA)).await;
    let config = blocks("docs/relay.md", "toml").concat().replace("http://127.0.0.1:7803", "SERVICE");
    let config = ["${SHOP_DATABASE_URL}", "${BILLING_DATABASE_URL}"]
        .iter()
        .fold(config, |config, name| config.replace(name, &team.url("writer")));
    let _desk = team.world.serve(&config);
    team.world.service.call("/events", 2).await;
    let mut bodies = Vec::from_iter(team.world.service.calls("/events").into_iter().map(|call| call.json.to_string()));
    bodies.sort();
    assert_eq!(bodies, [r#"{"sku":"MUG"}"#, "{}"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_example_source_is_mirrored_and_its_dead_letter_can_be_retried() {
    let mut team = Team::with_tables(
        "create table checkout_saga (id serial primary key, order_no text, status text, created_at timestamptz, updated_at timestamptz);
         create table outbox (id int generated always as identity, event_id text, topic text, body text,
                              status text default 'NEW', tries int,
                              created_at timestamptz default now());
         create table parked (id serial primary key, event_id text, topic text, body text, error text, failed_at timestamptz);
         insert into checkout_saga values (1, 'A-1', 'BROKEN', now(), now());
         insert into parked values (1, 'e-1', 'Ship', '{\"orderId\": \"A-1\"}', 'no label', now())",
    )
    .await;
    let desk =
        team.world.serve(&blocks("docs/sources.md", "toml")[0].replace("${BILLING_DATABASE_URL}", &team.url("writer")));
    desk.until_at("/orders/A-1", "/state", "needs_attention").await;
    desk.act(&format!("/dead-letters/{}/retry", desk.only("/dead-letters").await)).await.ok();
    team.until("select count(*) from outbox", 1).await;
}
