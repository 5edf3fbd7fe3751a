use super::eventually;
use futures::StreamExt;
use reqwest::header::HeaderMap;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

#[derive(Clone)]
pub struct Client {
    pub url: String,
    pub token: String,
    http: reqwest::Client,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
    pub json: Value,
}

impl Reply {
    pub async fn to(request: RequestBuilder) -> Self {
        Self::of(request.send().await.unwrap()).await
    }

    pub async fn of(response: reqwest::Response) -> Self {
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let text = response.text().await.unwrap();
        Self { status, headers, json: serde_json::from_str(&text).unwrap_or_default(), text }
    }

    #[track_caller]
    pub fn ok(self) -> Value {
        assert!((200..300).contains(&self.status), "{} {}", self.status, self.text);
        self.json
    }

    /// The status and the problem's code, such as "409 changed".
    pub fn refusal(&self) -> String {
        format!("{} {}", self.status, self.json["code"].as_str().unwrap_or(&self.text))
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }
}

impl Client {
    pub fn new(url: &str, token: &str) -> Self {
        let http = reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).build().unwrap();
        Self { url: url.to_owned(), token: token.to_owned(), http }
    }

    pub fn anonymous(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.url))
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.anonymous(method, path).bearer_auth(&self.token)
    }

    pub async fn submit(&self, path: &str, form: &str) -> Reply {
        let request = self.anonymous(Method::POST, path).header("content-type", "application/x-www-form-urlencoded");
        Reply::to(request.body(form.to_owned())).await
    }

    pub async fn page(&self, path: &str) -> Reply {
        Reply::to(self.request(Method::GET, path)).await
    }

    pub async fn get(&self, path: &str) -> Value {
        self.page(&format!("/api/v1{path}")).await.ok()
    }

    pub async fn list(&self, path: &str) -> Vec<Value> {
        self.get(path).await["items"].as_array().unwrap().clone()
    }

    /// The id of a list's one item, once it has one.
    pub async fn only(&self, path: &str) -> String {
        let items = eventually(&format!("{path} has an item"), async || {
            Some(self.list(path).await).filter(|items| !items.is_empty())
        })
        .await;
        assert_eq!(items.len(), 1, "{items:?}");
        items[0]["id"].as_str().unwrap().to_owned()
    }

    pub async fn post(&self, path: &str, body: Value) -> Reply {
        Reply::to(self.request(Method::POST, &format!("/api/v1{path}")).json(&body)).await
    }

    pub async fn post_raw(&self, path: &str, body: impl Into<reqwest::Body>) -> Reply {
        Reply::to(self.request(Method::POST, &format!("/api/v1{path}")).body(body)).await
    }

    pub async fn act(&self, path: &str) -> Reply {
        self.post(path, json!({"reason": "a test"})).await
    }

    pub async fn reply(&self, message: &str, outcome: &str) -> Reply {
        self.post(&format!("/messages/{message}/reply"), json!({"outcome": outcome})).await
    }

    /// Starts `checkout` for €50.00, and gives the saga's id.
    pub async fn start(&self, order: &str) -> String {
        let start = json!({"saga": "checkout", "order_id": order, "amount": 5000, "currency": "EUR"});
        self.post("/sagas", start).await.ok()["id"].as_str().unwrap().to_owned()
    }

    /// As the orders `A-n`.
    pub async fn start_many(&self, orders: std::ops::Range<usize>) {
        futures::stream::iter(orders)
            .for_each_concurrent(64, async |order| drop(self.start(&format!("A-{order}")).await))
            .await;
    }

    /// Gives its path.
    pub async fn bulk(&self, mut body: Value) -> String {
        body["reason"] = json!("a test");
        format!("/bulk-actions/{}", self.post("/bulk-actions", body).await.id())
    }

    pub async fn state(&self, saga: &str) -> Value {
        self.get(&format!("/sagas/{saga}")).await["state"].clone()
    }

    pub async fn until(&self, saga: &str, state: &str) {
        eventually(&format!("saga {saga} is {state}"), async || (self.state(saga).await == state).then_some(())).await;
    }

    pub async fn until_count(&self, state: &str, sagas: usize) {
        let is_reached = async || (self.get("/overview").await["sagas"][state] == sagas).then_some(());
        eventually(&format!("{sagas} sagas are {state}"), is_reached).await;
    }

    pub async fn timeline(&self, order: &str) -> Vec<String> {
        let entries = self.list(&format!("/orders/{order}/timeline")).await;
        entries.iter().map(|entry| entry["text"].as_str().unwrap().to_owned()).collect()
    }
}
