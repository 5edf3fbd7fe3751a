use crate::harness::*;
use reqwest::Method;

const ORDERS: &str = "[retention]\norders = \"1y\"\n";

/// Moves every stored time back.
async fn age(world: &World, by: &str) {
    let shift = format!(
        "set session_replication_role = replica;
         do $$ declare own record; begin
             for own in select table_name, column_name from information_schema.columns
                        where table_schema = 'sagadesk' and data_type = 'timestamp with time zone'
                          and table_name not in ('credentials', 'saga_tallies', 'destination_tallies', 'outbox') loop
                 execute format('update sagadesk.%I set %I = %2$I - interval %L', own.table_name, own.column_name, '{by}');
             end loop;
         end $$"
    );
    world.run_sql(&shift).await;
}

async fn after_a_pass(world: &World, config: &str) -> Instance {
    let desk = world.serve(config);
    eventually("a pass has ended", async || desk.log().contains("retention has removed").then_some(())).await;
    assert!(!desk.log().contains("internal error"), "{}", desk.log());
    desk
}

async fn orders(desk: &Client) -> String {
    let mut ids =
        Vec::from_iter(desk.list("/orders").await.iter().map(|order| order["id"].as_str().unwrap().to_owned()));
    ids.sort();
    ids.join(" ")
}

#[tokio::test(flavor = "multi_thread")]
async fn only_what_nothing_needs_is_removed_and_only_when_configured() {
    let config = [charge("", &[]), step("ship", "")].concat();
    let (world, desk) = World::with_steps(std::slice::from_ref(&config)).await;
    world.service.on_order("/ship", "cancelled", [Answer::refused()]);
    world.service.on_order("/ship", "stuck", [Answer::status(404)]);
    for order in ["cancelled", "paid", "stuck", "with-case", "with-request", "noted-lately"] {
        desk.start(order).await;
    }
    desk.until_count("completed", 4).await;
    desk.until_count("compensated", 1).await;
    desk.until_count("needs_attention", 1).await;
    desk.post("/cases", json!({"order_id": "with-case", "reason": "Open."})).await.ok();
    desk.post("/orders/cancelled/notes", json!({"text": "Called."})).await.ok();
    desk.request_refund("with-request", 100).await;
    drop(desk);
    age(&world, "2 years").await;

    let desk = world.serve(&config);
    desk.post("/orders/noted-lately/notes", json!({"text": "Called."})).await.ok();
    assert_eq!(orders(&desk).await, "cancelled noted-lately paid stuck with-case with-request");
    drop(desk);
    let desk = after_a_pass(&world, &(config.clone() + ORDERS)).await;
    assert_eq!(orders(&desk).await, "noted-lately paid stuck with-case with-request");
    drop(desk);
    let desk = after_a_pass(&world, &(config + ORDERS + "refundable_for = \"18months\"")).await;
    assert_eq!(orders(&desk).await, "noted-lately stuck with-case with-request");

    let sagas = &desk.get("/overview").await["sagas"];
    assert_eq!((&sagas["completed"], &sagas["compensated"]), (&json!(3), &json!(0)));
    assert!(desk.page("/orders/paid").await.text.contains("was removed when its retention period ended"));
    let left = "select count(*) from (
        select order_id from sagadesk.sagas union all select order_id from sagadesk.messages
        union all select order_id from sagadesk.timeline union all select order_id from sagadesk.timeline_details
        union all select order_id from sagadesk.payments
        union all select order_id from sagadesk.audit join sagadesk.audit_reasons on audit_id = id
    ) all_rows where order_id in ('paid', 'cancelled')";
    assert_eq!((world.count(left).await, desk.list("/audit?action=remove_history").await.len()), (0, 2));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_repeated_start_event_or_statement_of_a_removed_order_does_nothing() {
    let config = [charge("", &[]), FLOW.replace("checkout", "trade")].concat();
    let (world, desk) = World::with_steps(std::slice::from_ref(&config)).await;
    world.service.on_order("/charge", "plain", [Answer::done(r#"{"reference": "c1"}"#)]);
    let keyed = async |desk: &Client, order: &str| {
        let start = json!({"saga": "checkout", "order_id": order, "amount": 5000, "currency": "EUR"});
        Reply::to(desk.request(Method::POST, "/api/v1/sagas").header("idempotency-key", "k").json(&start)).await
    };
    let events =
        || ["OrderPlaced", "StockReserved", "PaymentCaptured", "OrderShipped"].map(|kind| event("heard", kind));
    let sagas = (desk.start("plain").await, keyed(&desk, "keyed").await.id());
    desk.post_batch(events()).await;
    desk.until_count("completed", 3).await;
    drop(desk);
    age(&world, "2 years").await;

    let desk = after_a_pass(&world, &(config + ORDERS + "refundable_for = \"1y\"")).await;
    assert_eq!((desk.start("plain").await, keyed(&desk, "keyed").await.id()), sagas);
    assert_eq!(keyed(&desk, "another").await.refusal(), "422 key_reused");
    assert_eq!(desk.post_batch(events()).await["duplicates"], 4);
    desk.run(
        desk.post_raw("/statements?provider=cards", "reference,amount,currency,order_id\nc1,50.00,EUR,plain\n").await,
    )
    .await;
    assert_eq!(
        (orders(&desk).await.as_str(), desk.list("/cases").await.len(), world.service.count("/charge")),
        ("", 0, 2)
    );
    assert_eq!(
        world.count("select (select count(*) from sagadesk.order_clues) + count(*) from sagadesk.sagas").await,
        0
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_sources_removed_rows_are_not_imported_again_until_they_change() {
    let tables = "create table sagas (id serial primary key, ord text, status text);
                  insert into sagas (ord, status) values ('done', 'completed'), ('going', 'running'), (null, 'completed');
                  create table outbox (id serial primary key, ord text, status text);
                  insert into outbox (ord, status) values ('done', 'delivered'), (null, 'delivered'), (null, 'pending')";
    let queries = "[QUERY.sagas]\nsql = \"select id, ord as order_id, status as state from sagas\"\n\
                   [QUERY.outbox]\nsql = \"select id, ord as order_id, status as state from outbox\"";
    let mut team = Team::with_tables(tables).await;
    drop(team.serve(queries).await);
    age(&team.world, "2 years").await;

    let desk = after_a_pass(&team.world, &[ORDERS, &team.source("billing", queries)].concat()).await;
    team.run("insert into sagas (ord, status) values ('new', 'running')").await;
    eventually("the new row is read", async || (orders(&desk).await == "going new").then_some(())).await;
    assert_eq!(team.world.count("select count(*) from sagadesk.messages").await, 1);
    team.run("update sagas set status = 'running' where ord = 'done'; update outbox set status = 'pending'").await;
    eventually("the changed rows are read", async || (desk.list("/outbox").await.len() == 3).then_some(())).await;
    desk.until_at("/orders/done", "/state", "running").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn the_audit_record_has_its_own_period_and_tells_of_its_own_removal() {
    let (world, desk) = World::with_steps(&[step("a", "")]).await;
    desk.until(&desk.start("A-1").await, "completed").await;
    desk.post("/cases", json!({"order_id": "A-1", "reason": "Open."})).await.ok();
    drop(desk);
    age(&world, "3 years").await;
    assert_eq!(after_a_pass(&world, ORDERS).await.list("/audit").await.len(), 2);

    let desk = world.serve("[retention]\naudit = \"2y\"");
    desk.only("/audit?action=remove_history").await;
    let kept = desk.list("/audit").await;
    assert!(kept[0]["summary"].as_str().unwrap().starts_with("Removed 1 audit record from before"));
    assert_eq!((kept.len(), &kept[1]["action"]), (2, &json!("open_case")));
    for (key, value) in [("orders", "18m"), ("audit", "90d")] {
        let (is_valid, printed) = world.check(&format!("[retention]\n{key} = \"{value}\""));
        assert!(!is_valid && printed.contains(&format!("`{key}` must be at least")), "{printed}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_removed_charge_that_is_told_of_again_cannot_be_refunded_again() {
    let world = World::new().await;
    let charged = |id: &str| {
        let mut told = event("A-1", "PaymentCaptured");
        (told["id"], told["data"]["reference"]) = (json!(id), json!("c1"));
        told
    };
    let desk = world.serve(FLOW);
    desk.post_batch([charged("first")]).await;
    desk.report("A-1", "OrderPlaced StockReserved OrderShipped", 0).await;
    desk.until_count("completed", 1).await;
    drop(desk);
    age(&world, "2 years").await;

    let desk = after_a_pass(&world, &format!("{FLOW}{ORDERS}refundable_for = \"1y\"")).await;
    desk.post_batch([charged("second")]).await;
    assert!(desk.list("/cases").await[0]["title"].as_str().unwrap().contains("retention has removed this charge"));
    assert_eq!(world.count("select count(*) from sagadesk.payments").await, 0);
}
