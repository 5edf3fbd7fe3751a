//! An event: what a service tells the desk has happened to an order.

pub(crate) mod broker;
mod chain;
pub mod http;
mod meaning;

pub(crate) use chain::TYPE as CHAIN_TYPE;
pub(crate) use meaning::{Heard, understand};

use crate::money::Currency;
use crate::payload::Fields;
use bytes::Bytes;
use std::collections::BTreeMap;

/// Stands where a source's name would, for the orders and charges that events tell of.
pub const ORIGIN: &str = "events";

/// An event as it came, in whichever form.
#[derive(Default)]
pub struct Incoming {
    id: Option<String>,
    source: Option<String>,
    kind: Option<String>,
    subject: Option<String>,
    time: Option<String>,
    traceparent: Option<String>,
    /// Where a broker's own config says how to find it. It outranks the subject and the mapping.
    order_id: Option<String>,
    /// Its lane in the timeline, where that is not its source.
    service: Option<String>,
    data: Bytes,
}

text_enum! {
    /// What the desk reads in an event's data. The first four are for plain JSON, which has no envelope.
    pub enum Field {
        Id, Source, Type, Time,
        OrderId, CustomerId, Email, Name, Amount, DecimalAmount, Currency, Reference, Charge,
    }
}

/// Where the config says that fields are.
#[derive(Default)]
pub struct Mapping {
    pub pointers: BTreeMap<Field, Vec<String>>,
    /// For amounts that come with none.
    pub currency: Option<Currency>,
}

impl Field {
    fn usual_pointer(self) -> Option<&'static str> {
        Some(match self {
            Self::Id => "/id",
            Self::Source => "/source",
            Self::Type => "/type",
            Self::Time => "/time",
            Self::CustomerId => "/customer/id",
            Self::Email => "/customer/email",
            Self::Name => "/customer/name",
            Self::Amount => "/amount",
            Self::Currency => "/currency",
            Self::Reference => "/reference",
            Self::Charge => "/charge",
            Self::OrderId | Self::DecimalAmount => return None,
        })
    }
}

impl Mapping {
    fn read(&self, data: &Fields, field: Field) -> Option<String> {
        match (self.pointers.get(&field), field) {
            (Some(pointers), _) => first_at(data, pointers),
            (None, Field::OrderId) => data.usual_order_id(),
            (None, Field::Amount) if self.pointers.contains_key(&Field::DecimalAmount) => None,
            (None, _) => first_at(data, field.usual_pointer().as_slice()),
        }
    }

    /// For an error's message.
    fn place(&self, field: Field) -> &str {
        let own = self.pointers.get(&field).and_then(|pointers| pointers.first());
        own.map(String::as_str).or(field.usual_pointer()).unwrap_or("/order_id")
    }
}

fn first_at(data: &Fields, pointers: &[impl AsRef<str>]) -> Option<String> {
    pointers.iter().find_map(|pointer| data.text_at(pointer.as_ref()).filter(|text| !text.trim().is_empty()))
}
