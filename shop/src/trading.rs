//! The steady flow of customers.

use std::time::Duration;

use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{Instant, MissedTickBehavior};

use crate::basket::Basket;
use crate::service::stock;
use crate::shop::Shop;

const USUAL_ORDERS_PER_MINUTE: u32 = 30;
const RESTOCK_EVERY: Duration = Duration::from_secs(30);
/// While the desk does not answer, customers beyond these walk away.
const MOST_CUSTOMERS_WAITING: usize = 256;

#[derive(Clone, Copy)]
pub struct Pace {
    pub orders_per_minute: u32,
    pub paused: bool,
}

impl Default for Pace {
    fn default() -> Self {
        Self { orders_per_minute: USUAL_ORDERS_PER_MINUTE, paused: true }
    }
}

impl Pace {
    /// Uneven, as real arrivals are.
    fn next_gap(self) -> Option<Duration> {
        let mean = Duration::from_secs(60).checked_div(self.orders_per_minute).filter(|_| !self.paused)?;
        Some(mean.mul_f64(rand::random_range(0.25..1.75)))
    }
}

/// Runs until it is dropped, which also drops the orders under way.
pub async fn run(shop: Shop, mut pace: watch::Receiver<Pace>) {
    let mut customers = JoinSet::new();
    let mut restocking = tokio::time::interval(RESTOCK_EVERY);
    restocking.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let mut last_arrival = Instant::now();
    let mut gap = None;
    pace.mark_changed();
    loop {
        let arrival = last_arrival + gap.unwrap_or_default();
        tokio::select! {
            Ok(()) = pace.changed() => last_arrival = Instant::now(),
            () = tokio::time::sleep_until(arrival), if gap.is_some() => {
                last_arrival = arrival;
                while customers.try_join_next().is_some() {}
                if customers.len() < MOST_CUSTOMERS_WAITING {
                    customers.spawn(buy(shop.clone()));
                }
            }
            _ = restocking.tick(), if gap.is_some() => {
                restock(&shop).await;
                continue;
            }
            else => return,
        }
        gap = pace.borrow().next_gap();
    }
}

async fn buy(shop: Shop) {
    if let Err(error) = shop.place(Basket::random()).await {
        tracing::warn!("the shop could not place an order: {error:#}");
    }
}

async fn restock(shop: &Shop) {
    if let Err(error) = stock::restock(&shop.parts.databases.stock).await {
        tracing::warn!(%error, "the shop could not restock");
    }
}
