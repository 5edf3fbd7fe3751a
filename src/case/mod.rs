//! A case: a stranded side effect, or a decision that needs a person.

#[cfg(feature = "db")]
pub(crate) mod store;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(sqlx::Type, utoipa::ToSchema), sqlx(transparent), schema(value_type = String))]
#[serde(try_from = "String", into = "String")]
pub struct CaseId(i64);

text_enum! {
    pub enum CaseKind {
        UndoFailed,
        RefundFailed,
        RefusedPastNoReturn,
        ChargeUnknown,
        HoldKeepsLapsing,
        /// A service's answer contradicts the record.
        Conflict,
        /// A person or a service opened it.
        Reported,
    }
}

text_enum! {
    pub enum Resolution {
        /// A person found that it happened, or did it by hand.
        Done,
        /// A person found that it did not happen.
        NotDone,
        NotNeeded,
        /// A retry or a late answer settled it.
        Mended,
        /// The saga took another course.
        Overtaken,
    }
}

text_enum! {
    pub enum CaseState {
        Open,
        Resolved,
    }
}

impl Resolution {
    pub fn phrase(self) -> &'static str {
        match self {
            Self::Done => "done",
            Self::NotDone => "did not happen",
            Self::NotNeeded => "not needed",
            Self::Mended => "the service answered",
            Self::Overtaken => "the saga took another course",
        }
    }
}

impl std::fmt::Display for CaseId {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.0.fmt(out)
    }
}

impl std::str::FromStr for CaseId {
    type Err = crate::Problem;

    fn from_str(id: &str) -> crate::Result<Self> {
        id.parse().map(Self).map_err(|_| crate::Problem::not_found("case", id))
    }
}

impl TryFrom<String> for CaseId {
    type Error = crate::Problem;

    fn try_from(id: String) -> crate::Result<Self> {
        id.parse()
    }
}

impl From<CaseId> for String {
    fn from(id: CaseId) -> Self {
        id.to_string()
    }
}
