use super::timeline::History;
use super::{Snapshot, cases, customer_text, links, sagas};
use crate::access::{Caller, Permission, Verb};
use crate::action::{self, request_refund};
use crate::approval::RequestState;
use crate::config::Config;
use crate::engine::load::Loaded;
use crate::listing::{self, Filter, Page};
use crate::money::Money;
use crate::order::OrderId;
use crate::order::store::{self, StoredOrder};
use crate::personal::{Personal, Sight};
use crate::source::Kind;
use crate::standing::attached::{self, Attachments};
use crate::standing::balance::Sums;
use crate::standing::explanation::{Explainer, NOBODY, ON_CALL, Outlook};
use crate::standing::verdict;
use crate::timeline::Topic;
use crate::view::{CustomerView, Offer, OrderDetail, OrderPage, OrderView};
use crate::{Desk, Result, case, event, saga};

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

fn view(order: &StoredOrder, loaded: &Loaded, attached: &Attachments) -> OrderView {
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

    async fn order_detail(&mut self, id: &str) -> Result<(OrderDetail, History)> {
        let stored = store::get(&mut self.db, id).await?;
        let loaded = Loaded::find(self.desk, &mut self.db, &[], std::slice::from_ref(&stored.id)).await?;
        let history = self.history(&stored.id).await?;
        let (heard, outlook, sight) = (history.heard(&mut self.db).await?, self.outlook().await?, history.sight);

        let attached = Attachments::read(self.desk, &mut self.db, std::slice::from_ref(&stored.id)).await?;
        let mut order = view(&stored, &loaded, &attached);
        for view in &mut order.sagas {
            *view = self.saga_detail(loaded.saga(view.id)?).await?;
        }
        let sagas: Vec<_> = loaded.sagas.values().map(|stored| &stored.saga).collect();
        let explain = |saga: &saga::Saga| match saga.attached() {
            Some(own) if let Some((flow, run)) = saga.run() => super::runs::explanation(own, flow, run, outlook.now),
            Some(own) => attached::explanation(saga, own, outlook.now),
            None => Explainer { saga, queue: &loaded.queue, heard: &heard, outlook: &outlook }.sentences(),
        };
        let ledgers = sagas.iter().copied().filter(|saga| saga.ledger().is_some());
        let mut explanation: Vec<_> = verdict::lead(&sagas).into_iter().chain(ledgers).flat_map(explain).collect();
        explanation.extend(attached.sentences(&stored.id).into_iter().skip(1));
        if attached.has_dead_letters(&stored.id) {
            explanation.push(ON_CALL.to_owned());
        }
        if let Some(last) = explanation.iter().rposition(|sentence| sentence == ON_CALL) {
            let needs_on_call = explanation.remove(last);
            explanation.retain(|sentence| sentence != ON_CALL);
            explanation.push(needs_on_call);
        }
        if stored.source.as_ref().is_some_and(|source| source != event::ORIGIN)
            && !attached.watch(Kind::Payments)
            && !Sums::of(&sagas).has_evidence()
        {
            explanation.push("Its payments are not watched.".to_owned());
        }
        let cases = case::store::of_order(&mut self.db, &stored.id).await?;
        let differences =
            cases.iter().filter(|case| case.kind == case::CaseKind::Difference && case.resolution.is_none());
        explanation.splice(
            ..0,
            differences.take(1).map(|case| format!("The provider's record differs. {}.", case.title.show(sight))),
        );
        let requests = self.requests_of(std::slice::from_ref(&stored.id), &loaded, sight).await?;
        let is_calm = sagas.iter().all(|saga| saga.state() != saga::SagaState::NeedsAttention)
            && !loaded.queue.values().any(|row| !row.message_id.is_lone() && outlook.holds_up(row))
            && attached.are_live()
            && attached.sentences(&stored.id).is_empty()
            && attached::money_left_behind(&sagas).is_none();
        if requests.iter().any(|request| request.state == RequestState::Requested) {
            explanation.push("An approver needs to decide a request.".to_owned());
        } else if is_calm && cases.iter().all(|case| case.resolution.is_some()) {
            explanation.push(NOBODY.to_owned());
        }
        let mut offers = refund_offers(&stored.id, &sagas, &outlook.config);
        for ledger in
            loaded.sagas.values().filter(|own| own.saga.ledger().is_some() && own.saga.stalled().next().is_some())
        {
            let own = self.saga_offers(ledger).await?.into_iter();
            offers.splice(..0, own.filter(|offer| matches!(offer.action, Verb::RetrySaga | Verb::RecordOutcome)));
        }
        offers.splice(..0, self.retry_of_only_dead_letter(&stored.id, &attached).await?);
        let about_it =
            [action::note::offer, action::open_case::offer_to_ask, action::open_case::offer, action::reveal::offer];
        offers.extend(about_it.map(|offer| offer(&stored.id)));
        offers.push(action::erase::offer(&stored.id, None, &sagas));
        let is_about_money = |kind| matches!(kind, case::CaseKind::Difference | case::CaseKind::Conflict);
        let doubts = customer_text::Doubts {
            is_held_up: attached.has_dead_letters(&stored.id),
            is_cancelled_in_its_source: stored.their_state.as_deref().is_some_and(crate::order::reads_as_cancelled),
            is_outdated: stored.source.is_some() && !attached.are_live(),
            is_money_contested: cases.iter().any(|case| case.resolution.is_none() && is_about_money(case.kind)),
        };
        let payments = Vec::from_iter(sagas.iter().flat_map(|saga| saga.payments.clone()));
        let detail = OrderDetail {
            order,
            explanation,
            customer_text: customer_text::text(&stored.id, &sagas, &doubts, &outlook.config.support.customer_text),
            links: links::of_order(&outlook.config, &stored, &payments, sight),
            erased_at: crate::order::erasure::erased_at(&mut self.db, &stored.id).await?,
            payments,
            requests,
            cases: cases.iter().map(|case| cases::view(case, sight)).collect(),
            customer: CustomerView {
                id: stored.customer_id.map(|id| Personal::new(id).show(sight)),
                email: stored.email.map(|email| email.show_email(sight)),
                name: stored.name.map(|name| name.show_name(sight)),
            },
            items: stored.items.map(|items| items.show_items(sight)),
            is_revealed: sight == Sight::Revealed,
            offers: self.as_offered(offers),
        };
        Ok((detail, history))
    }
}
