//! The parts of Stripe's objects that we read, and what they say of a payment.

use super::{MESSAGE_KEY, amount};
use crate::DateTime;
use crate::message::MessageId;
use crate::money::{Currency, Money};
use crate::payment::{Observation, Particulars, PaymentKind, PaymentState};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

#[derive(Clone, Default, Deserialize)]
pub struct Metadata(Value);

impl Metadata {
    pub fn message(&self) -> Option<MessageId> {
        self.0[MESSAGE_KEY].as_str()?.parse().ok()
    }

    fn made_elsewhere_at(&self, created: i64) -> Option<DateTime> {
        DateTime::from_timestamp(created, 0).filter(|_| self.message().is_none())
    }

    pub fn order_id(&self) -> Option<String> {
        let is_it = |key: &str| key.replace(['_', '-', ' '], "").eq_ignore_ascii_case("orderid");
        self.0.as_object()?.iter().find(|(key, _)| is_it(key)).and_then(|(_, id)| line(id))
    }
}

#[derive(Clone, Deserialize)]
pub struct Intent {
    pub id: String,
    pub status: String,
    amount: i64,
    amount_received: Option<i64>,
    currency: Currency,
    #[serde(default)]
    capture_method: String,
    pub created: i64,
    #[serde(default)]
    pub metadata: Metadata,
    /// The charge, or only its id where it was not expanded.
    #[serde(default)]
    latest_charge: Value,
    #[serde(default)]
    last_payment_error: Value,
    #[serde(default)]
    payment_method_options: Value,
}

#[derive(Clone, Deserialize)]
pub struct Refund {
    pub id: String,
    pub status: String,
    amount: i64,
    currency: Currency,
    pub created: i64,
    payment_intent: Option<String>,
    charge: Option<String>,
    #[serde(default)]
    pub metadata: Metadata,
    failure_reason: Option<String>,
    #[serde(default)]
    destination_details: Value,
}

#[derive(Clone, Deserialize)]
pub struct Dispute {
    id: String,
    status: String,
    amount: i64,
    currency: Currency,
    payment_intent: Option<String>,
    charge: Option<String>,
    #[serde(default)]
    balance_transactions: Vec<Value>,
}

pub trait Listed: DeserializeOwned + Send {
    const PATH: &str;
    const EXPAND: Option<&str> = None;

    fn id(&self) -> &str;
}

impl Intent {
    pub fn is_hold(&self) -> bool {
        // A single payment method can be set to it too.
        let mut methods = self.payment_method_options.as_object().into_iter().flat_map(|methods| methods.values());
        self.capture_method == "manual"
            || self.status == "requires_capture"
            || methods.any(|options| options["capture_method"] == "manual")
    }

    pub fn asked(&self) -> Money {
        amount::from_wire(self.amount, self.currency)
    }

    pub fn has_refunds(&self) -> bool {
        self.latest_charge["amount_refunded"].as_i64().is_some_and(|refunded| refunded > 0)
    }

    pub fn is_disputed(&self) -> bool {
        self.latest_charge["disputed"] == true
    }

    pub fn decline(&self) -> Option<&str> {
        self.last_payment_error["message"].as_str()
    }

    /// That of the hold, for an intent that is captured by hand.
    pub fn state(&self) -> PaymentState {
        match self.status.as_str() {
            "succeeded" if self.is_hold() => PaymentState::Captured,
            "succeeded" | "requires_capture" => PaymentState::Succeeded,
            "canceled" => PaymentState::Cancelled,
            // With the shop's own intent the customer may try another card. Ours has had its one try.
            "requires_payment_method" if self.metadata.message().is_some() => PaymentState::Failed,
            _ => PaymentState::Pending,
        }
    }

    pub fn observations(&self) -> Vec<Observation> {
        let (charge, state) = (&self.latest_charge, self.state());
        let card = &charge["payment_method_details"]["card"];
        let particulars = Particulars {
            alias: line(charge).or_else(|| line(&charge["id"])),
            card_last4: line(&card["last4"]),
            made_at: self.metadata.made_elsewhere_at(self.created),
            ..Particulars::default()
        };
        let received = self.amount_received.or(charge["amount_captured"].as_i64()).unwrap_or(self.amount);
        let is_taken = self.status == "succeeded";
        let taking = Observation {
            kind: PaymentKind::Charge,
            message: self.metadata.message(),
            reference: self.id.clone(),
            charge_reference: None,
            state: if is_taken { PaymentState::Succeeded } else { state },
            why: None,
            is_final: is_taken,
            money: if is_taken { amount::from_wire(received, self.currency) } else { self.asked() },
            particulars,
        };
        if !self.is_hold() {
            return vec![taking];
        }
        let expires_at = card["capture_before"].as_i64().and_then(|second| DateTime::from_timestamp(second, 0));
        let hold = Observation {
            kind: PaymentKind::Hold,
            state,
            is_final: false,
            money: self.asked(),
            particulars: Particulars { expires_at, ..taking.particulars.clone() },
            ..taking.clone()
        };
        std::iter::once(hold).chain(is_taken.then_some(taking)).collect()
    }
}

impl Refund {
    pub fn observation(&self) -> Observation {
        let state = match self.status.as_str() {
            "succeeded" => PaymentState::Succeeded,
            "failed" => PaymentState::Failed,
            "canceled" => PaymentState::Cancelled,
            // Unlike `pending`, this can follow a success.
            "requires_action" => PaymentState::Unknown,
            _ => PaymentState::Pending,
        };
        let details = &self.destination_details;
        let bank_reference = details["type"].as_str().and_then(|method| line(&details[method]["reference"]));
        Observation {
            kind: PaymentKind::Refund,
            message: self.metadata.message(),
            reference: self.id.clone(),
            charge_reference: self.payment_intent.clone().or(self.charge.clone()),
            state,
            why: self.failure_reason.as_ref().map(|reason| reason.replace('_', " ")),
            // A success is not: the bank can send the money back weeks later.
            is_final: matches!(state, PaymentState::Failed | PaymentState::Cancelled),
            money: amount::from_wire(self.amount, self.currency),
            particulars: Particulars {
                bank_reference,
                made_at: self.metadata.made_elsewhere_at(self.created),
                ..Particulars::default()
            },
        }
    }
}

impl Dispute {
    pub fn observation(&self) -> Observation {
        let state = match self.status.as_str() {
            "lost" => PaymentState::Succeeded,
            // One way to prevent a dispute is to give the money back.
            "prevented"
                if self.balance_transactions.iter().filter_map(|entry| entry["amount"].as_i64()).sum::<i64>() < 0 =>
            {
                PaymentState::Succeeded
            }
            "won" | "warning_closed" | "prevented" => PaymentState::Cancelled,
            "warning_needs_response" | "warning_under_review" => PaymentState::Queried,
            _ => PaymentState::Pending,
        };
        Observation {
            kind: PaymentKind::Dispute,
            message: None,
            reference: self.id.clone(),
            charge_reference: self.payment_intent.clone().or(self.charge.clone()),
            state,
            why: None,
            // A bank can still reverse a lost one.
            is_final: self.status == "won",
            money: amount::from_wire(self.amount, self.currency),
            particulars: Particulars::default(),
        }
    }
}

impl Listed for Intent {
    const PATH: &str = "payment_intents";
    const EXPAND: Option<&str> = Some("data.latest_charge");

    fn id(&self) -> &str {
        &self.id
    }
}

impl Listed for Refund {
    const PATH: &str = "refunds";

    fn id(&self) -> &str {
        &self.id
    }
}

impl Listed for Dispute {
    const PATH: &str = "disputes";

    fn id(&self) -> &str {
        &self.id
    }
}

/// A string that is fit to store.
fn line(value: &Value) -> Option<String> {
    value.as_str().filter(|text| crate::problem::check_line("", text, 200).is_ok()).map(str::to_owned)
}
