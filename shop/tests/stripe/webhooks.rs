use std::sync::{Arc, Mutex};

use axum::Router;
use axum::http::{HeaderMap, StatusCode};
use hmac::{Hmac, KeyInit, Mac};
use sagadesk_shop::stripe::{Fault, Operation, WEBHOOK_SECRET};
use sha2::Sha256;
use tokio::net::TcpListener;

use crate::client::{Client, START, until};

/// Each delivery's signature and body.
type Received = Arc<Mutex<Vec<(String, String)>>>;

async fn receiver(client: &Client, refusals: usize) -> Received {
    let received = Received::default();
    let log = received.clone();
    let receive = move |headers: HeaderMap, body: String| async move {
        let mut log = log.lock().unwrap();
        log.push((headers["stripe-signature"].to_str().unwrap().to_owned(), body));
        if log.len() > refusals { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE }
    };
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    client.stripe.send_webhooks_to(&format!("http://{}/", listener.local_addr().unwrap()));
    tokio::spawn(axum::serve(listener, Router::new().fallback(receive)).into_future());
    received
}

#[tokio::test]
async fn an_event_is_signed_and_sent_until_it_is_accepted() {
    let client = Client::start().await;
    let received = receiver(&client, 2).await;
    client.charge("key", "visa").await;
    until(|| received.lock().unwrap().len() == 3).await;
    client.stripe.flush_webhooks().await;

    let [_, _, (signature, body)] = &received.lock().unwrap().clone()[..] else { panic!("it was sent again") };
    assert_eq!(*body, client.stripe.events()[0].body);
    let mac = Hmac::<Sha256>::new_from_slice(WEBHOOK_SECRET.as_bytes()).unwrap();
    let digest = mac.chain_update(format!("{START}.{body}")).finalize().into_bytes();
    let digest: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
    assert!(signature.starts_with(&format!("t={START},v1={digest},")), "{signature}");
}

#[tokio::test]
async fn a_webhook_can_overtake_its_reply_while_others_are_paused() {
    let client = Client::start().await;
    let received = receiver(&client, 1).await;
    client.stripe.pause_webhooks(true);
    client.charge("earlier", "chargeDeclined").await;
    client.stripe.fail_next(Operation::Charge, Fault::WebhookFirst);
    assert_eq!(client.charge("key", "visa").await.body["status"], "processing");
    assert_eq!(received.lock().unwrap().len(), 2);

    client.stripe.flush_webhooks().await;
    let events = client.stripe.events();
    let kind = |body: &str| events.iter().find(|event| event.body == body).unwrap().kind.replace("payment_intent.", "");
    let kinds: Vec<_> = received.lock().unwrap().iter().map(|(_, body)| kind(body)).collect();
    assert_eq!(kinds, ["succeeded", "succeeded", "payment_failed", "processing"]);
}
