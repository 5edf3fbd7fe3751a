use super::OrderView;
use crate::message::MessageId;
use serde::{Deserialize, Serialize};

text_enum! {
    /// Best first.
    pub enum Matched {
        OrderId, OrderNumber, MessageId, SagaId, PaymentReference, CorrelationId, TraceId, Email, CustomerId,
        PartOfOrderId, Purchase,
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct Hit {
    #[serde(flatten)]
    pub order: OrderView,
    pub matched: Matched,
    pub message_id: Option<MessageId>,
}

/// An id or an email or, failing those, what a caller remembers of an order, as they say it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sought {
    pub q: Option<String>,
    pub day: Option<String>,
    pub total: Option<String>,
    pub card: Option<String>,
}
