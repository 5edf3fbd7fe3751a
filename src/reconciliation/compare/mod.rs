//! Compares one order's payments on our record with the provider's lines for it. It is pure.

mod findings;
mod judge;
mod pairing;
#[cfg(test)]
mod tests;

use super::{DifferenceKind, Sides, Sum};
use crate::DateTime;
use crate::message::MessageId;
use crate::money::{Currency, Money};
use crate::order::OrderId;
use crate::payment::{Observation, PaymentKind, PaymentState};
use crate::saga::SagaId;

/// A line of the provider's record. Its fields are in the order of the workbench's columns.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Theirs {
    /// In its file.
    pub number: Option<i64>,
    pub kind: PaymentKind,
    pub state: PaymentState,
    pub reference: Option<String>,
    pub alias: Option<String>,
    pub charge_reference: Option<String>,
    pub message: Option<MessageId>,
    /// Whether or not the desk knows that order.
    pub named_order: Option<String>,
    /// Below zero for the part of a charge that was not captured after all.
    pub money: Money,
    /// The running total refunded of a charge.
    pub refunded: Option<i64>,
    pub at: Option<DateTime>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Ours {
    pub id: MessageId,
    pub parent_id: Option<MessageId>,
    pub kind: PaymentKind,
    pub state: PaymentState,
    /// `None` where the provider has given none.
    pub reference: Option<String>,
    pub alias: Option<String>,
    pub money: Money,
    pub owed: i64,
    /// The provider's time for it is no earlier than this.
    pub began_at: DateTime,
    pub settled_at: Option<DateTime>,
}

/// All that either side has for one order, or the lines about one payment that has no order.
#[derive(Debug, Default)]
pub struct Group {
    pub order: Option<OrderId>,
    /// A saga that is to adopt one of the lines, and has not come to it yet.
    pub is_awaited: bool,
    pub ours: Vec<Ours>,
    pub theirs: Vec<Theirs>,
}

/// What the provider's record can be taken to say.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    pub provider: String,
    /// It comes from Stripe just now, so whatever it says can be looked up and put on our record.
    pub is_live: bool,
    /// Our payments of this stretch, in these kinds and currencies, must be in it.
    pub covered: Option<(DateTime, DateTime)>,
    /// That stretch was asked for, and not told from the lines, so a line that it lacks does not exist.
    pub is_whole: bool,
    pub kinds: Vec<PaymentKind>,
    pub has_refund_totals: bool,
    /// `None` for all.
    pub currencies: Option<Vec<Currency>>,
    /// It cannot know of what we settled after this.
    pub as_of: Option<DateTime>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    pub kind: DifferenceKind,
    pub order: Option<OrderId>,
    pub payment_id: Option<MessageId>,
    pub reference: Option<String>,
    /// A name for the payment that every layout of the provider's record has.
    pub subject: String,
    /// It is in a charge's running total of refunds.
    pub is_in_total: bool,
    /// It lies before the period, so it keeps a known difference open and makes no new one.
    pub is_old: bool,
    pub currency: Currency,
    pub amounts: Sides,
    pub title: String,
    pub began_at: Option<DateTime>,
    pub settled_at: Option<DateTime>,
}

#[derive(Debug, Default)]
pub struct Findings {
    pub differences: Vec<Difference>,
    pub mends: Vec<(SagaId, Observation)>,
    pub sums: Vec<Sum>,
}

pub fn compare(mut group: Group, scope: &Scope, findings: &mut Findings) {
    pairing::tidy(&mut group.theirs);
    let pairs = pairing::pair(&group);
    judge::Judge { group: &group, pairs: &pairs, scope, findings }.judge();
}

impl Scope {
    fn covers(&self, own: &Ours) -> bool {
        let is_within = |(from, to)| from <= own.began_at && own.settled_at.unwrap_or(own.began_at) <= to;
        self.covered.is_some_and(is_within)
            && self.kinds.contains(&own.kind)
            && self.currencies.as_ref().is_none_or(|currencies| currencies.contains(&own.money.currency))
    }

    fn could_know(&self, own: &Ours) -> bool {
        own.settled_at.zip(self.as_of).is_some_and(|(settled_at, as_of)| settled_at <= as_of)
    }
}

impl Theirs {
    fn is_paid(&self) -> bool {
        self.state == PaymentState::Succeeded
    }
}

impl Ours {
    fn is_paid(&self) -> bool {
        self.state == PaymentState::Succeeded
    }

    fn goes_by(&self, reference: &Option<String>) -> bool {
        reference.is_some() && (self.reference == *reference || self.alias == *reference)
    }
}
