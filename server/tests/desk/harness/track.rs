//! A service that answers at once, and many clients that start sagas.

use super::{Client, charge, free_port, json, step};
use axum::body::Bytes;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use futures::StreamExt;
use reqwest::{Method, RequestBuilder};
use tokio::sync::watch;

const CLIENTS: usize = 256;

pub struct Track {
    pub url: String,
    /// How many last steps it has done.
    pub last_steps: watch::Sender<usize>,
}

impl Track {
    pub async fn open() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let track = Self { url: format!("http://{}", listener.local_addr().unwrap()), last_steps: watch::channel(0).0 };
        let service = axum::handler::Handler::with_state(answer, track.last_steps.clone());
        tokio::spawn(async { axum::serve(listener, service.into_make_service()).await });
        track
    }

    /// The sagas `checkout` and `paying`, and `stalled`, whose service is down.
    pub fn config(&self) -> String {
        let plain = [step("first", ""), step("second", ""), step("last", "")].concat();
        let paying = [step("first", ""), charge("", &[]), step("last", "")].concat().replace("checkout", "paying");
        let down = format!("http://127.0.0.1:{}", free_port());
        let stalled = step("ship", "stuck_after = \"30d\"").replace("checkout", "stalled").replace("SERVICE", &down);
        [plain, paying, stalled].concat().replace("SERVICE", &self.url)
    }
}

/// An order whose id begins with `refused`, `owed` or `dead` ends so.
async fn answer(State(last_steps): State<watch::Sender<usize>>, request: Request) -> (StatusCode, Bytes) {
    let (head, body) = request.into_parts();
    let body = axum::body::to_bytes(body, usize::MAX).await.unwrap();
    let is = |prefix| str::from_utf8(&body).unwrap().contains(prefix);
    let (status, reply) = match head.uri.path() {
        "/last" if is("\"refused-") || is("\"owed-") => (StatusCode::UNPROCESSABLE_ENTITY, r#"{"outcome":"refused"}"#),
        "/last" if is("\"dead-") => (StatusCode::NOT_FOUND, ""),
        "/refund" if is("\"owed-") => (StatusCode::NOT_FOUND, ""),
        "/charge" => return (StatusCode::OK, format!(r#"{{"reference": "ch_{:x}"}}"#, rand::random::<u128>()).into()),
        "/last" => {
            last_steps.send_modify(|steps| *steps += 1);
            (StatusCode::OK, "{}")
        }
        _ => (StatusCode::OK, "{}"),
    };
    (status, reply.into())
}

pub fn start_request(desk: &Client) -> RequestBuilder {
    desk.request(Method::POST, "/api/v1/sagas")
}

pub async fn start_all(desk: &Client, saga: &str, prefix: &str, sagas: usize) {
    send_starts(|| start_request(desk), saga, prefix, sagas).await;
}

pub async fn send_starts(request: impl Fn() -> RequestBuilder, saga: &str, prefix: &str, sagas: usize) {
    let start = async |order| {
        let mut start =
            json!({"saga": saga, "order_id": format!("{prefix}-{order}"), "input": {"sku": "MUG", "quantity": 2}});
        if saga != "checkout" {
            (start["amount"], start["currency"]) = (json!(100 + order % 9000), json!("EUR"));
            start["customer"] = json!({"email": format!("customer{}@example.com", order % 7919)});
        }
        request().json(&start).send().await.unwrap().error_for_status().unwrap().bytes().await.unwrap();
    };
    futures::stream::iter(0..sagas).for_each_concurrent(CLIENTS, start).await;
}
