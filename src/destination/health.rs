//! Tells a destination that is down from messages that are bad, and paces the probes while it is.

use crate::DateTime;
use std::collections::HashSet;
use std::time::Duration;

const FAILURES_UNTIL_DOWN: u32 = 10;
const ORDERS_UNTIL_DOWN: usize = 3;
const FIRST_PROBE_GAP: Duration = Duration::from_secs(1);
const LONGEST_PROBE_GAP: Duration = Duration::from_secs(8);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sign {
    /// It answered, even if only with a 4xx.
    Alive,
    /// A 5xx, a timeout or a lost connection, for the order with this hint.
    Silent(u32),
    /// Its broker cannot be reached, which no message is to blame for.
    Unreachable,
}

#[derive(Debug, Default)]
pub struct Health {
    failures: u32,
    failed_orders: HashSet<u32>,
    outage: Option<Outage>,
}

#[derive(Debug)]
struct Outage {
    since: DateTime,
    probe_at: DateTime,
    probe_gap: Duration,
}

impl Health {
    pub fn down_since(&self) -> Option<DateTime> {
        self.outage.as_ref().map(|outage| outage.since)
    }

    pub fn observe(&mut self, sign: Sign, now: DateTime) {
        match sign {
            Sign::Alive => *self = Self::default(),
            _ if self.outage.is_some() => {}
            Sign::Unreachable => self.go_down(now),
            Sign::Silent(order) => {
                self.failures += 1;
                self.failed_orders.insert(order);
                if self.failures >= FAILURES_UNTIL_DOWN && self.failed_orders.len() >= ORDERS_UNTIL_DOWN {
                    self.go_down(now);
                }
            }
        }
    }

    fn go_down(&mut self, now: DateTime) {
        self.outage = Some(Outage { since: now, probe_at: now + FIRST_PROBE_GAP, probe_gap: FIRST_PROBE_GAP });
    }

    /// Whether a probe may go now. Saying yes uses up the turn.
    pub fn take_probe(&mut self, now: DateTime) -> bool {
        let Some(outage) = self.outage.as_mut().filter(|outage| outage.probe_at <= now) else { return false };
        outage.probe_gap = (outage.probe_gap * 2).min(LONGEST_PROBE_GAP);
        outage.probe_at = now + outage.probe_gap;
        true
    }

    /// There is reason to think that it is back.
    pub fn probe_soon(&mut self, now: DateTime) {
        if let Some(outage) = &mut self.outage {
            outage.probe_at = outage.probe_at.min(now + FIRST_PROBE_GAP);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(signs: impl IntoIterator<Item = Sign>) -> Health {
        let mut health = Health::default();
        signs.into_iter().for_each(|sign| health.observe(sign, DateTime::UNIX_EPOCH));
        health
    }

    #[test]
    fn down_takes_ten_failures_in_a_row_across_several_orders() {
        assert!(after((0..9).map(Sign::Silent)).down_since().is_none());
        assert!(after((0..10).map(Sign::Silent)).down_since().is_some());
        assert!(after((0..50).map(|attempt| Sign::Silent(attempt % 2))).down_since().is_none());
        let interrupted = (0..18).map(|order| if order == 9 { Sign::Alive } else { Sign::Silent(order) });
        assert!(after(interrupted).down_since().is_none());
    }

    #[test]
    fn probes_slow_down_to_one_in_eight_seconds() {
        let mut health = after((0..10).map(Sign::Silent));
        let probes: Vec<u64> =
            (0..30).filter(|s| health.take_probe(DateTime::UNIX_EPOCH + Duration::from_secs(*s))).collect();
        assert_eq!(probes, [1, 3, 7, 15, 23]);
    }
}
