//! Opens and closes the cases that a saga's troubles call for.

use super::{Decision, Effect};
use crate::case::{CaseKind, Resolution};
use crate::payment::Payment;
use crate::saga::{CallState, Finding, Saga, Slot};

impl Decision {
    pub(super) fn update_cases(&mut self, before: &Saga) {
        let stalled: Vec<Slot> = self.saga.stalled().map(|(slot, _)| slot).collect();
        for slot in stalled {
            if self.saga.case_kind(slot).is_some() {
                self.edit(slot, |call| call.has_case = true);
            }
        }
        let (were_open, are_open) = (standing_cases(before), standing_cases(&self.saga));
        for &(slot, kind) in were_open.iter().filter(|case| !are_open.contains(case)) {
            let resolution = self.resolution(before, slot, kind);
            self.effects.push(Effect::CloseCase { step: slot.step, kind, resolution });
        }
        for &(slot, kind) in are_open.iter().filter(|case| !were_open.contains(case)) {
            self.open_case(slot, kind);
        }
    }

    fn resolution(&self, before: &Saga, slot: Slot, kind: CaseKind) -> Resolution {
        let Some(call) = self.saga.call(slot) else { return Resolution::Overtaken };
        match kind {
            _ if !slot.is_refund() && self.saga.progress.course != before.progress.course => Resolution::Overtaken,
            CaseKind::OverRefunded | CaseKind::HoldExpiring => Resolution::Gone,
            CaseKind::RefundFailed if call.state == CallState::Waived && !call.by_hand => Resolution::Gone,
            CaseKind::ChargeUnknown if !call.state.is_open() => self.settled_as,
            _ if call.state.is_complete() => self.settled_as,
            _ => Resolution::Overtaken,
        }
    }

    pub(super) fn open_case(&mut self, slot: Slot, kind: CaseKind) {
        let name = &self.saga.step(slot).name;
        let money = self.saga.payment(self.saga.message_id(slot)).map(|payment| payment.money.to_string());
        let money = money.unwrap_or_default();
        let has_failed = self.saga.call(slot).is_some_and(|call| call.state == CallState::Refused);
        let title = match kind {
            CaseKind::UndoFailed => format!("“{name}” could not be undone"),
            CaseKind::RefundFailed if has_failed => format!("The refund of {money} failed and is still owed"),
            CaseKind::RefundFailed => format!("The refund of {money} is not confirmed"),
            CaseKind::RefusedPastNoReturn => format!("“{name}” was refused past the point of no return"),
            CaseKind::ChargeUnknown => format!("It is not known whether {money} was charged for a cancelled order"),
            CaseKind::HoldKeepsLapsing => format!("“{name}” keeps lapsing before the next step can be sent"),
            CaseKind::HoldExpiring => format!("The hold of {money} is running out before its capture"),
            CaseKind::OverRefunded => format!("More has gone back to the customer than the {money} charged"),
            CaseKind::Conflict
            | CaseKind::Difference
            | CaseKind::Reported
            | CaseKind::Question
            | CaseKind::Stranded => {
                format!("An answer to “{}” conflicts with the record", self.saga.message_type(slot))
            }
        };
        self.effects.push(Effect::OpenCase { step: slot.step, kind, title });
    }
}

/// A person may close the case about an excess, so it is not among those that hold a saga up.
fn standing_cases(saga: &Saga) -> Vec<(Slot, CaseKind)> {
    let excess = |charge: &Payment| Slot::and_round_of(charge.id).filter(|_| saga.kept(charge) < 0);
    let mut cases = saga.cases();
    cases.extend(saga.paid_charges().filter_map(excess).map(|(slot, _)| (slot, CaseKind::OverRefunded)));
    cases
}

impl From<Finding> for Resolution {
    fn from(finding: Finding) -> Self {
        match finding {
            Finding::Done => Self::Done,
            Finding::NotDone => Self::NotDone,
            Finding::NotNeeded => Self::NotNeeded,
        }
    }
}
