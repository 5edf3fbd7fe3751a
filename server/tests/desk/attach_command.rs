//! `sagadesk attach`, on databases with different habits. Each printed query is run to see what it gives.

use crate::harness::*;
use sqlx::{AssertSqlSafe, Connection, PgConnection};

const SNAKE_CASE: &str = include_str!("layouts/snake_case.sql");
const RESULT_COLUMNS: &str = include_str!("../../../docs/sources.md");

/// A team's database, called `shop`.
struct Shop {
    world: World,
    url: url::Url,
    sql: PgConnection,
}

struct Attached {
    has_succeeded: bool,
    printed: String,
    told: String,
    config: Value,
}

impl Shop {
    async fn with(layout: &'static str) -> Self {
        let world = World::new().await;
        sqlx::raw_sql("create database shop").execute(&mut world.sql().await).await.unwrap();
        let mut url: url::Url = world.postgres.url().parse().unwrap();
        url.set_path("shop");
        let mut shop = Self { sql: PgConnection::connect(url.as_str()).await.unwrap(), world, url };
        shop.run(layout).await;
        shop
    }

    async fn run(&mut self, sql: &str) {
        sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut self.sql).await.unwrap();
    }

    fn attach(&self) -> Attached {
        attach(self.world.folder.path(), &[self.url.as_str()])
    }

    fn sign_in_as(&mut self, user: &str, password: &str) {
        self.url.set_username(user).unwrap();
        self.url.set_password(Some(password)).unwrap();
    }

    /// The named columns of each row that a printed query gives, with a space between them. Null is `-`.
    async fn rows(&mut self, query: &Value, columns: &str) -> Vec<String> {
        let sql = format!("select to_jsonb(q) from ({}) q order by id", query["sql"].as_str().unwrap());
        let rows: Vec<Value> = sqlx::query_scalar(AssertSqlSafe(sql)).fetch_all(&mut self.sql).await.unwrap();
        for name in rows.iter().flat_map(|row| row.as_object().unwrap().keys()) {
            assert!(RESULT_COLUMNS.contains(&format!("`{name}`")), "{name} is not a result column");
        }
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string().replace("null", "-"), str::to_owned);
        rows.iter().map(|row| columns.split(' ').map(|name| text(&row[name])).collect::<Vec<_>>().join(" ")).collect()
    }
}

fn attach(folder: &std::path::Path, arguments: &[&str]) -> Attached {
    let output = sagadesk(folder).arg("attach").args(arguments).output().unwrap();
    let (printed, told) = (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap());
    println!("{printed}\n{told}");
    Attached { has_succeeded: output.status.success(), config: toml::from_str(&printed).unwrap(), printed, told }
}

impl Attached {
    fn queries(&self) -> &Value {
        assert!(self.has_succeeded);
        &self.config["sources"]["shop"]["queries"]
    }

    fn assert_told(&self, words: &str) {
        assert!(self.told.contains(words), "not told: {words}");
    }
}

fn names(table: &Value) -> String {
    table.as_object().unwrap().keys().cloned().collect::<Vec<_>>().join(" ")
}

#[tokio::test(flavor = "multi_thread")]
async fn all_six_kinds_are_found_and_give_the_same_order_id() {
    let mut shop = Shop::with(SNAKE_CASE).await;
    let attached = shop.attach();
    let queries = attached.queries();
    assert_eq!(names(queries), "dead_letters inbox orders outbox payments refunds sagas");
    assert_eq!(
        shop.rows(&queries["orders"], "order_id amount currency email name items").await[2],
        r#"SO-1003 1850 EUR first@example.com First Customer [{"quantity":1,"sku":"MUG"}]"#
    );
    assert!(shop.rows(&queries["sagas"], "order_id state step").await.contains(&"SO-1003 failed ship".to_owned()));
    assert_eq!(queries["sagas"]["states"]["awaiting_payment"], "waiting");
    assert_eq!(shop.rows(&queries["outbox"], "state is_open").await, ["delivered false", "pending true"]);
    assert_eq!(queries["outbox"]["order_id"], "/data/purchase");
    assert_eq!(shop.rows(&queries["inbox"], "scope destination").await, ["mailer mailer"]);
    assert_eq!(shop.rows(&queries["dead_letters"], "type attempts").await, ["ShipOrder 5"]);
    assert_eq!(shop.rows(&queries["payments"], "order_id amount reference").await[0], "SO-1001 4599 pi_1001");
    assert_eq!(
        shop.rows(&queries["refunds"], "type order_id charge amount currency reference").await,
        ["refund SO-1004 14 6000 EUR re_1004"]
    );
    attached.assert_told("/data/purchase: 2 of 2 sampled rows had one");
    attached.assert_told("awaiting_payment as waiting");
    assert_eq!(names(&attached.config["sources"]["shop"]), "queries url");
    assert!(!attached.told.contains("create index"));

    shop.run("truncate dead_letters").await;
    assert_eq!(shop.attach().queries()["dead_letters"]["order_id"], "/data/purchase");
}

#[tokio::test(flavor = "multi_thread")]
async fn quoted_names_numbered_states_and_decimal_money_are_understood() {
    let mut shop = Shop::with(include_str!("layouts/pascal_case.sql")).await;
    let attached = shop.attach();
    let queries = attached.queries();
    assert_eq!(names(queries), "inbox orders outbox payments sagas");
    assert_eq!(shop.rows(&queries["orders"], "decimal_amount currency name").await[0], "19.9 USD First Customer");
    assert_eq!(shop.rows(&queries["sagas"], "order_id state").await[1], "aaaaaaaa-0000-4000-8000-000000000002 10");
    assert_eq!(queries["sagas"]["states"], json!({"10": "waiting", "20": "completed", "30": "needs_attention"}));
    assert_eq!(queries["inbox"]["states"], json!({"0": "pending", "1": "delivered", "2": "dead"}));
    assert_eq!(
        shop.rows(&queries["payments"], "type decimal_amount currency").await,
        ["charge 19.9 USD", "charge 75.25 USD", "refund 25.25 USD"]
    );
    assert_eq!(attached.config["sources"]["shop"]["time_zone"], "UTC");
    attached.assert_told("is Authorization are left out");
}

#[tokio::test(flavor = "multi_thread")]
async fn awkward_names_stay_text_and_unclear_money_is_left_out() {
    let mut shop = Shop::with(include_str!("layouts/awkward.sql")).await;
    let attached = shop.attach();
    let queries = attached.queries();
    assert_eq!(names(&attached.config["sources"]), "shop");
    assert_eq!(names(queries), "dead_letters orders outbox sagas");
    assert_eq!(shop.rows(&queries["orders"], "id customer_id amount decimal_amount").await[0], "501 7 - -");
    assert_eq!(shop.rows(&queries["sagas"], "scope id order_id state").await[0], "eu 1 501 DONE");
    assert_eq!(queries["sagas"]["states"]["it's \"odd\"\n[sources.x]"], "running");
    assert_eq!(queries["sagas"]["states"]["ROLLING_BACK"], "compensating");
    assert_eq!(
        shop.rows(&queries["outbox"], "id order_id state").await,
        ["1 501 delivered", "2 502 pending", "3 - delivered"]
    );
    assert_eq!(shop.rows(&queries["dead_letters"], "error").await, ["timeout"]);
    assert!(attached.printed.contains("# [sources.shop.queries.payments]"));
    attached.assert_told("pay_amount may be minor units");
}

#[tokio::test(flavor = "multi_thread")]
async fn frameworks_with_no_preset_are_guessed() {
    let mut shop = Shop::with(include_str!("layouts/without_presets.sql")).await;
    let attached = shop.attach();
    let queries = attached.queries();
    assert_eq!(
        names(queries),
        "consumedmessage dead_letters inbox messenger_messages outbox outboxevent river_job sagas sagastate \
         sales_shipping_policy"
    );
    assert_eq!(shop.rows(&queries["sagas"], "state is_open").await, ["compensated false"]);
    assert_eq!(shop.rows(&queries["outbox"], "message_id type state").await, ["0001-ab Reserve delivered"]);
    assert_eq!(shop.rows(&queries["outboxevent"], "state").await, ["delivered"]);
    assert_eq!(shop.rows(&queries["sagastate"], "state step").await, ["ABORTING payment"]);
    assert_eq!(queries["river_job"]["states"]["discarded"], "dead");
    assert_eq!(shop.rows(&queries["sales_shipping_policy"], "order_id").await, ["N-1"]);
    assert_eq!(shop.rows(&queries["dead_letters"], "message_id error").await, ["n-7 boom"]);
    assert_eq!(shop.rows(&queries["messenger_messages"], "state").await, ["dead"]);
    assert!(!attached.told.contains("No order id"));
}

#[tokio::test(flavor = "multi_thread")]
async fn each_framework_with_a_preset_becomes_a_source() {
    let mut shop = Shop::with(include_str!("layouts/with_presets.sql")).await;
    let attached = shop.attach();
    let sources = attached.config["sources"].as_object().unwrap();
    let source = |preset: &str| sources.values().find(|source| source["preset"] == preset).unwrap();
    assert_eq!(sources.len(), 4);
    assert_eq!(source("cap")["tables"], json!({"published": "bus.published", "received": "bus.received"}));
    assert_eq!(source("cap")["time_zone"], "Asia/Tokyo");
    assert_eq!(source("dbos-2")["queries"]["workflows"], json!({"order_id": "/args/0"}));
    assert_eq!(source("wolverine")["without"], json!(["dead_letters", "inbox"]));
    assert_eq!(source("wolverine")["queries"]["sagas"]["when_gone"], "completed");
    let masstransit = source("masstransit");
    assert_eq!(
        (&masstransit["without"], names(&masstransit["queries"])),
        (&json!(["transport"]), "inbox outbox sagas".into())
    );
    assert_eq!(shop.rows(&masstransit["queries"]["outbox"], "type").await, ["Shop:Charge"]);
    assert_eq!(masstransit["queries"]["sagas"]["states"], json!({"AwaitingPayment": "waiting", "Final": "completed"}));
    assert!(["workflow_events", "control_messages", "last_year"].iter().all(|table| !attached.printed.contains(table)));

    shop.run("update dbos.workflow_status set workflow_uuid = 'M-1', inputs = null").await;
    let workflows = &shop.attach().config["sources"]["shop"]["queries"]["workflows"];
    assert_eq!(shop.rows(workflows, "order_id state").await, ["M-1 ERROR"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_advised_grants_and_indexes_can_be_pasted_and_are_then_not_advised_again() {
    let mut shop = Shop::with(SNAKE_CASE).await;
    shop.run(
        "create role reader login password 'p@ss w0rd'; grant select on orders, outbox_events to reader;
         insert into outbox_events (event_type, payload, sent_at)
         select 'Old', '{}', now() from generate_series(1, 30000);
         analyze",
    )
    .await;
    shop.sign_in_as("reader", "p%40ss%20w0rd");
    let first = shop.attach();
    assert_eq!(names(first.queries()), "orders outbox");
    assert!(first.printed.contains("# [sources.shop.queries.sagas]"));
    assert!(first.printed.contains("reader:${SHOP_DATABASE_PASSWORD}@"));
    assert!(!first.printed.contains("w0rd") && !first.told.contains("w0rd"));
    first.assert_told("Set SHOP_DATABASE_PASSWORD");
    first.assert_told("create index concurrently on public.outbox_events (id) where sent_at is null;");

    for statement in first.told.lines().filter(|line| line.starts_with("  grant ") || line.starts_with("  create ")) {
        shop.run(statement).await;
    }
    let second = shop.attach();
    assert_eq!(names(second.queries()), "dead_letters inbox orders outbox payments refunds sagas");
    assert!(!second.told.contains("grant ") && !second.told.contains("create index"));
}

#[tokio::test(flavor = "multi_thread")]
async fn failures_say_what_to_check_and_never_show_the_password() {
    let mut shop = Shop::with("create table users (id int primary key)").await;
    let folder = shop.world.folder.path().to_owned();
    let nothing = shop.attach();
    shop.sign_in_as("nobody", "w0rd");
    let no_server = format!("postgres://app:w0rd@localhost/shop?host={}", folder.display());
    let failures = [
        (nothing, "looks like orders"),
        (shop.attach(), "password authentication failed"),
        (attach(&folder, &[&no_server]), "cannot reach Postgres"),
        (attach(&folder, &["app:w0rd@db/shop"]), "not a Postgres URL"),
        (attach(&folder, &[&no_server, "--name", "My Shop"]), "lower-case letters"),
        (attach(&folder, &["--preset", "pgboss"]), "There are pg-boss"),
    ];
    for (failure, words) in failures {
        failure.assert_told(words);
        assert!(!failure.has_succeeded && failure.printed.is_empty() && !failure.told.contains("w0rd"));
    }
}

#[test]
fn a_preset_is_printed_as_config_to_edit() {
    let printed = attach(tempfile::tempdir().unwrap().path(), &["--preset", "pg-boss", "--name", "shop"]);
    assert!(printed.queries()["jobs"]["sql"].as_str().unwrap().contains("from pgboss.job"));
    assert_eq!(printed.config["sources"]["shop"]["url"], "${SHOP_DATABASE_URL}");
}
