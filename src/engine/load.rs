//! Puts sagas together with their payments and their outbox rows, which the rules need to see.

use crate::db::Connection;
use crate::message::MessageId;
use crate::order::OrderId;
use crate::outbox::{self, Queued};
use crate::saga::SagaId;
use crate::saga::store::{self, StoredSaga};
use crate::{Desk, Result, payment};
use std::collections::{BTreeMap, HashMap};

#[derive(Default)]
pub struct Loaded {
    pub sagas: BTreeMap<SagaId, StoredSaga>,
    pub queue: HashMap<MessageId, Queued>,
}

impl Loaded {
    /// Always sagas first and outbox rows second. A claim locks only outbox rows, and waits for none.
    pub async fn lock(desk: &Desk, db: &mut Connection, ids: &[SagaId]) -> Result<Self> {
        if ids.is_empty() {
            return Ok(Self::default());
        }
        let sagas = store::lock(db, &desk.definitions, ids).await?;
        let queue = outbox::store::lock(db, &maybe_queued(&sagas)).await?;
        Self::assemble(db, sagas, queue).await
    }

    pub async fn find(desk: &Desk, db: &mut Connection, ids: &[SagaId], orders: &[OrderId]) -> Result<Self> {
        let sagas = store::find(db, &desk.definitions, ids, orders).await?;
        let queue = outbox::store::find(db, &maybe_queued(&sagas)).await?;
        Self::assemble(db, sagas, queue).await
    }

    async fn assemble(db: &mut Connection, sagas: Vec<StoredSaga>, queue: Vec<Queued>) -> Result<Self> {
        let paying = sagas.iter().filter(|stored| stored.saga.definition.moves_money());
        let payments =
            payment::store::of_orders(db, &paying.map(|stored| &stored.saga.order_id).collect::<Vec<_>>()).await?;

        let mut sagas: BTreeMap<_, _> = sagas.into_iter().map(|stored| (stored.saga.id, stored)).collect();
        for payment in payments {
            if let Some(stored) = sagas.get_mut(&payment.saga_id) {
                stored.saga.payments.push(payment);
            }
        }
        for row in &queue {
            if let Some(stored) = sagas.get_mut(&row.message_id.saga_id()) {
                stored.saga.note_sends(row.message_id, row.first_sent_at, row.sends);
            }
        }
        Ok(Self { sagas, queue: queue.into_iter().map(|row| (row.message_id, row)).collect() })
    }

    pub fn of_order(&self, order: &OrderId) -> Vec<&crate::saga::Saga> {
        self.sagas.values().map(|stored| &stored.saga).filter(|saga| saga.order_id == *order).collect()
    }

    pub fn saga(&self, id: SagaId) -> Result<&StoredSaga> {
        self.sagas.get(&id).ok_or_else(|| crate::Problem::not_found("saga", id))
    }
}

fn maybe_queued(sagas: &[StoredSaga]) -> Vec<MessageId> {
    let ids = sagas.iter().flat_map(|StoredSaga { saga, .. }| {
        saga.calls().filter(|(_, call)| call.state.may_be_in_outbox()).map(|(slot, _)| saga.message_id(slot))
    });
    ids.collect()
}
