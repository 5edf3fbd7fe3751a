use crate::harness::*;

#[tokio::test(flavor = "multi_thread")]
async fn a_wrong_start_names_its_field_and_stores_nothing() {
    let (world, desk) = World::with_steps(&[charge("", &[])]).await;
    let cases = [
        ("saga", json!("chekout"), "saga"),
        ("saga", Value::Null, "saga"),
        ("order_id", json!(""), "order_id"),
        ("order_id", json!(7), "order_id"),
        ("order_id", json!("a\u{0}b"), "order_id"),
        ("order_id", json!("é".repeat(101)), "order_id"),
        ("amount", json!(12.5), "amount"),
        ("amount", json!("1250"), "amount"),
        ("amount", json!(-1), "amount"),
        ("amount", json!(u64::MAX), "amount"),
        ("amount", Value::Null, "amount"),
        ("currency", json!("EURO"), "currency"),
        ("currency", Value::Null, "currency"),
        ("customer", json!({"email": "a\u{0}"}), "customer.email"),
        ("customer", json!({"mail": "a"}), "customer.mail"),
        ("ammount", json!(1), "ammount"),
    ];
    for (key, value, field) in cases {
        let mut start = json!({"saga": "checkout", "order_id": "A-1", "amount": 100, "currency": "EUR"});
        start[key] = value;
        let reply = desk.post("/sagas", start).await;
        assert_eq!((reply.refusal().as_str(), &reply.json["field"]), ("422 invalid", &json!(field)), "{}", reply.text);
        assert_eq!(reply.header("content-type"), "application/problem+json");
    }
    assert_eq!(desk.post("/sagas", json!({"saga": "checkout"})).await.json["field"], "order_id");
    for body in [&b"{\"saga\": "[..], b"[]", b"saga=checkout", b"{\"saga\": \"\xff\"}"] {
        assert_eq!(desk.post_raw("/sagas", body).await.refusal(), "400 malformed");
    }
    assert_eq!(desk.post_raw("/sagas", vec![b' '; 1024 * 1024 + 1]).await.refusal(), "413 too_large");
    assert_eq!(world.count("select (select count(*) from sagadesk.orders) + count(*) from sagadesk.sagas").await, 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_wrong_address_is_a_problem_that_says_what_is_wrong() {
    let (_world, desk) = World::with_steps(&[]).await;
    let cases = [
        ("/sagas?state=stuck", "422 invalid", "needs_attention"),
        ("/sagas?limit=0", "422 invalid", "`limit`"),
        ("/sagas?saga=%00", "422 invalid", "`saga`"),
        ("/orders?after=x", "422 invalid", "`after`"),
        ("/orders?from=yesterday", "422 invalid", "`from`"),
        ("/orders?stat=running", "400 malformed", "stat"),
        ("/search?total=5", "422 invalid", "`day`"),
        ("/sagas/nonsense", "404 not_found", "nonsense"),
        ("/orders/%00", "404 not_found", "order"),
        ("/orders/%ff", "400 malformed", "UTF-8"),
        ("/cases/99999999999999999999", "404 not_found", "case"),
        ("/nothing", "404 not_found", "openapi"),
        ("/sagas/1/retry", "405 method_not_allowed", "method"),
    ];
    for (path, refusal, mention) in cases {
        let reply = desk.page(&format!("/api/v1{path}")).await;
        assert!(reply.refusal() == refusal && reply.text.contains(mention), "{path}: {}", reply.text);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_reply_that_is_huge_or_not_json_or_not_utf8_is_bounded_and_breaks_nothing() {
    let (world, desk) = World::with_steps(&[charge("", &[]), step("b", "")]).await;
    let deep = format!("{}{}", "[".repeat(50_000), "]".repeat(50_000));
    let cases = [
        ("huge", Answer::done(vec![b'7'; 40 << 20]), "null"),
        ("html", Answer::done("<b>ok\0</b>"), r#""<b>ok\u0000</b>""#),
        ("binary", Answer::done(&b"\xff\xfe\x00"[..]), "null"),
        ("reference", Answer::done(r#"{"reference":"\u0000"}"#), r#"{"reference":"\u0000"}"#),
        ("deep", Answer::done(deep.clone()), &deep),
    ];
    for (order, answer, result) in cases {
        world.service.on("/charge", [answer.clone()]);
        world.service.on("/b", [answer.with_status(400)]);
        desk.start(order).await;
        let letter = desk.only(&format!("/dead-letters?order_id={order}")).await;
        let passed_on = world.service.calls("/b").pop().unwrap().bytes;
        assert!(passed_on.ends_with(format!(r#""results":{{"charge":{result}}}}}"#).as_bytes()), "{order}");
        let charge = world.service.calls("/charge").pop().unwrap().key;
        for page in [
            format!("/orders/{order}"),
            format!("/messages/{letter}"),
            format!("/messages/{charge}"),
            "/dead-letters".into(),
        ] {
            assert_eq!(desk.page(&page).await.status, 200, "{page}");
        }
    }
    assert_eq!(world.count("select max(length(detail))::bigint from sagadesk.timeline_details").await, 256 * 1024);
}
