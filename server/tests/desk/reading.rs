//! Search, lists and the overview.

use crate::harness::*;
use reqwest::Method;

pub fn escaped(text: &str) -> String {
    url::form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>().replace('+', "%20")
}

#[tokio::test(flavor = "multi_thread")]
async fn search_finds_an_order_by_any_of_its_ids_however_it_is_pasted() {
    let (world, desk) = World::with_steps(&[charge("", &[])]).await;
    world.service.on_order("/charge", "Web-10482", [Answer::done(r#"{"reference": "ch_3QxLw"}"#)]);
    let (trace, customer) = ("4bf92f3577b34da6a3ce929d0e0e4736", json!({"id": "C-7", "email": "Buyer@Example.com"}));
    let traceparent = format!("00-{trace}-00f067aa0ba902b7-01");
    let start =
        json!({"saga": "checkout", "order_id": "Web-10482", "amount": 1, "currency": "JPY", "customer": customer});
    let request = desk.request(Method::POST, "/api/v1/sagas?wait=30s").header("traceparent", &traceparent).json(&start);
    let saga = Reply::to(request).await.ok()["id"].as_str().unwrap().to_uppercase();
    let message = world.service.calls("/charge")[0].key.clone();
    desk.until(&desk.start("#1001").await, "completed").await;
    let own_trace = world.service.calls("/charge")[1].headers["traceparent"].to_str().unwrap()[3..35].to_owned();

    let found = async |text: &str| -> Vec<Value> {
        desk.list(&format!("/search?q={}", escaped(text))).await.iter().map(|hit| hit["order_id"].clone()).collect()
    };
    let whole = [
        " #web-10482\t",
        "\u{200e}WEB-10482\u{a0}",
        &saga,
        "CH_3qxlw",
        trace,
        &traceparent,
        "buyer@example.COM",
        "c-7",
    ];
    for text in whole.into_iter().chain([message.as_str(), "web-1", "0482"]) {
        assert_eq!(found(text).await, ["Web-10482"], "{text}");
    }
    for text in ["1001", "#1001", &own_trace] {
        assert_eq!(found(text).await, ["#1001"], "{text}");
    }
    for text in ["%", "_", "eb-1048", "'; --", ""] {
        assert!(found(text).await.is_empty(), "{text}");
    }
    assert_eq!(desk.page("/search?q=+%23web-10482").await.header("location"), "/orders/Web-10482");
    assert_eq!(desk.page(&format!("/search?q={message}")).await.header("location"), format!("/messages/{message}"));
    assert!(desk.page("/search?q=nowhere").await.text.contains("Nothing matches"));
}

#[tokio::test(flavor = "multi_thread")]
async fn paging_by_cursor_visits_every_item_once_while_new_ones_arrive() {
    let (world, desk) = World::with_steps(&[step("a", ""), step("b", ""), step("c", "")]).await;
    world.service.on("/c", [Answer::refused()]);
    world.service.on("/undo-b", [Answer::status(404)]);
    world.service.on("/undo-a", [Answer::status(429).header("retry-after", "3600")]);
    futures::future::join_all((0..11).map(async |order| desk.start(&format!("A/{order}")).await)).await;
    world.service.call("/undo-a", 11).await;

    for (round, list) in ["orders?", "orders?state=needs_attention&", "sagas?", "dead-letters?", "cases?", "outbox?"]
        .into_iter()
        .enumerate()
    {
        let before: Vec<_> =
            desk.list(&format!("/{list}limit=500")).await.iter().map(|item| item["id"].clone()).collect();
        let (mut seen, mut after) = (Vec::new(), String::new());
        loop {
            let page = desk.get(&format!("/{list}limit=4&after={after}")).await;
            seen.extend(page["items"].as_array().unwrap().iter().map(|item| item["id"].clone()));
            if after.is_empty() {
                desk.start(&format!("B-{round}")).await;
                world.service.call("/undo-a", 12 + round).await;
            }
            let Some(next) = page["next"].as_str() else { break };
            after = next.to_owned();
        }
        assert_eq!((before.len(), &seen[..before.len()]), (11 + round, &before[..]), "{list}");
        let path = list.split('?').next().unwrap();
        assert_eq!(desk.get(&format!("/{path}/{}", escaped(seen[0].as_str().unwrap()))).await["id"], seen[0]);
        assert_eq!(desk.list(&format!("/{list}order_id=A%2F3")).await.len(), 1, "{list}");
    }
    assert!(
        desk.list("/sagas?to=2020-01-01").await.is_empty() && desk.list("/orders?from=2999-01-01").await.is_empty()
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn the_overview_counts_orders_and_money_by_currency() {
    let (world, desk) = World::with_steps(&[step("a", "")]).await;
    world.service.on("/a", [Answer::status(404)]);
    world.service.on_order("/a", "fine", [Answer::status(200)]);
    world.service.on_order("/a", "undone", [Answer::refused()]);
    for (order, amount, currency) in
        [("A", 1000, "EUR"), ("B", 250, "EUR"), ("C", 900, "JPY"), ("fine", 1, "EUR"), ("undone", 1, "EUR")]
    {
        desk.post("/sagas", json!({"saga": "checkout", "order_id": order, "amount": amount, "currency": currency}))
            .await
            .ok();
    }
    for (state, sagas) in [("needs_attention", 3), ("completed", 1), ("compensated", 1), ("running", 0)] {
        desk.until_count(state, sagas).await;
    }
    for period in ["hour", "day", "month"] {
        let overview = desk.get(&format!("/overview?period={period}")).await;
        assert_eq!(overview["summary"], "3 orders need a person, worth €12.50 and ¥900.");
        assert_eq!(
            (&overview["failures"][0]["orders"], &overview["failures"][0]["cause"]),
            (&json!(3), &json!("404 Not Found"))
        );
        let sum = |part: &str| {
            overview["series"].as_array().unwrap().iter().map(|bar| bar[part].as_i64().unwrap()).sum::<i64>()
        };
        assert_eq!([sum("completed"), sum("compensated"), sum("needs_attention")], [1, 1, 3]);
    }
}
