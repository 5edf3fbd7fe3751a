//! All about one order.

use super::timeline::History;
use super::{Snapshot, cases, customer_text, links, orders, runs};
use crate::access::{Caller, Permission, Verb};
use crate::approval::RequestState;
use crate::case::store::StoredCase;
use crate::case::{self, CaseKind};
use crate::engine::load::Loaded;
use crate::listing::Filter;
use crate::message::MessageId;
use crate::order::store::{self, StoredOrder};
use crate::personal::{Personal, Sight};
use crate::saga::{Saga, SagaState};
use crate::source::Kind;
use crate::standing::attached::{self, Attachments};
use crate::standing::balance::Sums;
use crate::standing::explanation::{Explainer, Heard, NOBODY, ON_CALL, Outlook};
use crate::standing::verdict;
use crate::timeline::Topic;
use crate::view::{CustomerView, Offer, OrderDetail, OrderPage, RequestView};
use crate::{Desk, Result, action, event};
use std::collections::HashMap;

pub async fn order(desk: &Desk, caller: &Caller, id: &str) -> Result<OrderDetail> {
    Ok(Snapshot::by_key(desk, caller, Permission::Read).await?.order_detail(id).await?.0)
}

pub async fn order_page(
    desk: &Desk,
    caller: &Caller,
    id: &str,
    filter: &Filter,
    topic: Option<Topic>,
) -> Result<OrderPage> {
    let mut at = Snapshot::by_key(desk, caller, Permission::Read).await?;
    let (detail, history) = at.order_detail(id).await?;
    Ok(OrderPage { detail, timeline: history.page(&mut at.db, filter, topic).await? })
}

/// What is on record for an order.
struct Record<'a> {
    order: &'a StoredOrder,
    loaded: &'a Loaded,
    sagas: Vec<&'a Saga>,
    heard: HashMap<MessageId, Heard>,
    outlook: Outlook,
    attached: Attachments,
    cases: Vec<StoredCase>,
    requests: Vec<RequestView>,
    sight: Sight,
}

impl Snapshot<'_> {
    async fn order_detail(&mut self, id: &str) -> Result<(OrderDetail, History)> {
        let stored = store::get(&mut self.db, id).await?;
        let ids = std::slice::from_ref(&stored.id);
        let (loaded, history) =
            (Loaded::find(self.desk, &mut self.db, &[], ids).await?, self.history(&stored.id).await?);
        let sight = history.sight;
        let record = Record {
            order: &stored,
            loaded: &loaded,
            sagas: loaded.of_order(&stored.id),
            heard: history.heard(&mut self.db).await?,
            outlook: self.outlook().await?,
            attached: Attachments::read(self.desk, &mut self.db, ids).await?,
            cases: case::store::of_order(&mut self.db, &stored.id).await?,
            requests: self.requests_of(ids, &loaded, sight).await?,
            sight,
        };
        let mut order = orders::view(&stored, &loaded, &record.attached);
        for view in &mut order.sagas {
            *view = self.saga_detail(loaded.saga(view.id)?).await?;
        }
        let (config, payments) =
            (&record.outlook.config, Vec::from_iter(record.sagas.iter().flat_map(|saga| saga.payments.clone())));
        let mut explanation = record.explanation();
        if let Some(place) = explanation.iter().position(|sentence| sentence == ON_CALL) {
            explanation.splice(place + 1..place + 1, self.alert_about(&stored.id).await?);
        }
        let detail = OrderDetail {
            order,
            explanation,
            customer_text: customer_text::text(
                &stored.id,
                &record.sagas,
                &record.doubts(),
                &config.support.customer_text,
            ),
            links: links::of_order(config, &stored, &payments, sight),
            erased_at: crate::order::erasure::erased_at(&mut self.db, &stored.id).await?,
            payments,
            offers: self.order_offers(&record).await?,
            cases: record.cases.iter().map(|case| cases::view(case, sight)).collect(),
            requests: record.requests,
            customer: CustomerView {
                id: stored.customer_id.map(|id| Personal::new(id).show(sight)),
                email: stored.email.map(|email| email.show_email(sight)),
                name: stored.name.map(|name| name.show_name(sight)),
            },
            items: stored.items.map(|items| items.show_items(sight)),
            is_revealed: sight == Sight::Revealed,
        };
        Ok((detail, history))
    }

    async fn order_offers(&mut self, record: &Record<'_>) -> Result<Vec<Offer>> {
        let Record { order: StoredOrder { id, .. }, loaded, sagas, attached, outlook, .. } = record;
        let mut offers = orders::refund_offers(id, sagas, &outlook.config);
        let ledgers = loaded.sagas.values().filter(|own| own.saga.ledger().is_some());
        for ledger in Vec::from_iter(ledgers.filter(|own| own.saga.stalled().next().is_some())) {
            let own = self.saga_offers(ledger).await?.into_iter();
            offers.splice(..0, own.filter(|offer| matches!(offer.action, Verb::RetrySaga | Verb::RecordOutcome)));
        }
        offers.splice(..0, self.retry_of_only_dead_letter(id, attached).await?);
        let about_it =
            [action::note::offer, action::open_case::offer_to_ask, action::open_case::offer, action::reveal::offer];
        offers.extend(about_it.map(|offer| offer(id)));
        offers.push(action::erase::offer(id, None, sagas));
        Ok(self.as_offered(offers))
    }
}

impl Record<'_> {
    fn open_cases(&self) -> impl Iterator<Item = &StoredCase> {
        self.cases.iter().filter(|case| case.resolution.is_none())
    }

    fn explanation(&self) -> Vec<String> {
        let Self { order, sagas, attached, .. } = self;
        let difference = self.open_cases().find(|case| case.kind == CaseKind::Difference);
        let mut sentences = Vec::from_iter(
            difference.map(|case| format!("The provider's record differs. {}.", case.title.show(self.sight))),
        );
        let ledgers = sagas.iter().copied().filter(|saga| saga.ledger().is_some());
        sentences.extend(verdict::lead(sagas).into_iter().chain(ledgers).flat_map(|saga| self.explain(saga)));
        sentences.extend(attached.sentences(&order.id).into_iter().skip(1));
        let calls_for_on_call = sentences.extract_if(.., |sentence| sentence == ON_CALL).count();
        if calls_for_on_call > 0 || attached.has_dead_letters(&order.id) {
            sentences.push(ON_CALL.to_owned());
        }
        let is_from_a_source = order.source.as_ref().is_some_and(|source| source != event::ORIGIN);
        if is_from_a_source && !attached.watch(Kind::Payments) && !Sums::of(sagas).has_evidence() {
            sentences.push("Its payments are not watched.".to_owned());
        }
        let is_unwatched = is_from_a_source && verdict::lead(sagas).is_none() && !attached.watch(Kind::Sagas);
        if self.requests.iter().any(|request| request.state == RequestState::Requested) {
            sentences.push("An approver needs to decide a request.".to_owned());
        } else if !Sums::of(sagas).disputed.is_empty() {
            sentences.push("The dispute has to be answered at the provider.".to_owned());
        } else if is_unwatched {
            sentences.push("Its progress is not watched.".to_owned());
        } else if self.is_calm() {
            sentences.push(NOBODY.to_owned());
        }
        sentences
    }

    fn explain(&self, saga: &Saga) -> Vec<String> {
        let Self { loaded, heard, outlook, .. } = self;
        match saga.attached() {
            Some(own) if let Some((flow, run)) = saga.run() => runs::explanation(own, flow, run, outlook.now),
            Some(own) => attached::explanation(saga, own, outlook.now),
            None => Explainer { saga, queue: &loaded.queue, heard, outlook }.sentences(),
        }
    }

    fn is_calm(&self) -> bool {
        self.sagas.iter().all(|saga| saga.state() != SagaState::NeedsAttention)
            && !self.loaded.queue.values().any(|row| !row.message_id.is_lone() && self.outlook.holds_up(row))
            && self.attached.are_live()
            && self.attached.sentences(&self.order.id).is_empty()
            && attached::money_left_behind(&self.sagas).is_none()
            && self.open_cases().next().is_none()
    }

    fn doubts(&self) -> customer_text::Doubts {
        let Self { order, attached, .. } = self;
        customer_text::Doubts {
            is_held_up: attached.has_dead_letters(&order.id),
            is_cancelled_in_its_source: order.their_state.as_deref().is_some_and(crate::order::reads_as_cancelled),
            is_outdated: order.source.is_some() && !attached.are_live(),
            is_money_contested: self
                .open_cases()
                .any(|case| matches!(case.kind, CaseKind::Difference | CaseKind::Conflict)),
        }
    }
}
