//! Faults that end in a double charge or lost stock elsewhere, checked against the shop's own books.

use crate::harness::*;
use sagadesk_shop::{Basket, Books, Endpoint, Mode, Placed, Shop};
use std::time::Duration;

struct Trade {
    desk: Instance,
    shop: Shop,
    config: String,
    world: World,
}

impl Trade {
    /// Without `check`, the desk must rely on the key alone.
    async fn open(has_check: bool) -> Self {
        let world = World::new().await;
        let shop = Shop::open(world.postgres.connect_options()).await.unwrap();
        let config = shop
            .desk_config()
            .replace("timeout = \"5s\"", "timeout = \"2s\"")
            .replace("backoff = \"1s\"", "backoff = \"100ms\"");
        let lines: Vec<_> = config.lines().filter(|line| has_check || !line.starts_with("check =")).collect();
        let config = lines.join("\n");
        let desk = world.serve(&config);
        shop.connect_to_desk(&desk.url, &desk.token);
        Self { desk, shop, config, world }
    }

    async fn until_books(&self, order: &Placed, shows: impl Fn(&Books) -> bool) {
        eventually("the books show it", async || shows(&self.shop.books(&order.order_id).await.unwrap()).then_some(()))
            .await;
    }

    async fn assert_sold_once(&self, order: &Placed) {
        self.desk.until(&order.saga_id, "completed").await;
        let (charged, reserved) = (order.amount, order.quantity.into());
        let sold = Books { charges: 1, charged, refunds: 0, refunded: 0, reserved, bookings: 1, confirmed: true };
        assert_eq!(self.shop.books(&order.order_id).await.unwrap(), sold);
        assert_eq!(self.desk.get(&format!("/orders/{}", order.order_id)).await["money"]["captured"], order.amount);
    }

    async fn kill_the_desk_after_the_charge(&mut self) -> Placed {
        self.shop.set(Endpoint::Charge, Mode::Stalling);
        let order = self.shop.place(Basket::Ordinary).await.unwrap();
        self.until_books(&order, |books| books.charges == 1).await;
        self.desk.signal(rustix::process::Signal::KILL);
        self.desk.exit_status().await;
        self.shop.mend_everything();
        self.desk = self.world.serve(&self.config);
        order
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn killed_between_the_charge_and_saving_its_result_the_desk_charges_once() {
    let mut trade = Trade::open(false).await;
    let order = trade.kill_the_desk_after_the_charge().await;
    trade.assert_sold_once(&order).await;
    assert_eq!(trade.shop.calls(Endpoint::Charge), 2);
}

/// So it does not matter whether the provider still remembers the key.
#[tokio::test(flavor = "multi_thread")]
async fn after_a_kill_a_charge_that_can_be_looked_up_is_not_sent_again() {
    let mut trade = Trade::open(true).await;
    let order = trade.kill_the_desk_after_the_charge().await;
    trade.assert_sold_once(&order).await;
    assert_eq!(trade.shop.calls(Endpoint::Charge), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_message_that_arrives_twice_in_either_direction_acts_once() {
    let trade = Trade::open(false).await;
    let endpoints = [Endpoint::Reserve, Endpoint::Charge];
    endpoints.iter().for_each(|endpoint| trade.shop.set(*endpoint, Mode::LosingReplies));
    let order = trade.shop.place(Basket::Ordinary).await.unwrap();
    for endpoint in endpoints {
        eventually("it has come twice", async || (trade.shop.calls(endpoint) >= 2).then_some(())).await;
        trade.shop.set(endpoint, Mode::Healthy);
    }
    trade.assert_sold_once(&order).await;

    let charge =
        trade.desk.get(&format!("/orders/{}", order.order_id)).await["payments"][0]["id"].as_str().unwrap().to_owned();
    let (one, other) = tokio::join!(trade.desk.reply(&charge, "done"), trade.desk.reply(&charge, "done"));
    assert_eq!((one.status, other.status), (200, 200));
    trade.assert_sold_once(&order).await;
    let timeline = trade.desk.timeline(&order.order_id).await;
    assert_eq!(timeline.iter().filter(|text| text.starts_with("Charged")).count(), 1, "{timeline:?}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_reply_that_comes_after_its_timeout_ends_in_one_charge() {
    let trade = Trade::open(false).await;
    trade.shop.set(Endpoint::Charge, Mode::Slow(Duration::from_secs(3)));
    let order = trade.shop.place(Basket::Ordinary).await.unwrap();
    trade.until_books(&order, |books| books.charges == 1).await;
    let seen = trade.desk.get(&format!("/orders/{}", order.order_id)).await;
    assert!(seen["summary"].as_str().unwrap().starts_with("It is not known yet whether"), "{seen}");
    assert_eq!(seen["money"]["captured"], Value::Null);
    trade.shop.mend_everything();
    trade.assert_sold_once(&order).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_step_that_never_answered_is_undone_before_the_saga_counts_as_compensated() {
    let trade = Trade::open(false).await;
    trade.shop.set(Endpoint::Reserve, Mode::Stalling);
    trade.shop.set(Endpoint::Release, Mode::Down);
    let order = trade.shop.place(Basket::Ordinary).await.unwrap();
    trade.until_books(&order, |books| books.reserved > 0).await;
    let left = trade.shop.on_hand(&order.sku).await.unwrap();

    trade.desk.act(&format!("/sagas/{}/compensate", order.saga_id)).await.ok();
    eventually("the release is sent", async || (trade.shop.calls(Endpoint::Release) > 0).then_some(())).await;
    assert_eq!(trade.desk.state(&order.saga_id).await, "compensating");
    trade.shop.set(Endpoint::Release, Mode::Healthy);
    trade.desk.until(&order.saga_id, "compensated").await;
    assert_eq!(trade.shop.on_hand(&order.sku).await.unwrap(), left + i64::from(order.quantity));
    assert_eq!(trade.shop.calls(Endpoint::Charge), 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_refund_whose_replies_are_lost_is_paid_once() {
    let trade = Trade::open(false).await;
    trade.shop.set(Endpoint::Refund, Mode::LosingReplies);
    let order = trade.shop.place(Basket::UnservedPostcode).await.unwrap();
    eventually("it has come twice", async || (trade.shop.calls(Endpoint::Refund) >= 2).then_some(())).await;
    trade.shop.mend_everything();
    trade.desk.until(&order.saga_id, "compensated").await;
    let books = trade.shop.books(&order.order_id).await.unwrap();
    assert_eq!((books.refunds, books.refunded, books.reserved), (1, order.amount, 0));
}
