use crate::harness::*;
use reqwest::Method;

/// A saga whose second step is a dead letter. Gives their ids.
async fn stuck() -> (World, Instance, String, String) {
    let (world, desk) = World::with_steps(&[step("a", ""), step("b", "")]).await;
    world.service.on("/b", [Answer::status(404)]);
    let saga = desk.start("A-1").await;
    let letter = desk.only("/dead-letters").await;
    (world, desk, saga, letter)
}

#[tokio::test(flavor = "multi_thread")]
async fn an_action_is_refused_when_the_item_has_changed_or_no_reason_is_given() {
    let (world, desk, saga, _) = stuck().await;
    let seen = desk.get(&format!("/sagas/{saga}")).await["version"].clone();
    desk.act(&format!("/sagas/{saga}/retry")).await.ok();
    world.service.call("/b", 2).await;
    desk.until(&saga, "needs_attention").await;
    let compensate = format!("/sagas/{saga}/compensate");
    assert_eq!(desk.post(&compensate, json!({"reason": "r", "version": seen})).await.refusal(), "409 changed");
    assert_eq!(desk.post(&compensate, json!({"reason": " "})).await.json["field"], "reason");
    assert_eq!((desk.state(&saga).await, desk.list("/audit?order_id=A-1").await.len()), (json!("needs_attention"), 1));
}

#[tokio::test(flavor = "multi_thread")]
async fn racing_retries_send_once_and_a_repeated_note_is_written_once() {
    let (world, desk, _, letter) = stuck().await;
    world.service.on("/b", [Answer::status(200).held()]);
    let retry = format!("/dead-letters/{letter}/retry");
    let replies = futures::future::join_all((0..6).map(|_| desk.act(&retry))).await;
    assert_eq!(replies.iter().filter(|reply| reply.status == 200).count(), 1);
    assert_eq!(desk.get(&format!("/dead-letters/{letter}")).await["state"], "retrying");

    let note = || {
        Reply::to(
            desk.request(Method::POST, "/api/v1/orders/A-1/notes")
                .header("idempotency-key", "k")
                .json(&json!({"text": "hi"})),
        )
    };
    assert!(futures::future::join_all((0..6).map(|_| note())).await.iter().all(|reply| reply.status == 200));
    let audit = desk.list("/audit?order_id=A-1").await;
    assert!(audit.iter().map(|record| &record["action"]).eq(["note", "retry_dead_letter"]), "{audit:?}");
    assert_eq!((&audit[1]["actor"], &audit[1]["reason"]), (&json!("tests (token)"), &json!("a test")));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_preview_says_what_would_happen_and_does_none_of_it() {
    let without_undo = step("email", "").replace("undo =", "# undo =");
    let (world, desk) =
        World::with_steps(&[step("reserve", ""), charge("", &[]), without_undo, step("ship", "")]).await;
    world.service.on("/ship", [Answer::status(404)]);
    let saga = desk.start("A-1").await;
    desk.until(&saga, "needs_attention").await;
    let expected = [
        "Withdraws “ship”, which is then never sent again.",
        "Cancels the order and undoes its steps, last first.",
        "Undoes “ship”.",
        "Will NOT undo “email”: it has no undo.",
        "Refunds €50.00.",
        "Undoes “reserve”.",
    ];
    assert_eq!(desk.get(&format!("/preview?action=compensate&target={saga}")).await["effects"], json!(expected));
    assert_eq!(desk.state(&saga).await, "needs_attention");
}

#[tokio::test(flavor = "multi_thread")]
async fn an_archived_dead_letter_is_kept_and_can_be_restored() {
    let (_world, desk, saga, letter) = stuck().await;
    desk.act(&format!("/dead-letters/{letter}/archive")).await.ok();
    assert!(desk.list("/dead-letters").await.is_empty());
    assert_eq!(
        (desk.only("/dead-letters?state=archived").await, desk.state(&saga).await),
        (letter.clone(), json!("needs_attention"))
    );
    assert_eq!(desk.act(&format!("/dead-letters/{letter}/retry")).await.status, 409);
    desk.act(&format!("/dead-letters/{letter}/restore")).await.ok();
    assert_eq!(desk.only("/dead-letters").await, letter);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_step_recorded_as_refused_is_undone_and_a_service_that_then_disagrees_opens_a_case() {
    let (world, desk, saga, letter) = stuck().await;
    desk.post(&format!("/messages/{letter}/record"), json!({"outcome": "refused", "reason": "not in their books"}))
        .await
        .ok();
    desk.until(&saga, "compensated").await;
    assert_eq!(world.service.paths(), ["/a", "/b", "/undo-b", "/undo-a"]);
    assert_eq!(desk.reply(&letter, "done").await.status, 409);
    desk.only("/cases").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn resolving_a_saga_withdraws_its_dead_letter_and_sends_nothing_more() {
    let (world, desk, saga, letter) = stuck().await;
    desk.act(&format!("/sagas/{saga}/resolve")).await.ok();
    assert_eq!(desk.act(&format!("/dead-letters/{letter}/retry")).await.status, 409);
    desk.reply(&letter, "refused").await.ok();
    assert_eq!((desk.state(&saga).await, desk.list("/outbox").await.len()), (json!("resolved"), 0));
    assert_eq!(world.service.paths(), ["/a", "/b"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_case_has_an_owner_notes_a_ticket_and_a_resolution_that_settles_its_step() {
    let (world, desk, saga, _) = stuck().await;
    world.service.on("/undo-a", [Answer::status(404)]);
    desk.act(&format!("/sagas/{saga}/compensate")).await.ok();
    let case = format!("/cases/{}", desk.only("/cases").await);
    desk.post(&format!("{case}/claim"), json!({})).await.ok();
    desk.post(&format!("{case}/notes"), json!({"text": "asked the warehouse"})).await.ok();
    assert_eq!(desk.post(&format!("{case}/ticket"), json!({"ticket_url": "javascript:alert(1)"})).await.status, 422);
    desk.post(&format!("{case}/ticket"), json!({"ticket_url": "https://tickets.example/7"})).await.ok();
    desk.act(&format!("{case}/resolve")).await.ok();

    let resolved = desk.get(&case).await;
    let fields = ["owner", "ticket_url", "resolution", "resolved_by"].map(|field| resolved[field].as_str().unwrap());
    assert_eq!(fields, ["tests (token)", "https://tickets.example/7", "done", "tests (token)"]);
    assert_eq!(resolved["history"][2]["detail"], "asked the warehouse");
    assert_eq!(
        (desk.state(&saga).await, desk.act(&format!("{case}/resolve")).await.status),
        (json!("compensated"), 409)
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_service_reports_a_case_that_a_person_resolves() {
    let (world, desk, saga, _) = stuck().await;
    let report = json!({"order_id": "A-1", "reason": "a parcel was left behind\nat the dock"});
    let case = format!(
        "/cases/{}",
        world.as_role(&desk, "shop", "service").post("/cases", report).await.ok()["id"].as_str().unwrap()
    );
    assert_eq!(desk.get(&case).await["title"], "a parcel was left behind");
    desk.post(&format!("{case}/resolve"), json!({"reason": "found", "resolution": "not_needed"})).await.ok();
    assert_eq!(
        (&desk.get(&case).await["state"], desk.state(&saga).await),
        (&json!("resolved"), json!("needs_attention"))
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn an_action_whose_audit_record_cannot_be_written_does_not_happen_and_the_record_cannot_be_edited() {
    let (world, desk, saga, _) = stuck().await;
    let mut sql = world.sql().await;
    for edit in
        ["delete from sagadesk.audit", "update sagadesk.timeline set at = now()", "truncate sagadesk.audit cascade"]
    {
        assert!(sqlx::raw_sql(edit).execute(&mut sql).await.unwrap_err().to_string().contains("append-only"));
    }
    sqlx::raw_sql("alter table sagadesk.audit add check (action <> 'compensate')").execute(&mut sql).await.unwrap();
    assert_eq!(desk.act(&format!("/sagas/{saga}/compensate")).await.status, 500);
    assert_eq!((desk.state(&saga).await, desk.list("/outbox").await.len()), (json!("needs_attention"), 0));
}
