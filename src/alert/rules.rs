//! What a check makes of an open alert.

use super::store::StoredAlert;
use super::{AlertKind, Cause};
use crate::DateTime;
use chrono::TimeDelta;
use std::time::Duration;

/// Dead letters that come after this long with none are news again, whoever acknowledged the earlier ones.
const QUIET: TimeDelta = TimeDelta::hours(1);

/// `found` is its cause, if the check has found that again.
pub fn after_check(before: &StoredAlert, found: Option<Cause>, calm_for: Duration, now: DateTime) -> StoredAlert {
    let mut alert = StoredAlert { snoozed_until: before.snoozed_until.filter(|until| *until > now), ..before.clone() };
    let mut is_news = false;
    match found {
        Some(cause) => {
            let quiet = if alert.kind == AlertKind::Questions { TimeDelta::zero() } else { QUIET };
            is_news = cause.grew_at.zip(before.cause.grew_at).is_some_and(|(latest, known)| latest - known > quiet);
            let (since, grew_at) = (cause.since.min(before.cause.since), cause.grew_at.max(before.cause.grew_at));
            (alert.cause, alert.seen_at) = (Cause { since, grew_at, ..cause }, now);
            if alert.cause.orders >= alert.worst.orders {
                alert.worst = alert.cause.clone();
            }
            // A pager keeps quiet about what has been acknowledged, so a new alert takes its place.
            alert.resolved_at = (is_news && alert.acknowledged_by.is_some()).then_some(now);
        }
        None if before.seen_at + calm_for <= now => (alert.resolved_at, alert.cause) = (Some(now), alert.worst.clone()),
        // A snooze that ends while the cause is gone would wake someone for nothing.
        None => alert.snoozed_until = before.snoozed_until,
    }
    alert.version += i64::from(alert.state() != before.state() || is_news && alert.snoozed_until.is_none());
    alert
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::alert::{AlertState, Severity};

    fn minute(minute: i64) -> DateTime {
        DateTime::UNIX_EPOCH + TimeDelta::minutes(minute)
    }

    fn cause(grew_at: i64) -> Cause {
        Cause {
            headline: String::new(),
            since: minute(grew_at),
            grew_at: Some(minute(grew_at)),
            severity: Severity::Critical,
            orders: grew_at,
            is_capped: false,
            money: Default::default(),
            money_is: String::new(),
            path: String::new(),
            runbook: None,
        }
    }

    fn fired() -> StoredAlert {
        StoredAlert {
            id: "1".parse().unwrap(),
            kind: AlertKind::DeadLetters,
            subject: String::new(),
            cause: cause(0),
            worst: cause(0),
            version: 1,
            fired_at: minute(0),
            seen_at: minute(0),
            acknowledged_by: None,
            snoozed_until: None,
            resolved_at: None,
        }
    }

    /// Each check has its minute, and when the cause that it found last grew.
    fn after(alert: StoredAlert, checks: &[(i64, Option<i64>)]) -> (AlertState, i64) {
        let calm = Duration::from_secs(120);
        let last =
            checks.iter().fold(alert, |alert, (at, found)| after_check(&alert, found.map(cause), calm, minute(*at)));
        assert_eq!(last.cause.since, minute(0));
        (last.state(), last.version)
    }

    #[test]
    fn a_cause_that_comes_and_goes_is_one_alert_with_nothing_new_to_tell() {
        let flapping = [(1, None), (2, Some(2)), (3, None), (4, Some(4)), (5, None)];
        assert_eq!(after(fired(), &flapping), (AlertState::Firing, 1));
        assert_eq!(after(fired(), &[(1, None), (2, None)]), (AlertState::Resolved, 2));
    }

    #[test]
    fn once_resolved_it_tells_of_its_worst_and_not_of_its_last_straggler() {
        let checks = [(1, Some(10)), (2, Some(1)), (9, None)].into_iter();
        let check =
            |alert, (at, orders): (_, Option<_>)| after_check(&alert, orders.map(cause), Duration::ZERO, minute(at));
        assert_eq!(checks.fold(fired(), check).cause.orders, 10);
    }

    #[test]
    fn an_acknowledgement_lasts_until_it_starts_again_after_a_quiet_hour() {
        let acknowledged = || StoredAlert { acknowledged_by: Some("someone".to_owned()), ..fired() };
        assert_eq!(after(acknowledged(), &[(50, Some(50)), (100, Some(100))]), (AlertState::Acknowledged, 1));
        assert_eq!(after(acknowledged(), &[(100, Some(0)), (101, Some(101))]), (AlertState::Resolved, 2));
    }

    #[test]
    fn a_snooze_ends_in_firing_only_if_the_cause_is_still_there() {
        let snoozed = || StoredAlert { snoozed_until: Some(minute(90)), ..fired() };
        assert_eq!(after(snoozed(), &[(89, Some(89))]), (AlertState::Snoozed, 1));
        assert_eq!(after(snoozed(), &[(90, Some(0))]), (AlertState::Firing, 2));
        assert_eq!(after(snoozed(), &[(89, Some(0)), (90, None), (91, None)]), (AlertState::Resolved, 2));
    }
}
