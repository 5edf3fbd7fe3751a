//! What every action shares: the permission, the confirmation, the timeline entry and the audit record, in
//! one transaction.

use super::{
    Request, approve, archive, bulk, compensate, discard, erase, fit, note, open_case, pause, people, record,
    request_refund, resolve_case, resolve_saga, retry, reveal, tend_alert, tend_case, tend_group, tokens,
};
use crate::access::{Caller, Verb};
use crate::audit::store::{self as audit, NewRecord};
use crate::bulk::{BulkId, BulkVerb};
use crate::case::CaseId;
use crate::dead_letter::store::StoredDeadLetter;
use crate::engine::work::{Occasion, Work};
use crate::message::{Envelope, MessageId};
use crate::order::OrderId;
use crate::personal::Personal;
use crate::problem::{Code, check_line};
use crate::saga::SagaId;
use crate::saga::rules::Input;
use crate::saga::store::StoredSaga;
use crate::timeline::Event;
use crate::timeline::store::NewEntry;
use crate::view::{Choices, Done, MOST_REASON_CHARACTERS, Offer};
use crate::{Desk, Problem, Result};
use std::collections::HashMap;

pub(super) struct Act<'a> {
    pub desk: &'a Desk,
    pub work: Work<'a>,
    pub caller: &'a Caller,
    pub request: &'a Request,
    pub is_preview: bool,
    /// Stored in place of the request's own.
    pub redacted_reason: Option<String>,
    pub is_part_of: Option<BulkId>,
    /// Locked or read already. A bulk action does that for all of a turn's items at once.
    pub letters: HashMap<MessageId, (StoredDeadLetter, Envelope)>,
    pub fates: HashMap<OrderId, fit::Fate>,
}

/// Why an action's function returned early.
pub(super) enum Stop {
    Previewed(Box<Offer>),
    Refused(Problem),
}

pub(super) type Acted<T = Done> = Result<T, Stop>;

impl From<Problem> for Stop {
    fn from(problem: Problem) -> Self {
        Self::Refused(problem)
    }
}

impl From<Stop> for Problem {
    fn from(stop: Stop) -> Self {
        match stop {
            Stop::Refused(problem) => problem,
            Stop::Previewed(_) => Self::internal("an action stopped at its offer"),
        }
    }
}

/// Where an action belongs on the timeline.
#[derive(Clone, Default)]
pub(super) struct Place {
    pub order_id: Option<OrderId>,
    pub saga_id: Option<SagaId>,
    pub message_id: Option<MessageId>,
    pub case: Option<CaseId>,
    /// The timeline of what has no order.
    pub stand_in: Option<OrderId>,
}

pub async fn preview(desk: &Desk, caller: &Caller, request: &Request) -> Result<Offer> {
    match Act::begin(desk, caller, request, true).await?.run().await {
        Err(Stop::Previewed(offer)) => Ok(*offer),
        Err(Stop::Refused(problem)) => Err(problem),
        Ok(_) => Err(Problem::internal(format!("{} made no offer", request.verb))),
    }
}

pub async fn perform(desk: &Desk, caller: &Caller, request: &Request) -> Result<Done> {
    let mut act = Act::begin(desk, caller, request, false).await?;
    if let Some(done) = act.done_before().await? {
        return Ok(done);
    }
    let done = act.run().await?;
    let record = act.record(&done)?;
    audit::append(&mut act.work.db, &[record], act.work.now).await?;
    act.work.commit().await?;
    if matches!(request.verb, Verb::PauseDestination | Verb::ResumeDestination) {
        pause::take_effect(desk).await;
    }
    desk.live.note_action();
    let order_id = done.order_id.as_ref().map(OrderId::as_ref);
    tracing::info!(order_id, actor = caller.name, action = %request.verb, target = done.id, "action");
    Ok(done)
}

impl<'a> Act<'a> {
    async fn begin(desk: &'a Desk, caller: &'a Caller, request: &'a Request, is_preview: bool) -> Result<Self> {
        caller.require(request.verb.permission())?;
        Ok(Self { is_preview, ..Self::within(desk, Work::begin(desk).await?, caller, request) })
    }

    pub fn within(desk: &'a Desk, work: Work<'a>, caller: &'a Caller, request: &'a Request) -> Self {
        let (letters, fates) = Default::default();
        Self { desk, work, caller, request, is_preview: false, redacted_reason: None, is_part_of: None, letters, fates }
    }

    pub fn record(&self, done: &Done) -> Result<NewRecord<'a>> {
        Ok(NewRecord {
            actor: &self.caller.name,
            action: self.request.verb,
            target: done.id.clone(),
            order_id: done.order_id.clone(),
            summary: done.summary.clone(),
            reason: self.reason_to_store(),
            once: self.request.once.as_deref(),
            fingerprint: self.fingerprint()?,
            needed_approval: done.needs_approval,
        })
    }

    pub async fn run(&mut self) -> Acted {
        match self.request.verb {
            Verb::RetrySaga => retry::saga(self).await,
            Verb::RetryDeadLetter => retry::dead_letter(self).await,
            Verb::Compensate => compensate::run(self).await,
            Verb::ResolveSaga => resolve_saga::run(self).await,
            Verb::RecordOutcome => record::run(self).await,
            Verb::RequestRefund | Verb::RecordRefund => request_refund::run(self).await,
            Verb::Approve | Verb::Reject | Verb::Withdraw => approve::run(self).await,
            Verb::Reconcile => Err(Problem::wrong_state("A reconciliation is started from its own page.").into()),
            Verb::Archive | Verb::Restore => archive::run(self).await,
            Verb::Discard => discard::run(self).await,
            Verb::BulkRetry => bulk::start::run(self, BulkVerb::Retry).await,
            Verb::BulkArchive => bulk::start::run(self, BulkVerb::Archive).await,
            Verb::BulkCompensate => bulk::start::run(self, BulkVerb::Compensate).await,
            Verb::PauseBulk | Verb::ResumeBulk | Verb::CancelBulk => bulk::steer::run(self).await,
            Verb::ClaimGroup | Verb::ReleaseGroup | Verb::NoteGroup => tend_group::run(self).await,
            Verb::PauseDestination | Verb::ResumeDestination => pause::run(self).await,
            Verb::Acknowledge | Verb::Snooze | Verb::Unsnooze => tend_alert::run(self).await,
            Verb::TestAlert => tend_alert::test(self).await,
            Verb::Erase => erase::run(self).await,
            Verb::OpenCase | Verb::AskOnCall => open_case::run(self).await,
            Verb::ClaimCase | Verb::ReleaseCase | Verb::LinkTicket | Verb::NoteCase => tend_case::run(self).await,
            Verb::ResolveCase => resolve_case::run(self).await,
            Verb::Note => note::run(self).await,
            Verb::Reveal => reveal::run(self).await,
            Verb::AddPerson => people::add(self).await,
            Verb::SetRoles | Verb::DisablePerson | Verb::EnablePerson => people::change(self).await,
            Verb::ResetPassword => people::reset_password(self).await,
            Verb::SetTimeZone => people::set_time_zone(self).await,
            Verb::CreateToken => tokens::create(self).await,
            Verb::RevokeToken => tokens::revoke(self).await,
            Verb::RemoveHistory => {
                Err(Problem::wrong_state("History is removed only by the config's `retention`.").into())
            }
            Verb::RestoreBackup => Err(Problem::wrong_state("A backup is restored with `sagadesk restore`.").into()),
            Verb::SetPassword => Err(Problem::wrong_state("A password is set through a one-time link.").into()),
        }
    }

    async fn done_before(&mut self) -> Result<Option<Done>> {
        let Some(once) = &self.request.once else { return Ok(None) };
        check_line("Idempotency-Key", once, 255)?;
        let Some(earlier) = audit::earlier(&mut self.work.db, &self.caller.name, once).await? else { return Ok(None) };
        if earlier.fingerprint != self.fingerprint()? {
            return Err(Problem::new(Code::KeyReused, "This Idempotency-Key was used for another action."));
        }
        let audit::Earlier { target: id, order_id, summary, needed_approval: needs_approval, .. } = earlier;
        Ok(Some(Done { id, order_id, summary, needs_approval, secret: None }))
    }

    fn fingerprint(&self) -> Result<i64> {
        let Request { verb, target, text, choices, amount, .. } = self.request;
        crate::db::to_json(&(verb, target, text, choices, amount)).map(crate::db::digest)
    }

    /// Passes only if the request is for what is on offer now.
    pub fn confirm(&self, offer: Offer) -> Acted<()> {
        if self.is_preview {
            return Err(Stop::Previewed(Box::new(offer)));
        }
        if self.request.version.zip(offer.version).is_some_and(|(seen, now)| seen != now) {
            let detail = "It has changed since you looked, so nothing was done. Look again.";
            return Err(Problem::new(Code::Changed, detail).into());
        }
        offer.refusal.map_or(Ok(()), Err)?;
        if let Some(Choices { field, takes_several, options, .. }) = offer.choices {
            let values = options.iter().map(|option| option.value.as_str()).collect::<Vec<_>>().join(", ");
            let wrong = || Problem::invalid(&field, format!("`{field}` must be one of: {values}."));
            if !takes_several && self.request.choices.len() > 1 {
                return Err(wrong().into());
            }
            for chosen in &self.request.choices {
                let option = options.iter().find(|option| option.value == *chosen).ok_or_else(wrong)?;
                option.refusal.clone().map_or(Ok(()), Err)?;
            }
        }
        Ok(self.check_reason()?)
    }

    fn check_reason(&self) -> Result<()> {
        let field = if self.request.verb.is_a_note() { "text" } else { "reason" };
        let fault = match self.reason() {
            None if self.request.verb.needs_reason() => "is required".to_owned(),
            Some(reason) if reason.chars().count() > MOST_REASON_CHARACTERS => {
                format!("may have up to {MOST_REASON_CHARACTERS} characters")
            }
            Some(reason) if reason.contains('\0') => "holds a NUL character".to_owned(),
            _ => return Ok(()),
        };
        Err(Problem::invalid(field, format!("The {field} {fault}.")))
    }

    pub fn reason(&self) -> Option<&'a str> {
        Some(self.request.reason.trim()).filter(|reason| !reason.is_empty())
    }

    fn reason_to_store(&self) -> Option<String> {
        self.redacted_reason.clone().or_else(|| self.reason().map(str::to_owned))
    }

    pub fn choice(&self) -> Option<&'a str> {
        self.request.choices.first().map(String::as_str)
    }

    pub async fn lock_saga(&mut self, id: SagaId) -> Result<StoredSaga> {
        if self.is_part_of.is_none() {
            self.work.lock(&[id]).await?;
        }
        self.work.loaded.saga(id).cloned()
    }

    /// Puts the action on its order's timeline. Call it before whatever follows from the action.
    pub fn note(&mut self, place: Place, summary: impl Into<String>) -> Done {
        let Place { order_id, saga_id, message_id, case, stand_in } = place;
        let run = self.is_part_of.map(|id| format!(", in bulk action {id}")).unwrap_or_default();
        let (action, actor, summary) = (self.request.verb, self.caller.name.clone(), summary.into() + &run);
        if let Some(order_id) = order_id.clone().or(stand_in) {
            let event = Event::Action { action, actor, summary: summary.clone(), case };
            let detail = self.reason_to_store().map(Personal::new);
            self.work.enter(NewEntry { order_id, saga_id, message_id, event, detail });
        }
        Done { id: self.request.target.clone(), order_id, summary, needs_approval: false, secret: None }
    }

    pub async fn apply(&mut self, saga: SagaId, input: Input) -> Result<()> {
        let occasion =
            Occasion { actor: Some(&self.caller.name), cause: Some("recorded as not done"), ..Occasion::default() };
        self.work.apply(saga, input, occasion).await
    }
}

impl Place {
    pub fn of_saga(stored: &StoredSaga, message_id: Option<MessageId>) -> Self {
        Self {
            order_id: Some(stored.saga.order_id.clone()),
            saga_id: Some(stored.saga.id),
            message_id,
            ..Self::default()
        }
    }

    pub fn of_message(envelope: &crate::message::Envelope) -> Self {
        Self {
            order_id: envelope.order_id.clone(),
            saga_id: envelope.saga_id,
            message_id: Some(envelope.id),
            ..Self::default()
        }
    }

    pub fn of_case(case: &crate::case::store::StoredCase) -> Self {
        let (order_id, stand_in) = (case.order_id.clone(), Some(case.timeline()));
        Self { order_id, saga_id: case.saga_id, message_id: None, case: Some(case.id), stand_in }
    }

    pub fn of_order(order: &OrderId, case: Option<CaseId>) -> Self {
        Self { order_id: Some(order.clone()), case, ..Self::default() }
    }
}
