//! Kafka, on librdkafka's mock cluster, with kcat as the team's services.

use crate::harness::*;
use rdkafka::types::RDKafkaApiKey as Request;
use rdkafka::types::RDKafkaRespErr::*;
use rustix::process::Signal;

const REPORTED: &str = "select count(*) from sagadesk.timeline where event ->> 'kind' = 'reported'";

#[tokio::test(flavor = "multi_thread")]
async fn a_dead_letter_shows_on_its_order_and_a_retry_goes_back_as_it_first_was() {
    let kafka = Kafka::with_topics(&["orders", "orders.DLT", "connect.dead", "warehouse.retry"], 3);
    let spring = [
        "tenant=eu",
        "type=OrderPlaced",
        "kafka_dlt-original-topic=orders",
        "kafka_dlt-original-consumer-group=shipping",
        "kafka_dlt-exception-cause-fqcn=shop.NoLabel",
        "kafka_dlt-exception-message=No label 7",
    ];
    let connect = [
        "__connect.errors.topic=orders",
        "__connect.errors.connector.name=warehouse",
        "__connect.errors.exception.class.name=a.DataException",
    ];
    kafka.produce("orders.DLT", &spring, r#"k-1|{"orderId":  "A-1"}"#);
    let keys =
        "dead_letters = [\"orders.DLT\", \"connect.dead\"]\nretry_to = { \"connect.dead\" = \"warehouse.retry\" }";
    let (_world, desk) = World::with_steps(&[kafka.config(keys)]).await;
    let (letter, orders) = (desk.dead_letter_of("A-1").await, kafka.follow("orders"));
    let seen = desk.get(&letter).await;
    assert_eq!(["service", "cause", "detail"].map(|field| &seen[field]), ["shipping", "NoLabel", "No label 7"]);
    for preview in [format!("retry_dead_letter&target={}", seen["id"].as_str().unwrap()), "bulk_retry".to_owned()] {
        let offer = desk.get(&format!("/preview?action={preview}")).await.to_string();
        assert!(offer.contains("Every consumer group of orders gets it again"), "{offer}");
    }

    desk.act(&format!("{letter}/retry")).await.ok();
    let retried = orders.until_lines(1).await.remove(0);
    assert_eq!(
        json!([retried["key"], retried["headers"], retried["payload"]]),
        json!(["k-1", ["tenant", "eu", "type", "OrderPlaced"], r#"{"orderId":  "A-1"}"#])
    );
    kafka.produce("orders.DLT", &spring, r#"k-1|{"orderId":  "A-1"}"#);
    desk.until_at(&letter, "/attempts", 2).await;
    desk.act(&format!("{letter}/archive")).await.ok();

    // Its key alone says whose it is.
    kafka.produce("connect.dead", &connect, b"A-1|\0\x01avro");
    let letter = desk.dead_letter_of("A-1").await;
    desk.act(&format!("{letter}/retry")).await.ok();
    assert_eq!(kafka.follow("warehouse.retry").until_lines(1).await[0]["payload"], "\0\u{1}avro");
    assert_eq!(orders.lines().len(), 1);
    kafka.produce("connect.dead", &["__connect.errors.topic=warehouse.retry"], b"A-1|\0\x01avro");
    desk.until_at(&letter, "/attempts", 2).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_step_goes_to_a_topic_and_its_reply_comes_back_on_another() {
    let kafka = Kafka::with_topics(&["stock", "sagadesk.replies"], 3);
    let reserve = step("reserve", "")
        .replace("SERVICE/undo-reserve", "SERVICE/reserve")
        .replace("SERVICE/reserve", "broker://main/topic/stock");
    let (world, desk) = World::with_steps(&[kafka.config("listen = \"stock\""), reserve, step("ship", "")]).await;
    world.service.on("/ship", [Answer::refused()]);
    let (saga, stock) = (desk.start("A").await, kafka.follow("stock"));
    desk.until(&saga, "waiting").await;
    for place in 0..2 {
        let asked = stock.until_lines(place + 1).await.remove(place);
        assert_eq!((&asked["key"], Kafka::header(&asked, "traceparent").len()), (&json!("A"), 55));
        assert_eq!(asked["payload"].as_str().unwrap().contains("undoes"), place == 1);
        let answers = format!("correlation_id={}", Kafka::header(&asked, "correlation_id"));
        kafka.produce(
            Kafka::header(&asked, "reply_to"),
            &[&answers],
            r#"|{"outcome": "done", "result": {"shelf": 4}}"#,
        );
    }
    desk.until(&saga, "compensated").await;
    assert_eq!(world.service.call("/ship", 1).await.json["results"]["reserve"]["shelf"], 4);

    // Its own steps are no events, but one that a service has given a step's headers is.
    let copied = format!("correlation_id={}", Kafka::header(&stock.lines()[0], "correlation_id"));
    kafka.produce("stock", &[&copied, "reply_to=sagadesk.replies", "type=StockReserved"], r#"A|{"orderId": "A"}"#);
    desk.until_entry("A", "StockReserved").await;
    assert_eq!(world.count(REPORTED).await, 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_orders_messages_stay_in_turn_through_errors_and_an_outage() {
    let kafka = Kafka::with_topics(&["orders"], 3);
    let (mut team, desk) = Team::relaying("broker://main/topic/orders", &kafka.config("")).await;
    let errors = [
        RD_KAFKA_RESP_ERR_NOT_ENOUGH_REPLICAS,
        RD_KAFKA_RESP_ERR_REQUEST_TIMED_OUT,
        RD_KAFKA_RESP_ERR__TRANSPORT,
        RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION,
        RD_KAFKA_RESP_ERR_NO_ERROR,
        RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED,
    ];
    kafka.cluster.request_errors(Request::Produce, &errors);
    team.relay("'Step'", 0..300, 30).await;
    desk.until_entry("A-0", "Step delivered to out").await;
    kafka.cluster.broker_down(1).unwrap();
    team.relay("'Step'", 300..600, 30).await;
    let is_down = async || {
        desk.list("/destinations")
            .await
            .into_iter()
            .find(|own| own["service"] == "main" && !own["down_since"].is_null())
    };
    assert!(
        eventually("it shows as down", is_down).await["failing"].as_str().unwrap().starts_with("could not connect")
    );
    kafka.cluster.broker_up(1).unwrap();
    team.world.until_rows("select count(*) from sagadesk.outbox", 0).await;

    let (follower, has_all) = (kafka.follow("orders"), |all: &Vec<Value>| {
        std::collections::HashSet::<_>::from_iter(all.iter().map(|own| &own["payload"])).len() == 600
    });
    let arrived = eventually("all have arrived", async || Some(follower.lines()).filter(has_all)).await;
    assert_all_in_turn(arrived.iter().map(|own| own["payload"].as_str().unwrap()), 600, 30);
    let first = arrived.iter().find(|own| own["key"] == "A-0").unwrap();
    assert_eq!(["ce_type", "ce_subject"].map(|name| Kafka::header(first, name)), ["Step", "A-0"]);

    kafka.cluster.request_errors(Request::Produce, &[RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE]);
    team.relay("'Step'", 1000..1001, 2000).await;
    assert_eq!(desk.get(&desk.dead_letter_of("A-1000").await).await["cause"], "message size too large");
}

#[tokio::test(flavor = "multi_thread")]
async fn instances_that_come_and_go_lose_nothing_and_record_nothing_twice() {
    let (kafka, world) = (Kafka::with_topics(&["shop", "dead"], 4), World::new().await);
    let config = kafka.config("listen = \"shop\"\ndead_letters = \"dead\"\nkey_is_order_id = true");
    let produce = |round: usize| {
        let lines = String::from_iter((0..100).map(|order| format!("A-{order}|round {round}\n")));
        ["shop", "dead"].iter().for_each(|topic| kafka.produce(topic, &[], &lines));
    };
    let until_rounds = async |rounds: i64| {
        world.until_rows(REPORTED, 100 * rounds).await;
        world.until_rows("select count(*) from sagadesk.dead_letters", 100 * rounds).await;
    };
    // With no offset ever committed, each new owner of a partition reads all of it again.
    kafka.cluster.request_errors(Request::OffsetCommit, &[RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED; 200]);
    kafka
        .cluster
        .request_errors(Request::Fetch, &[RD_KAFKA_RESP_ERR__TRANSPORT, RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION]);
    let first = world.serve(&config);
    produce(0);
    until_rounds(1).await;
    let second = world.serve(&config);
    produce(1);
    until_rounds(2).await;

    // What the first has fetched and cannot commit must come again.
    let mut blocker = world.sql().await;
    sqlx::raw_sql("begin; lock sagadesk.timeline").execute(&mut blocker).await.unwrap();
    kafka.cluster.clear_request_errors(Request::OffsetCommit);
    produce(2);
    world.until_rows("select least(count(*), 1) from pg_locks where not granted", 1).await;
    first.signal(Signal::KILL);
    drop(blocker);
    produce(3);
    until_rounds(4).await;
    assert_eq!(world.count("select max(attempts)::bigint from sagadesk.dead_letters").await, 1);
    assert_eq!(second.timeline("A-7").await.len(), 8);
}

#[tokio::test(flavor = "multi_thread")]
async fn check_names_a_missing_topic_and_a_cluster_that_does_not_answer() {
    let (kafka, world) = (Kafka::with_topics(&["shop"], 1), World::new().await);
    assert_eq!(
        world.check(&kafka.config("listen = \"shop\"")),
        (true, "check.toml has 0 sagas and 1 broker.\n\nBroker main (kafka) answers\n".to_owned())
    );
    kafka.cluster.topic_error("shop", RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART).unwrap();
    let secure = kafka.config("username = \"desk\"\npassword = \"hunter2\"\nmechanism = \"SCRAM-SHA-512\"");
    let cases = [
        (kafka.config("listen = \"shop\""), "brokers.main: shop: there is no such topic"),
        (secure.clone(), "SASL"),
        (secure.replace("url = \"", "url = \"kafkas://"), "could not connect"),
    ];
    for (config, words) in cases {
        let (passes, printed) = world.check(&config);
        assert!(!passes && printed.contains(words) && !printed.contains("hunter2"), "{words}: {printed}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn sending_does_not_outrun_the_recording_of_what_was_sent() {
    let kafka = Kafka::with_topics(&["orders"], 3);
    let (mut team, desk) =
        Team::relaying("broker://main/topic/orders", &format!("timeout = \"2m\"\n{}", kafka.config(""))).await;
    let out = desk.list("/destinations").await.into_iter().find(|own| own["service"] == "out").unwrap();
    let out = format!("/destinations/{}", out["id"].as_str().unwrap());
    desk.act(&format!("{out}/pause")).await.ok();
    team.relay("'Step'", 0..6000, 6000).await;
    team.world.until_rows("select count(*) from sagadesk.outbox", 6000).await;
    let mut blocker = team.world.sql().await;
    sqlx::raw_sql("begin; lock sagadesk.lines").execute(&mut blocker).await.unwrap();
    team.world.run_sql("delete from sagadesk.pauses").await;
    let follower = kafka.follow("orders");
    follower.until_lines(1024).await;
    // Nothing signals that no more will come.
    tokio::time::sleep(std::time::Duration::from_secs(4)).await;
    assert!(team.world.count("select count(lease) from sagadesk.outbox").await <= 2048);
    drop(blocker);
    team.world.until_rows("select count(*) from sagadesk.outbox", 0).await;
    assert_eq!(follower.until_lines(6000).await.len(), 6000);
}
