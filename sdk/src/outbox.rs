//! A message that commits with your change, or not at all. The desk's relay delivers it.
//!
//! ```no_run
//! # async fn place(pool: sqlx::PgPool) -> sqlx::Result<()> {
//! use sagadesk_sdk::outbox::Message;
//!
//! let mut transaction = pool.begin().await?;
//! sqlx::query("insert into orders (id) values ('A-1')").execute(&mut *transaction).await?;
//! Message::new("shipping", "OrderPlaced", &["MUG"]).about("A-1").put(&mut transaction).await?;
//! transaction.commit().await
//! # }
//! ```

use serde::Serialize;
use sqlx::{PgConnection, Result};

/// Creates the table, unless it is there. `sagadesk outbox` prints the same.
pub const SCHEMA: &str = include_str!("outbox.sql");

/// A message that is not in the outbox yet.
#[must_use = "nothing is sent without `put`"]
pub struct Message<'a, Payload> {
    destination: &'a str,
    kind: &'a str,
    payload: &'a Payload,
    order_id: Option<&'a str>,
    traceparent: Option<&'a str>,
}

impl<'a, Payload: Serialize> Message<'a, Payload> {
    /// `destination` is a name in the desk's config, and `kind` is the message's type.
    pub fn new(destination: &'a str, kind: &'a str, payload: &'a Payload) -> Self {
        Self { destination, kind, payload, order_id: None, traceparent: None }
    }

    /// Puts it on the order's timeline, and behind the order's earlier messages to this destination.
    pub fn about(self, order_id: &'a str) -> Self {
        Self { order_id: Some(order_id), ..self }
    }

    /// Its delivery goes on with this W3C trace.
    pub fn in_trace(self, traceparent: &'a str) -> Self {
        Self { traceparent: Some(traceparent), ..self }
    }

    /// Give it the transaction that makes your change. Gives its MessageId.
    pub async fn put(self, transaction: &mut PgConnection) -> Result<String> {
        let payload = serde_json::to_string(self.payload).map_err(|error| sqlx::Error::Encode(error.into()))?;
        let insert = "insert into sagadesk_outbox (destination, type, payload, order_id, traceparent)
                      values ($1, $2, $3::json, $4, $5) returning message_id";
        let query = sqlx::query_scalar(insert).bind(self.destination).bind(self.kind).bind(payload);
        query.bind(self.order_id).bind(self.traceparent).fetch_one(transaction).await
    }
}
