//! Books that are untidy, or that change under the desk.

use crate::harness::office::*;
use crate::harness::*;

const CHARGE: &str = "insert into pay (ord, cents, ref) values ('A', 5000, 'ch_1')";

#[tokio::test(flavor = "multi_thread")]
async fn attempts_and_refunds_that_share_a_reference_each_count_as_themselves() {
    let rows = "insert into pay (ord, cents, ref, status) values ('A', 5000, 'pi_1', 'pending')";
    let mut office = Office::open(rows, &[REFUND, PAYMENTS], None).await;
    let changes = [
        ("insert into pay (ord, cents, ref) values ('A', 5000, 'pi_1')", 0),
        ("update pay set status = 'failed' where id = 1", 0),
        (
            "insert into pay (ord, cents, ref) values ('A', -1000, 'pi_1'), ('A', -1000, 'pi_1'), ('A', -500, 'pi_1')",
            2500,
        ),
        ("update pay set status = 'refunded' where id = 2", 5000),
    ];
    for (change, refunded) in changes {
        office.book(change).await;
        assert_eq!((change, office.desk.money("A").await), (change, json!([0, 5000, refunded])));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_refund_that_a_total_told_of_first_is_on_record_once() {
    let rows = "insert into pay (ord, cents, status) values ('A', 5000, 'refunded'), ('A', -5000, 'paid')";
    let office = Office::open(rows, &[PAYMENTS], None).await;
    assert_eq!(office.desk.timeline("A").await, ["Charged €50.00", "Refunded €50.00"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn their_own_refund_is_not_lost_for_looking_like_one_of_ours_that_is_then_refused() {
    let mut office = Office::open(CHARGE, &[REFUND, PAYMENTS], None).await;
    office.team.world.service.on("/refund", [Answer::refused().held()]);
    let request = office.refund("A", 5000).await;
    office.team.world.service.call("/refund", 1).await;
    office.book("insert into pay (ord, cents) values ('A', -5000)").await;
    office.team.world.service.release();
    office.desk.until_refund(&request, "paid_otherwise").await;
    assert_eq!(office.desk.money("A").await, json!([0, 5000, 5000]));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_refund_of_ours_that_fails_in_their_books_is_owed_until_they_make_it() {
    let mut office = Office::open(CHARGE, &[REFUND, PAYMENTS], None).await;
    let request = office.refund("A", 400).await;
    office.desk.until_refund(&request, "succeeded").await;
    let key = office.team.world.service.call("/refund", 1).await.key;
    office.book(&format!("insert into pay (ord, cents, key, status) values ('A', -400, '{key}', 'failed')")).await;
    assert_eq!(office.desk.get("/orders/A").await["money"]["owed"], 400);
    assert!(office.desk.page("/orders/A").await.text.contains("Retry refund"));
    office.book(&format!("insert into pay (ord, cents, key) values ('A', -400, '{key}')")).await;
    assert_eq!(office.desk.money("A").await, json!([0, 5000, 400]));
    assert!(office.desk.list("/cases").await.is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn the_verdict_names_money_that_their_books_leave_behind() {
    let rows =
        "insert into pay (ord, cents, status) values ('A', 5000, 'paid'), ('A', -5000, 'failed'), ('B', 700, 'paid');
                insert into sagas (ord, status) values ('B', 'cancelled')";
    let office = Office::open(rows, &[PAYMENTS, SAGAS], None).await;
    for (order, told) in
        [("A", "A refund of €50.00 has failed in billing."), ("B", "Nothing shows that €7.00 went back.")]
    {
        let detail = office.desk.page(&format!("/api/v1/orders/{order}")).await.text;
        assert!(detail.contains(told) && !detail.contains("Nobody needs to act"), "{detail}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_charge_that_has_gone_or_moved_is_not_refunded() {
    let rows = "insert into pay (ord, cents) values ('gone', 5000), ('moved', 5000)";
    let mut office = Office::open(rows, &[REFUND, PAYMENTS], None).await;
    let (gone, moved) =
        (office.support.request_refund("gone", 1).await, office.support.request_refund("moved", 1).await);
    office.book("delete from pay where ord = 'gone'; update pay set ord = 'other' where ord = 'moved'").await;
    office.desk.until_entry("gone", "A payment is gone from billing").await;
    for request in [gone, moved] {
        assert_eq!(office.approver.approve(&request).await.refusal(), "409 wrong_state");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn renaming_a_source_and_naming_its_provider_counts_nothing_twice() {
    let rows = "insert into pay (ord, cents) values ('A', 5000), ('A', -1000)";
    let Office { desk, team, .. } = Office::open(rows, &[PAYMENTS], None).await;
    drop(desk);
    let provider = "[payments.cards]\nkind = \"service\"\ncharge = \"SERVICE/charge\"\nrefund = \"SERVICE/refund\"\n";
    let query = PAYMENTS.replace("QUERY.payments]", "QUERY.books]\nkind = \"payments\"");
    let desk = team.world.serve(&(provider.to_owned() + &team.source("accounts", &query)));
    desk.until_sources_are("live").await;
    assert_eq!(desk.money("A").await, json!([0, 5000, 1000]));
    let request = desk.request_refund("A", 4000).await;
    team.world.as_role(&desk, "payer", "approver").approve(&request).await.ok();
    desk.until_refund(&request, "succeeded").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn an_order_that_the_desk_charged_keeps_its_own_record_and_waits_for_a_refund_that_it_lacks() {
    let Office { desk, mut team, .. } = Office::open("select", &[PAYMENTS], None).await;
    drop(desk);
    let desk = team.world.serve(&(charge("", &[]) + &team.source("billing", PAYMENTS)));
    desk.until(&desk.start("A").await, "completed").await;
    team.run("insert into pay (ord, cents) values ('A', 5000), ('A', -700)").await;
    let is_told = async || desk.summary("A").await.contains("A row for it cannot be read in billing.").then_some(());
    eventually("the refund is noticed", is_told).await;
    assert_eq!(desk.money("A").await, json!([0, 5000, 0]));

    let record = json!({"order_id": "A", "amount": 700, "reason": "In the books.", "reference": "row 2"});
    team.world.as_role(&desk, "payer", "approver").approve(&desk.post("/refunds", record).await.id()).await.ok();
    desk.until_at(
        "/orders/A",
        "/summary",
        "The customer was charged €50.00 and has been refunded €7.00. The order is complete.",
    )
    .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_refund_that_both_the_books_and_an_event_tell_of_counts_once() {
    let mut office = Office::open(CHARGE, &[PAYMENTS, FLOW], None).await;
    let tell = |kind: &str, id: &str, amount: i64, reference: Option<&str>| {
        let mut event = event("A", kind);
        (event["id"], event["data"]["amount"], event["data"]["reference"]) =
            (json!(id), json!(amount), json!(reference));
        event
    };
    let turns = [
        (Some(tell("PaymentCaptured", "0", 5000, Some("ch_1"))), "select", 0),
        (None, "insert into pay (ord, cents, ref) values ('A', -1000, 're_1')", 1000),
        (Some(tell("PaymentRefunded", "1", 1000, Some("re_1"))), "select", 1000),
        (Some(tell("PaymentRefunded", "2", 1000, Some("re_2"))), "select", 2000),
        (None, "insert into pay (ord, cents, ref) values ('A', -1000, 're_2')", 2000),
        (Some(tell("PaymentRefunded", "3", 500, None)), "insert into pay (ord, cents) values ('A', -500)", 2500),
        (Some(tell("PaymentRefunded", "4", 500, None)), "select", 3000),
        (None, "update pay set status = 'failed' where ref = 're_2'", 2000),
        (Some(tell("PaymentRefunded", "5", 1000, Some("re_2"))), "select", 2000),
    ];
    for (turn, (event, rows, refunded)) in turns.into_iter().enumerate() {
        office.desk.post_batch(event).await;
        office.book(rows).await;
        assert_eq!((turn, office.desk.money("A").await), (turn, json!([0, 5000, refunded])));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn so_does_a_charge_with_no_reference_whichever_tells_of_it_first() {
    let rows = "insert into pay (ord, cents, status) values ('A', 5000, 'paid'), ('B', 5000, 'pending')";
    let mut office = Office::open(rows, &[PAYMENTS, FLOW], None).await;
    office.desk.post_batch(["A", "B", "C"].map(|order| event(order, "PaymentCaptured"))).await;
    for (rows, refunded) in [
        ("insert into pay (ord, cents) values ('C', 5000)", 0),
        ("update pay set status = 'paid', back = 700 where cents = 5000", 700),
    ] {
        office.book(rows).await;
        for order in ["A", "B", "C"] {
            office.desk.until_money(order, [0, 5000, refunded]).await;
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_refund_of_the_desks_own_charge_answers_for_one_row_of_their_books() {
    let Office { desk, mut team, .. } = Office::open("select", &[PAYMENTS], None).await;
    drop(desk);
    let desk = team.world.serve(&(charge("", &[]) + &team.source("billing", PAYMENTS)));
    desk.until(&desk.start("A").await, "completed").await;
    let request = desk.request_refund("A", 700).await;
    team.world.as_role(&desk, "payer", "approver").approve(&request).await.ok();
    desk.until_refund(&request, "succeeded").await;
    let until_noticed = async |is_wanted| {
        let is_told = async || desk.summary("A").await.contains("A row for it cannot be read");
        eventually("the books are compared", async || (is_told().await == is_wanted).then_some(())).await;
    };
    team.run("insert into pay (ord, cents) values ('A', 5000), ('A', -700), ('A', -700)").await;
    until_noticed(true).await;
    team.run("update pay set status = 'failed' where id = 2").await;
    until_noticed(false).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_cancelled_flow_follows_a_refund_that_only_the_books_tell_of() {
    let mut office = Office::open(CHARGE, &[PAYMENTS, FLOW], None).await;
    office.desk.report("A", "OrderPlaced StockReserved PaymentCaptured PaymentFailed StockReleased", 0).await;
    let turns = [
        ("select", "compensating"),
        ("insert into pay (ord, cents, ref, status) values ('A', -5000, 're_1', 'pending')", "compensated"),
        ("update pay set status = 'failed' where ref = 're_1'", "compensating"),
    ];
    for (rows, state) in turns {
        office.book(rows).await;
        assert_eq!((rows, &office.desk.list("/sagas").await[0]["state"]), (rows, &json!(state)));
    }
}
