//! People. They act at any moment, and what they record is what the service would tell them.

use crate::run::{Event, Run, TOTAL};
use crate::world::Fate;
use rand::RngExt;
use rand::seq::IteratorRandom;
use sagadesk_core::approval::Measure;
use sagadesk_core::message::MessageId;
use sagadesk_core::saga::rules::{Input, Refusal};
use sagadesk_core::saga::{CallState, Finding};

impl Run {
    pub fn act_at_random(&mut self) {
        let message = self.desk.messages.keys().copied().choose(&mut self.random);
        match self.random.random_range(0..20) {
            0..4 => _ = self.act(Input::Compensate, Some(Measure::Compensate)),
            4..8 => _ = self.act(Input::Retry(None), None),
            8..13 => message.into_iter().for_each(|message| _ = self.record(message)),
            13 => {
                let fulfilled = Some(self.random.random());
                self.act(Input::Resolve { fulfilled }, Some(Measure::Resolve { fulfilled }));
            }
            _ => {
                let amount = [1000, 2500, TOTAL][self.random.random_range(0..3)];
                let Some(charge) = self.desk.saga.charges().last().map(|charge| charge.id) else { return };
                if self.act(Input::Approved(None, Measure::Refund { charge, amount }), None) {
                    self.approved += amount;
                    self.happened.insert("an approved refund");
                }
            }
        }
    }

    /// What on-call does once the services are well again.
    pub fn clear_up(&mut self) {
        let stalled = self.desk.saga.stalled().filter(|(_, call)| call.state != CallState::Refused);
        for (message, state) in
            Vec::from_iter(stalled.map(|(slot, call)| (self.desk.saga.message_id(slot), call.state)))
        {
            if state.is_awaited() || !self.act(Input::Retry(Some(message)), None) {
                self.record(message);
            }
        }
        self.act(Input::Retry(None), None);
    }

    fn record(&mut self, message: MessageId) -> bool {
        let is_on_its_way =
            self.events.values().any(|event| matches!(event, Event::Arrival { key, .. } if *key == message));
        let finding = match self.world.fate_of(message) {
            Some(Fate::Done) => Finding::Done,
            Some(Fate::Refused) => Finding::NotDone,
            None if !is_on_its_way => Finding::NotDone,
            None | Some(Fate::Pending) => return false,
        };
        let is_recorded = self.act(Input::Record(message, finding), Some(Measure::Record { message, finding }));
        self.happened.extend(is_recorded.then_some("a recorded outcome"));
        is_recorded
    }

    /// Says whether the rules took it, with a second person's approval if they ask for that.
    fn act(&mut self, input: Input, measure: Option<Measure>) -> bool {
        let outcome = match (self.desk.apply(input.clone(), self.now), measure) {
            (Err(Refusal::NeedsApproval(_)), Some(measure)) => {
                self.desk.apply(Input::Approved(None, measure), self.now)
            }
            (outcome, _) => outcome,
        };
        self.say(|| format!("    {input:?}: {outcome:?}"));
        outcome.is_ok()
    }
}
