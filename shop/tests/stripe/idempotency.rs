use sagadesk_shop::stripe::{Fault, Operation};

use crate::client::{Client, charge_form, until};

#[tokio::test]
async fn a_lost_reply_is_replayed_for_a_day_and_then_the_key_charges_again() {
    let client = Client::start().await;
    client.stripe.fail_next(Operation::Charge, Fault::LoseReply);
    assert!(client.try_post("payment_intents", "key", &charge_form("visa")).await.is_none());
    client.advance(24 * 60 * 60 - 1);
    assert!(client.charge("key", "visa").await.is_replayed());
    assert_eq!(client.charge("key", "mastercard").await.refusal(), (400, "idempotency_error"));
    assert_eq!(client.stripe.intents().len(), 1);

    client.advance(1);
    assert!(!client.charge("key", "visa").await.is_replayed());
    assert_eq!(client.stripe.intents().len(), 2);
}

#[tokio::test]
async fn declines_and_500s_are_stored_and_a_replay_uses_up_no_fault() {
    let client = Client::start().await;
    let decline = client.charge("declined", "chargeDeclined").await;
    assert_eq!(decline.refusal(), (402, "card_declined"));
    assert_eq!(decline.body["error"]["payment_intent"]["status"], "requires_payment_method");
    client.stripe.fail_next(Operation::Charge, Fault::Stored500 { takes_effect: true });
    assert_eq!(client.charge("declined", "chargeDeclined").await.body, decline.body);

    for is_replayed in [false, true] {
        let answer = client.charge("key", "visa").await;
        assert_eq!((answer.status, answer.is_replayed()), (500, is_replayed));
        assert_eq!(answer.headers["stripe-should-retry"], "false");
    }
    let received: Vec<_> = client.stripe.intents().iter().map(|intent| intent.amount_received).collect();
    assert_eq!(received, [0, 10_000]);
}

#[tokio::test]
async fn what_is_refused_before_it_runs_leaves_the_key_free() {
    let client = Client::start().await;
    for fault in [Fault::LoseRequest, Fault::Unavailable, Fault::RateLimited] {
        client.stripe.fail_next(Operation::Charge, fault);
    }
    let unknown = client.post("payment_intents", "key", &(charge_form("visa") + "&colour=red")).await;
    assert_eq!(unknown.refusal(), (400, "parameter_unknown"));
    assert!(client.try_post("payment_intents", "key", &charge_form("visa")).await.is_none());
    assert_eq!(client.charge("key", "visa").await.status, 503);
    assert_eq!(client.charge("key", "visa").await.refusal(), (429, "rate_limit"));
    assert!(client.stripe.intents().is_empty());
    assert_eq!(client.charge("key", "visa").await.body["status"], "succeeded");
}

#[tokio::test]
async fn a_key_is_in_use_while_its_reply_is_held() {
    let client = Client::start().await;
    client.stripe.fail_next(Operation::Charge, Fault::HoldReply);
    let (first, ()) = tokio::join!(client.charge("key", "visa"), async {
        until(|| !client.stripe.intents().is_empty()).await;
        assert_eq!(client.charge("key", "visa").await.refusal(), (409, "idempotency_key_in_use"));
        client.stripe.release_replies();
    });
    assert_eq!(client.charge("key", "visa").await.id(), first.id());
}
