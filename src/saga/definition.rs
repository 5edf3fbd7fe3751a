//! What a saga keeps from the config for as long as it lives. Addresses and pacing are not part of it.

use super::Direction;
use serde::{Deserialize, Serialize};
use std::time::Duration;

pub const MOST_STEPS: usize = 256;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Definition {
    pub name: String,
    pub steps: Vec<Step>,
    /// For one that the desk only hears of, which has no steps to send.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub flow: Option<super::Flow>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub name: String,
    pub kind: StepKind,
    pub forward_only: bool,
    pub stuck_after: Duration,
    pub holds_for: Option<Duration>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepKind {
    Call {
        has_undo: bool,
    },
    /// Takes the order's amount, from the hold of step `captures` if there is one.
    Charge {
        provider: String,
        can_cancel: bool,
        captures: Option<usize>,
    },
    Hold {
        provider: String,
        /// Unless the provider says otherwise.
        lasts: Duration,
    },
}

impl Definition {
    pub fn new(name: String, steps: Vec<Step>) -> Self {
        Self { name, steps, flow: None }
    }

    pub fn of_flow(name: String, flow: super::Flow) -> Self {
        Self { name, steps: Vec::new(), flow: Some(flow) }
    }

    pub fn moves_money(&self) -> bool {
        self.steps.iter().any(Step::moves_money)
    }

    /// The step that would adopt a payment begun elsewhere.
    pub fn first_payment(&self) -> Option<usize> {
        self.steps.iter().position(Step::moves_money)
    }

    pub fn capture_of(&self, hold: usize) -> Option<usize> {
        self.steps
            .iter()
            .position(|step| matches!(step.kind, StepKind::Charge { captures, .. } if captures == Some(hold)))
    }

    /// The name under which the config is asked for a message's address. It holds the provider, so that a
    /// refund goes where its charge went even after the step has been given another.
    pub fn route(&self, step: &Step, direction: Direction) -> String {
        let saga = &self.name;
        match step.provider() {
            Some(provider) => format!("{saga}/{provider}.{}/{}", step.operation(direction), step.name),
            None => format!("{saga}/{}/{}", step.operation(direction), step.name),
        }
    }
}

impl Step {
    pub fn provider(&self) -> Option<&str> {
        match &self.kind {
            StepKind::Call { .. } => None,
            StepKind::Charge { provider, .. } | StepKind::Hold { provider, .. } => Some(provider),
        }
    }

    pub fn moves_money(&self) -> bool {
        self.provider().is_some()
    }

    pub fn is_charge(&self) -> bool {
        matches!(self.kind, StepKind::Charge { .. })
    }

    /// The config key that holds the address.
    pub fn operation(&self, direction: Direction) -> &'static str {
        match (&self.kind, direction) {
            (StepKind::Call { .. }, Direction::Action) => "action",
            (StepKind::Call { .. }, _) => "undo",
            (StepKind::Charge { captures: Some(_), .. }, Direction::Action) => "capture",
            (_, Direction::Action) => "charge",
            (StepKind::Charge { .. }, Direction::Undo | Direction::Refund) => "refund",
            _ => "cancel",
        }
    }

    pub fn message_type(&self, direction: Direction) -> String {
        match self.operation(direction) {
            "refund" => "refund".to_owned(),
            verb @ ("undo" | "cancel") => format!("{verb} {}", self.name),
            _ => self.name.clone(),
        }
    }
}
