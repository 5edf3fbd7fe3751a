//! Payloads, error texts, notes and customer details leave the core only as [`Shown`], which is masked
//! unless the reader has put a reveal on the audit record.

#[cfg(feature = "db")]
mod mask;
#[cfg(feature = "db")]
mod rules;
#[cfg(feature = "db")]
mod stored;

#[cfg(feature = "db")]
pub(crate) use {mask::Names, rules::MaskingRules, rules::mask_by, stored::Personal, stored::Sight};

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct Shown(String);

impl std::fmt::Display for Shown {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&self.0)
    }
}

impl Shown {
    /// The start of it, on one line.
    pub fn excerpt(&self) -> Self {
        let words: Vec<&str> = self.0.split_whitespace().take(60).collect();
        Self(crate::words::shortened(&words.join(" "), 200))
    }
}
