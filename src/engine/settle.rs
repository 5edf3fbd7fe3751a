//! Brings what has happened to the sagas: outcomes of calls, later replies, and deadlines.

use super::call::{MOST_REPLY_BYTES, Response};
use super::work::{Occasion, Work};
use super::{Desk, batch};
use crate::access::{Caller, Permission};
use crate::message::MessageId;
use crate::outbox::{Circumstances, Errand, News, OutboxState, Outcome, Pacing};
use crate::personal::Personal;
use crate::problem::check_line;
use crate::saga::SagaId;
use crate::saga::rules::{Answer, Input, Reception, Reference};
use crate::timeline::store::NewEntry;
use crate::timeline::{Attempt, Event, Via};
use crate::{Problem, Result, payment};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use std::sync::Arc;

pub enum Job {
    Report(Arc<Report>),
    Reply(MessageId, Box<Response>),
    Tick(SagaId),
}

/// What the holder of a lease found.
pub struct Report {
    pub message: MessageId,
    pub lease: i64,
    pub errand: Errand,
    pub follows_lost_lease: bool,
    pub response: Option<Response>,
    pub pacing: Pacing,
    pub has_check: bool,
    pub is_spared: bool,
}

text_enum! {
    pub enum ReplyOutcome { Done, Refused }
}

/// A service's word on a step whose outcome is open.
#[derive(Deserialize, Serialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Reply {
    pub outcome: ReplyOutcome,
    /// Passed to later steps. A payment's may give its `reference`.
    #[schema(value_type = Option<Object>)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

impl Desk {
    pub async fn reply(&self, caller: &Caller, message: MessageId, reply: Reply) -> Result<()> {
        caller.require(Permission::RunSagas)?;
        if caller.is_person {
            // A reply is believed without a second person, so a person must not be able to pose as the service.
            let detail = "Only a service's own token may reply. A person records the outcome instead, with evidence.";
            return Err(Problem::new(crate::problem::Code::Forbidden, detail));
        }
        let body = crate::db::to_json(&reply)?;
        if body.len() > MOST_REPLY_BYTES {
            return Err(Problem::invalid("result", format!("A reply may be up to {MOST_REPLY_BYTES} bytes.")));
        }
        let outcome = if reply.outcome == ReplyOutcome::Done { Outcome::Done } else { Outcome::Refused };
        let response = Response {
            attempt: Attempt { from: Some(caller.name.clone()), ..Attempt::new(outcome, Via::Reply) },
            body: Some(Personal::new(body)),
            result: reply.result.map(|result| Personal::new(result.get().to_owned())),
            ..Response::new(outcome, Via::Reply)
        };
        self.inputs.submit(self, Job::Reply(message, Box::new(response))).await
    }
}

impl Job {
    fn saga(&self) -> SagaId {
        match self {
            Self::Report(report) => report.message.saga_id(),
            Self::Reply(message, _) => message.saga_id(),
            Self::Tick(saga) => *saga,
        }
    }

    fn response(&self) -> Option<(MessageId, &Response)> {
        match self {
            Self::Report(report) => Some((report.message, report.response.as_ref()?)),
            Self::Reply(message, response) => Some((*message, response)),
            Self::Tick(_) => None,
        }
    }
}

impl batch::Job for Job {
    type Output = ();

    async fn run(desk: &Desk, jobs: &[Self]) -> Result<Vec<Result<()>>> {
        let mut work = Work::begin(desk).await?;
        work.lock(&jobs.iter().map(Self::saga).collect::<Vec<_>>()).await?;
        let references = references(&mut work, jobs).await?;
        let mut results = Vec::with_capacity(jobs.len());
        for (job, reference) in jobs.iter().zip(references) {
            results.push(match job {
                Self::Report(report) => Ok(take_report(&mut work, report, reference).await?),
                Self::Reply(message, response) => take_answer(&mut work, *message, response, reference).await?,
                Self::Tick(saga) => Ok(work.apply(*saga, Input::Tick, Occasion::default()).await?),
            });
        }
        work.commit().await?;
        Ok(results)
    }
}

/// For each job, what the provider calls the payment that it settles.
async fn references(work: &mut Work<'_>, jobs: &[Job]) -> Result<Vec<Reference>> {
    let claim = |job: &Job| {
        let (message, response) = job.response().filter(|(_, response)| response.attempt.outcome == Outcome::Done)?;
        work.loaded.sagas.get(&message.saga_id())?.saga.payment(message)?;
        Some((message, reference_in(response.result.as_ref()?)?))
    };
    let claims: Vec<_> = jobs.iter().map(claim).collect();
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

async fn take_report(work: &mut Work<'_>, report: &Report, reference: Reference) -> Result<()> {
    let (message, response) = (report.message, report.response.as_ref());
    let saga = message.saga_id();
    let row = work.loaded.queue.get(&message).filter(|row| row.lease == Some(report.lease)).cloned();
    let mut occasion = Occasion { message: Some(message), ..Occasion::default() };
    if row.is_some() && report.follows_lost_lease {
        work.enter(NewEntry::about(&work.loaded.saga(saga)?.saga, Some(message), Event::Interrupted));
        work.apply(saga, Input::Delivery(message, News::Doubted), occasion).await?;
    }
    // An answer is true whoever heard it, so it counts even when the lease is lost.
    if let Some(answer) =
        response.filter(|response| matches!(response.attempt.outcome, Outcome::Done | Outcome::Refused))
    {
        let _ = take_answer(work, message, answer, reference).await?;
        work.set_queued(message, None);
        return Ok(());
    }
    let Some(row) = row else { return Ok(()) };

    if let Some(response) = response {
        // Asking again and again is not news, so the timeline leaves it out unless the answer changes things.
        let is_still_open = row.state == OutboxState::Accepted && response.attempt.outcome == Outcome::Accepted;
        if !is_still_open && (row.state != OutboxState::Watching || response.attempt.via == Via::Call) {
            enter_attempt(work, message, response.attempt.clone(), response)?;
        }
        (occasion.cause, occasion.detail) = (response.attempt.cause.as_deref(), response.body.as_ref());
        occasion.cause = occasion.cause.or(Some("accepted and then lost"));
    }
    occasion.attempts = row.failures + 1;
    let circumstances = Circumstances {
        pacing: report.pacing,
        has_check: report.has_check,
        retry_after: response.and_then(|response| response.retry_after),
        is_spared: report.is_spared,
        jitter: rand::random(),
        now: work.now,
    };
    let (row, news) = row.after(report.errand, response.map(|response| response.attempt.outcome), circumstances);
    work.set_queued(message, row);
    match news {
        Some(news) => work.apply(saga, Input::Delivery(message, news), occasion).await,
        None => Ok(()),
    }
}

/// The inner error is for the one who answered. It does not fail the batch.
async fn take_answer(
    work: &mut Work<'_>,
    message: MessageId,
    response: &Response,
    reference: Reference,
) -> Result<Result<()>> {
    let is_done = response.attempt.outcome == Outcome::Done;
    let answer = if is_done { Answer::Done(reference) } else { Answer::Refused };
    let decision = match work.decide(message.saga_id(), Input::Answered(message, answer)) {
        Ok(decision) => decision,
        Err(problem) if problem.code == crate::problem::Code::NotFound => {
            return Ok(Err(Problem::not_found("message", message)));
        }
        Err(problem) => return Ok(Err(problem)),
    };
    let ignored_as = Some(decision.reception).filter(|reception| *reception != Reception::Counted);
    enter_attempt(work, message, Attempt { ignored_as, ..response.attempt.clone() }, response)?;
    let occasion = Occasion {
        message: Some(message),
        result: response.result.as_ref(),
        detail: response.body.as_ref(),
        attempts: work.loaded.queue.get(&message).map_or(0, |row| row.failures) + 1,
        ..Occasion::default()
    };
    work.absorb(decision, occasion).await?;
    Ok(match ignored_as {
        Some(Reception::Contradiction) => Err(Problem::wrong_state("This message has the opposite outcome already.")),
        _ => Ok(()),
    })
}

fn enter_attempt(work: &mut Work<'_>, message: MessageId, attempt: Attempt, response: &Response) -> Result<()> {
    let saga = &work.loaded.saga(message.saga_id())?.saga;
    tracing::info!(
        order_id = %saga.order_id,
        saga_id = %saga.id,
        message_id = %message,
        payment_id = saga.payment(message).map(|payment| tracing::field::display(payment.id)),
        outcome = %attempt.outcome,
        cause = attempt.cause,
        took_ms = attempt.took_ms,
        "attempt",
    );
    let detail = response.body.clone().filter(|body| body.bytes() != "{}");
    work.enter(NewEntry { detail, ..NewEntry::about(saga, Some(message), Event::Attempt(attempt)) });
    Ok(())
}
