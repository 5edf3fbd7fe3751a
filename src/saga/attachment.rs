//! Sagas that the desk does not run: a source's own, a flow's run, and those that only guard the money of a source's charge.

use super::{Definition, Flow, Run, Saga, SagaState, Step, StepKind};
use crate::DateTime;
use crate::order::OrderId;
use serde::{Deserialize, Serialize};
use std::ops::Not;
use std::time::Duration;

const LEDGER_PREFIX: &str = "source:";
const REFUND_STUCK_AFTER: Duration = Duration::from_secs(15 * 60);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Attachment {
    Saga(Attached),
    Ledger(Ledger),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attached {
    pub source: String,
    /// Its row's key, or its run's. Empty for a flow that runs once for each order.
    pub their_id: String,
    pub stated: Stated,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub is_overdue: bool,
    /// By a person at the desk. It lasts until the source says something new.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub is_resolved: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<Run>,
}

/// Where a source last had a saga.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stated {
    pub state: SagaState,
    pub their_state: Option<String>,
    pub step: Option<String>,
    pub since: DateTime,
    pub stuck_at: Option<DateTime>,
    /// Why it can no longer be seen.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub left: Option<crate::timeline::Turn>,
}

/// Its steps are never sent. They stand for the hold and the charge, so that refunds follow the usual rules.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ledger {
    pub source: String,
    /// Of its row, unless it is known only from the provider.
    pub their_key: Option<crate::source::Key>,
    /// How much the source says has gone back in all.
    pub refunded: i64,
    /// Its row has gone from the source.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub is_unlisted: bool,
}

impl Attached {
    pub fn state(&self) -> SagaState {
        match self {
            Self { is_resolved: true, .. } => SagaState::Resolved,
            Self { is_overdue: true, .. } => SagaState::NeedsAttention,
            _ => self.stated.state,
        }
    }

    pub fn step_name(&self) -> String {
        let Stated { step, their_state, state, .. } = &self.stated;
        step.clone().or(their_state.clone()).unwrap_or_else(|| state.to_string())
    }

    /// One that is merely late may still act.
    pub fn is_active(&self) -> bool {
        !self.is_resolved && !self.stated.state.has_ended() && self.stated.state != SagaState::NeedsAttention
    }

    /// A run that a person has closed is still a cancelled one.
    pub fn is_cancelled(&self) -> bool {
        let is_undoing = matches!(self.stated.state, SagaState::Compensating | SagaState::Compensated);
        self.state() == SagaState::Compensated || self.run.is_some() && self.is_resolved && is_undoing
    }

    pub fn deadline(&self) -> Option<DateTime> {
        match &self.run {
            Some(run) => run.next_due,
            None => self.stated.stuck_at.filter(|_| self.is_active() && !self.is_overdue),
        }
    }

    /// The order that a saga is shown under until its own is known.
    pub fn stand_in(source: &str, their_id: &str) -> OrderId {
        OrderId::made_of(&format!("{source}:{their_id}"))
    }
}

impl Ledger {
    pub const HOLD: usize = 0;
    pub const CHARGE: usize = 1;

    pub fn definition(source: &str, provider: &str) -> Definition {
        let step = |name: &str, kind| Step {
            name: name.to_owned(),
            kind,
            forward_only: false,
            stuck_after: REFUND_STUCK_AFTER,
            holds_for: None,
        };
        let hold = StepKind::Hold { provider: provider.to_owned(), lasts: Duration::ZERO };
        let charge = StepKind::Charge { provider: provider.to_owned(), can_cancel: false, captures: Some(Self::HOLD) };
        Definition::new(format!("{LEDGER_PREFIX}{source}"), vec![step("hold", hold), step("charge", charge)])
    }

    pub fn source_in(saga_name: &str) -> Option<&str> {
        saga_name.strip_prefix(LEDGER_PREFIX)
    }
}

impl Saga {
    pub fn attached(&self) -> Option<&Attached> {
        if let Some(Attachment::Saga(attached)) = self.progress.attachment.as_deref() { Some(attached) } else { None }
    }

    pub fn run(&self) -> Option<(&Flow, &Run)> {
        self.definition.flow.as_ref().zip(self.attached()?.run.as_ref())
    }

    /// It is one of its order's several runs of a flow, such as one parcel's.
    pub fn is_a_part(&self) -> bool {
        self.run().is_some_and(|(flow, _)| !flow.is_chain)
            && self.attached().is_some_and(|own| !own.their_id.is_empty())
    }

    pub fn ledger(&self) -> Option<&Ledger> {
        if let Some(Attachment::Ledger(ledger)) = self.progress.attachment.as_deref() { Some(ledger) } else { None }
    }

    pub fn ledger_mut(&mut self) -> Option<&mut Ledger> {
        if let Some(Attachment::Ledger(ledger)) = self.progress.attachment.as_deref_mut() { Some(ledger) } else { None }
    }

    /// Here or in its source, and whether or not that is stuck.
    pub fn is_being_undone(&self) -> bool {
        self.is_backward() || self.attached().is_some_and(|own| own.stated.state == SagaState::Compensating)
    }

    pub fn is_run_here(&self) -> bool {
        self.progress.attachment.is_none()
    }

    pub fn names_no_order(&self) -> bool {
        self.attached().is_some_and(|own| self.order_id == Attached::stand_in(&own.source, &own.their_id))
    }
}
