//! What each kind of receiver is sent.

use crate::harness::*;
use base64::prelude::*;
use reqwest::Method;
use std::process::{Child, Command, Stdio};

const KEY: &[u8] = b"a key of at least sixteen bytes";
const ROUTING_KEY: &str = "0123456789abcdef0123456789abcdef";

struct Alertmanager {
    api: Client,
    process: Child,
}

impl Alertmanager {
    async fn start(world: &World) -> Self {
        let folder = world.folder.path();
        std::fs::write(folder.join("alertmanager.yml"), "route: {receiver: nobody}\nreceivers: [{name: nobody}]")
            .unwrap();
        let address = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let arguments = ["--config.file=alertmanager.yml", "--storage.path=alerts", "--cluster.listen-address="];
        let mut command = Command::new("prometheus-alertmanager");
        command
            .current_dir(folder)
            .args(arguments)
            .arg(format!("--web.listen-address={address}"))
            .stderr(Stdio::null());
        let own = Self { process: command.spawn().unwrap(), api: Client::new(&format!("http://{address}"), "") };
        eventually("Alertmanager answers", async || own.api.anonymous(Method::GET, "/-/ready").send().await.ok()).await;
        own
    }

    async fn active(&self) -> Vec<Value> {
        Reply::to(self.api.anonymous(Method::GET, "/api/v2/alerts")).await.ok().as_array().unwrap().clone()
    }
}

impl Drop for Alertmanager {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn config(receivers: &str) -> String {
    [ALERT_SOON, receivers, "[services.\"<ship> & co\"]\nurl = \"SERVICE/ship\"\n", &step("ship", "")].concat()
}

async fn cause_a_dead_letter(world: &World, desk: &Client) {
    world.service.on("/ship", [Answer::status(400).saying("no address for Private Person, private@example.com")]);
    let customer = json!({"email": "private@example.com", "name": "Private Person"});
    desk.post("/sagas", json!({"saga": "checkout", "order_id": "private-1", "customer": customer})).await.ok();
}

async fn mend(world: &World, desk: &Client) {
    world.service.on("/ship", [Answer::status(200)]);
    desk.bulk(json!({"action": "retry", "filter": {"service": "<ship> & co"}})).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn alertmanager_keeps_it_only_because_it_is_sent_again_and_drops_it_when_it_resolves() {
    let world = World::new().await;
    let manager = Alertmanager::start(&world).await;
    let desk = world.serve(&config(&format!(
        "[receivers.am]\nkind = \"alertmanager\"\nurl = \"{}\"\nrepeat_every = \"1s\"\n",
        manager.api.url
    )));
    cause_a_dead_letter(&world, &desk).await;
    let first = eventually("it is active", async || manager.active().await.pop()).await;
    assert_eq!(
        (&first["labels"]["alertname"], &first["labels"]["severity"]),
        (&json!("SagadeskDeadLetters"), &json!("critical"))
    );
    assert_eq!(first["annotations"]["runbook_url"], "https://wiki.example/dead_letters");
    assert_eq!(first["generatorURL"], format!("{}/alerts/1", desk.url));

    let later = eventually("it outlives its first end", async || {
        manager.active().await.pop().filter(|later| later["updatedAt"].as_str() > first["endsAt"].as_str())
    });
    assert_eq!(later.await["fingerprint"], first["fingerprint"]);
    assert_eq!(world.count("select count(*) from sagadesk.messages where type = 'alert'").await, 1);
    mend(&world, &desk).await;
    eventually("it is gone", async || manager.active().await.is_empty().then_some(())).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn pagerduty_slack_and_a_webhook_hear_of_each_change_once_and_of_no_person() {
    let receivers = format!(
        "[receivers.pager]\nkind = \"pagerduty\"\nurl = \"SERVICE/v2/enqueue\"\nrouting_key = \"{ROUTING_KEY}\"\nonly = \"critical\"\n\
         [receivers.chat]\nkind = \"slack\"\nurl = \"SERVICE/services/T0/B0/hush\"\n\
         [receivers.own]\nkind = \"webhook\"\nurl = \"SERVICE/own\"\nsecret = \"whsec_{}\"\n",
        BASE64_STANDARD.encode(KEY),
    );
    let (world, desk) = World::with_steps(&[config(&receivers)]).await;
    let paths = ["/v2/enqueue", "/services/T0/B0/hush", "/own"];
    let until_each_has =
        async |calls| drop(futures::future::join_all(paths.map(|path| world.service.call(path, calls))).await);
    world.service.on(paths[0], [Answer::status(202)]);
    cause_a_dead_letter(&world, &desk).await;
    until_each_has(1).await;
    world.as_person(&desk, "private", "oncall").post("/alerts/1/acknowledge", json!({})).await.ok();
    until_each_has(2).await;
    mend(&world, &desk).await;
    until_each_has(3).await;

    let [pager, chat, own] = paths.map(|path| world.service.calls(path));
    assert_eq!(
        Vec::from_iter(pager.iter().map(|call| &call.json["event_action"])),
        ["trigger", "acknowledge", "resolve"]
    );
    assert!(pager.iter().all(|call| call.json["routing_key"] == ROUTING_KEY && call.json["dedup_key"] == pager[0].json["dedup_key"]));
    let payload = &pager[0].json["payload"];
    assert_eq!((&payload["severity"], &payload["source"]), (&json!("critical"), &json!(desk.url)));
    assert!(
        payload["summary"].as_str().unwrap().ends_with(" UTC; 1 order")
            && pager[0].json["links"][2]["text"] == "Runbook"
    );
    let texts = Vec::from_iter(chat.iter().map(|call| call.json["text"].as_str().unwrap()));
    assert!(
        texts[0].starts_with("*Critical:* “ship” has failed at &lt;ship&gt; &amp; co")
            && texts[2].starts_with("*Resolved:*")
    );
    assert!(texts[0].contains(&format!("<{}/alerts/1|Open the alert>", desk.url)));
    assert_eq!(
        Vec::from_iter(own.iter().map(|call| &call.json["type"])),
        ["alert.firing", "alert.acknowledged", "alert.resolved"]
    );
    assert!(own.iter().all(|call| call.is_signed_with(KEY)));
    for call in [&pager, &chat, &own].into_iter().flatten() {
        assert!(!call.json.to_string().to_lowercase().contains("private"), "{}", call.json);
    }
    let notice = desk.page(&format!("/api/v1/messages/{}", pager[0].key)).await.text
        + &desk.page(&format!("/messages/{}", chat[0].key)).await.text;
    assert!(notice.contains("trigger") && !notice.contains(ROUTING_KEY) && !notice.contains("hush"));

    // A warning passes the pager by, and a test goes to its one receiver.
    desk.post("/orders/private-1/ask", json!({"reason": "Where is it?"})).await.ok();
    world.service.call(paths[1], 4).await;
    desk.post("/receivers/pager/test", json!({})).await.ok();
    assert_eq!(world.service.call(paths[0], 4).await.json["payload"]["class"], "test");
    assert_eq!(world.service.call(paths[0], 5).await.json["event_action"], "resolve");
    assert_eq!(paths.map(|path| world.service.count(path)), [5, 4, 4]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_receiver_that_was_down_is_not_told_of_the_firing_after_the_end() {
    let (world, desk) =
        World::with_steps(&[config("[receivers.chat]\nkind = \"slack\"\nurl = \"SERVICE/chat\"\n")]).await;
    world.service.on("/chat", [Answer::status(503).header("retry-after", "3600"), Answer::status(200)]);
    cause_a_dead_letter(&world, &desk).await;
    desk.until_at("/alerting", "/receivers/0/failing", "503 Service Unavailable").await;
    mend(&world, &desk).await;
    assert!(world.service.call("/chat", 2).await.json["text"].as_str().unwrap().starts_with("*Resolved:*"));
    desk.until_quiet().await;
    assert_eq!(world.service.count("/chat"), 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_receiver_that_turns_notices_away_is_reported_to_the_others_and_not_to_itself() {
    let receivers =
        ["broken", "well"].map(|name| format!("[receivers.{name}]\nkind = \"slack\"\nurl = \"SERVICE/{name}\"\n"));
    let (world, desk) = World::with_steps(&[config(&receivers.concat())]).await;
    world.service.on("/broken", [Answer::status(404)]);
    cause_a_dead_letter(&world, &desk).await;
    assert!(
        world.service.call("/well", 2).await.json["text"]
            .as_str()
            .unwrap()
            .contains("“alert” has failed at broken (404 Not Found)")
    );
    desk.bulk(json!({"action": "archive", "filter": {"service": "broken"}})).await;
    world.service.call("/well", 3).await;
    desk.until_quiet().await;
    assert_eq!(world.service.count("/broken"), 1);
}
