//! Turns a filter's text into checked values.

use super::{Filter, Page};
use crate::order::OrderId;
use crate::problem::check_line;
use crate::time::Zone;
use crate::{DateTime, Problem, Result};
use chrono::{Datelike, NaiveDate};
use std::{fmt::Display, str::FromStr};

const DEFAULT_LIMIT: usize = 50;
const MOST_LIMIT: usize = 500;

pub fn text<'a>(field: &str, value: &'a Option<String>) -> Result<Option<&'a str>> {
    let value = value.as_deref().filter(|value| !value.is_empty());
    value.map(|value| check_line(field, value, 1000).map(|()| value)).transpose()
}

pub fn one_of<T: Copy + Display>(field: &str, value: &Option<String>, all: &[T]) -> Result<Option<T>> {
    let Some(value) = text(field, value)? else { return Ok(None) };
    let found = all.iter().find(|choice| choice.to_string().eq_ignore_ascii_case(value.trim()));
    found.map(|choice| Some(*choice)).ok_or_else(|| {
        let choices: Vec<_> = all.iter().map(T::to_string).collect();
        Problem::invalid(field, format!("`{field}` is “{value}”, and must be one of: {}.", choices.join(", ")))
    })
}

impl Filter {
    pub(crate) fn limit(&self) -> Result<usize> {
        let Some(limit) = text("limit", &self.limit)? else { return Ok(DEFAULT_LIMIT) };
        let limit = limit.parse().ok().filter(|limit| (1..=MOST_LIMIT).contains(limit));
        limit.ok_or_else(|| Problem::invalid("limit", format!("`limit` must be a number from 1 to {MOST_LIMIT}.")))
    }

    /// One more than the limit, which tells whether a next page exists.
    pub(crate) fn rows(&self) -> Result<i64> {
        Ok(self.limit()? as i64 + 1)
    }

    pub(crate) fn after<C: FromStr>(&self) -> Result<Option<C>> {
        let not_ours = |_| Problem::invalid("after", "`after` must be the `next` of an earlier page of this list.");
        text("after", &self.after)?.map(|cursor| cursor.parse().map_err(not_ours)).transpose()
    }

    pub(crate) fn order_id(&self) -> Result<Option<OrderId>> {
        text("order_id", &self.order_id)?.map(str::parse).transpose()
    }

    /// For lists that show what is open unless told otherwise.
    pub(crate) fn state_or<T: Copy + Display>(&self, usual: T, all: &[T]) -> Result<Option<T>> {
        match self.state.as_deref() {
            Some("all") => Ok(None),
            _ => Ok(one_of("state", &self.state, all)?.or(Some(usual))),
        }
    }

    pub(crate) fn period(&self, zone: &Zone) -> Result<(Option<DateTime>, Option<DateTime>)> {
        let bound = |field: &str, value, day_of: fn(NaiveDate) -> Option<NaiveDate>| {
            let Some(value) = text(field, value)? else { return Ok(None) };
            let day = || zone.start_of(day_of(value.parse().ok()?)?);
            let time = value.parse::<DateTime>().ok().or_else(day).filter(is_plausible);
            let detail = || format!("`{field}` must be a day such as 2027-01-31, or an RFC 3339 time.");
            time.map(Some).ok_or_else(|| Problem::invalid(field, detail()))
        };
        Ok((bound("from", &self.from, Some)?, bound("to", &self.to, |day| day.succ_opt())?))
    }

    /// For a list that is short enough to read whole. The cursor is a position in it.
    pub fn page_of_all<T>(&self, items: Vec<T>) -> Result<Page<T>> {
        let rest = items.into_iter().enumerate().skip(self.after::<u32>()?.unwrap_or(0) as usize);
        Ok(self.page(rest.collect(), |(place, _)| place + 1)?.map(|(_, item)| item))
    }

    pub(crate) fn page<T, C: Display>(&self, mut items: Vec<T>, cursor: impl Fn(&T) -> C) -> Result<Page<T>> {
        let has_more = items.len() > self.limit()?;
        items.truncate(self.limit()?);
        let next = items.last().filter(|_| has_more).map(|last| cursor(last).to_string());
        Ok(Page { items, next })
    }
}

pub fn is_plausible(time: &DateTime) -> bool {
    (1970..=9999).contains(&time.year())
}

impl<T> Page<T> {
    pub(crate) fn map<U>(self, convert: impl FnMut(T) -> U) -> Page<U> {
        Page { items: self.items.into_iter().map(convert).collect(), next: self.next }
    }
}

/// The cursor of a list in order of time, with an id to break ties.
pub struct TimeAnd<Id>(pub DateTime, pub Id);

impl<Id: Display> Display for TimeAnd<Id> {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        use base64::prelude::*;
        write!(out, "{}.{}", self.0.timestamp_micros(), BASE64_URL_SAFE_NO_PAD.encode(self.1.to_string()))
    }
}

impl<Id: FromStr> FromStr for TimeAnd<Id> {
    type Err = ();

    fn from_str(cursor: &str) -> Result<Self, ()> {
        use base64::prelude::*;
        let read = || {
            let (micros, id) = cursor.split_once('.')?;
            let time = DateTime::from_timestamp_micros(micros.parse().ok()?).filter(is_plausible)?;
            let id = String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(id).ok()?).ok()?;
            Some(Self(time, id.parse().ok()?))
        };
        read().ok_or(())
    }
}
