//! A request: a refund, or another decision about money, that a second person must approve.

#[cfg(feature = "db")]
pub(crate) mod store;

use crate::message::MessageId;
use crate::money::Totals;
use crate::saga::Finding;
use serde::{Deserialize, Serialize};

serial_id!(RequestId, "request");

text_enum! {
    pub enum RequestState {
        Requested,
        Withdrawn,
        Rejected,
        /// A refund is not sent yet. A decision that pays nothing ends here.
        Approved,
        /// The provider has not confirmed it.
        Sent,
        Succeeded,
        /// And is still owed.
        Failed,
        /// It failed, and the money has since gone back in another way.
        PaidOtherwise,
        WrittenOff,
    }
}

/// What is carried out on approval.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Measure {
    Refund {
        charge: MessageId,
        amount: i64,
    },
    RefundElsewhere {
        charge: MessageId,
        amount: i64,
        reference: String,
    },
    Compensate,
    Resolve {
        fulfilled: Option<bool>,
    },
    Record {
        message: MessageId,
        finding: Finding,
    },
    /// Keeps the money of a charge that the order has not earned and that no refund is under way for.
    WriteOff {
        case: crate::case::CaseId,
    },
}

/// How an order and its money stand. A request keeps it as it was at the decision.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct Evidence {
    pub verdict: String,
    pub charged: Totals,
    pub refunded: Totals,
    /// Refunds that are approved or sent, and not confirmed.
    pub in_flight: Totals,
    pub disputed: Totals,
    pub owed: Totals,
}

impl Evidence {
    pub fn figures(&self) -> [(&'static str, &Totals); 5] {
        [
            ("Charged", &self.charged),
            ("Refunded", &self.refunded),
            ("In flight", &self.in_flight),
            ("Disputed", &self.disputed),
            ("Owed", &self.owed),
        ]
    }
}

impl std::fmt::Display for Evidence {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&self.verdict)?;
        let mut figures = self.figures().into_iter().filter(|(_, sum)| !sum.is_empty());
        figures.try_for_each(|(name, sum)| write!(out, " {name}: {sum}."))
    }
}
