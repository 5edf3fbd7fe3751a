//! The kiosk: it sells inside one request, with a chain, and tells the desk how that goes.

use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::post;
use axum::{Json, Router};
use sagadesk_sdk::chain::{Chain, Step, StepError};
use sagadesk_sdk::report::{Order, UndoRequest};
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
    fn new(shop: &Shop, order_id: &str) -> reqwest::Result<Self> {
        let body = json!({
            "order_id": order_id, "amount": PRICE, "currency": "EUR", "payment_method": DECLINED_CARD,
            "input": { "items": [{ "sku": catalogue::IN_STOCK[0].sku, "quantity": 1 }] },
        });
        let client = reqwest::Client::builder().no_proxy().timeout(Duration::from_secs(5)).build()?;
        Ok(Self { shop: shop.clone(), client, body })
    }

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

fn chain() -> Chain<Sale> {
    Chain::new("kiosk")
        .step("reserve stock", Call(Endpoint::Reserve, Endpoint::Release))
        .step("charge", Call(Endpoint::Charge, Endpoint::CancelCharge))
        .retry_undos(3, Duration::from_millis(20))
}

/// Says whether it has left something for a person to clean up.
pub async fn sell_on_a_declined_card(shop: &Shop, order_id: &str) -> anyhow::Result<bool> {
    let (reporter, order) = (shop.parts.desk.reporter("kiosk")?, Order::new(order_id).worth(PRICE, "EUR"));
    let outcome = reporter.run(&chain(), order, Sale::new(shop, order_id)?).await;
    reporter.flush().await;
    Ok(outcome.is_err_and(|failed| failed.needs_manual_cleanup()))
}

pub fn desk_config(url: &str) -> String {
    format!("\n[destinations.kiosk]\nurl = \"{url}/kiosk/undo\"\n\n[chains.kiosk]\npublish_to = \"kiosk\"\n")
}

pub fn router(shop: &Shop) -> Router {
    Router::new().route("/kiosk/undo", post(undo)).with_state(shop.clone())
}

async fn undo(State(shop): State<Shop>, Json(request): Json<UndoRequest>) -> StatusCode {
    let (Ok(reporter), Ok(sale)) = (shop.parts.desk.reporter("kiosk"), Sale::new(&shop, &request.order_id)) else {
        return StatusCode::SERVICE_UNAVAILABLE;
    };
    reporter.undo(&chain(), &request, sale).await.map_or(StatusCode::BAD_REQUEST, |_| StatusCode::NO_CONTENT)
}
