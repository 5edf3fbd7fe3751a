use super::OrderView;
use crate::message::MessageId;
use serde::{Deserialize, Serialize};

text_enum! {
    /// Best first.
    pub enum Matched {
        OrderId, OrderNumber, MessageId, SagaId, PaymentReference, CorrelationId, TraceId, Email, CustomerId,
        PartOfOrderId,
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
