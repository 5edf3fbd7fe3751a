//! A message as a broker carries it.

use crate::DateTime;
use crate::message::store::Message;
use crate::personal::Personal;
use bytes::Bytes;
use prost::Message as _;
use sha2::{Digest, Sha256};

/// The header that holds what could not be parsed of a message's properties and key.
pub const UNPARSED: &str = "x-sagadesk-unparsed";
pub const NOT_UTF8: &str = "a property, key or header name of it is not UTF-8";

/// All but its body is stored in this encoding, so a tag must never be used for anything else.
#[derive(Clone, PartialEq, prost::Message)]
#[prost(skip_debug)]
pub struct Parcel {
    /// The exchange or topic that it came through.
    #[prost(string, tag = "1")]
    pub from: String,
    #[prost(bytes = "bytes", optional, tag = "2")]
    pub key: Option<Bytes>,
    /// RabbitMQ's are given as text, its properties among them.
    #[prost(message, repeated, tag = "3")]
    pub headers: Vec<Header>,
    /// RabbitMQ's properties and headers as on the wire, for a message that may have to be sent again as it was.
    #[prost(bytes = "vec", tag = "4")]
    pub properties: Vec<u8>,
    #[prost(int32, optional, tag = "5")]
    pub partition: Option<i32>,
    #[prost(int64, optional, tag = "6")]
    pub sent_at_ms: Option<i64>,
    /// Kafka tells no body from an empty one.
    #[prost(bool, tag = "7")]
    pub is_tombstone: bool,
    /// RabbitMQ's key says what a message is, and Kafka's what it is about.
    #[prost(bool, tag = "8")]
    pub is_routed_by_key: bool,
    #[prost(bytes = "bytes", tag = "9")]
    pub body: Bytes,
}

#[derive(Clone, PartialEq, prost::Message)]
pub struct Header {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(bytes = "bytes", optional, tag = "2")]
    pub value: Option<Bytes>,
}

pub struct Received {
    pub parcel: Parcel,
    /// Where its broker keeps it, if the broker says.
    pub place: Option<(i32, i64)>,
    /// Random, and there only if the broker says that it has never handed this copy over before.
    pub first_arrival: Option<uuid::Uuid>,
}

impl Header {
    pub fn new(name: impl Into<String>, value: impl Into<Bytes>) -> Self {
        Self { name: name.into(), value: Some(value.into()) }
    }

    /// `message_id`, `MessageId` and `message-id` are one name.
    fn is_called(&self, name: &str) -> bool {
        fn letters(name: &str) -> impl Iterator<Item = u8> {
            name.bytes().filter(u8::is_ascii_alphanumeric).map(|letter| letter.to_ascii_lowercase())
        }
        letters(&self.name).eq(letters(name))
    }

    pub fn text(&self) -> Option<&str> {
        str::from_utf8(self.value.as_deref()?).ok().filter(|text| !text.trim().is_empty())
    }
}

impl std::fmt::Debug for Parcel {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "<a parcel from {}>", self.from)
    }
}

impl Parcel {
    /// Oldest first, since Kafka lets a name repeat.
    pub fn all_called(&self, name: &str) -> impl DoubleEndedIterator<Item = &Header> {
        self.headers.iter().filter(move |header| header.is_called(name))
    }

    /// The latest value under the first of these names that has one.
    pub fn header(&self, names: &[&str]) -> Option<&str> {
        names.iter().find_map(|name| self.all_called(name).next_back()?.text())
    }

    pub fn is_whole(&self) -> bool {
        self.all_called(UNPARSED).next().is_none()
    }

    pub fn key_text(&self) -> Option<&str> {
        str::from_utf8(self.key.as_deref()?).ok().filter(|key| !key.is_empty())
    }

    pub fn sent_at(&self) -> Option<DateTime> {
        DateTime::from_timestamp_millis(self.sent_at_ms.filter(|at| *at > 0)?)
    }

    /// Its key and headers, but for those that change at each hop.
    pub fn likeness(self) -> Vec<u8> {
        let headers =
            self.headers.into_iter().filter(|own| !own.is_called("traceparent") && !own.is_called("tracestate"));
        Self { key: self.key, headers: headers.collect(), ..Self::default() }.encode_to_vec()
    }

    pub fn wrapping(&self) -> Personal {
        Personal::new(Self { body: Bytes::new(), ..self.clone() }.encode_to_vec())
    }

    /// `None` once it has been erased.
    pub fn of(message: &Message) -> Option<Self> {
        let bare = Self::decode(message.wrapping.as_ref()?.bytes().clone()).ok()?;
        Some(Self { body: message.body.as_ref()?.bytes().clone(), ..bare })
    }
}

impl Received {
    /// The same whenever the broker hands over this copy.
    pub fn receipt(&self, route: &str) -> [u8; 16] {
        let Parcel { key, headers, sent_at_ms, body, .. } = &self.parcel;
        let place = format!("{route} {:?} {sent_at_ms:?}", self.place);
        // A quorum queue counts the handing over in this header.
        let lasting = headers.iter().filter(|header| header.name != "x-delivery-count");
        let values = lasting.map(|header| header.value.as_deref().unwrap_or_default());
        digest([place.as_bytes(), key.as_deref().unwrap_or_default(), body].into_iter().chain(values))
    }
}

pub fn digest<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> [u8; 16] {
    let add = |sum: Sha256, part: &[u8]| sum.chain_update((part.len() as u64).to_be_bytes()).chain_update(part);
    let sum = parts.into_iter().fold(Sha256::new(), add).finalize();
    std::array::from_fn(|place| sum[place])
}
