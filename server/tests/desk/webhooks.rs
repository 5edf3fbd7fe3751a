//! Stripe's webhooks. Scheduled look-ups are too far apart here to settle anything.

use crate::harness::*;
use reqwest::Method;
use sagadesk_shop::stripe::{Event, Fault, Operation};

const NO_LOOK_UPS: &str = "backoff = \"1h\"\n";

async fn till() -> Till {
    Till::with_steps(&[step("reserve", ""), stripe_step(NO_LOOK_UPS), step("ship", "")]).await
}

fn event(till: &Till, kind: &str) -> Event {
    till.stripe.events().into_iter().find(|event| event.kind == kind).unwrap()
}

async fn deliver(till: &Till, event: &Event) {
    assert_eq!(till.stripe.deliver(event).await, 200);
    till.until_webhooks_are_followed_up().await;
}

/// Each webhook's line on the timeline, with its remark.
async fn heard(till: &Till, order: &str) -> Vec<String> {
    let entries = till.desk.list(&format!("/orders/{order}/timeline")).await;
    let webhooks = entries.iter().filter(|entry| entry["kind"] == "webhook");
    webhooks
        .map(|entry| {
            format!("{}: {}", entry["message_type"].as_str().unwrap(), entry["remark"].as_str().unwrap_or("news"))
        })
        .collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn only_a_fresh_signature_over_the_exact_bytes_is_stored() {
    let till = till().await;
    till.sell("A").await;
    let event = event(&till, "payment_intent.succeeded");
    let post = async |provider: &str, signature: &str| {
        let request =
            till.desk.anonymous(Method::POST, &format!("/webhooks/{provider}")).header("stripe-signature", signature);
        Reply::to(request.body(event.body.clone())).await.status
    };
    let forged = format!("t={},v1={}", std::time::UNIX_EPOCH.elapsed().unwrap().as_secs(), "0".repeat(64));
    assert_eq!(
        [post("stripe", "").await, post("stripe", &forged).await, post("other", &forged).await],
        [400, 400, 404]
    );
    till.stripe.set_clock(|| std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() as i64 - 310);
    assert_eq!(till.stripe.deliver(&event).await, 400);
    let stored = "select count(*) from sagadesk.messages where saga_id is null";
    assert_eq!(till.world.count(stored).await, 0);

    till.stripe.set_clock(|| std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() as i64 - 280);
    till.stripe.fail_always(Operation::Read, Some(Fault::Unavailable));
    assert_eq!((till.stripe.deliver(&event).await, till.world.count(stored).await), (200, 1));
    let message = till.desk.page(&format!("/api/v1/messages/{}", till.desk.only("/outbox").await)).await.text;
    assert!(message.contains("payment_intent.succeeded") && !message.contains("_secret_"), "{message}");
}

#[tokio::test(flavor = "multi_thread")]
async fn the_echo_of_our_own_refund_is_not_another_refund_and_one_made_at_stripe_is() {
    let till = till().await;
    let intent = till.sell("A").await;
    till.stripe.fail_next(Operation::Refund, Fault::HoldReply);
    let request = till.refund("A", 2500).await;
    eventually("Stripe has refunded", async || till.refunded().pop()).await;
    let echo = event(&till, "refund.created");
    for event in [&echo, &echo, &echo.under_new_id()] {
        deliver(&till, event).await;
    }
    assert_eq!(till.desk.refund(&request).await["state"], "succeeded");
    assert_eq!(heard(&till, "A").await, ["refund.created: 1 repeat ignored", "refund.created: Nothing new"]);
    till.stripe.release_replies();
    till.stripe.refund_in_dashboard(&intent, 1000).unwrap();
    till.hear_webhooks().await;

    let order = till.desk.get("/orders/A").await;
    let refunds: Vec<_> = order["payments"].as_array().unwrap()[1..]
        .iter()
        .map(|refund| json!([refund["amount"], refund["origin"]]))
        .collect();
    assert_eq!(
        (json!(refunds), &order["money"]["refunded"]),
        (json!([[2500, "desk"], [1000, "observed"]]), &json!(3500))
    );
    assert_eq!(order["payments"][1]["bank_reference"], json!(till.stripe.refunds()[0].bank_reference));
    assert!(till.desk.page("/orders/A").await.text.contains("Made at stripe, outside the desk"));
}

#[tokio::test(flavor = "multi_thread")]
async fn an_old_failure_that_comes_after_the_success_is_shown_as_ignored() {
    let till = till().await;
    let intent = till.stripe.create_intent(10_000, "eur", &[], false);
    let saga = till.start("A", &intent).await;
    till.desk.until(&saga, "waiting").await;
    till.stripe.pay(&intent, "pm_card_chargeDeclined").unwrap();
    deliver(&till, &event(&till, "payment_intent.payment_failed").under_new_id()).await;
    assert_eq!(till.desk.state(&saga).await, "waiting");
    till.stripe.pay(&intent, "pm_card_visa").unwrap();
    deliver(&till, &event(&till, "payment_intent.succeeded")).await;
    deliver(&till, &event(&till, "payment_intent.payment_failed")).await;

    till.desk.until(&saga, "completed").await;
    assert_eq!(
        (till.world.service.paths(), till.desk.money("A").await),
        (vec!["/reserve".into(), "/ship".into()], json!([0, 10_000, 0]))
    );
    assert_eq!(
        heard(&till, "A").await[1..],
        ["payment_intent.succeeded: news", "payment_intent.payment_failed: Out of date, so ignored"]
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_webhook_ahead_of_the_reply_or_of_the_saga_advances_the_order_once() {
    let till = till().await;
    till.stripe.fail_next(Operation::Charge, Fault::WebhookFirst);
    till.sell("A").await;
    till.hear_webhooks().await;
    assert_eq!((till.world.service.paths().len(), till.desk.money("A").await), (2, json!([0, 10_000, 0])));
    assert!(till.desk.list("/cases").await.is_empty());

    let intent = till.stripe.create_intent(10_000, "eur", &[], false);
    till.stripe.pay(&intent, "pm_card_visa").unwrap();
    till.stripe.flush_webhooks().await;
    till.desk.only("/outbox?state=accepted").await;
    till.desk.until(&till.start("B", &intent).await, "completed").await;
    till.until_webhooks_are_followed_up().await;
    assert_eq!((heard(&till, "B").await.len(), till.world.service.paths().len()), (1, 4));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_success_after_the_stocks_hold_has_lapsed_reserves_again_or_else_refunds() {
    let till =
        Till::with_steps(&[step("reserve", "holds_for = \"5s\""), stripe_step(NO_LOOK_UPS), step("ship", "")]).await;
    till.world.service.on_order("/reserve", "gone", [Answer::status(200), Answer::refused()]);
    let mut sagas = Vec::new();
    for order in ["there", "gone"] {
        sagas.push(till.start(order, "pm_card_threeDSecure2Required").await);
        till.desk.until(sagas.last().unwrap(), "waiting").await;
    }
    let reserved_at = till.world.service.call("/reserve", 2).await.at;
    eventually("the holds have lapsed", async || (reserved_at.elapsed().as_millis() > 5100).then_some(())).await;
    till.stripe.intents().iter().for_each(|intent| till.stripe.authenticate(&intent.id, true).unwrap());
    till.hear_webhooks().await;
    till.desk.until(&sagas[0], "completed").await;
    till.desk.until(&sagas[1], "compensated").await;
    assert_eq!(
        (till.world.service.calls("/reserve").len(), till.world.service.calls("/ship").len(), till.refunded()),
        (4, 1, vec![10_000])
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_refund_that_the_bank_sends_back_is_owed_again_and_a_retry_takes_a_new_key() {
    let till = till().await;
    till.sell("A").await;
    let request = till.refund("A", 4000).await;
    till.desk.until_refund(&request, "succeeded").await;
    till.stripe.fail_refund(&till.stripe.refunds()[0].id).unwrap();
    till.hear_webhooks().await;
    assert_eq!(
        (till.desk.refund(&request).await["state"].clone(), till.desk.only("/orders?money=owed").await),
        (json!("failed"), "A".into())
    );
    assert_eq!(till.desk.list("/cases").await[0]["kind"], "refund_failed");

    till.desk.act(&format!("/dead-letters/{}/retry", till.desk.only("/dead-letters").await)).await.ok();
    till.desk.until_refund(&request, "succeeded").await;
    till.hear_webhooks().await;
    let keys = till.keys_posted_to("/v1/refunds");
    assert!(keys[0] != keys[1] && till.desk.list("/cases").await.is_empty());
    assert_eq!(till.desk.money("A").await, json!([0, 10_000, 4000]));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_dispute_shows_on_the_order_and_holds_back_refunds_until_it_is_won() {
    let till = till().await;
    let intent = till.sell("A").await;
    let request = till.support.request_refund("A", 500).await;
    let dispute = till.stripe.dispute(&intent).unwrap();
    till.hear_webhooks().await;
    assert!(till.desk.summary("A").await.contains("They have disputed €100.00 with their bank."));
    assert_eq!(till.desk.refund(&request).await["evidence"]["disputed"][0]["amount"], 10_000);
    assert_eq!(till.approver.approve(&request).await.refusal(), "409 wrong_state");
    till.stripe.close_dispute(&dispute, true).unwrap();
    till.hear_webhooks().await;
    till.approver.approve(&request).await.ok();
    till.desk.until_money("A", [0, 10_000, 500]).await;
}
