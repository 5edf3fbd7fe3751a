//! An address, and how to call it.

use super::AtBroker;
use reqwest::header::HeaderMap;
use std::collections::BTreeMap;
use std::sync::Arc;
use url::Url;

/// By config key: `action`, `undo`, `check`, `charge`, `refund` and so on.
pub(crate) type Addresses = BTreeMap<&'static str, Arc<Target>>;

#[derive(Clone)]
pub(crate) struct Target {
    pub url: Url,
    /// The address without anything secret in it.
    pub address: String,
    /// Its lane in the timeline.
    pub service_name: String,
    pub service: Arc<Service>,
    /// PagerDuty wants this secret in the body. It is added as a message is sent, so that it is never stored.
    pub routing_key: Option<String>,
    /// With this, `url` goes unused.
    pub at_broker: Option<AtBroker>,
}

#[derive(Clone)]
pub(crate) struct Service {
    pub client: reqwest::Client,
    pub headers: HeaderMap,
    pub signing_key: Option<Vec<u8>>,
    /// Calls at once to each of its addresses, from each instance.
    pub concurrency: usize,
}
