use super::{Client, Instance, Team};
use sagadesk_shop::stripe::{API_KEY, Simulator};

const TABLES: &str = "
    create table pay (id serial primary key, ord text, kind text default 'charge', status text default 'paid',
                      cents numeric, ref text, back bigint, key text, made timestamptz default now() - interval '1 h');
    create table sagas (id serial primary key, ord text, status text, moved timestamptz default now());
    create table failed (id serial primary key, ord text)";
pub const PAYMENTS: &str = r#"
    [QUERY.payments]
    sql = """select id, ord as order_id, kind as type, status as state, cents as amount, 'EUR' as currency,
             ref as reference, back as refunded, key as message_id, made as created_at from pay""""#;
pub const SAGAS: &str = r#"
    [QUERY.sagas]
    sql = "select id, ord as order_id, status as state, moved as updated_at from sagas""#;
pub const REFUND: &str = "refund = \"SERVICE/refund\"";

/// A desk on a team's books, with someone to request refunds and someone to approve them.
pub struct Office {
    pub desk: Instance,
    pub support: Client,
    pub approver: Client,
    pub team: Team,
}

impl Office {
    pub async fn open(rows: &str, keys: &[&str], stripe: Option<&Simulator>) -> Self {
        let team = Team::with_tables(&format!("{TABLES}; {rows}")).await;
        let provider = stripe.map(|stripe| {
            format!("[payments.stripe]\nkind = \"stripe\"\napi_key = \"{API_KEY}\"\napi_url = \"{}\"\n", stripe.url())
        });
        let desk = team.world.serve(&(provider.unwrap_or_default() + &team.source("billing", &keys.join("\n"))));
        desk.until_sources_are("live").await;
        let (support, approver) =
            (team.world.as_person(&desk, "asker", "support"), team.world.as_person(&desk, "payer", "approver"));
        Self { desk, support, approver, team }
    }

    pub async fn refund(&self, order: &str, amount: i64) -> String {
        let request = self.support.request_refund(order, amount).await;
        self.approver.approve(&request).await.ok();
        request
    }

    /// Waits for the rows to be mirrored, by way of a later one.
    pub async fn book(&mut self, rows: &str) {
        let marker = format!("marker-{}", self.team.count("select count(*) from pay").await);
        self.team.run(&format!("{rows}; insert into pay (ord, cents) values ('{marker}', 1)")).await;
        self.desk.until_at(&format!("/orders/{marker}"), "/money/captured", 1).await;
    }
}
