use super::{Client, Reply, Value, json};
use reqwest::Method;

/// Further keys of the flow may follow it.
pub const FLOW: &str = r#"
[flows.checkout]
starts = "OrderPlaced"
fails = "PaymentFailed"
charged = "PaymentCaptured"
refunded = "PaymentRefunded"
within = "10m"
steps = [
    { event = "StockReserved", undo = "StockReleased" },
    { event = "PaymentCaptured", undo = "PaymentRefunded" },
    { event = "OrderShipped" },
]
"#;

/// A CloudEvent for €50.00, whose id is the same each time.
pub fn event(order: &str, kind: &str) -> Value {
    json!({
        "specversion": "1.0", "id": format!("{order} {kind}"), "source": "/shop", "type": kind, "subject": order,
        "data": {"amount": 5000, "currency": "EUR", "customer": {"email": "buyer@example.com"}},
    })
}

impl Client {
    pub async fn post_events(&self, content_type: &str, body: impl ToString) -> Reply {
        Reply::to(
            self.request(Method::POST, "/api/v1/events").header("content-type", content_type).body(body.to_string()),
        )
        .await
    }

    pub async fn post_batch(&self, events: impl IntoIterator<Item = Value>) -> Value {
        self.post_events("application/cloudevents-batch+json", Value::from_iter(events)).await.ok()
    }

    /// One request for each. `kinds` has spaces between them.
    pub async fn report(&self, order: &str, kinds: &str, minutes_ago: u64) {
        for kind in kinds.split(' ') {
            let (mut event, ago) = (event(order, kind), std::time::Duration::from_secs(60 * minutes_ago));
            event["time"] = json!(humantime::format_rfc3339_micros(std::time::SystemTime::now() - ago).to_string());
            self.post_events("application/cloudevents+json", event).await.ok();
        }
    }

    pub async fn explanation(&self, order: &str) -> String {
        let order = self.get(&format!("/orders/{order}")).await;
        Vec::from_iter(order["explanation"].as_array().unwrap().iter().map(|sentence| sentence.as_str().unwrap()))
            .join(" ")
    }
}

/// Fails unless all of these numbered messages came, and each order's in turn. One may repeat before the next.
pub fn assert_all_in_turn(bodies: impl Iterator<Item = impl AsRef<[u8]>>, messages: usize, orders: usize) {
    let mut by_order = vec![Vec::new(); orders];
    for number in
        bodies.map(|body| serde_json::from_slice::<Value>(body.as_ref()).unwrap()["n"].as_u64().unwrap() as usize)
    {
        by_order[number % orders].push(number);
    }
    for (order, mut numbers) in by_order.into_iter().enumerate() {
        numbers.dedup();
        assert_eq!(numbers, Vec::from_iter((order..messages).step_by(orders)));
    }
}
