//! Feeds each parser that we wrote with damaged copies of good input. None may panic. `FUZZ_ROUNDS` says how many, and
//! `SEED` chooses others.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use crate::broker::rabbitmq::sieve::Sieve;
use crate::broker::{Header, Parcel, Whence, failure};
use crate::config::{Config, Document};
use crate::event::http::Posted;
use crate::listing::{Filter, TimeAnd};
use crate::message::is_traceparent;
use crate::money::Money;
use crate::order::OrderId;
use crate::personal::{Personal, Sight};
use crate::saga::contents::is_same_json;
use crate::template::Template;
use crate::time::Zone;
use crate::{DateTime, event, statement, stripe};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

const AWKWARD: [&str; 28] = [
    "\0",
    "\n",
    "\r\n",
    "\"",
    "\\",
    "'",
    ",",
    ";",
    "\t",
    ".",
    "-",
    "{",
    "[",
    "}",
    "]",
    "${",
    "é",
    "€",
    "\u{feff}",
    "\u{202e}",
    "𝟗",
    "İ",
    "\\ud800",
    "1e999",
    "0",
    "99999999999999999999",
    "9223372036854775807",
    "-9223372036854775808",
];

/// `cost` divides the rounds, for a parser that is slow to call.
pub fn feed(seeds: &[impl AsRef<[u8]>], cost: u64, parse: impl Fn(&[u8])) {
    let setting = |name, usual| std::env::var(name).map_or(usual, |number| number.parse().unwrap());
    let mut random = StdRng::seed_from_u64(setting("SEED", 2027));
    for _ in 0..setting("FUZZ_ROUNDS", 5000) / cost {
        let mut input = seeds.choose(&mut random).unwrap().as_ref().to_vec();
        for _ in 0..random.random_range(1..6) {
            let other = seeds.choose(&mut random).unwrap().as_ref();
            damage(&mut input, other, &mut random);
        }
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| parse(&input)));
        assert!(outcome.is_ok(), "it panicked on: {}", input.escape_ascii());
    }
}

fn damage(input: &mut Vec<u8>, other: &[u8], random: &mut StdRng) {
    let start = random.random_range(0..=input.len());
    let end = input.len().min(start + [0, 1, 1, 4, 30, 100_000][random.random_range(0..6)]);
    let new = match random.random_range(0..8) {
        0 => Vec::new(),
        1 | 2 => Vec::from_iter((start..end.min(start + 4)).map(|_| random.random())),
        3 => input[start..end.min(start + 30)].repeat(random.random_range(2..100)),
        4 => other[random.random_range(0..other.len())..].iter().copied().take(40).collect(),
        _ => AWKWARD.choose(random).unwrap().as_bytes().to_vec(),
    };
    input.splice(start..end, new);
}

fn feed_text(seeds: &[&str], cost: u64, parse: impl Fn(&str)) {
    feed(seeds, cost, |input| parse(&String::from_utf8_lossy(input)));
}

#[test]
fn typed_amounts() {
    feed_text(&["1.234,50 €", "US$ 1,234.50", "(12,34,567.00)", "kr.50", "1'000"], 1, |text| {
        for currency in ["EUR", "USD", "JPY", "KWD"].map(|code| code.parse().unwrap()) {
            let Ok(money) = Money::from_typed(text, currency) else { continue };
            assert_eq!(Money::from_typed(&money.to_typed(), currency), Ok(money));
        }
    });
}

#[test]
fn times_cursors_and_ids() {
    let trace = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
    let seeds = [
        "2027-01-31 10:00:00.5+02",
        "1799999999123",
        "2027-03-28",
        "1799999999000000.QS0x",
        "brokers/main/dead/x",
        trace,
    ];
    feed_text(&seeds, 1, |text| {
        crate::time::spellings::parse(text, chrono_tz::Europe::Berlin);
        let filter = Filter::from_keys(|_| Some(text.to_owned()));
        let _ = (filter.period(&Zone::utc()), filter.after::<TimeAnd<OrderId>>(), filter.limit());
        let _ = (OrderId::from_source(text), is_traceparent(text), Whence::of(text));
        Template::new(format!("https://tool.example/{{id}}{text}")).link(|_| Some(text.to_owned()));
    });
}

#[test]
fn masking() {
    let json = r#"{"customer": {"email": "a@b.example", "card": "4242 4242 4242 4242"}, "items": [{"sku": "MUG", "n": 1.10}]}"#;
    feed(
        &[json, "Error: no address for a@b.example (+49 30 1234567)\n at line 3", "<a><email>a@b.example</email></a>"],
        2,
        |input| {
            let personal = Personal::new(input.to_vec());
            for sight in [Sight::Masked, Sight::Revealed] {
                let _ = (personal.show(sight), personal.show_payload(sight), personal.show_items(sight));
                let _ = (personal.show_name(sight), personal.show_email(sight), personal.show_explanation(sight));
            }
            personal.cause();
            is_same_json(&String::from_utf8_lossy(input), json);
        },
    );
}

#[test]
fn events_and_webhooks() {
    let config = "[flows.f]\nstarts = \"Placed\"\ncharged = \"Placed\"\nsteps = [{ event = \"Shipped\" }]";
    let config: Config = Document::new("", config).load().unwrap();
    let data = r#"{"orderId": 7, "amount": 5000, "currency": "EUR", "customer": {"email": "a@b.example"}}"#;
    let event = format!(
        r#"{{"specversion": "1.0", "id": "1", "source": "/shop", "type": "Placed", "subject": "A",
             "time": "2027-01-04T10:00:00Z", "data": {data}}}"#
    );
    let webhook = r#"{"id": "evt_1", "type": "refund.updated", "created": 1,
                      "data": {"object": {"id": "re_1", "payment_intent": "pi_1"}}}"#;
    feed(&[&event, &format!("[{event},{event}]"), data, webhook, "t=1799999999,v1=00ff"], 1, |input| {
        for kind in ["application/json", "application/cloudevents+json", "application/cloudevents-batch+json"] {
            let headers = FromIterator::from_iter([(reqwest::header::CONTENT_TYPE, kind.parse().unwrap())]);
            let events = match event::http::read(&headers, input.to_vec().into(), &config.events.mapping) {
                Ok(Posted::One(event)) => vec![event],
                Ok(Posted::Batch(events)) => events.into_iter().flatten().collect(),
                Err(_) => Vec::new(),
            };
            events.into_iter().for_each(|event| drop(event::understand(event, &config, DateTime::UNIX_EPOCH)));
        }
        stripe::event::Event::read(input).iter().for_each(|event| _ = (event.intent(), event.message()));
        let secrets = ["whsec_1".to_owned()];
        assert!(stripe::event::verify(&String::from_utf8_lossy(input), b"{}", &secrets, DateTime::UNIX_EPOCH).is_err());
    });
}

#[test]
fn brokers_headers_and_frames() {
    let names =
        ["MT-Fault-InputAddress", "MT-Fault-RetryCount", "MT-Fault-Timestamp", "x-exception-message", "x-death.count"];
    feed(
        &["rabbitmq://host/vhost/shipping?x=1", "2147483647", "2027-01-04T10:00:00Z", "java.lang.Error: no"],
        1,
        |input| {
            let headers = names.iter().map(|name| Header::new(*name, input.to_vec())).collect();
            failure::of(&Parcel { headers, ..Parcel::default() }, "shipping_error");
        },
    );
    let deliver = b"\x01\0\x01\0\0\0\x14\0\x3c\0\x3c\x01t\0\0\0\0\0\0\0\x01\0\x01e\x02\xff\xfe\xce";
    let header = b"\x02\0\x01\0\0\0\x10\0\x3c\0\0\0\0\0\0\0\0\0\x02\x04\0\x01\xff\xce";
    feed(&[&deliver[..], header], 1, |input| {
        let mut sieve = Sieve::default();
        sieve.pass(input.into());
        assert!(sieve.pass(header[..].into()).windows(8).any(|part| part == b"unparsed"));
    });
}

#[test]
fn statements() {
    let seeds = [
        include_str!("statement/file/tests/balance.csv"),
        include_str!("statement/file/tests/payments.csv"),
        include_str!("statement/file/tests/plain.csv"),
    ];
    let file = tempfile::NamedTempFile::new().unwrap();
    feed(&seeds, 5, |input| {
        std::fs::write(&file, input).unwrap();
        let outcome = statement::read(file.path(), None, |_, _| Ok(()));
        assert!(outcome.err().is_none_or(|problem| problem.code.status() < 500));
    });
}

#[test]
fn configs() {
    let source = "[sources.a]\nurl = \"postgres://u@h/d\"\npreset = \"cap\"\n[retention]\norders = \"2y\"\n[masking]\npatterns = [\"a+\"]";
    feed_text(&[include_str!("../examples/sagadesk.toml"), source], 20, |text| drop(Document::new("", text).load()));
}
