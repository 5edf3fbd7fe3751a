//! Hides personal data and leaves every other byte as it was, so that numbers keep their digits.

use regex::{Captures, Regex};
use std::sync::LazyLock;

const HIDDEN: &str = "•••";

#[expect(clippy::expect_used, reason = "the patterns are constants, and the tests compile them")]
fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a valid pattern")
}

static PERSONAL_FIELD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i-u)e-?mail|phone|mobile|addr|street|city|post_?code|postal|zip|name$|recipient|birth|line_?[12]|",
        r"^(customer|ip|pan|ssn|tel|card|billing|ship_?to)$|card_?(number|no|holder)|cvc|cvv|iban|payment_?method|",
        r"password|secret|token|authorization|api_?key",
    ))
});

static PERSONAL_TEXT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r#"(?<email>[^\s@"'<>(),;:=\\]+@[^\s@"'<>(),;:\\]+\.[A-Za-z]{2,})"#,
        r"|(?<card>(?-u:\b)[2-6](?:[ -]?[0-9]){12,18}(?-u:\b))",
        r"|\+[0-9](?:[ ().-]{0,2}[0-9]){7,14}|\(?(?-u:\b)[0-9]{3}\)?[ .-][0-9]{3}[ .-][0-9]{4}(?-u:\b)",
        r"|(?i-u:bearer) [A-Za-z0-9._~+/=-]{8,}|(?-u:\b)(?:[sr]k_live|[sr]k_test|whsec|sgd)_[A-Za-z0-9+/=_-]{8,}",
    ))
});

pub fn is_safe_in_an_item(field: &str) -> bool {
    let field = field.replace('_', "").to_lowercase();
    matches!(field.as_str(), "name" | "productname" | "itemname") || !PERSONAL_FIELD.is_match(&field)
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

/// JSON is masked by field name too. The scan needs no well-formed document, since a reply may have been cut,
/// and an error may quote one among other words.
pub fn document(document: &str) -> String {
    let is_json = document
        .trim_start_matches(|letter: char| letter.is_whitespace() || letter == '\u{feff}')
        .starts_with(['{', '[']);
    let between_strings = if is_json { between_strings } else { prose };
    let mut masked = String::with_capacity(document.len());
    let mut rest = document;
    while let Some(quote) = rest.find('"') {
        masked.push_str(&between_strings(&rest[..quote]));
        let (string, after) = rest[quote..].split_at(string_length(&rest[quote..]));
        masked.push_str(&string_contents(string));
        rest = after;
        if let Some(value) = after.trim_start().strip_prefix(':').map(str::trim_start)
            && PERSONAL_FIELD.is_match(string.trim_matches('"'))
        {
            masked.push_str(&format!("{}\"{HIDDEN}\"", &after[..after.len() - value.len()]));
            rest = &value[value_length(value)..];
        }
    }
    masked + &between_strings(rest)
}

/// JSON's numbers stay whole. Anything with other letters in it is a log line that began with a bracket.
fn between_strings(text: &str) -> String {
    let is_json = text.chars().all(|letter| letter.is_ascii_digit() || "{}[]:,.+-Etruefalsn \t\r\n".contains(letter));
    if is_json { text.to_owned() } else { prose(text) }
}

/// A string may hold a whole document, escaped.
fn string_contents(string: &str) -> String {
    if string.contains("\\\"")
        && let Ok(inner) = serde_json::from_str::<String>(string)
        && let masked = document(&inner)
        && masked != inner
    {
        return serde_json::Value::String(masked).to_string();
    }
    prose(string)
}

fn prose(text: &str) -> String {
    let hide = |found: &Captures| match (found.name("email"), found.name("card")) {
        (Some(address), _) => email(address.as_str()),
        (_, Some(digits)) if !passes_luhn(digits.as_str()) => digits.as_str().to_owned(),
        _ => HIDDEN.to_owned(),
    };
    PERSONAL_TEXT.replace_all(text, hide).into_owned()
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
mod tests {
    use super::*;

    #[test]
    fn personal_data_is_hidden_and_nothing_else_changes() {
        let cases = [
            (r#"{"email": "a@b.example", "sku":"MUG"}"#, r#"{"email": "•••", "sku":"MUG"}"#),
            (r#"{"address":{"a":["}"],"b":1} ,"n":1.10}"#, r#"{"address":"•••" ,"n":1.10}"#),
            (
                r#"{"id":18446744073709551617,"n":4242424242424242}"#,
                r#"{"id":18446744073709551617,"n":4242424242424242}"#,
            ),
            (r#"{"note":"card 4242 4242 4242 4242"}"#, r#"{"note":"card •••"}"#),
            (r#"{"body":"{\"phone\":\"555\"}"}"#, r#"{"body":"{\"phone\":\"•••\"}"}"#),
            (r#"{"ok":1,"fullName":"cut in the mid"#, r#"{"ok":1,"fullName":"•••""#),
            (r#"Bad request: {"name":"Someone"}"#, r#"Bad request: {"name":"•••"}"#),
            (r#"{"error":"bad: [{\"city\":\"X\"}]"}"#, r#"{"error":"bad: [{\"city\":\"•••\"}]"}"#),
            ("\u{feff}{\"zip\":12345}", "\u{feff}{\"zip\":\"•••\"}"),
            ("[error] no user mail@example.com", "[error] no user m•••@example.com"),
            ("call +44 20 7946 0958 or 415-555-0100", "call ••• or •••"),
            ("got Bearer abc.def-12345 for order 4242424242424241", "got ••• for order 4242424242424241"),
            ("at 2027-01-04T20:28:46+01:00", "at 2027-01-04T20:28:46+01:00"),
        ];
        for (text, expected) in cases {
            assert_eq!(document(text), expected);
        }
    }

    #[test]
    fn like_errors_have_one_cause() {
        let cases = [
            ("carrier answered 503 for order A-1001", "carrier answered 503 for order …"),
            (
                "RuntimeException: no stock of 'Blue mug' in /srv/Job.php:31 Stack trace: #0",
                "RuntimeException: no stock of …",
            ),
            ("user m•••@example.com isn't known (Some Name)", "user … isn't known …"),
            ("timed out after 30000 ms", "timed out after … ms"),
        ];
        for (error, cause) in cases {
            assert_eq!(particulars(error), cause);
        }
    }

    proptest::proptest! {
        #[test]
        fn an_email_never_survives(before in r#"[{}\[\]":,\\ é1]{0,12}"#, after in r#"[{}\[\]":,\\ é1]{0,12}"#) {
            let masked = document(&format!("{before} someone@example.com {after}"));
            assert!(!masked.contains("someone"), "{masked}");
        }
    }
}
