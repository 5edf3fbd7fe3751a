//! A service's later word on a step that it had only accepted.

use super::call::{MOST_REPLY_BYTES, Response};
use super::settle::Job;
use crate::access::{Caller, Permission};
use crate::message::MessageId;
use crate::outbox::Outcome;
use crate::personal::Personal;
use crate::timeline::{Attempt, Via};
use crate::{Desk, Problem, Result};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

text_enum! {
    pub enum ReplyOutcome { Done, Refused }
}

/// A service's word on a step whose outcome is open.
#[derive(Deserialize, Serialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Reply {
    pub outcome: ReplyOutcome,
    /// Passed to later steps. A payment's may give its `reference`.
    #[schema(value_type = Option<Object>)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

impl Desk {
    pub async fn reply(&self, caller: &Caller, message: MessageId, reply: Reply) -> Result<()> {
        caller.require(Permission::RunSagas)?;
        if caller.is_person {
            // A reply is believed without a second person, so a person must not be able to pose as the service.
            let detail = "Only a service's own token may reply. A person records the outcome instead, with evidence.";
            return Err(Problem::new(crate::problem::Code::Forbidden, detail));
        }
        self.take_reply(&caller.name, message, reply).await
    }

    /// `from` is a token's name or a broker's.
    pub(crate) async fn take_reply(&self, from: &str, message: MessageId, reply: Reply) -> Result<()> {
        let body = crate::db::to_json(&reply)?;
        if body.len() > MOST_REPLY_BYTES {
            return Err(Problem::invalid("result", format!("A reply may be up to {MOST_REPLY_BYTES} bytes.")));
        }
        let outcome = if reply.outcome == ReplyOutcome::Done { Outcome::Done } else { Outcome::Refused };
        let response = Response {
            attempt: Attempt { from: Some(from.to_owned()), ..Attempt::new(outcome, Via::Reply) },
            body: Some(Personal::new(body)),
            result: reply.result.map(|result| Personal::new(result.get().to_owned())),
            ..Response::new(outcome, Via::Reply)
        };
        self.inputs.submit(self, Job::Reply(message, Box::new(response))).await
    }
}
