//! Carries a payment's message to Stripe, and follows up Stripe's webhooks.

mod operations;
mod responses;
mod task;
mod webhook;

use super::delivery::call::Response;
use crate::Desk;
use crate::config::Route;
use crate::destination::describe_timeout;
use crate::message::RouteName;
use crate::message::store::Message;
use crate::outbox::{Errand, Outcome, Queued};
use crate::stripe::Account;
use crate::timeline::Via;
use task::Task;

/// `row` is as it was before this errand's lease. `None` where the errand needs no call.
pub async fn make(
    desk: &Desk,
    account: &Account,
    route: &Route,
    errand: Errand,
    message: &Message,
    row: &Queued,
) -> Option<Response> {
    let via = match errand {
        Errand::Return => return None,
        Errand::Send => Via::Call,
        Errand::Ask => Via::Check,
    };
    let work = async {
        match RouteName::parse(&message.envelope.route) {
            Some(name) => Task::prepare(desk, account, message, row, via).await?.run(name.operation).await,
            None => webhook::follow_up(desk, account, message, via).await,
        }
    };
    // An errand may take several requests, and all of them must end within its lease.
    Some(match tokio::time::timeout(route.pacing.timeout, work).await {
        Ok(Ok(response)) => response,
        Ok(Err(fault)) => responses::to_fault(fault, via, desk.clock.now()),
        Err(_) => Response {
            is_silence: true,
            ..Response::failure(Outcome::Unknown, via, describe_timeout(route.pacing.timeout))
        },
    })
}

const DATABASE_AWAY: crate::stripe::Fault = crate::stripe::Fault::Unclear("the desk's database did not answer");
