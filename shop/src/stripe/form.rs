//! A request's parameters. Reading one uses it up, so whatever remains at the end is unknown.

use std::str::FromStr;

use super::Metadata;
use super::reply::Refusal;

const MOST_METADATA_KEYS: usize = 50;
const LONGEST_METADATA_KEY: usize = 40;
const LONGEST_METADATA_VALUE: usize = 500;

pub struct Form(pub Vec<(String, String)>);

impl Form {
    pub fn text(&mut self, name: &str) -> Result<Option<String>, Refusal> {
        let value = self.0.extract_if(.., |(key, _)| key == name).last().map(|(_, value)| value);
        if value.as_deref() == Some("") {
            return Err(Refusal::invalid(&format!("{name} cannot be empty."))
                .code("parameter_invalid_empty")
                .param(name));
        }
        Ok(value)
    }

    pub fn integer<Integer: FromStr>(&mut self, name: &str) -> Result<Option<Integer>, Refusal> {
        let invalid = |text| Refusal::invalid(&format!("Invalid integer: {text}")).code("parameter_invalid_integer");
        self.text(name)?.map(|text| text.parse().map_err(|_| invalid(text).param(name))).transpose()
    }

    pub fn one_of(&mut self, name: &str, choices: &[&str]) -> Result<Option<String>, Refusal> {
        match self.text(name)? {
            Some(value) if !choices.contains(&value.as_str()) => {
                Err(Refusal::invalid(&format!("Invalid {name}: must be one of {}.", choices.join(", "))).param(name))
            }
            value => Ok(value),
        }
    }

    /// Reads `name[]` or `name[0]`, for an array in which only one value is simulated. Says whether it is there.
    pub fn lists(&mut self, name: &str, only: &str) -> Result<bool, Refusal> {
        let items = self.members(name, |index| index.bytes().all(|digit| digit.is_ascii_digit()));
        match items.iter().find(|(_, value)| value != only) {
            Some((_, other)) => Err(Refusal::invalid(&format!("Invalid {name}: {other}.")).param(name)),
            None => Ok(!items.is_empty()),
        }
    }

    pub fn metadata(&mut self) -> Result<Metadata, Refusal> {
        let members = self.members("metadata", |key| !key.is_empty() && !key.contains(['[', ']']));
        // An empty value is how a key is unset.
        let metadata: Metadata = members.into_iter().filter(|(_, value)| !value.is_empty()).collect();
        let is_too_long = |(key, value): (&String, &String)| {
            key.chars().count() > LONGEST_METADATA_KEY || value.chars().count() > LONGEST_METADATA_VALUE
        };
        if metadata.len() > MOST_METADATA_KEYS || metadata.iter().any(is_too_long) {
            let message = format!(
                "Metadata can have {MOST_METADATA_KEYS} keys of {LONGEST_METADATA_KEY} characters, \
                 with values of {LONGEST_METADATA_VALUE}."
            );
            return Err(Refusal::invalid(&message).param("metadata"));
        }
        Ok(metadata)
    }

    pub fn finish(self) -> Result<(), Refusal> {
        let Some((name, _)) = self.0.first() else { return Ok(()) };
        Err(Refusal::invalid(&format!("Received unknown parameter: {name}")).code("parameter_unknown").param(name))
    }

    /// Each `name[member]=value` whose member fits, as the member and the value.
    fn members(&mut self, name: &str, fits: impl Fn(&str) -> bool) -> Vec<(String, String)> {
        let member = |key: &str| {
            let member = key.strip_prefix(name)?.strip_prefix('[')?.strip_suffix(']')?;
            fits(member).then(|| member.to_owned())
        };
        let pairs = self.0.extract_if(.., |(key, _)| member(key).is_some());
        pairs.filter_map(|(key, value)| Some((member(&key)?, value))).collect()
    }
}

pub fn missing(name: &str) -> Refusal {
    Refusal::invalid(&format!("Missing required param: {name}.")).code("parameter_missing").param(name)
}
