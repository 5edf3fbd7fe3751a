//! The four services. Each has its handlers in one file and its schema beside them.

pub mod orders;
pub mod payments;
pub mod shipping;
pub mod stock;

use sqlx::PgConnection;

use crate::call::Call;
use crate::endpoint::Endpoint;
use crate::reply::Answer;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Service {
    Stock,
    Payments,
    Shipping,
    Orders,
}

impl Service {
    pub const ALL: [Self; 4] = [Self::Stock, Self::Payments, Self::Shipping, Self::Orders];

    pub fn name(self) -> &'static str {
        match self {
            Self::Stock => "stock",
            Self::Payments => "payments",
            Self::Shipping => "shipping",
            Self::Orders => "orders",
        }
    }

    pub fn schema(self) -> &'static str {
        match self {
            Self::Stock => include_str!("stock.sql"),
            Self::Payments => include_str!("payments.sql"),
            Self::Shipping => include_str!("shipping.sql"),
            Self::Orders => include_str!("orders.sql"),
        }
    }

    pub fn endpoints(self) -> impl Iterator<Item = Endpoint> {
        Endpoint::ALL.into_iter().filter(move |endpoint| endpoint.service() == self)
    }
}

/// Runs the endpoint's handler. One that refuses must have changed nothing, because its transaction still commits.
pub async fn handle(database: &mut PgConnection, call: &Call) -> Answer {
    match call.endpoint {
        Endpoint::Reserve => stock::reserve(database, call).await,
        Endpoint::Release => stock::release(database, call).await,
        Endpoint::Charge => payments::charge(database, call).await,
        Endpoint::Refund => payments::refund(database, call).await,
        Endpoint::CancelCharge => payments::cancel(database, call).await,
        Endpoint::Check => payments::check(database, call).await,
        Endpoint::Book => shipping::book(database, call).await,
        Endpoint::CancelBooking => shipping::cancel(database, call).await,
        Endpoint::Confirm => orders::confirm(database, call).await,
    }
}
