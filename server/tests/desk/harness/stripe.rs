use super::{Client, Instance, Reply, World, eventually, json};
use sagadesk_shop::stripe::{API_KEY, Simulator, WEBHOOK_SECRET};

/// A step of the saga `checkout` that pays through Stripe.
pub fn stripe_step(more: &str) -> String {
    format!("[[sagas.checkout.steps]]\nname = \"charge\"\npayment = \"stripe\"\n{more}\n")
}

/// A desk that takes payments through the simulator, with someone to request refunds and someone to approve them.
pub struct Till {
    pub desk: Instance,
    pub support: Client,
    pub approver: Client,
    pub stripe: Simulator,
    pub world: World,
    config: String,
}

impl Till {
    /// Webhooks wait until a test lets them through. Text before the first step adds to the provider's keys.
    pub async fn with_steps(steps: &[String]) -> Self {
        let (world, stripe) = (World::new().await, Simulator::start().await.unwrap());
        let pace = if steps.concat().contains("requests_per_second") { "" } else { "requests_per_second = 5000" };
        let config = format!(
            "[payments.stripe]\nkind = \"stripe\"\napi_key = \"{API_KEY}\"\napi_url = \"{}\"\n\
             webhook_secret = [\"whsec_retired\", \"{WEBHOOK_SECRET}\"]\n{pace}\n{}",
            stripe.url(),
            steps.concat(),
        );
        let desk = world.serve(&config);
        stripe.pause_webhooks(true);
        stripe.send_webhooks_to(&format!("{}/webhooks/stripe", desk.url));
        let (support, approver) =
            (world.as_person(&desk, "asker", "support"), world.as_person(&desk, "payer", "approver"));
        Self { desk, support, approver, stripe, world, config }
    }

    pub fn serve_again(&mut self) {
        self.desk = self.world.serve(&self.config);
    }

    pub async fn try_start(&self, order: &str, amount: i64, currency: &str, method: &str) -> Reply {
        let start = json!({
            "saga": "checkout", "order_id": order, "amount": amount, "currency": currency, "payment_method": method,
        });
        self.desk.post("/sagas", start).await
    }

    /// For €100.00. Gives the saga's id.
    pub async fn start(&self, order: &str, method: &str) -> String {
        self.try_start(order, 10_000, "EUR", method).await.id()
    }

    /// Gives the intent's id.
    pub async fn sell(&self, order: &str) -> String {
        self.desk.until(&self.start(order, "pm_card_visa").await, "completed").await;
        self.intent_of(order).await
    }

    pub async fn intent_of(&self, order: &str) -> String {
        let is_its =
            |intent: &sagadesk_shop::stripe::Intent| intent.metadata.get("order_id").is_some_and(|id| id == order);
        eventually("Stripe has the intent", async || self.stripe.intents().into_iter().find(is_its)).await.id
    }

    /// Gives the request's id.
    pub async fn refund(&self, order: &str, amount: i64) -> String {
        let request = self.support.request_refund(order, amount).await;
        self.approver.approve(&request).await.ok();
        request
    }

    pub async fn hear_webhooks(&self) {
        self.stripe.flush_webhooks().await;
        self.until_webhooks_are_followed_up().await;
    }

    pub async fn until_webhooks_are_followed_up(&self) {
        let waiting = "/outbox?route=webhooks/stripe";
        eventually("the webhooks are followed up", async || self.desk.list(waiting).await.is_empty().then_some(()))
            .await;
    }

    /// The keys of the requests that could have moved money at a path.
    pub fn keys_posted_to(&self, path: &str) -> Vec<String> {
        let posts =
            self.stripe.requests().into_iter().filter(|request| request.method == "POST" && request.path == path);
        posts.map(|request| request.idempotency_key.unwrap()).collect()
    }

    pub fn refunded(&self) -> Vec<i64> {
        self.stripe.refunds().iter().map(|refund| refund.amount).collect()
    }
}
