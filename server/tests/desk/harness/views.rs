//! The pages that must stay quick as history grows.

use super::World;

const ORDER: &str = "select id from sagadesk.orders";
/// The id of a message sorts beside its saga's.
const WAITING: &str = "select message_id::text from sagadesk.outbox";
const DEAD: &str = "select message_id::text from sagadesk.dead_letters";
const SAGA: &str = "select id::text from sagadesk.sagas";

/// Its name, its path, and a query that draws the values for `{}`.
pub const VIEWS: &[(&str, &str, &str)] = &[
    ("Order", "/orders/{}", ORDER),
    ("Message", "/messages/{}", "select case when order_id <> 'long-0' then id::text end from sagadesk.messages"),
    ("Case", "/cases/{}", "select id::text from sagadesk.cases"),
    ("Request", "/refunds/{}", "select id::text from sagadesk.requests"),
    ("Search by order id", "/search?q={}", ORDER),
    ("Search by email", "/search?q={}", "select email from sagadesk.orders"),
    ("Search by payment reference", "/search?q={}", "select reference from sagadesk.payments"),
    ("Search by the end of an id", "/search?q={}", "select right(id, 2) from sagadesk.orders"),
    (
        "Search by day and total",
        "/search?{}",
        "select 'day=' || placed_at::date || '&total=' || 1 + amount / 100 from sagadesk.orders",
    ),
    ("Overview", "/?period=month", ""),
    ("Orders up to a day", "/orders?to={}", "select placed_at::date::text from sagadesk.orders"),
    ("Completed orders", "/orders?state=completed", ""),
    ("Compensated orders, at any depth", "/orders?state=compensated&after={}", SAGA),
    ("Orders owed money", "/orders?money=owed", ""),
    ("Sagas, at any depth", "/sagas?after={}", SAGA),
    ("Sagas by a name that none has", "/sagas?saga=none{}", SAGA),
    ("Sagas at a step, at any depth", "/sagas?step=ship&after={}", WAITING),
    ("Sagas at a step that none is at", "/sagas?step=none{}", SAGA),
    ("Stuck sagas with no dead letter", "/sagas?state=needs_attention&dead_letters=none&after={}", WAITING),
    ("Stuck sagas at a step, at any depth", "/sagas?state=needs_attention&step=last&after={}", DEAD),
    ("Outbox, at any depth", "/outbox?after={}", WAITING),
    ("Outbox by a state that none has", "/outbox?state=held&after={}", SAGA),
    ("Outbox by a service that has none", "/outbox?service=none{}", SAGA),
    ("Dead letters by route", "/dead-letters?route={}", "select route from sagadesk.messages"),
    ("Dead letters in any state, by a service that has none", "/dead-letters?state=all&service=none{}", SAGA),
    ("Dead letters by cause", "/dead-letters", ""),
    ("Services", "/services", ""),
    ("Cases", "/cases", ""),
    ("Refund queue", "/refunds?state=requested", ""),
    ("Refund register", "/refund-register", ""),
    ("Alerts", "/alerts", ""),
    ("Audit", "/audit", ""),
];

/// Random addresses of one of them.
pub async fn paths(world: &World, (_, path, draw): (&str, &str, &str), count: usize) -> Vec<String> {
    let mut keys = vec![String::new()];
    if let Some((_, table)) = draw.split_once(" from ") {
        // It draws whole blocks, and so many that none is no likely outcome.
        let share =
            format!("(select least(100, 2e4 / greatest(relpages, 1)) from pg_class where oid = '{table}'::regclass)");
        let sample = format!("select * from ({draw} tablesample system ({share})) drawn (key) where key <> 'long-0'");
        let query = sqlx::AssertSqlSafe(format!("{sample} order by random() limit {count}"));
        keys = sqlx::query_scalar(query).fetch_all(&mut world.sql().await).await.unwrap();
    }
    assert!(!keys.is_empty(), "{draw} finds nothing");
    keys.iter().cycle().take(count).map(|key| path.replace("{}", key)).collect()
}

pub fn in_api(path: &str) -> String {
    let renamed = path.replace("/?", "/overview?").replace("/services", "/destinations");
    format!("/api/v1{}", if renamed == "/dead-letters" { "/dead-letter-groups" } else { &renamed })
}
