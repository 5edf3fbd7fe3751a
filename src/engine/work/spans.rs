//! The spans that a transaction's messages and entries make. A saga can outlive any process, so none is held open:
//! its start is a span, each message is a child of that, and each attempt is a child of its message.

use super::Work;
use crate::DateTime;
use crate::message::MessageId;
use crate::saga::store::StoredSaga;
use crate::saga::{SagaId, Slot};
use crate::telemetry::Traces;
use crate::timeline::Event;
use crate::timeline::store::NewEntry;
use chrono::TimeDelta;
use opentelemetry_proto::tonic::trace::v1::span::SpanKind;
use opentelemetry_proto::tonic::trace::v1::status::StatusCode;
use opentelemetry_proto::tonic::trace::v1::{Span, Status};
use uuid::Uuid;

fn span_id(id: Uuid) -> Vec<u8> {
    id.as_u64_pair().1.to_be_bytes().to_vec()
}

fn nanoseconds(time: DateTime) -> u64 {
    time.timestamp_nanos_opt().unwrap_or_default().unsigned_abs()
}

fn error(message: &str) -> Option<Status> {
    Some(Status { code: StatusCode::Error.into(), message: message.to_owned() })
}

impl Work<'_> {
    pub(super) fn spans(&self) -> Vec<Span> {
        if self.desk.config.load().telemetry.collector.is_none() {
            return Vec::new();
        }
        let messages = self.unwritten.messages.iter().map(|message| &message.envelope).filter_map(|envelope| {
            let (stored, mut span) = self.span_in(envelope.saga_id?, Some(envelope.id))?;
            span.attributes.push(Traces::attribute("messaging.destination.name", &envelope.service));
            Some(Span {
                name: format!("queue {}", envelope.message_type),
                kind: SpanKind::Producer.into(),
                span_id: span_id(envelope.id.0),
                parent_span_id: span_id(stored.saga.id.0),
                ..span
            })
        });
        self.unwritten.entries.iter().filter_map(|entry| self.span_of(entry)).chain(messages).collect()
    }

    /// A moment's span, under the message or else the saga. `None` if its trace is not ours or not sampled.
    fn span_in(&self, saga: SagaId, message: Option<MessageId>) -> Option<(&StoredSaga, Span)> {
        let stored = self.loaded.sagas.get(&saga).filter(|stored| stored.saga.attached().is_none())?;
        let message = message.filter(|message| message.saga_id() == saga);
        let traceparent = stored.contents.traceparent_of(MessageId(saga.0));
        let parts = Vec::from_iter(traceparent.split('-').filter_map(|part| hex::decode(part).ok()));
        let mut attributes =
            vec![Traces::attribute("order.id", &stored.saga.order_id), Traces::attribute("saga.id", saga)];
        attributes.extend(message.map(|id| Traces::attribute("messaging.message.id", id)));
        let span = Span {
            trace_id: parts.get(1)?.clone(),
            span_id: rand::random::<[u8; 8]>().to_vec(),
            parent_span_id: span_id(message.map_or(saga.0, |message| message.0)),
            kind: SpanKind::Internal.into(),
            start_time_unix_nano: nanoseconds(self.now),
            end_time_unix_nano: nanoseconds(self.now),
            attributes,
            ..Span::default()
        };
        (parts.get(3)?.first()? & 1 == 1).then_some((stored, span))
    }

    fn span_of(&self, entry: &NewEntry) -> Option<Span> {
        let (stored, mut span) = self.span_in(entry.saga_id?, entry.message_id)?;
        let slot = entry.message_id.filter(|id| id.saga_id() == stored.saga.id).and_then(Slot::and_round_of);
        let known = slot.filter(|(slot, _)| stored.saga.call(*slot).is_some());
        let message_type = known.map(|(slot, _)| stored.saga.message_type(slot)).unwrap_or_default();
        span.name = match &entry.event {
            Event::SagaStarted { saga } => {
                let caller =
                    stored.contents.traceparent.as_ref().and_then(|header| hex::decode(header.get(36..52)?).ok());
                (span.span_id, span.parent_span_id) = (span_id(stored.saga.id.0), caller.unwrap_or_default());
                format!("start {saga}")
            }
            Event::SagaEnded { saga, state } => {
                span.start_time_unix_nano = nanoseconds(stored.started_at);
                format!("{saga} {state}")
            }
            Event::Attempt(attempt) => {
                span.kind = attempt.took_ms.map_or(SpanKind::Internal, |_| SpanKind::Client).into();
                span.start_time_unix_nano =
                    nanoseconds(self.now - TimeDelta::milliseconds(attempt.took_ms.unwrap_or(0)));
                span.status = attempt.cause.as_deref().filter(|_| attempt.has_failed()).and_then(error);
                span.attributes.push(Traces::attribute("sagadesk.outcome", attempt.outcome));
                format!("{} {message_type}", <&str>::from(attempt.via))
            }
            Event::DeadLettered | Event::Overdue { .. } | Event::Interrupted => {
                span.status = error(<&str>::from(&entry.event));
                format!("{} {message_type}", <&str>::from(&entry.event))
            }
            Event::Action { action, .. } => action.to_string(),
            _ => return None,
        };
        Some(span)
    }
}
