//! The kiosk: it sells inside one request, with a chain, and tells the desk how that goes.

use sagadesk_sdk::chain::{Chain, Step, StepError};
use sagadesk_sdk::report::Order;
use serde_json::{Value, json};
use std::time::Duration;

use crate::catalogue;
use crate::endpoint::Endpoint;
use crate::service::payments::DECLINED_CARD;
use crate::shop::Shop;

const PRICE: i64 = 1800;

struct Sale {
    shop: Shop,
    client: reqwest::Client,
    body: Value,
}

/// An endpoint, and the one that undoes it.
struct Call(Endpoint, Endpoint);

impl Sale {
    fn key(&self, endpoint: Endpoint) -> String {
        format!("{} {}", self.body["order_id"].as_str().unwrap_or_default(), endpoint.name())
    }

    async fn post(&self, endpoint: Endpoint, body: &Value) -> Result<(), StepError> {
        let request = self.client.post(self.shop.url(endpoint)).header("idempotency-key", self.key(endpoint));
        let response = request.json(body).send().await?;
        let (status, reply) = (response.status(), response.json::<Value>().await?);
        match reply["reason"].as_str() {
            Some(reason) => Err(StepError::refused(reason)),
            None if status.is_success() => Ok(()),
            None => Err(format!("{} answered {status}", endpoint.service().name()).into()),
        }
    }
}

impl Step<Sale> for Call {
    async fn run(&self, sale: &mut Sale) -> Result<(), StepError> {
        sale.post(self.0, &sale.body).await
    }

    async fn undo(&self, sale: &mut Sale) -> Result<(), StepError> {
        sale.post(self.1, &json!({ "undoes": sale.key(self.0) })).await
    }
}

/// Says whether it has left something for a person to clean up.
pub async fn sell_on_a_declined_card(shop: &Shop, order_id: &str) -> anyhow::Result<bool> {
    let chain = Chain::new("kiosk")
        .step("reserve stock", Call(Endpoint::Reserve, Endpoint::Release))
        .step("charge", Call(Endpoint::Charge, Endpoint::CancelCharge))
        .retry_undos(3, Duration::from_millis(20));
    let body = json!({
        "order_id": order_id, "amount": PRICE, "currency": "EUR", "payment_method": DECLINED_CARD,
        "input": { "items": [{ "sku": catalogue::IN_STOCK[0].sku, "quantity": 1 }] },
    });
    let client = reqwest::Client::builder().no_proxy().timeout(Duration::from_secs(5)).build()?;
    let (reporter, order) = (shop.parts.desk.reporter("kiosk")?, Order::new(order_id).worth(PRICE, "EUR"));
    let outcome = reporter.run(&chain, order, Sale { shop: shop.clone(), client, body }).await;
    reporter.flush().await;
    Ok(outcome.is_err_and(|failed| failed.needs_manual_cleanup()))
}
