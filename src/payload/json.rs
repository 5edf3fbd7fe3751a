//! Opens JSON text one level at a time, and writes it. Numbers stay text, so that they keep their digits.

use serde::Deserializer;
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use std::borrow::Cow;

/// Nothing is read below this many levels, which bounds both the stack and the work.
pub const DEEPEST: usize = 48;

/// Keys, or a list's positions, each with the JSON text of its value.
type Members<'a> = Vec<(Cow<'a, str>, &'a str)>;

pub enum Node<'a> {
    Branch(Members<'a>),
    Text(Cow<'a, str>),
    Number(&'a str),
    Other,
}

impl<'a> Node<'a> {
    /// `json` is valid, with no space around it.
    pub fn open(json: &'a str) -> Self {
        match json.as_bytes().first() {
            Some(b'{' | b'[') => {
                serde_json::Deserializer::from_str(json).deserialize_any(OneLevel).map_or(Self::Other, Self::Branch)
            }
            Some(b'"') => Self::Text(unquoted(json)),
            Some(b'-' | b'0'..=b'9') => Self::Number(json),
            _ => Self::Other,
        }
    }

    /// Text that says something, or a whole number.
    pub fn into_id(self) -> Option<String> {
        match self {
            Self::Text(text) if !text.trim().is_empty() => Some(text.into_owned()),
            Self::Number(digits) if !digits.contains(['.', 'e', 'E']) => Some(digits.to_owned()),
            _ => None,
        }
    }
}

/// The document without the space around it, if it is one.
pub fn valid(text: &str) -> Option<&str> {
    serde_json::from_str::<&RawValue>(text).ok().map(RawValue::get)
}

/// A string with half of a surrogate pair cannot be unescaped, and stays as it was written.
fn unquoted(string: &str) -> Cow<'_, str> {
    let written = string.get(1..string.len() - 1).unwrap_or_default();
    let unescaped = written.contains('\\').then(|| serde_json::from_str(string).ok()).flatten();
    unescaped.map_or(Cow::Borrowed(written), Cow::Owned)
}

struct OneLevel;

impl<'a> Visitor<'a> for OneLevel {
    type Value = Members<'a>;

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("an object or a list")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut object: A) -> Result<Self::Value, A::Error> {
        let mut members = Vec::new();
        while let Some((key, value)) = object.next_entry::<&RawValue, &RawValue>()? {
            members.push((unquoted(key.get()), value.get()));
        }
        Ok(members)
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut list: A) -> Result<Self::Value, A::Error> {
        let mut members = Vec::new();
        while let Some(value) = list.next_element::<&RawValue>()? {
            members.push((members.len().to_string().into(), value.get()));
        }
        Ok(members)
    }
}

pub fn string(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// JSON has no infinities, so they become null.
pub fn float(number: f64) -> String {
    serde_json::Value::from(number).to_string()
}

/// Of values that are JSON already.
pub fn list(values: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let values: Vec<_> = values.into_iter().collect();
    format!("[{}]", values.iter().map(AsRef::as_ref).collect::<Vec<_>>().join(","))
}

/// Of values that are JSON already.
pub fn object(members: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) -> String {
    let members = members.into_iter().map(|(key, value)| format!("{}:{}", string(key.as_ref()), value.as_ref()));
    format!("{{{}}}", members.collect::<Vec<_>>().join(","))
}
