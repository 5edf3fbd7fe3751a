use crate::harness::*;

#[tokio::test(flavor = "multi_thread")]
async fn the_register_names_who_or_what_decided_each_refund_and_what_was_owed_at_each_end() {
    let (world, desk) = World::with_steps(&[charge("", &[]), step("ship", "")]).await;
    let (support, approver) = (world.as_person(&desk, "asker", "support"), world.as_person(&desk, "payer", "approver"));
    let now = async || desk.get("/refund-register").await["to"].as_str().unwrap().to_owned();
    world.service.on_order("/ship", "=A1", [Answer::refused()]);
    world.service.on_order("/refund", "=A1", [Answer::refused(), Answer::done(r#"{"reference": "re_a"}"#)]);
    let before = now().await;
    let cancelled = desk.start("=A1").await;
    desk.until(&cancelled, "needs_attention").await;
    desk.until(&desk.start("B").await, "completed").await;
    let between = now().await;

    let asked = json!({"order_id": "B", "amount": 1250, "reason": "Write to someone@example.com, \"soon\""});
    let request = support.post("/refunds", asked).await.id();
    approver.approve(&request).await.ok();
    approver.until_refund(&request, "succeeded").await;
    desk.act(&format!("/sagas/{cancelled}/retry")).await.ok();
    desk.until(&cancelled, "compensated").await;

    let owed = json!([{"amount": 5000, "currency": "EUR"}]);
    let first = desk.get(&format!("/refund-register?from={before}&to={between}")).await;
    assert_eq!([&first["owed_at_start"], &first["owed_at_end"], &first["refunded"]], [&json!([]), &owed, &json!([])]);
    assert_eq!(first["items"][0]["rule"], "The order was cancelled because “ship” was refused");
    let second = desk.get(&format!("/refund-register?from={between}")).await;
    assert_eq!(
        (&second["owed_at_start"], &second["owed_at_end"], &second["refunded"][0]["amount"]),
        (&owed, &json!([]), &json!(6250))
    );

    let csv = desk.page(&format!("/api/v1/refund-register.csv?from={between}")).await.text;
    let rows: Vec<_> = csv.lines().collect();
    assert!(rows[0].contains("entry,time_utc,order_id,amount,currency,state") && rows.len() == 5, "{csv}");
    assert!(rows[1].starts_with("owed at start,") && rows[1].contains(",50.00,EUR,"), "{csv}");
    let approved = [
        ",B,12.50,EUR,succeeded,",
        r#",1,asker,"Write to s•••@example.com, ""soon""",payer,"#,
        "The order is complete. Charged: €50.00.",
    ];
    assert!(approved.iter().all(|part| rows[3].contains(part)), "{csv}");
    assert!([",'=A1,50.00,", ",re_a,", "Returned: €0.00."].iter().all(|part| rows[4].contains(part)), "{csv}");
}

#[tokio::test(flavor = "multi_thread")]
async fn the_csv_has_every_refund_of_a_long_register_once() {
    let (world, desk) = World::with_steps(&[charge("", &[]), step("ship", "")]).await;
    world.service.on("/ship", [Answer::refused()]);
    let orders: Vec<_> = (0..1100).map(|order| format!("A-{order}")).collect();
    for orders in orders.chunks(100) {
        futures::future::join_all(orders.iter().map(|order| desk.start(order))).await;
    }
    desk.until_count("compensated", orders.len()).await;
    let csv = desk.page("/api/v1/refund-register.csv?from=2020-01-01").await.text;
    let listed: std::collections::BTreeSet<_> = csv.lines().skip(3).map(|row| row.split(',').nth(2).unwrap()).collect();
    assert_eq!((listed.len(), csv.lines().count()), (1100, 1103));
}
