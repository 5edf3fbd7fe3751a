//! Counts, spans of time and lists, as a sentence says them.

use chrono::TimeDelta;

pub fn grouped(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// "1 order", "2,000 orders".
pub fn count(number: i64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(number.unsigned_abs()), if number == 1 { "" } else { "s" })
}

/// A span in its largest fitting unit, rounded down.
pub fn span(span: TimeDelta) -> String {
    let span = span.abs();
    match span.num_seconds() {
        0 => format!("{} ms", span.num_milliseconds()),
        seconds @ 1..60 => format!("{seconds} s"),
        60..7200 => format!("{} min", span.num_minutes()),
        7200..172_800 => format!("{} h", span.num_hours()),
        _ => count(span.num_days(), "day"),
    }
}

/// How `time` stands to `now`: "just now", "4 min ago", "in 20 s".
pub fn relative(time: crate::DateTime, now: crate::DateTime) -> String {
    match (time - now).num_seconds() {
        0 => "just now".to_owned(),
        ..0 => format!("{} ago", span(time - now)),
        1.. => format!("in {}", span(time - now)),
    }
}

pub fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().map(|first| first.to_uppercase().chain(letters).collect()).unwrap_or_default()
}

/// "a", "a and b", "a, b and c".
pub fn listed(items: impl IntoIterator<Item = impl ToString>) -> String {
    let mut items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    match items.pop() {
        Some(last) if !items.is_empty() => format!("{} and {last}", items.join(", ")),
        last => last.unwrap_or_default(),
    }
}

/// At most `most` characters, with an ellipsis where some were cut.
pub fn shortened(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((cut, _)) => format!("{}…", &text[..cut]),
        None => text.to_owned(),
    }
}

/// Text from outside must not end a line or steer a terminal.
pub fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// Without case, spacing or punctuation.
pub fn letters(name: &str) -> impl Iterator<Item = char> {
    name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase)
}

/// `OrderID`, `order_id` and `Order id` are all `orderid`.
pub fn flat(name: &str) -> String {
    letters(name).collect()
}

/// Lists of words are written with spaces between them.
pub fn is_among(word: &str, list: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}
