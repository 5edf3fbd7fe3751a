use crate::harness::*;
use base64::prelude::*;

const KEY: &[u8] = b"a key of at least sixteen bytes";

fn subscriber(name: &str, more: &str) -> String {
    format!(
        "[subscribers.{name}]\nurl = \"SERVICE/{name}\"\nsecret = \"whsec_{}\"\n{more}\n",
        BASE64_STANDARD.encode(KEY)
    )
}

#[tokio::test(flavor = "multi_thread")]
async fn subscribers_get_signed_events_for_what_they_asked_and_a_late_failure_is_one_too() {
    let config = [
        subscriber("books", "events = [\"refund.settled\"]"),
        subscriber("all", ""),
        charge("", &[]),
        step("ship", ""),
    ];
    let (world, desk) = World::with_steps(&config).await;
    world.service.on("/ship", [Answer::refused()]);
    world.service.on("/books", [Answer::status(503), Answer::status(202)]);
    let saga = desk.start("A-1").await;
    let (failed, event) = (world.service.call("/books", 1).await, world.service.call("/books", 2).await);
    let header = |name: &str| event.headers[name].to_str().unwrap().to_owned();
    assert!(event.is_signed_with(KEY));
    assert_eq!((failed.key, failed.bytes), (header("webhook-id"), event.bytes.clone()));
    let data = ["order_id", "saga_id", "state", "amount", "currency"].map(|field| event.json["data"][field].clone());
    assert_eq!(
        (&event.json["type"], json!(data)),
        (&json!("refund.settled"), json!(["A-1", saga, "succeeded", 5000, "EUR"]))
    );

    desk.reply(&world.service.call("/refund", 1).await.key, "refused").await.ok();
    desk.until_quiet().await;
    let heard = |path| {
        let mut events: Vec<_> = world
            .service
            .calls(path)
            .iter()
            .map(|call| format!("{} {}", call.json["type"], call.json["data"]["state"]).replace('"', ""))
            .collect();
        events.sort();
        events.dedup();
        events
    };
    assert_eq!(heard("/books"), ["refund.settled failed", "refund.settled succeeded"]);
    assert_eq!(heard("/all"), ["refund.settled failed", "refund.settled succeeded", "saga.ended compensated"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_event_that_is_turned_away_becomes_a_dead_letter_and_holds_up_no_saga() {
    let (world, desk) = World::with_steps(&[subscriber("books", ""), step("ship", "")]).await;
    world.service.on("/books", [Answer::refused(), Answer::status(200)]);
    let saga = desk.start("A-1").await;
    let letter = desk.only("/dead-letters?order_id=A-1").await;
    assert_eq!(
        (desk.state(&saga).await, desk.page(&format!("/messages/{letter}")).await.status),
        (json!("completed"), 200)
    );
    desk.act(&format!("/dead-letters/{letter}/retry")).await.ok();
    assert_eq!(world.service.call("/books", 2).await.key, letter);
    assert_eq!(desk.only("/dead-letters?state=settled").await, letter);
    assert_eq!(desk.timeline("A-1").await.last().unwrap(), "Event saga.ended delivered");
}
