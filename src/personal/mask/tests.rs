use super::*;

#[test]
fn personal_data_is_hidden_and_nothing_else_changes() {
    let cases = [
        (r#"{"email": "a@b.example", "sku":"MUG"}"#, r#"{"email": "•••", "sku":"MUG"}"#),
        (r#"{"address":{"a":["}"],"b":1} ,"n":1.10}"#, r#"{"address":"•••" ,"n":1.10}"#),
        (r#"{"id":18446744073709551617,"n":4242424242424242}"#, r#"{"id":18446744073709551617,"n":4242424242424242}"#),
        (r#"{"note":"card 4242 4242 4242 4242"}"#, r#"{"note":"card •••"}"#),
        (r#"{"body":"{\"phone\":\"555\"}"}"#, r#"{"body":"{\"phone\":\"•••\"}"}"#),
        (r#"{"ok":1,"fullName":"cut in the mid"#, r#"{"ok":1,"fullName":"•••""#),
        (r#"Bad request: {"name":"Someone"}"#, r#"Bad request: {"name":"•••"}"#),
        (r#"{"error":"bad: [{\"city\":\"X\"}]"}"#, r#"{"error":"bad: [{\"city\":\"•••\"}]"}"#),
        ("\u{feff}{\"zip\":12345}", "\u{feff}{\"zip\":\"•••\"}"),
        ("[error] no user mail@example.com", "[error] no user m•••@example.com"),
        ("call +44 20 7946 0958 or 415-555-0100", "call ••• or •••"),
        ("got Bearer abc.def-12345 for order 4242424242424241", "got ••• for order 4242424242424241"),
        ("at 2027-01-04T20:28:46+01:00", "at 2027-01-04T20:28:46+01:00"),
    ];
    for (text, expected) in cases {
        assert_eq!(document(text), expected);
    }
}

#[test]
fn like_errors_have_one_cause() {
    let cases = [
        ("carrier answered 503 for order A-1001", "carrier answered 503 for order …"),
        (
            "RuntimeException: no stock of 'Blue mug' in /srv/Job.php:31 Stack trace: #0",
            "RuntimeException: no stock of …",
        ),
        ("user m•••@example.com isn't known (Some Name)", "user … isn't known …"),
        ("timed out after 30000 ms", "timed out after … ms"),
    ];
    for (error, cause) in cases {
        assert_eq!(particulars(error), cause);
    }
}

proptest::proptest! {
    #[test]
    fn an_email_never_survives(before in r#"[{}\[\]":,\\ é1]{0,12}"#, after in r#"[{}\[\]":,\\ é1]{0,12}"#) {
        let masked = document(&format!("{before} someone@example.com {after}"));
        assert!(!masked.contains("someone"), "{masked}");
    }
}

#[test]
fn an_error_text_loses_addresses_phone_numbers_and_secrets_and_keeps_its_ids() {
    let cases = [
        ("cannot deliver to 221B Baker Street, London NW1 6XE: no access", "cannot deliver to •••: no access"),
        ("no route to 1600 Amphitheatre Ave, Mountain View, CA 94043", "no route to •••"),
        ("unbekannt: Hauptstraße 5a, 10115 Berlin", "unbekannt: •••"),
        ("bad address: flat 2 at the old mill; code 7", "bad address: •••; code 7"),
        ("card 4242424242424242 12/27 or 4242 4242 4242 4242 123", "card •••/27 or •••"),
        ("ring 020 7946 0958 or 06 12 34 56 78", "ring ••• or •••"),
        ("pay to DE89 3704 0044 0532 0130 00 or GB29NWBK60161331926819", "pay to ••• or •••"),
        ("GET /v1?api_key=abc123&n=1 with Password: hunter2", "GET /v1?api_key=•••&n=1 with Password: •••"),
        ("at postgres://shop:s3cret@db.example.com/x", "at postgres://shop:•••@db.example.com/x"),
        ("jwt eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln", "jwt •••"),
        (r#"{"error":"no user someone\u0040example.com"}"#, r#"{"error":"no user s•••@example.com"}"#),
    ];
    for (text, expected) in cases {
        assert_eq!(document(text), expected);
    }
    let harmless = "503 Service Unavailable for order 2027-0104-1234 (01890a5d-ac96-774b-bcce-b302099a8057) at 02:14:05, address: missing";
    assert_eq!(document(harmless), harmless);
}

#[test]
fn the_configs_rules_add_fields_pointers_and_patterns() {
    let list = |names: &[&str]| Vec::from_iter(names.iter().map(|name| name.to_string()));
    let pointers = list(&["gift/text", "lines/0/engraving", "by_id/*/note"]);
    let rules = MaskingRules::new(&list(&["tax_id"]), &list(&["sku_name"]), &pointers, vec![pattern("LOY-[0-9]+")]);
    let cases = [
        (r#"{"taxId":7,"skuName":"Mug","name":"N"}"#, r#"{"taxId":"•••","skuName":"Mug","name":"•••"}"#),
        (r#"{"input":{"gift":{"text":"Hi"},"text":"ok"}}"#, r#"{"input":{"gift":{"text":"•••"},"text":"ok"}}"#),
        (
            r#"{"lines":[{"a":[1]},{"engraving":"A"}],"engraving":1}"#,
            r#"{"lines":[{"a":[1]},{"engraving":"•••"}],"engraving":1}"#,
        ),
        (r#"{"by_id":{"x":{"note":"A"}},"note":"card LOY-77"}"#, r#"{"by_id":{"x":{"note":"•••"}},"note":"card •••"}"#),
    ];
    for (text, expected) in cases {
        assert_eq!(rules.mask(text), expected);
    }
}

#[test]
fn a_redacted_reason_keeps_all_but_the_customer() {
    let names = Names::new(&["First Läst".to_owned(), "c-7".to_owned()]).unwrap();
    assert_eq!(names.redact("läst (c-7) rang firstly about c-70"), "••• (•••) rang firstly about c-70");
}

#[test]
fn fields_are_hidden_however_a_language_prints_them() {
    let cases = [
        (
            "{'first_name': 'First', 'sku': 'MUG', 'password': 'x'}",
            "{'first_name': '•••', 'sku': 'MUG', 'password': '•••'}",
        ),
        (
            "<a:Name>First Last</a:Name><Sku>1</Sku><Address><L>x</L></Address>",
            "<a:Name>•••</a:Name><Sku>1</Sku><Address>•••</Address>",
        ),
        ("Order(name=First Last, dob=1984-03-02, n=2) status=400", "Order(name=•••, dob=•••, n=2) status=400"),
        (r#"it said {\"name\":\"First Last\",\"n\":\"2\"}"#, r#"it said {\"name\":\"•••\",\"n\":\"2\"}"#),
        ("GET /u/first.l%40example.com?to=1", "GET /u/•••?to=1"),
        (r#"{"field":"lastName","rejectedValue":"Last"}"#, r#"{"field":"lastName","rejectedValue":"•••"}"#),
        ("de89370400440532013000, cvc 123, Cookie: id=9f8e", "•••, cvc •••, Cookie: •••"),
        ("to 12 HIGH ST or 742 evergreen terrace or PO Box 1234", "to ••• or ••• or PO Box •••"),
        (r#"User { name: "First Last", id: "7" }"#, r#"User { name: "•••", id: "7" }"#),
        ("token: 9f8e7d", "token: •••"),
        ("secret: swordfish, token = abcdef, token: expired-abc", "secret: •••, token = •••, token: •••"),
        ("password: it's-me and cvv = 123", "password: ••• and cvv = •••"),
    ];
    for (text, expected) in cases {
        assert_eq!(document(text), expected);
    }
    let useful = [
        r#"{"name":"ValidationError","service_name":"stock","hostname":"a"}"#,
        "at node_modules/@prisma/client/index.js: invalid token: expired, secret: not found, Unexpected token: }",
    ];
    useful.into_iter().for_each(|text| assert_eq!(document(text), text));
}
