//! What a client does about money.

use super::{Client, Reply, Value, eventually, json};

impl Client {
    /// Held, captured and refunded.
    pub async fn money(&self, order: &str) -> Value {
        let money = &self.get(&format!("/orders/{order}")).await["money"];
        json!([money["held"], money["captured"], money["refunded"]])
    }

    pub async fn until_money(&self, order: &str, money: [i64; 3]) {
        let is_reached = async || (self.money(order).await == json!(money)).then_some(());
        eventually(&format!("the money of {order} is {money:?}"), is_reached).await;
    }

    pub async fn summary(&self, order: &str) -> String {
        self.get(&format!("/orders/{order}")).await["summary"].as_str().unwrap().to_owned()
    }

    pub async fn ask_refund(&self, order: &str, amount: i64) -> Reply {
        self.post("/refunds", json!({"order_id": order, "amount": amount, "reason": "Came broken."})).await
    }

    pub async fn request_refund(&self, order: &str, amount: i64) -> String {
        self.ask_refund(order, amount).await.id()
    }

    pub async fn refund(&self, request: &str) -> Value {
        self.get(&format!("/refunds/{request}")).await
    }

    /// On the evidence as it stands.
    pub async fn approve(&self, request: &str) -> Reply {
        self.approve_at(request, &self.refund(request).await["version"]).await
    }

    pub async fn approve_at(&self, request: &str, version: &Value) -> Reply {
        self.post(&format!("/refunds/{request}/approve"), json!({"version": version})).await
    }

    pub async fn until_refund(&self, request: &str, state: &str) {
        let is_reached = async || (self.refund(request).await["state"] == state).then_some(());
        eventually(&format!("request {request} is {state}"), is_reached).await;
    }

    /// Waits for the run that a reply has started, and gives it.
    pub async fn run(&self, started: Reply) -> Value {
        let path = format!("/reconciliations/{}", started.id());
        eventually("the run ends", async || Some(self.get(&path).await).filter(|run| run["state"] != "running")).await
    }

    pub async fn reconcile(&self) -> Value {
        self.run(self.post("/reconciliations", json!({})).await).await["report"].clone()
    }

    pub async fn until_quiet(&self) {
        eventually("the outbox is empty", async || self.list("/outbox").await.is_empty().then_some(())).await;
    }
}

impl Reply {
    #[track_caller]
    pub fn id(self) -> String {
        self.ok()["id"].as_str().unwrap().to_owned()
    }
}
