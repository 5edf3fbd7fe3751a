//! The demo's past. Every order in it really runs through the shop and the engine, with the desk's clock set
//! back and then moved on in leaps, so the shop's books and the timelines agree.

use super::refunds::{self, Sequel};
use anyhow::{Context, Result};
use chrono::TimeDelta;
use futures::{StreamExt, TryStreamExt};
use indicatif::{ProgressBar, ProgressStyle};
use sagadesk_core::{DateTime, Desk};
use sagadesk_shop::{Basket, Endpoint, Mode, Shop};

const MINUTES: i64 = 12 * 60;
/// Before the last hour, orders are placed together at this interval, to keep the start quick.
const EARLY_INTERVAL_MINUTES: i64 = 6;
/// From here on the refund service is down, and stays so for the visitor to mend.
const REFUNDS_FAIL_MINUTES_AGO: i64 = 41;

struct Incident {
    minutes_ago: i64,
    fault: Option<(Endpoint, Mode)>,
    baskets: &'static [Basket],
}

const INCIDENTS: [Incident; 7] = [
    Incident { minutes_ago: 56, fault: Some((Endpoint::Charge, Mode::LosingReplies)), baskets: &[Basket::Ordinary] },
    Incident { minutes_ago: 52, fault: Some((Endpoint::Release, Mode::Down)), baskets: &[Basket::DeclinedCard] },
    Incident {
        minutes_ago: REFUNDS_FAIL_MINUTES_AGO,
        fault: Some((Endpoint::Refund, Mode::Down)),
        baskets: &[Basket::UnservedPostcode],
    },
    Incident { minutes_ago: 27, fault: Some((Endpoint::Confirm, Mode::Missing)), baskets: &[Basket::Ordinary; 3] },
    Incident { minutes_ago: 22, fault: None, baskets: &[Basket::PendingCard] },
    Incident { minutes_ago: 13, fault: Some((Endpoint::Confirm, Mode::Refusing)), baskets: &[Basket::Ordinary] },
    Incident { minutes_ago: 3, fault: None, baskets: &[Basket::PendingCard] },
];

/// Each is an order placed this many minutes ago, and what then became of it.
const SEQUELS: [(i64, Basket, &[Sequel]); 8] = [
    (240, Basket::Stripe, &[Sequel::Refund(4, "Returned unopened.")]),
    (180, Basket::StripeDisputed, &[]),
    (120, Basket::Stripe, &[Sequel::SecondCharge]),
    (90, Basket::StripeRefundFails, &[Sequel::Refund(2, "Half of the parcel arrived broken.")]),
    (48, Basket::Stripe, &[Sequel::Request(4, "The parcel never arrived, and the carrier has confirmed the loss.")]),
    (33, Basket::Stripe, &[Sequel::RefundAtStripe, Sequel::Request(1, "Goodwill for the late delivery.")]),
    (
        18,
        Basket::Stripe,
        &[
            Sequel::Request(2, "Wrong colour. The customer keeps it at half price."),
            Sequel::Request(2, "The customer called again about the colour."),
        ],
    ),
    (9, Basket::StripeThreeDSecure, &[]),
];

/// Gives the id of the order whose refund has failed.
pub async fn make(desk: &Desk, shop: &Shop, orders: u32) -> Result<String> {
    let style = ProgressStyle::with_template("Making the shop's history {bar:30} {pos}/{len} orders")?;
    let progress = ProgressBar::new(orders.into()).with_style(style);
    let past = Past { desk, shop, present: desk.clock.now() };
    desk.clock.shift(TimeDelta::minutes(-MINUTES));

    let mut stuck_order = None;
    let mut repairs = Vec::new();
    for (minutes_ago, count) in schedule(orders) {
        past.run_until(minutes_ago).await?;
        for (_, endpoint) in repairs.extract_if(.., |(at, _)| *at >= minutes_ago) {
            shop.set(endpoint, Mode::Healthy);
        }
        // One failed refund or release makes a clearer story than several.
        let is_calm = repairs.is_empty() && minutes_ago > REFUNDS_FAIL_MINUTES_AGO;
        let basket = |_| match Basket::random() {
            Basket::UnservedPostcode | Basket::DeclinedCard | Basket::StripeDeclined if !is_calm => Basket::SoldOut,
            // These take several times as long to play out.
            Basket::Stripe if minutes_ago > 60 && rand::random_ratio(4, 5) => Basket::Ordinary,
            Basket::StripeThreeDSecure => Basket::Ordinary,
            basket => basket,
        };
        past.place((0..count).map(basket).collect()).await?;
        progress.inc(count.into());
        for (_, basket, sequels) in SEQUELS.iter().filter(|(at, ..)| *at == minutes_ago) {
            let order = past.place(vec![*basket]).await?.pop().context("no order was placed")?;
            for sequel in *sequels {
                sequel.play(desk, shop, &order).await?;
                past.catch_up().await?;
            }
        }

        for Incident { fault, baskets, .. } in INCIDENTS.iter().filter(|incident| incident.minutes_ago == minutes_ago) {
            fault.iter().for_each(|(endpoint, mode)| shop.set(*endpoint, *mode));
            let placed = past.place(baskets.to_vec()).await?;
            match *fault {
                Some((Endpoint::Refund, _)) => stuck_order = placed.into_iter().next(),
                // Long enough for the attempts to run out.
                Some((endpoint, Mode::Down)) => repairs.push((minutes_ago - 4, endpoint)),
                Some((endpoint, _)) => shop.set(endpoint, Mode::Healthy),
                None => {}
            }
        }
    }
    past.run_until(0).await?;
    desk.clock.shift(TimeDelta::zero());
    refunds::reconcile(desk).await?;
    progress.finish_and_clear();
    stuck_order.context("no refund failed")
}

/// How many orders to place at each time, earliest first. Trade swells and ebbs, with some noise.
fn schedule(orders: u32) -> Vec<(i64, u32)> {
    let times =
        (1..=MINUTES).rev().filter(|minutes_ago| *minutes_ago <= 60 || minutes_ago % EARLY_INTERVAL_MINUTES == 0);
    let weight = |minutes_ago: i64| {
        let covers = if minutes_ago <= 60 { 1 } else { EARLY_INTERVAL_MINUTES };
        covers as f64 * (1.0 + 0.4 * (minutes_ago as f64 / 130.0).cos()) * rand::random_range(0.65..1.35)
    };
    let weights: Vec<_> = times.map(|minutes_ago| (minutes_ago, weight(minutes_ago))).collect();
    let per_weight = f64::from(orders) / weights.iter().map(|(_, weight)| weight).sum::<f64>();
    let mut so_far = 0.0_f64;
    let counts = weights.into_iter().map(|(minutes_ago, weight)| {
        let before = so_far.round();
        so_far += weight * per_weight;
        (minutes_ago, (so_far.round() - before) as u32)
    });
    counts.collect()
}

struct Past<'a> {
    desk: &'a Desk,
    shop: &'a Shop,
    present: DateTime,
}

impl Past<'_> {
    async fn place(&self, baskets: Vec<Basket>) -> Result<Vec<String>> {
        let placing = futures::stream::iter(baskets).map(|basket| self.shop.place(basket)).buffer_unordered(32);
        let order_ids = placing.map_ok(|placed| placed.order_id).try_collect().await?;
        self.catch_up().await?;
        Ok(order_ids)
    }

    /// Says when a message is next due.
    async fn catch_up(&self) -> Result<Option<DateTime>> {
        self.shop.stripe().catch_up();
        self.desk.catch_up().await?;
        self.shop.stripe().flush_webhooks().await;
        Ok(self.desk.catch_up().await?)
    }

    /// Stops at each retry that falls due on the way.
    async fn run_until(&self, minutes_ago: i64) -> Result<()> {
        let end = self.present - TimeDelta::minutes(minutes_ago);
        while self.desk.clock.now() < end {
            let next_due = self.catch_up().await?;
            self.desk.clock.advance_to(next_due.unwrap_or(end).min(end));
        }
        Ok(())
    }
}
