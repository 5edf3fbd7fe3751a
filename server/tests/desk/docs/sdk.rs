//! The SDK's guide, with what its examples leave out.

use crate::harness::{World, json};
use axum::extract::State;
use axum::{Json, http::StatusCode};
use sagadesk_sdk::chain::{Chain, Step, StepError};
use sagadesk_sdk::report::{Order, Reporter, UndoRequest};
use std::time::Duration;

type Basket = Vec<&'static str>;

struct Reserve;
use Reserve as Charge;

impl Step<Basket> for Reserve {
    async fn run(&self, basket: &mut Basket) -> Result<(), StepError> {
        basket.push("done");
        Ok(())
    }

    async fn undo(&self, _: &mut Basket) -> Result<(), StepError> {
        Ok(())
    }
}

struct Shop {
    reporter: Reporter,
    checkout: Chain<Basket>,
}

impl Shop {
    async fn basket_of(&self, _order: &str) -> Basket {
        Basket::new()
    }
}

#[rustfmt::skip]
async fn buy(basket: Basket) -> Chain<Basket> {
    let confirm = |basket: Basket| assert_eq!(basket, ["done", "done"]);
    let (escalate, decline) = (|undos| panic!("{undos:?}"), |cause| panic!("{cause:?}"));
    let checkout = Chain::new("checkout")
        .step("reserve stock", Reserve)    // each implements Step<Basket>, with `run` and `undo`
        .step("charge", Charge)
        .retry_undos(3, Duration::from_millis(200));

    match checkout.run(basket).await {
        Ok(basket) => confirm(basket),
        Err(failed) if failed.needs_manual_cleanup() => escalate(failed.failed_undos),
        Err(failed) => decline(failed.cause),
    }
    checkout
}

#[rustfmt::skip]
async fn undo(State(shop): State<Shop>, Json(request): Json<UndoRequest>) -> StatusCode {
    let basket = shop.basket_of(&request.order_id).await;
    let outcome = shop.reporter.undo(&shop.checkout, &request, basket).await;
    if outcome.is_ok() { StatusCode::OK } else { StatusCode::BAD_REQUEST }
}

#[tokio::test(flavor = "multi_thread")]
async fn its_examples_are_these_and_they_run() -> Result<(), Box<dyn std::error::Error>> {
    let bare = |code: &str| code.replace(char::is_whitespace, "");
    let source = bare(&include_str!("sdk.rs").replace("&desk.url", r#""https://desk.example""#));
    super::blocks("docs/sdk.md", "rust").iter().for_each(|block| assert!(source.contains(&bare(block)), "{block}"));

    let (_world, desk) = World::with_steps(&[]).await;
    let (checkout, basket, service_token) = (buy(Basket::new()).await, Basket::new(), desk.token.clone());
    let reporter = Reporter::new(&desk.url, &service_token, "storefront")?;
    reporter.run(&checkout, Order::new("A-1").worth(4990, "EUR"), basket).await?;
    desk.until_at("/orders/A-1", "/state", "completed").await;

    let request =
        serde_json::from_value(json!({"order_id": "A-1", "chain": "other", "run": "1", "steps": ["charge"]}))?;
    assert_eq!(undo(State(Shop { reporter, checkout }), Json(request)).await, StatusCode::BAD_REQUEST);
    Ok(())
}
