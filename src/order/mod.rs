//! An order: what a customer asks about.

#[cfg(feature = "db")]
pub(crate) mod erasure;
#[cfg(feature = "db")]
pub(crate) mod mirrored;
#[cfg(feature = "db")]
pub(crate) mod store;

use crate::problem::{Problem, check_line};
use serde::{Deserialize, Serialize};

const MOST_ID_BYTES: usize = 200;

/// The company's own text: up to 200 bytes, with no control characters.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
#[serde(try_from = "String")]
pub struct OrderId(String);

stored_as_text!(OrderId);

impl OrderId {
    /// Names the timeline of a case that has no order. No order's id can hold this control character.
    pub fn standing_in_for(case: crate::case::CaseId) -> Self {
        Self(format!("\u{1}case {case}"))
    }

    /// The same for a group of dead letters.
    pub fn standing_in_for_group(group: &str) -> Self {
        Self(format!("\u{1}group {group}"))
    }

    /// The same for a source's message that has no order yet.
    pub fn standing_in_for_message(message: crate::message::MessageId) -> Self {
        Self(format!("\u{1}message {message}"))
    }

    /// One system writes a UUID in capitals, and the next does not.
    pub fn from_source(text: &str) -> Result<Self, Problem> {
        let text = text.trim();
        if text.len() == 36 && uuid::Uuid::try_parse(text).is_ok() { text.to_lowercase().parse() } else { text.parse() }
    }

    /// As much of a text as an id can hold.
    pub fn made_of(text: &str) -> Self {
        let text = crate::words::one_line(text);
        Self(text[..text.floor_char_boundary(MOST_ID_BYTES)].to_owned())
    }

    /// Stands for the order in live updates. A collision costs one needless refresh.
    pub fn hint(&self) -> u32 {
        self.0.bytes().fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
    }
}

/// Text as people paste it, reduced to the form in which ids are compared. Chat tools and right-to-left
/// documents wrap ids in marks that cannot be seen.
pub fn fold(text: &str) -> String {
    let visible: String = text.chars().filter(|letter| !is_invisible(*letter)).collect();
    let words: Vec<&str> = visible.trim().trim_start_matches('#').split_whitespace().collect();
    words.join(" ").to_lowercase()
}

/// Of an order's state in its source's own words.
pub fn reads_as_cancelled(their_state: &str) -> bool {
    let state = their_state.to_lowercase();
    ["cancel", "refunded", "void"].iter().any(|word| state.contains(word)) && !state.contains("partial")
}

fn is_invisible(letter: char) -> bool {
    matches!(letter, '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}')
}

impl TryFrom<String> for OrderId {
    type Error = Problem;

    fn try_from(id: String) -> Result<Self, Problem> {
        check_line("order_id", &id, MOST_ID_BYTES).map(|()| Self(id))
    }
}

impl std::str::FromStr for OrderId {
    type Err = Problem;

    fn from_str(id: &str) -> Result<Self, Problem> {
        id.to_owned().try_into()
    }
}

impl AsRef<str> for OrderId {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

impl std::fmt::Display for OrderId {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&self.0)
    }
}
