//! One message on its way to Stripe, and how its intent is found.

use super::DATABASE_AWAY;
use crate::engine::delivery::call::Response;
use crate::message::store::Message;
use crate::message::{Envelope, MessageId};
use crate::money::{Currency, Money};
use crate::outbox::{OutboxState, Outcome, Queued};
use crate::payment::{self, CLOCK_SLACK, Payment};
use crate::stripe::{self, Account, Fault, Form, Intent, MESSAGE_KEY, Window, form};
use crate::timeline::Via;
use crate::{DateTime, Desk};
use chrono::TimeDelta;
use serde::Deserialize;
use serde_json::Value;

/// Stripe promises to remember a key for a day.
pub const KEY_LIFE: TimeDelta = TimeDelta::hours(23);

/// The message's body, from which every attempt makes the same parameters.
#[derive(Deserialize)]
pub struct Body {
    pub amount: i64,
    pub currency: Currency,
    pub payment_method: Option<String>,
    #[serde(default)]
    pub hold: bool,
    pub adopts: Option<String>,
    pub undoes: Option<MessageId>,
    #[serde(default)]
    pub was_accepted: bool,
    #[serde(default)]
    pub input: Option<Box<serde_json::value::RawValue>>,
}

pub struct Task<'a> {
    pub account: &'a Account,
    pub envelope: &'a Envelope,
    pub row: &'a Queued,
    pub body: Body,
    /// The hold or charge that made the intent.
    pub origin: Option<Payment>,
    pub via: Via,
    pub now: DateTime,
}

impl<'a> Task<'a> {
    pub async fn prepare(
        desk: &Desk,
        account: &'a Account,
        message: &'a Message,
        row: &'a Queued,
        via: Via,
    ) -> Result<Self, Fault> {
        let envelope = &message.envelope;
        let body = message.body.as_ref().and_then(|body| serde_json::from_slice::<Body>(body.bytes()).ok());
        let body = body.ok_or(Fault::Unclear("its payload was erased"))?;
        let mut db = desk.db.write().await.map_err(|_| DATABASE_AWAY)?;
        let payments = payment::store::of_orders(&mut db, &Vec::from_iter(&envelope.order_id)).await;
        let payments = payments.map_err(|_| DATABASE_AWAY)?;
        let find = |id: MessageId| payments.iter().find(|payment| payment.id == id);
        let own = find(envelope.id).or_else(|| find(body.undoes?));
        let origin = std::iter::successors(own, |payment| find(payment.parent_id?)).last().cloned();
        Ok(Self { account, envelope, row, body, origin, via, now: desk.clock.now() })
    }

    /// Once Stripe may have forgotten the key, sending again would do the work again.
    pub fn must_look_up(&self) -> bool {
        self.via == Via::Check || self.has_outlived_key()
    }

    fn has_outlived_key(&self) -> bool {
        self.row.first_sent_at.is_some_and(|first| self.now - first >= KEY_LIFE)
    }

    /// After a stored error, finding nothing proves nothing, and sending again would only fetch that error.
    pub fn not_found(&self) -> Response {
        let is_pending = self.row.state == OutboxState::Accepted && !self.has_outlived_key();
        Response::new(if is_pending { Outcome::Accepted } else { Outcome::NotFound }, self.via)
    }

    fn known_intent(&self) -> Option<&String> {
        let reference = self.origin.as_ref().and_then(|origin| origin.reference.as_ref());
        self.body.adopts.as_ref().or(reference.filter(|reference| stripe::is_intent(reference)))
    }

    pub async fn intent(&self) -> Result<Option<Intent>, Fault> {
        if let Some(id) = self.known_intent() {
            return self.account.intent(id).await.map(Some);
        }
        let origin = self.origin.as_ref().ok_or(Fault::Unclear("its payment is not on record"))?;
        if origin.origin == payment::Origin::Observed {
            let charge = origin.reference.as_ref().or(origin.particulars.alias.as_ref());
            let charge = charge.ok_or(Fault::Unclear("its source gives no Stripe reference"))?;
            return if stripe::is_intent(charge) {
                self.account.intent(charge).await
            } else {
                self.account.intent_of_charge(charge).await
            }
            .map(Some);
        }
        let last_sent_at = match origin.id == self.envelope.id {
            true => self.row.last_sent_at.unwrap_or(self.now),
            false => origin.settled_at.unwrap_or(self.envelope.created_at),
        };
        // After a restore, it may have been sent before its present record was made.
        let from = origin.created_at.min(self.row.first_sent_at.unwrap_or(self.now));
        let window = Window { from: from - CLOCK_SLACK, to: last_sent_at + CLOCK_SLACK };
        self.account.find_intent(origin.id, window).await
    }

    pub async fn intent_id(&self) -> Result<String, Fault> {
        match self.known_intent() {
            Some(id) => Ok(id.clone()),
            None => Ok(self.intent().await?.ok_or(Fault::Unclear("Stripe has no payment for this order"))?.id),
        }
    }

    pub fn money(&self) -> Money {
        Money { amount: self.body.amount, currency: self.body.currency }
    }

    pub fn metadata(&self) -> Form {
        let order_id = self.envelope.order_id.as_ref().map_or("", |order| order.as_ref());
        form([(&format!("metadata[{MESSAGE_KEY}]"), &self.envelope.id), ("metadata[order_id]", &order_id)])
    }

    /// Stripe wants the customer along with a payment method that is saved to one.
    pub fn customer(&self) -> Option<String> {
        let input: Value = serde_json::from_str(self.body.input.as_ref()?.get()).ok()?;
        input["stripe_customer"].as_str().map(str::to_owned)
    }
}
