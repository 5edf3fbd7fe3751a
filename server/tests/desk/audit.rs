//! What an auditor relies on.

use crate::harness::*;

/// With the one-time link used, and a token of their own.
async fn let_in(world: &World, by: &Client, name: &str, role: &str) -> Client {
    by.post("/people", json!({"name": name, "roles": [role]})).await.ok();
    world.as_role(by, name, role)
}

#[tokio::test(flavor = "multi_thread")]
async fn an_approval_shows_when_its_two_people_could_be_one() {
    let (world, desk) = World::with_steps(&[charge("", &[])]).await;
    desk.until(&desk.start("A-1").await, "completed").await;
    let [boss, other_admin] = ["boss", "other"].map(|name| world.as_person(&desk, name, "admin"));
    let [stranger, reset] = ["stranger", "reset"].map(|name| world.as_person(&desk, name, "approver"));
    boss.post("/people/reset/password-link", json!({})).await.ok();
    let (puppet, asker) =
        (let_in(&world, &boss, "puppet", "approver").await, let_in(&world, &boss, "asker", "support").await);
    let by_way_of = let_in(&world, &let_in(&world, &boss, "deputy", "admin").await, "remote", "approver").await;
    let token = boss.post("/tokens", json!({"name": "job", "role": "admin"})).await.ok();
    let job = Client::new(&desk.url, token["secret"].as_str().unwrap());
    let by_token = let_in(&world, &job, "hidden", "approver").await;
    let vouched_for = world.as_person(&desk, "vouched", "approver");
    world.hand_to_provider("vouched", "1 day").await;
    let cases = [
        (&boss, &stranger, ""),
        (&other_admin, &puppet, ""),
        (&boss, &puppet, "The approver's access came from the requester: boss added puppet on"),
        (&boss, &reset, "The approver's access came from the requester: boss made a password link for reset on"),
        (&boss, &by_way_of, "The approver's access came from the requester: boss let in deputy, who added remote on"),
        (&asker, &boss, "The requester's access came from the approver: boss added asker on"),
        (&asker, &puppet, "boss was behind the password links of both"),
        (&asker, &by_token, "boss was behind the password links of both"),
        (&other_admin, &vouched_for, "Only one of the two uses single sign-on"),
    ];
    for (requester, approver, note) in cases {
        let request = requester.request_refund("A-1", 100).await;
        let warnings = approver.get(&format!("/preview?action=approve&target={request}")).await["warnings"].to_string();
        approver.approve(&request).await.ok();
        desk.until_refund(&request, "succeeded").await;
        let shown = desk.refund(&request).await["access_note"].clone();
        assert!(shown.is_null() == note.is_empty() && shown.as_str().unwrap_or_default().starts_with(note), "{shown}");
        let places = [
            warnings,
            desk.list("/audit?action=approve").await[0]["summary"].to_string(),
            desk.page(&format!("/refunds/{request}")).await.text,
            desk.page("/refund-register").await.text,
            desk.page("/api/v1/refund-register.csv").await.text,
        ];
        assert!(places.iter().all(|place| place.contains(note)), "{note}");
    }
    let made = Vec::from_iter(desk.list("/audit?actor=boss").await.into_iter().map(|record| record["action"].clone()));
    assert!(["add_person", "reset_password"].iter().all(|action| made.contains(&json!(action))));
    assert!(desk.list("/audit?action=create_token").await.len() > 5);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_database_itself_refuses_to_change_the_record() {
    let (world, desk) = World::with_steps(&[step("a", "")]).await;
    desk.start("A-1").await;
    for table in ["audit", "timeline"] {
        let changes = [
            format!("update sagadesk.{table} set at = now()"),
            format!("delete from sagadesk.{table}"),
            format!("truncate sagadesk.{table} cascade"),
            format!("set sagadesk.retention = on; delete from sagadesk.{table}"),
        ];
        for change in changes {
            let refusal = sqlx::raw_sql(sqlx::AssertSqlSafe(change)).execute(&mut world.sql().await).await.unwrap_err();
            assert!(refusal.to_string().contains("is append-only"), "{refusal}");
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_record_is_filtered_by_who_what_and_when_on_the_page_and_as_a_file() {
    let (world, desk) = World::with_steps(&[]).await;
    let records = "insert into sagadesk.audit (at, actor, action, target, summary, fingerprint) values
        ('2026-11-30 23:59Z', 'payer', 'approve', '1', 'too early', 0), ('2026-12-01 00:00Z', 'payer', 'approve', '2', 'first', 0),
        ('2026-12-15 00:00Z', 'other', 'approve', '3', 'by another', 0), ('2026-12-16 00:00Z', 'payer', 'reject', '4', 'rejected', 0),
        ('2026-12-31 23:59Z', 'payer', 'approve', '5', 'latest', 0), ('2027-01-01 00:00Z', 'payer', 'approve', '6', 'too late', 0)";
    world.run_sql(records).await;
    let query = "?actor=payer&action=approve&from=2026-12-01&to=2026-12-31";
    for path in ["/audit", "/api/v1/audit", "/api/v1/audit.csv"] {
        let text = desk.page(&format!("{path}{query}")).await.text;
        let found = ["too early", "first", "by another", "latest", "too late"].map(|summary| text.contains(summary));
        assert_eq!(found, [false, true, false, true, false], "{path}");
    }
}
