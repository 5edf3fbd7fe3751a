//! How a value is written, so that a spreadsheet takes numbers as numbers and text as text.

use crate::DateTime;
use crate::money::{Currency, Money};
use regex::Regex;
use std::sync::LazyLock;

pub trait Cell {
    fn cell(&self) -> String;
}

/// What a spreadsheet would run as a formula, or change: it drops leading zeros, rounds long numbers, and makes
/// numbers of `1E5` and dates of `3-4`.
#[expect(clippy::expect_used, reason = "the pattern is a constant, and the tests compile it")]
static UNSAFE: LazyLock<Regex> = LazyLock::new(|| {
    let changed = r"0[0-9]+|[0-9]{12,}|[0-9.]+[eE][+-]?[0-9]+|[0-9]{1,4}([-/.:][0-9]{1,4}){1,2}";
    Regex::new(&format!(r"^\s*[=+@＝＋－＠-]|^[\t\r]|^({changed})$")).expect("a valid pattern")
});

impl Cell for str {
    fn cell(&self) -> String {
        if UNSAFE.is_match(self) { format!("'{self}") } else { self.to_owned() }
    }
}

impl Cell for DateTime {
    fn cell(&self) -> String {
        chrono::SubsecRound::trunc_subsecs(*self, 0).naive_utc().to_string()
    }
}

impl Cell for Money {
    fn cell(&self) -> String {
        self.plain()
    }
}

impl Cell for Currency {
    fn cell(&self) -> String {
        self.as_ref().to_owned()
    }
}

impl Cell for i64 {
    fn cell(&self) -> String {
        self.to_string()
    }
}

impl<T: Cell> Cell for Option<T> {
    fn cell(&self) -> String {
        self.as_ref().map(T::cell).unwrap_or_default()
    }
}

impl Cell for String {
    fn cell(&self) -> String {
        self.as_str().cell()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text_and_numbers_stay_numbers() {
        for text in
            ["=1+1", " @SUM(A1)", "-2+3", "+1", "\tx", "00123", "4000123412341234", "12E3", "2027/01", "3-4-5", "1.10"]
        {
            assert_eq!(text.cell(), format!("'{text}"));
        }
        for text in ["1001", "A-1001", "0", "2027/01 A", "הזמנה-7", "a=b", ""] {
            assert_eq!(text.cell(), text);
        }
        assert_eq!(Money { amount: -150, currency: "EUR".parse().unwrap() }.cell(), "-1.50");
    }
}
