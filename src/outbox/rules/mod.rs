//! What becomes of an outbox row after an attempt.

use crate::DateTime;
use crate::message::MessageId;
use crate::outbox::{OutboxState, Outcome};
use std::time::Duration;

const LONGEST_BACKOFF: Duration = Duration::from_secs(3600);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(24 * 3600);
const LONGEST_CHECK_GAP: Duration = Duration::from_secs(300);

#[derive(Clone, Debug, PartialEq)]
pub struct Queued {
    pub message_id: MessageId,
    pub route: String,
    pub state: OutboxState,
    pub due_at: DateTime,
    pub lease: Option<i64>,
    pub queued_at: DateTime,
    pub first_sent_at: Option<DateTime>,
    pub last_sent_at: Option<DateTime>,
    pub sends: i32,
    pub failures: i32,
    pub send_before: Option<DateTime>,
    /// It is a bulk action's, and goes only when no live message is due.
    pub yields: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pacing {
    pub timeout: Duration,
    pub attempts: i32,
    pub backoff: Duration,
}

impl Default for Pacing {
    fn default() -> Self {
        Self { timeout: Duration::from_secs(5), attempts: 8, backoff: Duration::from_secs(1) }
    }
}

/// What the holder of a lease is to do.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Errand {
    Send,
    Ask,
    /// Give the message back, because an earlier step's hold has lapsed.
    Return,
}

/// What the outbox tells a message's saga, short of an answer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum News {
    Accepted,
    Doubted,
    NotFound,
    GaveUp,
    Lapsed { failures: i32 },
    NobodyToAsk,
}

/// The facts of one attempt that bear on the next.
#[derive(Clone, Copy, Debug)]
pub struct Circumstances {
    pub pacing: Pacing,
    pub has_check: bool,
    pub retry_after: Option<Duration>,
    /// The destination is down, so this failure is not held against the message.
    pub is_spared: bool,
    /// From 0 to 1.
    pub jitter: f64,
    pub now: DateTime,
}

impl Queued {
    /// When a row is due that the delivery loop must leave alone.
    /// In whole microseconds, as Postgres gives it back.
    pub const NEVER: DateTime = DateTime::from_timestamp_nanos(i64::MAX / 1000 * 1000);

    pub fn new(message_id: MessageId, route: String, now: DateTime) -> Self {
        Self {
            message_id,
            route,
            state: OutboxState::Queued,
            due_at: now,
            lease: None,
            queued_at: now,
            first_sent_at: None,
            last_sent_at: None,
            sends: 0,
            failures: 0,
            send_before: None,
            yields: false,
        }
    }

    /// Takes the lease. A send is noted here, before it is made, so that a crash leaves it in doubt.
    pub fn lease(&mut self, token: i64, until: DateTime, has_check: bool, now: DateTime) -> Errand {
        (self.lease, self.due_at) = (Some(token), until);
        match self.state {
            OutboxState::Accepted | OutboxState::Watching | OutboxState::Attached => Errand::Ask,
            OutboxState::Held => Errand::Return,
            OutboxState::InDoubt if has_check => Errand::Ask,
            _ if self.send_before.is_some_and(|lapse| lapse <= now) => Errand::Return,
            OutboxState::Queued | OutboxState::InDoubt => {
                self.state = OutboxState::InDoubt;
                self.first_sent_at.get_or_insert(now);
                self.last_sent_at = Some(now);
                self.sends += 1;
                Errand::Send
            }
        }
    }

    /// Takes back a lease under which no call was made, and its note of a send, unless the saga has acted on that.
    pub fn given_back(self, before: &Self) -> Self {
        let Self { state, sends, first_sent_at, last_sent_at, .. } =
            *if self.state == OutboxState::InDoubt { before } else { &self };
        Self { lease: None, due_at: before.due_at, state, sends, first_sent_at, last_sent_at, ..self }
    }

    /// Changes what is done with the row next. An attempt under way keeps its lease.
    pub fn redirect(&mut self, state: OutboxState, now: DateTime) {
        self.state = state;
        if self.lease.is_none() {
            self.due_at = now;
        }
    }

    /// The row as it stays, if it does, and what to tell its saga. With no `outcome`, no call was made.
    pub fn after(
        mut self,
        errand: Errand,
        outcome: Option<Outcome>,
        facts: Circumstances,
    ) -> (Option<Self>, Option<News>) {
        let Circumstances { pacing, has_check, now, .. } = facts;
        let wait = |gap: Duration| {
            let asked = facts.retry_after.unwrap_or_default().min(LONGEST_RETRY_AFTER);
            now + gap.mul_f64(0.75 + facts.jitter / 2.0).max(asked)
        };
        // After a pause this is old news, and the message may have arrived since.
        if outcome == Some(Outcome::NotFound) && self.lease.is_some() && self.due_at < now {
            return (Some(Self { lease: None, ..self }), None);
        }
        // The longer an outcome has been open, the less often it is asked for.
        let age = (now - self.queued_at).to_std().unwrap_or_default();
        self.due_at = wait((age / 4).min(LONGEST_CHECK_GAP).max(pacing.backoff));
        self.lease = None;

        let (stays, news) = match (self.state, outcome) {
            (_, Some(Outcome::Done | Outcome::Refused)) => (false, None),
            (OutboxState::Watching, Some(Outcome::NotFound)) => (true, Some(News::NotFound)),
            (OutboxState::Watching, Some(Outcome::Accepted)) => (has_check, None),
            (OutboxState::Watching, _) => (has_check, (!has_check).then_some(News::NobodyToAsk)),
            (_, None) if errand == Errand::Return => (false, Some(News::Lapsed { failures: self.failures })),
            (OutboxState::Accepted, None) => (false, None),
            (_, None) => (true, None),
            (_, Some(Outcome::Accepted)) => {
                self.state = OutboxState::Accepted;
                (has_check, Some(News::Accepted))
            }
            (state, Some(Outcome::NotFound)) => {
                // A service that accepts messages and then loses them must run out of attempts too.
                self.failures += i32::from(state == OutboxState::Accepted);
                (self.state, self.due_at) = (OutboxState::Queued, now);
                if self.failures >= pacing.attempts {
                    (false, Some(News::GaveUp))
                } else {
                    (true, Some(News::NotFound))
                }
            }
            (_, Some(outcome @ (Outcome::Unknown | Outcome::Mistake))) => {
                self.failures += i32::from(!facts.is_spared);
                if outcome == Outcome::Mistake || self.failures >= pacing.attempts {
                    self.state = OutboxState::Watching;
                    (has_check, Some(News::GaveUp))
                } else {
                    let doublings = (self.failures - 1).clamp(0, 24);
                    self.due_at = wait((pacing.backoff * (1 << doublings)).min(LONGEST_BACKOFF.max(pacing.backoff)));
                    (true, Some(News::Doubted))
                }
            }
        };
        (stays.then_some(self), news)
    }
}

#[cfg(test)]
mod tests;
