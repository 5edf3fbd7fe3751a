//! The ways in which a call can be made to go wrong, and which of them are set.

use std::collections::{HashMap, VecDeque};

use super::simulator::Simulator;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    /// Confirming an intent, whether on creation or later. Creating one unconfirmed meets no faults.
    Charge,
    Capture,
    Cancel,
    Refund,
    /// Any GET.
    Read,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// Does the work and stores the reply, then drops the connection.
    LoseReply,
    /// Does nothing, and drops the connection.
    LoseRequest,
    /// Does the work, and answers after [`Simulator::release_replies`]. Until then its key is in use.
    HoldReply,
    /// Answers 500, and so does every repeat under that key.
    Stored500 { takes_effect: bool },
    /// Answers 503 and does nothing.
    Unavailable,
    /// Answers 429 and does nothing.
    RateLimited,
    /// Does the work and waits until its webhooks are accepted, then answers as if it were still under way.
    WebhookFirst,
    /// For a charge: the bank asks the customer to authenticate, whatever the card.
    ThreeDSecure,
    /// For a refund: it succeeds, and fails once time has passed.
    FailLater,
}

#[derive(Default)]
pub struct Faults {
    next: HashMap<Operation, VecDeque<Fault>>,
    always: HashMap<Operation, Fault>,
}

impl Fault {
    /// The others change how a call runs, so a call that is answered from its key does not meet them.
    fn strikes_repeats(self) -> bool {
        matches!(self, Self::LoseReply | Self::LoseRequest | Self::HoldReply | Self::Unavailable | Self::RateLimited)
    }
}

impl Faults {
    pub fn take(&mut self, operation: Operation, is_repeat: bool) -> Option<Fault> {
        let strikes = |fault: &Fault| !is_repeat || fault.strikes_repeats();
        let next = self.next.entry(operation).or_default().pop_front_if(|fault| strikes(fault));
        next.or_else(|| self.always.get(&operation).copied().filter(strikes))
    }
}

impl Simulator {
    /// Queues a fault for one call. It comes before whatever [`Simulator::fail_always`] has set.
    pub fn fail_next(&self, operation: Operation, fault: Fault) {
        self.state().faults.next.entry(operation).or_default().push_back(fault);
    }

    pub fn fail_always(&self, operation: Operation, fault: Option<Fault>) {
        let always = &mut self.state().faults.always;
        match fault {
            Some(fault) => always.insert(operation, fault),
            None => always.remove(&operation),
        };
    }

    /// Lets go of the replies that are held now, and not of later ones.
    pub fn release_replies(&self) {
        self.parts.release.send_replace(());
    }

    /// Forgets every idempotency key, as if a day had passed.
    pub fn expire_keys(&self) {
        self.state().account.keys.stored.remove_if(|_| true);
    }

    /// Clears every fault, releases held replies, and resumes the webhooks.
    pub fn mend(&self) {
        self.state().faults = Faults::default();
        self.release_replies();
        self.pause_webhooks(false);
    }

    pub(crate) fn standing_fault(&self, operation: Operation) -> Option<Fault> {
        self.state().faults.always.get(&operation).copied()
    }
}
