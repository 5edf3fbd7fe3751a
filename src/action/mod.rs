//! What a person can do. Each action is one function, which states an offer from what it has locked and
//! then carries it out. A preview is the same function, stopped at the offer.

mod act;
pub(crate) mod approve;
pub(crate) mod archive;
mod ask;
pub(crate) mod at_broker;
pub(crate) mod at_source;
pub(crate) mod bulk;
pub(crate) mod compensate;
mod consequences;
pub(crate) mod discard;
pub(crate) mod erase;
pub(crate) mod fit;
pub(crate) mod note;
mod offer;
pub(crate) mod open_case;
pub(crate) mod pause;
mod people;
pub(crate) mod publish;
pub mod reconcile;
pub(crate) mod record;
pub(crate) mod request_refund;
pub(crate) mod resolve_case;
pub(crate) mod resolve_saga;
pub mod restore_backup;
pub(crate) mod retry;
pub(crate) mod reveal;
pub mod sign_in;
pub mod single_sign_on;
pub(crate) mod tend_alert;
pub(crate) mod tend_case;
pub(crate) mod tend_group;
mod tokens;

pub use act::{perform, preview};
pub use request_refund::charge_to_refund;

use crate::access::Verb;
use serde::Serialize;

#[derive(Clone, Debug)]
pub struct Request {
    pub verb: Verb,
    pub target: String,
    /// The one that the caller saw.
    pub version: Option<i64>,
    pub reason: String,
    pub text: String,
    pub choices: Vec<String>,
    pub amount: Option<Amount>,
    /// Names one submission. Sent again, it is answered as before and does nothing.
    pub once: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub enum Amount {
    MinorUnits(i64),
    Typed(String),
}

impl Request {
    pub fn new(verb: Verb, target: impl Into<String>) -> Self {
        let (reason, text) = Default::default();
        Self { verb, target: target.into(), version: None, reason, text, choices: Vec::new(), amount: None, once: None }
    }

    pub fn choosing(self, choices: &[impl ToString]) -> Self {
        Self { choices: choices.iter().map(ToString::to_string).collect(), ..self }
    }
}
