//! What support can send to the customer. It states what the record holds, and promises no date and no outcome.

use crate::config::Sentence;
use crate::money::Totals;
use crate::order::OrderId;
use crate::saga::{Course, Saga, SagaState};
use crate::standing::balance::Sums;
use crate::template::Template;
use std::collections::BTreeMap;

/// What the sagas and payments alone do not show.
pub struct Doubts {
    /// A source has failed messages for the order.
    pub is_held_up: bool,
    pub is_cancelled_in_its_source: bool,
    /// A source that tells of it is not up to date.
    pub is_outdated: bool,
    /// A case says that the record of its money may be wrong.
    pub is_money_contested: bool,
}

pub fn text(order: &OrderId, sagas: &[&Saga], doubts: &Doubts, reworded: &BTreeMap<Sentence, Template>) -> String {
    let standing = standing(sagas, doubts);
    let sentences = [(standing, Totals::default())].into_iter().chain(money(sagas, standing, doubts));
    let worded = sentences.filter_map(|(sentence, amount)| {
        let template = reworded.get(&sentence).cloned().unwrap_or_else(|| Template::new(sentence.usual()));
        template.fill(|place| Some(if place == "amount" { amount.to_string() } else { order.to_string() }))
    });
    Vec::from_iter(worded.filter(|sentence| !sentence.is_empty())).join(" ")
}

/// Its sagas must agree.
fn standing(sagas: &[&Saga], doubts: &Doubts) -> Sentence {
    // As when a second card is tried.
    let was_tried_again = |saga: &Saga| {
        saga.state() == SagaState::Compensated
            && !saga.is_a_part()
            && sagas.iter().any(|later| later.definition.name == saga.definition.name && later.id > saga.id)
    };
    let each = sagas.iter().filter(|saga| saga.ledger().is_none() && !was_tried_again(saga)).map(|saga| {
        let state = saga.attached().map_or(saga.state(), |own| {
            if own.is_resolved && !own.is_cancelled() { own.state() } else { own.stated.state }
        });
        match (saga.progress.course, state) {
            // What cannot be undone, such as a parcel, may still reach them.
            (Course::Backward { .. }, _) | (_, SagaState::Compensating | SagaState::Compensated)
                if saga.has_lasting_step() || saga.is_a_part() =>
            {
                Sentence::Unclear
            }
            (Course::Backward { .. }, _) | (_, SagaState::Compensating | SagaState::Compensated) => Sentence::Cancelled,
            (Course::Resolved { fulfilled: true }, _) | (_, SagaState::Completed) => Sentence::Complete,
            (_, SagaState::Resolved) => Sentence::Unclear,
            _ if saga.state() == SagaState::NeedsAttention => Sentence::Delayed,
            _ => Sentence::InProgress,
        }
    });
    let each = Vec::from_iter(each);
    match each.iter().copied().max() {
        _ if doubts.is_outdated => Sentence::Unclear,
        Some(Sentence::InProgress | Sentence::Delayed) if is_refunded_in_full(sagas) => Sentence::Unclear,
        Some(Sentence::Cancelled) if each.iter().any(|own| *own != Sentence::Cancelled) => Sentence::Unclear,
        Some(worst) if doubts.is_cancelled_in_its_source && worst != Sentence::Cancelled => Sentence::Unclear,
        Some(Sentence::Complete) if doubts.is_held_up => Sentence::Unclear,
        Some(Sentence::InProgress) if doubts.is_held_up => Sentence::Delayed,
        worst => worst.unwrap_or(Sentence::Unclear),
    }
}

fn is_refunded_in_full(sagas: &[&Saga]) -> bool {
    let Sums { captured, refunded, .. } = Sums::of(sagas);
    !captured.is_empty() && captured == refunded
}

fn money(sagas: &[&Saga], standing: Sentence, doubts: &Doubts) -> Vec<(Sentence, Totals)> {
    let sums = Sums::of(sagas);
    if !sums.has_evidence() || doubts.is_outdated || doubts.is_money_contested {
        return vec![(Sentence::PaymentUnclear, Totals::default())];
    }
    let both = |one: &Totals, other: &Totals| one.sums().iter().chain(other.sums()).copied().collect();
    let refund = if sums.refund_unknown.is_empty() { Sentence::RefundOwed } else { Sentence::RefundUnclear };
    let mut parts = vec![
        (Sentence::Charged, sums.captured.clone()),
        (Sentence::ChargeUnclear, sums.charge_unknown.clone()),
        (Sentence::Held, both(&sums.held, &sums.hold_unknown)),
        (Sentence::Refunded, sums.refunded.clone()),
        (refund, sums.owed.clone()),
        (Sentence::Disputed, both(&sums.disputed, &sums.charged_back)),
    ];
    // A hold whose capture is in doubt may have become the charge.
    parts.retain(|(sentence, amount)| {
        !amount.is_empty() && (*sentence != Sentence::Held || sums.charge_unknown.is_empty())
    });
    if sums.captured.is_empty() && sums.charge_unknown.is_empty() {
        let is_over = matches!(standing, Sentence::Complete | Sentence::Cancelled);
        parts.insert(0, (if is_over { Sentence::NotCharged } else { Sentence::NotChargedYet }, Totals::default()));
    }
    parts
}
