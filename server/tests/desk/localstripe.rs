//! An outside check of our forms, flow and signatures, against a Stripe mock that others wrote.

use crate::harness::*;
use reqwest::Method;
use std::process::Command;

#[tokio::test(flavor = "multi_thread")]
async fn localstripe_takes_our_charges_holds_and_refunds_and_we_take_its_signatures() {
    let world = World::new().await;
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/desk/serve_localstripe.py");
    let stripe = Instance::start(Command::new("python3").arg(script), "sk_test_1");
    let provider = format!(
        "[payments.stripe]\nkind = \"stripe\"\napi_key = \"sk_test_1\"\nwebhook_secret = \"whsec_1\"\napi_url = \"{}\"\n",
        stripe.url
    );
    let capture = "[[sagas.checkout.steps]]\nname = \"take\"\ncapture = \"charge\"\n".to_owned();
    let holding = [stripe_step("hold = true"), step("ship", ""), capture].concat().replace("checkout", "holding");
    let desk = world.serve(&[provider, stripe_step("backoff = \"1h\""), step("ship", ""), holding].concat());
    let post =
        async |path: &str, form: &[(&str, &str)]| Reply::to(stripe.request(Method::POST, path).form(form)).await.ok();
    post("/_config/webhooks/desk", &[("url", &format!("{}/webhooks/stripe", desk.url)), ("secret", "whsec_1")]).await;
    let start = async |saga: &str, order: &str, method: &str| {
        let start =
            json!({"saga": saga, "order_id": order, "amount": 5000, "currency": "EUR", "payment_method": method});
        desk.post("/sagas", start).await.id()
    };

    let sales = [
        ("checkout", "sold & shipped", "pm_card_visa", "completed", [0, 5000, 0]),
        ("checkout", "declined", "pm_card_chargeCustomerFail", "compensated", [0, 0, 0]),
        ("checkout", "unshipped", "pm_card_visa", "compensated", [0, 5000, 5000]),
        ("holding", "captured", "pm_card_visa", "completed", [0, 5000, 0]),
        ("holding", "unshipped hold", "pm_card_visa", "compensated", [0, 0, 0]),
    ];
    for (saga, order, method, end, money) in sales {
        world
            .service
            .on("/ship", [if order.starts_with("unshipped") { Answer::refused() } else { Answer::status(200) }]);
        desk.until(&start(saga, order, method).await, end).await;
        assert_eq!((order, desk.money(order).await), (order, json!(money)));
    }
    let intents = stripe.page("/v1/payment_intents").await.ok()["data"].clone();
    let statuses: Vec<_> = intents.as_array().unwrap().iter().map(|intent| intent["status"].clone()).collect();
    assert_eq!(statuses, ["succeeded", "requires_payment_method", "succeeded", "succeeded", "canceled"]);
    assert_eq!(intents[0]["metadata"]["order_id"], "sold & shipped");
    assert_eq!(stripe.page("/v1/refunds").await.ok()["data"][0]["amount"], 5000);

    // Only its webhook can tell the desk that this one has been paid.
    world.service.on("/ship", [Answer::status(200)]);
    let form = [("amount", "5000"), ("currency", "eur"), ("payment_method", "pm_card_visa")];
    let intent = post("/v1/payment_intents", &form).await["id"].as_str().unwrap().to_owned();
    let saga = start("checkout", "adopted", &intent).await;
    desk.until(&saga, "waiting").await;
    post(&format!("/v1/payment_intents/{intent}/confirm"), &[]).await;
    desk.until(&saga, "completed").await;
    assert!(desk.timeline("adopted").await.contains(&"Webhook payment_intent.succeeded".to_owned()));
}
