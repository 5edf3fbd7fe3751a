//! Requests and approvals, paid through the team's own payment service.

use crate::harness::*;
use reqwest::Method;

struct Office {
    desk: Instance,
    support: Client,
    approver: Client,
    world: World,
    saga: String,
}

/// With the order A-1 charged €50.00, and its saga in `state`.
async fn office(ship: Answer, state: &str) -> Office {
    let (world, desk) = World::with_steps(&[step("reserve", ""), charge(QUICK, &[]), step("ship", "")]).await;
    world.service.on("/charge", [Answer::done(r#"{"reference": "ch_1"}"#), Answer::status(200)]);
    world.service.on("/ship", [ship]);
    let saga = desk.start("A-1").await;
    desk.until(&saga, state).await;
    let (support, approver) = (world.as_person(&desk, "asker", "support"), world.as_person(&desk, "payer", "approver"));
    Office { desk, support, approver, world, saga }
}

async fn paid() -> Office {
    office(Answer::status(200), "completed").await
}

fn refunded(world: &World) -> Vec<i64> {
    world.service.calls("/refund").iter().map(|call| call.json["amount"].as_i64().unwrap()).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_refund_is_requested_then_approved_then_sent_then_succeeded() {
    let Office { desk, support, approver, world, saga } = &paid().await;
    world.service.on("/refund", [Answer::done(r#"{"reference": "re_1"}"#).held()]);
    let request = support.request_refund("A-1", 1250).await;
    let waiting = approver.list("/refunds?state=requested").await.remove(0);
    assert_eq!(
        (&waiting["title"], &waiting["requested_by"], &waiting["reason"]),
        (&json!("Refund €12.50"), &json!("asker"), &json!("Came broken."))
    );
    assert_eq!(waiting["evidence"]["charged"], json!([{"amount": 5000, "currency": "EUR"}]));
    assert_eq!(
        desk.get("/overview").await["requested"],
        json!({"count": 1, "worth": [{"amount": 1250, "currency": "EUR"}]})
    );
    assert_eq!(refunded(world), [0; 0]);

    approver.approve(&request).await.ok();
    let sent = world.service.call("/refund", 1).await.json;
    assert_eq!((&sent["amount"], &sent["charge_reference"], sent.get("undoes")), (&json!(1250), &json!("ch_1"), None));
    assert_eq!(support.refund(&request).await["state"], "sent");
    let pending = "The customer was charged €50.00. The refund of €12.50 has been sent and is not confirmed yet. \
                   The order is complete.";
    assert_eq!(desk.summary("A-1").await, pending);

    world.service.release();
    support.until_refund(&request, "succeeded").await;
    assert_eq!((desk.money("A-1").await, desk.state(saga).await), (json!([0, 5000, 1250]), json!("completed")));
    assert_eq!(
        (support.refund(&request).await["reference"].clone(), support.only("/refunds?state=succeeded").await),
        (json!("re_1"), request)
    );
    assert_eq!(desk.only("/search?q=RE_1").await, "A-1");
}

#[tokio::test(flavor = "multi_thread")]
async fn nobody_approves_their_own_request_by_any_path() {
    let Office { desk, approver, world, .. } = &paid().await;
    let chief = world.as_person(desk, "chief", "admin");
    let token_from = async |maker: &Client, name: &str, role: &str| {
        let made = maker.post("/tokens", json!({"name": name, "role": role})).await.ok();
        Client::new(&desk.url, made["secret"].as_str().unwrap())
    };
    let own = chief.request_refund("A-1", 100).await;
    let as_the_approver = token_from(&chief, "payer", "approver").await;
    let by_a_program = token_from(&token_from(&chief, "robot", "admin").await, "helper", "support")
        .await
        .request_refund("A-1", 100)
        .await;
    let other_token = world.as_role(desk, "CHIEF", "approver");
    for (who, request) in [
        (&chief, &own),
        (&other_token, &own),
        (&as_the_approver, &own),
        (&**desk, &own),
        (&chief, &by_a_program),
        (&as_the_approver, &by_a_program),
    ] {
        assert_eq!(who.approve(request).await.refusal(), "403 forbidden");
    }
    let by_sql = "update sagadesk.requests set state = 'approved', decided_by = requested_by";
    assert!(sqlx::query(by_sql).execute(&mut world.sql().await).await.is_err());
    assert_eq!(refunded(world), [0; 0]);
    approver.approve(&own).await.ok();
}

#[tokio::test(flavor = "multi_thread")]
async fn an_approval_is_refused_if_the_money_has_changed_and_says_what_has() {
    let Office { support, approver, world, .. } = &paid().await;
    let (first, second) = (support.request_refund("A-1", 1000).await, support.request_refund("A-1", 2000).await);
    let seen = approver.refund(&second).await;
    assert_eq!(seen["other_requests"][0]["id"], first);
    approver.approve(&first).await.ok();
    approver.until_refund(&first, "succeeded").await;

    let stale = approver.approve_at(&second, &seen["version"]).await;
    let detail = "The money has changed since you looked: a refund of €10.00 (succeeded). Nothing was approved.";
    assert_eq!((stale.refusal(), &stale.json["detail"]), ("409 changed".to_owned(), &json!(detail)));
    assert_eq!(approver.approve_at(&second, &Value::Null).await.json["field"], "version");
    assert_eq!(refunded(world), [1000]);
    approver.approve(&second).await.ok();
}

#[tokio::test(flavor = "multi_thread")]
async fn racing_approvals_and_a_racing_undo_never_exceed_the_charge() {
    let Office { desk, support, approver, world, saga } = &office(Answer::status(202), "waiting").await;
    let mut requests = Vec::new();
    for _ in 0..8 {
        requests.push(support.request_refund("A-1", 1500).await);
    }
    let insist = async |request: &String| while approver.approve(request).await.refusal() == "409 changed" {};
    let refuse_shipping = async {
        world.service.call("/refund", 1).await;
        desk.reply(&world.service.calls("/ship")[0].key, "refused").await.ok()
    };
    tokio::join!(futures::future::join_all(requests.iter().map(insist)), refuse_shipping);
    desk.until(saga, "compensated").await;
    desk.until_money("A-1", [0, 5000, 5000]).await;
    assert_eq!(refunded(world).iter().sum::<i64>(), 5000);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_request_can_be_withdrawn_by_its_requester_or_rejected_with_a_reason() {
    let Office { support, approver, world, .. } = &paid().await;
    let (first, second) = (support.request_refund("A-1", 100).await, support.request_refund("A-1", 200).await);
    assert_eq!(approver.act(&format!("/refunds/{first}/withdraw")).await.status, 403);
    support.post(&format!("/refunds/{first}/withdraw"), json!({})).await.ok();
    assert_eq!(approver.post(&format!("/refunds/{second}/reject"), json!({})).await.json["field"], "reason");
    approver.post(&format!("/refunds/{second}/reject"), json!({"reason": "It was delivered."})).await.ok();
    for request in [&first, &second] {
        assert_eq!(approver.approve(request).await.refusal(), "409 wrong_state");
    }
    let outcomes: Vec<_> = support
        .list("/refunds?actor=asker")
        .await
        .iter()
        .map(|own| json!([own["state"], own["decision_note"]]))
        .collect();
    assert_eq!(outcomes, [json!(["rejected", "It was delivered."]), json!(["withdrawn", null])]);
    assert_eq!(refunded(world), [0; 0]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_wrong_request_names_its_cause_and_a_repeated_one_is_made_once() {
    let Office { desk, support, .. } = &paid().await;
    let ask = async |amount: Value, key: &str| {
        let request = support.request(Method::POST, "/api/v1/refunds").header("idempotency-key", key);
        Reply::to(request.json(&json!({"order_id": "A-1", "amount": amount, "reason": "r"}))).await
    };
    for amount in [json!(0), json!(-5), json!(12.5), json!("12"), json!(i64::MAX)] {
        assert_eq!(ask(amount, "k").await.json["field"], "amount");
    }
    assert!(ask(json!(5001), "k").await.text.contains("Only €50.00 of this charge can still be refunded"));
    assert_eq!(support.ask_refund("none", 1).await.status, 404);
    assert!(support.list("/refunds").await.is_empty());
    let (first, again) = tokio::join!(ask(json!(700), "k"), ask(json!(700), "k"));
    assert_eq!(
        (first.id(), again.id(), ask(json!(701), "k").await.refusal()),
        ("1".into(), "1".into(), "422 key_reused".into())
    );

    let second_saga = desk.request(Method::POST, "/api/v1/sagas?wait=30s").header("idempotency-key", "again");
    Reply::to(second_saga.json(&json!({"saga": "checkout", "order_id": "A-1", "amount": 300, "currency": "USD"})))
        .await
        .ok();
    assert_eq!(support.ask_refund("A-1", 100).await.json["field"], "payment_id");
    let named =
        support.post("/refunds", json!({"order_id": "A-1", "amount": 100, "reason": "r", "payment_id": "ch_1"})).await;
    assert_eq!(support.refund(&named.id()).await["currency"], "EUR");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_refund_that_fails_later_is_owed_and_has_a_case_until_a_transfer_is_recorded() {
    let Office { desk, support, approver, world, saga } = &paid().await;
    let request = support.request_refund("A-1", 2000).await;
    approver.approve(&request).await.ok();
    approver.until_refund(&request, "succeeded").await;
    desk.reply(&world.service.call("/refund", 1).await.key, "refused").await.ok();
    assert_eq!(support.only("/refunds?state=failed").await, request);
    assert!(desk.summary("A-1").await.contains("A refund has failed, so €20.00 is still owed."));
    assert_eq!(desk.list("/cases").await[0]["title"], "The refund of €20.00 failed and is still owed");

    let transfer = json!({"order_id": "A-1", "amount": 2000, "reason": "Paid by transfer.", "reference": "SEPA 77"});
    let recording = support.post("/refunds", transfer.clone()).await.id();
    assert_eq!(desk.get("/orders/A-1").await["money"]["owed"], 2000);
    assert!(desk.act(&format!("/sagas/{saga}/retry")).await.text.contains("It must be decided first"));
    approver.approve(&recording).await.ok();
    assert_eq!((desk.money("A-1").await, desk.list("/cases").await.len()), (json!([0, 5000, 2000]), 0));
    assert_eq!(support.refund(&request).await["state"], "paid_otherwise");
    let refusals = [
        desk.act(&format!("/sagas/{saga}/retry")).await,
        support.ask_refund("A-1", 3001).await,
        support.post("/refunds", transfer).await,
    ];
    assert_eq!((refusals.map(|reply| reply.status), refunded(world)), ([409; 3], vec![2000]));
    assert_eq!(desk.only("/search?q=sepa+77").await, "A-1");
}

#[tokio::test(flavor = "multi_thread")]
async fn compensating_a_completed_order_undoes_nothing_until_its_refund_is_approved() {
    let Office { desk, approver, world, saga, .. } = &paid().await;
    let request = desk.act(&format!("/sagas/{saga}/compensate")).await.id();
    assert_eq!(desk.act(&format!("/sagas/{saga}/compensate")).await.refusal(), "409 wrong_state");
    assert_eq!(approver.refund(&request).await["title"], "Cancel the order and refund €50.00");
    assert_eq!((desk.state(saga).await, world.service.paths().len()), (json!("completed"), 3));

    approver.approve(&request).await.ok();
    desk.until(saga, "compensated").await;
    assert_eq!(world.service.paths()[3..], ["/undo-ship", "/refund", "/undo-reserve"]);
    assert_eq!(approver.refund(&request).await["state"], "succeeded");
}

#[tokio::test(flavor = "multi_thread")]
async fn it_takes_two_people_to_call_an_unknown_refund_not_made_and_to_write_it_off() {
    let Office { desk, approver, world, saga, .. } = &office(Answer::status(202), "waiting").await;
    world.service.on("/refund", [Answer::status(503)]);
    desk.act(&format!("/sagas/{saga}/compensate")).await.ok();
    let case = desk.only("/cases").await;
    desk.until_quiet().await;
    let resolve = async |how: &str| {
        desk.post(&format!("/cases/{case}/resolve"), json!({"reason": "r", "resolution": how})).await.id()
    };
    approver.approve(&resolve("not_done").await).await.ok();
    assert_eq!((desk.money("A-1").await, desk.only("/cases").await), (json!([0, 5000, 0]), case.clone()));

    let write_off = resolve("not_needed").await;
    assert_eq!(desk.get("/overview").await["owed"]["count"], 1);
    approver.approve(&write_off).await.ok();
    let verdict = "The customer was charged €50.00. A refund of €50.00 was written off. The order was cancelled.";
    assert_eq!(
        (desk.summary("A-1").await, desk.get("/overview").await["owed"]["count"].clone()),
        (verdict.into(), json!(0))
    );
}
