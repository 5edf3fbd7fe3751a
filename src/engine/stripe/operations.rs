//! Charge, capture, cancel and refund, and looking up what became of each.

use super::DATABASE_AWAY;
use super::responses::{outcome_of, refusal, saying, to_intent, to_refund};
use crate::DateTime;
use crate::engine::Desk;
use crate::engine::call::Response;
use crate::message::store::Message;
use crate::message::{Envelope, MessageId};
use crate::money::{Currency, Money};
use crate::outbox::{OutboxState, Outcome, Queued};
use crate::payment::{self, CLOCK_SLACK, Payment, PaymentKind};
use crate::stripe::{self, Account, Fault, Form, Intent, MESSAGE_KEY, Refund, Window, form};
use crate::timeline::Via;
use chrono::TimeDelta;
use serde::Deserialize;
use serde_json::Value;

/// Stripe promises to remember a key for a day.
const KEY_LIFE: TimeDelta = TimeDelta::hours(23);
/// How long a request that we have given up on may still be on its way.
const STRAGGLER_WAIT: TimeDelta = TimeDelta::seconds(30);
/// Stripe's ways of saying that a refund cannot be made, as against that our request is wrong.
const REFUND_REFUSALS: [&str; 6] = [
    "amount_too_large",
    "balance_insufficient",
    "charge_already_refunded",
    "charge_disputed",
    "charge_not_refundable",
    "refund_disputed_payment",
];

/// The message's body, from which every attempt makes the same parameters.
#[derive(Deserialize)]
struct Body {
    amount: i64,
    currency: Currency,
    payment_method: Option<String>,
    #[serde(default)]
    hold: bool,
    adopts: Option<String>,
    undoes: Option<MessageId>,
    #[serde(default)]
    was_accepted: bool,
    #[serde(default)]
    input: Option<Box<serde_json::value::RawValue>>,
}

pub struct Task<'a> {
    account: &'a Account,
    envelope: &'a Envelope,
    row: &'a Queued,
    body: Body,
    /// The hold or charge that made the intent.
    origin: Option<Payment>,
    via: Via,
    now: DateTime,
}

type Answered = Result<Response, Fault>;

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
        let mut db = desk.db.pool().acquire().await.map_err(|_| DATABASE_AWAY)?;
        let payments = payment::store::of_orders(&mut db, &Vec::from_iter(&envelope.order_id)).await;
        let payments = payments.map_err(|_| DATABASE_AWAY)?;
        let find = |id: MessageId| payments.iter().find(|payment| payment.id == id);
        let own = find(envelope.id).or_else(|| find(body.undoes?));
        let origin = std::iter::successors(own, |payment| find(payment.parent_id?)).last().cloned();
        Ok(Self { account, envelope, row, body, origin, via, now: desk.clock.now() })
    }

    pub async fn run(&self, operation: &str) -> Answered {
        let amount = match stripe::amount::to_wire(self.money()) {
            Ok(amount) => amount,
            Err(problem) if operation != "cancel" => return Ok(refusal(Some(&problem.detail), self.via)),
            Err(_) => 0,
        };
        match operation {
            "charge" => self.charge(amount).await,
            "capture" => self.capture(amount).await,
            "refund" => self.refund(amount).await,
            _ => self.cancel().await,
        }
    }

    async fn charge(&self, amount: i64) -> Answered {
        if self.must_look_up() || self.body.adopts.is_some() {
            match self.intent().await? {
                Some(intent) => return self.as_taking(&intent).await,
                None if self.via == Via::Check => return Ok(self.not_found()),
                None => {}
            }
        }
        let mut parameters = form([
            ("amount", &amount),
            ("currency", &self.body.currency.as_ref().to_ascii_lowercase()),
            ("payment_method", &self.body.payment_method.as_deref().unwrap_or_default()),
            ("payment_method_types[]", &"card"),
            ("capture_method", &if self.body.hold { "manual" } else { "automatic" }),
            ("confirm", &true),
            ("expand[]", &"latest_charge"),
        ]);
        parameters.extend(self.metadata().into_iter().chain(self.customer().map(|id| ("customer".to_owned(), id))));
        match self.account.post::<Intent>(&["payment_intents"], &parameters, Some(self.envelope.id)).await {
            Ok(reply) if reply.is_replay => self.as_taking(&self.account.intent(&reply.object.id).await?).await,
            Ok(reply) => self.as_taking(&reply.object).await,
            Err(fault) if fault.has_status(402) && !fault.is_passing() => {
                let intent = fault.error().and_then(|error| error.payment_intent.as_ref());
                let observations = intent.map(Intent::observations).unwrap_or_default();
                Ok(Response { observations, ..self.refusal_for(&fault) })
            }
            Err(fault) => Err(fault),
        }
    }

    async fn as_taking(&self, intent: &Intent) -> Answered {
        let outcome = outcome_of(intent.state());
        let mistake = match (intent.is_hold(), self.body.hold) {
            _ if outcome == Outcome::Refused => None,
            _ if intent.asked() != self.money() => Some("the intent is not for the order's amount and currency"),
            (true, false) => Some("the intent is a hold, and the step has no `hold = true`"),
            (false, true) => Some("the step is a hold, and the intent is not"),
            _ => None,
        };
        match mistake {
            Some(cause) => {
                let reason = format!("{} is for {}, and its status is {}.", intent.id, intent.asked(), intent.status);
                Ok(saying(Response::failure(Outcome::Mistake, self.via, cause), serde_json::json!({"reason": reason})))
            }
            None => Ok(to_intent(intent, outcome, self.account.story(intent, false).await?, self.via)),
        }
    }

    async fn capture(&self, amount: i64) -> Answered {
        let id = self.intent_id().await?;
        let mut intent = None;
        if self.via == Via::Call {
            let parameters = form([("amount_to_capture", &amount), ("expand[]", &"latest_charge")]);
            let path = ["payment_intents", &id, "capture"];
            match self.account.post::<Intent>(&path, &parameters, Some(self.envelope.id)).await {
                Ok(reply) => intent = Some(reply.object).filter(|_| !reply.is_replay),
                Err(fault) if fault.has_status(402) && !fault.is_passing() => return Ok(self.refusal_for(&fault)),
                Err(fault) if !is_about_state(&fault) => return Err(fault),
                Err(_) => {}
            }
        }
        let intent = match intent {
            Some(intent) => intent,
            None => self.account.intent(&id).await?,
        };
        match intent.status.as_str() {
            "requires_capture" if self.via == Via::Check => Ok(self.not_found()),
            "requires_capture" => Err(Fault::Unclear("the hold is still not captured")),
            _ => {
                // Someone has captured another amount at Stripe. The observation settles it at that amount.
                let observations = intent.observations();
                let is_as_asked =
                    observations.iter().all(|seen| seen.kind != PaymentKind::Charge || seen.money == self.money());
                let outcome = if is_as_asked { outcome_of(intent.state()) } else { Outcome::Accepted };
                Ok(to_intent(&intent, outcome, observations, self.via))
            }
        }
    }

    /// Cancelling twice does no harm, so it takes no key, and a check simply does it again.
    async fn cancel(&self) -> Answered {
        let Some(mut intent) = self.intent().await? else {
            // Accepted with no intent means a stored error, and Stripe may still finish that work.
            let is_over =
                self.now - self.envelope.created_at >= if self.body.was_accepted { KEY_LIFE } else { STRAGGLER_WAIT };
            return Ok(Response::new(if is_over { Outcome::Done } else { Outcome::Accepted }, self.via));
        };
        if !["succeeded", "canceled"].contains(&intent.status.as_str()) {
            intent = match self.account.post(&["payment_intents", &intent.id, "cancel"], &Form::new(), None).await {
                Ok(reply) => reply.object,
                Err(fault) if is_about_state(&fault) => self.account.intent(&intent.id).await?,
                Err(fault) => return Err(fault),
            };
        }
        let outcome = match intent.status.as_str() {
            "canceled" => Outcome::Done,
            "succeeded" => Outcome::Refused,
            _ => Outcome::Accepted,
        };
        Ok(to_intent(&intent, outcome, self.account.story(&intent, false).await?, self.via))
    }

    async fn refund(&self, amount: i64) -> Answered {
        let intent = self.intent_id().await?;
        let look_up = async || {
            let refunds = self.account.all_of::<Refund>(&intent).await?;
            let own = refunds.iter().find(|refund| refund.metadata.message() == Some(self.envelope.id));
            Ok(own.map(|refund| to_refund(refund, self.via)))
        };
        if self.must_look_up() {
            match look_up().await? {
                Some(response) => return Ok(response),
                None if self.via == Via::Check => return Ok(self.not_found()),
                None => {}
            }
        }
        let parameters = [form([("payment_intent", &intent), ("amount", &amount)]), self.metadata()].concat();
        match self.account.post::<Refund>(&["refunds"], &parameters, Some(self.envelope.id)).await {
            Ok(reply) if reply.is_replay => Ok(to_refund(&self.account.refund(&reply.object.id).await?, self.via)),
            Ok(reply) => Ok(to_refund(&reply.object, self.via)),
            // What is in its way may be our own refund, or something that we have yet to hear of.
            Err(fault) if refuses_refund(&fault) => match look_up().await? {
                Some(response) => Ok(response),
                None => {
                    let observations = self.account.story(&self.account.intent(&intent).await?, true).await?;
                    Ok(Response { observations, ..self.refusal_for(&fault) })
                }
            },
            Err(fault) => Err(fault),
        }
    }

    /// Once Stripe may have forgotten the key, sending again would do the work again.
    fn must_look_up(&self) -> bool {
        self.via == Via::Check || self.has_outlived_key()
    }

    fn has_outlived_key(&self) -> bool {
        self.row.first_sent_at.is_some_and(|first| self.now - first >= KEY_LIFE)
    }

    /// After a stored error, finding nothing proves nothing, and sending again would only fetch that error.
    fn not_found(&self) -> Response {
        let is_pending = self.row.state == OutboxState::Accepted && !self.has_outlived_key();
        Response::new(if is_pending { Outcome::Accepted } else { Outcome::NotFound }, self.via)
    }

    fn known_intent(&self) -> Option<&String> {
        let reference = self.origin.as_ref().and_then(|origin| origin.reference.as_ref());
        self.body.adopts.as_ref().or(reference.filter(|reference| stripe::is_intent(reference)))
    }

    async fn intent(&self) -> Result<Option<Intent>, Fault> {
        if let Some(id) = self.known_intent() {
            return self.account.intent(id).await.map(Some);
        }
        let origin = self.origin.as_ref().ok_or(Fault::Unclear("its payment is not on record"))?;
        let last_sent_at = match origin.id == self.envelope.id {
            true => self.row.last_sent_at.unwrap_or(self.now),
            false => origin.settled_at.unwrap_or(self.envelope.created_at),
        };
        let window = Window { from: origin.created_at - CLOCK_SLACK, to: last_sent_at + CLOCK_SLACK };
        self.account.find_intent(origin.id, window).await
    }

    async fn intent_id(&self) -> Result<String, Fault> {
        match self.known_intent() {
            Some(id) => Ok(id.clone()),
            None => Ok(self.intent().await?.ok_or(Fault::Unclear("Stripe has no payment for this order"))?.id),
        }
    }

    fn money(&self) -> Money {
        Money { amount: self.body.amount, currency: self.body.currency }
    }

    fn metadata(&self) -> Form {
        let order_id = self.envelope.order_id.as_ref().map_or("", |order| order.as_ref());
        form([(&format!("metadata[{MESSAGE_KEY}]"), &self.envelope.id), ("metadata[order_id]", &order_id)])
    }

    /// Stripe wants the customer along with a payment method that is saved to one.
    fn customer(&self) -> Option<String> {
        let input: Value = serde_json::from_str(self.body.input.as_ref()?.get()).ok()?;
        input["stripe_customer"].as_str().map(str::to_owned)
    }

    fn refusal_for(&self, fault: &Fault) -> Response {
        refusal(fault.error().and_then(|error| error.message.as_deref()), self.via)
    }
}

fn is_about_state(fault: &Fault) -> bool {
    let code = fault.error().and_then(|error| error.code.as_deref());
    matches!(code, Some("payment_intent_unexpected_state" | "charge_expired_for_capture" | "charge_already_captured"))
}

fn refuses_refund(fault: &Fault) -> bool {
    let Some(error) = fault.error().filter(|_| !fault.is_passing()) else { return false };
    fault.has_status(402)
        || error.code.as_deref().is_some_and(|code| REFUND_REFUSALS.contains(&code))
        || fault.has_status(400) && error.param.as_deref() == Some("amount")
}
