//! How a saga runs, as its services see it.

use crate::harness::*;
use base64::prelude::*;
use hmac::{KeyInit, Mac};
use reqwest::Method;

#[tokio::test(flavor = "multi_thread")]
async fn a_service_gets_the_input_byte_for_byte_with_earlier_results_and_signed_headers() {
    let key = [7; 24];
    let service = format!(
        "[services.all]\nurl = \"SERVICE\"\nheaders = {{ Authorization = \"Bearer abc\" }}\nsecret = \"whsec_{}\"\n",
        BASE64_STANDARD.encode(key)
    );
    let (world, desk) = World::with_steps(&[service, step("reserve", ""), step("ship", "")]).await;
    world.service.on("/reserve", [Answer::done(r#"{"shelf": 1.50}"#)]);
    let (input, trace) = (r#"{"z": "\u0000",  "a": [1e400]}"#, "4bf92f3577b34da6a3ce929d0e0e4736");
    let start = desk
        .request(Method::POST, "/api/v1/sagas?wait=30s")
        .header("traceparent", format!("00-{trace}-00f067aa0ba902b7-01"));
    let started =
        Reply::to(start.body(format!(r#"{{"saga": "checkout", "order_id": "A-1", "input": {input}}}"#))).await.ok();
    assert_eq!(started["state"], "completed");

    let call = world.service.call("/ship", 1).await;
    let expected = format!(
        r#"{{"saga_id":{},"order_id":"A-1","step":"ship","input":{input},"results":{{"reserve":{{"shelf": 1.50}}}}}}"#,
        started["id"]
    );
    assert_eq!(call.bytes, expected);
    let header = |name: &str| call.headers[name].to_str().unwrap();
    assert!(header("traceparent").starts_with(&format!("00-{trace}-")));
    assert_eq!((header("authorization"), header("webhook-id")), ("Bearer abc", call.key.as_str()));
    let signed = hmac::Hmac::<sha2::Sha256>::new_from_slice(&key).unwrap().chain_update(format!(
        "{}.{}.{expected}",
        call.key,
        header("webhook-timestamp")
    ));
    assert_eq!(header("webhook-signature"), format!("v1,{}", BASE64_STANDARD.encode(signed.finalize().into_bytes())));
    assert!(!desk.page(&format!("/messages/{}", call.key)).await.text.contains("Bearer abc"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_repeated_start_gives_the_same_saga_and_other_content_is_refused() {
    let (world, desk) = World::with_steps(&[step("reserve", "")]).await;
    let sagas = futures::future::join_all((0..20).map(|_| desk.start("A-1"))).await;
    assert!(sagas.iter().all(|saga| *saga == sagas[0]));
    desk.until(&sagas[0], "completed").await;
    assert_eq!(world.service.calls("/reserve").len(), 1);
    assert_eq!(desk.post("/sagas", json!({"saga": "checkout", "order_id": "A-1"})).await.refusal(), "422 key_reused");

    let keyed = async |key: &str, order: &str, input: &str| {
        let body = format!(r#"{{"saga": "checkout", "order_id": "{order}", "input": {input}}}"#);
        Reply::to(desk.request(Method::POST, "/api/v1/sagas").header("idempotency-key", key).body(body)).await
    };
    let second = keyed("k", "A-1", r#"{"a":1,"b":[2]}"#).await.ok();
    assert_ne!(second["id"], sagas[0]);
    assert_eq!(keyed("\"k\"", "A-1", r#"{ "b": [ 2 ], "a": 1 }"#).await.ok()["id"], second["id"]);
    assert_eq!(keyed("k", "A-1", r#"{"a":1,"b":[3]}"#).await.refusal(), "422 key_reused");
    assert_eq!(keyed("k", "A-2", r#"{"a":1,"b":[2]}"#).await.refusal(), "422 key_reused");
    assert_eq!(desk.list("/orders").await.len(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_refusal_undoes_in_reverse_and_each_undo_names_its_action() {
    let (world, desk) = World::with_steps(&[step("a", ""), step("b", ""), step("c", "")]).await;
    world.service.on("/c", [Answer::refused()]);
    desk.until(&desk.start("A-1").await, "compensated").await;
    assert_eq!(world.service.paths(), ["/a", "/b", "/c", "/undo-b", "/undo-a"]);
    assert_eq!(world.service.calls("/undo-a")[0].json["undoes"], world.service.calls("/a")[0].key);
    let refusal = desk.get(&format!("/messages/{}", world.service.calls("/c")[0].key)).await;
    assert_eq!(
        (&refusal["cause"]["message_type"], &refusal["caused"][0]["message_type"]),
        (&json!("b"), &json!("undo b"))
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_bad_deploys_answer_is_a_dead_letter_at_once_and_cancels_nothing() {
    let (world, desk) = World::with_steps(&[step("a", ""), step("b", "")]).await;
    let moved = Answer::status(307).header("location", "/elsewhere");
    for (order, answer) in [("A", Answer::status(404)), ("B", Answer::status(422).saying("{}")), ("C", moved)] {
        world.service.on_order("/b", order, [answer, Answer::status(200)]);
        let saga = desk.start(order).await;
        desk.until(&saga, "needs_attention").await;
        let letter = desk.only("/dead-letters").await;
        desk.act(&format!("/dead-letters/{letter}/retry")).await.ok();
        desk.until(&saga, "completed").await;
        assert_eq!(world.service.calls("/b").iter().filter(|call| call.key == letter).count(), 2);
    }
    assert_eq!(world.service.paths(), ["/a", "/b", "/b"].repeat(3));
}

#[tokio::test(flavor = "multi_thread")]
async fn an_accepted_step_needs_attention_when_stuck_and_still_takes_its_late_reply() {
    let (world, desk) = World::with_steps(&[step("a", "stuck_after = \"2s\""), step("b", "")]).await;
    world.service.on("/a", [Answer::status(202)]);
    let saga = desk.start("A-1").await;
    desk.until(&saga, "needs_attention").await;
    let message = world.service.call("/a", 1).await.key;
    desk.post(&format!("/messages/{message}/reply"), json!({"outcome": "done", "result": {"n": 1}})).await.ok();
    assert_eq!(world.service.call("/b", 1).await.json["results"], json!({"a": {"n": 1}}));
    desk.until(&saga, "completed").await;
    assert_eq!(desk.reply(&message, "refused").await.refusal(), "409 wrong_state");
    assert_eq!(world.service.paths(), ["/a", "/b"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_check_is_asked_until_it_knows_and_not_found_sends_again() {
    let (world, desk) = World::with_steps(&[step("a", &format!("{QUICK}check = \"SERVICE/check\""))]).await;
    world.service.on("/a", [Answer::status(503), Answer::status(202)]);
    world.service.on("/check", [Answer::outcome("not_found"), Answer::status(202), Answer::outcome("done")]);
    desk.until(&desk.start("A-1").await, "completed").await;
    assert_eq!(world.service.paths(), ["/a", "/check", "/a", "/check", "/check"]);
    let (sends, check) = (world.service.calls("/a"), world.service.call("/check", 1).await);
    assert_eq!((&sends[1].key, &check.json["message_id"]), (&sends[0].key, &json!(sends[0].key)));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_lapsed_hold_is_renewed_before_the_next_send() {
    let (world, desk) = World::with_steps(&[step("reserve", "holds_for = \"5s\""), step("ship", "")]).await;
    world.service.on("/ship", [Answer::status(429).header("retry-after", "5"), Answer::status(200)]);
    desk.until(&desk.start("A-1").await, "completed").await;
    assert_eq!(world.service.paths(), ["/reserve", "/ship", "/reserve", "/ship"]);
    let (reserves, ships) = (world.service.calls("/reserve"), world.service.calls("/ship"));
    assert!(reserves[0].key != reserves[1].key && ships[0].key == ships[1].key && ships[0].bytes == ships[1].bytes);
}

#[tokio::test(flavor = "multi_thread")]
async fn past_the_point_of_no_return_a_refusal_opens_a_case_and_undoes_nothing() {
    let (world, desk) = World::with_steps(&[step("a", ""), step("b", "forward_only = true"), step("c", "")]).await;
    world.service.on("/c", [Answer::refused(), Answer::status(200)]);
    let saga = desk.start("A-1").await;
    let case = desk.only("/cases").await;
    desk.act(&format!("/sagas/{saga}/retry")).await.ok();
    desk.until(&saga, "completed").await;
    assert_eq!(world.service.paths(), ["/a", "/b", "/c", "/c"]);
    assert_ne!(world.service.calls("/c")[0].key, world.service.calls("/c")[1].key);
    assert_eq!(desk.get(&format!("/cases/{case}")).await["resolution"], "mended");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_refused_undo_waits_for_a_person_while_other_orders_finish_and_a_retry_closes_its_case() {
    let (world, desk) = World::with_steps(&[step("a", ""), step("b", ""), step("c", "")]).await;
    world.service.on_order("/c", "A", [Answer::refused()]);
    world.service.on("/undo-b", [Answer::refused()]);
    let saga = desk.start("A").await;
    world.service.call("/undo-a", 1).await;
    futures::future::join_all((0..20).map(async |order| desk.start(&order.to_string()).await)).await;
    desk.until_count("completed", 20).await;
    assert_eq!(desk.state(&saga).await, "needs_attention");
    desk.only("/cases").await;

    world.service.on("/undo-b", [Answer::status(200)]);
    desk.act(&format!("/dead-letters/{}/retry", desk.only("/dead-letters").await)).await.ok();
    desk.until(&saga, "compensated").await;
    assert_eq!((desk.list("/cases").await.len(), desk.list("/dead-letters").await.len()), (0, 0));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_running_saga_keeps_its_steps_and_takes_the_mended_address() {
    let (world, desk) = World::with_steps(&[step("a", "").replace("SERVICE/a", "SERVICE/typo"), step("b", "")]).await;
    world.service.on("/typo", [Answer::status(404)]);
    let saga = desk.start("A-1").await;
    desk.until(&saga, "needs_attention").await;
    drop(desk);
    let desk = world.serve(&[step("b", ""), step("new", ""), step("a", "")].concat());
    desk.act(&format!("/sagas/{saga}/retry")).await.ok();
    desk.until(&saga, "completed").await;
    assert_eq!(world.service.paths(), ["/typo", "/a", "/b"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_step_that_has_left_the_config_becomes_a_dead_letter_that_says_so() {
    let (world, desk) = World::with_steps(&[step("a", ""), step("b", "")]).await;
    world.service.on("/a", [Answer::status(202)]);
    desk.until(&desk.start("A-1").await, "waiting").await;
    drop(desk);
    let desk = world.serve(&step("a", ""));
    desk.reply(&world.service.calls("/a")[0].key, "done").await.ok();
    let letter = desk.get(&format!("/dead-letters/{}", desk.only("/dead-letters").await)).await;
    assert_eq!(letter["cause"], "the config has no address for it");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_secret_in_a_file_is_read_again_when_it_changes() {
    let world = World::new().await;
    let file = world.folder.path().join("token");
    std::fs::write(&file, "old\n").unwrap();
    let desk = world.serve(&format!(
        "[services.all]\nurl = \"SERVICE\"\nheaders = {{ X-Token = \"${{file:token}}\" }}\n{}",
        step("a", "")
    ));
    desk.until(&desk.start("A-1").await, "completed").await;
    std::fs::write(&file, "new\n").unwrap();
    eventually("it is read again", async || desk.log().contains("read a changed file").then_some(())).await;
    desk.until(&desk.start("A-2").await, "completed").await;
    assert!(world.service.calls("/a").iter().map(|call| &call.headers["x-token"]).eq(["old", "new"]));
}
