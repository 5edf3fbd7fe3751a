//! A message's headers, as its page shows them.

use crate::broker::Parcel;
use crate::config::{AtBroker, Route};
use crate::engine::{key_of, own_headers, parcel_of};
use crate::message::Envelope;
use crate::personal::{Personal, Sight};
use crate::view::Header;

/// `kept` is how it came, where it was taken from a broker.
pub fn of(envelope: &Envelope, route: Option<&Route>, kept: Option<Parcel>, sight: Sight) -> Vec<Header> {
    match (route.and_then(|route| route.target.at_broker.as_ref()), kept) {
        (_, Some(parcel)) => of_parcel(parcel, sight),
        _ if envelope.is_from_a_broker() => Vec::new(),
        (Some(AtBroker { broker, outlet: Some(outlet) }), _) => {
            of_parcel(parcel_of(envelope, broker, outlet), Sight::Revealed)
        }
        _ => over_http(envelope, route),
    }
}

fn of_parcel(parcel: Parcel, sight: Sight) -> Vec<Header> {
    let headers = parcel.headers.into_iter().map(|header| (header.name, header.value.unwrap_or_default()));
    let all = parcel.key.map(|key| ("(key)".to_owned(), key)).into_iter().chain(headers);
    let shown = all.map(|(name, value)| Header {
        value: Personal::new(value).show_field(&name, sight).excerpt().to_string(),
        name: Personal::new(name).show(sight).excerpt().to_string(),
    });
    shown.collect()
}

/// Those from the config go by name alone, since their values are secrets.
fn over_http(envelope: &Envelope, route: Option<&Route>) -> Vec<Header> {
    let header = |name: &str, value: &str| Header { name: name.to_owned(), value: value.to_owned() };
    let mut headers: Vec<_> =
        own_headers(envelope, key_of(envelope)).map(|(name, value)| header(&name, &value)).collect();
    // Stripe gets the payload's fields as a form of its own.
    headers.retain(|own| own.name == "idempotency-key" || route.is_none_or(|route| route.stripe.is_none()));
    if let Some(service) = route.map(|route| &route.target.service) {
        headers.extend(service.headers.keys().map(|name| header(name.as_str(), "(from the config)")));
        headers.extend(service.signing_key.as_ref().map(|_| header("webhook-signature", "(made for each attempt)")));
    }
    headers
}
