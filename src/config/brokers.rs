//! `[brokers.*]`.

use super::ConfigError;
use super::document::Reader;
use super::file::{self, Named, Text};
use crate::broker::{Broker, BrokerKind, Client, Kafka, RabbitMq, Sasl, Tls};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

const MECHANISMS: [&str; 3] = ["plain", "scram-sha-256", "scram-sha-512"];
const KAFKA_SCHEMES: [(&str, bool); 6] = [
    ("kafka", false),
    ("plaintext", false),
    ("sasl_plaintext", false),
    ("kafkas", true),
    ("ssl", true),
    ("sasl_ssl", true),
];

pub type Brokers = BTreeMap<String, Arc<Broker>>;

pub fn read(reader: &mut Reader, all: &Named<file::Broker>) -> Result<Brokers, ConfigError> {
    all.iter().map(|(key, given)| Ok((reader.key(key)?, Arc::new(broker(reader, key, given)?)))).collect()
}

fn broker(reader: &mut Reader, key: &Text, given: &file::Broker) -> Result<Broker, ConfigError> {
    let kind = reader.one_of(&given.kind, BrokerKind::ALL)?;
    let mut name = |text: &Text| reader.text(text).and_then(|name| checked(reader, kind, name, text.span()));
    let group = given.group.as_ref().map_or(Ok("sagadesk".to_owned()), &mut name)?;
    let replies = given.replies.as_ref().map_or(Ok(format!("{group}.replies")), &mut name)?;
    let retry_to = given.retry_to.iter().map(|(from, to)| Ok((from.get_ref().clone(), name(to)?)));
    let retry_to = retry_to.collect::<Result<BTreeMap<_, _>, _>>()?;
    let (listen, dead_letters) =
        (names(reader, kind, "listen", &given.listen)?, names(reader, kind, "dead_letters", &given.dead_letters)?);
    for (from, to) in &given.retry_to {
        if !dead_letters.contains(from.get_ref()) {
            return Err(reader.error(from.span(), format!("“{from}” is not among `dead_letters`. Add it there.")));
        } else if retry_to.get(from.get_ref()).is_some_and(|to| dead_letters.contains(to)) {
            return Err(
                reader.error(to.span(), "a retry to this would come straight back. Name what its consumer reads.")
            );
        }
    }
    if let Some(keyed) = given.key_is_order_id.as_ref().filter(|_| kind == BrokerKind::Rabbitmq) {
        return Err(reader.error(keyed.span(), "`key_is_order_id` is for Kafka. Remove it."));
    }
    Ok(Broker {
        name: reader.key(key)?,
        client: client(reader, kind, given)?,
        ignore: reader.names("ignore", &given.ignore)?,
        order_id: given.order_id.as_ref().map_or(Ok(Vec::new()), |written| reader.pointers("order_id", written))?,
        key_is_order_id: given.key_is_order_id.as_ref().is_some_and(|own| *own.get_ref()),
        outage: Default::default(),
        group,
        listen,
        replies,
        dead_letters,
        retry_to,
    })
}

fn names(
    reader: &mut Reader,
    kind: BrokerKind,
    key: &str,
    written: &Option<file::Several>,
) -> Result<Vec<String>, ConfigError> {
    let (at, mut names) = (written.as_ref().map(toml::Spanned::span).unwrap_or_default(), BTreeSet::new());
    for name in reader.names(key, written)? {
        names.insert(checked(reader, kind, name, at.clone())?);
    }
    Ok(names.into_iter().collect())
}

/// To librdkafka a name that begins with `^` is a pattern, which would take in topics that the config does not name.
pub fn checked(
    reader: &Reader,
    kind: BrokerKind,
    name: String,
    at: std::ops::Range<usize>,
) -> Result<String, ConfigError> {
    let is_of_a_topic = |letter: char| letter.is_ascii_alphanumeric() || "._-".contains(letter);
    let advice = match kind {
        _ if crate::problem::check_line("name", &name, 200).is_err() => "Give a name of 1 to 200 bytes, on one line",
        BrokerKind::Kafka if !name.chars().all(is_of_a_topic) => "Kafka's have only letters, digits, `.`, `_` and `-`",
        _ => return Ok(name),
    };
    Err(reader.error(at, format!("“{}” cannot be a name there. {advice}.", name.escape_debug())))
}

fn client(reader: &mut Reader, kind: BrokerKind, given: &file::Broker) -> Result<Client, ConfigError> {
    let (url, tls, at) = (reader.text(&given.url)?, tls(reader, given)?, given.url.span());
    let (client, is_secure) = match kind {
        BrokerKind::Rabbitmq => {
            if let Some(key) = given.username.iter().chain(&given.password).chain(&given.mechanism).next() {
                return Err(reader.error(key.span(), "RabbitMQ's user and password go in `url`. Move them there."));
            }
            let message = "`url` is not an AMQP address. Write it like \"amqps://user:password@host:5671/vhost\".";
            let client = RabbitMq::new(&url, tls).ok_or_else(|| reader.error(at.clone(), message))?;
            (Client::RabbitMq(Box::new(client)), url.trim().to_lowercase().starts_with("amqps"))
        }
        BrokerKind::Kafka => {
            let message = "`url` is not a list of Kafka's servers. Write it like \"kafkas://one:9093,two:9093\", \
                           and give `username` and `password` apart.";
            let (servers, is_secure) = servers(&url).ok_or_else(|| reader.error(at.clone(), message))?;
            (Client::Kafka(Box::new(Kafka::new(&servers, is_secure.then_some(tls), sasl(reader, given)?))), is_secure)
        }
    };
    if !is_secure && (given.ca_file.is_some() || given.cert_file.is_some()) {
        let scheme = if kind == BrokerKind::Kafka { "kafkas" } else { "amqps" };
        return Err(
            reader.error(at, format!("with this `url`, its certificates go unused. Begin it with {scheme}://."))
        );
    }
    Ok(client)
}

/// Each as `host:port`, and whether any asks for TLS. A scheme may stand before the first or before each.
fn servers(url: &str) -> Option<(String, bool)> {
    let (mut servers, mut is_secure) = (Vec::new(), false);
    for server in url.split(',').map(str::trim).filter(|server| !server.is_empty()) {
        let (scheme, rest) = server.split_once("://").unwrap_or(("kafka", server));
        is_secure |= KAFKA_SCHEMES.iter().find(|(known, _)| known.eq_ignore_ascii_case(scheme))?.1;
        let address = url::Url::parse(&format!("kafka://{rest}"))
            .ok()
            .filter(|_| !rest.trim_end_matches('/').contains(['@', '/', '?']))?;
        servers.push(format!("{}:{}", address.host_str()?, address.port().unwrap_or(9092)));
    }
    (!servers.is_empty()).then(|| (servers.join(","), is_secure))
}

fn sasl(reader: &mut Reader, given: &file::Broker) -> Result<Option<Sasl>, ConfigError> {
    match (&given.username, &given.password, &given.mechanism) {
        (None, None, None) => Ok(None),
        (Some(username), Some(password), mechanism) => {
            let named = |own: &Text| reader.one_of(&Text::new(own.span(), own.get_ref().to_lowercase()), &MECHANISMS);
            let mechanism = mechanism.as_ref().map_or(Ok(MECHANISMS[0]), named)?.to_uppercase();
            Ok(Some(Sasl { mechanism, username: reader.text(username)?, password: reader.text(password)? }))
        }
        (Some(key), ..) | (_, Some(key), _) | (.., Some(key)) => {
            Err(reader.error(key.span(), "signing in takes both `username` and `password`. Add what is missing."))
        }
    }
}

fn tls(reader: &mut Reader, given: &file::Broker) -> Result<Tls, ConfigError> {
    let mut pem = |file: &Text, holds: &str| {
        let path = reader.text(file)?;
        let pem = Some(reader.include(&path, file.span())?).filter(|pem| pem.contains(&format!("{holds}-----")));
        pem.ok_or_else(|| {
            reader.error(file.span(), format!("{path} holds no {}. Give a PEM file.", holds.to_lowercase()))
        })
    };
    let authorities = given.ca_file.as_ref().map(|file| pem(file, "CERTIFICATE")).transpose()?;
    let identity = match (&given.cert_file, &given.key_file) {
        (Some(certificate), Some(key)) => Some((pem(certificate, "CERTIFICATE")?, pem(key, "PRIVATE KEY")?)),
        (Some(one), None) | (None, Some(one)) => {
            return Err(reader.error(one.span(), "`cert_file` and `key_file` go together. Add the other."));
        }
        (None, None) => None,
    };
    Ok(Tls { authorities, identity })
}

#[cfg(test)]
mod tests {
    #[test]
    fn kafkas_servers_are_read_as_people_write_them() {
        let cases = [
            ("a:1, b:2,", Some(("a:1,b:2", false))),
            ("kafka://a/", Some(("a:9092", false))),
            ("SASL_SSL://a:1,SASL_SSL://[::1]:2", Some(("a:1,[::1]:2", true))),
            ("kafkas://a:1,b:2", Some(("a:1,b:2", true))),
            ("kafka://user:secret@a:1", None),
            ("amqp://a", None),
            ("", None),
        ];
        for (url, expected) in cases {
            assert_eq!(
                super::servers(url),
                expected.map(|(servers, is_secure)| (servers.to_owned(), is_secure)),
                "{url}"
            );
        }
    }
}
