//! What sources have unfinished for some orders, and what that means for a verdict or a refund.

use super::sources;
use crate::db::Connection;
use crate::dead_letter::DeadLetterState;
use crate::money::Totals;
use crate::order::OrderId;
use crate::payment::{Origin, PaymentKind, PaymentState};
use crate::saga::{Attached, Saga, SagaState};
use crate::source::Kind;
use crate::source::rows::{self, UNPLACED, Unfinished};
use crate::source::states::Delivery;
use crate::timeline::Turn;
use crate::view::{SourceState, SourceView, StepView};
use crate::words::{self, capitalised};
use crate::{DateTime, Desk, Problem, Result};

#[derive(Default)]
pub struct Attachments {
    rows: Vec<Unfinished>,
    sources: Vec<SourceView>,
}

impl Attachments {
    pub async fn read(desk: &Desk, db: &mut Connection, orders: &[OrderId]) -> Result<Self> {
        let sources = sources::all(desk, db).await?;
        let has_none = sources.is_empty() && desk.config.load().brokers.is_empty();
        let rows = if has_none { Vec::new() } else { rows::unfinished(db, orders).await? };
        Ok(Self { rows, sources })
    }

    /// How many of the order's rows pass the test, and in which sources.
    fn count(&self, order: &OrderId, test: impl Fn(&Unfinished) -> bool) -> Option<(i64, String)> {
        let rows = Vec::from_iter(self.rows.iter().filter(|row| row.order_id == *order && test(row)));
        let mut sources = Vec::from_iter(rows.iter().map(|row| &row.source));
        sources.dedup();
        (!rows.is_empty()).then(|| (rows.iter().map(|row| row.rows).sum(), words::listed(sources)))
    }

    fn letters(&self, order: &OrderId, state: DeadLetterState) -> Option<(i64, String)> {
        self.count(order, |row| row.dead_letter == Some(state))
    }

    fn waiting(&self, order: &OrderId) -> Option<(i64, String)> {
        let is_waiting = |row: &Unfinished| row.kind == Kind::Outbox && row.state == Delivery::Pending.as_ref();
        self.count(order, |row| is_waiting(row) && row.dead_letter != Some(DeadLetterState::Retrying))
    }

    pub fn has_dead_letters(&self, order: &OrderId) -> bool {
        self.letters(order, DeadLetterState::Open).is_some()
    }

    pub fn are_live(&self) -> bool {
        self.sources.iter().all(|source| source.state == SourceState::Live)
    }

    pub fn watch(&self, kind: Kind) -> bool {
        self.sources.iter().any(|source| sources::covers(&source.queries, kind))
    }

    /// Worst first.
    pub fn sentences(&self, order: &OrderId) -> Vec<String> {
        let say = |counted: Option<(i64, String)>, one: &str, several: &str| {
            counted.map(|(rows, sources)| match rows {
                1 => format!("A {one} in {sources}."),
                _ => format!("{} {several} in {sources}.", words::grouped(rows.unsigned_abs())),
            })
        };
        let sentences = [
            say(
                self.count(order, |row| row.state == UNPLACED),
                "row for it cannot be read",
                "rows for it cannot be read",
            ),
            say(self.letters(order, DeadLetterState::Open), "message for it has failed", "messages for it have failed"),
            say(
                self.letters(order, DeadLetterState::Retrying),
                "message is being retried",
                "messages are being retried",
            ),
            say(self.waiting(order), "message for it is waiting", "messages for it are waiting"),
        ];
        sentences.into_iter().flatten().collect()
    }

    /// The ceiling cannot see a refund that a source's own code is about to make, nor one that it has not read.
    pub fn holdup(&self, payer: &Saga, sagas: &[&Saga]) -> Result<()> {
        let (order, mut attached) = (&payer.order_id, sagas.iter().filter_map(|saga| saga.attached()));
        let could_hide_a_refund = |source: &&SourceView| {
            let is_involved = !payer.is_run_here() || attached.clone().any(|own| own.source == source.id);
            let mut telling = source.queries.iter().filter(|query| matches!(query.kind, Kind::Sagas | Kind::Payments));
            is_involved && telling.any(|query| query.state != SourceState::Live)
        };
        let unread = self.sources.iter().find(could_hide_a_refund).and_then(|source| source.warning.clone());
        let why = if let Some(active) = attached.find(|own| own.is_active()) {
            format!(
                "A saga for this order is still active in {}, and may make a refund of its own. \
                 It must end, fail or be resolved first.",
                active.source
            )
        } else if let Some((_, sources)) = self.count(order, |row| row.is_asked && row.kind == Kind::Sagas) {
            format!(
                "A saga for this order is being retried or undone in {sources}, and may make a refund. Wait for its outcome."
            )
        } else if let Some((_, sources)) = self.letters(order, DeadLetterState::Retrying) {
            format!(
                "A message for this order is being retried in {sources}, and may lead to a refund. Wait for its outcome."
            )
        } else if let Some((_, sources)) = self.count(order, |row| row.state == UNPLACED) {
            format!("A row for this order in {sources} cannot be read, so what has been refunded is not known.")
        } else if let Some(ledger) = payer.ledger().filter(|ledger| ledger.is_unlisted) {
            format!("This charge is gone from {}, so what has been refunded of it is not known.", ledger.source)
        } else if let Some(warning) = unread {
            format!("{warning} It may hold a refund that the desk has not seen.")
        } else {
            return Ok(());
        };
        Err(Problem::wrong_state(why))
    }

    pub fn warning(&self, order: &OrderId) -> Option<String> {
        let (_, sources) = self.waiting(order)?;
        Some(format!("A message for this order is waiting in {sources}. See on its timeline that it is not a refund."))
    }
}

/// Where a source's books suggest that the customer is out of pocket. The desk does not know their rules, so it
/// does not call that owed.
pub fn money_left_behind(sagas: &[&Saga]) -> Option<String> {
    let kept: Totals = sagas
        .iter()
        .filter(|saga| saga.ledger().is_some())
        .flat_map(|saga| saga.paid_charges().map(|charge| charge.money.with_amount(saga.room(charge).max(0))))
        .collect();
    let ledgers = sagas.iter().filter_map(|saga| Some((*saga, saga.ledger()?)));
    let failure = ledgers.filter(|(saga, _)| saga.stalled().next().is_none()).find_map(|(saga, ledger)| {
        let last =
            saga.payments.iter().filter(|own| own.kind == PaymentKind::Refund).max_by_key(|own| own.created_at)?;
        (last.state == PaymentState::Failed && last.origin == Origin::Observed)
            .then(|| format!("A refund of {} has failed in {}.", last.money, ledger.source))
    });
    let mut ends = sagas.iter().filter_map(|saga| saga.attached()).peekable();
    let is_cancelled = ends.peek().is_some() && ends.all(Attached::is_cancelled);
    failure.or(is_cancelled.then(|| format!("Nothing shows that {kept} went back."))).filter(|_| !kept.is_empty())
}

/// After "The order".
pub fn standing(saga: &Attached) -> String {
    let at = saga
        .stated
        .step
        .as_ref()
        .or(saga.stated.their_state.as_ref())
        .map(|at| format!(" at “{at}”"))
        .unwrap_or_default();
    match saga.stated.state {
        _ if saga.is_resolved => "was closed by hand".to_owned(),
        _ if saga.stated.left == Some(Turn::Unwatched) => format!("is no longer watched in {}", saga.source),
        SagaState::Resolved if saga.stated.left.is_some() => {
            format!("has left {}, which does not say how it ended", saga.source)
        }
        SagaState::Resolved => {
            format!("has ended{}", at.replacen(" at ", " as ", usize::from(saga.stated.step.is_none())))
        }
        SagaState::Completed => "is complete".to_owned(),
        SagaState::Compensated => "was cancelled".to_owned(),
        SagaState::NeedsAttention => format!("has failed{}", saga.stated.step.as_ref().map_or("", |_| &at)),
        SagaState::Compensating if saga.is_overdue => "was cancelled, and undoing it is stuck".to_owned(),
        SagaState::Compensating => "was cancelled and is being undone".to_owned(),
        _ if saga.is_overdue => format!("is stuck{at}"),
        SagaState::Waiting => format!("is waiting{at}"),
        SagaState::Running => "is in progress".to_owned(),
    }
}

pub fn explanation(saga: &Saga, own: &Attached, now: DateTime) -> Vec<String> {
    let Attached { source, stated, .. } = own;
    let state = stated.their_state.as_ref().map(|state| format!(" as “{state}”")).unwrap_or_default();
    let sentences = [
        saga.names_no_order().then(|| "Its saga names no order, so it is shown under its own key.".to_owned()),
        Some(match stated.left {
            Some(Turn::Unwatched) => format!("Its saga was last seen{state}."),
            Some(_) => format!("Its saga was last seen{state}, and is gone from {source}."),
            None => {
                format!("{} has had its saga{state} for {}.", capitalised(source), words::span(now - stated.since))
            }
        }),
        stated
            .stuck_at
            .filter(|_| own.is_overdue && !own.is_resolved)
            .map(|at| format!("That should take at most {}.", words::span(at - stated.since))),
        (own.state() == SagaState::NeedsAttention).then(|| super::explanation::ON_CALL.to_owned()),
    ];
    sentences.into_iter().flatten().collect()
}

/// A source shows only the step that its saga stands at.
pub fn step(saga: &Attached) -> StepView {
    let (Attached { source, stated, .. }, state) = (saga, saga.state());
    let status = match (&stated.step, &stated.their_state) {
        _ if stated.left.is_some() => format!("As last seen in {source}"),
        (Some(_), Some(their_state)) => format!("{their_state} in {source}"),
        _ => format!("In {source}"),
    };
    StepView { name: saga.step_name(), status, tone: state.tone(), message_id: None }
}
