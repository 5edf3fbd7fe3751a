//! Requests, each beside its evidence.

use super::Snapshot;
use crate::access::{Caller, Permission, Verb};
use crate::action::approve;
use crate::approval::store::{self, StoredRequest};
use crate::approval::{Measure, RequestId, RequestState};
use crate::engine::load::Loaded;
use crate::listing::{Filter, Page};
use crate::order::OrderId;
use crate::personal::Sight;
use crate::standing::evidence::Dossier;
use crate::view::{OtherRequest, RequestView};
use crate::{Desk, Problem, Result};

pub async fn requests(desk: &Desk, caller: &Caller, filter: &Filter) -> Result<Page<RequestView>> {
    let mut at = Snapshot::take(desk, caller, Permission::Read).await?;
    let Page { items: ids, next } = store::list(&mut at.db, filter).await?;
    Ok(Page { items: at.request_views(&ids, Sight::Masked).await?, next })
}

pub async fn request(desk: &Desk, caller: &Caller, id: &str) -> Result<RequestView> {
    let mut at = Snapshot::by_key(desk, caller, Permission::Read).await?;
    let request = store::get(&mut at.db, id.parse()?).await?;
    let sight = at.sight_of(&request.order_id).await?;
    at.request_views(&[request.id], sight).await?.pop().ok_or_else(|| Problem::not_found("request", id))
}

impl Snapshot<'_> {
    async fn request_views(&mut self, ids: &[RequestId], sight: Sight) -> Result<Vec<RequestView>> {
        let orders: Vec<_> = store::find(&mut self.db, ids, &[]).await?.into_iter().map(|own| own.order_id).collect();
        let loaded = Loaded::find(self.desk, &mut self.db, &[], &orders).await?;
        let all = self.requests_of(&orders, &loaded, sight).await?;
        Ok(ids.iter().filter_map(|id| all.iter().find(|request| request.id == *id).cloned()).collect())
    }

    /// `loaded` holds every saga of these orders.
    pub(super) async fn requests_of(
        &mut self,
        orders: &[OrderId],
        loaded: &Loaded,
        sight: Sight,
    ) -> Result<Vec<RequestView>> {
        let mut requests = store::find(&mut self.db, &[], orders).await?;
        if requests.is_empty() {
            return Ok(Vec::new());
        }
        let dossier = Dossier::read(self.desk, &mut self.db, loaded, orders).await?;
        for request in &mut requests {
            // The stored state learns of a send only with its outcome.
            let latest = dossier.saga(request)?.request_states().find(|(id, _)| *id == request.id);
            request.state = latest.map_or(request.state, |(_, state)| state);
        }
        requests.iter().map(|request| self.request_view(request, &requests, &dossier, sight)).collect()
    }

    fn request_view(
        &self,
        request: &StoredRequest,
        all: &[StoredRequest],
        dossier: &Dossier,
        sight: Sight,
    ) -> Result<RequestView> {
        let StoredRequest { id, order_id, saga_id, title, money, state, requested_at, requested_by, .. } =
            request.clone();
        let others = all.iter().filter(|other| other.order_id == order_id && other.id != id).cloned();
        let others = others.map(|StoredRequest { id, title, state, requested_by, requested_at, .. }| OtherRequest {
            id,
            title,
            state,
            requested_by,
            requested_at,
        });
        let refund = dossier.saga(request)?.payments.iter().rfind(|payment| payment.request_id == Some(id));
        let (message_id, reference) = match &request.measure {
            Measure::RefundElsewhere { reference, .. } => (None, Some(reference.clone())),
            _ => (refund.map(|refund| refund.id), refund.and_then(|refund| refund.reference.clone())),
        };
        let verbs: &[Verb] = match state {
            RequestState::Requested if requested_by == self.caller.name => &[Verb::Approve, Verb::Withdraw],
            RequestState::Requested => &[Verb::Approve, Verb::Reject],
            _ => &[],
        };
        Ok(RequestView {
            kind: <&str>::from(&request.measure).to_owned(),
            version: dossier.version(request),
            reason: request.reason.show(sight),
            decided_at: request.decided_at,
            decided_by: request.decided_by.clone(),
            access_note: request.access_note.clone(),
            decision_note: request.decision_note.as_ref().map(|note| note.show(sight)),
            evidence: request.evidence.clone().unwrap_or_else(|| dossier.evidence(&order_id)),
            other_requests: others.collect(),
            offers: verbs.iter().map(|verb| approve::offer(*verb, request, dossier, self.caller, self.now)).collect(),
            id,
            order_id,
            saga_id,
            title,
            money,
            state,
            requested_at,
            requested_by,
            message_id,
            reference,
        })
    }
}
