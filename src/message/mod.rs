//! A message: anything sent or received, with an id that stays the same across retries.

mod route_name;
#[cfg(feature = "db")]
pub(crate) mod store;
#[cfg(feature = "db")]
mod trace;

pub use route_name::RouteName;
#[cfg(feature = "db")]
pub(crate) use trace::*;

use crate::saga::SagaId;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(sqlx::Type, utoipa::ToSchema), sqlx(transparent))]
pub struct MessageId(pub(crate) Uuid);

/// The last digit of the id of a message that belongs to no saga.
const LONE: u128 = 0xf;
/// How the route begins of a dead letter that was taken from a broker.
pub const FROM_A_BROKER: &str = "brokers/";

impl MessageId {
    /// For a message that belongs to no saga, such as an event or a webhook.
    pub fn lone(at: crate::DateTime, random: [u8; 10]) -> Self {
        let id = uuid::Builder::from_unix_timestamp_millis(at.timestamp_millis().unsigned_abs(), &random).into_uuid();
        Self(Uuid::from_u128(id.as_u128() | LONE))
    }

    /// For one whose id must be the same whenever it arrives.
    pub fn of_digest(digest: [u8; 16]) -> Self {
        Self(Uuid::from_u128(uuid::Builder::from_custom_bytes(digest).into_uuid().as_u128() | LONE))
    }

    pub fn is_lone(self) -> bool {
        self.0.as_u128() & LONE == LONE
    }

    /// In a trace, a message is the span that has the second half of its id.
    pub fn traceparent(self, trace_id: &str, flags: &str) -> String {
        format!("00-{trace_id}-{:016x}-{flags}", self.0.as_u64_pair().1)
    }

    pub fn saga_id(self) -> SagaId {
        SagaId::within(self.0)
    }
}

impl std::fmt::Display for MessageId {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.0.fmt(out)
    }
}

impl std::str::FromStr for MessageId {
    type Err = crate::Problem;

    fn from_str(id: &str) -> crate::Result<Self> {
        id.parse().map(Self).map_err(|_| crate::Problem::not_found("message", id))
    }
}

/// A message without its payload.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct Envelope {
    pub id: MessageId,
    pub order_id: Option<crate::order::OrderId>,
    pub saga_id: Option<SagaId>,
    pub message_type: String,
    /// The name under which the config holds its address.
    pub route: String,
    pub service: String,
    /// The message whose outcome led to this one.
    pub caused_by: Option<MessageId>,
    pub created_at: crate::DateTime,
    /// Empty for a source's message that has no trace.
    pub traceparent: String,
    /// Set for one that was made elsewhere: its MessageId there or, failing that, its row's key.
    pub their_id: Option<String>,
}

impl Envelope {
    /// It is relayed or published to one of the config's destinations.
    pub fn is_for_destination(&self) -> bool {
        self.saga_id.is_none() && self.route.starts_with("destinations/")
    }

    /// It is a dead letter that was taken from a broker, and the desk can send it back.
    pub fn is_from_a_broker(&self) -> bool {
        self.saga_id.is_none() && self.route.starts_with(FROM_A_BROKER)
    }

    /// It is a source's or an event, and never the desk's to send.
    pub fn is_received(&self) -> bool {
        self.their_id.is_some() && !self.is_for_destination() && !self.is_from_a_broker()
    }

    /// The id that its services know it by.
    pub fn message_id(&self) -> String {
        self.their_id.clone().unwrap_or_else(|| self.id.to_string())
    }
}
