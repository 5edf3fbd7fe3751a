//! Three instances trade with the shop while they, their database and their broker are killed, paused and cut off.

use crate::harness::*;
use futures::StreamExt;
use rustix::process::Signal;
use sagadesk_shop::{Basket, Placed, Shop};
use sqlx::ConnectOptions;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::time::{Duration, Instant};

/// A call's timeout of 2 s, the lease's margin of 5 s, and more.
const PAST_A_LEASE: Duration = Duration::from_secs(9);
const MOST_UNDER_WAY: i64 = 2000;
const PART_REFUNDED: i64 = 700;
const OUTBOX: &str = "preset = \"sagadesk\"\nwrites = true";

struct Field {
    world: World,
    shop: Shop,
    /// The server of the shop's databases.
    team: Team,
    broker: RabbitMq,
    to_postgres: Wire,
    to_desks: Wire,
    config: String,
    addresses: [String; 3],
    instances: Vec<Instance>,
    faults: BTreeMap<&'static str, usize>,
}

impl Field {
    async fn open() -> Self {
        let (mut world, team, broker) =
            (World::new().await, Team::with_tables(sagadesk_sdk::outbox::SCHEMA).await, RabbitMq::new().await);
        let (shop, to_postgres) = (
            Shop::open(team.world.postgres.connect_options()).await.unwrap(),
            Wire::to_postgres(&world.postgres).await,
        );
        world.database_url = to_postgres.url_like(&world.postgres);
        broker.queue("mail", json!({})).await;
        let relay =
            team.source("shop", OUTBOX) + "[destinations.out]\nurl = \"broker://main/queue/mail\"\ntimeout = \"2s\"\n";
        let config = shop.desk_config().replace("\"5s\"", "\"2s\"") + &broker.config("") + &relay;
        let addresses = [(); 3].map(|()| format!("127.0.0.1:{}", free_port()));
        let instances =
            Vec::from_iter(addresses.iter().map(|address| world.serve_with(&config, &["--listen", address])));
        let to_desks = Wire::to(addresses.to_vec()).await;
        shop.connect_to_desk(&format!("http://127.0.0.1:{}", to_desks.port), &instances[0].token);
        Self { world, shop, team, broker, to_postgres, to_desks, config, addresses, instances, faults: BTreeMap::new() }
    }

    async fn strike(&mut self, round: usize) {
        tokio::time::sleep(Duration::from_millis(rand::random_range(100..900))).await;
        let (victim, other) = (round % 3, (round + 1) % 3);
        let further = match round % 20 {
            1 => {
                self.instances[other].signal(Signal::STOP);
                tokio::time::sleep(PAST_A_LEASE).await;
                self.instances[other].signal(Signal::CONT);
                Some("pauses past a lease")
            }
            2 => {
                self.world.postgres.crash().unwrap();
                self.world.postgres.ensure_running().unwrap();
                Some("crashes of Postgres")
            }
            3 | 13 => {
                [&self.to_postgres, &self.to_desks].into_iter().for_each(Wire::cut);
                Some("cuts of every connection")
            }
            4 if round % 40 == 4 => {
                self.broker.crash();
                self.broker.start().await;
                Some("restarts of the broker")
            }
            _ => None,
        };
        self.instances[victim].signal(Signal::KILL);
        self.instances[victim].exit_status().await;
        let log = self.instances[victim].log();
        assert!(
            !log.contains("panicked") && !log.contains("internal error"),
            "{}",
            Vec::from_iter(log.lines().filter(|line| !line.contains("INFO"))).join("\n")
        );
        self.instances[victim] = self.world.serve_with(&self.config, &["--listen", &self.addresses[victim]]);
        further.into_iter().chain(["kill -9s"]).for_each(|fault| *self.faults.entry(fault).or_default() += 1);
    }

    /// Each row is an order's id and two figures.
    async fn rows(&self, database: &str, query: &'static str) -> BTreeSet<(String, i64, i64)> {
        let server = if database == "postgres" { &self.world.postgres } else { &self.team.world.postgres };
        let mut db = server.connect_options().database(database).connect().await.unwrap();
        sqlx::query_as(query).fetch_all(&mut db).await.unwrap().into_iter().collect()
    }

    async fn assert_agrees(&self, what: &str, (database, theirs): (&str, &'static str), ours: &'static str) {
        let (theirs, ours) = (self.rows(database, theirs).await, self.rows("postgres", ours).await);
        let differing = Vec::from_iter(theirs.symmetric_difference(&ours).take(10));
        assert!(differing.is_empty() && !ours.is_empty(), "the {what} differ: {differing:?}");
    }
}

/// Gives those whose start was acknowledged.
async fn trade(shop: Shop, orders: usize) -> Vec<Placed> {
    let baskets = (0..orders).map(|number| match number % 20 {
        0 => Basket::SoldOut,
        1 => Basket::DeclinedCard,
        2 | 3 => Basket::UnservedPostcode,
        _ => Basket::Ordinary,
    });
    let placed = futures::stream::iter(baskets).map(|basket| shop.place(basket)).buffer_unordered(32);
    placed.collect::<Vec<_>>().await.into_iter().flatten().collect()
}

/// Any of its requests may go unanswered, and the refund then stays as it is.
async fn refund(asker: Client, payer: Client, order: String) -> Option<()> {
    let call = async |request: reqwest::RequestBuilder| {
        request.timeout(PAST_A_LEASE).send().await.ok()?.json::<Value>().await.ok()
    };
    let post = |client: &Client, path: &str| client.request(reqwest::Method::POST, &format!("/api/v1/refunds{path}"));
    let asked =
        call(post(&asker, "").json(&json!({"order_id": order, "amount": PART_REFUNDED, "reason": "Late."}))).await?;
    let id = asked["id"].as_str()?;
    let seen = call(payer.request(reqwest::Method::GET, &format!("/api/v1/refunds/{id}"))).await?;
    call(post(&payer, &format!("/{id}/approve")).json(&json!({"version": seen["version"]}))).await.map(drop)
}

#[tokio::test(flavor = "multi_thread")]
async fn under_fire_every_acknowledged_start_ends_and_the_shops_books_agree_to_the_cent() {
    let (rounds, orders_a_round) = (sized(6, 200), sized(150, 500));
    let (mut field, began) = (Field::open().await, Instant::now());
    let balanced = Client::new(&format!("http://127.0.0.1:{}", field.to_desks.port), "");
    let (asker, payer) =
        (field.world.as_person(&balanced, "asker", "support"), field.world.as_person(&balanced, "payer", "approver"));
    let unended = "select count(*) from sagadesk.sagas where state in ('running', 'waiting', 'compensating')";
    let mut acknowledged = Vec::<Placed>::new();
    for round in 0..rounds {
        let trading = tokio::spawn(trade(field.shop.clone(), orders_a_round));
        let earlier = acknowledged.iter().rev().skip(orders_a_round / 2).take(10);
        let refunds =
            Vec::from_iter(earlier.map(|own| tokio::spawn(refund(asker.clone(), payer.clone(), own.order_id.clone()))));
        field.team.relay("'Placed'", round * 50..round * 50 + 50, 25).await;
        field.strike(round).await;
        acknowledged.extend(trading.await.unwrap());
        futures::future::join_all(refunds).await;
        eventually("the shop catches up", async || (field.world.count(unended).await < MOST_UNDER_WAY).then_some(()))
            .await;
    }

    let (desk, mut retried) = (&field.instances[0], 0);
    let is_at_rest = async || {
        // On-call's part: a message whose attempts all fell into outages waits for a person.
        for letter in desk.list("/dead-letters").await {
            retried += usize::from(
                desk.act(&format!("/dead-letters/{}/retry", letter["id"].as_str().unwrap())).await.status == 200,
            );
        }
        let waiting = "select (select count(*) from sagadesk.outbox) + count(*)
                       from sagadesk.sagas where state not in ('completed', 'compensated')";
        (field.world.count(waiting).await == 0 && field.team.count("select count(*) from sagadesk_outbox").await == 0)
            .then_some(())
    };
    eventually("every saga has ended", is_at_rest).await;
    let ended = HashSet::<_>::from_iter(
        field.rows("postgres", "select id::text, 0::bigint, 0::bigint from sagadesk.sagas").await,
    );
    assert!(acknowledged.iter().all(|placed| ended.contains(&(placed.saga_id.clone(), 0, 0))));
    assert!(
        acknowledged.len() > rounds * orders_a_round * 9 / 10,
        "only {} starts were acknowledged",
        acknowledged.len()
    );
    assert_books_agree(&field).await;

    let (mut first_times, mail) = (HashSet::new(), field.broker.drain("mail").await);
    assert_all_in_turn(mail.iter().map(|own| &own.data).filter(|body| first_times.insert(*body)), rounds * 50, 25);
    let refunds = field.world.count("select count(*) from sagadesk.requests where state = 'succeeded'").await;
    println!(
        "{} acknowledged starts, {} sagas, {refunds} approved refunds and {} relayed messages in {:.0?}, \
         with {retried} retried by hand: {:?}",
        acknowledged.len(),
        ended.len(),
        rounds * 50,
        began.elapsed(),
        field.faults,
    );
}

async fn assert_books_agree(field: &Field) {
    // A second charge would be a second row, or a sum that the desk lacks.
    let theirs =
        "select order_id, sum(amount)::bigint, sum(refunded)::bigint from charges where state = 'succeeded' group by 1";
    let recorded = "select order_id, sum(amount) filter (where kind = 'charge')::bigint,
                           coalesce(sum(amount) filter (where kind = 'refund'), 0)::bigint
                    from sagadesk.payments where state = 'succeeded' group by 1";
    field.assert_agrees("payments", ("shop_payments", theirs), recorded).await;
    let kept = "select order_id, sum(amount - refunded)::bigint, count(*) from charges
                where state = 'succeeded' group by 1 having sum(amount - refunded) <> 0";
    let earned = "select order_id, amount - (select coalesce(sum(amount), 0) from sagadesk.requests
                                             where order_id = sagas.order_id and state <> 'requested')::bigint, 1::bigint
                  from sagadesk.sagas where state = 'completed'";
    field.assert_agrees("takings", ("shop_payments", kept), earned).await;
    let effects = [
        ("shop_stock", "select order_id, count(*), 0::bigint from reservations where not released group by 1"),
        ("shop_shipping", "select order_id, count(*), 0::bigint from bookings where not cancelled group by 1"),
        ("shop_orders", "select order_id, count(*), 0::bigint from confirmations group by 1"),
    ];
    for theirs in effects {
        field
            .assert_agrees(
                theirs.0,
                theirs,
                "select order_id, 1::bigint, 0::bigint from sagadesk.sagas where state = 'completed'",
            )
            .await;
    }
}
