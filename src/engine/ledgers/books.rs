//! The ledgers that one transaction works on.

use crate::engine::mirror::sagas::stored;
use crate::engine::work::Work;
use crate::order::OrderId;
use crate::payment::{self, Payment, PaymentState};
use crate::saga::rules::{self, Decision, Effect, Input, Listed};
use crate::saga::store::{self as sagas, Definitions, StoredSaga};
use crate::saga::{Attachment, Definition, Ledger, Saga, SagaId};
use crate::timeline::{Event, Mirrored};
use crate::{DateTime, Result, retention};
use std::collections::HashMap;
use std::sync::Arc;

/// The ledgers of some orders, locked, and those that are about to be added.
pub struct Books {
    provider: String,
    by_order: HashMap<OrderId, Vec<SagaId>>,
    /// Who has each reference, and whether it is a refund's.
    owners: HashMap<(String, bool), SagaId>,
    /// The references whose payments retention has removed.
    pub removed: Vec<String>,
    definitions: HashMap<String, Arc<Definition>>,
    new: Vec<(StoredSaga, Vec<Effect>)>,
}

impl Books {
    pub async fn open(work: &mut Work<'_>, provider: &str, orders: &[OrderId], references: &[String]) -> Result<Self> {
        work.lock_orders(orders).await?;
        let mut by_order = HashMap::<_, Vec<_>>::new();
        work.loaded
            .sagas
            .values()
            .for_each(|stored| by_order.entry(stored.saga.order_id.clone()).or_default().push(stored.saga.id));
        let owners = payment::store::owners(&mut work.db, provider, references).await?;
        let removed = retention::had_payments(&mut work.db, provider, references).await?;
        Ok(Self {
            provider: provider.to_owned(),
            by_order,
            owners,
            removed,
            definitions: HashMap::new(),
            new: Vec::new(),
        })
    }

    pub fn of_order<'a>(&self, work: &'a Work<'_>, order: &OrderId) -> Vec<&'a Saga> {
        let ids = self.by_order.get(order).into_iter().flatten();
        ids.filter_map(|id| work.loaded.sagas.get(id)).map(|stored| &stored.saga).collect()
    }

    pub fn refunded_at(&self, work: &Work<'_>, order: &OrderId) -> Option<DateTime> {
        let sagas = self.of_order(work, order);
        // One that is not stored yet has no refund.
        crate::saga::refunded_at(&sagas)
            .filter(|_| self.by_order.get(order).is_some_and(|all| all.len() == sagas.len()))
    }

    pub fn owner(&self, reference: &str, is_refund: bool) -> Option<SagaId> {
        self.owners.get(&(reference.to_owned(), is_refund)).copied()
    }

    pub async fn add(
        &mut self,
        work: &mut Work<'_>,
        order: &OrderId,
        ledger: Ledger,
        charge: Listed,
        event: Mirrored,
    ) -> Result<SagaId> {
        if !self.definitions.contains_key(&ledger.source) {
            let definition =
                Definitions::adopt(&mut work.db, Ledger::definition(&ledger.source, &self.provider)).await?;
            self.definitions.insert(ledger.source.clone(), definition);
        }
        let at = charge.particulars.made_at.unwrap_or(work.now);
        let id = SagaId::new(at, rand::random());
        let mut saga = Saga::new(id, order.clone(), self.definitions[&ledger.source].clone(), Some(charge.money));
        saga.progress.attachment = Some(Box::new(Attachment::Ledger(ledger)));
        self.owners.extend(charge.reference.clone().map(|reference| ((reference, false), id)));
        let decision = decide(&saga, charge, event, at)?;
        self.by_order.entry(order.clone()).or_default().push(id);
        self.new.push((stored(decision.saga, at, at), decision.effects));
        Ok(id)
    }

    pub fn claim(&mut self, reference: Option<String>, is_refund: bool, saga: SagaId) {
        self.owners.extend(reference.map(|reference| ((reference, is_refund), saga)));
    }

    /// A source may be renamed, or given its provider, after its charges were first read.
    pub async fn keep_at_home(&self, work: &mut Work<'_>, id: SagaId, source: &str) -> Result<()> {
        let definition = Ledger::definition(source, &self.provider);
        let Some(stored) = work.loaded.sagas.get_mut(&id).filter(|stored| *stored.saga.definition != definition) else {
            return Ok(());
        };
        stored.saga.definition = Definitions::adopt(&mut work.db, definition).await?;
        stored.saga.payments.iter_mut().for_each(|payment| payment.provider = self.provider.clone());
        if let Some(ledger) = stored.saga.ledger_mut() {
            // An event only stood in for the row that lists it.
            ledger.their_key.take_if(|_| ledger.source == crate::event::ORIGIN);
            ledger.source = source.to_owned();
        }
        sagas::redefine(&mut work.db, stored).await?;
        payment::store::move_to(&mut work.db, &stored.saga, &self.provider).await
    }

    pub async fn store_new(&mut self, work: &mut Work<'_>) -> Result<()> {
        work.take_on(std::mem::take(&mut self.new)).await
    }
}

/// As of the source's own time, with an entry for each payment that it changes.
pub fn decide(before: &Saga, listed: Listed, event: Mirrored, at: DateTime) -> Result<Decision> {
    let mut decision = rules::decide(before, Input::Listed(Box::new(listed)), at)?;
    let has_changed = |now: &&Payment| {
        now.state != PaymentState::Captured && before.payment(now.id).is_none_or(|was| was.state != now.state)
    };
    let entries = decision.saga.payments.iter().filter(has_changed).map(|payment| {
        Effect::Entry(Some(payment.id), Event::Mirrored(Mirrored { state: payment.state.to_string(), ..event.clone() }))
    });
    decision.effects.splice(..0, Vec::from_iter(entries));
    Ok(decision)
}

pub fn is_charged_here(saga: &Saga) -> bool {
    saga.is_run_here() && saga.definition.moves_money()
}
