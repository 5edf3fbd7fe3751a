//! Refunds: making one, and what the bank may do with it afterwards.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::account::Account;
use super::card::Card;
use super::dispute::DisputeStatus;
use super::reply::Refusal;
use super::table::Row;
use super::{Metadata, amount};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RefundStatus {
    Pending,
    /// Not final: the bank can still send the money back.
    Succeeded,
    Failed,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Refund {
    pub id: String,
    pub status: RefundStatus,
    pub payment_intent: String,
    pub charge: String,
    pub amount: i64,
    pub currency: String,
    pub metadata: Metadata,
    /// What the customer's bank can trace it by. The API shows it only while the refund stands as succeeded.
    pub bank_reference: String,
    pub created: i64,
    pub(super) reason: Option<String>,
    pub(super) fails_later: bool,
}

#[derive(Default)]
pub struct NewRefund {
    pub payment_intent: String,
    /// Without one, all that remains.
    pub amount: Option<i64>,
    pub reason: Option<String>,
    pub metadata: Metadata,
}

impl Row for Refund {
    const KIND: &str = "refund";

    fn id(&self) -> &str {
        &self.id
    }
}

impl Refund {
    pub(super) fn to_json(&self) -> Value {
        let mut object = json!({
            "id": self.id,
            "object": Self::KIND,
            "amount": self.amount,
            "charge": self.charge,
            "created": self.created,
            "currency": self.currency,
            "metadata": self.metadata,
            "payment_intent": self.payment_intent,
            "reason": self.reason,
            "status": self.status,
        });
        let mut card = json!({ "type": "refund", "reference_type": "acquirer_reference_number" });
        match self.status {
            RefundStatus::Pending => {
                card["reference_status"] = json!("pending");
                object["pending_reason"] = json!("processing");
            }
            RefundStatus::Succeeded => {
                card["reference_status"] = json!("available");
                card["reference"] = json!(self.bank_reference);
            }
            RefundStatus::Failed => {
                card["reference_status"] = json!("unavailable");
                object["failure_reason"] = json!("expired_or_canceled_card");
            }
        }
        object["destination_details"] = json!({ "type": "card", "card": card });
        object
    }
}

impl Account {
    pub fn refund(&mut self, new: NewRefund, fails_later: bool) -> Result<Refund, Refusal> {
        let mut intent = self.intents.get(&new.payment_intent).map_err(|refusal| refusal.param("payment_intent"))?;
        let Some(charge) = intent.charges.last_mut().filter(|charge| charge.amount_captured > 0) else {
            return Err(intent.unexpected_state("This PaymentIntent has no captured charge to refund."));
        };
        if let Some(dispute) = &charge.dispute
            && self.disputes.get(dispute)?.status != DisputeStatus::Won
        {
            return Err(Refusal::invalid(&format!("Charge {} is disputed.", charge.id)).code("charge_disputed"));
        }
        if charge.is_fully_refunded() {
            let message = format!("Charge {} has already been refunded.", charge.id);
            return Err(Refusal::invalid(&message).code("charge_already_refunded"));
        }
        let remaining = charge.amount_captured - charge.amount_refunded;
        let amount = new.amount.unwrap_or(remaining);
        amount::check(amount, &intent.currency, "amount")?;
        if amount > remaining {
            let message = format!("The refund ({amount}) is more than what remains of the charge ({remaining}).");
            return Err(Refusal::invalid(&message).param("amount"));
        }
        let refund = Refund {
            id: self.refunds.next_id("re"),
            status: if charge.card == Card::PendingRefund { RefundStatus::Pending } else { RefundStatus::Succeeded },
            payment_intent: new.payment_intent,
            charge: charge.id.clone(),
            amount,
            currency: intent.currency.clone(),
            metadata: new.metadata,
            bank_reference: format!("7{:022}", rand::random::<u64>()),
            created: self.now(),
            reason: new.reason,
            fails_later: fails_later || charge.card == Card::RefundFails,
        };
        charge.amount_refunded += amount;
        charge.last_refunded = Some(refund.created);
        let charge = charge.clone();
        self.announce("refund.created", refund.to_json());
        self.announce("charge.refunded", charge.to_json(&intent));
        self.intents.put(intent);
        self.refunds.put(refund.clone());
        Ok(refund)
    }

    pub fn settle_refund(&mut self, id: &str) -> Result<(), Refusal> {
        let mut refund = self.refunds.get(id)?;
        if refund.status != RefundStatus::Pending {
            return Err(Refusal::invalid(&format!("Refund {id} is not pending.")));
        }
        refund.status = RefundStatus::Succeeded;
        self.announce("refund.updated", refund.to_json());
        self.refunds.put(refund);
        Ok(())
    }

    /// The money returns to the shop, so that much can be refunded again.
    pub fn fail_refund(&mut self, id: &str) -> Result<(), Refusal> {
        let mut refund = self.refunds.get(id)?;
        if refund.status == RefundStatus::Failed {
            return Err(Refusal::invalid(&format!("Refund {id} has already failed.")));
        }
        let mut intent = self.intents.get(&refund.payment_intent)?;
        if let Some(charge) = intent.charges.last_mut() {
            charge.amount_refunded -= refund.amount;
        }
        refund.status = RefundStatus::Failed;
        self.announce("refund.updated", refund.to_json());
        self.announce("refund.failed", refund.to_json());
        self.intents.put(intent);
        self.refunds.put(refund);
        Ok(())
    }
}
