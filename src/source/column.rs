//! The result columns that a query may have.

use super::Kind;

text_enum! {
    pub enum Column {
        Scope, Id, State, IsOpen, CreatedAt, UpdatedAt, OrderId, Payload, MessageId, CorrelationId, CausedBy, TraceId,
        Type, Error, Destination, Attempts, DueAt, Step, Amount, DecimalAmount, Currency, Number, CustomerId, Email, Name,
        Items, Reference, CardLast4, Charge, Refunded, DecimalRefunded,
    }
}

impl Column {
    pub fn belongs_in(self, kind: Kind) -> bool {
        use Column::*;
        match self {
            Scope | Id | State | IsOpen | CreatedAt | UpdatedAt | OrderId => true,
            Payload | CorrelationId | CausedBy | TraceId | Type => kind != Kind::Orders,
            MessageId => kind.is_of_messages() || kind == Kind::Payments,
            Error => kind.is_of_messages() || kind == Kind::Sagas,
            Destination | Attempts | DueAt => kind.is_of_messages(),
            Step => kind == Kind::Sagas,
            Amount | DecimalAmount | Currency => !kind.is_of_messages(),
            Number | CustomerId | Email | Name | Items => kind == Kind::Orders,
            Reference | CardLast4 | Charge | Refunded | DecimalRefunded => kind == Kind::Payments,
        }
    }
}
