//! What Stripe's answers mean for a message. Its objects are not kept whole, since they hold a client secret.

use crate::DateTime;
use crate::engine::delivery::call::{Response, retry_after};
use crate::outbox::Outcome;
use crate::payment::{Observation, PaymentState};
use crate::personal::Personal;
use crate::stripe::{Fault, Intent, Refund};
use crate::timeline::Via;
use serde_json::{Value, json};

pub fn saying(response: Response, mut summary: Value) -> Response {
    summary.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
    let body = Some(Personal::new(summary.to_string()));
    Response { result: body.clone(), body, ..response }
}

pub fn refusal(reason: Option<&str>, via: Via) -> Response {
    saying(Response::new(Outcome::Refused, via), json!({"reason": reason}))
}

pub fn outcome_of(state: PaymentState) -> Outcome {
    match state {
        PaymentState::Succeeded | PaymentState::Captured => Outcome::Done,
        PaymentState::Failed | PaymentState::Cancelled => Outcome::Refused,
        PaymentState::Pending | PaymentState::Unknown | PaymentState::Queried => Outcome::Accepted,
    }
}

pub fn to_intent(intent: &Intent, outcome: Outcome, observations: Vec<Observation>, via: Via) -> Response {
    let mut response = Response { observations, ..Response::new(outcome, via) };
    let reason = match (outcome, intent.status.as_str()) {
        (Outcome::Refused, "canceled") => Some("the payment was cancelled or has expired"),
        (Outcome::Refused, "succeeded") => Some("the money has been taken"),
        (Outcome::Refused, _) => intent.decline(),
        (Outcome::Accepted, status) => {
            let waits_for = match status {
                "requires_action" => "the customer has to authenticate it",
                "processing" => "Stripe is processing it",
                _ => "the customer has not paid yet",
            };
            response.attempt.cause = Some(waits_for.to_owned());
            None
        }
        _ => None,
    };
    saying(response, json!({"reference": intent.id, "status": intent.status, "reason": reason}))
}

pub fn to_refund(refund: &Refund, via: Via) -> Response {
    let seen = refund.observation();
    let response = Response::new(outcome_of(seen.state), via);
    let summary = json!({"reference": refund.id, "status": refund.status, "reason": seen.why});
    saying(Response { observations: vec![seen], ..response }, summary)
}

pub fn to_fault(fault: Fault, via: Via, now: DateTime) -> Response {
    let Fault::Answered(rejection) = &fault else {
        let is_silence = matches!(fault, Fault::Lost(_));
        return Response { is_silence, ..Response::failure(Outcome::Unknown, via, fault.cause()) };
    };
    let is_silence = rejection.status.is_server_error();
    let (outcome, cause) = match fault.is_passing() {
        true => (Outcome::Unknown, fault.cause()),
        // Stripe has stored this error under the key and may yet do the work, so we stop sending and look it up.
        false if is_silence => (Outcome::Accepted, format!("Stripe answered {}", fault.cause())),
        false => (Outcome::Mistake, fault.cause()),
    };
    let retry_after = rejection.retry_after.as_deref().and_then(|header| retry_after(header, now));
    let response = Response { is_silence, retry_after, ..Response::failure(outcome, via, cause) };
    saying(response, json!({"reason": rejection.error.message, "code": rejection.error.code}))
}
