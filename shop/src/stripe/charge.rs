//! A Charge: one try of one card. Refund totals and disputes show here, and never on the intent.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::card::Card;
use super::intent::Intent;
use super::table::random_id;

const HOLD_SECONDS: i64 = 7 * 24 * 60 * 60;
pub const DECLINE_CODE: &str = "generic_decline";
pub const DECLINE_MESSAGE: &str = "Your card was declined.";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Charge {
    pub id: String,
    pub amount_captured: i64,
    /// Counts pending refunds, and not failed ones.
    pub amount_refunded: i64,
    /// Its id.
    pub dispute: Option<String>,
    pub created: i64,
    pub(super) card: Card,
    pub(super) last_refunded: Option<i64>,
}

impl Charge {
    pub(super) fn new(card: Card, created: i64) -> Self {
        let id = random_id("ch");
        Self { id, amount_captured: 0, amount_refunded: 0, dispute: None, created, card, last_refunded: None }
    }

    pub fn is_declined(&self) -> bool {
        self.card == Card::Declined
    }

    pub(super) fn is_fully_refunded(&self) -> bool {
        self.amount_captured > 0 && self.amount_refunded == self.amount_captured
    }

    pub(super) fn capture_before(&self) -> i64 {
        self.created + HOLD_SECONDS
    }

    pub(super) fn to_json(&self, intent: &Intent) -> Value {
        let is_declined = self.is_declined();
        let mut card = json!({ "brand": self.card.brand(), "last4": self.card.last4() });
        if intent.is_hold && !is_declined {
            card["capture_before"] = json!(self.capture_before());
        }
        json!({
            "id": self.id,
            "object": "charge",
            "amount": intent.amount,
            "amount_captured": self.amount_captured,
            "amount_refunded": self.amount_refunded,
            "captured": self.amount_captured > 0,
            "created": self.created,
            "currency": intent.currency,
            "customer": intent.customer,
            "disputed": self.dispute.is_some(),
            "failure_code": is_declined.then_some("card_declined"),
            "failure_message": is_declined.then_some(DECLINE_MESSAGE),
            "livemode": false,
            "metadata": intent.metadata,
            "paid": !is_declined,
            "payment_intent": intent.id,
            "payment_method": self.card.id(),
            "payment_method_details": { "type": "card", "card": card },
            "refunded": self.is_fully_refunded(),
            "status": if is_declined { "failed" } else { "succeeded" },
        })
    }
}
