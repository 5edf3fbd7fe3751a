//! A row's times, read in the order of day and month that the whole file shows.

use super::places::{Place, Places};
use super::rows::Row;
use crate::words::flat;
use crate::{DateTime, Result};
use chrono::format::{Item, Parsed, StrftimeItems, parse_and_remainder};
use chrono::{Datelike, NaiveDate, NaiveTime, TimeDelta};
use std::ops::RangeInclusive;
use std::sync::LazyLock;

type Formats = LazyLock<Vec<Vec<Item<'static>>>>;

static YEAR_FIRST: Formats = LazyLock::new(|| formats("%Y-%m-%d|%Y/%m/%d|%Y.%m.%d|%Y%m%d"));
static DAY_FIRST: Formats = LazyLock::new(|| formats("%d/%m/%Y|%d.%m.%Y|%d-%m-%Y|%d/%m/%y|%d.%m.%y|%d-%m-%y"));
static MONTH_FIRST: Formats = LazyLock::new(|| formats("%m/%d/%Y|%m.%d.%Y|%m-%d-%Y|%m/%d/%y|%m.%d.%y|%m-%d-%y"));
static MONTH_NAMED: Formats =
    LazyLock::new(|| formats("%d %B %Y|%B %d, %Y|%B %d %Y|%d-%B-%Y|%d-%B-%y|%d %B %y|%A, %d %B %Y|%A, %B %d, %Y"));
static CLOCKS: Formats = LazyLock::new(|| formats("%I:%M:%S%.f %p|%H:%M:%S%.f|%I:%M %p|%H:%M"));
static OFFSETS: Formats = LazyLock::new(|| formats("%#z"));

/// Also what keeps `%Y` from taking the day in `31/01/27` for a year.
const YEARS: RangeInclusive<i32> = 1970..=2200;
const FURTHEST_EAST: TimeDelta = TimeDelta::hours(14);
const FURTHEST_WEST: TimeDelta = TimeDelta::hours(12);

/// A time as it is written, and the moments between which it must lie.
#[derive(Clone, Copy)]
pub struct Span {
    pub written: DateTime,
    pub earliest: DateTime,
    pub latest: DateTime,
}

#[derive(Clone, Copy)]
pub enum Time {
    Known(Span),
    /// Its day and month could be either way round.
    Ambiguous,
    Blank,
}

pub struct Times {
    chosen_day_first: Option<bool>,
    has_day_first: bool,
    has_month_first: bool,
    /// The columns whose headers say so.
    in_utc: Vec<Place>,
}

impl Times {
    pub fn new(names: &[String], places: &Places) -> Self {
        let says_utc = |index: &usize| ["utc", "gmt"].iter().any(|zone| flat(&names[*index]).ends_with(zone));
        let in_utc = (0..names.len()).filter(says_utc).map(Some).collect();
        Self { chosen_day_first: places.day_first, has_day_first: false, has_month_first: false, in_utc }
    }

    pub fn learn(&mut self, text: &str) {
        match (date(text, &DAY_FIRST), date(text, &MONTH_FIRST)) {
            (Some(_), None) => self.has_day_first = true,
            (None, Some(_)) => self.has_month_first = true,
            _ => {}
        }
    }

    pub fn time(&self, row: &Row, place: Place) -> Result<Time> {
        let text = row.text(place)?;
        if text.is_empty() {
            return Ok(Time::Blank);
        }
        let unreadable = || row.refuse(place, "is not a date. Write it like 2027-01-31 14:05, with or without a time.");
        if let Some(written) = unix_time(text) {
            return Ok(Time::Known(Span { written, earliest: written, latest: written + TimeDelta::seconds(1) }));
        }
        let (day, rest) = match date(text, &YEAR_FIRST).or_else(|| date(text, &MONTH_NAMED)) {
            Some(found) => found,
            None => match (date(text, &DAY_FIRST), date(text, &MONTH_FIRST), self.chosen_day_first) {
                (None, None, _) => return Err(unreadable()),
                (Some(found), _, Some(true)) | (_, Some(found), Some(false)) => found,
                (_, _, Some(_)) => {
                    return Err(row.refuse(place, "does not fit the chosen order of day and month. Choose the other."));
                }
                (Some(found), None, None) | (None, Some(found), None) => found,
                (Some(day_first), Some(month_first), None) => match (self.has_day_first, self.has_month_first) {
                    (true, false) => day_first,
                    (false, true) => month_first,
                    // Those who write dates with dots put the day first.
                    (false, false) if text.bytes().take(3).any(|byte| byte == b'.') => day_first,
                    _ if day_first == month_first => day_first,
                    _ => return Ok(Time::Ambiguous),
                },
            },
        };
        span(day, rest, self.in_utc.contains(&place)).map(Time::Known).ok_or_else(unreadable)
    }
}

fn formats(list: &'static str) -> Vec<Vec<Item<'static>>> {
    list.split('|').map(|format| StrftimeItems::new(format).collect()).collect()
}

/// What each format that fits the start of the text makes of it, and the text that it leaves.
fn readings<'a>(text: &'a str, formats: &'static Formats) -> impl Iterator<Item = (Parsed, &'a str)> {
    formats.iter().filter_map(move |format| {
        let mut parsed = Parsed::new();
        parse_and_remainder(&mut parsed, text, format.iter()).ok().map(|rest| (parsed, rest))
    })
}

fn date<'a>(text: &'a str, formats: &'static Formats) -> Option<(NaiveDate, &'a str)> {
    readings(text, formats).find_map(|(parsed, rest)| {
        let day = parsed.to_naive_date().ok().filter(|day| YEARS.contains(&day.year()))?;
        (!rest.starts_with(|letter: char| letter.is_ascii_digit())).then_some((day, rest))
    })
}

fn unix_time(text: &str) -> Option<DateTime> {
    let time = match text.len() {
        10 => DateTime::from_timestamp(text.parse().ok()?, 0),
        13 => DateTime::from_timestamp_millis(text.parse().ok()?),
        _ => None,
    };
    time.filter(|time| YEARS.contains(&time.year()))
}

/// `rest` is what follows the date: a time of day and a zone, or nothing.
fn span(day: NaiveDate, rest: &str, is_utc: bool) -> Option<Span> {
    let (clock, has_seconds, zone) = match rest.trim_start_matches(['T', 't', ',', ' ', '\u{a0}']) {
        "" => (NaiveTime::MIN, false, ""),
        rest => readings(rest, &CLOCKS)
            .find_map(|(parsed, zone)| Some((parsed.to_naive_time().ok()?, parsed.second().is_some(), zone.trim())))?,
    };
    let seconds_east = match zone.to_ascii_uppercase().trim_start_matches("UTC").trim_start_matches("GMT") {
        "" => (is_utc || !zone.is_empty()).then_some(0),
        // Names such as CST and IST each stand for several zones.
        name if (3..=4).contains(&name.len()) && name.ends_with('T') => None,
        offset => Some(readings(offset, &OFFSETS).find(|(_, rest)| rest.is_empty())?.0.offset()?),
    };
    let written = day.and_time(clock).and_utc() - TimeDelta::seconds(seconds_east.unwrap_or(0).into());
    // A spreadsheet writes a bare date as midnight.
    let precision = match (clock, has_seconds) {
        (NaiveTime::MIN, _) => TimeDelta::days(1),
        (_, false) => TimeDelta::minutes(1),
        (_, true) => TimeDelta::seconds(1),
    };
    Some(match seconds_east {
        Some(_) => Span { written, earliest: written, latest: written + precision },
        None => Span { written, earliest: written - FURTHEST_EAST, latest: written + precision + FURTHEST_WEST },
    })
}
