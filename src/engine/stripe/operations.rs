//! Charge, capture, cancel and refund, and looking up what became of each.

use super::responses::{outcome_of, refusal, saying, to_intent, to_refund};
use super::task::{KEY_LIFE, Task};
use crate::engine::delivery::call::Response;
use crate::outbox::Outcome;
use crate::payment::PaymentKind;
use crate::stripe::{self, Fault, Form, Intent, Refund, form};
use crate::timeline::Via;
use chrono::TimeDelta;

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

type Answered = Result<Response, Fault>;

impl Task<'_> {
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
                Ok(reply) => intent = (!reply.is_replay).then_some(reply.object),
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
