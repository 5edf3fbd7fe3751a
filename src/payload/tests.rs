use super::*;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use proptest::prelude::*;

/// `{"args": ("A-1", 2**70), "kwargs": {"order_id": 7}}`
const ARGUMENTS: &str = "gASVOAAAAAAAAAB9lCiMBGFyZ3OUjANBLTGUigkAAAAAAAAAAECGlIwGa3dhcmdzlH2UjAhvcmRlcl9pZJRLB3N1Lg==";
/// A dataclass with a UUID, a decimal and a time, as the only argument.
const DATACLASS: &str = concat!(
    "gASVvQAAAAAAAAB9lIwEYXJnc5SMCF9fbWFpbl9flIwFT3JkZXKUk5QpgZR9lCiMCG9yZGVyX2lklIwEdXVpZJSMBFVVSUSUk5Qp",
    "gZR9lIwDaW50lIoR782riWdFIwHvzauJZ0Uj8QBzYowFdG90YWyUjAdkZWNpbWFslIwHRGVjaW1hbJSTlIwFMTIuNTCUhZRSlIwC",
    "YXSUjAhkYXRldGltZZSMCGRhdGV0aW1llJOUQwoH6gMEBQYHAAAAlIWUUpR1YoWUcy4=",
);
/// In protocol 2, with a list that holds itself and an `OrderedDict`.
const MIXTURE: &str = concat!(
    "gAJdcQAoSvv///9HP/gAAAAAAABOiF1xAShLAWgBZWNjb2xsZWN0aW9ucwpPcmRlcmVkRGljdApxAilScQNYAQAAAGFxBE0sAXNl",
    "Lg==",
);
const EXCEPTION: &str = "gASVLwAAAAAAAACMCGJ1aWx0aW5zlIwKVmFsdWVFcnJvcpSTlIwNY2FyZCBkZWNsaW5lZJSFlFKULg==";
const JOB: &str = concat!(
    "O:8:\"App\\Ship\":3:{s:8:\"\0*\0order\";O:15:\"ModelIdentifier\":2:{s:2:\"id\";i:41;s:9:\"relations\";a:0:{}}",
    "s:14:\"\0App\\Ship\0city\";s:5:\"Köln\";s:4:\"tags\";a:2:{i:0;b:1;i:1;d:0.5;}}",
);

fn at(payload: impl AsRef<[u8]>, pointer: &str) -> Option<String> {
    Fields::of(payload.as_ref()).text_at(pointer)
}

fn shown(payload: impl AsRef<[u8]>) -> String {
    readable(payload.as_ref()).unwrap()
}

fn laravel_payload() -> String {
    serde_json::json!({ "data": { "command": JOB } }).to_string()
}

fn envelope(headers: &[(&str, &str)], message: &[u8]) -> Vec<u8> {
    let mut bytes = (639_028_224_000_000_000_u64 | 1 << 62).to_le_bytes().to_vec();
    bytes.extend((headers.len() as u32).to_le_bytes());
    for text in headers.iter().flat_map(|(name, value)| [name, value]) {
        match text.len() {
            short @ ..128 => bytes.push(short as u8),
            long => bytes.extend([long as u8 | 0x80, (long >> 7) as u8]),
        }
        bytes.extend(text.as_bytes());
    }
    [&bytes[..], &(message.len() as u32).to_le_bytes(), message].concat()
}

#[test]
fn pointers_read_awkward_json() {
    let rows: [(&[u8], &str, Option<&str>); 11] = [
        (b"\xef\xbb\xbf {\"a\": [1, \"x\"]}\n", "/a/1", Some("x")),
        (br#"{"nul": "a\u0000b"}"#, "/nul", Some("a\0b")),
        (b"{\"latin\": \"K\xf6ln\", \"id\": 5}", "/id", Some("5")),
        (br#"{"\ud800": "\ud800", "id": 5}"#, "/id", Some("5")),
        (br#"{"id": 123456789012345678901234567890}"#, "/id", Some("123456789012345678901234567890")),
        (br#"{"a/b": {"~": 1.50}}"#, "/a~1b/~0", Some("1.50")),
        (br#"{"body": "{\"id\": 7}"}"#, "/body/id", Some("7")),
        (br#""{\"id\": 7}""#, "/id", Some("7")),
        (br#"{"id": true}"#, "/id", None),
        (br#"{"id": {}}"#, "/id", None),
        (br#"{"id": 7"#, "/id", None),
    ];
    for (payload, pointer, expected) in rows {
        assert_eq!(at(payload, pointer).as_deref(), expected, "{}", payload.escape_ascii());
        assert_eq!(readable(payload), None);
    }
}

#[test]
fn the_usual_order_id_is_the_outermost_id_and_otherwise_a_number() {
    let rows = [
        (r#"{"a": {"orderId": 1}, "Order-ID": 2}"#, Some("2")),
        (r#"{"a": {"b": {"order_id": 1}}, "c": {"OrderID": "x"}}"#, Some("x")),
        (r#"{"id": 1, "Order": {"Id": 2}}"#, Some("2")),
        (r#"{"order": {"id": 2}, "orderId": 3}"#, Some("3")),
        (r#"{"orderNumber": "N-1", "a": {"orderId": 4}}"#, Some("4")),
        (r#"{"orderId": null, "order_no": "N-1"}"#, Some("N-1")),
        (r#"{"orderId": 1.5, "order_id": "", "OrderId": true, "order-id": [1], "reorderId": 1}"#, None),
        (r#"{"order": {"customer": {"id": 1}}}"#, None),
        (&laravel_payload(), Some("41")),
        (ARGUMENTS, Some("7")),
    ];
    for (payload, expected) in rows {
        assert_eq!(Fields::of(payload.as_bytes()).usual_order_id().as_deref(), expected, "{payload}");
    }
}

#[test]
fn php_objects_are_read_whole_in_a_string_and_with_slashes() {
    let job = concat!(
        r#"{"__class":"App\\Ship","order":{"__class":"ModelIdentifier","id":41,"relations":[]},"#,
        r#""city":"Köln","tags":[true,0.5]}"#,
    );
    let slashed = JOB.replace('\\', "\\\\").replace('"', "\\\"").replace('\0', "\\0");
    assert_eq!([shown(JOB), shown(&slashed), shown(STANDARD.encode(&slashed))], [job; 3]);
    assert_eq!(shown(laravel_payload()), format!(r#"{{"data":{{"command":{job}}}}}"#));
    assert_eq!(at(laravel_payload(), "/data/command/order/id").unwrap(), "41");
    assert_eq!(readable(format!("{JOB} and more").as_bytes()), None);
}

#[test]
fn pickles_are_read_without_being_run() {
    assert_eq!(shown(ARGUMENTS), r#"{"args":["A-1",1180591620717411303424],"kwargs":{"order_id":7}}"#);
    assert_eq!(at(DATACLASS, "/args/0/order_id").unwrap(), "f1234567-89ab-cdef-0123-456789abcdef");
    assert!(shown(DATACLASS).ends_with(r#""total":"12.50","at":"2026-03-04 05:06:07"}]}"#));
    assert_eq!(shown(MIXTURE), r#"[-5,1.5,null,true,[1,null],{"a":300}]"#);
    assert_eq!(shown(EXCEPTION), r#"{"__class":"builtins.ValueError","args":["card declined"]}"#);
}

#[test]
fn base64_is_opened_only_where_it_holds_a_document() {
    let encoded = STANDARD.encode(r#"{"orderId":9}"#);
    assert_eq!(at(&encoded, "/orderId").unwrap(), "9");
    assert_eq!(shown(format!(r#"{{"Value":"data:UnknownType;base64,{encoded}"}}"#)), r#"{"Value":{"orderId":9}}"#);
    for text in ["Wait", "eyes", "MTIz", "a: b", ""] {
        assert_eq!(readable(text.as_bytes()), None, "{text}");
    }
}

#[test]
fn a_wolverine_envelope_gives_its_message_and_headers() {
    let long = "x".repeat(300);
    let headers = [("saga-id", "s"), ("stack", &long), ("correlation-id", "c"), ("parent-id", "00-ab-cd-01")];
    let payload = envelope(&headers, br#"{"OrderId":3}"#);
    let fields = Fields::of(&payload);
    assert_eq!(fields.ids(), [("/OrderId".to_owned(), "3".to_owned())]);
    let expected = Envelope {
        correlation_id: Some("c".to_owned()),
        saga_id: Some("s".to_owned()),
        traceparent: Some("00-ab-cd-01".to_owned()),
        sent_at: "2026-01-01T00:00:00Z".parse().ok(),
    };
    assert_eq!(fields.envelope(), expected);
    assert_eq!(shown(envelope(&[("id", "1")], b"{}")), r#"{"headers":{"id":"1"},"message":{}}"#);
    assert_eq!(Fields::of(&payload[..payload.len() - 1]).envelope(), Envelope::default());
}

#[test]
fn nesting_and_sharing_are_bounded() {
    let deep_json = format!("{}{{\"orderId\":1}}{}", "[".repeat(20_000), "]".repeat(20_000));
    let deep_php = "a:1:{i:0;".repeat(100_000);
    let deep_pickle = [&b"\x80\x04N"[..], &[0x85; 100_000], b"."].concat();
    let doubling_pickle = [&b"\x80\x04N"[..], &b"q\0h\0\x86".repeat(40), b"."].concat();
    for payload in [deep_json.as_bytes(), deep_php.as_bytes(), &deep_pickle, &doubling_pickle] {
        assert_eq!(Fields::of(payload).usual_order_id(), None);
        assert!(readable(payload).is_none_or(|json| json.len() < 1000));
    }
}

fn damaged_payload() -> impl Strategy<Value = Vec<u8>> {
    let mut intact = [ARGUMENTS, DATACLASS, MIXTURE].map(|pickle| STANDARD.decode(pickle).unwrap()).to_vec();
    intact.extend([JOB.into(), laravel_payload().into(), envelope(&[("id", "1")], JOB.as_bytes())]);
    let changes = prop::collection::vec(any::<(prop::sample::Index, u8)>(), 0..4);
    (prop::sample::select(intact), changes).prop_map(|(mut payload, changes)| {
        for (place, byte) in changes {
            *place.get_mut(&mut payload) = byte;
        }
        payload
    })
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(3000))]

    #[test]
    fn whatever_is_read_is_consistent(payload in prop_oneof![any::<Vec<u8>>(), damaged_payload()]) {
        let fields = Fields::of(&payload);
        let ids = fields.ids();
        prop_assert!(fields.usual_order_id().is_none_or(|usual| ids.iter().any(|(_, id)| *id == usual)));
        prop_assert!(readable(&payload).is_none_or(|shown| json::valid(&shown).is_some()));
    }
}

#[test]
fn fuzzed_payloads() {
    let mut intact = [ARGUMENTS, DATACLASS, MIXTURE, EXCEPTION].map(|pickle| STANDARD.decode(pickle).unwrap()).to_vec();
    intact.extend([JOB.into(), laravel_payload().into(), envelope(&[("id", "1")], JOB.as_bytes())]);
    crate::fuzz::feed(&intact, 1, |payload| {
        let fields = Fields::of(payload);
        let _ = (fields.ids(), fields.usual_order_id(), fields.envelope());
        assert!(readable(payload).is_none_or(|shown| json::valid(&shown).is_some()));
    });
}
