//! Lists: newest first, a page at a time.

use std::cmp::Reverse;
use std::ops::RangeInclusive;

use serde_json::{Value, json};

use super::form::Form;
use super::reply::Refusal;
use super::table::{Row, Table};

const USUAL_LIMIT: usize = 10;
const LIMITS: RangeInclusive<usize> = 1..=100;

pub struct Page {
    created: RangeInclusive<i64>,
    limit: usize,
    starting_after: Option<String>,
}

impl Page {
    pub fn read(form: &mut Form) -> Result<Self, Refusal> {
        let after = form.integer("created[gt]")?.map(|time: i64| time.saturating_add(1));
        let before = form.integer("created[lt]")?.map(|time: i64| time.saturating_sub(1));
        let earliest = form.integer("created[gte]")?.into_iter().chain(after).max().unwrap_or(i64::MIN);
        let latest = form.integer("created[lte]")?.into_iter().chain(before).min().unwrap_or(i64::MAX);
        let limit = form.integer("limit")?.unwrap_or(USUAL_LIMIT);
        if !LIMITS.contains(&limit) {
            return Err(Refusal::invalid("The limit must be from 1 to 100.").param("limit"));
        }
        Ok(Self { created: earliest..=latest, limit, starting_after: form.text("starting_after")? })
    }

    pub fn of<T: Row>(
        &self,
        table: &Table<T>,
        created: impl Fn(&T) -> i64,
        is_wanted: impl Fn(&T) -> bool,
        show: impl Fn(&T) -> Value,
    ) -> Result<Value, Refusal> {
        let cursor = self.starting_after.as_ref().map(|id| table.get(id)).transpose();
        let cursor = cursor.map_err(|refusal| refusal.param("starting_after"))?;
        let is_past_cursor =
            |row: &T| cursor.as_ref().is_none_or(|cursor| (created(row), row.id()) < (created(cursor), cursor.id()));
        let mut rows: Vec<_> = table
            .iter()
            .filter(|row| self.created.contains(&created(row)) && is_wanted(row) && is_past_cursor(row))
            .collect();
        // Ids alone would not do, because the clock can be set back.
        rows.sort_by_key(|&row| Reverse((created(row), row.id())));
        let data: Vec<_> = rows.iter().take(self.limit).map(|row| show(row)).collect();
        let (url, has_more) = (format!("/v1/{}s", T::KIND), rows.len() > self.limit);
        Ok(json!({ "object": "list", "url": url, "has_more": has_more, "data": data }))
    }
}
