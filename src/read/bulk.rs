use super::Snapshot;
use crate::access::{Caller, Permission, Verb};
use crate::action::bulk::steer;
use crate::bulk::course::Course;
use crate::bulk::store::{self, Item, StoredBulk};
use crate::bulk::{BulkState, ItemState, Items};
use crate::dead_letter::{DeadLetterState, store as dead_letters};
use crate::engine::load::Loaded;
use crate::listing::{self, Filter, Page};
use crate::message::MessageId;
use crate::personal::Sight;
use crate::saga::SagaId;
use crate::view::{BulkItem, BulkView};
use crate::{Desk, Result, words};
use std::collections::HashMap;
use uuid::Uuid;

pub async fn bulk_actions(desk: &Desk, caller: &Caller, filter: &Filter) -> Result<Page<BulkView>> {
    let mut at = Snapshot::take(desk, caller, Permission::Read).await?;
    Ok(store::list(&mut at.db, filter).await?.map(|run| at.bulk_view(run)))
}

pub async fn bulk_action(desk: &Desk, caller: &Caller, id: &str) -> Result<BulkView> {
    let mut at = Snapshot::take(desk, caller, Permission::Read).await?;
    store::get(&mut at.db, id.parse()?).await.map(|run| at.bulk_view(run))
}

/// In the order of their turns.
pub async fn bulk_items(desk: &Desk, caller: &Caller, id: &str, filter: &Filter) -> Result<Page<BulkItem>> {
    let mut at = Snapshot::take(desk, caller, Permission::Read).await?;
    let (run, state) =
        (store::get(&mut at.db, id.parse()?).await?, listing::one_of("state", &filter.state, ItemState::ALL)?);
    let items = store::items(&mut at.db, run.id, state, filter.after()?.unwrap_or(0), filter.rows()?).await?;
    let failed = Vec::from_iter(items.iter().filter(|item| item.state == ItemState::Failed).map(|item| item.target));
    let since = at.fates(run.plan.items, &failed).await?;
    Ok(filter.page(items, |item| item.place)?.map(|Item { place, target, order_id, state, why, sent_at, .. }| {
        let message = (run.plan.items == Items::DeadLetters).then_some(MessageId(target));
        BulkItem { id: target, place, message, order_id, state, why, since: since.get(&target).cloned(), sent_at }
    }))
}

impl Snapshot<'_> {
    /// A failure stays on a run's record, while its message may go on being tried and get through.
    async fn fates(&mut self, items: Items, targets: &[Uuid]) -> Result<HashMap<Uuid, String>> {
        if items == Items::DeadLetters {
            let letters =
                dead_letters::find(&mut self.db, &Vec::from_iter(targets.iter().copied().map(MessageId))).await?;
            let settled = letters.iter().filter(|letter| letter.state == DeadLetterState::Settled);
            return Ok(settled.map(|letter| (letter.id.0, "It has been settled since.".to_owned())).collect());
        }
        let loaded =
            Loaded::find(self.desk, &mut self.db, &Vec::from_iter(targets.iter().copied().map(SagaId)), &[]).await?;
        let ended = loaded.sagas.values().filter(|stored| stored.state.has_ended());
        Ok(ended.map(|stored| (stored.saga.id.0, format!("Its saga is {} now.", stored.state))).collect())
    }

    fn bulk_view(&self, run: StoredBulk) -> BulkView {
        let verbs = match run.course.state {
            state if state.has_ended() => &[][..],
            state if state.is_sending() => &[Verb::PauseBulk, Verb::CancelBulk],
            _ => &[Verb::ResumeBulk, Verb::CancelBulk],
        };
        let offers = self.as_offered(verbs.iter().map(|verb| steer::offer(*verb, &run)));
        let StoredBulk { id, plan, course, started_at, ended_at } = run;
        BulkView {
            id,
            action: plan.action,
            on: plan.items,
            title: plan.title,
            state: course.state,
            summary: summary(&course),
            total: course.counts.values().sum(),
            per_second: course.per_second,
            counts: course.counts,
            started_by: plan.caller.name,
            reason: plan.reason.show(Sight::Masked),
            started_at,
            ended_at,
            offers,
        }
    }
}

fn summary(course: &Course) -> String {
    let number = |state| words::grouped(course.count(state).unsigned_abs());
    let why = course.why.as_deref().unwrap_or_default();
    match course.state {
        BulkState::Trial => {
            "A trial goes first. The rest follow once its sagas have advanced, and a 202 is not yet that.".to_owned()
        }
        BulkState::Running => format!("The trial has passed, and {} are still to go.", number(ItemState::Waiting)),
        BulkState::Paused | BulkState::Stopped => format!("{why} The other {} wait.", number(ItemState::Waiting)),
        BulkState::Failed | BulkState::Cancelled if course.count(ItemState::Freed) == 0 => why.to_owned(),
        BulkState::Failed | BulkState::Cancelled => {
            format!("{why} The other {} were not touched.", number(ItemState::Freed))
        }
        BulkState::Done => {
            format!("Done: {}.", words::listed(course.counts.keys().map(|state| format!("{} {state}", number(*state)))))
        }
    }
}
