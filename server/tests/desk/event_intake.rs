//! `POST /events`, in every form.

use crate::harness::*;
use base64::prelude::*;
use reqwest::Method;
use std::process::Command;

#[tokio::test(flavor = "multi_thread")]
async fn the_cloudevents_sdk_for_python_reports_an_order_once_however_often_it_runs() {
    let (world, desk) = World::with_steps(&[FLOW.to_owned()]).await;
    let (shop, order) = (world.as_role(&desk, "shop", "service"), "#7 \"ä\" 100%");
    for answer in [r#""accepted":1,"duplicates":0"#, r#""accepted":0,"duplicates":1"#] {
        let program = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/events.py");
        let output = Command::new("python3")
            .args([program, &desk.url, &shop.token, order])
            .env("no_proxy", "*")
            .output()
            .unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stdout).matches(answer).count(), 3, "{output:?}");
    }
    let [only] = &desk.list("/orders").await[..] else { panic!("there is not one order") };
    assert_eq!(
        (&only["id"], &only["summary"]),
        (&json!(order), &json!("The customer was charged €49.90. The order is in progress."))
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn an_event_is_the_same_in_every_form_and_only_its_source_and_id_tell_a_repeat() {
    let (_world, desk) = World::with_steps(&[]).await;
    let (data, trace) = (r#"{"n": 18446744073709551617, "email": "a@example.com"}"#, "1".repeat(32));
    let mut binary = desk
        .request(Method::POST, "/api/v1/events")
        .body(data)
        .header("traceparent", format!("00-{trace}-{}-01", &trace[..16]));
    for (name, value) in
        [("specversion", "1.0"), ("id", "\"e%201-a\""), ("source", "/shop"), ("type", "Seen"), ("subject", "A")]
    {
        binary = binary.header(format!("ce-{name}"), value);
    }
    assert_eq!(Reply::to(binary).await.ok()["accepted"], 1);
    let same =
        json!({"specversion": "1.0", "id": "e 1-a", "source": "/shop", "type": "Seen", "subject": "A", "time": null});
    for content_type in ["Application/CloudEvents+JSON; charset=utf-8", "application/json"] {
        assert_eq!(desk.post_events(content_type, &same).await.ok()["duplicates"], 1);
    }
    let mut other = same.clone();
    (other["source"], other["subject"]) = (json!("https://user:secret@other.example/"), json!(null));
    other["data_base64"] = json!(BASE64_STANDARD.encode(r#"{"orderId": "B"}"#));
    assert_eq!(
        desk.post_batch([same, other.clone(), other]).await,
        json!({"accepted": 1, "duplicates": 2, "refused": []})
    );
    assert_eq!(desk.post_batch([]).await["accepted"], 0);

    assert_eq!(desk.list("/orders/B/timeline").await[0]["service"], "other.example");
    assert_eq!(desk.only(&format!("/search?q={trace}")).await, "A");
    let message =
        desk.get(&format!("/messages/{}", desk.list("/orders/A/timeline").await[0]["message"].as_str().unwrap())).await;
    assert_eq!(
        (&message["status"], &message["payload"]),
        (&json!("Received"), &json!(data.replace("a@example.com", "•••")))
    );
    assert!(desk.summary("A").await.starts_with("Events have come for it, and none has started a flow."));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_malformed_event_is_refused_with_its_cause_and_blocks_no_other() {
    let (_world, desk) = World::with_steps(&[FLOW.to_owned()]).await;
    let faults = [
        ("/id", json!(null), "has no `id`"),
        ("/id", json!({}), "`id` must be a string"),
        ("/source", json!(""), "`source` is empty"),
        ("/type", json!("a\u{0}"), "`type` holds a control character"),
        ("/specversion", json!("0.3"), "`specversion` must be"),
        ("/subject", json!(null), "names no order"),
        ("/subject", json!("x".repeat(201)), "201 bytes long"),
        ("/time", json!("yesterday"), "`time` is not a time"),
        ("/data_base64", json!("e30="), "not both"),
        ("/data/amount", json!(50.0), "map `decimal_amount`"),
        ("/data/amount", json!(null), "has no amount at /amount"),
        ("/data/amount", json!(-5000), "below zero"),
        ("/data/currency", json!("euro"), "not an ISO 4217 currency"),
        ("", json!([1]), "must be a JSON object"),
    ];
    let broken = faults.iter().map(|(pointer, value, _)| {
        let mut event = event("bad", "PaymentCaptured");
        (event["time"], event["data_base64"]) = (json!(null), json!(null));
        *event.pointer_mut(pointer).unwrap() = value.clone();
        event
    });
    let receipt = desk.post_batch(broken.clone().chain([event("good", "OrderPlaced")])).await;
    for (index, (event, (.., cause))) in broken.zip(&faults).enumerate() {
        let (listed, alone) =
            (&receipt["refused"][index], desk.post_events("application/cloudevents+json", event).await);
        assert!(listed["index"] == index && listed["detail"].as_str().unwrap().contains(cause), "{listed}");
        assert!((400..500).contains(&alone.status) && alone.json["detail"] == listed["detail"], "{alone:?}");
    }
    assert_eq!(desk.only("/orders").await, "good");
    assert_eq!(desk.post_events("application/cloudevents+xml", "<a/>").await.refusal(), "415 unsupported_format");
    assert_eq!(desk.post_events("application/json", "{").await.refusal(), "400 malformed");
}

#[tokio::test(flavor = "multi_thread")]
async fn plain_json_is_read_by_pointers_and_erased_like_all_else() {
    let fields = r#"
        [events]
        currency = "SEK"
        fields = { id = "/meta/n", type = "/meta/name", order_id = "/no", decimal_amount = ["/paid", "/total"], email = "/who" }"#;
    let (world, desk) = World::with_steps(&[FLOW.to_owned(), fields.to_owned()]).await;
    let plain = |n: u64, name: &str| json!({"meta": {"n": n, "name": name}, "no": 17, "total": "120.50", "who": "Buyer@example.com"});
    assert_eq!(
        desk.post("/events", json!([plain(1, "OrderPlaced"), plain(2, "PaymentCaptured")])).await.ok()["accepted"],
        2
    );
    assert_eq!(desk.post("/events", json!([plain(1, "Mailed"), plain(1, "OrderPlaced")])).await.ok()["accepted"], 1);
    assert!(desk.post("/events", json!({"id": 3})).await.text.contains("no `id` at /meta/n"));
    assert_eq!(desk.only("/search?q=buyer@example.com").await, "17");
    assert_eq!(desk.get("/orders/17").await["total"], json!({"amount": 12050, "currency": "SEK"}));

    desk.act("/orders/17/erase").await.ok();
    desk.post("/events", plain(3, "OrderShipped")).await.ok();
    let personal = "select (select count(body) from sagadesk.messages) + (select count(email) from sagadesk.orders)";
    assert_eq!(world.count(personal).await, 0);
    assert_eq!(desk.summary("17").await, "The customer was charged SEK\u{a0}120.50. The order is complete.");
}
