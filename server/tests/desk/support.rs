//! From the call to the answer.

use crate::harness::*;

#[tokio::test(flavor = "multi_thread")]
async fn the_customers_text_says_only_what_is_known_in_the_teams_words() {
    let wording = "[customer_text]\ncomplete = \"Bestellung {order_id} ist fertig.\"\n".to_owned();
    let (world, desk) = World::with_steps(&[wording, charge("", &[]), step("ship", "")]).await;
    let cases = [
        ("fine", None, "Bestellung fine ist fertig. You were charged €50.00."),
        ("declined", Some(("/charge", Answer::refused())), "Your order declined was cancelled. You were not charged."),
        (
            "doubt",
            Some(("/charge", Answer::status(400))),
            "Your order doubt is delayed on our side. We cannot confirm yet whether a payment of €50.00 went through, \
             so please do not pay again for now.",
        ),
        (
            "back",
            Some(("/ship", Answer::refused())),
            "Your order back was cancelled. You were charged €50.00. We have refunded €50.00. \
             Your bank may take some time to show it.",
        ),
        (
            "unsure",
            Some(("/refund", Answer::status(400))),
            "Your order unsure was cancelled. You were charged €50.00. A refund of €50.00 is due to you, and we cannot \
             confirm yet that it has been paid.",
        ),
        (
            "owed",
            Some(("/refund", Answer::refused())),
            "Your order owed was cancelled. You were charged €50.00. A refund of €50.00 is due to you, and has not been paid yet.",
        ),
    ];
    for (order, fault, text) in cases {
        if let Some((path, answer)) = fault {
            world.service.on_order("/ship", order, [Answer::refused()]);
            world.service.on_order(path, order, [answer]);
        }
        desk.start(order).await;
        desk.until_at(&format!("/orders/{order}"), "/customer_text", text).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_caller_with_no_id_is_found_by_day_rough_amount_and_card() {
    let (world, desk) = World::with_steps(&[charge("", &[])]).await;
    let orders = [
        ("near", 4990, "EUR", "4242"),
        ("far", 5400, "EUR", "1881"),
        ("dear", 9900, "EUR", "4242"),
        ("yen", 50, "JPY", "0005"),
    ];
    for (order, amount, currency, card) in orders {
        world.service.on_order("/charge", order, [Answer::done(json!({"card_last4": card}).to_string())]);
        let customer = json!({"email": "One@example.com"});
        let start = json!({"saga": "checkout", "order_id": order, "amount": amount, "currency": currency, "customer": customer});
        desk.post("/sagas?wait=30s", start).await.ok();
    }
    let today = desk.get("/orders/near").await["placed_at"].as_str().unwrap()[..10].to_owned();
    let found = async |query: &str| {
        let hits = desk.list(&format!("/search?day={today}&{query}")).await;
        Vec::from_iter(hits.iter().map(|hit| hit["id"].as_str().unwrap().to_owned())).join(" ")
    };
    assert_eq!(found("total=50").await, "yen near far");
    assert_eq!(found("total=€50,00").await, "near far");
    assert_eq!(found("total=€55").await, "far near");
    assert_eq!(found("total=€90").await, "dear");
    assert_eq!(found("total=€89.99").await, "");
    assert_eq!(found("total=50&card=•••• 4242").await, "near");
    assert_eq!(found("card=4242").await, "near dear");
    assert!(desk.list("/search?day=2020-01-01&total=50").await.is_empty());
    for (query, field) in [("total=lots", "total"), ("card=4242424242424242", "card"), ("card=", "total")] {
        assert_eq!(desk.page(&format!("/api/v1/search?day={today}&{query}")).await.json["field"], field);
    }
    for pasted in ["Some%20One%20%3Cone@example.com%3E", "mailto:one@example.com", "one@example.com."] {
        assert_eq!(desk.list(&format!("/search?q={pasted}")).await.len(), 4, "{pasted}");
    }
    let by_email = desk.page("/search?q=one@EXAMPLE.com").await.text;
    assert_eq!(by_email.split("</main>").next().unwrap().matches("The customer was charged").count(), 4);
}

#[tokio::test(flavor = "multi_thread")]
async fn asking_on_call_opens_a_case_with_the_context_and_alerts_until_it_is_claimed() {
    let (world, desk) = World::with_steps(&[ALERT_SOON.to_owned(), charge("", &[]), step("ship", "")]).await;
    world.service.on("/ship", [Answer::status(202)]);
    desk.until(&desk.start("A-1").await, "waiting").await;
    let (support, on_call) = (world.as_person(&desk, "asker", "support"), world.as_person(&desk, "helper", "oncall"));
    let case = support.post("/orders/A-1/ask", json!({"reason": "Will it ship today?"})).await.id();
    let history = desk.get(&format!("/cases/{case}")).await["history"].clone();
    assert!(
        history[1]["detail"].as_str().unwrap().starts_with("The customer was charged €50.00. The order is waiting for")
    );
    let alert = desk.only("/alerts?kind=questions").await;
    assert!(!on_call.page("/mine").await.text.contains("Will it ship today?"));
    on_call.post(&format!("/cases/{case}/claim"), json!({})).await.ok();
    desk.until_at(&format!("/alerts/{alert}"), "/state", "resolved").await;
    support.request_refund("A-1", 123).await;
    let (asked, owned) = (support.page("/mine").await.text, on_call.page("/mine").await.text);
    assert!(asked.contains("Will it ship today?") && asked.contains("€1.23"));
    assert!(owned.contains("Will it ship today?") && !owned.contains("€1.23"));
}

#[tokio::test(flavor = "multi_thread")]
async fn links_and_masking_follow_the_config_and_no_link_holds_what_is_masked() {
    let config = r#"
        [links]
        Admin.url = "https://admin.example/orders/{order_id}"
        Helpdesk.url = "https://help.example/?who={email}"
        Payment = { url = "https://pay.example/{reference}", provider = "cards" }
        [masking]
        fields = ["tax_id"]
        pointers = ["/gift/text", "/error/message"]
    "#;
    let (world, desk) = World::with_steps(&[config.to_owned(), charge("", &[]), step("ship", "")]).await;
    world.service.on("/charge", [Answer::done(r#"{"reference": "ch/1"}"#)]);
    world.service.on("/ship", [Answer::status(400).saying(r#"{"error": {"message": "hush"}}"#)]);
    let (input, customer) =
        (json!({"taxId": "hush", "gift": {"text": "hush"}, "sku": "MUG"}), json!({"email": "a+b@example.com"}));
    let start = json!({"saga": "checkout", "order_id": "#1 &", "amount": 1, "currency": "EUR", "input": input, "customer": customer});
    desk.post("/sagas", start).await.ok();
    let (letter, order) = (format!("/messages/{}", desk.only("/dead-letters").await), "/orders/%231%20%26");
    let links = async || {
        Vec::from_iter(desk.get(order).await["links"].as_array().unwrap().iter().map(|link| link["url"].clone()))
    };
    assert_eq!(links().await, ["https://admin.example/orders/%231%20%26", "https://pay.example/ch%2F1"]);
    for path in [&letter, order, "/dead-letters", "/dead-letters?state=open"] {
        assert!(!desk.page(path).await.text.contains("hush"), "{path}");
    }
    desk.act(&format!("{order}/reveal")).await.ok();
    assert_eq!(links().await[1], "https://help.example/?who=a%2Bb%40example.com");
    assert!(desk.get(&letter).await["payload"].as_str().unwrap().contains("hush"));
}
