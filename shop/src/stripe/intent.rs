//! A PaymentIntent, and how the API shows it.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Metadata;
use super::card::Card;
use super::charge::Charge;
use super::reply::Refusal;
use super::table::Row;

/// There is none for failure: a declined intent asks for another payment method.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum IntentStatus {
    #[default]
    RequiresPaymentMethod,
    RequiresConfirmation,
    RequiresAction,
    RequiresCapture,
    Succeeded,
    Canceled,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Intent {
    pub id: String,
    pub status: IntentStatus,
    pub amount: i64,
    pub amount_received: i64,
    /// In lower case.
    pub currency: String,
    pub metadata: Metadata,
    pub customer: Option<String>,
    pub is_hold: bool,
    pub created: i64,
    /// One for each try that reached the bank, oldest first. Only the last can have been paid.
    pub charges: Vec<Charge>,
    pub cancellation_reason: Option<String>,
    pub(super) card: Option<Card>,
    pub(super) client_secret: String,
    pub(super) last_payment_error: Option<Value>,
    /// When it came to its present status.
    pub(super) changed: i64,
}

impl Row for Intent {
    const KIND: &str = "payment_intent";

    fn id(&self) -> &str {
        &self.id
    }
}

impl IntentStatus {
    /// As on the wire.
    pub fn name(self) -> String {
        json!(self).as_str().unwrap_or_default().to_owned()
    }
}

impl Intent {
    pub(super) fn require(&self, allowed: &[IntentStatus], to_be: &str) -> Result<(), Refusal> {
        if allowed.contains(&self.status) {
            return Ok(());
        }
        let message = format!("This PaymentIntent cannot be {to_be} because its status is {}.", self.status.name());
        Err(self.unexpected_state(&message))
    }

    pub(super) fn unexpected_state(&self, message: &str) -> Refusal {
        Refusal::invalid(message).code("payment_intent_unexpected_state").with("payment_intent", self.to_json(false))
    }

    pub(super) fn to_json(&self, expands_charge: bool) -> Value {
        let latest_charge =
            self.charges.last().map(|charge| if expands_charge { charge.to_json(self) } else { json!(charge.id) });
        let next_action = json!({ "type": "use_stripe_sdk", "use_stripe_sdk": {} });
        json!({
            "id": self.id,
            "object": Self::KIND,
            "amount": self.amount,
            "amount_capturable": if self.status == IntentStatus::RequiresCapture { self.amount } else { 0 },
            "amount_received": self.amount_received,
            "canceled_at": (self.status == IntentStatus::Canceled).then_some(self.changed),
            "cancellation_reason": self.cancellation_reason,
            "capture_method": if self.is_hold { "manual" } else { "automatic" },
            "client_secret": self.client_secret,
            "confirmation_method": "automatic",
            "created": self.created,
            "currency": self.currency,
            "customer": self.customer,
            "last_payment_error": self.last_payment_error,
            "latest_charge": latest_charge,
            "livemode": false,
            "metadata": self.metadata,
            "next_action": (self.status == IntentStatus::RequiresAction).then_some(next_action),
            "payment_method": self.card.map(Card::id),
            "payment_method_types": ["card"],
            "status": self.status,
        })
    }

    /// As it stood just before the bank answered.
    pub(super) fn to_json_while_processing(&self) -> Value {
        let mut object = self.to_json(false);
        object["status"] = json!("processing");
        object["amount_capturable"] = json!(0);
        object["amount_received"] = json!(0);
        object["latest_charge"] = Value::Null;
        object
    }
}
