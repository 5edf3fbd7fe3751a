//! Groups of dead letters, and destinations.

use crate::harness::*;

pub async fn destination(desk: &Client, ending: &str) -> Value {
    desk.list("/destinations").await.into_iter().find(|own| own["address"].as_str().unwrap().ends_with(ending)).unwrap()
}

#[tokio::test(flavor = "multi_thread")]
async fn dead_letters_group_by_their_error_without_its_particulars_and_keep_their_notes() {
    let (world, desk) = World::with_steps(&[step("ship", "")]).await;
    for order in 0..7 {
        let error = if order < 5 {
            format!("no slot for parcel P-{order} of 'buyer {order}'")
        } else {
            "label printer jammed".to_owned()
        };
        world.service.on_order(
            "/ship",
            &format!("A-{order}"),
            [Answer::status(400).saying(json!({"error": error}).to_string())],
        );
    }
    desk.start_many(0..7).await;
    desk.until_count("needs_attention", 7).await;
    let groups = desk.list("/dead-letter-groups").await;
    let sizes = Vec::from_iter(
        groups.iter().map(|group| json!([group["error"], group["dead_letters"], group["worth"][0]["amount"]])),
    );
    assert_eq!(sizes, [json!(["no slot for parcel … of …", 5, 25_000]), json!(["label printer jammed", 2, 10_000])]);
    assert_eq!(groups[0]["trend"].as_array().unwrap().iter().map(|bar| bar.as_i64().unwrap()).sum::<i64>(), 5);

    let id = groups[1]["id"].as_str().unwrap();
    let path = format!("/dead-letter-groups/{id}");
    desk.post(&format!("{path}/claim"), json!({})).await.ok();
    desk.post(&format!("{path}/notes"), json!({"text": "Turn it off and on."})).await.ok();
    desk.bulk(json!({"action": "archive", "filter": {"group": id}})).await;
    desk.until_at(&path, "/code", "not_found").await;
    assert_eq!(desk.list("/dead-letters").await.len(), 5);
    world.service.on("/ship", [Answer::status(400).saying("label printer jammed")]);
    desk.start("later").await;
    desk.until_at(&path, "/history/1/detail", "Turn it off and on.").await;
    assert_eq!(desk.get(&path).await["owner"], "tests (token)");
}

#[tokio::test(flavor = "multi_thread")]
async fn dead_letters_are_filtered_by_route_or_service_whether_open_or_archived() {
    let (world, desk) = World::with_steps(&[step("pack", ""), step("ship", "")]).await;
    for (path, order, status) in [("/pack", "A-0", 404), ("/ship", "A-1", 404), ("/ship", "A-2", 400)] {
        world.service.on_order(path, order, [Answer::status(status)]);
    }
    desk.start_many(0..3).await;
    desk.until_count("needs_attention", 3).await;
    let orders = async |query: String| {
        let letters = desk.list(&format!("/dead-letters?{query}")).await;
        let mut orders = Vec::from_iter(letters.iter().map(|letter| letter["order_id"].as_str().unwrap()));
        orders.sort();
        orders.join(" ")
    };
    let shipping = desk.list("/dead-letters?order_id=A-1").await.remove(0);
    let [route, service] = ["route", "service"].map(|name| shipping[name].as_str().unwrap());
    assert_eq!(orders(format!("route={route}")).await, "A-1 A-2");
    assert!(orders(format!("service={service}")).await.ends_with("A-1 A-2"));
    assert_eq!(orders(format!("route={route}&service=none")).await, "");

    for order in ["A-0", "A-1"] {
        let letter = desk.only(&format!("/dead-letters?order_id={order}")).await;
        desk.act(&format!("/dead-letters/{letter}/archive")).await.ok();
    }
    assert_eq!(orders(format!("route={route}")).await, "A-2");
    assert_eq!(orders(format!("route={route}&state=archived")).await, "A-1");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_paused_destination_gets_no_call_even_after_a_restart_and_loses_nothing() {
    let config = [step("a", ""), step("b", "")].concat();
    let (world, desk) = World::with_steps(std::slice::from_ref(&config)).await;
    world.service.on_order("/a", "A-0", [Answer::status(400)]);
    let path = format!("/destinations/{}", destination(&desk, "/b").await["id"].as_str().unwrap());
    desk.act(&format!("{path}/pause")).await.ok();
    desk.start_many(0..10).await;
    desk.until_at(&path, "/backlog", 9).await;
    let first = format!("/destinations/{}", destination(&desk, "/a").await["id"].as_str().unwrap());
    desk.until_at(&first, "/traffic/calls", 10).await;
    assert_eq!(desk.get(&first).await["traffic"]["failures"], 1);
    drop(desk);

    let desk = world.serve(&config);
    desk.start_many(10..20).await;
    desk.until_at(&path, "/backlog", 19).await;
    assert!(desk.list("/outbox").await[0]["outlook"].as_str().unwrap().ends_with("which tests (token) has paused."));
    assert_eq!(world.service.count("/b"), 0);
    desk.act(&format!("{path}/resume")).await.ok();
    desk.until_count("completed", 19).await;
    assert_eq!(world.service.count("/b"), 19);
}

#[tokio::test(flavor = "multi_thread")]
async fn in_a_crowd_a_sum_is_given_at_once_and_catches_up_and_shows_the_readers_own_action() {
    let (world, desk) = World::with_steps(&[step("ship", "")]).await;
    world.service.on("/ship", [Answer::status(400)]);
    desk.until(&desk.start("A-1").await, "needs_attention").await;
    let crowd = "with copies as (insert into sagadesk.messages (id, type, route, service, created_at, traceparent)
                     select gen_random_uuid(), type, route, service, created_at, ''
                     from sagadesk.messages, generate_series(1, 30000)
                     returning id)
        insert into sagadesk.dead_letters (message_id, state, cause, group_id, attempts, died_at, seen_at)
        select id, state, cause, group_id, attempts, died_at, seen_at from sagadesk.dead_letters, copies";
    world.run_sql(crowd).await;
    let group = format!("/dead-letter-groups/{}", desk.only("/dead-letter-groups").await);
    assert_eq!(desk.get(&group).await["dead_letters"], 30_001);
    desk.post(&format!("{group}/claim"), json!({})).await.ok();
    assert!(desk.get(&group).await["owner"].is_string());

    let mut blocker = world.sql().await;
    let hold = "update sagadesk.dead_letters set state = 'archived' where order_id = 'A-1'; commit;
                begin; lock sagadesk.group_owners";
    sqlx::raw_sql(hold).execute(&mut blocker).await.unwrap();
    assert_eq!(desk.get(&group).await["dead_letters"], 30_001);
    drop(blocker);
    desk.until_at(&group, "/dead_letters", 30_000).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn sagas_are_listed_and_counted_at_their_step_before_and_after_they_are_filed_and_when_they_move_on() {
    let (world, desk) = World::with_steps(&[step("pack", ""), step("ship", "")]).await;
    ["/pack", "/ship"].into_iter().for_each(|path| world.service.on(path, [Answer::status(202)]));
    let stands = async || {
        let steps = desk.list("/saga-types").await[0]["steps"].clone();
        let listed = [desk.list("/sagas?step=pack").await.len(), desk.list("/sagas?step=ship").await.len()];
        json!([listed, [steps[0]["action"]["under_way"], steps[1]["action"]["under_way"]]])
    };
    let until_they_stand = async |at: [usize; 2]| {
        eventually("they stand so", async || (stands().await == json!([at, at])).then_some(())).await;
    };
    let filed = "select count(*) from sagadesk.sagas where filed_under <> ''";
    desk.start("early").await;
    world.until_rows(filed, 1).await;
    desk.start("late").await;
    until_they_stand([2, 0]).await;
    world.until_rows(filed, 2).await;
    desk.reply(&world.service.call("/pack", 1).await.key, "done").await.ok();
    until_they_stand([1, 1]).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn an_order_with_several_stuck_sagas_counts_once_in_one_currency() {
    let (world, desk) = World::with_steps(&[step("ship", "stuck_after = \"1ms\"")]).await;
    world.service.on("/ship", [Answer::status(202)]);
    let totals = [("A", Some((5000, "JPY"))), ("A", Some((1000, "USD"))), ("B", Some((700, "EUR"))), ("B", None)];
    for (key, (order, total)) in totals.into_iter().chain([("B", None)]).enumerate() {
        let (amount, currency) = total.unzip();
        let start = json!({"saga": "checkout", "order_id": order, "amount": amount, "currency": currency});
        Reply::to(track::start_request(&desk).header("idempotency-key", key).json(&start)).await.ok();
    }
    desk.until_count("needs_attention", 5).await;
    let worth = json!([{"amount": 700, "currency": "EUR"}, {"amount": 5000, "currency": "JPY"}]);
    assert_eq!(desk.get("/overview").await["stuck"], json!({"count": 2, "worth": worth}));
    assert_eq!(desk.list("/stuck-steps").await[0]["worth"], worth);
}

#[tokio::test(flavor = "multi_thread")]
async fn counts_that_no_chart_shows_are_dropped() {
    let (world, _desk) = World::with_steps(&[]).await;
    let counts = "insert into sagadesk.saga_tallies select span, now() - ago::interval, 'completed', 0, 1, 0
                  from unnest('{minute,hour,ever}'::text[]) span, unnest('{1h,1d,40d}'::text[]) ago";
    world.run_sql(counts).await;
    world.until_rows("select count(*) from sagadesk.saga_tallies", 1 + 2 + 3).await;
}
