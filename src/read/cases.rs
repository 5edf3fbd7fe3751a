use super::timeline::Fold;
use super::{Snapshot, narration};
use crate::access::{Caller, Permission, Verb};
use crate::case::CaseState;
use crate::case::store::{self, StoredCase};
use crate::engine::load::Loaded;
use crate::listing::{Filter, Page};
use crate::personal::Sight;
use crate::view::{CaseDetail, CaseView};
use crate::{Desk, Result, action};

pub async fn cases(desk: &Desk, caller: &Caller, filter: &Filter) -> Result<Page<CaseView>> {
    let mut at = Snapshot::take(desk, caller, Permission::Read).await?;
    Ok(store::list(&mut at.db, filter).await?.map(|case| view(&case, Sight::Masked)))
}

pub async fn case(desk: &Desk, caller: &Caller, id: &str) -> Result<CaseDetail> {
    let mut at = Snapshot::by_key(desk, caller, Permission::Read).await?;
    let case = store::get(&mut at.db, id.parse()?).await?;
    let order = at.order_views(case.order_id.as_slice()).await?.pop();
    let loaded = Loaded::find(desk, &mut at.db, &[], case.order_id.as_slice()).await?;
    let stored = case.saga_id.and_then(|saga| loaded.sagas.get(&saga));
    let saga = stored.map(|stored| &stored.saga);
    let history = at.history(&case.timeline()).await?;
    let about_it = history.entries.iter().filter(|entry| narration::case_of(&entry.event) == Some(case.id));
    let folds: Vec<_> = about_it.map(Fold::of).collect();

    let mending = if case.kind == crate::case::CaseKind::Stranded { Verb::Compensate } else { Verb::RetrySaga };
    let retry = match stored.filter(|_| case.resolution.is_none()) {
        Some(stored) => at.saga_offers(stored).await?.into_iter().find(|offer| offer.action == mending),
        None => None,
    };
    let owning = if case.owner.as_ref() == Some(&caller.name) { Verb::ReleaseCase } else { Verb::ClaimCase };
    let tending =
        [owning, Verb::NoteCase, Verb::LinkTicket].map(|verb| action::tend_case::offer(verb, &case, &caller.name));
    let resolve = action::resolve_case::offer(&case, saga, at.now);
    let config = desk.config.load_full();
    let refunds =
        case.order_id.iter().flat_map(|order| super::orders::refund_offers(order, &loaded.of_order(order), &config));
    let refunds: Vec<_> = refunds.filter(|offer| offer.amount.is_some()).collect();
    Ok(CaseDetail {
        order,
        message_id: saga.and_then(|saga| action::resolve_case::message_of(&case, saga)),
        history: history.narrate(&mut at.db, &folds, false).await?,
        offers: at.as_offered(retry.into_iter().chain([resolve]).chain(refunds).chain(tending)),
        case: view(&case, history.sight),
    })
}

pub(super) fn view(case: &StoredCase, sight: Sight) -> CaseView {
    let StoredCase { id, order_id, saga_id, kind, title, owner, ticket_url, version, .. } = case.clone();
    let StoredCase { opened_at, opened_by, resolution, resolved_at, resolved_by, .. } = case.clone();
    let state = if resolution.is_some() { CaseState::Resolved } else { CaseState::Open };
    let title = title.show(sight);
    CaseView {
        id,
        order_id,
        saga_id,
        kind,
        state,
        title,
        owner,
        ticket_url,
        version,
        opened_at,
        opened_by,
        resolution,
        resolved_at,
        resolved_by,
    }
}
