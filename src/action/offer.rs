//! Building offers.

use crate::Result;
use crate::access::{Caller, Verb};
use crate::view::{Choice, Choices, Offer, TextField};

impl Offer {
    pub(super) fn new(
        action: Verb,
        target: impl ToString,
        label: impl Into<String>,
        effects: Result<Vec<String>>,
    ) -> Self {
        let (refusal, effects) = (effects.clone().err(), effects.unwrap_or_default());
        Self {
            action,
            target: target.to_string(),
            label: label.into(),
            version: None,
            effects,
            refusal,
            warnings: Vec::new(),
            amount: None,
            text: None,
            choices: None,
        }
    }

    pub(super) fn at(self, version: i64) -> Self {
        Self { version: Some(version), ..self }
    }

    pub(super) fn with_text(self, label: &str, value: &str, is_required: bool) -> Self {
        let text = TextField { label: label.to_owned(), value: value.to_owned(), is_required, suggestions: Vec::new() };
        Self { text: Some(text), ..self }
    }

    /// An offer none of whose options is open is refused for the first one's reason.
    pub(super) fn with_choices(self, field: &str, question: &str, options: Vec<Choice>) -> Self {
        let refusals: Option<Vec<_>> = options.iter().map(|option| option.refusal.clone()).collect();
        let refusal = self.refusal.or(refusals.and_then(|refusals| refusals.into_iter().next()));
        let choices = Choices { field: field.to_owned(), question: question.to_owned(), takes_several: false, options };
        Self { refusal, choices: Some(choices), ..self }
    }

    /// As this caller sees it.
    pub(crate) fn to(self, caller: &Caller) -> Self {
        Self { refusal: self.refusal.or(caller.require(self.action.permission()).err()), ..self }
    }
}

impl Choice {
    pub(super) fn new(value: impl ToString, label: impl Into<String>, effects: Result<Vec<String>>) -> Self {
        let (refusal, effects) = (effects.clone().err(), effects.unwrap_or_default());
        Self { value: value.to_string(), label: label.into(), is_chosen: false, effects, refusal }
    }
}

pub(super) fn effects<const N: usize>(sentences: [&str; N]) -> Result<Vec<String>> {
    Ok(sentences.map(str::to_owned).to_vec())
}
