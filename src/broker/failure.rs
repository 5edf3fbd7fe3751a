//! What a dead letter's headers say of where and why it failed.

use super::{Header, NOT_UTF8, Parcel};
use crate::DateTime;
use crate::problem::check_line;
use crate::words::shortened;

/// How the names of the headers begin that a failure adds, in lower case.
const MARKS: [&str; 15] = [
    "x-death",
    "x-first-death-",
    "x-last-death-",
    "x-delivery-count",
    "x-exception-",
    "x-original-",
    "mt-fault-",
    "mt-host-",
    "mt-reason",
    "kafka_dlt-",
    "kafka_original-",
    "kafka_exception-",
    "retry_topic-",
    "springdeserializerexception",
    "__connect.errors.",
];
const ORIGINS: [&str; 4] =
    ["kafka_dlt-original-topic", "kafka_original-topic", "x-original-topic", "__connect.errors.topic"];
const BINARY_PARTITIONS: [&str; 3] =
    ["kafka_dlt-original-partition", "kafka_original-partition", "x-original-partition"];
const CONSUMERS: [&str; 2] = ["kafka_dlt-original-consumer-group", "__connect.errors.connector.name"];
/// Spring wraps every exception in one of its own, so the cause comes first.
const CLASSES: [&str; 7] = [
    "kafka_dlt-exception-cause-fqcn",
    "kafka_exception-cause-fqcn",
    "kafka_dlt-exception-fqcn",
    "kafka_exception-fqcn",
    "x-exception-fqcn",
    "__connect.errors.exception.class.name",
    "MT-Fault-ExceptionType",
];
const MESSAGES: [&str; 5] = [
    "kafka_dlt-exception-message",
    "kafka_exception-message",
    "x-exception-message",
    "__connect.errors.exception.message",
    "MT-Fault-Message",
];
const TRACES: [&str; 5] = [
    "kafka_dlt-exception-stacktrace",
    "kafka_exception-stacktrace",
    "x-exception-stacktrace",
    "__connect.errors.exception.stacktrace",
    "MT-Fault-StackTrace",
];
const MOST_DETAIL_CHARACTERS: usize = 8000;

#[derive(Debug, Default, PartialEq)]
pub struct Failure {
    /// The queue or topic.
    pub origin: Option<String>,
    pub consumer: Option<String>,
    /// It holds no personal data.
    pub cause: String,
    pub detail: Option<String>,
    pub attempts: i32,
    pub at: Option<DateTime>,
}

pub fn is_a_mark(header: &str) -> bool {
    let header = header.to_ascii_lowercase();
    MARKS.iter().any(|mark| header.starts_with(mark))
}

/// `found_in` is the dead-letter queue or topic.
pub fn of(parcel: &Parcel, found_in: &str) -> Failure {
    let name = |text: &str| check_line("name", text, 255).is_ok().then(|| text.to_owned());
    let number =
        |name| parcel.header(&[name]).and_then(|count| count.parse::<i32>().ok()).map(|own| own.clamp(0, 1 << 20));
    let parts = [parcel.header(&MESSAGES), parcel.header(&TRACES).map(|_| "Stack trace:"), parcel.header(&TRACES)];
    let detail = Vec::from_iter(parts.into_iter().flatten()).join("\n");
    let time = parcel.header(&["MT-Fault-Timestamp", "x-death.time"]);
    Failure {
        origin: origin(parcel, found_in).and_then(name).filter(|_| parcel.is_whole()),
        consumer: parcel.header(&CONSUMERS).and_then(name),
        cause: if parcel.is_whole() { cause(parcel, !detail.is_empty()) } else { NOT_UTF8.to_owned() },
        detail: (!detail.is_empty()).then(|| shortened(&detail, MOST_DETAIL_CHARACTERS)),
        attempts: number("MT-Fault-RetryCount").map(|retries| retries + 1).or(number("x-death.count")).unwrap_or(1),
        at: time.and_then(|time| crate::time::spellings::parse(time, chrono_tz::UTC)).or(parcel.sent_at()),
    }
}

/// A framework that moves a message itself leaves any `x-death` of an earlier delay in place.
fn origin<'a>(parcel: &'a Parcel, found_in: &'a str) -> Option<&'a str> {
    // Through retry topics, the first is the one that its producer wrote to.
    let of_kafka = ORIGINS.iter().find_map(|name| parcel.all_called(name).next()?.text());
    let of_masstransit = || match parcel.header(&["MT-Fault-InputAddress"]) {
        Some(address) => address.split('?').next()?.rsplit('/').next(),
        None => {
            parcel.header(&["MT-Reason"]).and(found_in.strip_suffix("_error").or(found_in.strip_suffix("_skipped")))
        }
    };
    // Spring names only the exchange, and sending there would reach every subscriber again.
    let of_spring = || match parcel.all_called("x-original-exchange").next_back()?.text() {
        None => parcel.header(&["x-original-routingKey"]),
        Some(exchange) if let Some((_, queue)) = exchange.split_once(super::RETRY_EXCHANGE) => Some(queue),
        Some(_) => parcel.key_text().filter(|queue| found_in.strip_suffix(".dlq") == Some(queue)),
    };
    of_kafka.or_else(of_masstransit).or_else(of_spring).or(parcel.header(&["x-death.queue"]))
}

fn cause(parcel: &Parcel, has_error: bool) -> String {
    let class = parcel.header(&CLASSES).and_then(|class| class.rsplit('.').next());
    let is_a_name =
        |class: &&str| class.len() <= 100 && class.chars().all(|own| own.is_alphanumeric() || "_$+`".contains(own));
    let cause = match (class.filter(is_a_name), parcel.header(&["MT-Reason", "x-death.reason"])) {
        (Some(class), _) => class,
        _ if has_error => "its consumer failed",
        (_, Some("rejected")) => "rejected by its consumer",
        (_, Some("expired")) => "expired in its queue",
        (_, Some("maxlen")) => "pushed out of a full queue",
        (_, Some("delivery_limit")) => "delivered too often",
        (_, Some("dead-letter")) => "no consumer takes its type",
        _ => "no cause given",
    };
    cause.to_owned()
}

/// As it was when it reached its consumer, who would otherwise count the earlier failure against it.
pub fn unmarked(parcel: Parcel, to: &str) -> Parcel {
    let first = |name: &str| parcel.all_called(name).next();
    let binary = BINARY_PARTITIONS.iter().find_map(|name| first(name)?.value.as_deref()?.try_into().ok());
    let partition =
        binary.map(i32::from_be_bytes).or_else(|| first("__connect.errors.partition")?.text()?.parse().ok());
    let key = ["x-original-routingKey", "x-death.routing-key"].into_iter().find_map(|name| first(name)?.value.clone());
    let is_going_home = origin(&parcel, "") == Some(to);
    Parcel {
        partition: partition.filter(|partition| is_going_home && *partition >= 0),
        key: key.or_else(|| parcel.key.clone()),
        headers: parcel.headers.iter().filter(|Header { name, .. }| !is_a_mark(name)).cloned().collect(),
        ..parcel
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parcel(key: &'static str, headers: &[(&str, &'static str)]) -> Parcel {
        let headers = headers.iter().map(|(name, value)| Header::new(*name, *value)).collect();
        Parcel { key: Some(key.into()), headers, ..Parcel::default() }
    }

    #[test]
    fn each_frameworks_headers_give_the_origin_and_the_cause() {
        let address = ("MT-Fault-InputAddress", "rabbitmq://mq/shop/shipping?bind=true");
        let (delayed, thrown) = (("x-death.queue", "delay"), ("x-exception-message", "No label for 7"));
        let topic = |name| ("kafka_dlt-original-topic", name);
        let cases: [(&str, &[_], Option<&str>, &str); 9] = [
            (
                "dead",
                &[("x-death.queue", "shipping"), ("x-death.reason", "maxlen")],
                Some("shipping"),
                "pushed out of a full queue",
            ),
            (
                "a_error",
                &[delayed, address, ("MT-Fault-ExceptionType", "System.TimeoutException")],
                Some("shipping"),
                "TimeoutException",
            ),
            ("shipping_skipped", &[("MT-Reason", "dead-letter")], Some("shipping"), "no consumer takes its type"),
            (
                "dead",
                &[thrown, ("x-original-exchange", ""), ("x-original-routingKey", "shipping")],
                Some("shipping"),
                "its consumer failed",
            ),
            ("key.dlq", &[thrown, ("x-original-exchange", "orders")], Some("key"), "its consumer failed"),
            (
                "dead",
                &[thrown, ("x-original-exchange", "orders"), ("x-original-routingKey", "placed")],
                None,
                "its consumer failed",
            ),
            (
                "dead",
                &[
                    topic("orders"),
                    topic("orders-retry-0"),
                    ("kafka_dlt-exception-fqcn", "a.Listener"),
                    ("kafka_dlt-exception-cause-fqcn", "a.NoLabel"),
                ],
                Some("orders"),
                "NoLabel",
            ),
            (
                "dead",
                &[("__connect.errors.topic", "orders"), ("__connect.errors.exception.class.name", "ask Ann Lee")],
                Some("orders"),
                "no cause given",
            ),
            ("orders.DLT", &[], None, "no cause given"),
        ];
        for (found_in, headers, origin, cause) in cases {
            let failure = of(&parcel("key", headers), found_in);
            assert_eq!((failure.origin.as_deref(), &*failure.cause), (origin, cause), "{headers:?}");
        }
    }

    #[test]
    fn a_retry_has_its_first_key_and_partition_and_none_of_the_failures_headers() {
        let dead = parcel("dead", &[("tenant", "eu"), ("x-death.routing-key", "order.placed"), ("MT-Reason", "fault")]);
        assert_eq!(unmarked(dead, "shipping"), parcel("order.placed", &[("tenant", "eu")]));
        let dead =
            parcel("A-1", &[("kafka_dlt-original-topic", "orders"), ("kafka_dlt-original-partition", "\0\0\0\x02")]);
        assert_eq!(unmarked(dead.clone(), "orders"), Parcel { partition: Some(2), ..parcel("A-1", &[]) });
        assert_eq!(unmarked(dead, "orders.retry"), parcel("A-1", &[]));
    }
}
