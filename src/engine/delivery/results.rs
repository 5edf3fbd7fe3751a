//! The things that the desk itself reads in a step's result.

use super::call::Response;
use crate::engine::work::Work;
use crate::message::MessageId;
use crate::outbox::Outcome;
use crate::personal::Personal;
use crate::problem::check_line;
use crate::saga::rules::{Input, Reference};
use crate::saga::{Direction, Saga};
use crate::{Problem, Result, payment};
use serde::Deserialize;
use serde_json::value::RawValue;

/// For each response, what the provider calls the payment that it settles.
pub async fn references(work: &mut Work<'_>, responses: Vec<Option<(MessageId, &Response)>>) -> Result<Vec<Reference>> {
    let claim = |answer: Option<(MessageId, &Response)>| {
        let (message, response) = answer.filter(|(_, response)| response.attempt.outcome == Outcome::Done)?;
        work.loaded.sagas.get(&message.saga_id())?.saga.payment(message)?;
        Some((message, reference_in(response.result.as_ref()?)?))
    };
    let claims: Vec<_> = responses.into_iter().map(claim).collect();
    let made: Vec<_> = claims.iter().flatten().map(|(message, reference)| (*message, reference.as_str())).collect();
    let taken = payment::store::with_taken_references(&mut work.db, &made).await?;
    let references = claims.into_iter().map(|claim| match claim {
        Some((message, _)) if taken.contains(&message) => Reference::Taken,
        Some((_, reference)) => Reference::New(reference),
        None => Reference::None,
    });
    Ok(references.collect())
}

fn reference_in(result: &Personal) -> Option<String> {
    #[derive(Deserialize)]
    struct Paid<'a> {
        #[serde(borrow)]
        reference: &'a RawValue,
    }
    let written = serde_json::from_slice::<Paid>(result.bytes()).ok()?.reference.get();
    let as_number = || written.bytes().all(|digit| digit.is_ascii_digit()).then(|| written.to_owned());
    serde_json::from_str(written)
        .ok()
        .or_else(as_number)
        .filter(|reference| check_line("reference", reference, 255).is_ok())
}

pub fn card_in(result: &Personal) -> Option<String> {
    #[derive(Deserialize)]
    struct Paid {
        card_last4: String,
    }
    let digits = serde_json::from_slice::<Paid>(result.bytes()).ok()?.card_last4;
    crate::payment::is_last4(&digits).then_some(digits)
}

/// A step between a hold and its capture may say how much to take. One that says it wrongly is not done,
/// since the whole hold would then be taken.
pub fn part_to_capture(saga: &Saga, message: MessageId, response: &Response) -> Result<Option<Input>> {
    #[derive(Deserialize)]
    struct Shipped<'a> {
        #[serde(borrow)]
        capture_amount: Option<&'a RawValue>,
    }
    let stated = || {
        let is_news = response.attempt.outcome == Outcome::Done && !saga.payments.is_empty();
        let (slot, _) = is_news.then(|| saga.call_of(message))?.filter(|(_, call)| call.state.is_open())?;
        let hold = (slot.direction == Direction::Action).then(|| saga.hold_around(slot.step))??;
        let written = serde_json::from_slice::<Shipped>(response.result.as_ref()?.bytes()).ok()?.capture_amount?;
        Some((hold, written.get().parse::<i64>().ok(), saga.total?))
    };
    match stated() {
        None => Ok(None),
        Some((hold, Some(amount), held)) if (1..=held.amount).contains(&amount) => {
            Ok(Some(Input::CaptureOnly { hold, amount }))
        }
        Some(_) => Err(Problem::invalid("result", "`capture_amount` is not a whole number from 1 to the amount held")),
    }
}
