//! The test payment methods, under the names that Stripe's sandbox gives them.

use serde::{Deserialize, Serialize};

use super::reply::Refusal;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Card {
    Visa,
    Mastercard,
    Declined,
    ThreeDSecure,
    PendingRefund,
    RefundFails,
    Disputed,
}

impl Card {
    const ALL: [Self; 7] = [
        Self::Visa,
        Self::Mastercard,
        Self::Declined,
        Self::ThreeDSecure,
        Self::PendingRefund,
        Self::RefundFails,
        Self::Disputed,
    ];

    pub fn named(id: &str) -> Result<Self, Refusal> {
        let card = Self::ALL.into_iter().find(|card| card.id() == id);
        card.ok_or_else(|| Refusal::no_such("PaymentMethod", id).param("payment_method"))
    }

    pub fn id(self) -> &'static str {
        match self {
            Self::Visa => "pm_card_visa",
            Self::Mastercard => "pm_card_mastercard",
            Self::Declined => "pm_card_chargeDeclined",
            Self::ThreeDSecure => "pm_card_threeDSecure2Required",
            Self::PendingRefund => "pm_card_pendingRefund",
            Self::RefundFails => "pm_card_refundFail",
            Self::Disputed => "pm_card_createDispute",
        }
    }

    pub fn brand(self) -> &'static str {
        if self == Self::Mastercard { "mastercard" } else { "visa" }
    }

    pub fn last4(self) -> &'static str {
        match self {
            Self::Visa => "4242",
            Self::Mastercard => "4444",
            Self::Declined => "0002",
            Self::ThreeDSecure => "3220",
            Self::PendingRefund => "7726",
            Self::RefundFails => "5126",
            Self::Disputed => "0259",
        }
    }
}
