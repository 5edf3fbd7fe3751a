//! One saga's history: a network that loses, delays and repeats, and a desk that crashes and pauses.

use crate::desk::{self, Desk, Report};
use crate::plans::{self, Plan};
use crate::world::{Ask, Fate, World};
use chrono::TimeDelta;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use sagadesk_core::DateTime;
use sagadesk_core::message::MessageId;
use sagadesk_core::money::Money;
use sagadesk_core::outbox::{Circumstances, Errand, Outcome, Pacing};
use sagadesk_core::payment::{Observation, PaymentKind, PaymentState};
use sagadesk_core::saga::rules::Input;
use sagadesk_core::saga::{Definition, Saga, SagaId};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

pub const TOTAL: i64 = 5000;
pub const WORTH_REACHING: [&str; 14] = [
    "completed",
    "compensated",
    "resolved",
    "in front of a person",
    "a crash",
    "a pause",
    "a lost reply",
    "a late request",
    "a lapsed hold",
    "a charge after compensation began",
    "a refund that failed late",
    "an outside refund",
    "an approved refund",
    "a recorded outcome",
];
const PACING: Pacing = Pacing { timeout: Duration::from_secs(5), attempts: 3, backoff: Duration::from_secs(10) };
const LEASE: Duration = Duration::from_secs(10);
/// The desk concludes after 30 s that a charge which a check cannot find was never made.
const LONGEST_REQUEST_MS: i64 = 20_000;

pub type Checked = Result<(), String>;

#[derive(Clone, Debug)]
pub enum Event {
    // In the world.
    Arrival { key: MessageId, caller: Option<Report> },
    Settlement(usize),
    RefundFailure(usize),
    OutsideRefund,
    // At the desk.
    Report(Report),
    Reply(Input),
    Webhook,
    Sighting(Vec<Observation>),
    Operator,
}

pub struct Run {
    pub random: StdRng,
    pub now: DateTime,
    pub plan: Plan,
    pub desk: Desk,
    pub world: World,
    pub events: BTreeMap<(DateTime, u64), Event>,
    pub approved: i64,
    pub happened: BTreeSet<&'static str>,
    /// How likely each fault is.
    trouble: f64,
    paused_until: DateTime,
    is_aloud: bool,
}

impl Run {
    pub fn new(seed: u64, is_aloud: bool) -> Self {
        let (mut random, now) = (StdRng::seed_from_u64(seed), DateTime::UNIX_EPOCH);
        let plan = plans::draw(&mut random);
        let definition = Arc::new(Definition::new("checkout".to_owned(), plan.steps.clone()));
        let total = Money { amount: TOTAL, currency: "EUR".parse().unwrap() };
        let desk = Desk::new(Saga::new(SagaId::new(now, [7; 10]), "A-1".parse().unwrap(), definition, Some(total)));
        let (trouble, (world, events, happened)) = (random.random_range(0.02..0.3), Default::default());
        Self { random, now, plan, desk, world, events, approved: 0, happened, trouble, paused_until: now, is_aloud }
    }

    /// Gives the kinds of thing that happened.
    pub fn play(mut self) -> Result<BTreeSet<&'static str>, String> {
        self.desk.apply(Input::Start, self.now).unwrap();
        for event in [Event::Operator, Event::Operator, Event::OutsideRefund, Event::Operator] {
            let delay = self.any_time_within(1_200_000);
            self.schedule(delay, event);
        }
        self.run_for(TimeDelta::minutes(30))?;
        self.trouble = 0.0;
        self.run_for(TimeDelta::minutes(45))?;
        self.check_nothing_is_forgotten()?;
        for _ in 0..8 {
            self.clear_up();
            self.schedule(0, Event::Webhook);
            self.run_for(TimeDelta::minutes(10))?;
        }
        self.check_books()?;
        Ok(self.happened)
    }

    pub fn schedule(&mut self, delay_ms: i64, event: Event) {
        self.events.insert((self.now + TimeDelta::milliseconds(delay_ms), self.random.random()), event);
    }

    pub fn say(&self, what: impl FnOnce() -> String) {
        if self.is_aloud {
            println!(
                "{:>9.3} {}",
                self.now.timestamp_millis() as f64 / 1000.0,
                what().replace(&self.desk.saga.id.to_string()[..30], "")
            );
        }
    }

    /// As likely within a second as within a minute.
    fn any_time_within(&mut self, most_ms: i64) -> i64 {
        (most_ms as f64).powf(self.random.random_range(0.15..1.0)) as i64
    }

    fn befalls(&mut self, what: &'static str, weight: f64) -> bool {
        let does = self.random.random_bool((self.trouble * weight).min(1.0));
        self.happened.extend(does.then_some(what));
        does
    }

    fn run_for(&mut self, span: TimeDelta) -> Checked {
        let end = self.now + span;
        loop {
            let due = self.desk.outbox.values().map(|row| (row.due_at, Some(row.message_id)));
            let chore = due.chain(self.desk.saga.next_deadline().map(|at| (at, None))).min();
            // A paused desk finds its reports waiting, and may take them before or after its chores.
            let wake = self.paused_until + TimeDelta::milliseconds(self.paused_until.timestamp_millis() % 2 * 50);
            let chore_at = chore.map_or(end, |(at, _)| at.max(wake));
            let event_at = self.events.first_key_value().map_or(end, |((at, _), _)| *at);
            self.now = self.now.max(chore_at.min(event_at).min(end));
            match chore {
                _ if self.now == end => return Ok(()),
                Some((_, Some(message))) if chore_at < event_at => self.deliver(message)?,
                Some(_) if chore_at < event_at => self.desk.apply(Input::Tick, self.now).unwrap(),
                _ => {
                    let (_, event) = self.events.pop_first().unwrap();
                    self.take(event);
                }
            }
            self.desk.note_sends();
            self.check_moment()?;
        }
    }

    fn has_check(&self, message: MessageId) -> bool {
        self.plan.has_check && !matches!(self.desk.messages.get(&message), Some(Ask::Cancel(_)))
    }

    fn deliver(&mut self, message: MessageId) -> Checked {
        let (lease, has_check) = (self.random.random(), self.has_check(message));
        let row = self.desk.outbox.get_mut(&message).unwrap();
        let follows_lost_lease = row.lease.is_some();
        let errand = row.lease(lease, self.now + LEASE, has_check, self.now);
        let report = Report { message, lease, errand, follows_lost_lease, outcome: None, observations: Vec::new() };
        self.say(|| format!("leases {message} to {errand:?}: {:?}", self.desk.messages.get(&message)));
        if errand == Errand::Send {
            self.check_holds_before(message)?;
        }
        self.happened.extend((errand == Errand::Return).then_some("a lapsed hold"));
        // People act at the worst moment: while a call is under way.
        if self.befalls("an operator during a call", 0.5) {
            let delay = self.any_time_within(6000);
            self.schedule(delay, Event::Operator);
        }
        let failed = |outcome| Event::Report(Report { outcome: Some(outcome), ..report.clone() });
        if self.befalls("a crash", 0.3) {
        } else if errand == Errand::Return || errand == Errand::Ask && !has_check {
            self.schedule(1, Event::Report(report));
        } else if self.befalls("a lost request", 0.7) {
            self.schedule(5000, failed(Outcome::Unknown));
        } else if self.befalls("a bad deploy", 0.2) {
            self.schedule(5, failed(Outcome::Mistake));
        } else if errand == Errand::Send && self.befalls("a late request", 0.7) {
            let delay = self.random.random_range(5000..LONGEST_REQUEST_MS);
            self.schedule(5000, failed(Outcome::Unknown));
            self.schedule(delay, Event::Arrival { key: message, caller: None });
        } else {
            let delay = self.any_time_within(4000);
            self.schedule(delay, Event::Arrival { key: message, caller: Some(report) });
        }
        Ok(())
    }

    fn take(&mut self, event: Event) {
        let is_at_the_desk = !matches!(
            event,
            Event::Arrival { .. } | Event::Settlement(_) | Event::RefundFailure(_) | Event::OutsideRefund
        );
        if is_at_the_desk && self.now < self.paused_until {
            return self.schedule((self.paused_until - self.now).num_milliseconds() + 1, event);
        }
        self.say(|| format!("{event:?}"));
        match event {
            Event::Arrival { key, caller } => self.arrive(key, caller),
            Event::Settlement(place) => {
                let whim = if self.befalls("a refusal", 1.0) { Fate::Refused } else { Fate::Done };
                self.world.settle(place, whim, self.now);
                self.tell_of(place, true);
            }
            Event::RefundFailure(place) => {
                self.world.deeds[place].fate = Fate::Refused;
                self.tell_of(place, false);
            }
            Event::OutsideRefund => self.refund_outside(),
            Event::Report(report) => {
                let (has_check, jitter) = (self.has_check(report.message), self.random.random());
                let facts = Circumstances {
                    pacing: PACING,
                    has_check,
                    retry_after: None,
                    is_spared: false,
                    jitter,
                    now: self.now,
                };
                self.desk.take_report(report, facts);
            }
            Event::Reply(answer) => _ = self.desk.apply(answer, self.now),
            Event::Webhook if self.plan.has_webhooks => {
                let (story, delay) = (self.story(), self.delay_of_news());
                self.schedule(delay, Event::Sighting(story));
            }
            Event::Webhook => {}
            Event::Sighting(story) => self.desk.observe(story, self.now),
            Event::Operator => self.act_at_random(),
        }
    }

    fn arrive(&mut self, key: MessageId, caller: Option<Report>) {
        if caller.as_ref().is_none_or(|caller| caller.errand == Errand::Send) && self.world.place_of(key).is_none() {
            let ask = self.desk.messages[&key];
            let whim = match ask {
                _ if self.befalls("a refusal", 0.6) => Fate::Refused,
                Ask::Do { lasts: Some(_), .. } => Fate::Done,
                _ if self.befalls("an outcome that comes later", 1.0) => Fate::Pending,
                _ => Fate::Done,
            };
            let place = self.world.receive(Some(key), ask, whim, self.now);
            self.tell_of(place, false);
        }
        let Some(caller) = caller else { return };
        let outcome = match self.world.fate_of(key) {
            _ if self.befalls("a lost reply", 1.0) => Outcome::Unknown,
            Some(Fate::Done) => Outcome::Done,
            Some(Fate::Refused) => Outcome::Refused,
            Some(Fate::Pending) => Outcome::Accepted,
            None => Outcome::NotFound,
        };
        let mut observations =
            if self.plan.has_webhooks && outcome != Outcome::Unknown { self.story() } else { Vec::new() };
        observations.retain(|seen| seen.message == Some(key));
        if self.befalls("a pause", 0.5) {
            self.paused_until = self.now + TimeDelta::milliseconds(self.random.random_range(1000..120_000));
        }
        if !self.befalls("a crash", 0.3) {
            let delay = self.delay_of_news();
            self.schedule(delay, Event::Report(Report { outcome: Some(outcome), observations, ..caller }));
        }
    }

    fn delay_of_news(&mut self) -> i64 {
        if self.befalls("late news", 1.0) {
            self.random.random_range(1000..600_000)
        } else {
            self.random.random_range(1..50)
        }
    }

    /// What follows in the world from a deed's new fate. Each piece of news may be lost, late or repeated.
    fn tell_of(&mut self, place: usize, was_promised: bool) {
        let deed = &self.world.deeds[place];
        let (key, ask, fate) = (deed.key, deed.ask, deed.fate);
        let is_told_by_webhook = self.plan.has_webhooks && matches!(ask, Ask::Charge { .. } | Ask::Refund { .. });
        let later = self.any_time_within(600_000);
        match (ask, fate) {
            (_, Fate::Pending) => self.schedule(later, Event::Settlement(place)),
            (Ask::Refund { .. }, Fate::Done)
                if is_told_by_webhook && self.befalls("a refund that failed late", 1.5) =>
            {
                self.schedule(later, Event::RefundFailure(place));
            }
            (Ask::Charge { .. }, Fate::Done) if self.desk.saga.is_backward() => {
                _ = self.happened.insert("a charge after compensation began")
            }
            _ => {}
        }
        let news = match key {
            _ if is_told_by_webhook => Event::Webhook,
            Some(key) if was_promised => Event::Reply(desk::answer(key, fate == Fate::Done)),
            _ => return,
        };
        let copies = if self.befalls("lost news", 1.0) { 0 } else { 1 + u8::from(self.befalls("repeated news", 2.0)) };
        for _ in 0..copies {
            let delay = self.delay_of_news();
            self.schedule(delay, news.clone());
        }
    }

    fn refund_outside(&mut self) {
        let amount = [1000, TOTAL][self.random.random_range(0..2)];
        let charge = self.world.charges().find_map(|(deed, _)| deed.key);
        let has_room = self.plan.has_webhooks && self.world.refunding() + amount <= self.world.charged();
        if let Some(charge) = charge.filter(|_| has_room && self.befalls("an outside refund", 4.0)) {
            let place = self.world.receive(None, Ask::Refund { charge, amount }, Fate::Done, self.now);
            self.tell_of(place, false);
        }
    }

    /// What the provider would say now of the order's payments.
    fn story(&self) -> Vec<Observation> {
        let payments = self.world.deeds.iter().enumerate().filter_map(|(place, deed)| {
            let (kind, amount, charge_reference) = match deed.ask {
                Ask::Charge { amount, .. } => (PaymentKind::Charge, amount, None),
                Ask::Refund { charge, amount } => (PaymentKind::Refund, amount, Some(desk::reference_of(charge))),
                _ => return None,
            };
            let state = match deed.fate {
                Fate::Done => PaymentState::Succeeded,
                Fate::Refused => PaymentState::Failed,
                Fate::Pending => PaymentState::Pending,
            };
            Some(Observation {
                kind,
                message: deed.key,
                reference: deed.key.map_or_else(|| format!("outside-{place}"), desk::reference_of),
                charge_reference,
                state,
                why: None,
                is_final: state == PaymentState::Failed,
                money: self.desk.saga.total?.with_amount(amount),
                particulars: Default::default(),
            })
        });
        payments.collect()
    }
}
