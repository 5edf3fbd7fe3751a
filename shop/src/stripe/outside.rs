//! What customers, banks and users of Stripe's Dashboard do, without a call from the desk.

use super::account::Account;
use super::card::Card;
use super::charge::Charge;
use super::intent::{Intent, IntentStatus};
use super::refund::{NewRefund, RefundStatus};
use super::reply::Refusal;
use super::simulator::Simulator;

const SECONDS_TO_AUTHENTICATE: i64 = 3 * 60;
const SECONDS_TO_HEAR_OF_A_REFUND: i64 = 60;

impl Simulator {
    /// Unconfirmed, as a shop's own checkout would make it. The amount is taken on trust. Returns the id.
    pub fn create_intent(&self, wire_amount: i64, currency: &str, metadata: &[(&str, &str)], is_hold: bool) -> String {
        let metadata = metadata.iter().map(|&(key, value)| (key.to_owned(), value.to_owned())).collect();
        let currency = currency.to_lowercase();
        let draft = Intent { amount: wire_amount, currency, metadata, is_hold, ..Intent::default() };
        self.state().account.create_intent(draft)
    }

    /// The customer tries a card. A decline is no error here: it leaves the intent wanting another.
    pub fn pay(&self, intent: &str, payment_method: &str) -> Result<(), Refusal> {
        self.state().account.confirm(intent, Some(Card::named(payment_method)?), false).map(drop)
    }

    pub fn authenticate(&self, intent: &str, passes: bool) -> Result<(), Refusal> {
        self.state().account.authenticate(intent, passes).map(drop)
    }

    pub fn expire_hold(&self, intent: &str) -> Result<(), Refusal> {
        self.state().account.expire_hold(intent).map(drop)
    }

    /// Returns the refund's id.
    pub fn refund_in_dashboard(&self, intent: &str, wire_amount: i64) -> Result<String, Refusal> {
        let new = NewRefund { payment_intent: intent.to_owned(), amount: Some(wire_amount), ..NewRefund::default() };
        self.state().account.refund(new, false).map(|refund| refund.id)
    }

    pub fn settle_refund(&self, refund: &str) -> Result<(), Refusal> {
        self.state().account.settle_refund(refund)
    }

    /// Works on a refund that has succeeded, as well as on a pending one.
    pub fn fail_refund(&self, refund: &str) -> Result<(), Refusal> {
        self.state().account.fail_refund(refund)
    }

    /// Returns the dispute's id.
    pub fn dispute(&self, intent: &str) -> Result<String, Refusal> {
        self.state().account.open_dispute(intent)
    }

    pub fn close_dispute(&self, dispute: &str, won: bool) -> Result<(), Refusal> {
        self.state().account.close_dispute(dispute, won)
    }

    /// Does all that has fallen due by the clock: customers authenticate, holds expire, and refunds settle or fail.
    /// The shop's simulator does this each second.
    pub fn catch_up(&self) {
        if let Err(refusal) = self.state().account.catch_up() {
            tracing::warn!(%refusal, "the Stripe simulator could not do what had fallen due");
        }
    }
}

impl Account {
    fn catch_up(&mut self) -> Result<(), Refusal> {
        let now = self.now();
        let is_due = |intent: &&Intent| match intent.status {
            IntentStatus::RequiresAction => now >= intent.changed + SECONDS_TO_AUTHENTICATE,
            IntentStatus::RequiresCapture => intent.charges.last().map(Charge::capture_before) <= Some(now),
            _ => false,
        };
        for intent in self.intents.iter().filter(is_due).cloned().collect::<Vec<_>>() {
            match intent.status {
                IntentStatus::RequiresAction => self.authenticate(&intent.id, true)?,
                _ => self.expire_hold(&intent.id)?,
            };
        }
        let unsettled = self.refunds.iter().filter(|refund| match refund.status {
            RefundStatus::Pending => true,
            RefundStatus::Succeeded => refund.fails_later,
            RefundStatus::Failed => false,
        });
        let due = unsettled.filter(|refund| now >= refund.created + SECONDS_TO_HEAR_OF_A_REFUND);
        for refund in due.cloned().collect::<Vec<_>>() {
            if refund.fails_later { self.fail_refund(&refund.id) } else { self.settle_refund(&refund.id) }?;
        }
        Ok(())
    }
}
