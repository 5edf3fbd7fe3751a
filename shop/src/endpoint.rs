//! The addresses that the desk calls.

use crate::service::Service;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Endpoint {
    Reserve,
    Release,
    Charge,
    Refund,
    CancelCharge,
    Check,
    Book,
    CancelBooking,
    Confirm,
}

impl Endpoint {
    pub(crate) const ALL: [Self; 9] = [
        Self::Reserve,
        Self::Release,
        Self::Charge,
        Self::Refund,
        Self::CancelCharge,
        Self::Check,
        Self::Book,
        Self::CancelBooking,
        Self::Confirm,
    ];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Reserve => "reserve",
            Self::Release => "release",
            Self::Charge => "charge",
            Self::Refund => "refund",
            Self::CancelCharge => "cancel charge",
            Self::Check => "check",
            Self::Book => "book",
            Self::CancelBooking => "cancel booking",
            Self::Confirm => "confirm",
        }
    }

    pub(crate) fn path(self) -> String {
        match self {
            Self::CancelCharge | Self::CancelBooking => "/cancel".to_owned(),
            _ => format!("/{}", self.name()),
        }
    }

    pub(crate) fn service(self) -> Service {
        match self {
            Self::Reserve | Self::Release => Service::Stock,
            Self::Charge | Self::Refund | Self::CancelCharge | Self::Check => Service::Payments,
            Self::Book | Self::CancelBooking => Service::Shipping,
            Self::Confirm => Service::Orders,
        }
    }
}
