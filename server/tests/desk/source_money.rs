//! The money of orders that the desk never charged.

use crate::harness::office::*;
use crate::harness::*;
use sagadesk_shop::stripe::Simulator;

fn paid(stripe: &Simulator, order: &str) -> String {
    let intent = stripe.create_intent(5000, "EUR", &[("orderId", order)], false);
    stripe.pay(&intent, "pm_card_visa").unwrap();
    intent
}

#[tokio::test(flavor = "multi_thread")]
async fn a_payment_follows_its_row_and_the_desk_never_moves_money_unasked() {
    let mut office = Office::open(
        "insert into pay (ord, status, cents) values ('A', 'authorized', 5000)",
        &[REFUND, PAYMENTS],
        None,
    )
    .await;
    assert_eq!(office.desk.money("A").await, json!([5000, 0, 0]));
    let states = [
        ("declined", json!([0, 0, 0])),
        ("odd", json!([5000, null, 0])),
        ("captured", json!([0, 5000, 0])),
        ("refunded", json!([0, 5000, 5000])),
    ];
    for (status, money) in states {
        office.book(&format!("update pay set status = '{status}' where ord = 'A'")).await;
        assert_eq!((status, office.desk.money("A").await), (status, money));
    }
    assert!(
        office.desk.summary("A").await.starts_with("The customer was charged €50.00 and has been refunded in full.")
    );
    assert_eq!(office.support.ask_refund("A", 1).await.status, 409);
    assert!(office.team.world.service.paths().is_empty());
    assert!(office.desk.list("/sagas").await.is_empty() && office.desk.list("/cases").await.is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn an_approved_refund_goes_to_the_teams_address_and_its_echo_counts_once() {
    let rows = "insert into pay (ord, cents, ref) select ord, 5000, 'ch-' || ord from unnest('{key,ref,bare,total}'::text[]) ord";
    let mut office = Office::open(rows, &[REFUND, PAYMENTS], None).await;
    for (nth, order) in ["key", "ref", "bare", "total"].into_iter().enumerate() {
        office
            .team
            .world
            .service
            .on("/refund", [Answer::done(if order == "ref" { r#"{"reference": "rf-1"}"# } else { "" })]);
        office.desk.until_refund(&office.refund(order, 2000).await, "succeeded").await;
        let call = office.team.world.service.call("/refund", nth + 1).await;
        assert_eq!(
            (&call.json["amount"], &call.json["charge_reference"]),
            (&json!(2000), &json!(format!("ch-{order}")))
        );
        let listed = |columns: &str| {
            format!("insert into pay (ord, kind, cents, key, ref) values ('{order}', 'refund', 2000, {columns})")
        };
        let (echo, their_own) = match order {
            "key" => (listed(&format!("'{}', null", call.key)), listed("null, null")),
            "ref" => (listed("null, 'rf-1'"), listed("null, 'rf-2'")),
            "bare" => (listed("null, null"), listed("null, null")),
            _ => (
                "update pay set back = 2000 where ord = 'total'".to_owned(),
                "update pay set back = 4000 where ord = 'total'".to_owned(),
            ),
        };
        for (rows, refunded) in [(echo, 2000), (their_own, 4000)] {
            office.book(&rows).await;
            assert_eq!((order, office.desk.money(order).await), (order, json!([0, 5000, refunded])));
        }
        assert_eq!(office.support.ask_refund(order, 1001).await.status, 409);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_running_total_and_the_rows_behind_it_count_once_and_a_failed_refund_not_at_all() {
    let rows = "insert into pay (ord, cents, back) values ('A', 5000, 3000)";
    let mut office = Office::open(rows, &[REFUND, PAYMENTS], None).await;
    let changes = [
        ("insert into pay (ord, kind, cents) values ('A', 'refund', 1000)", 3000),
        ("insert into pay (ord, cents) values ('A', -2000)", 3000),
        ("update pay set status = 'failed' where cents = 1000; update pay set back = 2000 where cents = 5000", 2000),
    ];
    for (change, refunded) in changes {
        office.book(change).await;
        assert_eq!((change, office.desk.money("A").await), (change, json!([0, 5000, refunded])));
    }
    assert_eq!(office.desk.get("/overview").await["owed"]["count"], 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn approval_waits_until_their_saga_has_failed_or_been_resolved() {
    let rows = "insert into pay (ord, cents) values ('A', 5000), ('B', 5000); insert into failed (ord) values ('A');
                insert into sagas (ord, status, moved) values ('A', 'compensating', now()), ('B', 'running', '2020-01-01')";
    let letters = "[QUERY.dead_letters]\nsql = \"select id, ord as order_id from failed\"";
    let mut office =
        Office::open(rows, &[REFUND, "writes = true\nretry = \"SERVICE/retry\"", PAYMENTS, SAGAS, letters], None).await;
    let (failing, late) =
        (office.support.request_refund("A", 5000).await, office.support.request_refund("B", 5000).await);
    for request in [&failing, &late] {
        let refusal = office.approver.approve(request).await;
        assert!(refusal.status == 409 && refusal.text.contains("still active in billing"), "{}", refusal.text);
    }
    office.team.run("update sagas set status = 'failed' where ord = 'A'").await;
    office.desk.until_at("/orders/A", "/state", "needs_attention").await;
    office.desk.act(&format!("/sagas/{}/resolve", office.desk.only("/sagas?order_id=B").await)).await.ok();
    for request in [&failing, &late] {
        office.approver.approve(request).await.ok();
        office.desk.until_refund(request, "succeeded").await;
    }
    let letter = office.desk.only("/dead-letters").await;
    let offer = office.desk.get(&format!("/preview?action=retry_dead_letter&target={letter}")).await;
    assert!(offer["warnings"][0].as_str().unwrap().starts_with("The desk has refunded €50.00"));
    assert_eq!(office.team.world.service.paths(), ["/refund", "/refund"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn approval_waits_while_their_books_cannot_be_read() {
    let mut office = Office::open("insert into pay (ord, cents) values ('A', 5000)", &[REFUND, PAYMENTS], None).await;
    let request = office.support.request_refund("A", 5000).await;
    office.book("insert into pay (ord, kind, cents) values ('A', 'refund', 12.5)").await;
    assert!(office.approver.approve(&request).await.text.contains("cannot be read"));
    office.book("delete from pay where kind = 'refund'").await;
    let is_forgotten = async || (!office.desk.summary("A").await.contains("cannot be read")).then_some(());
    eventually("the row is seen to be gone", is_forgotten).await;
    office.team.run("alter table pay rename to paid").await;
    office.desk.until_sources_are("failing").await;
    assert!(office.approver.approve(&request).await.text.contains("may hold a refund that the desk has not seen"));
    office.team.run("alter table paid rename to pay").await;
    office.desk.until_sources_are("live").await;
    office.approver.approve(&request).await.ok();
}

#[tokio::test(flavor = "multi_thread")]
async fn with_no_way_back_a_refund_cannot_be_requested_and_a_file_can_still_be_reconciled() {
    let office = Office::open(
        "insert into pay (ord, cents, ref) values ('A', 5000, 'ch_a'), ('B', 700, 'ch_b')",
        &[PAYMENTS],
        None,
    )
    .await;
    assert!(office.support.ask_refund("A", 100).await.text.contains("no `refund` address"));
    let export = "id,sum,currency\nch_a,50.00,eur\nch_b,7.50,eur\n";
    std::fs::write(office.team.world.folder.path().join("export.csv"), export).unwrap();
    let columns = ["--column=reference=id", "--column=amount=sum", "--column=currency=currency"];
    assert!(
        office.team.world.command().args(["reconcile", "export.csv"]).args(columns).output().unwrap().status.code()
            == Some(3)
    );
    assert_eq!(office.desk.list("/cases").await[0]["order_id"], "B");
}

#[tokio::test(flavor = "multi_thread")]
async fn stripes_metadata_alone_gives_an_attached_order_its_money_refunds_and_reconciliation() {
    let stripe = Simulator::start().await.unwrap();
    let (early, _unknown) = (paid(&stripe, "A"), paid(&stripe, "nobody's"));
    stripe.refund_in_dashboard(&early, 500).unwrap();
    let office =
        Office::open("insert into sagas (ord, status) values ('A', 'done'), ('B', 'done')", &[SAGAS], Some(&stripe))
            .await;
    assert_eq!(office.desk.money("A").await, json!([0, 5000, 500]));
    assert_eq!(office.desk.money("B").await, json!([null, null, null]));

    paid(&stripe, "B");
    office.desk.until_money("B", [0, 5000, 0]).await;
    office.desk.until_refund(&office.refund("A", 1000).await, "succeeded").await;
    stripe.refund_in_dashboard(&early, 1000).unwrap();
    office.desk.until_money("A", [0, 5000, 2500]).await;
    assert_eq!(office.desk.reconcile().await["differences"], json!({"no_order": 1}));
}

#[tokio::test(flavor = "multi_thread")]
async fn their_books_are_reconciled_with_stripe_and_refunded_by_the_charges_id() {
    let stripe = Simulator::start().await.unwrap();
    let (_, unbooked) = (paid(&stripe, "A"), paid(&stripe, "B"));
    let charge = stripe.intents().iter().find(|intent| intent.id != unbooked).unwrap().charges[0].id.clone();
    let rows = format!(
        "insert into pay (ord, cents, ref, status, made)
         values ('A', 5000, '{charge}', 'paid', now()), ('B', 5000, '{unbooked}', 'failed', now())"
    );
    let office = Office::open(&rows, &[PAYMENTS], Some(&stripe)).await;
    assert_eq!(office.desk.reconcile().await["differences"], json!({}));
    assert_eq!(
        office.desk.list("/cases").await[0]["title"],
        "The provider took €50.00, which billing has as not taken"
    );

    office.desk.until_refund(&office.refund("A", 1000).await, "succeeded").await;
    assert_eq!(office.desk.money("A").await, json!([0, 5000, 1000]));
    assert_eq!(office.desk.reconcile().await["differences"], json!({}));
    assert_eq!(stripe.refunds().len(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_refund_that_the_team_makes_at_stripe_for_the_desk_counts_once() {
    let stripe = Simulator::start().await.unwrap();
    let intent = paid(&stripe, "A");
    let office =
        Office::open("insert into sagas (ord, status) values ('A', 'done')", &[REFUND, SAGAS], Some(&stripe)).await;
    office.team.world.service.on("/refund", [Answer::done(r#"{"reference": "credit-1"}"#)]);
    office.desk.until_refund(&office.refund("A", 1000).await, "succeeded").await;
    assert!(stripe.refunds().is_empty());
    let refund = stripe.refund_in_dashboard(&intent, 1000).unwrap();
    office.desk.until_at("/orders/A", "/payments/1/reference", refund).await;
    assert_eq!(office.desk.money("A").await, json!([0, 5000, 1000]));
    stripe.refund_in_dashboard(&intent, 1000).unwrap();
    office.desk.until_money("A", [0, 5000, 2000]).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_charge_that_an_event_tells_of_before_stripe_does_counts_once() {
    let stripe = Simulator::start().await.unwrap();
    let rows = "insert into sagas (ord, status) values ('A', 'done')";
    let office = Office::open(rows, &[SAGAS, FLOW], Some(&stripe)).await;
    office.desk.report("A", "PaymentCaptured", 0).await;
    stripe.refund_in_dashboard(&paid(&stripe, "A"), 500).unwrap();
    office.desk.until_money("A", [0, 5000, 500]).await;
}
