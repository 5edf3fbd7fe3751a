//! Moments, and the zone in which a person reads them.

#[cfg(feature = "db")]
pub(crate) mod spellings;

use chrono::{NaiveDateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};

pub type DateTime = chrono::DateTime<Utc>;

/// A time zone reduced to its recent changes of offset, so that the browser needs no zone database.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Zone {
    pub name: String,
    /// From each Unix time on, the seconds east of UTC. Oldest first.
    offsets: Vec<(i64, i32)>,
}

impl Zone {
    pub fn utc() -> Self {
        Self { name: "UTC".to_owned(), offsets: Vec::new() }
    }

    pub fn local(&self, time: DateTime) -> NaiveDateTime {
        let in_force = self.offsets.iter().rfind(|(from, _)| *from <= time.timestamp()).or(self.offsets.first());
        time.naive_utc() + TimeDelta::seconds(in_force.map_or(0, |(_, offset)| (*offset).into()))
    }
}

#[cfg(feature = "db")]
impl Zone {
    const WEEK_SECONDS: i64 = 7 * 24 * 3600;
    const WEEKS_BACK: i64 = 10 * 53;
    const WEEKS_AHEAD: i64 = 53;

    pub fn names() -> impl Iterator<Item = &'static str> {
        chrono_tz::TZ_VARIANTS.iter().map(|zone| zone.name())
    }

    pub fn named(name: &str, now: DateTime) -> Option<Self> {
        use chrono::Offset;
        let zone: chrono_tz::Tz = name.parse().ok()?;
        let offset_at = |second: i64| {
            DateTime::from_timestamp(second, 0)
                .map_or(0, |time| time.with_timezone(&zone).offset().fix().local_minus_utc())
        };
        let first = now.timestamp() - Self::WEEKS_BACK * Self::WEEK_SECONDS;
        let mut offsets = vec![(first, offset_at(first))];
        for week in 0..Self::WEEKS_BACK + Self::WEEKS_AHEAD {
            let mut before = first + week * Self::WEEK_SECONDS;
            let mut after = before + Self::WEEK_SECONDS;
            let offset = offset_at(after);
            if offset == offset_at(before) {
                continue;
            }
            while after - before > 1 {
                let middle = before.midpoint(after);
                *(if offset_at(middle) == offset { &mut after } else { &mut before }) = middle;
            }
            offsets.push((after, offset));
        }
        Some(Self { name: zone.name().to_owned(), offsets })
    }

    /// The moment at which a day begins here.
    pub fn start_of(&self, day: chrono::NaiveDate) -> Option<DateTime> {
        let zone: chrono_tz::Tz = self.name.parse().ok()?;
        // In a few zones the clocks skip midnight.
        let first_hour = (0..3).find_map(|hour| day.and_hms_opt(hour, 0, 0)?.and_local_timezone(zone).earliest());
        first_hour.map(|start| start.to_utc())
    }
}

#[cfg(all(test, feature = "db"))]
mod tests {
    use super::*;

    #[test]
    fn local_time_follows_daylight_saving_to_the_second() {
        let zone = Zone::named("Europe/Berlin", "2027-01-04T00:00:00Z".parse().unwrap()).unwrap();
        let local = |time: &str| zone.local(time.parse().unwrap()).to_string();
        assert_eq!(local("2026-03-29T00:59:59Z"), "2026-03-29 01:59:59");
        assert_eq!(local("2026-03-29T01:00:00Z"), "2026-03-29 03:00:00");
        assert_eq!(local("2027-01-04T12:00:00Z"), "2027-01-04 13:00:00");
    }
}
