//! Erased data is in no column of any table, and does not come back.

use crate::harness::*;
use sqlx::AssertSqlSafe;

/// The desk's columns in which the word is found.
async fn columns_with(world: &World, word: &str) -> Vec<String> {
    let listing = "select table_name::text, column_name::text, data_type::text from information_schema.columns
                   where table_schema = 'sagadesk' and data_type in ('text', 'bytea', 'json', 'jsonb')";
    let (mut db, mut found) = (world.sql().await, Vec::new());
    for (table, column, kind) in
        sqlx::query_as::<_, (String, String, String)>(listing).fetch_all(&mut db).await.unwrap()
    {
        let text = if kind == "bytea" { format!("encode({column}, 'escape')") } else { format!("{column}::text") };
        let search = AssertSqlSafe(format!("select from sagadesk.{table} where {text} ~* '{word}'"));
        found.extend(sqlx::query(search).fetch_optional(&mut db).await.unwrap().map(|_| format!("{table}.{column}")));
    }
    found
}

#[tokio::test(flavor = "multi_thread")]
async fn a_customer_is_erased_from_all_their_orders_and_the_money_and_the_record_stay() {
    let (world, desk) = World::with_steps(&[charge("", &[]), step("ship", "")]).await;
    world.service.on("/charge", [Answer::done(r#"{"card_last4": "4242", "holder": "Erasable"}"#)]);
    world.service.on_order(
        "/ship",
        "A-2",
        [Answer::status(400).saying("nobody called Erasable lives there"), Answer::status(200)],
    );
    for order in ["A-1", "A-2"] {
        let customer = json!({"id": "erasable-7", "email": "erasable@example.com", "name": "Erasable Person"});
        let (input, card) = (json!({"to": "Erasable"}), "pm_erasable");
        let start = json!({"saga": "checkout", "order_id": order, "amount": 5000, "currency": "EUR", "customer": customer,
                           "input": input, "payment_method": card});
        desk.post("/sagas", start).await.ok();
    }
    let letter = desk.only("/dead-letters").await;
    world.service.on("/charge", [Answer::status(200)]);
    desk.post(
        "/sagas?wait=30s",
        json!({"saga": "checkout", "order_id": "B", "amount": 1, "currency": "EUR", "input": "bystander"}),
    )
    .await
    .ok();
    desk.post("/orders/A-1/notes", json!({"text": "Erasable rang."})).await.ok();
    desk.post("/orders/A-1/ask", json!({"reason": "Is Erasable right?"})).await.ok();
    let support = world.as_person(&desk, "asker", "support");
    let refund = support
        .post("/refunds", json!({"order_id": "A-1", "amount": 700, "reason": "Erasable got a broken mug."}))
        .await
        .id();

    let erase = async |who: &Client| who.post("/orders/A-1/erase", json!({"reason": "Erasable asked for it."})).await;
    assert_eq!((erase(&support).await.status, erase(&desk).await.refusal()), (403, "409 wrong_state".to_owned()));
    desk.act(&format!("/dead-letters/{letter}/retry")).await.ok();
    desk.until_count("completed", 3).await;
    assert!(columns_with(&world, "erasable").await.len() > 10);
    assert_eq!(erase(&desk).await.ok()["summary"], "Erased the customer's personal data in 2 orders");
    assert_eq!(columns_with(&world, "erasable|^4242$").await, [""; 0]);
    assert_eq!(columns_with(&world, "bystander").await.len(), 2);

    assert_eq!(desk.refund(&refund).await["reason"], "••• got a broken mug.");
    world.service.on("/refund", [Answer::done(r#"{"to": "Erasable"}"#)]);
    world.as_person(&desk, "payer", "approver").approve(&refund).await.ok();
    desk.until_money("A-1", [0, 5000, 700]).await;
    assert_eq!(columns_with(&world, "erasable").await, [""; 0]);
    assert_eq!(desk.list("/audit?order_id=A-1").await.len(), 5);
    for page in ["/orders/A-2", &format!("/messages/{letter}")] {
        assert_eq!(desk.page(page).await.status, 200);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_source_does_not_bring_it_back() {
    let mut team = Team::with_tables(
        "create table orders (id text primary key, mail text, status text, made timestamptz default now() - interval '1 day');
         create table jobs (id serial primary key, ord text, body text, error text, status text default 'failed');
         insert into orders values ('A', 'erasable@example.com', 'new');
         insert into jobs (ord, body, error) values ('A', 'to Erasable', 'no Erasable here')",
    )
    .await;
    let queries = r#"
        [QUERY.orders]
        sql = "select id, id as order_id, mail as email, status as state, made as created_at from orders"
        [QUERY.outbox]
        sql = "select id, ord as order_id, body as payload, error, status as state from jobs""#;
    let desk = team.serve(queries).await;
    desk.act("/orders/A/erase").await.ok();
    team.run(
        "update orders set status = 'changed'; update jobs set error = 'still no (Erasable)';
         insert into orders values ('earlier', 'ERASABLE@example.com', 'old');
         insert into jobs (ord, body, error) values ('A', 'again to Erasable', 'no (Erasable)')",
    )
    .await;
    desk.until_at("/overview", "/open_dead_letters", 2).await;
    desk.until_at("/orders/earlier", "/order_id", "earlier").await;
    assert_eq!(columns_with(&team.world, "erasable").await, [""; 0]);

    // A changed query reads everything again.
    drop(desk);
    team.run("insert into orders values ('new', 'erasable@example.com', 'new', now())").await;
    let desk = team.serve(&queries.replace("select id,", "select  id,")).await;
    desk.until_at("/orders/new", "/order_id", "new").await;
    assert_eq!(columns_with(&team.world, "erasable").await, ["orders.email"]);
    assert_eq!(desk.only("/search?q=erasable@example.com").await, "new");
}
