//! Random charges, refunds, approvals, webhooks and faults. Afterwards the desk must agree with Stripe's own books.
//! The moves follow from the seed, and their timing does not. `SEED` and `MOVES` choose another run.

use crate::harness::*;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use sagadesk_shop::stripe::{Fault, IntentStatus, Operation, RefundStatus};
use std::collections::BTreeMap;

const CARDS: [&str; 6] = [
    "pm_card_visa",
    "pm_card_visa",
    "pm_card_visa",
    "pm_card_chargeDeclined",
    "pm_card_threeDSecure2Required",
    "pm_card_pendingRefund",
];
const FAULTS: [Fault; 6] = [
    Fault::LoseReply,
    Fault::LoseRequest,
    Fault::Stored500 { takes_effect: true },
    Fault::Unavailable,
    Fault::RateLimited,
    Fault::WebhookFirst,
];

struct Trade {
    till: Till,
    random: StdRng,
    /// Each order's saga.
    orders: Vec<(String, String)>,
}

impl Trade {
    async fn make_move(&mut self) {
        let Self { till, random, orders } = self;
        let Till { desk, stripe, support, approver, .. } = &*till;
        // Recent orders are the ones still in motion.
        let Some((order, saga)) = orders[orders.len().saturating_sub(6)..].choose(random).cloned() else {
            return self.start().await;
        };
        let intent = stripe
            .intents()
            .into_iter()
            .find(|intent| intent.metadata["order_id"] == order)
            .map(|intent| intent.id)
            .unwrap_or_default();
        let refund = stripe
            .refunds()
            .into_iter()
            .rfind(|refund| refund.payment_intent == intent)
            .map(|refund| refund.id)
            .unwrap_or_default();
        let amount = *[1000, 2500, 4000, 10_000].choose(random).unwrap();
        let (operation, fault) = (
            *[Operation::Charge, Operation::Refund, Operation::Refund, Operation::Cancel].choose(random).unwrap(),
            *FAULTS.choose(random).unwrap(),
        );
        let (is_heads, pick) = (random.random_bool(0.5), random.random::<u32>() as usize);
        let status = match random.random_range(0..20) {
            0..3 => return self.start().await,
            3..6 => support.ask_refund(&order, amount).await.status,
            6..10 => {
                let waiting = approver.list(&format!("/refunds?state=requested&order_id={order}")).await;
                let approvals = waiting
                    .iter()
                    .map(|request| approver.approve_at(request["id"].as_str().unwrap(), &request["version"]));
                futures::future::join_all(approvals).await.iter().map(|reply| reply.status).max().unwrap_or(200)
            }
            10 => desk.act(&format!("/sagas/{saga}/compensate")).await.status,
            11 => desk.act(&format!("/sagas/{saga}/retry")).await.status,
            12 | 13 => return stripe.fail_next(operation, fault),
            14 => return stripe.flush_webhooks().await,
            15 => match stripe.events().iter().rev().nth(pick % 12) {
                Some(event) if is_heads => stripe.deliver(&event.under_new_id()).await,
                Some(event) => stripe.deliver(event).await,
                None => return,
            },
            16 => return drop(stripe.refund_in_dashboard(&intent, amount)),
            17 => return drop(stripe.authenticate(&intent, is_heads)),
            18 => return drop(stripe.settle_refund(&refund)),
            _ => return drop(stripe.fail_refund(&refund)),
        };
        assert!(status < 500, "a move on order {order} got {status}");
    }

    async fn start(&mut self) {
        let order = format!("A-{}", self.orders.len());
        if self.random.random_ratio(1, 4) {
            self.till.world.service.on_order("/ship", &order, [Answer::refused()]);
        }
        let saga = self.till.start(&order, CARDS.choose(&mut self.random).unwrap()).await;
        self.orders.push((order, saga));
    }

    /// Everything that waits for the outside world gets its answer, and on-call retries whatever has failed.
    async fn wind_down(&self) {
        let Till { desk, stripe, .. } = &self.till;
        stripe.mend();
        let is_at_rest = async || {
            stripe.intents().iter().for_each(|intent| _ = stripe.authenticate(&intent.id, true));
            stripe.refunds().iter().for_each(|refund| _ = stripe.settle_refund(&refund.id));
            self.till.hear_webhooks().await;
            for letter in desk.list("/dead-letters").await {
                desk.act(&format!("/dead-letters/{}/retry", letter["id"].as_str().unwrap())).await;
            }
            let cases = desk.list("/cases").await;
            for case in &cases {
                desk.act(&format!("/sagas/{}/retry", case["saga_id"].as_str().unwrap())).await;
            }
            let is_idle = desk.list("/outbox").await.is_empty() && desk.get("/overview").await["owed"]["count"] == 0;
            (is_idle && cases.is_empty()).then_some(())
        };
        eventually("nothing is owed, open or under way", is_at_rest).await;
        self.till.hear_webhooks().await;
    }

    async fn check(&self, order: &str) {
        let Till { desk, stripe, .. } = &self.till;
        let intents: Vec<_> =
            stripe.intents().into_iter().filter(|intent| intent.metadata["order_id"] == order).collect();
        assert!(intents.len() <= 1, "{order} has {} intents", intents.len());
        let charged = intents.iter().filter(|intent| intent.status == IntentStatus::Succeeded).count() as i64 * 10_000;
        let refunds: Vec<_> = stripe
            .refunds()
            .into_iter()
            .filter(|refund| intents.iter().any(|intent| intent.id == refund.payment_intent))
            .collect();
        let paid = || refunds.iter().filter(|refund| refund.status == RefundStatus::Succeeded);
        let refunded: i64 = paid().map(|refund| refund.amount).sum();
        let detail = desk.get(&format!("/orders/{order}")).await;
        assert_eq!(desk.money(order).await, json!([0, charged, refunded]), "{detail:#}");

        let mut by_key = BTreeMap::new();
        for key in refunds.iter().filter_map(|refund| refund.metadata.get("sagadesk_message_id")) {
            assert!(by_key.insert(key, ()).is_none(), "{key} was paid twice");
        }
        let requests = detail["requests"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|request| request["kind"] == "refund" && request["decided_by"] == "payer");
        let approved: i64 = requests.map(|request| request["amount"].as_i64().unwrap()).sum();
        let made_there: i64 =
            refunds.iter().filter(|refund| refund.metadata.is_empty()).map(|refund| refund.amount).sum();
        match detail["state"].as_str().unwrap() {
            "compensated" => assert_eq!(refunded, charged, "{detail:#}"),
            "completed" => assert!(
                charged > 0 && (approved.min(charged)..=approved + made_there).contains(&refunded),
                "{detail:#}"
            ),
            state => panic!("{order} is {state}: {detail:#}"),
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn after_any_trade_the_desk_agrees_with_stripes_books_and_has_paid_what_was_approved() {
    let setting = |name, usual| std::env::var(name).map_or(usual, |number| number.parse().unwrap());
    let till = Till::with_steps(&[stripe_step("backoff = \"20ms\"\nattempts = 3"), step("ship", "")]).await;
    let mut trade = Trade { till, random: StdRng::seed_from_u64(setting("SEED", 2027)), orders: Vec::new() };
    for _ in 0..setting("MOVES", 1200) {
        trade.make_move().await;
    }
    trade.wind_down().await;
    for (order, _) in &trade.orders {
        trade.check(order).await;
    }
    let report = trade.till.desk.reconcile().await;
    assert_eq!((&report["differences"], &report["mended"]), (&json!({}), &json!(0)));
    assert!(trade.till.refunded().len() > trade.orders.len() / 2 && !trade.till.desk.log().contains("internal error"));
}
