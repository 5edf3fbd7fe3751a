use super::{Snapshot, runs, steps};
use crate::access::{Caller, Permission, Verb};
use crate::action::at_source::Subject;
use crate::engine::load::Loaded;
use crate::listing::{Filter, Page};
use crate::saga::SagaId;
use crate::saga::store::StoredSaga;
use crate::standing::attached;
use crate::view::{Offer, SagaView};
use crate::{Desk, Result, action};

pub async fn sagas(desk: &Desk, caller: &Caller, filter: &Filter) -> Result<Page<SagaView>> {
    let mut at = Snapshot::take(desk, caller, Permission::ReadSagas).await?;
    let Page { items: ids, next } = crate::saga::lists::list(&mut at.db, filter, &caller.zone, false).await?;
    let loaded = Loaded::find(desk, &mut at.db, &ids, &[]).await?;
    Ok(Page { items: loaded.sagas.values().rev().map(view).collect(), next })
}

pub async fn saga(desk: &Desk, caller: &Caller, id: &str) -> Result<SagaView> {
    let mut at = Snapshot::by_key(desk, caller, Permission::ReadSagas).await?;
    let id: SagaId = id.parse()?;
    let loaded = Loaded::find(desk, &mut at.db, &[id], &[]).await?;
    let stored = loaded.saga(id)?;
    at.saga_detail(stored).await
}

pub(super) fn view(stored: &StoredSaga) -> SagaView {
    let saga = &stored.saga;
    SagaView {
        id: saga.id,
        order_id: saga.order_id.clone(),
        saga: saga.definition.name.clone(),
        source: saga.attached().map(|own| own.source.clone()),
        their_id: saga.attached().map(|own| own.their_id.clone()).filter(|id| !id.is_empty()),
        state: stored.state,
        version: stored.version,
        total: saga.total,
        started_at: stored.started_at,
        state_since: stored.state_since,
        trace_id: (saga.is_run_here() || stored.contents.traceparent.is_some())
            .then(|| stored.contents.trace_id(saga.id)),
        trace_url: None,
        at_step: saga.at_step(),
        steps: match saga.run() {
            Some((flow, run)) => runs::steps(flow, run),
            None => {
                saga.steps().map(|step| steps::view(saga, step)).chain(saga.attached().map(attached::step)).collect()
            }
        },
        offers: Vec::new(),
    }
}

impl Snapshot<'_> {
    pub(super) async fn saga_detail(&mut self, stored: &StoredSaga) -> Result<SagaView> {
        let view = view(stored);
        let trace_url = view.trace_id.as_ref().and_then(|id| self.desk.config.load().telemetry.trace_link(id));
        Ok(SagaView { offers: self.saga_offers(stored).await?, trace_url, ..view })
    }

    pub(super) async fn saga_offers(&mut self, stored: &StoredSaga) -> Result<Vec<Offer>> {
        let (saga, now) = (&stored.saga, self.now);
        if saga.run().is_some() {
            let refunded =
                action::fit::desk_refunds(&crate::payment::store::of_orders(&mut self.db, &[&saga.order_id]).await?);
            let config = self.desk.config.load();
            let offers = [Verb::RetrySaga, Verb::Compensate]
                .map(|verb| action::publish::offer(&config, verb, stored, &refunded));
            return Ok(self.as_offered(offers.into_iter().chain([action::resolve_saga::offer(stored, now)])));
        }
        if saga.attached().is_some()
            && let Some(subject) = Subject::find(self.desk, &mut self.db, saga.id.0).await?
        {
            let at_source = [Verb::RetrySaga, Verb::Compensate].map(|verb| subject.offer_for_saga(verb, stored));
            return Ok(self.as_offered(at_source.into_iter().chain([action::resolve_saga::offer(stored, now)])));
        }
        let mut offers = vec![action::retry::offer_for_saga(stored, now)];
        let is_ours =
            |slot| saga.payment(saga.message_id(slot)).is_none_or(|own| own.origin == crate::payment::Origin::Desk);
        let unknown = saga.stalled().filter(|(slot, call)| call.state.is_open() && is_ours(*slot));
        offers.extend(unknown.map(|(slot, _)| action::record::offer(stored, saga.message_id(slot), now)));
        offers.extend([action::compensate::offer(stored, now), action::resolve_saga::offer(stored, now)]);
        Ok(self.as_offered(offers))
    }

    pub(super) fn as_offered(&self, offers: impl IntoIterator<Item = Offer>) -> Vec<Offer> {
        offers.into_iter().map(|offer| offer.to(self.caller)).collect()
    }
}
