//! What an event says, by the config.

use super::{Field, Incoming, Mapping, chain, first_at};
use crate::config::{Config, FlowConfig};
use crate::message::store::Message;
use crate::message::{Envelope, MessageId, is_traceparent};
use crate::money::Money;
use crate::order::OrderId;
use crate::order::store::NewOrder;
use crate::payload::Fields;
use crate::personal::Personal;
use crate::problem::check_line;
use crate::saga::Definition;
use crate::source::meaning::minor_units;
use crate::time::spellings;
use crate::timeline::{Moved, Reported};
use crate::{DateTime, Problem, Result};
use sha2::{Digest, Sha256};
use std::collections::BTreeMap;
use std::sync::Arc;

const ROUTE: &str = "events/received";
const EXACT: &str = "a number like 49.90, with no more decimals than its currency has";
const MOST_NAME_BYTES: usize = 200;
const MOST_ID_BYTES: usize = 400;

pub struct Heard {
    pub order_id: OrderId,
    pub message: Message,
    pub reported: Reported,
    /// The flows that it starts, unless they have been.
    pub begins: Vec<Arc<Definition>>,
    /// For a chain's report: all that has happened in it so far.
    pub chain_facts: Option<Vec<String>>,
    pub detail: Option<Personal>,
    pub total: Option<Money>,
    /// Their id, email and name.
    customer: [Option<String>; 3],
}

impl Heard {
    /// What some events of one order say about the order itself, and the time of the first.
    pub fn order_in<'a>(events: &[&'a Self]) -> Option<(NewOrder<'a>, DateTime)> {
        let [customer_id, email, name] =
            [0, 1, 2].map(|part| events.iter().find_map(|event| event.customer[part].as_deref()));
        let (id, total) = (&events.first()?.order_id, events.iter().find_map(|event| event.total));
        Some((NewOrder { id, total, customer_id, email, name }, events.iter().map(|event| event.reported.at).min()?))
    }
}

fn required(name: &str, value: Option<String>, most_bytes: usize) -> Result<String> {
    let value = value.ok_or_else(|| Problem::invalid(name, format!("The event has no `{name}`.")))?;
    check_line(name, &value, most_bytes).map(|()| value)
}

pub fn understand(event: Incoming, config: &Config, now: DateTime) -> Result<Heard> {
    let (their_id, source) =
        (required("id", event.id, MOST_ID_BYTES)?, required("source", event.source, MOST_ID_BYTES)?);
    let (name, data) = (required("type", event.kind, MOST_NAME_BYTES)?, Fields::of(&event.data));
    let chain = (name == chain::TYPE).then(|| chain::read(&event.data)).transpose()?;
    let usual = Mapping::default();
    let mapping = if chain.is_some() { &usual } else { &config.events.mapping };
    let order_id = order_id(event.order_id, event.subject, mapping, &data)?;
    // With no source to tell them apart, two services may both count from 1.
    let scope = if source == super::ORIGIN { format!("{name}\0{order_id}") } else { source.clone() };
    let digest = Sha256::new().chain_update(scope).chain_update([0]).chain_update(&their_id).finalize();
    let id = MessageId::of_digest(std::array::from_fn(|place| digest[place]));

    let (mut keys, mut begins) = (BTreeMap::new(), Vec::new());
    for (flow_name, FlowConfig { definition, key, .. }) in &config.flows {
        let Some(flow) = definition.flow.as_ref().filter(|flow| flow.knows(&name)) else { continue };
        match (first_at(&data, key), key.first()) {
            (Some(own), _) => drop(keys.insert(flow_name.clone(), required("key", Some(own), MOST_NAME_BYTES)?)),
            (None, Some(pointer)) if flow.starts == name => {
                return Err(Problem::invalid(
                    "data",
                    format!("{name} starts “{flow_name}”, and has no key at {pointer}."),
                ));
            }
            (None, _) => {}
        }
        begins.extend((flow.starts == name).then(|| definition.clone()));
    }
    let moved = moved(config, &name, &data, id)?;
    let (message_type, chain_facts, detail) = match chain {
        Some(chain) => {
            keys.insert(chain.definition.name.clone(), chain.run);
            begins.push(Arc::new(chain.definition));
            (chain.news, Some(chain.facts), chain.error.map(Personal::new))
        }
        None => (name.clone(), None, None),
    };
    let total = if begins.is_empty() { None } else { money(mapping, &data, false)? };
    let line = |field| mapping.read(&data, field).filter(|text| check_line("customer", text, 500).is_ok());
    let (customer, at) = ([Field::CustomerId, Field::Email, Field::Name].map(line), time(event.time, now)?);
    let envelope = Envelope {
        id,
        order_id: Some(order_id.clone()),
        saga_id: None,
        message_type,
        route: ROUTE.to_owned(),
        service: service(event.service.as_deref().unwrap_or(&source)),
        caused_by: None,
        created_at: at,
        traceparent: event.traceparent.filter(|header| is_traceparent(header)).unwrap_or_default(),
        their_id: Some(their_id),
    };
    let message = Message::new(envelope, (!event.data.is_empty()).then(|| Personal::new(event.data.clone())));
    let reported = Reported { name, at, keys, moved: moved.map(Box::new) };
    Ok(Heard { order_id, message, reported, begins, chain_facts, detail, total, customer })
}

/// A pointer in the config outranks the subject, which some teams use for other things.
pub(super) fn order_id(
    known: Option<String>,
    subject: Option<String>,
    mapping: &Mapping,
    data: &Fields,
) -> Result<OrderId> {
    let (subject, in_data) = (subject.filter(|own| !own.trim().is_empty()), || mapping.read(data, Field::OrderId));
    let is_mapped = mapping.pointers.contains_key(&Field::OrderId);
    let id = known.or_else(|| if is_mapped { in_data().or(subject) } else { subject.or_else(in_data) });
    let missing =
        || format!("The event names no order, as a CloudEvent's `subject` or at {}.", mapping.place(Field::OrderId));
    OrderId::from_source(&id.ok_or_else(|| Problem::invalid("subject", missing()))?)
}

/// A clock that runs ahead must not put off a deadline.
fn time(written: Option<String>, now: DateTime) -> Result<DateTime> {
    let Some(written) = written else { return Ok(now) };
    let wrong = || Problem::invalid("time", "`time` is not a time. Write it like 2027-01-31T09:30:00Z.");
    spellings::parse(&written, chrono_tz::UTC).map(|at| at.min(now)).ok_or_else(wrong)
}

/// A source is a URI, which may hold a secret and is too long for a timeline's lane.
fn service(source: &str) -> String {
    let url = url::Url::parse(source).ok().filter(url::Url::has_host);
    let name = url.map_or(source.to_owned(), |url| format!("{}{}", url.host_str().unwrap_or_default(), url.path()));
    crate::words::shortened(Some(name.trim_matches('/')).filter(|name| !name.is_empty()).unwrap_or(source), 100)
}

/// Some books keep refunds below zero.
fn money(mapping: &Mapping, data: &Fields, may_be_negative: bool) -> Result<Option<Money>> {
    let figure =
        [Field::Amount, Field::DecimalAmount].into_iter().find_map(|own| Some((own, mapping.read(data, own)?)));
    let Some((field, figure)) = figure else { return Ok(None) };
    let currency =
        mapping.read(data, Field::Currency).map(|code| code.trim().parse()).transpose()?.or(mapping.currency);
    let missing = || format!("The event has an amount, and no currency at {}.", mapping.place(Field::Currency));
    let currency = currency.ok_or_else(|| Problem::invalid("currency", missing()))?;
    let (place, figure) = (mapping.place(field), crate::words::shortened(&figure, 40));
    let (amount, kind) = match field {
        // 50.00 is not meant as 50 cents.
        Field::Amount => (
            minor_units(&figure, 0).filter(|_| !figure.contains('.')),
            "a whole number of minor units. For a decimal, map `decimal_amount`",
        ),
        _ if figure.rsplit_once(',').is_some_and(|(_, cents)| cents.len() < 3) => {
            (minor_units(&figure.replace(',', "."), currency.decimals().into()), EXACT)
        }
        _ => (minor_units(&figure, currency.decimals().into()), EXACT),
    };
    let wrong = |why: &str| Problem::invalid("amount", format!("{figure} at {place} is {why}."));
    match amount {
        _ if figure.trim().starts_with('-') && !may_be_negative => Err(wrong("below zero, and is no refund's")),
        Some(amount) => Ok(Some(Money { amount, currency })),
        None => Err(wrong(&format!("not {kind}"))),
    }
}

fn moved(config: &Config, name: &String, data: &Fields, id: MessageId) -> Result<Option<Moved>> {
    let is_refund = config.flows.values().any(|flow| flow.refunded.contains(name));
    if !is_refund && !config.flows.values().any(|flow| flow.charged.contains(name)) {
        return Ok(None);
    }
    let mapping = &config.events.mapping;
    let field = if mapping.pointers.contains_key(&Field::DecimalAmount) { Field::DecimalAmount } else { Field::Amount };
    let missing =
        || Problem::invalid("amount", format!("{name} moves money, and has no amount at {}.", mapping.place(field)));
    let label =
        |field: Field| mapping.read(data, field).map(|text| required(field.as_ref(), Some(text), 255)).transpose();
    let (money, reference, charge) =
        (money(mapping, data, is_refund)?.ok_or_else(missing)?, label(Field::Reference)?, label(Field::Charge)?);
    Ok(Some(Moved { is_refund, money, key: reference.clone().unwrap_or_else(|| id.to_string()), reference, charge }))
}
