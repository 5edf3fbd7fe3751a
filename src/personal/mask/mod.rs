//! Hides personal data and leaves every other byte as it was, so that numbers keep their digits.

use super::rules::{BARE_VALUE, FIELD_IN_TEXT, MaskingRules, PERSONAL_TEXT, in_force, pattern};
use crate::{Problem, Result};
use regex::{Captures, Regex};
use std::sync::LazyLock;

const HIDDEN: &str = "•••";
/// Deeper than any document that was meant.
const MOST_DEPTH: usize = 64;

pub fn is_safe_in_an_item(field: &str) -> bool {
    let (rules, path) = (in_force(), ["items", field]);
    let is_its_name = matches!(field.replace('_', "").to_lowercase().as_str(), "name" | "productname" | "itemname");
    !if is_its_name { rules.name(&path) } else { rules.hide(&path) }
}

/// What one customer is called, word by word.
pub struct Names(Option<Regex>);

impl Names {
    pub fn new(names: &[String]) -> Result<Self> {
        let words = names.iter().flat_map(|name| name.split_whitespace()).map(|word| word.trim_matches([',', '.']));
        let words = Vec::from_iter(words.filter(|word| word.chars().count() > 1).map(regex::escape));
        let any = (!words.is_empty())
            .then(|| Regex::new(&format!(r"(?i)\b{{start-half}}(?:{})\b{{end-half}}", words.join("|"))));
        any.transpose().map(Self).map_err(Problem::internal)
    }

    /// Masks it for good.
    pub fn redact(&self, text: &str) -> String {
        document(&self.0.as_ref().map_or(text.into(), |names| names.replace_all(text, HIDDEN)))
    }
}

static PARTICULAR: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#""[^"]*"?|(?-u:\B)'[^']*'|“[^”]*”|[{(\[].*|[^\s:,]*[0-9@•][^\s:,]*"#));

/// Leaves out whatever is quoted or bracketed, and every word with a digit in it but an HTTP status.
pub fn particulars(error: &str) -> String {
    let ends = [" Stack trace", " in /", " at /", "; nested", " ---> "].iter().filter_map(|start| error.find(start));
    let is_status = |word: &str| word.parse().is_ok_and(|status: u16| matches!(status, 400..=429 | 500..=504));
    let hide = |found: &Captures| if is_status(&found[0]) { found[0].to_owned() } else { "…".to_owned() };
    let general = PARTICULAR.replace_all(&error[..ends.min().unwrap_or(error.len())], hide);
    crate::words::shortened(general.trim_start_matches(['…', ' ', ':']).trim_end_matches([' ', ':', '.']), 100)
}

pub fn name(name: &str) -> String {
    name.chars().take(1).chain(HIDDEN.chars()).collect()
}

pub fn email(address: &str) -> String {
    address.rsplit_once('@').map_or_else(|| name(address), |(mailbox, domain)| format!("{}@{domain}", name(mailbox)))
}

pub fn document(document: &str) -> String {
    in_force().mask(document)
}

impl MaskingRules {
    /// JSON is masked by field too. The scan needs no well-formed document, since a reply may have been cut, and an
    /// error may quote one among other words.
    fn mask(&self, document: &str) -> String {
        let is_json = document
            .trim_start_matches(|letter: char| letter.is_whitespace() || letter == '\u{feff}')
            .starts_with(['{', '[']);
        let between_strings = |text| if is_json && is_bare_json(text) { text.to_owned() } else { self.prose(text) };
        let (mut masked, mut rest) = (String::with_capacity(document.len()), document);
        // For each open object or array, the key that is being read in it.
        let mut keys: Vec<Option<&str>> = Vec::new();
        while let Some(quote) = rest.find('"') {
            for bracket in rest[..quote].bytes() {
                match bracket {
                    b'{' | b'[' => keys.push(None),
                    b'}' | b']' => drop(keys.pop()),
                    _ => {}
                }
            }
            masked.push_str(&between_strings(&rest[..quote]));
            let (string, after) = rest[quote..].split_at(string_length(&rest[quote..]));
            let field = (!is_json).then(|| FIELD_IN_TEXT.captures_iter(&rest[..=quote]).last()).flatten();
            let key = field.filter(|own| own.get_match().end() > quote).and_then(|own| own.name("key"));
            match key.is_some_and(|key| self.hide(&[key.as_str()])) {
                true => masked.push_str(&format!("\"{HIDDEN}\"")),
                false => masked.push_str(&self.string_contents(string)),
            }
            rest = after;
            let Some(value) = after.trim_start().strip_prefix(':').map(str::trim_start) else { continue };
            keys.pop();
            keys.push(Some(string.trim_matches('"')));
            let path = Vec::from_iter(keys[keys.len().saturating_sub(MOST_DEPTH)..].iter().flatten().copied());
            if self.hide(&path) && !(string == "\"name\"" && names_an_error(&value[..value_length(value)])) {
                masked.push_str(&format!("{}\"{HIDDEN}\"", &after[..after.len() - value.len()]));
                rest = &value[value_length(value)..];
            }
        }
        masked + &between_strings(rest)
    }

    /// A string may hold a whole document, escaped.
    fn string_contents(&self, string: &str) -> String {
        if string.contains('\\')
            && let Ok(inner) = serde_json::from_str::<String>(string)
        {
            let masked = self.mask(&inner);
            return if masked == inner { string.to_owned() } else { serde_json::Value::String(masked).to_string() };
        }
        self.prose(string)
    }

    fn fields_in(&self, text: &str) -> String {
        let (mut masked, mut rest) = (String::new(), text);
        while let Some(found) = FIELD_IN_TEXT.captures(rest) {
            let part = |name| found.name(name).map(|part| part.as_str());
            let (before, value) = rest.split_at(found.get_match().end());
            let is_hidden = part("tag").or(part("key")).is_some_and(|field| self.hide(&[field]));
            let length = match (part("tag"), part("quote")) {
                _ if !is_hidden => 0,
                (Some(tag), _) => {
                    value.find(&format!("{tag}>")).and_then(|end| value[..end].rfind('<')).unwrap_or(value.len())
                }
                (_, Some(quote)) => value.find(quote).unwrap_or(value.len()),
                _ => BARE_VALUE.find(value).map_or(0, |bare| bare.len()),
            };
            masked.extend([before, if length > 0 { HIDDEN } else { "" }]);
            rest = &value[length..];
        }
        masked + rest
    }

    fn prose(&self, text: &str) -> String {
        let hide = |found: &Captures| {
            let part = |name| found.name(name).map(|part| part.as_str());
            match (part("email"), part("card")) {
                (Some(address), _) => email(address),
                (_, Some(digits)) if !starts_with_a_card(digits) => digits.to_owned(),
                _ if part("harmless").is_some() => found[0].to_owned(),
                _ => {
                    let label = ["label", "code", "header", "place", "login"].into_iter().find_map(part);
                    format!("{}{HIDDEN}{}", label.unwrap_or_default(), part("host").unwrap_or_default())
                }
            }
        };
        let masked = PERSONAL_TEXT.replace_all(&self.fields_in(text), hide).into_owned();
        self.patterns.iter().fold(masked, |text, own| own.replace_all(&text, HIDDEN).into_owned())
    }
}

fn names_an_error(value: &str) -> bool {
    !value.contains(' ') && (value.ends_with("Error\"") || value.ends_with("Exception\""))
}

/// JSON's numbers stay whole. Anything with other letters in it is a log line that began with a bracket.
fn is_bare_json(text: &str) -> bool {
    text.chars().all(|letter| letter.is_ascii_digit() || "{}[]:,.+-Etruefalsn \t\r\n".contains(letter))
}

/// Its expiry or security code may follow it.
fn starts_with_a_card(digits: &str) -> bool {
    let starts = digits.match_indices([' ', '-']).map(|(end, _)| &digits[..end]).chain([digits]);
    starts.filter(|start| start.bytes().filter(u8::is_ascii_digit).count() >= 13).any(passes_luhn)
}

fn passes_luhn(number: &str) -> bool {
    let digits = number.chars().rev().filter_map(|digit| digit.to_digit(10)).enumerate();
    let weighted = digits.map(|(place, digit)| if place % 2 == 0 { digit } else { digit * 2 % 10 + digit / 5 });
    weighted.sum::<u32>() % 10 == 0
}

/// Of the string whose opening quote starts `text`.
fn string_length(text: &str) -> usize {
    let mut bytes = text.bytes().enumerate().skip(1);
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'"' => return at + 1,
            b'\\' => drop(bytes.next()),
            _ => {}
        }
    }
    text.len()
}

fn value_length(text: &str) -> usize {
    let (mut at, mut depth) = (0, 0_usize);
    while let Some(byte) = text.as_bytes().get(at) {
        match byte {
            b'"' => at += string_length(&text[at..]) - 1,
            b'{' | b'[' => depth += 1,
            b'}' | b']' | b',' if depth == 0 => break,
            b'}' | b']' => depth -= 1,
            _ => {}
        }
        at += 1;
    }
    text[..at].trim_end().len()
}

#[cfg(test)]
mod tests;
