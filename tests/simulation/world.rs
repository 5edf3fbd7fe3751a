//! What really happens at the services and the card provider. They keep to docs/services.md and no more: nothing here
//! stops a second charge under another key, or a refund too many.

use sagadesk_core::DateTime;
use sagadesk_core::message::MessageId;
use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ask {
    Do {
        step: usize,
        lasts: Option<Duration>,
    },
    Undo(MessageId),
    Hold {
        step: usize,
    },
    Charge {
        step: usize,
        amount: i64,
        hold: Option<MessageId>,
    },
    /// Of a hold, or of a charge that has not succeeded.
    Cancel(MessageId),
    Refund {
        charge: MessageId,
        amount: i64,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    Done,
    Refused,
    Pending,
}

pub struct Deed {
    /// `None` for a refund that someone made at the provider.
    pub key: Option<MessageId>,
    pub ask: Ask,
    pub fate: Fate,
    pub done_at: Option<DateTime>,
    pub is_undone: bool,
}

#[derive(Default)]
pub struct World {
    pub deeds: Vec<Deed>,
    /// Keys whose undo has come, which are refused if they come after it.
    forestalled: Vec<MessageId>,
}

impl World {
    pub fn place_of(&self, key: MessageId) -> Option<usize> {
        self.deeds.iter().position(|deed| deed.key == Some(key))
    }

    pub fn fate_of(&self, key: MessageId) -> Option<Fate> {
        self.place_of(key).map(|place| self.deeds[place].fate)
    }

    /// `whim` is how it goes if nothing else decides that. Gives the deed's place.
    pub fn receive(&mut self, key: Option<MessageId>, ask: Ask, whim: Fate, now: DateTime) -> usize {
        if let Some(known) = key.and_then(|key| self.place_of(key)) {
            return known;
        }
        self.deeds.push(Deed { key, ask, fate: Fate::Pending, done_at: None, is_undone: false });
        let place = self.deeds.len() - 1;
        self.settle(place, whim, now);
        place
    }

    pub fn settle(&mut self, place: usize, whim: Fate, now: DateTime) {
        let Deed { key, ask, fate: Fate::Pending, .. } = self.deeds[place] else { return };
        let fate = match ask {
            _ if key.is_some_and(|key| self.forestalled.contains(&key)) => Fate::Refused,
            Ask::Charge { hold: Some(hold), .. } if !self.standing().any(|deed| deed.key == Some(hold)) => {
                Fate::Refused
            }
            // The desk cannot know of such a refund in time, so there the provider's own ceiling is the guard.
            Ask::Refund { .. } if self.has_outside_refund() && self.refunding() > self.charged() => Fate::Refused,
            Ask::Cancel(taking) if self.has_taken(taking) => Fate::Refused,
            // A provider refuses a cancel only for that reason.
            Ask::Cancel(_) => Fate::Done,
            _ => whim,
        };
        (self.deeds[place].fate, self.deeds[place].done_at) = (fate, (fate == Fate::Done).then_some(now));
        if let (Ask::Undo(earlier) | Ask::Cancel(earlier) | Ask::Charge { hold: Some(earlier), .. }, Fate::Done) =
            (ask, fate)
        {
            self.forestalled.push(earlier);
            if let Some(place) = self.place_of(earlier) {
                self.settle(place, Fate::Refused, now);
                self.deeds[place].is_undone = true;
            }
        }
    }

    fn has_taken(&self, key: MessageId) -> bool {
        self.standing()
            .any(|deed| matches!(deed.ask, Ask::Charge { hold, .. } if [deed.key, hold].contains(&Some(key))))
    }

    pub fn has_outside_refund(&self) -> bool {
        self.deeds.iter().any(|deed| deed.key.is_none())
    }

    pub fn standing(&self) -> impl Iterator<Item = &Deed> {
        self.deeds.iter().filter(|deed| deed.fate == Fate::Done && !deed.is_undone)
    }

    pub fn charges(&self) -> impl Iterator<Item = (&Deed, i64)> {
        self.standing()
            .filter_map(|deed| if let Ask::Charge { amount, .. } = deed.ask { Some((deed, amount)) } else { None })
    }

    pub fn charged(&self) -> i64 {
        self.charges().map(|(_, amount)| amount).sum()
    }

    pub fn refunds(&self, counts: impl Fn(&Deed) -> bool) -> i64 {
        let counted = self.deeds.iter().filter(|deed| counts(deed));
        counted.map(|deed| if let Ask::Refund { amount, .. } = deed.ask { amount } else { 0 }).sum()
    }

    /// What has gone back, or is on its way.
    pub fn refunding(&self) -> i64 {
        self.refunds(|deed| deed.fate != Fate::Refused)
    }

    pub fn has_hold(&self) -> bool {
        self.standing().any(|deed| matches!(deed.ask, Ask::Hold { .. }))
    }

    /// Whether the step's effect is in place, such as stock that is set aside.
    pub fn has_effect(&self, of: usize, now: DateTime) -> bool {
        self.standing().any(|deed| match (deed.ask, deed.done_at) {
            (Ask::Do { step, lasts }, Some(since)) => step == of && lasts.is_none_or(|lasts| now < since + lasts),
            _ => false,
        })
    }

    pub fn has_done(&self, of: usize) -> bool {
        let is_its =
            |ask| matches!(ask, Ask::Do { step, .. } | Ask::Hold { step } | Ask::Charge { step, .. } if step == of);
        self.deeds.iter().any(|deed| deed.fate == Fate::Done && is_its(deed.ask))
    }
}
