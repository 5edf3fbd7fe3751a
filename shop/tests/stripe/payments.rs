use reqwest::Method;
use serde_json::Value;

use crate::client::{Client, START, charge_form};

#[tokio::test]
async fn another_api_key_is_refused() {
    let request = Client::start().await.request(Method::GET, "refunds").bearer_auth("sk_test_other");
    assert_eq!(request.send().await.unwrap().status(), 401);
}

#[tokio::test]
async fn refunds_stop_at_what_was_captured_and_a_failed_one_makes_room() {
    let client = Client::start().await;
    let hold = client.post("payment_intents", "hold", &(charge_form("refundFail") + "&capture_method=manual")).await;
    let capture = format!("payment_intents/{}/capture", hold.id());
    assert_eq!(client.post(&capture, "capture", "amount_to_capture=8000").await.body["amount_received"], 8000);
    assert_eq!(client.post(&capture, "again", "").await.refusal(), (400, "payment_intent_unexpected_state"));

    let refund = async |key: &str, amount: i64| {
        client.post("refunds", key, &format!("payment_intent={}&amount={amount}", hold.id())).await
    };
    let first = refund("first", 3000).await;
    assert!(first.body["destination_details"]["card"]["reference"].is_string());
    assert_eq!(refund("too much", 5001).await.status, 400);
    assert_eq!(refund("the rest", 5000).await.status, 200);
    assert_eq!(refund("more", 1).await.refusal(), (400, "charge_already_refunded"));

    client.advance(60);
    client.stripe.catch_up();
    assert_eq!(client.get(&format!("refunds/{}", first.id())).await["status"], "failed");
    assert_eq!(refund("once more", 8000).await.status, 200);
}

#[tokio::test]
async fn a_disputed_charge_is_refunded_only_after_a_win() {
    let client = Client::start().await;
    let form = format!("payment_intent={}", client.charge("key", "createDispute").await.id());
    assert_eq!(client.post("refunds", "early", &form).await.refusal(), (400, "charge_disputed"));
    let disputes = client.get(&format!("disputes?{form}")).await;
    client.stripe.close_dispute(disputes["data"][0]["id"].as_str().unwrap(), true).unwrap();
    assert_eq!(client.post("refunds", "late", &form).await.body["amount"], 10_000);
}

#[tokio::test]
async fn a_challenged_hold_waits_for_its_customer_and_expires_after_a_week() {
    let client = Client::start().await;
    let form = charge_form("threeDSecure2Required") + "&capture_method=manual";
    let intent = client.post("payment_intents", "key", &form).await;
    for (seconds, status) in [(179, "requires_action"), (1, "requires_capture"), (7 * 24 * 60 * 60, "canceled")] {
        client.advance(seconds);
        client.stripe.catch_up();
        assert_eq!(client.get(&format!("payment_intents/{}", intent.id())).await["status"], status);
    }
}

#[tokio::test]
async fn amounts_follow_their_currency() {
    let client = Client::start().await;
    for (amount, currency, status) in
        [(500_000, "ugx", 200), (5050, "isk", 400), (5120, "kwd", 200), (5124, "kwd", 400), (49, "eur", 400)]
    {
        let form = format!("amount={amount}&currency={currency}");
        assert_eq!(client.post("payment_intents", &form, &form).await.status, status, "{form}");
    }
}

#[tokio::test]
async fn lists_page_from_newest_to_oldest_within_their_times() {
    let client = Client::start().await;
    let mut made = Vec::new();
    for seconds in [0, 1, 0, 0, 1] {
        client.advance(seconds);
        made.push(client.stripe.create_intent(1000, "eur", &[], false));
    }
    let ids = |page: &Value| page["data"].as_array().unwrap().iter().map(|row| row["id"].clone()).collect::<Vec<_>>();
    let list = format!("payment_intents?limit=2&created[gte]={}&created[lt]={}", START + 1, START + 2);
    let first = client.get(&list).await;
    assert_eq!(ids(&first), [made[3].as_str(), made[2].as_str()]);
    assert_eq!(first["has_more"], true);
    let second = client.get(&format!("{list}&starting_after={}", made[2])).await;
    assert_eq!(ids(&second), [made[1].as_str()]);
    assert_eq!(second["has_more"], false);
}

#[tokio::test]
async fn the_export_has_a_row_for_each_try_in_major_units() {
    let stripe = Client::start().await.stripe;
    let intent = stripe.create_intent(5120, "KWD", &[("order_id", "A,1")], false);
    stripe.pay(&intent, "pm_card_chargeDeclined").unwrap();
    stripe.pay(&intent, "pm_card_visa").unwrap();
    stripe.refund_in_dashboard(&intent, 1000).unwrap();
    let export = stripe.payments_export();
    let [_, paid, failed] = export.lines().collect::<Vec<_>>()[..] else { panic!("{export}") };
    assert!(paid.contains(",2027-01-15 08:00:00,5.120,1.000,kwd,true,") && paid.contains(",Paid,"), "{paid}");
    assert!(failed.contains(",Failed,") && failed.ends_with(&format!(",{intent},\"A,1\"")), "{failed}");
}
