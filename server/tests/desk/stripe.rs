//! Calls to Stripe, against the shop's simulator, with no webhooks to help.

use crate::harness::*;
use rustix::process::Signal;
use sagadesk_shop::stripe::{Fault, IntentStatus, Operation};

const INTENTS: &str = "/v1/payment_intents";
const PACED: &str = "backoff = \"30ms\"\n";

fn hold_ship_capture() -> [String; 3] {
    let capture = "[[sagas.checkout.steps]]\nname = \"take\"\ncapture = \"charge\"\n".to_owned();
    [stripe_step(&format!("hold = true\n{PACED}")), step("ship", ""), capture + PACED]
}

fn statuses(till: &Till) -> Vec<IntentStatus> {
    till.stripe.intents().into_iter().map(|intent| intent.status).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_charge_a_decline_and_an_undo_come_out_right_and_no_client_secret_is_kept() {
    let till = Till::with_steps(&[step("reserve", ""), stripe_step(""), step("ship", "")]).await;
    let Till { desk, world, stripe, .. } = &till;
    let intent = till.sell("A").await;
    let charge = desk.get("/orders/A").await["payments"][0].clone();
    assert_eq!((&charge["reference"], &charge["card_last4"]), (&json!(intent), &json!("4242")));
    assert_eq!(desk.only(&format!("/search?q={}", stripe.intents()[0].charges[0].id)).await, "A");
    assert_eq!(
        world.service.calls("/ship")[0].json["results"]["charge"],
        json!({"reference": intent, "status": "succeeded"})
    );

    desk.until(&till.start("B", "pm_card_chargeDeclined").await, "compensated").await;
    assert!(desk.get("/orders/B").await["explanation"][0].as_str().unwrap().contains("declined"));
    world.service.on("/ship", [Answer::refused()]);
    desk.until(&till.start("C", "pm_card_visa").await, "compensated").await;
    assert_eq!([desk.money("B").await, desk.money("C").await], [json!([0, 0, 0]), json!([0, 10_000, 10_000])]);
    assert!(stripe.requests().iter().all(|request| request.stripe_version.as_deref() == Some("2026-07-29.dahlia")));
    assert_eq!(
        world.count("select count(*) from sagadesk.timeline_details where position('_secret_' in detail) > 0").await,
        0
    );
    assert_eq!(
        desk.post("/sagas", json!({"saga": "checkout", "order_id": "D", "amount": 100, "currency": "EUR"})).await.json
            ["field"],
        "payment_method"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn killed_after_stripe_has_charged_the_desk_charges_once_even_when_the_key_has_expired() {
    for has_key_expired in [false, true] {
        let mut till = Till::with_steps(&[stripe_step("timeout = \"1m\"")]).await;
        till.stripe.fail_next(Operation::Charge, Fault::HoldReply);
        let saga = till.start("A", "pm_card_visa").await;
        till.intent_of("A").await;
        till.desk.signal(Signal::KILL);
        till.desk.exit_status().await;
        till.stripe.release_replies();
        let mut later = "update sagadesk.outbox set due_at = now()";
        if has_key_expired {
            till.stripe.expire_keys();
            // As if a look-up had found nothing just before the charge went through.
            later = "update sagadesk.outbox set due_at = now(), state = 'queued',
                     first_sent_at = now() - interval '25 hours'";
        }
        sqlx::query(later).execute(&mut till.world.sql().await).await.unwrap();
        till.serve_again();
        till.desk.until(&saga, "completed").await;
        assert_eq!((statuses(&till), till.keys_posted_to(INTENTS).len()), (vec![IntentStatus::Succeeded], 1));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_part_refund_whose_reply_is_lost_is_paid_once_when_an_operator_retries() {
    let till = Till::with_steps(&[stripe_step(QUICK)]).await;
    till.sell("A").await;
    till.stripe.fail_next(Operation::Refund, Fault::LoseRequest);
    till.stripe.fail_next(Operation::Refund, Fault::LoseReply);
    let request = till.refund("A", 3000).await;
    till.desk.until_refund(&request, "succeeded").await;

    till.stripe.fail_always(Operation::Read, Some(Fault::Unavailable));
    till.stripe.fail_next(Operation::Refund, Fault::LoseReply);
    let request = till.refund("A", 1000).await;
    let letter = till.desk.only("/dead-letters").await;
    assert!(till.desk.summary("A").await.contains("It is not known whether the refund of €10.00 went through."));
    till.desk.act(&format!("/dead-letters/{letter}/retry")).await.ok();
    till.stripe.mend();
    till.desk.until_refund(&request, "succeeded").await;
    let keys = till.keys_posted_to("/v1/refunds");
    assert_eq!((till.refunded(), keys.len(), &keys[0], &keys[2]), (vec![3000, 1000], 3, &keys[1], &letter));
}

#[tokio::test(flavor = "multi_thread")]
async fn two_approvals_of_one_request_pay_once_and_a_second_request_for_the_same_amount_pays_again() {
    let till = Till::with_steps(&[stripe_step("")]).await;
    till.sell("A").await;
    let other = till.world.as_person(&till.desk, "second payer", "approver");
    let first = till.support.request_refund("A", 2000).await;
    let version = &other.refund(&first).await["version"];
    let (one, two) = tokio::join!(till.approver.approve_at(&first, version), other.approve_at(&first, version));
    assert_eq!((one.status.min(two.status), one.status.max(two.status)), (200, 409));
    till.desk.until_refund(&first, "succeeded").await;
    till.desk.until_refund(&till.refund("A", 2000).await, "succeeded").await;
    let approvals = till.desk.list("/audit?action=approve").await;
    assert_eq!(
        (till.refunded(), approvals.iter().filter(|record| record["target"] == first).count()),
        (vec![2000, 2000], 1)
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn stripes_currency_exceptions_are_right_on_the_wire_and_nothing_is_rounded() {
    let till = Till::with_steps(&[stripe_step("")]).await;
    for (currency, amount) in [("UGX", 5000), ("ISK", 5000), ("JPY", 5000), ("KWD", 5120), ("MGA", 500_000)] {
        till.desk.until(&till.try_start(currency, amount, currency, "pm_card_visa").await.id(), "completed").await;
        assert_eq!(till.desk.money(currency).await, json!([0, amount, 0]));
    }
    assert_eq!(
        till.stripe.intents().iter().map(|intent| intent.amount).collect::<Vec<_>>(),
        [500_000, 500_000, 5000, 5120, 5000]
    );
    for refused in
        [till.try_start("odd", 5124, "KWD", "pm_card_visa").await, till.support.ask_refund("KWD", 1004).await]
    {
        assert!(refused.status == 422 && refused.text.contains("multiples of KWD\u{a0}0.010"), "{}", refused.text);
    }
    till.desk.until_refund(&till.refund("UGX", 1200).await, "succeeded").await;
    assert_eq!((till.refunded(), till.desk.money("UGX").await), (vec![120_000], json!([0, 5000, 1200])));

    let from_the_api = till.desk.reconcile().await;
    let from_a_file =
        till.desk.run(till.desk.post_raw("/statements", till.stripe.payments_export()).await).await["report"].clone();
    for report in [from_the_api, from_a_file] {
        let agreed: Vec<_> = report["sums"].as_array().unwrap().iter().map(|sum| sum["agreed"].clone()).collect();
        assert_eq!(
            (json!(agreed), &report["differences"]),
            (json!([5000, 5000, 5120, 500_000, 5000, 1200]), &json!({}))
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_stored_500_is_pending_and_is_looked_up_and_never_sent_again() {
    let till = Till::with_steps(&[stripe_step(PACED)]).await;
    till.stripe.fail_next(Operation::Charge, Fault::Stored500 { takes_effect: true });
    till.desk.until(&till.start("A", "pm_card_visa").await, "completed").await;

    till.stripe.fail_next(Operation::Charge, Fault::Stored500 { takes_effect: false });
    let saga = till.start("B", "pm_card_visa").await;
    till.desk.until(&saga, "waiting").await;
    let asked = till.stripe.requests().len();
    eventually("it has been looked up again", async || (till.stripe.requests().len() > asked + 3).then_some(())).await;
    assert!(till.desk.summary("B").await.starts_with("It is not known yet whether the customer was charged"));
    assert_eq!((till.desk.state(&saga).await, till.keys_posted_to(INTENTS).len()), (json!("waiting"), 2));
}

#[tokio::test(flavor = "multi_thread")]
async fn it_tries_again_when_stripe_says_so_and_keeps_to_the_rate_limit() {
    let till = Till::with_steps(&["requests_per_second = 10\n".to_owned(), stripe_step(PACED)]).await;
    till.stripe.fail_next(Operation::Charge, Fault::Unavailable);
    till.stripe.fail_next(Operation::Charge, Fault::RateLimited);
    till.sell("A").await;
    let keys = till.keys_posted_to(INTENTS);
    assert_eq!(keys, [keys[0].as_str(); 3]);

    let (began, orders) = (std::time::Instant::now(), (0..16).map(|order| order.to_string()).collect::<Vec<_>>());
    futures::future::join_all(orders.iter().map(|order| till.start(order, "pm_card_visa"))).await;
    till.desk.until_count("completed", 17).await;
    assert!(began.elapsed().as_millis() >= 1400);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_hold_is_captured_in_whole_or_in_part_or_else_cancelled() {
    let till = Till::with_steps(&hold_ship_capture()).await;
    let shipments = [("whole", "{}", "completed", 10_000), ("part", r#"{"capture_amount": 6000}"#, "completed", 6000)];
    for (order, reply, end, captured) in shipments {
        till.world.service.on("/ship", [Answer::done(reply)]);
        till.stripe.fail_next(Operation::Capture, Fault::LoseReply);
        till.desk.until(&till.start(order, "pm_card_visa").await, end).await;
        assert_eq!(till.desk.money(order).await, json!([0, captured, 0]));
    }
    till.world.service.on("/ship", [Answer::done(r#"{"capture_amount": 60.00}"#)]);
    let saga = till.start("wrong", "pm_card_visa").await;
    till.desk.until(&saga, "needs_attention").await;
    assert!(till.desk.list("/dead-letters").await[0]["cause"].as_str().unwrap().contains("`capture_amount`"));
    assert_eq!(till.desk.money("wrong").await, json!([10_000, 0, 0]));
    till.desk.act(&format!("/sagas/{saga}/compensate")).await.ok();
    till.desk.until(&saga, "compensated").await;
    let books: Vec<_> =
        till.stripe.intents().into_iter().map(|intent| (intent.status, intent.amount_received)).collect();
    assert_eq!(
        books,
        [(IntentStatus::Succeeded, 10_000), (IntentStatus::Succeeded, 6000), (IntentStatus::Canceled, 0)]
    );
    assert_eq!(till.desk.reconcile().await["differences"], json!({}));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_hold_near_the_end_that_stripe_gives_needs_attention_and_one_that_has_ended_is_not_captured() {
    let till = Till::with_steps(&hold_ship_capture()).await;
    till.stripe.set_clock(|| std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() as i64 - 7 * 24 * 3600 + 10);
    till.world.service.on("/ship", [Answer::status(202)]);
    let saga = till.start("A", "pm_card_visa").await;
    till.desk.until(&saga, "needs_attention").await;
    assert_eq!(till.desk.list("/cases").await[0]["kind"], "hold_expiring");
    till.stripe.expire_hold(&till.intent_of("A").await).unwrap();
    till.desk.reply(&till.world.service.call("/ship", 1).await.key, "done").await.ok();
    till.desk.until(&saga, "compensated").await;
    assert_eq!((till.desk.money("A").await, till.desk.list("/cases").await.len()), (json!([0, 0, 0]), 0));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_charge_that_waits_for_the_customer_is_cancelled_with_its_order() {
    let till = Till::with_steps(&[stripe_step(PACED)]).await;
    let saga = till.start("A", "pm_card_threeDSecure2Required").await;
    till.desk.until(&saga, "waiting").await;
    assert_eq!(
        till.desk.get("/orders/A").await["explanation"][0],
        "The charge is pending: the customer has to authenticate it."
    );
    till.desk.act(&format!("/sagas/{saga}/compensate")).await.ok();
    till.desk.until(&saga, "compensated").await;
    assert_eq!((statuses(&till), till.desk.money("A").await), (vec![IntentStatus::Canceled], json!([0, 0, 0])));
}

#[tokio::test(flavor = "multi_thread")]
async fn an_adopted_intent_pays_for_one_order_at_its_amount_and_is_returned_if_that_fails_first() {
    let till = Till::with_steps(&[step("reserve", ""), stripe_step(PACED)]).await;
    let Till { desk, stripe, world, .. } = &till;
    let paid = |amount| {
        let intent = stripe.create_intent(amount, "eur", &[], false);
        stripe.pay(&intent, "pm_card_visa").unwrap();
        intent
    };
    let (adopted, own) = (paid(10_000), till.sell("own").await);
    let saga = till.start("A", &adopted).await;
    desk.until(&saga, "completed").await;
    assert_eq!(till.start("A", &adopted).await, saga);
    for taken in [&adopted, &own] {
        assert_eq!(till.try_start("thief", 10_000, "EUR", taken).await.json["field"], "payment_method");
    }
    let overpaid = till.start("overpaid", &paid(12_000)).await;
    desk.until(&overpaid, "needs_attention").await;
    assert_eq!(desk.reply(&desk.only("/dead-letters").await, "done").await.status, 409);
    desk.act(&format!("/sagas/{overpaid}/compensate")).await.ok();
    desk.until_money("overpaid", [0, 12_000, 12_000]).await;

    world.service.on("/reserve", [Answer::refused()]);
    desk.until(&till.start("sold out", &paid(10_000)).await, "compensated").await;
    desk.until(&till.start("unpaid", &stripe.create_intent(10_000, "eur", &[], false)).await, "compensated").await;
    assert_eq!((till.refunded(), statuses(&till).pop()), (vec![12_000, 10_000], Some(IntentStatus::Canceled)));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_refund_that_stripe_refuses_brings_in_what_was_refunded_there() {
    let till = Till::with_steps(&[stripe_step("")]).await;
    let intent = till.sell("A").await;
    till.stripe.refund_in_dashboard(&intent, 10_000).unwrap();
    till.desk.until_refund(&till.refund("A", 10_000).await, "paid_otherwise").await;
    assert_eq!((till.desk.money("A").await, till.desk.list("/cases").await.len()), (json!([0, 10_000, 10_000]), 0));
}
