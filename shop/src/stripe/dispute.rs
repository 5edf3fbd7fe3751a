//! Disputes: a customer asks their bank to take a payment back.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::account::Account;
use super::charge::Charge;
use super::reply::Refusal;
use super::table::Row;

const SECONDS_TO_RESPOND: i64 = 10 * 24 * 60 * 60;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DisputeStatus {
    NeedsResponse,
    Won,
    Lost,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Dispute {
    id: String,
    pub status: DisputeStatus,
    pub payment_intent: String,
    charge: String,
    amount: i64,
    currency: String,
    pub created: i64,
}

impl Row for Dispute {
    const KIND: &str = "dispute";

    fn id(&self) -> &str {
        &self.id
    }
}

impl Dispute {
    pub fn to_json(&self) -> Value {
        json!({
            "id": self.id,
            "object": Self::KIND,
            "amount": self.amount,
            "charge": self.charge,
            "created": self.created,
            "currency": self.currency,
            "evidence_details": { "due_by": self.created + SECONDS_TO_RESPOND },
            "is_charge_refundable": self.status == DisputeStatus::Won,
            "livemode": false,
            "metadata": {},
            "payment_intent": self.payment_intent,
            "reason": "fraudulent",
            "status": self.status,
        })
    }
}

impl Account {
    /// For all that was captured: a bank may take back even what has been refunded. Returns the id.
    pub fn open_dispute(&mut self, intent_id: &str) -> Result<String, Refusal> {
        let mut intent = self.intents.get(intent_id)?;
        let is_open_to_dispute = |charge: &&mut Charge| charge.amount_captured > 0 && charge.dispute.is_none();
        let Some(charge) = intent.charges.last_mut().filter(is_open_to_dispute) else {
            return Err(intent.unexpected_state("This PaymentIntent has no captured charge that is undisputed."));
        };
        let id = self.disputes.next_id("du");
        charge.dispute = Some(id.clone());
        let dispute = Dispute {
            id: id.clone(),
            status: DisputeStatus::NeedsResponse,
            payment_intent: intent_id.to_owned(),
            charge: charge.id.clone(),
            amount: charge.amount_captured,
            currency: intent.currency.clone(),
            created: self.now(),
        };
        self.announce("charge.dispute.created", dispute.to_json());
        self.intents.put(intent);
        self.disputes.put(dispute);
        Ok(id)
    }

    pub fn close_dispute(&mut self, id: &str, won: bool) -> Result<(), Refusal> {
        let mut dispute = self.disputes.get(id)?;
        if dispute.status != DisputeStatus::NeedsResponse {
            return Err(Refusal::invalid(&format!("Dispute {id} is already closed.")));
        }
        dispute.status = if won { DisputeStatus::Won } else { DisputeStatus::Lost };
        self.announce("charge.dispute.closed", dispute.to_json());
        self.disputes.put(dispute);
        Ok(())
    }
}
