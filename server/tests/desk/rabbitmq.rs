//! Sending to a real RabbitMQ, and listening to it.

use crate::harness::*;
use rustix::process::Signal;
use std::process::Command;

const REPORTED: &str = "select count(*) from sagadesk.timeline where event ->> 'kind' = 'reported'";
const IN_THE_OUTBOX: &str = "select count(*) from sagadesk.outbox";

#[tokio::test(flavor = "multi_thread")]
async fn a_step_goes_to_a_queue_and_its_reply_comes_back_on_another() {
    let broker = RabbitMq::new().await;
    let _stock = broker.run("examples/rabbitmq_service.py");
    let reserve = step("reserve", "")
        .replace("SERVICE/undo-reserve", "SERVICE/reserve")
        .replace("SERVICE/reserve", "broker://main/queue/stock");
    let (world, desk) = World::with_steps(&[broker.config(""), reserve, charge("", &[])]).await;
    world.service.on_order("/charge", "B", [Answer::refused()]);
    world.service.on_order("/charge", "C", [Answer::status(202)]);
    for (order, state) in [("A", "completed"), ("B", "compensated"), ("C", "waiting"), ("D", "compensated")] {
        let saga = desk.start(order).await;
        if order == "C" {
            world.service.call("/charge", 3).await;
        }
        desk.until(&saga, state).await;
    }
    assert_eq!(
        world.service.call("/charge", 3).await.json["results"]["reserve"],
        json!({"reservations": 2}),
        "B's was released"
    );
    assert_eq!(world.service.count("/charge"), 3, "D found no stock");

    // The broker's word does not count for a payment that goes another way.
    let (charge, done) = (world.service.call("/charge", 3).await.key, r#"{"outcome": "done"}"#);
    let reserved = desk.list("/orders/A/timeline").await[1]["message_id"].clone();
    for (headers, body) in
        [(json!({"correlation_id": charge}), done), (json!({}), done), (json!({"correlation_id": reserved}), "yes")]
    {
        broker.publish("", "sagadesk.replies", headers, body).await;
    }
    let kept =
        eventually("all are kept", async || Some(desk.list("/dead-letters").await).filter(|all| all.len() == 3)).await;
    let mut causes = Vec::from_iter(kept.iter().map(|letter| letter["cause"].as_str().unwrap()));
    causes.sort_unstable();
    assert_eq!(causes, ["it answers no step", "it answers no step", "it cannot be read as a reply"]);
    assert_eq!(desk.get("/orders/C").await["state"], "waiting");
}

#[tokio::test(flavor = "multi_thread")]
async fn what_reaches_no_queue_is_not_sent_and_arrives_once_a_queue_is_bound() {
    let broker = RabbitMq::new().await;
    let (mut team, desk) =
        Team::relaying("broker://main/exchange/orders", &format!("attempts = 1\n{}", broker.config(""))).await;
    team.relay("'Early'", 1000..1001, 2000).await;
    let early = desk.dead_letter_of("A-1000").await;
    assert_eq!(desk.get(&early).await["cause"], "no exchange 'orders'");

    // Returns and confirms cross, and each return must still be put down to its own message.
    broker.exchange("orders").await;
    broker.queue("mail", json!({})).await;
    broker.bind("mail", "orders", "Routed").await;
    team.relay("case when n % 3 = 0 then 'Lost' else 'Routed' end", 0..300, 300).await;
    team.world.until_rows("select count(*) from sagadesk.dead_letters where cause like 'unroutable: %'", 100).await;
    team.world.until_rows(IN_THE_OUTBOX, 0).await;
    let lost =
        "select count(*) from sagadesk.dead_letters join sagadesk.messages on id = message_id where type = 'Lost'";
    assert_eq!(team.world.count(lost).await, 100);
    assert!(
        desk.timeline("A-0").await.contains(&"Lost was not delivered: unroutable: no queue is bound for it".to_owned())
    );

    broker.bind("mail", "orders", "Lost").await;
    desk.act(&format!("{early}/archive")).await.ok();
    desk.until_state(&desk.bulk(json!({"action": "retry", "filter": {}})).await, "done").await;
    let arrived = broker.drain("mail").await;
    assert_eq!(arrived.len(), 300);
    assert_all_in_turn(arrived.iter().map(|own| &own.data), 300, 300);
    let (sent, id) = (&arrived[0].properties, arrived[0].properties.message_id().as_ref().unwrap());
    assert_eq!((*sent.delivery_mode(), sent.headers().as_ref().unwrap().contains_key("traceparent")), (Some(2), true));
    assert_eq!(desk.get(&format!("/messages/{id}")).await["status"], "Delivered");
}

#[tokio::test(flavor = "multi_thread")]
async fn nothing_is_lost_when_the_broker_crashes_and_nothing_else_waits_for_it() {
    let mut broker = RabbitMq::new().await;
    broker.exchange("orders").await;
    broker.queue("mail", json!({})).await;
    broker.bind("mail", "orders", "#").await;
    let config = [
        ALERT_SOON,
        "[alerts.rules.destination_down]\nafter = \"1ms\"\n",
        &broker.config("listen = \"orders\""),
        &step("first", ""),
    ]
    .concat();
    let (mut team, desk) = Team::relaying("broker://main/exchange/orders", &format!("attempts = 2\n{config}")).await;
    broker.until_read("sagadesk.events").await;
    team.relay("'Step'", 0..1200, 100).await;
    eventually("some are through", async || broker.load("mail").await.filter(|(waiting, _)| *waiting > 100)).await;
    broker.crash();
    team.relay("'Step'", 1200..1300, 100).await;

    let is_about_it =
        |alert: &Value| alert["headline"].as_str().unwrap().starts_with("The broker main has not answered");
    let is_told = |alerts: &Vec<Value>| matches!(&alerts[..], [only] if is_about_it(only));
    eventually("one alert tells of it", async || Some(desk.list("/alerts").await).filter(is_told)).await;
    assert_eq!(desk.get("/overview").await["summary"], "Orders are waiting for the broker main, which is down.");
    desk.until(&desk.start("B").await, "completed").await;
    broker.start().await;
    team.world.until_rows(IN_THE_OUTBOX, 0).await;
    team.world.until_rows(REPORTED, 1300).await;
    assert_all_in_turn(broker.drain("mail").await.iter().map(|own| &own.data), 1300, 100);
    assert_eq!(desk.list("/dead-letters").await, [] as [Value; 0]);
    desk.until_orders("/alerts", &[]).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn events_in_any_form_reach_their_flow_and_one_that_cannot_be_read_is_kept() {
    let broker = RabbitMq::new().await;
    broker.exchange("shop").await;
    let (world, desk) =
        World::with_steps(&[broker.config("listen = \"shop\"\nignore = \"Heartbeat\""), FLOW.to_owned()]).await;
    broker.until_read("sagadesk.events").await;
    let binary = json!({
        "cloudEvents_specversion": "1.0", "cloudEvents_id": "1", "cloudEvents_source": "stock",
        "cloudEvents_type": "StockReserved", "cloudEvents_subject": "A",
    });
    let paid = json!({"orderId": "A", "amount": 5000, "currency": "EUR"});
    let masstransit =
        json!({"messageId": "m-2", "messageType": ["urn:message:Shop.Contracts:PaymentCaptured"], "message": paid});
    let messages = [
        ("junk", json!({"type": "a\0b"}), b"\xff\0".to_vec()),
        ("any", json!({}), event("A", "OrderPlaced").to_string().into()),
        ("Heartbeat", json!({}), vec![]),
        ("any", binary, vec![]),
        ("any", json!({}), masstransit.to_string().into()),
        ("GiftWrapped", json!({}), br#"{"basket": "A"}"#.to_vec()),
        ("OrderShipped", json!({}), br#"{"order": {"id": "A"}}"#.to_vec()),
    ];
    for (key, headers, body) in messages.iter().chain(&messages) {
        broker.publish("shop", key, headers.clone(), body).await;
    }
    desk.until_orders("/orders?state=completed", &["A"]).await;
    broker.until_read("sagadesk.events").await;
    world
        .until_rows("select sum(attempts) from sagadesk.dead_letters having count(*) = 2 union all select 0 limit 1", 4)
        .await;
    assert_eq!((desk.money("A").await[1].clone(), world.count(REPORTED).await), (json!(5000), 4));
    let kept = desk.list("/dead-letters").await;
    let wrapped = kept.iter().find(|letter| letter["message_type"] == "GiftWrapped").unwrap();
    assert_eq!(wrapped["cause"], "it names no order");

    drop(desk);
    let desk = world.serve(&broker.config("listen = \"shop\"\norder_id = \"/basket\""));
    desk.act(&format!("/dead-letters/{}/retry", wrapped["id"].as_str().unwrap())).await.ok();
    desk.until_entry("A", "GiftWrapped").await;
    desk.until_state(&format!("/dead-letters/{}", wrapped["id"].as_str().unwrap()), "settled").await;
    desk.act("/orders/A/erase").await.ok();
    assert_eq!(
        world.count("select count(*) from sagadesk.messages where type = 'GiftWrapped' and body is not null").await,
        0
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn an_event_is_acknowledged_only_after_its_commit() {
    let broker = RabbitMq::new().await;
    broker.exchange("shop").await;
    let (world, mut desk) = World::with_steps(&[broker.config("listen = \"shop\"")]).await;
    broker.until_read("sagadesk.events").await;
    let mut blocker = world.sql().await;
    sqlx::raw_sql("begin; lock sagadesk.timeline").execute(&mut blocker).await.unwrap();
    for order in 0..20 {
        broker.publish("shop", "OrderPlaced", json!({"order_id": order}), format!("[{order}]")).await;
    }
    broker.until_read("sagadesk.events").await;
    desk.signal(Signal::KILL);
    desk.exit_status().await;
    eventually("all are back", async || broker.load("sagadesk.events").await.filter(|load| *load == (20, 0))).await;
    drop(blocker);
    let desk = world.serve(&broker.config("listen = \"shop\""));
    world.until_rows(REPORTED, 20).await;

    let reading = format!("/destinations/{}", desk.only("/destinations").await);
    desk.act(&format!("{reading}/pause")).await.ok();
    eventually("it has stopped reading", async || broker.load("sagadesk.events").await.filter(|load| *load == (0, 0)))
        .await;
    broker.publish("shop", "OrderPlaced", json!({"order_id": "late"}), "").await;
    desk.act(&format!("{reading}/resume")).await.ok();
    world.until_rows(REPORTED, 21).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn check_tries_tls_and_each_way_to_sign_in_and_names_what_is_missing() {
    let (mut broker, world) = (RabbitMq::stopped(), World::new().await);
    let (folder, port) = (broker.folder.path().display().to_string(), broker.ports[3]);
    for (name, signing) in [
        ("ca", ""),
        ("guest", "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1"),
    ] {
        let request =
            format!("req -x509 -newkey rsa:2048 -nodes -subj /CN={name} -keyout {name}.key -out {name}.pem {signing}");
        assert!(
            Command::new("openssl")
                .args(request.split_whitespace())
                .current_dir(&folder)
                .output()
                .unwrap()
                .status
                .success()
        );
    }
    let settings = format!(
        "listeners.ssl.1 = 127.0.0.1:{port}\nssl_options.cacertfile = {folder}/ca.pem\nssl_options.certfile = {folder}/guest.pem
         ssl_options.keyfile = {folder}/guest.key\nssl_options.verify = verify_peer\nssl_options.fail_if_no_peer_cert = false
         ssl_cert_login_from = common_name\nauth_mechanisms.1 = PLAIN\nauth_mechanisms.2 = EXTERNAL\n"
    );
    std::fs::write(format!("{folder}/more.conf"), settings).unwrap();
    std::fs::write(format!("{folder}/plugins"), "[rabbitmq_auth_mechanism_ssl].").unwrap();
    assert!(world.check(&broker.config("")).1.contains("brokers.main: could not connect: Connection refused"));
    broker.start().await;
    eventually("it listens for TLS too", async || std::net::TcpStream::connect(("127.0.0.1", port)).ok()).await;

    let (ca, own) = (
        format!("ca_file = \"{folder}/ca.pem\"\n"),
        format!("cert_file = \"{folder}/guest.pem\"\nkey_file = \"{folder}/guest.key\""),
    );
    let missing = "listen = \"shop\"\ndead_letters = \"dead\"\n[destinations.out]\nurl = \"broker://main/queue/out\"";
    let cases = [
        ("guest:guest@", "", ca.clone(), true, "Broker main (rabbitmq) answers"),
        ("", "?auth_mechanism=external", ca.clone() + &own, true, "answers"),
        ("", "?auth_mechanism=external", ca.clone(), false, "Login was refused"),
        ("guest:guest@", "", String::new(), false, "issuer is not trusted; give it as `ca_file`"),
        ("guest:hunter2@", "", ca.clone(), false, "Login was refused"),
        ("guest:guest@", "/other", ca.clone(), false, "vhost other not found"),
        (
            "guest:guest@",
            "",
            ca.clone() + missing,
            false,
            "no exchange 'shop'\nbrokers.main: no queue 'dead'\nbrokers.main: no queue 'out'",
        ),
    ];
    for (user, rest, keys, is_fine, words) in cases {
        let (passes, printed) = world.check(&format!(
            "[brokers.main]\nkind = \"rabbitmq\"\nurl = \"amqps://{user}127.0.0.1:{port}{rest}\"\n{keys}"
        ));
        assert!(passes == is_fine && printed.contains(words) && !printed.contains("hunter2"), "{words}: {printed}");
    }
    assert_eq!(broker.load("sagadesk.events").await, None, "checking makes nothing");
}
