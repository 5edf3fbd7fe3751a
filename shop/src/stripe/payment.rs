//! How an intent moves from one status to the next, and the event that each move makes.

use serde_json::{Value, json};

use super::account::Account;
use super::amount;
use super::card::Card;
use super::charge::{Charge, DECLINE_CODE, DECLINE_MESSAGE};
use super::intent::Intent;
use super::intent::IntentStatus::{
    self, Canceled, RequiresAction, RequiresCapture, RequiresConfirmation, RequiresPaymentMethod, Succeeded,
};
use super::reply::Refusal;
use super::table::random_id;

impl Account {
    /// The draft holds what the caller chose. Returns the id.
    pub fn create_intent(&mut self, draft: Intent) -> String {
        let (id, now) = (self.intents.next_id("pi"), self.now());
        let client_secret = random_id(&format!("{id}_secret"));
        let status = if draft.card.is_some() { RequiresConfirmation } else { RequiresPaymentMethod };
        self.intents.put(Intent { id: id.clone(), status, client_secret, created: now, changed: now, ..draft });
        id
    }

    /// A decline is an outcome like any other here. It shows in the intent's `last_payment_error`.
    pub fn confirm(&mut self, id: &str, card: Option<Card>, is_challenged: bool) -> Result<Intent, Refusal> {
        let mut intent = self.intents.get(id)?;
        intent.require(&[RequiresPaymentMethod, RequiresConfirmation, RequiresAction], "confirmed")?;
        let Some(card) = card.or(intent.card) else {
            return Err(intent.unexpected_state("This PaymentIntent cannot be confirmed without a payment method."));
        };
        intent.card = Some(card);
        intent.last_payment_error = None;
        if is_challenged || card == Card::ThreeDSecure {
            return Ok(self.move_to(RequiresAction, intent, "payment_intent.requires_action"));
        }
        self.ask_the_bank(intent, card)
    }

    pub fn authenticate(&mut self, id: &str, passes: bool) -> Result<Intent, Refusal> {
        let intent = self.intents.get(id)?;
        intent.require(&[RequiresAction], "authenticated")?;
        if let Some(card) = intent.card.filter(|_| passes) {
            return self.ask_the_bank(intent, card);
        }
        let error = json!({
            "type": "invalid_request_error",
            "code": "payment_intent_authentication_failure",
            "message": "The payment method failed authentication.",
        });
        Ok(self.fail_payment(intent, error))
    }

    /// Whatever is not captured is released.
    pub fn capture(&mut self, id: &str, amount: Option<i64>) -> Result<Intent, Refusal> {
        let intent = self.intents.get(id)?;
        intent.require(&[RequiresCapture], "captured")?;
        let amount = amount.unwrap_or(intent.amount);
        amount::check(amount, &intent.currency, "amount_to_capture")?;
        if amount > intent.amount {
            let refusal = Refusal::invalid("The amount to capture is more than the amount capturable.");
            return Err(refusal.code("amount_too_large").param("amount_to_capture"));
        }
        self.take_money(intent, amount)
    }

    pub fn cancel(&mut self, id: &str, reason: Option<String>) -> Result<Intent, Refusal> {
        let mut intent = self.intents.get(id)?;
        intent.require(&[RequiresPaymentMethod, RequiresConfirmation, RequiresAction, RequiresCapture], "canceled")?;
        intent.cancellation_reason = reason;
        Ok(self.move_to(Canceled, intent, "payment_intent.canceled"))
    }

    pub fn expire_hold(&mut self, id: &str) -> Result<Intent, Refusal> {
        self.intents.get(id)?.require(&[RequiresCapture], "expired")?;
        self.cancel(id, Some("automatic".to_owned()))
    }

    fn ask_the_bank(&mut self, mut intent: Intent, card: Card) -> Result<Intent, Refusal> {
        let charge = Charge::new(card, self.now());
        let decline = charge.is_declined().then(|| decline_of(&charge));
        intent.charges.push(charge);
        let amount = intent.amount;
        match decline {
            Some(error) => Ok(self.fail_payment(intent, error)),
            None if intent.is_hold => {
                Ok(self.move_to(RequiresCapture, intent, "payment_intent.amount_capturable_updated"))
            }
            None => self.take_money(intent, amount),
        }
    }

    fn take_money(&mut self, mut intent: Intent, amount: i64) -> Result<Intent, Refusal> {
        intent.amount_received = amount;
        if let Some(charge) = intent.charges.last_mut() {
            charge.amount_captured = amount;
        }
        let intent = self.move_to(Succeeded, intent, "payment_intent.succeeded");
        if intent.card == Some(Card::Disputed) {
            self.open_dispute(&intent.id)?;
        }
        Ok(intent)
    }

    fn fail_payment(&mut self, intent: Intent, error: Value) -> Intent {
        let intent = Intent { card: None, last_payment_error: Some(error), ..intent };
        self.move_to(RequiresPaymentMethod, intent, "payment_intent.payment_failed")
    }

    fn move_to(&mut self, status: IntentStatus, intent: Intent, event: &str) -> Intent {
        let intent = Intent { status, changed: self.now(), ..intent };
        self.announce(event, intent.to_json(false));
        self.intents.put(intent.clone());
        intent
    }
}

fn decline_of(charge: &Charge) -> Value {
    json!({
        "type": "card_error",
        "code": "card_declined",
        "decline_code": DECLINE_CODE,
        "message": DECLINE_MESSAGE,
        "charge": charge.id,
    })
}
