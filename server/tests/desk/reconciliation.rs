//! Reconciling against a provider that can be asked.

use crate::harness::*;
use sagadesk_shop::stripe::{Fault, Operation};

fn counts(report: &Value) -> Value {
    json!([report["mended"], report["cases_opened"], report["cases_closed"]])
}

#[tokio::test(flavor = "multi_thread")]
async fn what_stripe_proves_is_mended_with_no_webhook_and_no_case() {
    let till = Till::with_steps(&[stripe_step("backoff = \"1h\"")]).await;
    let Till { desk, stripe, .. } = &till;
    stripe.refund_in_dashboard(&till.sell("refunded there").await, 1500).unwrap();
    stripe.dispute(&till.sell("disputed").await).unwrap();
    stripe.fail_next(Operation::Charge, Fault::Stored500 { takes_effect: true });
    let (pending, unpaid) =
        (till.start("pending", "pm_card_visa").await, till.start("unpaid", "pm_card_threeDSecure2Required").await);
    desk.until_count("waiting", 2).await;

    stripe.fail_next(Operation::Read, Fault::RateLimited);
    let report = desk.reconcile().await;
    assert_eq!((&report["differences"], &report["cases_opened"]), (&json!({}), &json!(0)));
    assert_eq!([desk.state(&pending).await, desk.state(&unpaid).await], ["completed", "waiting"]);
    assert_eq!(desk.money("refunded there").await, json!([0, 10_000, 1500]));
    assert_eq!(desk.get("/orders/disputed").await["money"]["disputed"], 10_000);
    assert_eq!(
        (&report["sums"][0]["total"], &report["sums"][0]["agreed"]),
        (&json!({"theirs": 30_000, "ours": 20_000}), &json!(20_000))
    );
    assert_eq!(counts(&desk.reconcile().await), json!([0, 0, 0]));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_difference_has_one_case_however_often_it_is_seen_and_the_run_that_finds_it_gone_closes_it() {
    let till = Till::with_steps(&[stripe_step("")]).await;
    let Till { desk, stripe, .. } = &till;
    till.sell("A").await;
    let [second, _stray] = [&[("order_id", "A")][..], &[]].map(|metadata| {
        let intent = stripe.create_intent(10_000, "eur", metadata, false);
        stripe.pay(&intent, "pm_card_visa").unwrap();
        intent
    });
    let (first, racing) = tokio::join!(desk.reconcile(), desk.reconcile());
    assert_eq!(
        (&first["differences"], &racing["differences"]),
        (&json!({"no_order": 1, "charged_twice": 1}), &first["differences"])
    );
    let cases = desk.list("/cases").await;
    assert_eq!((cases.len(), desk.list("/reconciliations/2/differences").await.len()), (2, 2));

    let orderless = cases.iter().find(|case| case["order_id"].is_null()).unwrap()["id"].as_str().unwrap();
    desk.post(&format!("/cases/{orderless}/notes"), json!({"text": "An invoice, paid by hand."})).await.ok();
    desk.act(&format!("/cases/{orderless}/resolve")).await.ok();
    assert!(desk.page(&format!("/cases/{orderless}")).await.text.contains("An invoice, paid by hand."));
    stripe.refund_in_dashboard(&second, 10_000).unwrap();
    let later = desk.reconcile().await;
    assert_eq!((counts(&later), &later["differences"]), (json!([0, 0, 1]), &json!({"no_order": 1})));
    assert!(desk.list("/cases").await.is_empty());
    assert!(desk.timeline("A").await.last().unwrap().ends_with("closed: it is no longer so"));
}

#[tokio::test(flavor = "multi_thread")]
async fn the_schedule_finds_a_refund_that_has_failed_unannounced() {
    let till = Till::with_steps(&["reconcile_every = \"1s\"\n".to_owned(), stripe_step("")]).await;
    till.sell("A").await;
    let request = till.refund("A", 4000).await;
    till.desk.until_refund(&request, "succeeded").await;
    till.stripe.fail_refund(&till.stripe.refunds()[0].id).unwrap();
    till.desk.until_refund(&request, "failed").await;
    let runs = till.desk.list("/reconciliations").await.len();
    eventually("it has run again", async || {
        (till.desk.list("/reconciliations?state=done").await.len() > runs).then_some(())
    })
    .await;
    assert_eq!(
        (till.desk.list("/cases").await.len(), till.desk.list("/reconciliations").await[0]["source"].clone()),
        (1, json!("schedule"))
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_service_is_asked_for_its_statement_and_one_that_does_not_answer_changes_nothing() {
    let (world, desk) = World::with_steps(&[charge("", &["statement"])]).await;
    world.service.on_order("/charge", "A", [Answer::done(r#"{"reference": "c1"}"#)]);
    for order in ["A", "B"] {
        desk.until(&desk.start(order).await, "completed").await;
    }
    world.service.on("/statement", [Answer::status(503), Answer::done("reference,amount,currency\nc1,50.00,EUR\n")]);
    let failed = desk.run(desk.post("/reconciliations", json!({})).await).await;
    assert_eq!(failed["problem"], "cards did not give its record: 503 Service Unavailable.");
    assert_eq!(desk.reconcile().await["differences"], json!({"no_charge": 1}));
    assert_eq!(desk.list("/cases").await[0]["order_id"], "B");
    assert!(world.service.calls("/statement")[1].json["from"].is_string());
}
