//! What a state's name probably means when it is none of the common words.

use crate::saga::SagaState;
use crate::source::Kind;
use crate::source::states::{Delivery, Paying, State};
use crate::source::survey::naming::{has_any, words};
use crate::words::{flat, is_among};

/// The first list with a part of the name in it decides, so `CompensationFailed` has failed.
const SAGA_PARTS: [(SagaState, &str); 6] = [
    (SagaState::NeedsAttention, "fail error fault stuck manual timedout timeout attention broken"),
    (
        SagaState::Compensated,
        "compensated compensationcomplete rolledback cancelled canceled rejected declined refunded",
    ),
    (SagaState::Compensating, "compensat rollback rolling undo revert cancel refunding releasing abort"),
    (SagaState::Waiting, "wait pending requested hold"),
    (SagaState::Completed, "sagacomplete ordercomplete orderconfirmed orderfulfilled"),
    (SagaState::Running, "ing reserved authori charged paid submitted accepted started created"),
];

const MESSAGE_PARTS: [(Delivery, &str); 4] = [
    (Delivery::Pending, "retry wait pend queue unsent unpub unproc notsent notpub notproc progress flight received"),
    (Delivery::Dead, "fail error dead poison discard abandon exceed exhaust gaveup reject"),
    (Delivery::Cancelled, "cancel skip ignor duplicate expire"),
    (Delivery::Delivered, "sent published delivered processed complete succe acked acknowledged"),
];

const PAYMENT_PARTS: [(Paying, &str); 6] = [
    (Paying::Unknown, "error timeout timedout dispute chargeback"),
    (Paying::Failed, "fail declin reject"),
    (Paying::Cancelled, "cancel void"),
    (Paying::Pending, "wait pend request requires unpaid"),
    (Paying::Held, "authori"),
    (Paying::Succeeded, "partiallyrefunded partialrefund"),
];

pub fn meaning(kind: Kind, label: &str) -> Option<State> {
    fn find<T: Copy>(lists: &[(T, &str)], name: &str) -> Option<T> {
        lists.iter().find(|(_, parts)| has_any(name, parts)).map(|(state, _)| *state)
    }
    let name = flat(label);
    match kind {
        Kind::Orders => None,
        Kind::Sagas if is_among(&name, "confirmed shipped delivered closed") => Some(State::Saga(SagaState::Completed)),
        Kind::Sagas => find(&SAGA_PARTS, &name).map(State::Saga),
        // "Error" alone does not say that no money moved, and a prefix such as PAYMENT_ says nothing.
        Kind::Payments => find(&PAYMENT_PARTS, &name).map(State::Payment).or_else(|| match &words(label)[..] {
            [first, rest] if is_among(first, "payment charge") => State::meant_by(kind, rest),
            _ => None,
        }),
        _ => find(&MESSAGE_PARTS, &name).map(State::Message),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_read_by_its_most_telling_part_and_never_as_a_success_by_accident() {
        let rows = [
            (Kind::Sagas, "AwaitingPayment", Some("waiting")),
            (Kind::Sagas, "STOCK_COMPENSATION_FAILED", Some("needs_attention")),
            (Kind::Sagas, "releasing_stock", Some("compensating")),
            (Kind::Sagas, "RESERVING", Some("running")),
            (Kind::Sagas, "PaymentCompleted", None),
            (Kind::Outbox, "NOT_PUBLISHED", Some("pending")),
            (Kind::Outbox, "PublishedFailed", Some("dead")),
            (Kind::Outbox, "discarded", Some("dead")),
            (Kind::Payments, "PAYMENT_CAPTURED", Some("succeeded")),
            (Kind::Payments, "NOT_CAPTURED", None),
            (Kind::Payments, "gateway_error", Some("unknown")),
        ];
        for (kind, label, expected) in rows {
            assert_eq!(meaning(kind, label).as_ref().map(State::name), expected, "{label}");
        }
    }
}
