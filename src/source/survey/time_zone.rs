//! Infers the zone of times that were stored without one.

use super::database::{Database, Facts, complaint};
use super::draft::Source;
use super::naming::{event, has_any};
use super::sample;
use super::table::Column;
use crate::DateTime;
use chrono::{NaiveDateTime, TimeDelta};
use chrono_tz::Tz;
use sqlx::Row;

/// A row this near to now was just written. It is under the least difference between two zones.
const JUST_NOW: TimeDelta = TimeDelta::minutes(7);
const FURTHEST_EAST: TimeDelta = TimeDelta::hours(14);
const ROWS: usize = 2000;
/// Events that are recorded as they happen, unlike a due time or an expiry.
const PAST_EVENTS: &str = "creat updat modif added failed sent publish processed occurred receiv insert start \
    placed order timestamp dispatched";

#[derive(Debug, PartialEq)]
pub struct Finding {
    pub zone: String,
    pub is_sure: bool,
    pub reason: String,
}

/// For a source in which some query gives a time with no zone.
pub async fn infer(database: &mut Database, facts: &Facts, source: &Source<'_>) -> sqlx::Result<Finding> {
    let (mut newest, mut is_called_utc) = (None, true);
    for query in source.queries.iter().filter(|query| query.obstacle.is_none()) {
        let table = query.tables[0];
        let is_used =
            |column: &&Column| query.sql.contains(&column.sql) && has_any(event(&column.names[0]), PAST_EVENTS);
        for column in table.columns.iter().filter(|column| column.type_name == "timestamp").filter(is_used) {
            is_called_utc &= column.names[0].contains("utc") || column.remarks.contains("utc");
            let rows = match table.can_look_up(column) {
                true => table.sql.clone(),
                false => format!("({}) recent", sample::newest(table, &column.sql, ROWS)),
            };
            match database.rows(&format!("select max({0}) from {rows} where isfinite({0})", column.sql)).await {
                Ok(rows) => newest = newest.max(rows.first().and_then(|row| row.try_get::<NaiveDateTime, _>(0).ok())),
                Err(error) => _ = complaint(error)?,
            }
        }
    }
    Ok(judge(newest, is_called_utc && newest.is_some(), &facts.zone, facts.now))
}

fn judge(newest: Option<NaiveDateTime>, is_called_utc: bool, setting: &str, now: DateTime) -> Finding {
    let finding =
        |zone: &str, is_sure, reason: &str| Finding { zone: zone.to_owned(), is_sure, reason: reason.to_owned() };
    let ahead_in = |zone: Tz| newest.map(|newest| newest - now.with_timezone(&zone).naive_local());
    let is_now_in = |zone| ahead_in(zone).is_some_and(|ahead| ahead.abs() <= JUST_NOW);
    let is_possible = |zone| ahead_in(zone).is_none_or(|ahead| ahead <= JUST_NOW);
    let set = setting.parse::<Tz>().ok().filter(|zone| !has_any(zone.name(), "UTC UCT") && zone.name() != "GMT");
    match (set, ahead_in(Tz::UTC)) {
        _ if is_called_utc => finding("UTC", true, "the columns say so"),
        (Some(zone), _) if is_now_in(zone) => {
            finding(zone.name(), true, "the database's setting and its newest row agree")
        }
        _ if is_now_in(Tz::UTC) => finding("UTC", true, "the newest row was written just now by that clock"),
        (Some(zone), _) if is_possible(zone) => finding(zone.name(), false, "it is the database's setting"),
        (_, Some(ahead)) if ahead > JUST_NOW && ahead <= FURTHEST_EAST + JUST_NOW => {
            let hours = ((ahead - JUST_NOW).num_minutes() / 60 + 1).min(FURTHEST_EAST.num_hours());
            let reason = format!("the newest row is about {hours} h ahead of UTC, and this zone has no summer time");
            // These zones' signs are the reverse of the usual.
            finding(&format!("Etc/GMT-{hours}"), false, &reason)
        }
        _ => finding("UTC", false, "nothing points to another zone, but no row is new enough to tell"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_newest_row_confirms_or_rules_out_the_setting() {
        let now: DateTime = "2026-01-10T12:00:00Z".parse().unwrap();
        let rows = [
            (59, "Europe/Berlin", "Europe/Berlin", true),
            (-1, "Europe/Berlin", "UTC", true),
            (-600, "America/New_York", "America/New_York", false),
            (-60, "America/New_York", "UTC", false),
            (538, "Etc/UTC", "Etc/GMT-9", false),
            (541, "Etc/UTC", "Etc/GMT-9", false),
            (-300, "Etc/UTC", "UTC", false),
        ];
        for (minutes_ahead, setting, zone, is_sure) in rows {
            let found = judge(Some(now.naive_utc() + TimeDelta::minutes(minutes_ahead)), false, setting, now);
            assert_eq!((found.zone.as_str(), found.is_sure), (zone, is_sure), "{minutes_ahead} {setting}");
        }
    }
}
