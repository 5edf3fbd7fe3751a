//! Tells the subscribers in the config when a refund is settled or a saga ends.

use super::Work;
use crate::Result;
use crate::config::EventType;
use crate::db::to_json;
use crate::message::store::Message;
use crate::message::{Envelope, MessageId, RouteName};
use crate::order::OrderId;
use crate::outbox::Queued;
use crate::payment::{Origin, Payment, PaymentKind, PaymentState};
use crate::personal::Personal;
use crate::saga::store::StoredSaga;
use crate::saga::{Saga, SagaState};
use serde_json::{Value, json};

impl Work<'_> {
    pub(super) fn announce(&mut self, before: Option<(&Saga, SagaState)>, after: &StoredSaga) -> Result<()> {
        if !self.desk.config.load().has_subscribers() {
            return Ok(());
        }
        let StoredSaga { saga, state, version, .. } = after;
        let is_newly_settled = |refund: &&Payment| {
            refund.kind == PaymentKind::Refund
                && (saga.is_run_here() || refund.origin != Origin::Observed)
                && matches!(refund.state, PaymentState::Succeeded | PaymentState::Failed)
                && before.and_then(|(saga, _)| saga.payment(refund.id)).is_none_or(|was| was.state != refund.state)
        };
        for refund in saga.payments.iter().filter(is_newly_settled) {
            let charge = refund.parent_id.and_then(|charge| saga.payment(charge));
            let data = json!({
                "order_id": saga.order_id, "saga_id": saga.id, "version": version,
                "payment_id": refund.id, "request_id": refund.request_id, "state": refund.state,
                "amount": refund.money.amount, "currency": refund.money.currency,
                "provider": refund.provider, "origin": refund.origin,
                "reference": refund.reference.as_ref().or(refund.particulars.alias.as_ref()),
                "charge_reference": charge.and_then(|charge| charge.reference.as_ref()),
            });
            self.publish(EventType::RefundSettled, &saga.order_id, data)?;
        }
        if saga.is_run_here() && state.has_ended() && before.is_none_or(|(_, was)| was != *state) {
            let data = json!({
                "order_id": saga.order_id, "saga_id": saga.id, "version": version,
                "saga": saga.definition.name, "state": state,
            });
            self.publish(EventType::SagaEnded, &saga.order_id, data)?;
        }
        Ok(())
    }

    fn publish(&mut self, event: EventType, order: &OrderId, data: Value) -> Result<()> {
        let body = Personal::new(to_json(&json!({"type": event.name(), "timestamp": self.now, "data": data}))?);
        for subscriber in self.desk.config.load_full().subscribers_to(event) {
            self.post(Some(order), event.name(), RouteName::of_subscriber(subscriber), subscriber, body.clone());
        }
        Ok(())
    }

    /// Puts a message that belongs to no saga in the outbox.
    pub fn post(
        &mut self,
        order: Option<&OrderId>,
        message_type: &str,
        route: String,
        service: &str,
        body: Personal,
    ) -> MessageId {
        let id = MessageId::lone(self.now, rand::random());
        self.set_queued(id, Some(Queued::new(id, route.clone(), self.now)));
        let envelope = Envelope {
            id,
            order_id: order.cloned(),
            saga_id: None,
            message_type: message_type.to_owned(),
            route,
            service: service.to_owned(),
            caused_by: None,
            their_id: None,
            created_at: self.now,
            traceparent: id.traceparent(&id.0.simple().to_string(), "01"),
        };
        self.unwritten.messages.push(Message::new(envelope, Some(body)));
        id
    }
}
