//! Choreographed orders.

use crate::harness::*;
use futures::future::join_all;
use rand::seq::SliceRandom;
use rand::{SeedableRng, rngs::StdRng};

const PUBLISHING: &str = r#"
publish_to = "bus"
compensate = "OrderCancelled"
retry = "Nudged"
[destinations.bus]
url = "SERVICE/bus"
"#;

async fn saga_of(desk: &Client, order: &str) -> String {
    format!("/sagas/{}", desk.only(&format!("/sagas?order_id={order}")).await)
}

#[tokio::test(flavor = "multi_thread")]
async fn events_that_come_late_twice_and_at_two_instances_at_once_end_alike() {
    let (world, first) = World::with_steps(&[FLOW.to_owned(), PUBLISHING.to_owned()]).await;
    let second = world.serve(&[FLOW, PUBLISHING].concat());
    let kinds =
        ["OrderPlaced", "StockReserved", "PaymentCaptured", "OrderCancelled", "PaymentRefunded", "StockReleased"];
    join_all((0..30).map(async |seed| {
        let (order, mut kinds) = (format!("A-{seed}"), [kinds, kinds].concat());
        kinds.shuffle(&mut StdRng::seed_from_u64(seed));
        let (some, others) = (kinds[..6].join(" "), kinds[6..].join(" "));
        tokio::join!(first.report(&order, &some, 0), second.report(&order, &others, 0));
    }))
    .await;
    for order in 0..30 {
        assert_eq!(
            first.summary(&format!("A-{order}")).await,
            "The customer was charged €50.00 and has been refunded in full. The order was cancelled."
        );
    }
    assert_eq!((first.list("/sagas").await.len(), first.list("/cases").await.len()), (30, 0));
    assert_eq!(world.count("select count(*) from sagadesk.payments").await, 60);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_missing_event_raises_the_alert_and_compensating_publishes_the_flows_event() {
    let soon = format!("{ALERT_SOON}[alerts.rules.stuck_sagas]\nafter = \"1ms\"\n");
    let (world, desk) = World::with_steps(&[FLOW.replace("10m", "1s"), PUBLISHING.to_owned(), soon]).await;
    desk.report("A", "OrderPlaced StockReserved PaymentCaptured", 0).await;
    desk.until_at("/alerts", "/items/0/headline", "“checkout” sagas have been stuck at “OrderShipped”").await;
    let told = desk.explanation("A").await;
    assert!(told.contains("OrderShipped has not followed. On-call needs to act. An alert was raised "), "{told}");
    desk.post(&format!("/alerts/{}/acknowledge", desk.only("/alerts").await), json!({})).await.ok();
    assert!(desk.explanation("A").await.ends_with("has acknowledged it."));
    assert!(desk.list("/cases").await.is_empty());

    let saga = saga_of(&desk, "A").await;
    desk.act(&format!("{saga}/compensate")).await.ok();
    let call = world.service.call("/bus", 1).await;
    assert_eq!(["ce-type", "ce-subject"].map(|name| call.headers[name].to_str().unwrap()), ["OrderCancelled", "A"]);
    assert_eq!(desk.act(&format!("{saga}/compensate")).await.refusal(), "409 wrong_state");
    desk.report("A", "StockReleased PaymentRefunded", 0).await;
    assert_eq!(desk.get(&saga).await["state"], "compensated");
    desk.until_at("/alerts", "/items", json!([])).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_missing_undo_opens_a_case_that_its_event_or_a_person_settles() {
    let (world, desk) = World::with_steps(&[FLOW.to_owned(), PUBLISHING.to_owned()]).await;
    for order in ["A", "B"] {
        desk.report(order, "OrderPlaced StockReserved PaymentFailed", 12).await;
    }
    assert_eq!(
        desk.explanation("A").await,
        "PaymentFailed came 12 min ago and StockReleased has not followed. On-call needs to act."
    );
    assert_eq!(desk.list("/cases?order_id=A").await[0]["title"], "StockReleased has not followed PaymentFailed");

    let saga = saga_of(&desk, "A").await;
    desk.act(&format!("{saga}/retry")).await.ok();
    assert_eq!(world.service.call("/bus", 1).await.json["awaited"], json!(["StockReleased"]));
    assert_eq!((&desk.get(&saga).await["state"], desk.list("/cases").await.len()), (&json!("compensating"), 2));
    desk.report("A", "StockReleased", 0).await;
    desk.act(&format!("/cases/{}/resolve", desk.only("/cases").await)).await.ok();
    assert_eq!((desk.list("/sagas?state=compensated").await.len(), desk.list("/cases").await.len()), (2, 0));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_declined_order_was_not_charged_unless_another_event_says_or_implies_that_it_was() {
    let (_world, desk) = World::with_steps(&[FLOW.to_owned(), "declined = \"CardDeclined\"".to_owned()]).await;
    let unknown = "The desk has no record of whether it was paid.";
    let cases = [
        ("CardDeclined", "The customer was not charged."),
        ("PaymentFailed", unknown),
        ("CardDeclined PaymentCaptured", "The customer was charged €50.00."),
        ("CardDeclined OrderShipped", unknown),
    ];
    for (order, (events, verdict)) in cases.into_iter().enumerate() {
        desk.report(&order.to_string(), &format!("OrderPlaced {events}"), 0).await;
        let summary = desk.summary(&order.to_string()).await;
        assert!(summary.contains(verdict), "{events}: {summary}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_flow_runs_once_for_each_key_and_an_event_with_none_is_for_all() {
    let flow = r#"
        [flows.parcel]
        starts = "Packed"
        key = "/parcel/id"
        steps = [{ event = "Labelled", undo = "Voided" }, { event = "Delivered" }]"#;
    let (world, desk) = World::with_steps(&[flow.to_owned(), PUBLISHING.to_owned()]).await;
    let of_parcel = |(parcel, kind): (u32, &str)| {
        let mut event = event("A", kind);
        (event["id"], event["data"]) = (json!(format!("{parcel} {kind}")), json!({"parcel": {"id": parcel}}));
        event
    };
    let states = async || {
        let sagas = desk.list("/sagas").await.into_iter();
        let mut states =
            Vec::from_iter(sagas.map(|saga| format!("{} {}", saga["their_id"], saga["state"]).replace('"', "")));
        states.sort();
        states
    };
    desk.post_batch([(1, "Delivered"), (2, "Labelled")].map(of_parcel)).await;
    desk.post_batch([(1, "Packed"), (2, "Packed"), (3, "Packed")].map(of_parcel)).await;
    assert_eq!(states().await, ["1 completed", "2 running", "3 running"]);
    assert!(desk.post("/events", event("A", "Packed")).await.text.contains("has no key at /parcel/id"));

    let second = desk.list("/sagas").await.into_iter().find(|saga| saga["their_id"] == "2").unwrap();
    desk.act(&format!("/sagas/{}/compensate", second["id"].as_str().unwrap())).await.ok();
    let mut echo = event("A", "OrderCancelled");
    (echo["id"], echo["data"]) = (json!("echo"), world.service.call("/bus", 1).await.json);
    desk.post_batch([echo]).await;
    assert_eq!(states().await, ["1 completed", "2 compensating", "3 running"]);
    desk.report("A", "OrderCancelled", 0).await;
    assert_eq!(states().await, ["1 compensating", "2 compensating", "3 compensated"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_charge_that_an_event_tells_of_is_refunded_once_and_only_after_its_flow_has_ended() {
    let (world, desk) = World::with_steps(&[FLOW.to_owned(), "[events]\nrefund = \"SERVICE/refund\"".to_owned()]).await;
    let (support, approver) = (world.as_person(&desk, "asker", "support"), world.as_person(&desk, "payer", "approver"));
    let mut charge = event("A", "PaymentCaptured");
    charge["data"]["reference"] = json!("ch_1");
    desk.post_batch([event("A", "OrderPlaced"), charge]).await;
    let request = support.request_refund("A", 5000).await;
    assert!(approver.approve(&request).await.text.contains("still active in shop"));
    desk.report("A", "OrderShipped", 0).await;
    approver.approve(&request).await.ok();
    desk.until_refund(&request, "succeeded").await;
    assert_eq!(world.service.call("/refund", 1).await.json["charge_reference"], "ch_1");

    desk.report("A", "PaymentRefunded", 0).await;
    assert_eq!((&desk.get("/orders/A").await["money"]["refunded"], desk.list("/cases").await.len()), (&json!(5000), 0));
    assert_eq!(support.ask_refund("A", 1).await.status, 409);
}

#[tokio::test(flavor = "multi_thread")]
async fn money_that_is_not_all_back_stays_in_front_of_a_person() {
    let (world, desk) = World::with_steps(&[FLOW.replace("10m", "1ms")]).await;
    let of = |kind: &str, amount: i64, reference: &str| {
        let mut event = event("A", kind);
        (event["id"], event["data"]) =
            (json!(format!("{kind} {amount}")), json!({"amount": amount, "currency": "EUR", "reference": reference}));
        event
    };
    let titles = async || {
        Vec::from_iter(desk.list("/cases").await.iter().map(|case| case["title"].as_str().unwrap().to_owned()))
    };
    desk.post_batch([of("PaymentRefunded", 500, "re_1"), of("OrderPlaced", 5000, "")]).await;
    assert_eq!(titles().await, ["PaymentRefunded of €5.00 is not counted, since no charge fits it"]);
    desk.post_batch([of("PaymentCaptured", 5000, "ch_1")]).await;
    desk.report("A", "StockReleased PaymentFailed", 1).await;
    desk.until_at("/cases", "/items/0/title", "The order was cancelled, and not all of its money has gone back").await;
    let (on_call, case) = (world.as_role(&desk, "night", "oncall"), desk.only("/cases").await);
    on_call.act(&format!("{}/resolve", saga_of(&desk, "A").await)).await.ok();
    assert!(on_call.act(&format!("/cases/{case}/resolve")).await.text.contains("€45.00 has not gone back"));

    desk.post_batch([of("PaymentRefunded", 4500, "re_2")]).await;
    assert_eq!((desk.get("/orders/A").await["state"].clone(), titles().await), (json!("compensated"), vec![]));
    desk.post_batch([of("PaymentCaptured", 2000, "ch_1")]).await;
    assert_eq!(titles().await, ["PaymentCaptured of €50.00 has the same reference as one of €20.00, and counts once"]);
    assert_eq!(desk.get("/orders/A").await["money"]["captured"], 5000);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_paid_order_that_is_resolved_as_cancelled_has_a_case_until_the_desk_refunds_it() {
    let (world, desk) =
        World::with_steps(&[FLOW.replace("10m", "1ms"), "[events]\nrefund = \"SERVICE/refund\"".to_owned()]).await;
    desk.report("A", "OrderPlaced StockReserved PaymentCaptured", 0).await;
    let resolve = format!("{}/resolve", saga_of(&desk, "A").await);
    assert!(desk.act(&resolve).await.status >= 400);
    desk.post(&resolve, json!({"reason": "a test", "outcome": "cancelled"})).await.ok();
    desk.until_at("/cases", "/items/0/title", "The order was cancelled, and not all of its money has gone back").await;
    let request = world.as_person(&desk, "asker", "support").request_refund("A", 5000).await;
    world.as_person(&desk, "payer", "approver").approve(&request).await.ok();
    desk.until_refund(&request, "succeeded").await;
    assert_eq!(desk.explanation("A").await, "A person has closed it. Nobody needs to act.");

    let mut again = event("B", "PaymentCaptured");
    again["id"] = json!("again");
    desk.post_batch([event("B", "PaymentCaptured"), again]).await;
    desk.report("B", "OrderPlaced", 0).await;
    assert_eq!(desk.list("/cases").await[0]["title"], "The order's charges come to more than its total of €50.00");
}
