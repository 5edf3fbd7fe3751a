//! The sentences under the verdict: why, what is done, what happens next and when, and who must act.

use crate::config::{Config, Target};
use crate::db::Connection;
use crate::destination::{self, Condition};
use crate::message::MessageId;
use crate::outbox::{OutboxState, Queued};
use crate::personal::Shown;
use crate::saga::{Call, CallState, Course, Direction, Saga, SagaState, Slot};
use crate::{DateTime, Desk, Result, words};
use std::collections::HashMap;
use std::sync::Arc;

pub const NOBODY: &str = "Nobody needs to act.";
pub const ON_CALL: &str = "On-call needs to act.";

/// What it takes to say what the outbox will do with a row.
pub struct Outlook {
    pub config: Arc<Config>,
    pub destinations: HashMap<String, Condition>,
    pub now: DateTime,
}

/// What was last heard about a message.
#[derive(Default)]
pub struct Heard {
    pub cause: Option<String>,
    pub failures: i64,
    pub refusal: Option<Shown>,
    /// Why its outcome comes later.
    pub waits_for: Option<String>,
}

impl Outlook {
    pub async fn read(desk: &Desk, db: &mut Connection) -> Result<Self> {
        let destinations = destination::store::by_address(db).await?;
        Ok(Self { config: desk.config.load_full(), destinations, now: desk.clock.now() })
    }

    pub fn condition(&self, target: &Target) -> Condition {
        let unseen = || Condition { address: target.address.clone(), ..Condition::default() };
        self.destinations.get(&target.address).cloned().unwrap_or_else(unseen)
    }

    /// Its destination is down or paused.
    pub fn holds_up(&self, row: &Queued) -> bool {
        let condition = self.config.route(&row.route).map(|route| self.condition(&route.target));
        condition.is_some_and(|own| own.down_since.is_some() || own.paused_by.is_some())
    }

    pub fn of(&self, row: &Queued) -> String {
        match row.state {
            OutboxState::Attached if row.queued_at > self.now => {
                return format!("Its source has it due {}.", words::relative(row.queued_at, self.now));
            }
            OutboxState::Held => {
                return "It waits until its order's earlier message is delivered or discarded.".to_owned();
            }
            OutboxState::Attached => return "It waits for its source's own workers.".to_owned(),
            _ => {}
        }
        let Some(route) = self.config.route(&row.route) else { return "The config has no address for it.".to_owned() };
        let Condition { down_since, paused_by, .. } = self.condition(&route.target);
        if let Some(person) = paused_by.filter(|_| row.lease.is_none()) {
            return format!("It waits for {}, which {person} has paused.", route.target.service_name);
        }
        let when = if row.due_at > self.now + chrono::TimeDelta::seconds(1) {
            words::relative(row.due_at, self.now)
        } else {
            "now".to_owned()
        };
        match (row.state, down_since) {
            (_, Some(since)) => format!(
                "It waits for {}, which has been down for {}.",
                route.target.service_name,
                words::span(self.now - since)
            ),
            _ if row.lease.is_some() => "An attempt is under way.".to_owned(),
            (OutboxState::Queued, _) => format!("It is due to be sent {when}."),
            (OutboxState::InDoubt, _) if route.check.is_none() => format!("The next attempt is due {when}."),
            _ => format!("The next check of its outcome is due {when}."),
        }
    }
}

pub struct Explainer<'a> {
    pub saga: &'a Saga,
    pub queue: &'a HashMap<MessageId, Queued>,
    pub heard: &'a HashMap<MessageId, Heard>,
    pub outlook: &'a Outlook,
}

impl Explainer<'_> {
    pub fn sentences(&self) -> Vec<String> {
        let saga = self.saga;
        let mut sentences = Vec::new();
        match saga.progress.course {
            _ if saga.ledger().is_some() => {}
            Course::Forward => sentences.extend(self.completed(Direction::Action, "done")),
            Course::Backward { refused_step } => {
                sentences.push(match refused_step.map(|step| Direction::Action.of(step)) {
                    Some(slot) => {
                        format!("{} was refused{}, so the order was cancelled.", self.subject(slot), self.reason(slot))
                    }
                    None => "A person cancelled the order.".to_owned(),
                });
                sentences.extend(self.completed(Direction::Undo, "undone"));
            }
            Course::Resolved { .. } => {
                sentences.push("A person ended the saga, and nothing more is sent for it.".to_owned())
            }
        }
        let own = saga.calls().filter(|(slot, _)| saga.is_run_here() || slot.is_refund());
        let in_play = own.filter(|(slot, call)| call.state.is_open() || saga.is_stalled(*slot));
        sentences.extend(in_play.flat_map(|(slot, call)| self.about(slot, call)));
        if let Some(step) = saga.lapsing_step() {
            sentences.push(format!(
                "{} keeps lapsing before the next step can be sent.",
                self.subject(Direction::Action.of(step))
            ));
        }
        for slot in saga.expiring_holds() {
            let expires_at = saga.payment(saga.message_id(slot)).and_then(|hold| hold.particulars.expires_at);
            sentences.push(match expires_at.filter(|_| !saga.progress.steps[slot.step].has_expired) {
                Some(at) => {
                    format!("The hold is not captured, and its end is {}.", words::relative(at, self.outlook.now))
                }
                None => "The provider has released the hold, so it cannot be captured.".to_owned(),
            });
        }
        if saga.state() == SagaState::NeedsAttention || saga.stalled().next().is_some() {
            sentences.push(ON_CALL.to_owned());
        }
        sentences
    }

    fn completed(&self, direction: Direction, participle: &str) -> Option<String> {
        let saga = self.saga;
        let done = saga.calls().filter(|(slot, call)| slot.direction == direction && call.state == CallState::Done);
        let names: Vec<_> = done.map(|(slot, _)| format!("“{}”", saga.step(slot).name)).collect();
        match names.len() {
            0 => None,
            _ if saga.state() == SagaState::Completed => Some("Every step is done.".to_owned()),
            1 => Some(format!("The step {} is {participle}.", names[0])),
            _ => Some(format!("The steps {} are {participle}.", words::listed(names))),
        }
    }

    fn about(&self, slot: Slot, call: Call) -> Vec<String> {
        let (subject, id) = (self.subject(slot), self.saga.message_id(slot));
        let heard = self.heard.get(&id);
        let tries = match heard.and_then(|heard| Some((heard.failures, heard.cause.as_ref()?))) {
            Some((failures, cause)) => format!(" in {} ({cause})", words::count(failures, "attempt")),
            None => String::new(),
        };
        let mut sentences = vec![match call.state {
            CallState::GaveUp => {
                format!("{subject} got no clear answer{tries}. Retrying is safe: it is sent with the same key.")
            }
            CallState::Refused if slot.direction == Direction::Action => {
                format!(
                    "{subject} was refused{} past the point of no return, so nothing was undone.",
                    self.reason(slot)
                )
            }
            CallState::Refused if self.saga.payment(id).is_some() => format!("{subject} failed{}.", self.reason(slot)),
            CallState::Refused => format!("{subject} was refused{}.", self.reason(slot)),
            CallState::Accepted if let Some(why) = heard.and_then(|heard| heard.waits_for.as_ref()) => {
                format!("{subject} is pending: {why}.")
            }
            CallState::Accepted => format!("{subject} was accepted, and its outcome comes later."),
            CallState::Parked { .. } => format!("{subject} waits while an earlier step's hold is renewed."),
            CallState::Watching | CallState::Unanswered => {
                format!(
                    "{subject} has no clear outcome and is not sent again. \
                     If it turns out to have gone through, it is refunded."
                )
            }
            _ if call.has_dead_letter || call.has_case => format!("{subject} is being retried."),
            _ if call.doubted => format!("{subject} has had no clear answer{tries}."),
            _ if call.sent_at.is_some() => return vec![format!("{subject} has been sent.")],
            _ => format!("{subject} has not been sent yet."),
        }];
        if call.overdue {
            sentences.push(format!(
                "It has waited {}, which is longer than it should.",
                words::span(self.outlook.now - call.since)
            ));
        }
        sentences.extend(self.queue.get(&id).map(|row| self.outlook.of(row)));
        sentences
    }

    fn subject(&self, slot: Slot) -> String {
        let step = self.saga.step(slot);
        match (self.saga.payment(self.saga.message_id(slot)), slot.direction) {
            (Some(payment), _) => format!("The {}", payment.kind),
            (None, Direction::Action) => format!("The step “{}”", step.name),
            (None, _) => format!("The {} of “{}”", step.operation(slot.direction), step.name),
        }
    }

    fn reason(&self, slot: Slot) -> String {
        let refusal = self.heard.get(&self.saga.message_id(slot)).and_then(|heard| heard.refusal.as_ref());
        refusal.map(|reason| format!(" (“{reason}”)")).unwrap_or_default()
    }
}
