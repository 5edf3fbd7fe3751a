use super::{Snapshot, sagas};
use crate::access::{Caller, Permission, Verb};
use crate::action::request_refund;
use crate::config::Config;
use crate::engine::load::Loaded;
use crate::listing::{self, Filter, Page};
use crate::money::Money;
use crate::order::OrderId;
use crate::order::store::{self, StoredOrder};
use crate::standing::attached::Attachments;
use crate::standing::balance::Sums;
use crate::standing::explanation::Outlook;
use crate::standing::verdict;
use crate::view::{Offer, OrderView};
use crate::{Desk, Result, event, saga};

pub async fn orders(desk: &Desk, caller: &Caller, filter: &Filter) -> Result<Page<OrderView>> {
    let mut at = Snapshot::take(desk, caller, Permission::Read).await?;
    // An order has no state of its own, so on its own that filter walks the sagas' index.
    let is_by_state =
        listing::text("state", &filter.state)?.is_some() && listing::text("money", &filter.money)?.is_none();
    let Page { items: ids, next } = if is_by_state {
        let page = saga::lists::list(&mut at.db, filter, &caller.zone, true).await?;
        let found = saga::store::find(&mut at.db, &desk.definitions, &page.items, &[]).await?;
        Page { items: found.into_iter().rev().map(|stored| stored.saga.order_id).collect(), next: page.next }
    } else {
        store::list(&mut at.db, filter, &caller.zone).await?
    };
    Ok(Page { items: at.order_views(&ids).await?, next })
}

pub(super) fn refund_offers(order: &OrderId, sagas: &[&saga::Saga], config: &Config) -> Vec<Offer> {
    let charges: Vec<_> =
        sagas.iter().flat_map(|saga| saga.paid_charges().map(move |charge| (*saga, charge))).collect();
    let offers = charges.iter().enumerate().flat_map(|(place, (saga, charge))| {
        let which =
            if charges.len() > 1 { format!(" (charge {}, {})", place + 1, charge.money) } else { String::new() };
        [Verb::RequestRefund, Verb::RecordRefund].map(|verb| {
            let offer = request_refund::offer(verb, saga, charge, config);
            Offer { label: format!("{}{which}", offer.label), ..offer }
        })
    });
    offers.chain(charges.is_empty().then(|| request_refund::refusal(order))).collect()
}

/// Where it has no saga to speak for it, its source's own word does.
fn elsewhere(order: &StoredOrder, sagas: &[&saga::Saga], attached: &Attachments) -> Option<String> {
    let source = order.source.as_ref().filter(|_| verdict::lead(sagas).is_none());
    let otherwise = source.map(|source| match &order.their_state {
        Some(state) => format!("{} has the order as “{state}”.", crate::words::capitalised(source)),
        None if source == event::ORIGIN => "Events have come for it, and none has started a flow.".to_owned(),
        None => "Nothing unfinished is on record for it.".to_owned(),
    });
    attached.sentences(&order.id).into_iter().next().or(otherwise)
}

pub(super) fn view(order: &StoredOrder, loaded: &Loaded, attached: &Attachments) -> OrderView {
    let own = || loaded.sagas.values().filter(|stored| stored.saga.order_id == order.id);
    let sagas: Vec<_> = own().map(|stored| &stored.saga).collect();
    let sums = Sums::of(&sagas);
    let mut balances = sums.balances();
    OrderView {
        id: order.id.clone(),
        order_id: order.id.clone(),
        placed_at: order.placed_at,
        total: Money::from_columns(order.amount, order.currency),
        summary: verdict::summary(&sagas, elsewhere(order, &sagas, attached)),
        state: verdict::lead(&sagas).map(|saga| saga.state()),
        sagas: own().filter(|stored| stored.saga.ledger().is_none()).map(sagas::view).collect(),
        money: balances.next().unwrap_or_default(),
        other_money: balances.collect(),
    }
}

impl Snapshot<'_> {
    pub(super) async fn order_views(&mut self, ids: &[OrderId]) -> Result<Vec<OrderView>> {
        let orders = store::find(&mut self.db, ids).await?;
        let loaded = Loaded::find(self.desk, &mut self.db, &[], ids).await?;
        let attached = Attachments::read(self.desk, &mut self.db, ids).await?;
        Ok(orders.iter().map(|order| view(order, &loaded, &attached)).collect())
    }

    pub(super) async fn outlook(&mut self) -> Result<Outlook> {
        Outlook::read(self.desk, &mut self.db).await
    }
}
