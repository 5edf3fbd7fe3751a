use super::balance::Sums;
use super::explanation::{Explainer, Outlook};
use super::timeline::History;
use super::{Snapshot, cases, sagas, verdict};
use crate::access::{Caller, Permission};
use crate::action::{Offer, Verb, request_refund};
use crate::approval::RequestState;
use crate::engine::Desk;
use crate::engine::load::Loaded;
use crate::listing::{self, Filter, Page};
use crate::money::Money;
use crate::order::OrderId;
use crate::order::store::{self, StoredOrder};
use crate::personal::{Personal, Sight};
use crate::timeline::Topic;
use crate::view::{CustomerView, OrderDetail, OrderPage, OrderView};
use crate::{Result, action, case, destination, saga};

pub async fn orders(desk: &Desk, caller: &Caller, filter: &Filter) -> Result<Page<OrderView>> {
    let mut at = Snapshot::take(desk, caller, Permission::Read).await?;
    // An order has no state of its own, so on its own that filter walks the sagas' index.
    let is_by_state =
        listing::text("state", &filter.state)?.is_some() && listing::text("money", &filter.money)?.is_none();
    let Page { items: ids, next } = if is_by_state {
        let page = saga::store::list(&mut at.db, filter, &caller.zone, true).await?;
        let found = saga::store::find(&mut at.db, &desk.definitions, &page.items, &[]).await?;
        Page { items: found.into_iter().rev().map(|stored| stored.saga.order_id).collect(), next: page.next }
    } else {
        store::list(&mut at.db, filter, &caller.zone).await?
    };
    Ok(Page { items: at.order_views(&ids).await?, next })
}

pub async fn order(desk: &Desk, caller: &Caller, id: &str) -> Result<OrderDetail> {
    Ok(Snapshot::take(desk, caller, Permission::Read).await?.order_detail(id).await?.0)
}

pub async fn order_page(
    desk: &Desk,
    caller: &Caller,
    id: &str,
    filter: &Filter,
    topic: Option<Topic>,
) -> Result<OrderPage> {
    let mut at = Snapshot::take(desk, caller, Permission::Read).await?;
    let (detail, history) = at.order_detail(id).await?;
    Ok(OrderPage { detail, timeline: history.page(&mut at.db, filter, topic).await? })
}

pub(super) fn refund_offers(order: &OrderId, sagas: &[&saga::Saga]) -> Vec<Offer> {
    let charges: Vec<_> =
        sagas.iter().flat_map(|saga| saga.paid_charges().map(move |charge| (*saga, charge))).collect();
    let offers = charges.iter().enumerate().flat_map(|(place, (saga, charge))| {
        let which =
            if charges.len() > 1 { format!(" (charge {}, {})", place + 1, charge.money) } else { String::new() };
        [Verb::RequestRefund, Verb::RecordRefund].map(|verb| {
            let offer = request_refund::offer(verb, saga, charge);
            Offer { label: format!("{}{which}", offer.label), ..offer }
        })
    });
    offers.chain(charges.is_empty().then(|| request_refund::refusal(order))).collect()
}

fn view(order: &StoredOrder, loaded: &Loaded) -> OrderView {
    let own = || loaded.sagas.values().filter(|stored| stored.saga.order_id == order.id);
    let sagas: Vec<_> = own().map(|stored| &stored.saga).collect();
    let sums = Sums::of(&sagas);
    let mut balances = sums.balances();
    OrderView {
        id: order.id.clone(),
        order_id: order.id.clone(),
        placed_at: order.placed_at,
        total: Money::from_columns(order.amount, order.currency),
        summary: verdict::summary(&sagas),
        state: verdict::lead(&sagas).map(|saga| saga.state()),
        sagas: own().map(sagas::view).collect(),
        money: balances.next().unwrap_or_default(),
        other_money: balances.collect(),
    }
}

impl Snapshot<'_> {
    pub(super) async fn order_views(&mut self, ids: &[OrderId]) -> Result<Vec<OrderView>> {
        let orders = store::find(&mut self.db, ids).await?;
        let loaded = Loaded::find(self.desk, &mut self.db, &[], ids).await?;
        Ok(orders.iter().map(|order| view(order, &loaded)).collect())
    }

    pub(super) async fn outlook(&mut self) -> Result<Outlook> {
        let destinations = destination::store::by_address(&mut self.db).await?;
        Ok(Outlook { config: self.desk.config.load_full(), destinations, now: self.now })
    }

    async fn order_detail(&mut self, id: &str) -> Result<(OrderDetail, History)> {
        let stored = store::get(&mut self.db, id).await?;
        let loaded = Loaded::find(self.desk, &mut self.db, &[], std::slice::from_ref(&stored.id)).await?;
        let history = self.history(&stored.id).await?;
        let (heard, outlook, sight) = (history.heard(&mut self.db).await?, self.outlook().await?, history.sight);

        let mut order = view(&stored, &loaded);
        for (view, stored) in order.sagas.iter_mut().zip(loaded.sagas.values()) {
            view.offers = self.saga_offers(stored);
        }
        let sagas: Vec<_> = loaded.sagas.values().map(|stored| &stored.saga).collect();
        let explain = |saga| Explainer { saga, queue: &loaded.queue, heard: &heard, outlook: &outlook }.sentences();
        let mut explanation = verdict::lead(&sagas).map(explain).unwrap_or_default();
        let cases = case::store::of_order(&mut self.db, &stored.id).await?;
        let requests = self.requests_of(std::slice::from_ref(&stored.id), &loaded, sight).await?;
        let is_calm = sagas.iter().all(|saga| saga.state() != saga::SagaState::NeedsAttention);
        if requests.iter().any(|request| request.state == RequestState::Requested) {
            explanation.push("An approver needs to decide a request.".to_owned());
        } else if is_calm && cases.iter().all(|case| case.resolution.is_some()) {
            explanation.push("Nobody needs to act.".to_owned());
        }
        let mut offers = refund_offers(&stored.id, &sagas);
        offers.extend([action::note::offer, action::open_case::offer, action::reveal::offer].map(|of| of(&stored.id)));
        let detail = OrderDetail {
            order,
            explanation,
            payments: sagas.iter().flat_map(|saga| saga.payments.clone()).collect(),
            requests,
            cases: cases.iter().map(|case| cases::view(case, sight)).collect(),
            customer: CustomerView {
                id: stored.customer_id.map(|id| Personal::new(id).show(sight)),
                email: stored.email.map(|email| email.show_email(sight)),
                name: stored.name.map(|name| name.show_name(sight)),
            },
            is_revealed: sight == Sight::Revealed,
            offers: self.as_offered(offers),
        };
        Ok((detail, history))
    }
}
