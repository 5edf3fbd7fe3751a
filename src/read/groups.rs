//! The dead letters by cause.

use super::Snapshot;
use super::memo::Sharing;
use super::timeline::Fold;
use crate::access::{Caller, Permission, Verb};
use crate::action::tend_group;
use crate::dead_letter::{Group, groups};
use crate::listing::{Filter, Page};
use crate::order::OrderId;
use crate::problem::Code;
use crate::view::GroupDetail;
use crate::{Desk, Problem, Result};

pub async fn groups(desk: &Desk, caller: &Caller, filter: &Filter) -> Result<Page<Group>> {
    let sharing = if *filter == Filter::default() { Sharing::Sum } else { Sharing::ExactSum };
    let (key, filter) = (filter.clone(), filter.clone());
    let read = |desk, caller| async move {
        let mut at = Snapshot::take(&desk, &caller, Permission::Read).await?;
        groups::list(&mut at.db, &filter, at.now).await
    };
    desk.shared_reads.groups.get((desk, caller), sharing, key, read).await
}

pub async fn group(desk: &Desk, caller: &Caller, id: &str) -> Result<GroupDetail> {
    let only = Filter { group: Some(id.to_owned()), ..Filter::default() };
    let group = groups(desk, caller, &only).await?.items.pop().filter(|group| group.id == id);
    let group = group.ok_or_else(|| Problem::new(Code::NotFound, "No dead letter with this cause is open now."))?;
    let mut at = Snapshot::take(desk, caller, Permission::Read).await?;
    let history = at.history(&OrderId::standing_in_for_group(id)).await?;
    let folds = Vec::from_iter(history.entries.iter().map(Fold::of));
    let owning = if group.owner.as_ref() == Some(&caller.name) { Verb::ReleaseGroup } else { Verb::ClaimGroup };
    let offers =
        [owning, Verb::NoteGroup].map(|verb| tend_group::offer(verb, id, group.owner.as_deref(), &caller.name));
    Ok(GroupDetail { history: history.narrate(&mut at.db, &folds, false).await?, offers: at.as_offered(offers), group })
}
