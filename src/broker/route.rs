//! The route of a message that the desk has taken from a broker and keeps as a dead letter.

use super::Inlet;
use crate::message::FROM_A_BROKER;
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};

const NOT_IN_A_PART: &AsciiSet = &CONTROLS.add(b':').add(b'/').add(b'%');

#[derive(Debug, PartialEq)]
pub struct Whence {
    pub broker: String,
    /// Events and replies are dead letters only where the desk could not read them.
    pub inlet: Inlet,
    /// The queue or topic in which it failed, if its headers say.
    pub origin: Option<String>,
}

impl Whence {
    pub fn route(&self) -> String {
        let parts = match &self.inlet {
            Inlet::Events => vec![&*self.broker, "events"],
            Inlet::Replies => vec![&*self.broker, "replies"],
            Inlet::DeadLetters(name) => vec![&*self.broker, name, self.origin.as_deref().unwrap_or_default()],
        };
        let parts = Vec::from_iter(parts.into_iter().map(|part| utf8_percent_encode(part, NOT_IN_A_PART).to_string()));
        format!("{FROM_A_BROKER}{}", parts.join(":"))
    }

    pub fn of(route: &str) -> Option<Self> {
        let parts = route.strip_prefix(FROM_A_BROKER).filter(|rest| !rest.contains('/'))?.split(':');
        let mut parts = parts.map(|part| percent_decode_str(part).decode_utf8_lossy().into_owned());
        let (broker, name) = (parts.next()?, parts.next()?);
        let (inlet, origin) = match parts.next() {
            Some(origin) => (Inlet::DeadLetters(name), Some(origin).filter(|origin| !origin.is_empty())),
            None if name == "replies" => (Inlet::Replies, None),
            None => (Inlet::Events, None),
        };
        Some(Self { broker, inlet, origin })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_names_come_back_from_their_route() {
        let letters = |name: &str| Inlet::DeadLetters(name.to_owned());
        let cases = [
            (Inlet::Events, None),
            (Inlet::Replies, None),
            (letters("replies"), None),
            (letters("Shop:Orders/dead 100%"), Some("הזמנות/a:b")),
        ];
        for (inlet, origin) in cases {
            let whence = Whence { broker: "main: eu".to_owned(), inlet, origin: origin.map(str::to_owned) };
            assert_eq!(Whence::of(&whence.route()), Some(whence));
        }
        assert_eq!(Whence::of("brokers/action/a:b"), None, "a saga may be called brokers");
    }
}
