//! What a saga carries for its services, and the messages that are made of it.

use super::{Direction, Saga, SagaId, Slot, StepKind};
use crate::db::to_json;
use crate::message::MessageId;
use crate::money::Currency;
use crate::order::OrderId;
use crate::payment::PaymentKind;
use crate::personal::Personal;
use crate::{Problem, Result};
use serde::Serialize;
use serde_json::value::RawValue;
use std::collections::BTreeMap;
use std::ops::Not;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Contents {
    /// The one that the saga was started with.
    pub traceparent: Option<String>,
    pub payment_method: Option<Personal>,
    pub input: Option<Personal>,
    /// A JSON object of each finished step's reply, by step name.
    pub results: Option<Personal>,
}

#[derive(Serialize)]
struct Body<'a> {
    saga_id: SagaId,
    order_id: &'a OrderId,
    step: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    undoes: Option<MessageId>,
    #[serde(flatten)]
    payment: Option<PaymentFields<'a>>,
    input: Option<&'a RawValue>,
    results: BTreeMap<String, &'a RawValue>,
}

#[derive(Serialize)]
struct PaymentFields<'a> {
    amount: i64,
    currency: Currency,
    #[serde(skip_serializing_if = "Option::is_none")]
    payment_method: Option<&'a str>,
    #[serde(skip_serializing_if = "Not::not")]
    hold: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    charge_reference: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    adopts: Option<&'a str>,
    /// For a cancel: the payment was accepted, and has no reference yet.
    #[serde(skip_serializing_if = "Not::not")]
    was_accepted: bool,
}

impl Contents {
    pub fn body(&self, saga: &Saga, slot: Slot) -> Result<Personal> {
        let is_undo = matches!(slot.direction, Direction::Undo | Direction::Cancel);
        let undone_round = is_undo.then(|| saga.progress.steps[slot.step].effect_round()).flatten();
        let undoes = undone_round.map(|round| Direction::Action.of(slot.step).message_id(saga.id, round));
        let body = Body {
            saga_id: saga.id,
            order_id: &saga.order_id,
            step: &saga.step(slot).name,
            undoes,
            payment: self.payment_fields(saga, slot, undoes),
            input: self.input.as_ref().map(read).transpose()?,
            results: self.results()?,
        };
        to_json(&body).map(Personal::new)
    }

    fn payment_fields<'a>(
        &'a self,
        saga: &'a Saga,
        slot: Slot,
        undoes: Option<MessageId>,
    ) -> Option<PaymentFields<'a>> {
        // A cancel has no row of its own, and speaks of the payment that it cancels.
        let own = saga.payment(saga.message_id(slot));
        let payment = own.or_else(|| saga.payment(undoes?))?;
        let referred_to = if own.is_some() { payment.parent_id.and_then(|id| saga.payment(id)) } else { Some(payment) };
        let method = self.payment_method.as_ref().filter(|_| own.is_some() && payment.kind != PaymentKind::Refund);
        Some(PaymentFields {
            amount: payment.money.amount,
            currency: payment.money.currency,
            payment_method: method.and_then(|method| str::from_utf8(method.bytes()).ok()),
            hold: matches!(saga.step(slot).kind, StepKind::Hold { .. }),
            charge_reference: referred_to
                .and_then(|payment| payment.reference.as_deref().or(payment.particulars.alias.as_deref()))
                .or_else(|| Some(saga.ledger()?.their_key.as_ref()?.id())),
            was_accepted: own.is_none()
                && payment.reference.is_none()
                && saga.call_of(payment.id).is_some_and(|(_, call)| call.was_accepted),
            adopts: saga.progress.adopts.as_deref().filter(|_| saga.definition.first_payment() == Some(slot.step)),
        })
    }

    /// A reply that is JSON is passed on byte for byte, other text as a string, and anything else as null.
    pub fn keep_result(&mut self, step: &str, reply: Option<&Personal>) -> Result<()> {
        let text = reply.and_then(|reply| str::from_utf8(reply.bytes()).ok()).filter(|text| !text.is_empty());
        let as_json =
            text.and_then(|text| serde_json::from_str::<Box<RawValue>>(text.trim_start_matches('\u{feff}')).ok());
        let result = as_json.map_or_else(|| serde_json::value::to_raw_value(&text), Ok).map_err(Problem::internal)?;
        let mut results = self.results()?;
        results.insert(step.to_owned(), &result);
        self.results = Some(Personal::new(to_json(&results)?));
        Ok(())
    }

    fn results(&self) -> Result<BTreeMap<String, &RawValue>> {
        Ok(self.results.as_ref().map(read).transpose()?.unwrap_or_default())
    }

    pub fn trace_id(&self, saga: SagaId) -> String {
        let given = self.traceparent.as_deref().and_then(crate::message::trace_id_in);
        given.map_or_else(|| saga.0.simple().to_string(), str::to_owned)
    }

    /// Each message is a span of the saga's trace.
    pub fn traceparent_of(&self, message: MessageId) -> String {
        let flags = self.traceparent.as_ref().and_then(|traceparent| traceparent.get(53..55)).unwrap_or("01");
        message.traceparent(&self.trace_id(message.saga_id()), flags)
    }
}

fn read<'a, T: serde::Deserialize<'a>>(json: &'a Personal) -> Result<T> {
    serde_json::from_slice(json.bytes())
        .map_err(|error| Problem::internal(format!("stored JSON: {:?}", error.classify())))
}

/// Whether two documents differ in more than spacing and the order of keys. Numbers are compared as written.
pub fn is_same_json(one: &str, other: &str) -> bool {
    fn same(one: &str, other: &str, depth_left: u8) -> bool {
        fn both<'a, T: serde::Deserialize<'a>>(one: &'a str, other: &'a str) -> Option<(T, T)> {
            Some((serde_json::from_str(one).ok()?, serde_json::from_str(other).ok()?))
        }
        let inner =
            |(one, other): (&&RawValue, &&RawValue)| depth_left > 0 && same(one.get(), other.get(), depth_left - 1);
        if one == other {
            true
        } else if let Some((one, other)) = both::<BTreeMap<String, &RawValue>>(one, other) {
            one.keys().eq(other.keys()) && one.values().zip(other.values()).all(inner)
        } else if let Some((one, other)) = both::<Vec<&RawValue>>(one, other) {
            one.len() == other.len() && one.iter().zip(&other).all(inner)
        } else {
            both::<String>(one, other).is_some_and(|(one, other)| one == other)
        }
    }
    same(one, other, 32)
}
