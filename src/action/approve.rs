//! Approves, rejects or withdraws a request.

use super::act::{Act, Acted, Place};
use super::offer::effects;
use super::{consequences, request_refund, resolve_case};
use crate::access::grants::{self, people_behind};
use crate::access::{Caller, Verb};
use crate::approval::store::{self as requests, Ruling, StoredRequest};
use crate::approval::{Evidence, Measure, RequestState};
use crate::case::Resolution;
use crate::db::Connection;
use crate::engine::load::Loaded;
use crate::problem::Code;
use crate::saga::rules::Input;
use crate::saga::store::StoredSaga;
use crate::standing::evidence::Dossier;
use crate::view::Offer;
use crate::{DateTime, Problem, Result, audit};

pub fn offer(verb: Verb, request: &StoredRequest, dossier: &Dossier, caller: &Caller, now: DateTime) -> Offer {
    let saga = dossier.saga(request);
    let (label, effects) = match verb {
        Verb::Approve => {
            let input = Input::Approved(None, request.measure.clone());
            let effects = saga.clone().and_then(|saga| consequences::of(saga, input, now));
            ("Approve", dossier.holdup(request).and(effects))
        }
        Verb::Reject => ("Reject", effects(["Nothing is paid or changed. The requester sees your reason."])),
        _ => ("Withdraw", effects(["Takes your request out of the queue. Nothing is paid or changed."])),
    };
    let effects = may_decide(verb, request, caller).and(is_waiting(request)).and(effects);
    let mut offer = Offer::new(verb, request.id, label, effects).at(dossier.version(request));
    if let (Verb::Approve, Measure::Refund { charge, .. }, Ok(saga)) = (verb, &request.measure, saga) {
        offer.warnings.extend(saga.payment(*charge).and_then(|paid| request_refund::failed_refund_warning(saga, paid)));
        let alike = saga.payments.iter().filter(|own| own.money == request.money && own.state.may_have_moved_money());
        let twin = alike.filter_map(|refund| refund.request_id).find(|other| *other != request.id);
        offer.warnings.extend(twin.map(|twin| format!("Request {twin} has been approved for the same amount.")));
    }
    offer.warnings.extend(dossier.attached.warning(&request.order_id).filter(|_| verb == Verb::Approve));
    offer
}

fn may_decide(verb: Verb, request: &StoredRequest, caller: &Caller) -> Result<()> {
    caller.require(verb.permission())?;
    let is_own = caller.name == request.requested_by;
    let could_have_requested = |maker: &String| {
        *maker == request.requested_by || request.token_makers.contains(maker) && *maker != Caller::command_line().name
    };
    let why = match verb {
        Verb::Withdraw if is_own => return Ok(()),
        Verb::Withdraw => "Only its requester can withdraw a request.",
        _ if !caller.is_person => "Only a person can decide a request. Use a token that is made out to one.",
        _ if is_own => "It is your own request, so another approver must decide it.",
        _ if request.token_makers.contains(&caller.name) => {
            "It was requested with a token that you made, so another approver must decide it."
        }
        _ if caller.token_makers.iter().any(could_have_requested) => {
            "Whoever made the token that you are using could also have made this request. Sign in to decide it."
        }
        _ => return Ok(()),
    };
    Err(Problem::new(Code::Forbidden, why))
}

fn is_waiting(request: &StoredRequest) -> Result<()> {
    let did = match request.state {
        RequestState::Requested => return Ok(()),
        RequestState::Withdrawn => "withdrawn",
        RequestState::Rejected => "rejected",
        _ => "approved",
    };
    Err(Problem::wrong_state(format!("{} has {did} it already.", request.decided_by.as_deref().unwrap_or_default())))
}

pub(super) async fn run(act: &mut Act<'_>) -> Acted {
    let (verb, id) = (act.request.verb, act.request.target.parse()?);
    let StoredRequest { saga_id: saga, order_id, .. } = requests::get(&mut act.work.db, id).await?;
    act.work.lock_orders(std::slice::from_ref(&order_id)).await?;
    let stored = act.work.loaded.saga(saga)?.clone();
    let request = requests::get(&mut act.work.db, id).await?;
    let orders = std::slice::from_ref(&request.order_id);
    let loaded = Loaded::find(act.desk, &mut act.work.db, &[], orders).await?;
    let dossier = Dossier::read(act.desk, &mut act.work.db, &loaded, orders).await?;
    let evidence = dossier.evidence(&request.order_id);

    let mut offer = offer_since_seen(act, &request, &dossier, &evidence)?;
    let access_note = if verb == Verb::Approve { access_note(act, &request).await? } else { None };
    offer.warnings.extend(access_note.iter().map(|note| format!("{note} The approval will say so.")));
    act.confirm(offer)?;

    let (state, did) = match verb {
        Verb::Approve => (RequestState::Approved, "Approved"),
        Verb::Reject => (RequestState::Rejected, "Rejected"),
        _ => (RequestState::Withdrawn, "Withdrew"),
    };
    let ruling = Ruling {
        state,
        by: &act.caller.name,
        note: act.reason(),
        evidence: &evidence,
        access_note: access_note.as_deref(),
    };
    requests::decide(&mut act.work.db, id, ruling, act.work.now).await?;
    let remark = access_note.map(|note| format!(". {}", note.trim_end_matches('.'))).unwrap_or_default();
    let done = act.note(Place::of_saga(&stored, None), format!("{did} request {id}: {}{remark}", request.title));
    if verb == Verb::Approve {
        let approval = approval_of(&mut act.work.db, &request, &stored).await?;
        act.apply(saga, approval).await?;
        if let Measure::WriteOff { case } = request.measure {
            resolve_case::close(act, case, Resolution::NotNeeded).await?;
        }
    }
    Ok(done)
}

/// An approval is only for the money as its approver saw it.
fn offer_since_seen(act: &Act<'_>, request: &StoredRequest, dossier: &Dossier, evidence: &Evidence) -> Acted<Offer> {
    let verb = act.request.verb;
    let mut offer = offer(verb, request, dossier, act.caller, act.work.now);
    offer.label = format!("{} request {}: {}", offer.label, request.id, request.title);
    if verb == Verb::Approve && offer.refusal.is_none() {
        let changes = act.request.version.and_then(|seen| dossier.changes_since(request, seen));
        match changes {
            Some(changes) if act.is_preview => offer.warnings.insert(0, changes),
            Some(changes) => return Err(Problem::new(Code::Changed, format!("{changes} Nothing was approved.")).into()),
            None if act.request.version.is_none() && !act.is_preview => {
                let detail = "An approval must carry the `version` of the request that you saw.";
                return Err(Problem::invalid("version", detail).into());
            }
            None => {}
        }
        offer.effects.insert(0, format!("Order {}: {}", request.order_id, evidence.verdict));
    } else if offer.refusal.is_some() {
        // Its own reason says more than that something has changed.
        offer.version = None;
    }
    Ok(offer)
}

/// A refund that was made after a backup had the key that is next on the restored record. One that is asked for since
/// is another refund, and must not be answered with that one's reply.
async fn approval_of(db: &mut Connection, request: &StoredRequest, saga: &StoredSaga) -> Result<Input> {
    // Not a later restore, or a request that is approved again after that would be paid again.
    let restored_at = audit::store::last_time_of(db, Verb::RestoreBackup, Some(request.requested_at)).await?;
    Ok(match (&request.measure, restored_at.filter(|at| saga.started_at < *at)) {
        (&Measure::Refund { charge, amount }, Some(at)) => {
            // By the time, since one backup may be restored twice. It leaves rounds for retries.
            let round = 32 + at.timestamp().rem_euclid(192) as u16;
            Input::RefundAfresh { request: request.id, charge, amount, round }
        }
        (measure, _) => Input::Approved(Some(request.id), measure.clone()),
    })
}

async fn access_note(act: &mut Act<'_>, request: &StoredRequest) -> Result<Option<String>> {
    let requesters = people_behind(&request.requested_by, &request.token_makers);
    let approvers = people_behind(&act.caller.name, &act.caller.token_makers);
    match act.caller.name == request.requested_by {
        true => Ok(None),
        false => grants::tie(&mut act.work.db, &requesters, &approvers, act.work.now).await,
    }
}
