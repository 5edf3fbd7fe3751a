//! Times as other programs write them: with a zone or without, or as a count since 1970.

use crate::DateTime;
use chrono::{Datelike, NaiveDate, NaiveDateTime, TimeDelta};
use chrono_tz::Tz;

/// Seconds reach this in the year 5138, and milliseconds passed it in 1973.
const LONGEST_SECONDS: f64 = 1e11;

/// `None` also for the likes of 0, `infinity` and the year 1, which stand for no time at all.
pub fn parse(text: &str, zone: Tz) -> Option<DateTime> {
    let text = text.trim();
    let time = match text.parse::<f64>() {
        Ok(count) => DateTime::from_timestamp_millis((count * 1000.0 / per_second(count)).round() as i64),
        Err(_) => zoned(text).or_else(|| local(text, zone)),
    };
    time.filter(|time| (1971..9000).contains(&time.year()))
}

/// The unit of a count since 1970, told from its size.
pub fn per_second(count: f64) -> f64 {
    [1.0, 1e3, 1e6].into_iter().find(|unit| count / unit < LONGEST_SECONDS).unwrap_or(1e9)
}

fn zoned(text: &str) -> Option<DateTime> {
    // Java adds the zone's name in brackets, and Go and Ruby end in UTC.
    let bare = text.split('[').next().unwrap_or(text).to_uppercase().replace("+0000 UTC", "Z").replace(" UTC", "Z");
    let formats = ["%F %T%.f%#z", "%FT%T%.f%#z", "%F %T%.f %#z", "%FT%R%#z", "%Y%m%dT%H%M%S%#z"];
    let time = formats.iter().find_map(|format| chrono::DateTime::parse_from_str(&bare, format).ok());
    time.or_else(|| chrono::DateTime::parse_from_rfc2822(text).ok()).map(|time| time.to_utc())
}

fn local(text: &str, zone: Tz) -> Option<DateTime> {
    let time = ["%F %T%.f", "%FT%T%.f"].iter().find_map(|format| NaiveDateTime::parse_from_str(text, format).ok());
    let time = time.or_else(|| text.parse::<NaiveDate>().ok().map(NaiveDateTime::from))?;
    // In the hour that the clocks skip, the writer's had not been put forward yet.
    let skipped = || Some((time - TimeDelta::hours(1)).and_local_timezone(zone).earliest()? + TimeDelta::hours(1));
    time.and_local_timezone(zone).earliest().or_else(skipped).map(|time| time.to_utc())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_gives_the_same_moment() {
        let spellings = [
            "2027-01-04 09:00:00+00",
            "2027-01-04 14:30:00+05:30",
            "2027-01-04T09:00:00.000Z",
            "2027-01-04t09:00z",
            "2027-01-04 09:00:00 UTC",
            "2027-01-04 09:00:00 +0000 UTC",
            "2027-01-04T10:00:00+01:00[Europe/Berlin]",
            "20270104T090000Z",
            "Mon, 04 Jan 2027 09:00:00 GMT",
            "2027-01-04 10:00:00",
            "2027-01-04T10:00:00.000000",
            "1799053200",
            "1799053200.0",
            "1799053200000",
            "1799053200000000",
            "1799053200000000000",
            "1.7990532e+09",
        ];
        for text in spellings {
            assert_eq!(parse(text, chrono_tz::Europe::Berlin), "2027-01-04T09:00:00Z".parse().ok(), "{text}");
        }
    }

    #[test]
    fn a_placeholder_is_no_time() {
        for text in ["0", "-1", "infinity", "-infinity", "NaN", "0001-01-01 00:00:00", "9999-12-31 23:59:59", "soon"] {
            assert_eq!(parse(text, chrono_tz::UTC), None, "{text}");
        }
    }

    #[test]
    fn a_skipped_hour_is_still_a_time() {
        assert_eq!(parse("2026-03-29 02:30:00", chrono_tz::Europe::Berlin), "2026-03-29T01:30:00Z".parse().ok());
    }
}
