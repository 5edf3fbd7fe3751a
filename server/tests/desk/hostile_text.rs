//! Text from outside stays text, and secrets stay in.

use crate::harness::*;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Method;
use sagadesk::routes::table;

const HOSTILE: &str = r#"=1+1</script><img src=x onerror=alert`1`><!channel>"';drop table x;--"#;
const BREAKING: &str = "\r\nSet-Cookie: planted=1\r\n\r\n{\"level\":\"planted\"}";
const SECRETS: [&str; 4] =
    ["header-secret", "c2lnbmluZy1zZWNyZXQtb2YtMjQtYnl0ZXM", "hook-secret", "private@example.com"];
const CONFIG: &str = r#"
    [services.all]
    url = "SERVICE/"
    headers = { Authorization = "Bearer header-secret" }
    secret = "whsec_c2lnbmluZy1zZWNyZXQtb2YtMjQtYnl0ZXM="
    [receivers.chat]
    kind = "slack"
    url = "SERVICE/slack?hook-secret"
    [flows.trade]
    starts = "OrderPlaced"
    steps = [{ event = "OrderShipped" }]
"#;

fn encoded(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
}

/// Puts it in every field that a person or a service can write. Gives the paths of the items that it made.
async fn plant(world: &World, desk: &Client) -> Vec<String> {
    let (order, long) = (encoded(HOSTILE), format!("{HOSTILE}{BREAKING} for private@example.com"));
    world.service.on("/charge", [Answer::done(json!({"reference": HOSTILE}).to_string())]);
    world.service.on("/ship", [Answer::status(400).saying(long.clone())]);
    let start = json!({
        "saga": "checkout", "order_id": HOSTILE, "amount": 5000, "currency": "EUR", "payment_method": HOSTILE,
        "customer": {"id": HOSTILE, "name": HOSTILE, "email": "private@example.com"}, "input": {HOSTILE: long},
    });
    Reply::to(desk.request(Method::POST, "/api/v1/sagas").header("idempotency-key", HOSTILE).json(&start)).await.ok();
    let letter = desk.only("/dead-letters").await;
    let event = json!({"specversion": "1.0", "id": HOSTILE, "source": HOSTILE, "type": HOSTILE, "subject": HOSTILE, "data": long});
    desk.post_events("application/cloudevents+json", event).await.ok();

    let person = world.as_person(desk, HOSTILE, "admin");
    let (case, group) = (
        person.post("/cases", json!({"order_id": HOSTILE, "title": HOSTILE, "reason": long})).await.id(),
        desk.only("/dead-letter-groups").await,
    );
    for notes in [format!("/orders/{order}"), format!("/cases/{case}"), format!("/dead-letter-groups/{group}")] {
        person.post(&format!("{notes}/notes"), json!({"text": long})).await.ok();
    }
    person.post(&format!("/cases/{case}/claim"), json!({})).await.ok();
    let script = person.post(&format!("/cases/{case}/ticket"), json!({"ticket_url": "javascript:alert(1)"})).await;
    assert_eq!(script.status, 422);
    let refund = json!({"order_id": HOSTILE, "amount": 100, "reason": long, "reference": format!("{HOSTILE}2")});
    let request = person.post("/refunds", refund).await.id();
    world.as_person(desk, "payer", "approver").approve(&request).await.ok();
    let cell = HOSTILE.replace('"', "\"\"");
    let file = format!("reference,amount,currency,order_id\n\"x{cell}\",1.00,EUR,\"x{cell}\"\n");
    let run = desk.run(desk.post_raw("/statements", file).await).await["id"].as_str().unwrap().to_owned();
    world.service.call("/slack", 1).await;
    let bulk = person.post("/bulk-actions", json!({"action": "archive", "filter": {}, "reason": long})).await.id();
    vec![
        format!("/orders/{order}"),
        format!("/messages/{letter}"),
        format!("/cases/{case}"),
        format!("/refunds/{request}"),
        format!("/bulk-actions/{bulk}"),
        format!("/reconciliation/{run}"),
        format!("/search?q={order}x"),
        format!("/orders?state={order}&order_id={order}"),
        format!("/orders/{order}?confirm=note&target={order}"),
        format!("/sign-in?next={order}"),
        format!("/{order}"),
    ]
}

#[tokio::test(flavor = "multi_thread")]
async fn markup_sql_formulas_and_line_breaks_stay_text_and_no_secret_comes_out() {
    let (world, desk) = World::with_steps(&[charge("", &[]), step("ship", ""), ALERT_SOON.into(), CONFIG.into()]).await;
    let items = plant(&world, &desk).await;
    let password = url::Url::parse(&world.postgres.url()).unwrap().password().unwrap().to_owned();
    let assert_discreet = |place: &str, text: &str| {
        for secret in SECRETS.into_iter().chain([password.as_str(), &desk.token, "$argon2"]) {
            assert!(!text.contains(secret), "{place} has {secret}");
        }
    };

    let lists = "/ /orders /sagas /outbox /dead-letters?state=all /services /alerts /bulk-actions /cases /mine /refunds?state=all \
                 /refund-register /reconciliation /audit /settings";
    let mut pages_with_it = 0;
    for path in lists.split(' ').chain(items.iter().map(String::as_str)) {
        let page = desk.page(path).await;
        assert!(page.status < 500 && !page.text.contains("<img src=x") && !page.text.contains("<!channel"), "{path}");
        assert_discreet(path, &page.text);
        pages_with_it += usize::from(page.text.contains("&lt;img src=x"));
    }
    assert!(pages_with_it >= 14, "only {pages_with_it} pages show it");

    let mut cells_with_it = 0;
    for route in table().into_iter().filter(|route| route.method == Method::GET && route.path.starts_with("/api/v1")) {
        let id = if route.path.starts_with("/api/v1/orders") { encoded(HOSTILE) } else { "1".to_owned() };
        let reply = desk.page(&route.path.replace("{id}", &id)).await;
        assert!(reply.status < 500, "{}", route.path);
        assert_discreet(&route.path, &reply.text);
        let mut rows = csv::Reader::from_reader(reply.text.as_bytes());
        for row in rows.records().filter(|_| reply.header("content-type").starts_with("text/csv")) {
            let row = row.unwrap();
            assert!(!row.iter().any(|cell| cell.starts_with(['=', '+', '@'])), "{}: {row:?}", route.path);
            cells_with_it += row.iter().filter(|cell| cell.starts_with("'=1+1")).count();
        }
    }
    assert!(cells_with_it >= 15, "only {cells_with_it} cells have it");

    let form = [
        ("form[verb]", "open_case"),
        ("form[target]", BREAKING),
        ("form[once]", "1"),
        ("form[back]", BREAKING),
        ("form[reason]", BREAKING),
    ];
    let refused = Reply::to(desk.request(Method::POST, "/fn/act").header("accept", "text/html").form(&form)).await;
    assert!(refused.status == 303 && refused.headers.get_all("set-cookie").iter().count() == 1, "{refused:?}");
    for alert in world.service.calls("/slack") {
        let text = String::from_utf8_lossy(&alert.bytes);
        assert!(!text.contains("<!channel") && !text.contains("<img"), "{text}");
        assert_discreet("an alert", &text);
    }
    assert_discreet("the metrics", &desk.page("/metrics").await.text);
    assert_discreet("the log", &desk.log());
    for line in desk.log().lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        assert!(["INFO", "WARN"].contains(&line["level"].as_str().unwrap()), "{line}");
    }
}
