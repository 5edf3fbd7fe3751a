//! Brings what has happened to the sagas: outcomes of calls, later replies, and deadlines.

use super::call::Response;
use super::{lone, results};
use crate::engine::batch;
use crate::engine::observe::Sighting;
use crate::engine::work::{Occasion, Work};
use crate::message::MessageId;
use crate::order::OrderId;
use crate::outbox::{Circumstances, Errand, News, OutboxState, Outcome, Pacing, Queued};
use crate::saga::SagaId;
use crate::saga::rules::{Answer, Input, Reception, Reference};
use crate::timeline::store::NewEntry;
use crate::timeline::{Attempt, Event, Via};
use crate::{DateTime, Desk, Problem, Result};
use std::sync::Arc;

pub enum Job {
    Report(Arc<Report>),
    Reply(MessageId, Box<Response>),
    Sighting(Sighting),
    Tick(SagaId),
    /// A lease under which no call was made, and the row as it was before.
    GiveBack {
        lease: i64,
        before: Box<Queued>,
    },
}

/// What the holder of a lease found.
pub struct Report {
    pub message: MessageId,
    pub lease: i64,
    pub errand: Errand,
    pub follows_lost_lease: bool,
    /// The order on whose timeline the attempt belongs.
    pub order_id: Option<OrderId>,
    pub response: Option<Response>,
    pub pacing: Pacing,
    pub has_check: bool,
    pub is_spared: bool,
    /// The saga's next message will be about as large.
    pub sent_bytes: usize,
}

impl Report {
    pub fn occasion(&self, row: &Queued) -> Occasion<'_> {
        let response = self.response.as_ref();
        Occasion {
            message: Some(self.message),
            cause: response.map(|response| response.attempt.cause.as_deref().unwrap_or("accepted and then lost")),
            detail: response.and_then(|response| response.body.as_ref()),
            attempts: row.failures + 1,
            ..Occasion::default()
        }
    }

    pub fn circumstances(&self, now: DateTime) -> Circumstances {
        Circumstances {
            pacing: self.pacing,
            has_check: self.has_check,
            retry_after: self.response.as_ref().and_then(|response| response.retry_after),
            is_spared: self.is_spared,
            jitter: rand::random(),
            now,
        }
    }
}

impl Job {
    fn saga(&self) -> SagaId {
        match self {
            Self::Report(report) => report.message.saga_id(),
            Self::Reply(message, _) => message.saga_id(),
            Self::GiveBack { before, .. } => before.message_id.saga_id(),
            Self::Sighting(Sighting { saga, .. }) | Self::Tick(saga) => *saga,
        }
    }

    fn response(&self) -> Option<(MessageId, &Response)> {
        match self {
            Self::Report(report) => Some((report.message, report.response.as_ref()?)),
            Self::Reply(message, response) => Some((*message, response)),
            Self::Sighting(_) | Self::Tick(_) | Self::GiveBack { .. } => None,
        }
    }

    fn lone_message(&self) -> Option<MessageId> {
        let message = match self {
            Self::Report(report) => report.message,
            Self::GiveBack { before, .. } => before.message_id,
            _ => return None,
        };
        message.is_lone().then_some(message)
    }
}

impl batch::Job for Job {
    type Output = ();

    fn bytes(&self) -> usize {
        let replied = self.response().and_then(|(_, response)| response.body.as_ref());
        replied.map_or(0, |body| body.bytes().len())
            + if let Self::Report(report) = self { report.sent_bytes } else { 0 }
    }

    async fn run(desk: &Desk, jobs: &[Self]) -> Result<Vec<Result<()>>> {
        let mut work = Work::begin(desk).await?;
        let of_sagas = jobs.iter().filter(|job| job.lone_message().is_none());
        work.lock(&of_sagas.map(Self::saga).collect::<Vec<_>>()).await?;
        work.lock_lone(&jobs.iter().filter_map(Self::lone_message).collect::<Vec<_>>()).await?;
        let references = results::references(&mut work, jobs.iter().map(Self::response).collect()).await?;
        let mut results = Vec::with_capacity(jobs.len());
        for (job, reference) in jobs.iter().zip(references) {
            results.push(match job {
                Self::Report(report) if report.message.is_lone() => {
                    lone::take_report(&mut work, report);
                    Ok(())
                }
                Self::Sighting(sighting) => Ok(work.take_sighting(sighting).await?),
                Self::Report(report) => Ok(take_report(&mut work, report, reference).await?),
                Self::Reply(message, _) if !is_a_services(desk, &work, *message) => {
                    Err(Problem::wrong_state("No service of yours handles this payment, so none can reply for it."))
                }
                Self::Reply(message, response) => take_answer(&mut work, *message, response, reference).await?,
                Self::Tick(saga) => Ok(work.apply(*saga, Input::Tick, Occasion::default()).await?),
                Self::GiveBack { lease, before } => {
                    give_back(&mut work, *lease, before);
                    Ok(())
                }
            });
        }
        work.commit().await?;
        Ok(results)
    }
}

fn give_back(work: &mut Work<'_>, lease: i64, before: &Queued) {
    if let Some(row) = work.loaded.queue.get(&before.message_id).filter(|row| row.lease == Some(lease)) {
        work.set_queued(before.message_id, Some(row.clone().given_back(before)));
    }
}

/// Only Stripe's own word counts for its payments, and only a person's for one made elsewhere.
fn is_a_services(desk: &Desk, work: &Work<'_>, message: MessageId) -> bool {
    let Ok(stored) = work.loaded.saga(message.saga_id()) else { return true };
    let payment = stored.saga.payment(message);
    let of_step = || stored.saga.step(stored.saga.call_of(message)?.0).provider();
    let provider = payment.map(|payment| payment.provider.as_str()).or_else(of_step);
    let goes_to_its_source =
        || stored.saga.ledger().is_some_and(|ledger| desk.config.load().refund_address(&ledger.source).is_some());
    payment.is_none_or(|payment| payment.origin == crate::payment::Origin::Desk)
        && (goes_to_its_source() || provider.is_none_or(|provider| desk.config.load().stripe(provider).is_none()))
}

async fn take_report(work: &mut Work<'_>, report: &Report, reference: Reference) -> Result<()> {
    let (message, saga) = (report.message, report.message.saga_id());
    let row = work.loaded.queue.get(&message).filter(|row| row.lease == Some(report.lease)).cloned();
    if row.is_some() && report.follows_lost_lease {
        work.enter(NewEntry::about(&work.loaded.saga(saga)?.saga, Some(message), Event::Interrupted));
        let occasion = Occasion { message: Some(message), ..Occasion::default() };
        work.apply(saga, Input::Delivery(message, News::Doubted), occasion).await?;
    }
    let mut attempt = report.response.as_ref().map(|response| response.attempt.clone());
    // An answer is true whoever heard it, so it counts even when the lease is lost.
    if let Some((answer, attempt)) = report.response.as_ref().zip(attempt.as_mut())
        && matches!(attempt.outcome, Outcome::Done | Outcome::Refused)
    {
        match take_answer(work, message, answer, reference).await? {
            Err(Problem { field: Some(_), detail, .. }) => {
                (attempt.outcome, attempt.cause) = (Outcome::Mistake, Some(detail));
            }
            _ => {
                work.set_queued(message, None);
                return Ok(());
            }
        }
    }
    let Some(row) = row else { return Ok(()) };

    let mut occasion = report.occasion(&row);
    if let Some((response, attempt)) = report.response.as_ref().zip(attempt.as_ref()) {
        // Asking again and again is not news, so the timeline leaves it out unless the answer changes things.
        let is_still_open = row.state == OutboxState::Accepted && attempt.outcome == Outcome::Accepted;
        if !is_still_open && (row.state != OutboxState::Watching || attempt.via == Via::Call) {
            enter_attempt(work, message, attempt.clone(), response)?;
        }
        occasion.cause = attempt.cause.as_deref().or(occasion.cause);
    }
    let outcome = attempt.as_ref().map(|attempt| attempt.outcome);
    let (row, news) = row.after(report.errand, outcome, report.circumstances(work.now));
    work.set_queued(message, row);
    if let Some(news) = news {
        work.apply(saga, Input::Delivery(message, news), occasion).await?;
    }
    let observations = report.response.as_ref().map_or(&[][..], |response| &response.observations);
    work.observe(saga, observations, Some(message)).await.map(drop)
}

/// The inner error is for the one who answered. It does not fail the batch.
async fn take_answer(
    work: &mut Work<'_>,
    message: MessageId,
    response: &Response,
    reference: Reference,
) -> Result<Result<()>> {
    let (saga, is_done) = (message.saga_id(), response.attempt.outcome == Outcome::Done);
    match work.loaded.sagas.get(&saga).map(|stored| results::part_to_capture(&stored.saga, message, response)) {
        Some(Ok(Some(part))) => work.apply(saga, part, Occasion::default()).await?,
        Some(Err(problem)) => return Ok(Err(problem)),
        _ => {}
    }
    // They would claim the same reference again.
    let observations = if reference == Reference::Taken { &[][..] } else { &response.observations };
    let answer = if is_done { Answer::Done(reference) } else { Answer::Refused };
    let decision = match work.decide(saga, Input::Answered(message, answer)) {
        Ok(decision) => decision,
        Err(problem) if problem.code == crate::problem::Code::NotFound => {
            return Ok(Err(Problem::not_found("message", message)));
        }
        Err(problem) => return Ok(Err(problem)),
    };
    let ignored_as = Some(decision.reception).filter(|reception| *reception != Reception::Counted);
    let is_payment = ignored_as.is_none() && decision.saga.payment(message).is_some();
    enter_attempt(work, message, Attempt { ignored_as, ..response.attempt.clone() }, response)?;
    let occasion = Occasion {
        message: Some(message),
        result: response.result.as_ref(),
        detail: response.body.as_ref(),
        attempts: work.loaded.queue.get(&message).map_or(0, |row| row.failures) + 1,
        ..Occasion::default()
    };
    work.absorb(decision, occasion).await?;
    if let Some(digits) = response.result.as_ref().filter(|_| is_payment).and_then(results::card_in) {
        work.note_card(message, digits);
    }
    work.observe(saga, observations, Some(message)).await?;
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
