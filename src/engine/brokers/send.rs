//! One message to a broker, and what its confirm means.

use super::intake;
use crate::Desk;
use crate::broker::{Broker, BrokerKind, Fault, Header, Outlet, Parcel, Whence, failure};
use crate::config::AtBroker;
use crate::engine::delivery::call::Response;
use crate::message::Envelope;
use crate::message::store::Message;
use crate::outbox::Outcome;
use crate::personal::Personal;
use crate::timeline::Via;
use std::time::Duration;

/// A confirm says that the broker has it. What a service makes of a step comes later, by a reply.
pub async fn send(
    desk: &Desk,
    AtBroker { broker, outlet }: &AtBroker,
    message: &Message,
    timeout: Duration,
) -> Response {
    let Some(outlet) = outlet else { return read_again(desk, broker, message).await };
    let parcel = match message.envelope.is_from_a_broker() {
        true => Parcel::of(message).map(|parcel| failure::unmarked(parcel, outlet.name())),
        false => message
            .body
            .as_ref()
            .map(|body| Parcel { body: body.bytes().clone(), ..parcel_of(&message.envelope, broker, outlet) }),
    };
    let Some(parcel) = parcel else { return Response::erased() };
    let unknown = |why| Response::failure(Outcome::Unknown, Via::Call, why);
    match broker.publish(outlet, parcel, timeout).await {
        Ok(()) => Response::new(Outcome::Accepted, Via::Call),
        Err(Fault::Down(why)) => Response { is_outage: true, ..unknown(why) },
        Err(Fault::Silent(why)) => Response { is_silence: true, ..unknown(why) },
        // Whoever has asked for a retry should hear at once that it cannot be made.
        Err(Fault::Declined(why)) if !message.envelope.is_from_a_broker() => unknown(why),
        Err(Fault::Declined(why) | Fault::Mistake(why)) => Response::failure(Outcome::Mistake, Via::Call, why),
    }
}

/// The key and headers of a message of the desk's own.
pub fn parcel_of(envelope: &Envelope, broker: &Broker, outlet: &Outlet) -> Parcel {
    let (id, order) = (envelope.message_id(), envelope.order_id.as_ref().map(ToString::to_string));
    let mut headers = vec![
        Header::new("message_id", id.clone()),
        Header::new("type", envelope.message_type.clone()),
        Header::new("content-type", "application/json"),
        Header::new("traceparent", envelope.traceparent.clone()),
    ];
    headers.extend(order.clone().map(|order| Header::new("order_id", order)));
    if envelope.saga_id.is_some() {
        headers.extend([Header::new("correlation_id", id), Header::new("reply_to", broker.replies.clone())]);
    } else {
        let prefix = if broker.kind() == BrokerKind::Kafka { "ce" } else { "cloudEvents" };
        let attributes = crate::event::http::attributes(envelope);
        headers.extend(attributes.map(|(name, value)| Header::new(format!("{prefix}_{name}"), value)));
    }
    let key = match outlet {
        Outlet::Exchange { key, .. } => Some(key.clone().unwrap_or_else(|| envelope.message_type.clone())),
        Outlet::Queue(_) => None,
        Outlet::Topic(_) => order,
    };
    Parcel {
        key: key.map(Into::into),
        headers,
        sent_at_ms: Some(envelope.created_at.timestamp_millis()),
        ..Parcel::default()
    }
}

/// For one that the desk could not read, and may be able to with today's config.
async fn read_again(desk: &Desk, broker: &Broker, message: &Message) -> Response {
    let Some((parcel, whence)) = Parcel::of(message).zip(Whence::of(&message.envelope.route)) else {
        return Response::erased();
    };
    let reading = async {
        let problem = intake::read(desk, broker, &whence.inlet, &[&parcel]).await?.pop();
        if problem.is_none() && message.envelope.order_id.is_none() {
            // Its order has it now, and erasing that order would not find this copy.
            let mut db = desk.db.write().await?;
            crate::message::store::empty(&mut db, message.envelope.id).await?;
            db.commit().await?;
        }
        Ok::<_, crate::Problem>(problem)
    };
    match reading.await {
        Ok(Some((_, problem))) => {
            let response = Response::failure(Outcome::Mistake, Via::Call, intake::cause(&whence.inlet, &problem));
            Response { body: Some(Personal::new(intake::detail(&whence.inlet, &problem))), ..response }
        }
        Ok(None) => Response::new(Outcome::Done, Via::Call),
        Err(problem) => Response::failure(Outcome::Unknown, Via::Call, problem.detail),
    }
}
