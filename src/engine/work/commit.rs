//! Writes a transaction's changes, a statement for each table, and then sets off what they allow.

use super::{Occasion, Work};
use crate::engine::delivery::dispatch::{self, Delivery};
use crate::outbox::{self, OutboxState, Queued};
use crate::saga::rules::Input;
use crate::{Result, approval, dead_letter, message, order, payment, saga, timeline};
use std::collections::{HashMap, HashSet};

impl Work<'_> {
    pub async fn commit(mut self) -> Result<()> {
        self.tell_runs_of_refunds().await?;
        self.line_up_new_messages().await?;
        let deliveries = self.lease_new_messages();
        let spans = self.spans();
        let Self { desk, mut db, now, loaded, mut unwritten } = self;

        let sagas: Vec<_> = unwritten.sagas.iter().filter_map(|id| loaded.sagas.get(id)).collect();
        let new = HashSet::<_>::from_iter(unwritten.messages.iter().map(|message| message.envelope.id));
        let rows = unwritten.queue.iter().filter_map(|id| loaded.queue.get(id));
        let (added, changed): (Vec<_>, Vec<_>) = rows.partition(|row| new.contains(&row.message_id));
        let rows = [&added[..], &changed].concat();
        let removed: Vec<_> = unwritten.queue.iter().filter(|id| !loaded.queue.contains_key(id)).copied().collect();
        saga::store::update(&mut db, &sagas).await?;
        message::store::insert(&mut db, &unwritten.messages).await?;
        outbox::store::write(&mut db, &rows, added.len(), &removed).await?;
        unwritten.mirrored.extend(outbox::lines::leave(&mut db, &unwritten.out_of_line).await?);
        payment::store::write(&mut db, &Vec::from_iter(unwritten.payments.values()), now).await?;
        approval::store::follow(&mut db, &unwritten.requests).await?;
        dead_letter::store::open(
            &mut db,
            &Vec::from_iter(unwritten.deaths.into_iter().map(|(id, (death, at))| (id, death, at))),
            now,
        )
        .await?;
        dead_letter::store::set_states(&mut db, &Vec::from_iter(unwritten.dead_letters)).await?;
        timeline::store::append(&mut db, &unwritten.entries, now).await?;
        order::erasure::repeat(&mut db, &unwritten.mirrored).await?;
        // Last, because other commits wait for these rows.
        unwritten.tally.write(&mut db).await?;
        db.commit().await?;

        desk.traces.add(spans, &desk.metrics);
        deliveries.into_iter().for_each(|delivery| dispatch::set_off(desk, delivery));
        if rows.iter().any(|row| row.lease.is_none()) || !unwritten.out_of_line.is_empty() {
            desk.lanes.wake_dispatcher();
        }
        desk.live.note(unwritten.entries.iter().map(|entry| entry.order_id.hint()));
        for (id, state) in unwritten.state_changes {
            tracing::info!(order_id = %loaded.saga(id)?.saga.order_id, saga_id = %id, %state, "saga state");
            desk.waiters.tell(id, state);
        }
        Ok(())
    }

    /// A flow that waits for its order's money to go back need not wait for an event to say so.
    async fn tell_runs_of_refunds(&mut self) -> Result<()> {
        if self.unwritten.payments.is_empty() || !self.desk.config.load().follows_refunds() {
            return Ok(());
        }
        let returns = self.unwritten.payments.values().filter(|payment| payment.kind.returns_money());
        let mut by_order = HashMap::<_, Vec<_>>::from_iter(returns.map(|payment| (&payment.order_id, Vec::new())));
        for saga in self.loaded.sagas.values().map(|stored| &stored.saga) {
            by_order.entry(&saga.order_id).and_modify(|sagas| sagas.push(saga));
        }
        let news = by_order.values().flat_map(|sagas| {
            sagas.iter().filter(|saga| saga.run().is_some()).map(|run| (run.id, saga::refunded_at(sagas)))
        });
        for (run, refunded_at) in Vec::from_iter(news) {
            self.apply(run, Input::Refunded(refunded_at), Occasion::default()).await?;
        }
        Ok(())
    }

    async fn line_up_new_messages(&mut self) -> Result<()> {
        let new =
            self.unwritten.messages.iter().map(|message| &message.envelope).filter(|own| own.is_for_destination());
        for id in outbox::lines::join(&mut self.db, &Vec::from_iter(new)).await? {
            self.loaded.queue.entry(id).and_modify(|row| (row.state, row.due_at) = (OutboxState::Held, Queued::NEVER));
        }
        Ok(())
    }

    /// A new message whose destination has room is leased as it is written, which saves it a claim and a commit.
    fn lease_new_messages(&mut self) -> Vec<Delivery> {
        let config = self.desk.config.load();
        let admitted = self.unwritten.messages.iter().filter(|_| !self.desk.is_stopping()).filter_map(|message| {
            let row = self.loaded.queue.get_mut(&message.envelope.id).filter(|row| row.state != OutboxState::Held)?;
            let route = config.route(&row.route)?;
            let slot = self.desk.lanes.of(&route.target).admit(message.bytes())?;
            Some(Delivery::lease(row, message.clone(), Some((route, slot)), self.now))
        });
        admitted.collect()
    }
}
