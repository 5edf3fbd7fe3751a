//! An action before it is confirmed, and after.

use crate::Problem;
use crate::access::Verb;
use crate::order::OrderId;
use serde::{Deserialize, Serialize};

pub const MOST_REASON_CHARACTERS: usize = 2000;

/// What an action would do now, or why it cannot be done.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct Offer {
    pub action: Verb,
    /// The id of what it acts on.
    pub target: String,
    pub label: String,
    pub version: Option<i64>,
    pub effects: Vec<String>,
    pub refusal: Option<Problem>,
    /// What the person should know before going on.
    pub warnings: Vec<String>,
    /// An amount that has to be given before the rest can be stated.
    pub amount: Option<AmountField>,
    /// A line of text that the action needs, such as a name.
    pub text: Option<TextField>,
    pub choices: Option<Choices>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct AmountField {
    /// What was typed or, at first, the most that it can be.
    pub value: String,
    pub hint: String,
    pub is_understood: bool,
    pub problem: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct TextField {
    pub label: String,
    pub value: String,
    pub is_required: bool,
    pub suggestions: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct Choices {
    /// The request's field for it.
    pub field: String,
    pub question: String,
    pub takes_several: bool,
    pub options: Vec<Choice>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct Choice {
    pub value: String,
    pub label: String,
    pub is_chosen: bool,
    pub effects: Vec<String>,
    pub refusal: Option<Problem>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct Done {
    /// Of what was acted on or made.
    pub id: String,
    pub order_id: Option<OrderId>,
    pub summary: String,
    /// Nothing is done yet, and `id` is that of the request that waits for a second person.
    pub needs_approval: bool,
    /// A new token, or the path of a one-time link. It is given only this once.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret: Option<String>,
}
