//! One turn of a bulk action, in one transaction: learn what came of the items that were sent, then send some more.

use super::outcome::{self, Standing};
use crate::access::{Permission, credentials};
use crate::action::act::{Act, Stop};
use crate::action::{Request, fit};
use crate::bulk::course::Course;
use crate::bulk::store::{self, Item, StoredBulk};
use crate::bulk::{BulkId, BulkState, BulkVerb, ItemState, Items};
use crate::engine::work::Work;
use crate::message::MessageId;
use crate::problem::Code;
use crate::saga::SagaId;
use crate::{Desk, Problem, Result, audit};
use chrono::TimeDelta;

/// So that their locks are held only briefly.
const MOST_AT_ONCE: i64 = 500;
/// After the trial. Some steps take days, and a run must not.
const WAIT_FOR_A_PROMISE: TimeDelta = TimeDelta::minutes(1);

/// Says whether it sent any.
pub async fn take(desk: &Desk, id: BulkId) -> Result<bool> {
    match try_turn(desk, id).await {
        // It would meet the same fault in every turn.
        Err(Problem { code: Code::Internal, detail, .. }) => {
            let mut db = desk.db.write().await?;
            let mut course = store::lock(&mut db, id).await?.course;
            if course.state.is_sending() {
                course.end(BulkState::Stopped, detail);
                store::update(&mut db, id, &course, desk.clock.now()).await?;
            }
            Ok(db.commit().await.map(|()| false)?)
        }
        result => result,
    }
}

async fn try_turn(desk: &Desk, id: BulkId) -> Result<bool> {
    let mut work = Work::begin(desk).await?;
    let Some(run) = store::try_lock(&mut work.db, id).await? else { return Ok(false) };
    let mut course = run.course.clone();
    settle(desk, &mut work, &run, &mut course).await?;
    course.go_on();
    let caller = &run.plan.caller;
    if course.state.is_sending() && !credentials::still_permit(&mut work.db, caller, Permission::Operate).await? {
        course
            .end(BulkState::Cancelled, format!("Cancelled, since {} has lost the access that it ran on.", caller.name));
    }
    let room = course.room(work.now).min(MOST_AT_ONCE);
    let mut next = store::items(&mut work.db, id, Some(ItemState::Waiting), course.reached, room).await?;
    if !next.is_empty() {
        let requests = Vec::from_iter(next.iter().map(|item| request(&run, item)));
        let mut act = Act { is_part_of: Some(id), ..Act::within(desk, work, &run.plan.caller, &requests[0]) };
        send(&mut act, &run, &mut course, &requests, &mut next).await?;
        store::move_items(&mut act.work.db, id, ItemState::Waiting, &next).await?;
        course.go_on();
        return finish(desk, act.work, &run, &course).await.map(|()| true);
    }
    finish(desk, work, &run, &course).await.map(|()| false)
}

async fn finish(desk: &Desk, mut work: Work<'_>, run: &StoredBulk, course: &Course) -> Result<()> {
    if *course == run.course {
        return Ok(work.db.commit().await?);
    }
    store::update(&mut work.db, run.id, course, work.now).await?;
    work.commit().await?;
    desk.live.note_lists();
    if course.state != run.course.state {
        tracing::info!(bulk_action_id = %run.id, state = %course.state, why = course.why, "bulk action");
    }
    Ok(())
}

async fn settle(desk: &Desk, work: &mut Work<'_>, run: &StoredBulk, course: &mut Course) -> Result<()> {
    let sent = store::items(&mut work.db, run.id, Some(ItemState::Sent), 0, course.count(ItemState::Sent)).await?;
    if sent.is_empty() {
        return Ok(());
    }
    let (standing, mut settled) = (Standing::read(desk, &mut work.db, &run.plan, &sent).await?, Vec::new());
    for item in sent {
        // A service that accepts a message has not shown that it can handle it.
        let is_of_the_trial = course.is_of_the_trial(item.place);
        let must_wait = is_of_the_trial || item.sent_at > Some(work.now - WAIT_FOR_A_PROMISE);
        let is_promise = |(state, why): &outcome::Outcome| *state == ItemState::Accepted && why.is_none();
        if let Some((state, why)) = standing.of(&item, is_of_the_trial).filter(|own| !(is_promise(own) && must_wait)) {
            course.settle(item.place, state, why.as_deref());
            settled.push(Item { state, why, ..item });
        }
    }
    store::move_items(&mut work.db, run.id, ItemState::Sent, &settled).await
}

fn request(StoredBulk { plan, .. }: &StoredBulk, item: &Item) -> Request {
    Request {
        // A retry acts only on what is still stalled. Compensating would also cancel an order that has recovered.
        version: (plan.action == BulkVerb::Compensate).then_some(item.version),
        reason: String::from_utf8_lossy(plan.reason.bytes()).into_owned(),
        ..Request::new(plan.action.verb_for_one(plan.items), item.target)
    }
}

async fn send<'a>(
    act: &mut Act<'a>,
    run: &StoredBulk,
    course: &mut Course,
    requests: &'a [Request],
    items: &mut [Item],
) -> Result<()> {
    match run.plan.items {
        Items::DeadLetters => {
            act.lock_dead_letters(&Vec::from_iter(items.iter().map(|item| MessageId(item.target)))).await?
        }
        Items::Sagas => act.work.lock(&Vec::from_iter(items.iter().map(|item| SagaId(item.target)))).await?,
    }
    if run.plan.action == BulkVerb::Retry {
        act.fates = fit::fates(&mut act.work.db, &Vec::from_iter(items.iter().flat_map(|item| &item.order_id))).await?;
    }
    let mut records = Vec::new();
    for (item, request) in items.iter_mut().zip(requests) {
        act.request = request;
        if let Some(stored) = act.work.loaded.sagas.get(&SagaId::within(item.target)) {
            (item.mark, item.was_forward) = (outcome::mark(&stored.saga), !stored.saga.is_being_undone());
        }
        (item.state, item.why) = match act.run().await {
            Ok(done) => {
                item.sent_at = Some(act.work.now);
                records.push(act.record(&done)?);
                match run.plan.action {
                    _ if done.needs_approval => {
                        (ItemState::Requested, Some(format!("Request {} waits for an approver.", done.id)))
                    }
                    BulkVerb::Archive => (ItemState::Succeeded, None),
                    _ => (ItemState::Sent, None),
                }
            }
            Err(Stop::Refused(problem)) if problem.code.status() >= 500 => return Err(problem),
            Err(Stop::Refused(Problem { code: Code::Changed, .. })) => {
                (ItemState::Skipped, Some("It has changed since the run was confirmed.".to_owned()))
            }
            Err(stop) => (ItemState::Skipped, Some(Problem::from(stop).detail)),
        };
        course.take(item.place, item.state != ItemState::Skipped, act.work.now);
        if !matches!(item.state, ItemState::Sent | ItemState::Skipped) {
            course.settle(item.place, item.state, None);
        }
    }
    act.work.yield_to_live_traffic();
    audit::store::append(&mut act.work.db, &records, act.work.now).await
}
