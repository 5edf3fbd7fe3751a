//! Whether a retry still fits its order, which may have been cancelled or refunded since the message failed.

use super::act::{Act, Acted};
use crate::db::Connection;
use crate::message::{Envelope, MessageId};
use crate::money::Totals;
use crate::order::OrderId;
use crate::payment::{self, Origin, Payment, PaymentKind, PaymentState};
use crate::saga::Direction;
use crate::saga::store::StoredSaga;
use crate::view::{Choice, Choices, Offer};
use crate::{DateTime, Problem, Result};
use std::collections::HashMap;

/// In the names of a source's messages.
const UNDOING: [&str; 9] = ["cancel", "undo", "release", "compensat", "void", "revers", "reject", "fail", "rollback"];
const ANYWAY: &str = "anyway";

/// What has become of an order.
#[derive(Default)]
pub struct Fate {
    their_state: Option<String>,
    /// The names of its sagas that have turned back, and when they did.
    cancellations: Vec<(String, DateTime)>,
    payments: Vec<Payment>,
    has_request_waiting: bool,
}

/// What a retry would send.
pub enum Retried<'a> {
    /// One of a saga's stalled messages, or all of them.
    Saga(&'a StoredSaga, Option<MessageId>),
    SourceMessage(&'a Envelope),
}

pub async fn fates(db: &mut Connection, orders: &[&OrderId]) -> Result<HashMap<OrderId, Fate>> {
    let mut fates = HashMap::<_, Fate>::from_iter(orders.iter().map(|order| ((*order).clone(), Fate::default())));
    let query = sqlx::query!(
        r#"select asked as "order_id!: OrderId", (select their_state from sagadesk.orders where id = asked),
                  exists (select from sagadesk.requests where order_id = asked and state || '' = 'requested') as "is_asked!",
                  name as "name?", state_since as "since?"
           from unnest($1::text[]) asked left join lateral (
               select * from sagadesk.sagas where order_id = asked and not is_ledger
                 and (state in ('compensating', 'compensated') or progress #> '{course,backward}' is not null
                      or progress #>> '{course,resolved,fulfilled}' = 'false') offset 0) turned on true"#,
        orders as _,
    );
    for row in query.fetch_all(&mut *db).await? {
        let fate = fates.entry(row.order_id).or_default();
        (fate.their_state, fate.has_request_waiting) = (row.their_state, row.is_asked);
        fate.cancellations.extend(row.name.zip(row.since));
    }
    for payment in payment::store::of_orders(db, orders).await? {
        fates.entry(payment.order_id.clone()).or_default().payments.push(payment);
    }
    Ok(fates)
}

fn has_any(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| text.to_lowercase().contains(word))
}

fn is_paid(payment: &Payment, kind: PaymentKind) -> bool {
    payment.kind == kind && payment.state == PaymentState::Succeeded
}

/// A source's pending refund may be the very message that has failed, so only the desk's own count while under way.
fn is_refunded(payment: &Payment) -> bool {
    is_paid(payment, PaymentKind::Refund)
        || payment.kind == PaymentKind::Refund && payment.origin == Origin::Desk && payment.state.is_open()
}

impl Fate {
    fn misfit(&self, retried: &Retried) -> Option<String> {
        // A broker's message may be much older than it says, so whatever has become of its order counts.
        let made_at =
            |message: &Envelope| if message.is_from_a_broker() { DateTime::UNIX_EPOCH } else { message.created_at };
        match retried {
            Retried::SourceMessage(message) if has_any(&message.message_type, &["refund"]) => {
                self.refunded(1, |refund| refund.origin != Origin::Observed || refund.created_at >= made_at(message))
            }
            Retried::SourceMessage(message) if has_any(&message.message_type, &UNDOING) => self.refunded_by_the_desk(),
            Retried::SourceMessage(message) => {
                self.refunded_by_the_desk().or_else(|| self.cancelled(None, made_at(message)))
            }
            // Undoing it is what a cancelled order needs.
            Retried::Saga(StoredSaga { saga, .. }, _) if saga.attached().is_some() && saga.is_being_undone() => {
                self.refunded_by_the_desk()
            }
            Retried::Saga(StoredSaga { saga, started_at, .. }, _) if saga.attached().is_some() => {
                self.refunded_by_the_desk().or_else(|| self.cancelled(Some(&saga.definition.name), *started_at))
            }
            Retried::Saga(StoredSaga { saga, started_at, .. }, only) => {
                let mut slots = saga.stalled().map(|(slot, _)| slot);
                slots.find_map(|slot| match saga.payment(saga.message_id(slot)) {
                    _ if only.is_some_and(|only| only != saga.message_id(slot)) => None,
                    _ if slot.direction == Direction::Action => {
                        self.cancelled(Some(&saga.definition.name), *started_at)
                    }
                    // The rules count money that went back in other ways against a failed refund, and not against
                    // one whose outcome is open.
                    Some(own) if own.kind == PaymentKind::Refund && own.state.is_open() => self
                        .refunded(own.money.amount, |other| {
                            other.origin != Origin::Desk && other.created_at >= own.created_at
                        }),
                    _ => None,
                })
            }
        }
    }

    /// A saga of the same name is another try at the order, and does not speak for this one.
    fn cancelled(&self, own_name: Option<&str>, since: DateTime) -> Option<String> {
        let charged: Totals =
            self.payments.iter().filter(|own| is_paid(own, PaymentKind::Charge)).map(|own| own.money).collect();
        let returns = self.payments.iter().filter(|own| is_refunded(own) || is_paid(own, PaymentKind::Dispute));
        let back: Totals = returns.clone().map(|own| own.money).collect();
        let is_all_back = charged.sums().iter().all(|sum| back.of(sum.currency) >= sum.amount)
            && returns.clone().any(|own| own.created_at >= since);
        let turned = self.cancellations.iter().find(|(name, at)| Some(name.as_str()) != own_name && *at >= since);
        match (turned, self.their_state.as_deref().filter(|state| crate::order::reads_as_cancelled(state))) {
            (Some((name, _)), _) => Some(format!("The order has been cancelled since, by its “{name}” saga.")),
            (_, Some(state)) => Some(format!("The order is “{state}” in its source.")),
            _ if is_all_back => Some("The order has been refunded in full since.".to_owned()),
            _ => self.has_request_waiting.then(|| "A request for the order waits for an approver.".to_owned()),
        }
    }

    /// Where the refunds that count come to `at_least` minor units.
    fn refunded(&self, at_least: i64, counts: impl Fn(&Payment) -> bool) -> Option<String> {
        let sum: Totals =
            self.payments.iter().filter(|own| is_refunded(own) && counts(own)).map(|own| own.money).collect();
        let is_enough = sum.sums().iter().any(|part| part.amount >= at_least);
        is_enough.then(|| format!("{sum} has been refunded for this order since, and a retry may refund it again."))
    }

    /// A source's own code does not know of it.
    fn refunded_by_the_desk(&self) -> Option<String> {
        let sum = desk_refunds(&self.payments);
        (!sum.is_empty())
            .then(|| format!("The desk has refunded {sum} for this order. A retry may ship it, or refund it again."))
    }
}

/// Made or under way.
pub fn desk_refunds(payments: &[Payment]) -> Totals {
    let refunds = payments.iter().filter(|own| own.kind == PaymentKind::Refund && own.origin != Origin::Observed);
    refunds.filter(|refund| refund.state.may_have_moved_money()).map(|refund| refund.money).collect()
}

impl Act<'_> {
    /// One person looking at one order may know better. A bulk action never does.
    pub(super) async fn confirm_retry(&mut self, mut offer: Offer, retried: Retried<'_>) -> Acted<()> {
        let order = match retried {
            Retried::Saga(stored, _) => Some(&stored.saga.order_id),
            Retried::SourceMessage(envelope) => envelope.order_id.as_ref(),
        };
        if let Some(order) = order.filter(|order| !self.fates.contains_key(order)) {
            self.fates.extend(fates(&mut self.work.db, &[order]).await?);
        }
        let Some(why) = order.and_then(|order| self.fates.get(order)?.misfit(&retried)) else {
            return self.confirm(offer);
        };
        let options = vec![Choice::new(ANYWAY, "Retry it anyway", Ok(Vec::new()))];
        offer.choices = Some(Choices {
            field: ANYWAY.to_owned(),
            question: "It no longer fits".to_owned(),
            takes_several: true,
            options,
        });
        offer.warnings.push(why.clone());
        self.confirm(offer)?;
        match (self.choice(), self.is_part_of) {
            (Some(_), _) => Ok(()),
            (None, Some(_)) => Err(Problem::wrong_state(why).into()),
            (None, None) => {
                Err(Problem::wrong_state(format!("{why} Nothing was sent. To send it, choose “anyway”.")).into())
            }
        }
    }
}
