//! What a source's rows become.

use crate::harness::*;

const OUTBOX: &str = "
    create table outbox (id bigserial primary key, event_id text, kind text default 'Shipped', body bytea,
                         status text default 'NEW', trace text, made timestamptz default now());";
const OUTBOX_QUERY: &str = r#"
    [QUERY.outbox]
    sql = """select id, event_id as message_id, kind as type, body as payload, status as state, trace as correlation_id,
             made as created_at from outbox"""
    states = { NEW = "pending", SENT = "delivered", FAILED = "dead" }"#;
const SAGAS: &str = "create table sagas (id text primary key, ord text, phase text, moved timestamptz default now());";
const SAGAS_QUERY: &str = r#"
    [QUERY.sagas]
    sql = "select id, ord as order_id, phase as state, moved as updated_at from sagas"
    states = { Paying = "waiting" }
    stuck_after = { Paying = "1h", Hurrying = "1s" }"#;

#[tokio::test(flavor = "multi_thread")]
async fn one_timeline_joins_several_sources_in_order_of_time() {
    let mut team = Team::with_tables(&format!(
        r#"{OUTBOX}
        create table orders (no text primary key, total numeric, mail text, lines json, placed timestamp);
        create table inbox (consumer text, message text, at bigint, primary key (consumer, message));
        insert into orders values ('A 1', 12.5, 'Buyer@example.com',
            '[{{"name": "Mug", "gift_email": "x@example.com"}}]', '2027-01-01 10:00');
        insert into outbox (event_id, body, status, made)
        values ('m-1', '{{"order": {{"id": "A 1"}}}}', 'SENT', '2027-01-01 09:00:01Z');
        insert into inbox values ('mailer', 'm-1', 1798794002000)"#
    ))
    .await;
    let orders = r#"time_zone = "Europe/Berlin"
        [QUERY.orders]
        sql = """select no as id, total as decimal_amount, 'eur' as currency, mail as email, lines as items,
                 placed as created_at from orders""""#;
    let inbox = r#"[QUERY.inbox]
        sql = "select consumer as scope, message as id, message as message_id, consumer as type, at as created_at from inbox""#;
    team.run("alter role reader connection limit 6").await;
    let desk = team.world.serve(
        &[team.source("a-mail", inbox), team.source("shop", orders), team.source("z-ship", OUTBOX_QUERY)].concat(),
    );
    desk.until_sources_are("live").await;

    let entries = desk.list("/orders/A%201/timeline").await;
    let told = Vec::from_iter(
        entries.iter().map(|entry| json!([entry["at"], entry["service"], entry["text"], entry["message_id"]])),
    );
    assert_eq!(
        json!(told),
        json!([
            ["2027-01-01T09:00:00Z", "shop", "Order placed", null],
            ["2027-01-01T09:00:01Z", "z-ship", "Shipped delivered", "m-1"],
            ["2027-01-01T09:00:02Z", "a-mail", "mailer handled", "m-1"],
        ])
    );
    assert_eq!(desk.list("/orders/A%201/timeline?limit=1").await.len(), 1);
    let next = desk.get("/orders/A%201/timeline?limit=2").await["next"].as_str().unwrap().to_owned();
    assert_eq!(desk.list(&format!("/orders/A%201/timeline?after={next}")).await, entries[2..]);

    let order = desk.get("/orders/A%201").await;
    assert_eq!(
        (&order["total"], &order["placed_at"]),
        (&json!({"amount": 1250, "currency": "EUR"}), &json!("2027-01-01T09:00:00Z"))
    );
    assert_eq!((&order["items"], &order["customer"]["email"]), (&json!("name Mug"), &json!("b•••@example.com")));
    assert_eq!(order["money"]["captured"], Value::Null);
    assert!(order["explanation"].to_string().contains("Its payments are not watched."), "{order}");
    for text in ["M-1", "buyer@example.com"] {
        assert_eq!(desk.list(&format!("/search?q={text}")).await[0]["order_id"], "A 1");
    }
    assert_eq!(desk.get("/messages/m-1").await["order_id"], "A 1");
    assert_eq!(desk.get("/overview").await["not_watched"], json!(["sagas", "payments"]));
    assert!(desk.page("/").await.text.contains("Not watched"));
}

#[tokio::test(flavor = "multi_thread")]
async fn rows_with_no_order_are_listed_and_join_through_a_chain_of_ids_that_comes_later() {
    let mut team = Team::with_tables(&[OUTBOX, SAGAS].concat()).await;
    let desk = team.serve(&[OUTBOX_QUERY, SAGAS_QUERY].concat()).await;
    team.run(
        "insert into outbox (event_id, trace, status) values ('m-1', 'saga-1', 'FAILED');
              insert into sagas values ('saga-1', null, 'Failed')",
    )
    .await;
    let letter = format!("/dead-letters/{}", desk.only("/dead-letters").await);
    let saga = format!("/sagas/{}", desk.only("/sagas").await);
    assert_eq!(desk.get(&letter).await["order_id"], Value::Null);
    assert_eq!(desk.get("/messages/m-1").await["attempts"][0]["text"], "Shipped became a dead letter");
    desk.post("/orders/billing:saga-1/notes", json!({"text": "Looking into it."})).await.ok();

    team.run(r#"insert into outbox (event_id, body, status) values ('m-1', '{"orderId": 7}', 'SENT')"#).await;
    desk.until_at(&saga, "/order_id", "7").await;
    assert_eq!(desk.get(&letter).await["order_id"], "7");
    assert_eq!(desk.only("/orders").await, "7");
    let timeline = desk.page("/api/v1/orders/7/timeline").await.text;
    for told in ["Shipped became a dead letter", "Billing is “Failed”", "Looking into it.", "Shipped delivered"] {
        assert_eq!((told, timeline.matches(told).count()), (told, 1));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_id_that_several_orders_share_joins_nothing() {
    let team = Team::with_tables(&format!(
        r#"{OUTBOX} insert into outbox (trace, body) values
           ('batch', '{{"orderId": 1}}'), ('batch', '{{"orderId": 2}}'), ('batch', null),
           ('00000000-0000-0000-0000-000000000000', '{{"orderId": 3}}'), ('00000000-0000-0000-0000-000000000000', null)"#
    ))
    .await;
    let desk = team.serve(OUTBOX_QUERY).await;
    assert_eq!(desk.list("/outbox").await.iter().filter(|item| item["order_id"].is_null()).count(), 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_row_that_vanishes_is_gone_and_not_delivered() {
    let mut team = Team::with_tables(&format!(
        r#"{OUTBOX} {SAGAS} insert into outbox (body, made) values ('{{"orderId": "A"}}', now() - interval '1 h');
           insert into sagas values ('s', 'A', 'Paying')"#
    ))
    .await;
    let desk = team.serve(&[OUTBOX_QUERY, SAGAS_QUERY].concat()).await;
    assert_eq!(desk.get("/overview").await["outbox"]["messages"], 1);
    assert_eq!(desk.list("/outbox?order_id=A").await[0]["state"], "attached");
    team.run("delete from outbox; delete from sagas").await;
    desk.until_entry("A", "Shipped is gone from the outbox").await;
    desk.until_entry("A", "Billing is gone from billing").await;
    assert!(desk.list("/outbox").await.is_empty());
    let verdict =
        "The order has left billing, which does not say how it ended. The desk has no record of whether it was paid.";
    assert_eq!(desk.summary("A").await, verdict);
    assert!(!desk.page("/api/v1/orders/A/timeline").await.text.contains("delivered"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_saga_needs_attention_once_it_outstays_its_state_and_until_it_moves() {
    let mut team = Team::with_tables(&format!(
        "{SAGAS} insert into sagas values ('1', 'late', 'Paying', now() - interval '2 h'), ('2', 'patient', 'Paying', now()),
                                          ('3', 'hurried', 'Hurrying', now()), ('4', 'old', 'Done', now() - interval '9 days')"
    ))
    .await;
    let desk = team.serve(SAGAS_QUERY).await;
    desk.until_orders("/orders?state=needs_attention", &["hurried", "late"]).await;
    assert!(desk.summary("late").await.starts_with("The order is stuck at “Paying”."));
    let overview = desk.get("/overview").await;
    assert_eq!((&overview["sagas"]["waiting"], &overview["sagas"]["completed"]), (&json!(1), &json!(1)));
    assert!(overview["series"].as_array().unwrap().iter().all(|bar| bar["completed"] == 0), "history is not news");

    team.run("update sagas set phase = 'Done', moved = now() where ord = 'late'").await;
    desk.until_orders("/orders?state=needs_attention", &["hurried"]).await;
    let hurried = format!("/sagas/{}", desk.only("/sagas?order_id=hurried").await);
    desk.act(&format!("{hurried}/resolve")).await.ok();
    assert_eq!(desk.get("/overview").await["stuck"]["count"], 0);
    team.run("update sagas set phase = 'Faulted', moved = now() where ord = 'hurried'").await;
    desk.until_state(&hurried, "needs_attention").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn no_row_is_missed_for_committing_late_or_changing_without_a_timestamp() {
    let mut team = Team::with_tables(&format!(
        "{OUTBOX} insert into outbox (id, body, status, made)
         select n * 2, format('{{\"orderId\": %s}}', n)::bytea, 'SENT', now() - interval '1 day' from generate_series(1, 9000) n"
    ))
    .await;
    let mut slow = team.connect().await;
    let late = r#"begin; insert into outbox (id, body, status, made)
                  values (101, '{"orderId": "late"}', 'SENT', now() - interval '1 h')"#;
    sqlx::raw_sql(late).execute(&mut slow).await.unwrap();
    let desk = team.serve(OUTBOX_QUERY).await;
    assert_eq!(desk.get("/sources/billing").await["queries"][0]["imported_rows"], 9000);

    sqlx::raw_sql("commit").execute(&mut slow).await.unwrap();
    team.run(
        "update outbox set status = 'FAILED' where id = 8000; update outbox set status = 'Cancelled' where id = 9000",
    )
    .await;
    desk.until_entry("4000", "Shipped became a dead letter").await;
    desk.until_entry("4500", "Shipped cancelled").await;
    desk.until_entry("late", "Shipped delivered").await;
    assert_eq!(team.world.count("select count(*) from sagadesk.timeline").await, 9003);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_import_that_is_killed_goes_on_and_stores_each_row_once() {
    let team = Team::with_tables(&format!(
        "{OUTBOX} insert into outbox (body, status)
         select format('{{\"orderId\": %s}}', n)::bytea, 'SENT' from generate_series(1, 30000) n"
    ))
    .await;
    let config = team.source("billing", OUTBOX_QUERY);
    let first = team.world.serve(&config);
    let has_begun =
        async || (first.get("/sources/billing").await["queries"][0]["imported_rows"].as_i64() > Some(0)).then_some(());
    eventually("the import has begun", has_begun).await;
    assert!(first.page("/orders").await.text.contains("is being imported"));
    drop(first);
    let (desk, _twin) = (team.world.serve(&config), team.world.serve(&config));
    desk.until_sources_are("live").await;
    assert_eq!(desk.get("/sources/billing").await["queries"][0]["imported_rows"], 30000);
    for table in ["select count(*) from sagadesk.timeline", "select count(*) from sagadesk.messages"] {
        assert_eq!(team.world.count(table).await, 30000);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn awkward_payloads_and_keys_come_out_right() {
    let mut team = Team::with_tables(
        r#"create table failed (id text primary key, body bytea, why text);
           insert into failed values
               (e'it''s \\ $1', convert_to('{"orderId": 18446744073709551617, "n": 1.10, "x": "\u0000"}', 'utf8'), null),
               ('binary', '\xfffe00', 'No user someone@example.com in shard 12'),
               ('long', format('{"orderId": "%s"}', repeat('x', 300))::bytea, null)"#,
    )
    .await;
    let desk =
        team.serve("[QUERY.dead_letters]\nsql = \"select id, body as payload, why as error from failed -- all\"").await;
    let letter = desk.get(&desk.dead_letter_of("18446744073709551617").await).await;
    assert_eq!(letter["payload"], r#"{"orderId": 18446744073709551617, "n": 1.10, "x": "\u0000"}"#);
    let letters = desk.list("/dead-letters").await;
    let binary = letters.iter().find(|letter| letter["message_id"] == "binary").unwrap();
    assert_eq!(binary["cause"], "No user … in shard …");
    assert_eq!(
        desk.get(&format!("/dead-letters/{}", binary["id"].as_str().unwrap())).await["payload"],
        r"\xff\xfe\x00"
    );
    assert_eq!(letters.len(), 3);
    let problem = "Row long: `order_id` is 300 bytes long, and may be up to 200.";
    assert_eq!(desk.get("/sources/billing").await["queries"][0]["row_problem"], problem);
    team.run("delete from failed").await;
    desk.until_orders("/dead-letters", &[]).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn mending_the_pointer_gives_rows_their_orders() {
    let team = Team::with_tables(&format!(
        r#"{OUTBOX} insert into outbox (body, status) values ('{{"ref": "A"}}', 'FAILED')"#
    ))
    .await;
    let desk = team.serve(OUTBOX_QUERY).await;
    let letter = format!("/dead-letters/{}", desk.only("/dead-letters").await);
    drop(desk);
    let desk = team.serve(&format!("order_id = [\"/none\", \"/ref\"]\n{OUTBOX_QUERY}")).await;
    desk.until_at(&letter, "/order_id", "A").await;
    assert_eq!(desk.timeline("A").await, ["Shipped became a dead letter"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_correlation_id_that_is_an_orders_own_joins_it_in_any_letter_case_when_it_comes() {
    let id = "c840d1e5-0000-4000-8000-00000000000a";
    let mut team = Team::with_tables(&format!(
        "{OUTBOX} {SAGAS} create table orders (id uuid primary key, no text); insert into sagas values ('{id}', null, 'Paying')"
    ))
    .await;
    let desk = team
        .serve(&[OUTBOX_QUERY, SAGAS_QUERY, "\n[QUERY.orders]\nsql = \"select id, no as number from orders\""].concat())
        .await;
    team.run(&format!("insert into orders values ('{id}', 'SO-17')")).await;
    desk.until_orders("/sagas", &[id]).await;
    team.run(&format!("insert into outbox (body) values ('{{\"orderId\": \"{}\"}}')", id.to_uppercase())).await;
    desk.until_orders("/outbox", &[id]).await;
    assert_eq!(desk.only("/search?q=so-17").await, desk.only("/orders").await);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_small_number_joins_only_within_its_source_and_a_destination_is_masked() {
    let mut team = Team::with_tables("").await;
    team.run("alter role reader connection limit 4").await;
    let inbox =
        |id, order| format!("[QUERY.inbox]\nsql = \"select {id} as id, 7 as message_id, {order} as order_id\"\n");
    let stray = "[QUERY.outbox]\nsql = \"select 1 as id, 7 as message_id, true as is_open, 'buyer@example.com' as destination\"\n";
    let desk = team.world.serve(&(team.source("one", &(inbox(1, "'A'") + stray)) + &team.source("two", stray)));
    desk.until_sources_are("live").await;
    desk.until_orders("/outbox", &["A", "none"]).await;
    assert_eq!(desk.list("/outbox").await[0]["message_type"], "b•••@example.com");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_page_that_ends_early_for_its_size_loses_no_row() {
    let team = Team::with_tables(&format!(
        "{OUTBOX} insert into outbox (body, status)
         select format('{{\"orderId\": %s, \"pad\": \"%s\"}}', n, repeat('x', 145000))::bytea, 'SENT' from generate_series(1, 62) n"
    ))
    .await;
    let _desk = team.serve(OUTBOX_QUERY).await;
    assert_eq!(team.world.count("select count(*) from sagadesk.orders").await, 62);
}

#[tokio::test(flavor = "multi_thread")]
async fn nothing_is_called_calm_while_progress_is_not_watched_and_a_status_that_is_mapped_later_is_no_news() {
    let tables = "create table orders (id text primary key, status text); insert into orders values ('A', 'SHIPPED');
                  create table outbox (id int primary key, ord text); insert into outbox values (1, 'B')";
    let (team, listed) = (Team::with_tables(tables).await, "[QUERY.orders]\nsql = \"select id from orders\"\n");
    let desk = team.serve(&format!("{listed}[QUERY.outbox]\nsql = \"select id, ord as order_id from outbox\"")).await;
    assert_eq!(desk.get("/overview").await["summary"], "Nothing that is watched needs a person.");
    assert!(desk.explanation("A").await.ends_with("Its progress is not watched."));
    assert_eq!(desk.list("/outbox").await[0]["due_at"], Value::Null);
    drop(desk);

    let sagas = format!("{listed}[QUERY.sagas]\nsql = \"select id, id as order_id, status as state from orders\"\n");
    let (_, printed) = team.world.check(&team.source("billing", &sagas));
    assert!(printed.contains("A saga at “SHIPPED” counts as running"), "{printed}");
    let before = team.serve(&sagas).await.timeline("A").await;
    let desk = team.serve(&(sagas + "states = { SHIPPED = \"completed\" }")).await;
    desk.until_at("/orders/A", "/state", "completed").await;
    assert_eq!(desk.timeline("A").await, before);
}
