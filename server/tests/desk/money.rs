use crate::harness::*;

#[tokio::test(flavor = "multi_thread")]
async fn a_charge_is_on_record_before_it_is_sent_and_its_refund_names_it() {
    let (world, desk) = World::with_steps(&[charge("", &[]), step("ship", "")]).await;
    world.service.on("/charge", [Answer::done(r#"{"reference": "ch_1"}"#).held()]);
    world.service.on("/ship", [Answer::refused()]);
    let saga = desk.start("A-1").await;
    let charge = world.service.call("/charge", 1).await;
    assert_eq!(desk.get("/orders/A-1").await["payments"][0]["id"], charge.key);
    assert_eq!(desk.money("A-1").await, json!([0, null, 0]));

    world.service.release();
    desk.until(&saga, "compensated").await;
    let refund = world.service.call("/refund", 1).await.json;
    let fields = ["amount", "currency", "charge_reference", "undoes"].map(|field| refund[field].clone());
    assert_eq!(fields, [json!(5000), json!("EUR"), json!("ch_1"), json!(charge.key)]);
    assert_eq!(
        desk.summary("A-1").await,
        "The customer was charged €50.00 and has been refunded in full. The order was cancelled."
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn an_unknown_refund_reads_as_not_known_and_one_person_cannot_write_it_off() {
    let (world, desk) = World::with_steps(&[charge(QUICK, &[]), step("ship", "")]).await;
    world.service.on("/ship", [Answer::refused()]);
    world.service.on("/refund", [Answer::status(503)]);
    let saga = desk.start("A-1").await;
    let (case, refund) = (desk.only("/cases").await, desk.only("/dead-letters").await);
    assert_eq!(desk.money("A-1").await, json!([0, 5000, null]));
    let verdict = "The customer paid €50.00 for a cancelled order. It is not known whether the refund went through.";
    assert_eq!(desk.summary("A-1").await, verdict);
    assert_eq!(desk.get("/overview").await["owed"]["worth"], json!([{"amount": 5000, "currency": "EUR"}]));
    assert_eq!(desk.only("/orders?money=owed").await, "A-1");

    let resolve = async |how: Value| {
        desk.post(&format!("/cases/{case}/resolve"), json!({"reason": "seen", "resolution": how})).await
    };
    let not_made =
        desk.post(&format!("/messages/{refund}/record"), json!({"reason": "seen", "outcome": "refused"})).await;
    assert_eq!((not_made.status, desk.money("A-1").await), (202, json!([0, 5000, null])));
    for refused in [resolve(json!("not_needed")).await, desk.act(&format!("/sagas/{saga}/resolve")).await] {
        assert_eq!(refused.refusal(), "409 wrong_state");
    }
    world.cli(&["user", "add", "chief", "--role", "admin"]);
    assert_eq!(world.as_role(&desk, "chief", "admin").reply(&refund, "refused").await.status, 403);
    assert_eq!(resolve(Value::Null).await.json["field"], "resolution");

    resolve(json!("done")).await.ok();
    assert_eq!((desk.state(&saga).await, desk.money("A-1").await), (json!("compensated"), json!([0, 5000, 5000])));
    assert_eq!((world.service.calls("/refund").len(), desk.list("/dead-letters").await.len()), (3, 0));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_charge_that_succeeds_after_the_order_was_cancelled_is_refunded_and_never_sent_again() {
    let (world, desk) = World::with_steps(&[step("reserve", ""), charge(QUICK, &[])]).await;
    world.service.on("/charge", [Answer::status(504)]);
    let saga = desk.start("A-1").await;
    let charge = desk.only("/dead-letters").await;
    desk.act(&format!("/sagas/{saga}/compensate")).await.ok();
    desk.only("/cases").await;
    world.service.call("/undo-reserve", 1).await;
    for retry in [format!("/dead-letters/{charge}/retry"), format!("/sagas/{saga}/retry")] {
        assert_eq!(desk.act(&retry).await.refusal(), "409 wrong_state");
    }
    assert!(world.service.calls("/refund").is_empty());

    desk.reply(&charge, "done").await.ok();
    desk.until(&saga, "compensated").await;
    assert_eq!((desk.money("A-1").await, world.service.calls("/charge").len()), (json!([0, 5000, 5000]), 3));
    assert!(desk.list("/cases").await.is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_charge_in_flight_when_the_order_is_cancelled_is_refunded_once_it_answers() {
    let (world, desk) = World::with_steps(&[charge("timeout = \"1m\"", &["cancel"]), step("ship", "")]).await;
    world.service.on("/charge", [Answer::status(200).held()]);
    world.service.on("/cancel", [Answer::refused()]);
    let saga = desk.start("A-1").await;
    world.service.call("/charge", 1).await;
    desk.act(&format!("/sagas/{saga}/compensate")).await.ok();
    world.service.call("/cancel", 1).await;
    world.service.release();
    desk.until(&saga, "compensated").await;
    assert_eq!(world.service.paths(), ["/charge", "/cancel", "/refund"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_accepted_charge_that_the_provider_has_lost_is_not_sent_again_for_a_cancelled_order() {
    let (world, desk) = World::with_steps(&[charge("backoff = \"50ms\"\nstuck_after = \"4s\"", &["check"])]).await;
    world.service.on("/charge", [Answer::status(202)]);
    world.service.on("/check", [Answer::status(202)]);
    let saga = desk.start("A-1").await;
    world.service.call("/check", 1).await;
    desk.act(&format!("/sagas/{saga}/compensate")).await.ok();
    world.service.on("/check", [Answer::outcome("not_found")]);
    desk.until(&saga, "compensated").await;
    assert_eq!((world.service.calls("/charge").len(), desk.money("A-1").await), (1, json!([0, 0, 0])));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_hold_is_told_apart_from_a_charge() {
    let capture = "[[sagas.checkout.steps]]\nname = \"take\"\ncapture = \"charge\"\n".to_owned();
    let (world, desk) =
        World::with_steps(&[charge("hold = true", &["cancel", "capture"]), step("ship", ""), capture]).await;
    world.service.on("/ship", [Answer::status(202)]);
    for (order, outcome, end, after) in
        [("A", "done", "completed", [0, 5000, 0]), ("B", "refused", "compensated", [0, 0, 0])]
    {
        let saga = desk.start(order).await;
        desk.until(&saga, "waiting").await;
        let verdict = desk.summary(order).await;
        assert!(
            verdict.starts_with("The customer has not been charged. Their bank shows a hold of €50.00."),
            "{verdict}"
        );
        desk.reply(&world.service.calls("/ship").last().unwrap().key, outcome).await.ok();
        desk.until(&saga, end).await;
        assert_eq!(desk.money(order).await, json!(after));
    }
    assert_eq!(world.service.paths(), ["/charge", "/ship", "/capture", "/charge", "/ship", "/cancel"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_database_keeps_our_refunds_within_the_charge_and_records_what_was_observed() {
    let (world, desk) = World::with_steps(&[charge("", &[])]).await;
    desk.until(&desk.start("A-1").await, "completed").await;
    let refund = async |amount: i64, origin: &str, state: &str| {
        let insert = "insert into sagadesk.payments
                          (id, order_id, saga_id, kind, parent_id, origin, state, provider, amount, currency,
                           created_at, changed_at)
                      select gen_random_uuid(), order_id, saga_id, 'refund', id, $2, $3, provider, $1, currency,
                             now(), now()
                      from sagadesk.payments where kind = 'charge'";
        sqlx::query(insert).bind(amount).bind(origin).bind(state).execute(&mut world.sql().await).await.is_ok()
    };
    let racing = futures::future::join_all((0..8).map(|_| refund(2000, "desk", "unknown"))).await;
    assert_eq!(racing.iter().filter(|is_accepted| **is_accepted).count(), 2);
    assert!(!refund(1001, "desk", "pending").await && refund(1000, "desk", "pending").await);
    assert!(refund(700, "observed", "succeeded").await);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_reference_that_a_provider_gives_twice_loses_no_charge_and_opens_a_case() {
    let (world, desk) = World::with_steps(&[charge("", &[])]).await;
    world.service.on("/charge", [Answer::done(r#"{"reference": "same"}"#).held()]);
    tokio::join!(desk.start("A"), desk.start("B"));
    world.service.call("/charge", 2).await;
    world.service.release();
    desk.until_count("completed", 2).await;
    assert_eq!(desk.get(&format!("/cases/{}", desk.only("/cases").await)).await["kind"], "conflict");
    assert_eq!([desk.money("A").await, desk.money("B").await], [json!([0, 5000, 0]), json!([0, 5000, 0])]);
}

#[tokio::test(flavor = "multi_thread")]
async fn with_no_payment_step_nothing_is_claimed_about_money_and_a_free_order_is_not_charged() {
    let free = charge("", &[]).replace("checkout", "free");
    let (world, desk) = World::with_steps(&[step("a", ""), free]).await;
    desk.until(&desk.start("A").await, "completed").await;
    assert_eq!(desk.money("A").await, json!([null, null, null]));
    assert_eq!(desk.summary("A").await, "The order is complete. The desk has no record of whether it was paid.");
    let start = json!({"saga": "free", "order_id": "B", "amount": 0, "currency": "eur"});
    assert_eq!(desk.post("/sagas", start).await.ok()["state"], "completed");
    assert_eq!((desk.money("B").await, world.service.paths()), (json!([0, 0, 0]), vec!["/a".to_owned()]));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_paid_order_is_not_compensated_or_closed_on_one_persons_word_unless_it_was_fulfilled() {
    let (world, desk) = World::with_steps(&[charge("", &[]), step("confirm", "forward_only = true")]).await;
    world.service.on("/confirm", [Answer::status(404)]);
    let saga = desk.start("A-1").await;
    desk.until(&saga, "needs_attention").await;
    let resolve = async |outcome: Value| {
        desk.post(&format!("/sagas/{saga}/resolve"), json!({"reason": "r", "outcome": outcome})).await
    };
    let asked = [desk.act(&format!("/sagas/{saga}/compensate")).await, resolve(json!("cancelled")).await];
    assert_eq!((asked.map(|reply| reply.status), desk.state(&saga).await), ([202, 202], json!("needs_attention")));
    assert_eq!(resolve(Value::Null).await.refusal(), "409 wrong_state");
    resolve(json!("fulfilled")).await.ok();
    assert_eq!(desk.summary("A-1").await, "The customer was charged €50.00. The order was finished by hand.");
}
