//! Text from the config with `{name}` places in it.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

#[derive(Clone, Debug, PartialEq)]
pub struct Template(String);

impl Template {
    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    pub fn places(&self) -> impl Iterator<Item = &str> {
        self.0.split('{').skip(1).filter_map(|part| Some(place_in(part)?.0))
    }

    /// `None` if a place has no value. A value is never read as a template itself.
    pub fn fill(&self, value: impl Fn(&str) -> Option<String>) -> Option<String> {
        let mut parts = self.0.split('{');
        let start = parts.next()?.to_owned();
        parts.try_fold(start, |filled, part| match place_in(part) {
            Some((name, rest)) => Some(filled + &value(name)? + rest),
            None => Some(filled + "{" + part),
        })
    }

    /// Each value stays within its own part of the address.
    pub fn link(&self, value: impl Fn(&str) -> Option<String>) -> Option<String> {
        let is_plain = |value: &String| !matches!(value.as_str(), "." | "..");
        self.fill(|name| Some(utf8_percent_encode(&value(name).filter(is_plain)?, RESERVED).to_string()))
    }
}

/// Other braces are text, as in an address that holds JSON.
fn place_in(after_brace: &str) -> Option<(&str, &str)> {
    let is_name = |name: &str| !name.is_empty() && name.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
    after_brace.split_once('}').filter(|(name, _)| is_name(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_stay_text() {
        let template = Template::new(r#"https://admin.example/o/{order_id}?q={"id":"{order_id}"}"#);
        let link = template.link(|_| Some("#1/{order_id}&".to_owned())).unwrap();
        let id = "%231%2F%7Border_id%7D%26";
        assert_eq!(link, format!(r#"https://admin.example/o/{id}?q={{"id":"{id}"}}"#));
        assert_eq!(template.link(|_| Some("..".to_owned())), None);
        assert_eq!(template.fill(|_| None), None);
    }
}
