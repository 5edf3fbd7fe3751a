//! An amount as people and spreadsheets write it, taken apart. What an ambiguous one means is the caller's to say.

use super::{Currency, MOST_MINOR_UNITS, Money};
use crate::words;

const MINUSES: [char; 3] = ['-', '−', '–'];

/// The decimal mark. The other of the two may group thousands.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Mark {
    Dot,
    Comma,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Shape {
    /// It has neither a dot nor a comma.
    Whole,
    /// Only this decimal mark makes sense of it.
    Marked(Mark),
    /// Like `1.234`, where the mark may stand before decimals or after thousands.
    Ambiguous(Mark),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fault {
    NotAnAmount,
    OtherCurrency,
    TooManyDecimals,
    TooLarge,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Figure<'a> {
    pub is_negative: bool,
    pub shape: Shape,
    /// What stands before and after the number, less signs and spaces.
    pub units: [&'a str; 2],
    number: &'a str,
}

impl Mark {
    pub fn other(self) -> Self {
        match self {
            Self::Dot => Self::Comma,
            Self::Comma => Self::Dot,
        }
    }

    /// The digits before and after this mark, if the number is well formed with it.
    fn split(self, number: &str) -> Option<(&str, &str)> {
        let (whole, fraction) = number.split_once(if self == Self::Dot { '.' } else { ',' }).unwrap_or((number, ""));
        (are_digits(fraction) && is_well_grouped(whole)).then_some((whole, fraction))
    }
}

impl<'a> Figure<'a> {
    pub fn parse(text: &'a str) -> Result<Self, Fault> {
        let is_digit = |letter: char| letter.is_ascii_digit();
        let (first, last) = text.find(is_digit).zip(text.rfind(is_digit)).ok_or(Fault::NotAnAmount)?;
        // The dot belongs to the number in `€.50`, and to the symbol in `kr.50`.
        let before = text[..first].strip_suffix(['.', ',']).filter(|rest| !rest.ends_with(char::is_alphabetic));
        let before = before.unwrap_or(&text[..first]);
        let (number, after) = (&text[before.len()..=last], &text[last + 1..]);

        let is_negative = match (sign(before)?, sign(after)?) {
            (None | Some('+'), None) => false,
            (Some('-'), None) | (None, Some('-')) | (Some('('), Some(')')) => true,
            _ => return Err(Fault::NotAnAmount),
        };
        let shape = match (Mark::Dot.split(number), Mark::Comma.split(number)) {
            (None, None) => return Err(Fault::NotAnAmount),
            (Some(_), None) => Shape::Marked(Mark::Dot),
            (None, Some(_)) => Shape::Marked(Mark::Comma),
            (Some((_, "")), Some((_, ""))) => Shape::Whole,
            (Some((_, "")), Some(_)) => Shape::Ambiguous(Mark::Comma),
            (Some(_), Some(_)) => Shape::Ambiguous(Mark::Dot),
        };
        let units = [before, after].map(|side| side.trim_matches(|letter| is_sign(letter) || letter.is_whitespace()));
        let is_stray = |unit: &&str| !unit.is_empty() && unit.chars().all(|c| c.is_ascii_punctuation() && c != '$');
        if units.iter().any(is_stray) {
            return Err(Fault::NotAnAmount);
        }
        Ok(Self { is_negative, shape, units, number })
    }

    /// The decimal mark if the figure alone tells it, or else the mark that is in doubt.
    pub fn mark(&self, decimals: u16) -> Result<Mark, Mark> {
        match self.shape {
            Shape::Whole => Ok(Mark::Dot),
            Shape::Marked(mark) => Ok(mark),
            Shape::Ambiguous(mark) if decimals == 0 => Ok(mark.other()),
            Shape::Ambiguous(mark) => Err(mark),
        }
    }

    #[cfg(feature = "db")]
    pub fn has_fraction(&self, mark: Mark) -> bool {
        mark.split(self.number).is_some_and(|(_, fraction)| !fraction.is_empty())
    }

    pub fn check_currency(&self, currency: Currency) -> Result<(), Fault> {
        let fits = self.units.iter().all(|unit| unit.is_empty() || stands_for(unit, currency));
        if fits { Ok(()) } else { Err(Fault::OtherCurrency) }
    }

    /// Without its sign. Zeros after the currency's decimals are dropped; nothing is rounded.
    pub fn minor_units(&self, mark: Mark, decimals: u16) -> Result<i64, Fault> {
        let (whole, fraction) = mark.split(self.number).ok_or(Fault::NotAnAmount)?;
        let fraction = fraction.trim_end_matches('0');
        let padding = usize::from(decimals).checked_sub(fraction.len()).ok_or(Fault::TooManyDecimals)?;
        let digits = whole.bytes().filter(u8::is_ascii_digit).chain(fraction.bytes());
        digits.chain(std::iter::repeat_n(b'0', padding)).try_fold(0, |sum: i64, digit| {
            Some(sum * 10 + i64::from(digit - b'0')).filter(|sum| *sum <= MOST_MINOR_UNITS).ok_or(Fault::TooLarge)
        })
    }
}

impl Fault {
    pub fn explain(self, text: &str, currency: Currency) -> String {
        let (text, code) = (words::shortened(text, 40), currency.as_ref());
        let example = Money { amount: 123_450, currency }.plain();
        match (self, currency.decimals()) {
            (Self::NotAnAmount, _) => format!("“{text}” is not an amount. Write it in digits, like {example}."),
            (Self::OtherCurrency, _) => {
                format!("“{text}” is not in {code}. Give the amount in {code}, like {example}.")
            }
            (Self::TooManyDecimals, 0) => format!("“{text}” has decimals, and {code} has none. Give a whole amount."),
            (Self::TooManyDecimals, decimals) => {
                format!("“{text}” has more decimals than the {decimals} of {code}. Give the exact amount.")
            }
            (Self::TooLarge, _) => {
                format!("“{text}” is too large. Give at most {}.", Money { amount: MOST_MINOR_UNITS, currency })
            }
        }
    }
}

fn are_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Plain digits, groups of three, or Indian groups (`12,34,567`), with one sort of separator.
fn is_well_grouped(whole: &str) -> bool {
    let Some(separator) = whole.chars().find(|letter| !letter.is_ascii_digit()) else { return true };
    let fits = |width: usize| {
        let mut groups = whole.split(separator);
        groups.next().is_some_and(|first| (1..=width).contains(&first.len()) && !first.starts_with('0'))
            && groups.next_back().is_some_and(|last| last.len() == 3)
            && groups.all(|group| group.len() == width)
    };
    matches!(separator, '.' | ',' | ' ' | '\u{a0}' | '\u{2007}' | '\u{2009}' | '\u{202f}' | '\'' | '’')
        && whole.split(separator).all(are_digits)
        && (fits(3) || fits(2))
}

fn is_sign(letter: char) -> bool {
    MINUSES.contains(&letter) || matches!(letter, '+' | '(' | ')')
}

fn sign(side: &str) -> Result<Option<char>, Fault> {
    let mut signs = side.chars().filter(|letter| is_sign(*letter));
    match (signs.next(), signs.next()) {
        (sign, None) => Ok(sign.map(|sign| if MINUSES.contains(&sign) { '-' } else { sign })),
        _ => Err(Fault::NotAnAmount),
    }
}

/// The code, the symbol, or the symbol after the start of the code, as in `US$` and `A$`.
fn stands_for(unit: &str, currency: Currency) -> bool {
    let code = currency.as_ref();
    if unit.eq_ignore_ascii_case(code) {
        return true;
    }
    let [unit, symbol] = [unit, &currency.0.symbol().symbol].map(|text| text.replace('￥', "¥").to_uppercase());
    let country = unit.trim_end_matches('.').strip_suffix(symbol.trim_end_matches('.'));
    country.is_some_and(|country| code.starts_with(country))
}
