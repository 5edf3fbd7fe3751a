//! A source that is broken, down or busy is reported as such, and is never made worse.

use crate::harness::*;

const TABLES: &str = "
    create table outbox (id serial primary key, ord text);
    create table failed (id serial primary key, ord text);
    insert into outbox (ord) values ('A')";
const QUERIES: &str = r#"
    [QUERY.outbox]
    sql = "select id, ord as order_id from outbox"
    [QUERY.dead_letters]
    sql = "select id, ord as order_id from failed""#;

#[tokio::test(flavor = "multi_thread")]
async fn a_renamed_column_names_itself_and_leaves_the_rest_running() {
    let mut team = Team::with_tables(TABLES).await;
    let desk = team.serve(QUERIES).await;
    team.run("alter table outbox rename ord to order_no; insert into failed (ord) values ('B')").await;
    desk.until_at("/sources/billing", "/queries/0/problem", "column \"ord\" does not exist").await;
    desk.until_orders("/dead-letters", &["B"]).await;
    assert_eq!(desk.list("/outbox").await.len(), 1, "what cannot be read is not gone");
    for page in ["/", "/orders/A", "/cases"] {
        let is_told = async || {
            desk.page(page).await.text.contains("The query “outbox” of the source billing fails.").then_some(())
        };
        eventually(page, is_told).await;
    }
    team.run("alter table outbox rename order_no to ord").await;
    desk.until_sources_are("live").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_source_that_is_down_shows_no_zeros_and_comes_back_by_itself() {
    let mut team = Team::with_tables(TABLES).await;
    team.run("delete from outbox").await;
    let desk = team.serve(QUERIES).await;
    team.run(
        "alter role reader nologin; select pg_terminate_backend(pid) from pg_stat_activity where usename = 'reader'",
    )
    .await;
    desk.until_sources_are("down").await;
    assert_eq!(desk.get("/overview").await["summary"], "It is not known whether anything is wrong in billing.");
    let is_told = async || Some(desk.page("/").await.text).filter(|page| page.contains("The source billing is down."));
    assert!(eventually("the page says so", is_told).await.contains("a source is not current"));
    team.run("alter role reader login; insert into failed (ord) values ('B')").await;
    desk.until_orders("/dead-letters", &["B"]).await;
    desk.until_sources_are("live").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn reading_changes_nothing_and_waits_for_no_lock() {
    let mut team = Team::with_tables(TABLES).await;
    team.run("create function touch() returns text language sql as $$ insert into failed (ord) values ('X') returning ord $$").await;
    let objects = "select count(*) from pg_class";
    let (before, mut worker) = (team.count(objects).await, team.connect().await);
    sqlx::raw_sql("begin; select from outbox for update").execute(&mut worker).await.unwrap();
    let writing = "[QUERY.inbox]\nsql = \"select id, touch() as order_id from outbox\"";
    let config = team.source("billing", &format!("writes = true\n{QUERIES}\n{writing}"));
    let (desk, _twin) = (team.world.serve(&config), team.world.serve(&config));
    desk.until_orders("/outbox", &["A"]).await;
    desk.until_at("/sources/billing", "/queries/1/problem", "cannot execute INSERT in a read-only transaction").await;
    assert_eq!(team.count("select count(*) from pg_stat_activity where usename = 'writer'").await, 1);
    assert_eq!((team.count(objects).await, team.count("select count(*) from failed").await), (before, 0));

    sqlx::raw_sql("lock outbox").execute(&mut worker).await.unwrap();
    desk.until_at("/sources/billing", "/queries/0/problem", "its table is locked, as during a migration").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_slow_query_is_asked_less_often() {
    let mut team = Team::with_tables(TABLES).await;
    team.run("create function slowly(text) returns text language sql as $$ select $1 from pg_sleep(0.3) $$").await;
    let desk = team
        .world
        .serve(&team.source("billing", "[QUERY.outbox]\nsql = \"select id, slowly(ord) as order_id from outbox\""));
    desk.until_sources_are("live").await;
    let busy = "select count(*) from pg_stat_activity where usename = 'reader' and wait_event = 'PgSleep'";
    let mut busy_samples = 0;
    for _ in 0..100 {
        busy_samples += team.count(busy).await;
        tokio::time::sleep(std::time::Duration::from_millis(70)).await;
    }
    assert!((1..50).contains(&busy_samples), "the source was busy in {busy_samples} of 100 samples");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_read_replica_works_and_is_stale_without_its_primary() {
    let mut team = Team::with_tables(TABLES).await;
    let replica = team.replica().await;
    let desk = team.world.serve(&team.source("billing", QUERIES).replace(&team.url("reader"), &replica.url));
    desk.until_orders("/outbox", &["A"]).await;
    team.run("insert into failed (ord) values ('B')").await;
    desk.until_orders("/dead-letters", &["B"]).await;
    desk.until_sources_are("live").await;

    replica.lose_primary().await;
    desk.until_sources_are("stale").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn check_shows_sample_rows_and_names_what_is_wrong() {
    let team = Team::with_tables(TABLES).await;
    let check = |keys: &str| {
        std::fs::write(team.world.folder.path().join("sagadesk.toml"), team.source("billing", keys)).unwrap();
        let output = team.world.command().arg("check").output().unwrap();
        (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    };
    let (is_valid, printed) = check(QUERIES);
    assert!(
        is_valid && printed.contains("1 · order A · pending") && printed.contains("dead_letters: no rows"),
        "{printed}"
    );
    let query = |kind: &str, sql: &str| format!("[QUERY.{kind}]\nsql = \"select {sql} from outbox\"\n");
    let faults = [
        (query("outbox", "id, nothing"), "sources.billing.queries.outbox: column \"nothing\" does not exist"),
        (query("outbox", "id, ord"), "`ord` is not a result column of outbox"),
        (query("outbox", "ord as order_id"), "it has no `id` column"),
        (query("payments", "id, 1 as amount"), "it has an amount and no `currency`"),
        ("[QUERY.outbox]\nsql = \"select 1 as id union all select 1\"".to_owned(), "several rows have the `id` 1"),
        (query("jobs", "id"), "sagadesk.toml:4: `jobs` is no kind of query"),
        (query("outbox", "id") + "states = { X = \"sent\" }", "“sent” is not a state of outbox"),
        (query("outbox", "id") + "retry = \"delete from outbox\"", "a statement must name its row"),
        ("order_id = \"orderId\"\npreset = \"cap\"".to_owned(), "`order_id` is not a JSON pointer"),
        ("preset = \"pgboss\"".to_owned(), "there is no such preset"),
        ("preset = \"pg-boss\"".to_owned(), "the database has none of the preset's tables"),
        ("time_zone = \"Berlin\"".to_owned(), "`time_zone` is not a zone's name"),
        (String::new(), "has no `preset` and no queries"),
    ];
    for (keys, cause) in faults {
        let (is_valid, printed) = check(&keys);
        assert!(!is_valid && printed.contains(cause), "{keys}\n{printed}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_row_that_the_desk_cannot_store_holds_back_no_other() {
    let mut team = Team::with_tables(TABLES).await;
    team.world.run_sql("alter table sagadesk.messages add constraint fussy check (order_id <> '77')").await;
    team.run("insert into failed (ord) select generate_series(1, 200)").await;
    let desk = team.serve(QUERIES).await;
    desk.until_at("/overview", "/open_dead_letters", 199).await;
    let problem = "Row 77: it cannot be stored. The log has the cause.";
    desk.until_at("/sources/billing", "/queries/1/row_problem", problem).await;

    team.world.run_sql("alter table sagadesk.messages drop constraint fussy").await;
    desk.until_entry("77", "message became a dead letter").await;
    desk.until_at("/sources/billing", "/queries/1/row_problem", Value::Null).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn what_a_query_had_open_is_closed_once_it_has_left_the_config_and_returns_with_it() {
    let team = Team::with_tables(TABLES).await;
    drop(team.serve(QUERIES).await);
    team.world.run_sql("update sagadesk.source_queries set tried_at = now() - interval '11 min'").await;
    let desk = team.world.serve("");
    desk.until_entry("A", "Message is no longer watched").await;
    assert!(desk.list("/outbox").await.is_empty());
    drop(desk);
    team.serve(QUERIES).await.until_orders("/outbox", &["A"]).await;
}
