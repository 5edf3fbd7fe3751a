//! The manual's examples work as printed.

use crate::harness::*;
use std::process::Command;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

fn read(path: &str) -> String {
    std::fs::read_to_string(format!("{ROOT}/{path}")).unwrap()
}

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
fn the_brokers_examples_are_valid() {
    for page in ["rabbitmq", "kafka"].map(|page| read(&format!("docs/{page}.md"))) {
        let example = String::from_iter(page.split("```").filter_map(|block| block.strip_prefix("toml")));
        let example = example
            .replace("${AMQP_URL}", "amqps://desk:secret@mq.example/shop")
            .replace("${KAFKA_PASSWORD}", "secret");
        let config = sagadesk_core::config::Document::new("example", example).load().unwrap();
        assert_eq!((config.brokers().count(), config.definitions().count()), (1, 1));
    }
}

#[test]
fn the_config_examples_are_valid_together() {
    let (folder, pages) = (
        tempfile::tempdir().unwrap(),
        ["config", "alerts", "telemetry", "events", "access", "backups"].map(|page| read(&format!("docs/{page}.md"))),
    );
    let examples = String::from_iter(
        pages.iter().flat_map(|page| page.split("```")).filter_map(|block| block.strip_prefix("toml")),
    );
    std::fs::write(folder.path().join("sagadesk.toml"), examples).unwrap();
    let secrets =
        ["STOCK_TOKEN", "PAGERDUTY_KEY", "SLACK_WEBHOOK", "SSO_SECRET"].map(|name| (name, "http://127.0.0.1:1/x"));
    let output = sagadesk(folder.path()).arg("check").envs(secrets).output().unwrap();
    assert!(
        String::from_utf8_lossy(&output.stdout).contains("reserve stock → authorise → ship → take payment"),
        "{output:?}"
    );
}

#[test]
fn each_guarantee_names_a_test_that_exists() {
    let page = read("docs/guarantees.md");
    let tests = Vec::from_iter(page.split('`').filter_map(|code| code.rsplit_once("::")));
    assert!(tests.len() > 20);
    for (module, test) in tests {
        let source = read(&format!("server/tests/desk/{}.rs", module.replace("::", "/")));
        assert!(source.contains(&format!("async fn {test}(")), "{test}");
    }
}

#[test]
fn each_command_has_an_example_and_a_row_in_the_manual() {
    let (folder, page) = (tempfile::tempdir().unwrap(), read("docs/running.md"));
    let printed = |words: &str| {
        String::from_utf8(sagadesk(folder.path()).args(words.split_whitespace()).output().unwrap().stdout).unwrap()
    };
    let (mut paths, mut commands) = (vec![String::new()], Vec::new());
    while let Some(path) = paths.pop() {
        let help = printed(&format!("{path} --help"));
        if let Some((_, list)) = help.split_once("Commands:\n") {
            let names = list.lines().map_while(|line| line.split_whitespace().next());
            paths.extend(names.filter(|name| *name != "help").map(|name| format!("{path} {name}")));
        } else {
            let command = format!("sagadesk{path}");
            assert!(help.split_once("Example: ").is_some_and(|(_, example)| example.contains(&command)), "{command}");
            assert!(page.contains(&format!("`{command}")), "{command}");
            commands.push(command);
        }
    }
    assert_eq!(commands.len(), page.matches("`sagadesk ").count());
    assert!(printed("completions bash").contains("--trusted-proxy"));
}
