//! Retry, discard and compensate in a source.

use crate::harness::*;

const TABLES: &str = "
    create table jobs (id uuid primary key default gen_random_uuid(), ord text, status text, retries int default 0);
    create table sagas (id int primary key, ord text, status text);
    insert into jobs (ord, status) values ('A', 'failed'), ('B', 'failed');
    insert into sagas values (1, 'A', 'failed')";
const JOBS: &str = r#"
    [QUERY.outbox]
    sql = "select id, ord as order_id, 'Ship' as type, status as state from jobs"
"#;
const RETRY: &str = "retry = \"update jobs set status = 'new', retries = retries + 1 where id = $1\"\n";
const RETRIES: &str = "select sum(retries) from jobs";
const AUDITED: &str = "select count(*) from sagadesk.audit where action = 'retry_dead_letter'";

#[tokio::test(flavor = "multi_thread")]
async fn a_source_is_read_only_unless_told_and_the_button_says_why() {
    let team = Team::with_tables(TABLES).await;
    let desk = team.serve(&[JOBS, RETRY].concat()).await;
    let letter = desk.dead_letter_of("A").await;
    let refusal = desk.act(&format!("{letter}/retry")).await;
    assert_eq!(refusal.refusal(), "409 wrong_state");
    for page in ["/dead-letters?state=open", "/orders/A", &letter] {
        assert!(desk.page(page).await.text.contains("The source billing is read-only."), "{page}");
    }
    let all = desk.post("/bulk-actions", json!({"action": "retry", "reason": "a test"})).await;
    assert!(all.status == 409 && all.text.contains("is read-only"), "{}", all.text);
    desk.act(&format!("{letter}/archive")).await.ok();
    desk.act(&format!("{letter}/restore")).await.ok();
}

#[tokio::test(flavor = "multi_thread")]
async fn a_retry_is_followed_until_it_fails_again_or_succeeds() {
    let mut team = Team::with_tables(TABLES).await;
    let desk = team.serve(&["writes = true", JOBS, RETRY].concat()).await;
    let letter = desk.dead_letter_of("A").await;
    for (retries, status, state) in [(1, "failed", "open"), (2, "sent", "settled")] {
        let retry = format!("{letter}/retry");
        let (one, twin) = tokio::join!(desk.act(&retry), desk.act(&retry));
        assert_eq!(one.status + twin.status, 200 + 409);
        team.until(RETRIES, retries).await;
        assert_eq!(desk.get(&letter).await["state"], "retrying");
        team.run(&format!("update jobs set status = '{status}' where ord = 'A'")).await;
        desk.until_state(&letter, state).await;
    }
    let round = ["tests (token): Asked billing to retry “Ship”", "Ship handed back to billing"];
    let dead = ["Ship became a dead letter"];
    assert_eq!(desk.timeline("A").await, [&dead[..], &round, &dead, &round, &["Ship delivered"]].concat());
    assert_eq!(
        team.world.count("select count(*) from sagadesk.source_writes where row_before like '%\"failed\"%'").await,
        2
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_statement_that_does_not_change_exactly_one_row_changes_none() {
    let mut team = Team::with_tables(TABLES).await;
    let cases = [
        ("id = $1 or true", "The statement would have changed 2 rows, so it was rolled back."),
        ("id = $1 and false", "The statement changed no row."),
        ("id = $1 and nothing", r#"column \"nothing\" does not exist"#),
    ];
    for (condition, cause) in cases {
        let desk = team.serve(&["writes = true", JOBS, &RETRY.replace("id = $1", condition)].concat()).await;
        desk.retry_in_vain(&desk.dead_letter_of("A").await).await;
        assert!(desk.page("/api/v1/orders/A/timeline").await.text.contains(cause), "{cause}");
        assert_eq!(team.count(RETRIES).await, 0);
    }
}

/// The gate holds the source's commit, after the desk has noted its transaction.
async fn crash_at_their_commit(is_committed: bool) {
    let mut team = Team::with_tables(&format!(
        "{TABLES};
         create function gate() returns trigger language plpgsql as $$
         begin set local lock_timeout = 0; perform pg_advisory_xact_lock(1); return null; end $$;
         create constraint trigger gate after update on jobs initially deferred for each row execute function gate();
         select pg_advisory_lock(1)"
    ))
    .await;
    let config = ["writes = true", JOBS, &RETRY.replace("status = 'new', ", "")].concat();
    let desk = team.serve(&config).await;
    desk.act(&format!("{}/retry", desk.dead_letter_of("A").await)).await.ok();
    let waiting = "from pg_stat_activity where wait_event = 'advisory' and datname = 'team'";
    team.until(&format!("select count(*) {waiting}"), 1).await;
    drop(desk);
    if !is_committed {
        team.run(&format!("select pg_terminate_backend(pid, 10000) {waiting}")).await;
    }
    team.run("select pg_advisory_unlock(1)").await;
    team.until(RETRIES, is_committed.into()).await;

    let desk = team.serve(&config).await;
    desk.until_entry("A", "Ship handed back to billing").await;
    assert_eq!((team.count(RETRIES).await, team.world.count(AUDITED).await), (1, 1));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_crash_after_their_commit_does_not_retry_twice() {
    crash_at_their_commit(true).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_crash_before_their_commit_does_not_lose_the_retry() {
    crash_at_their_commit(false).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_discarded_row_leaves_the_source_and_stays_at_the_desk() {
    let mut team = Team::with_tables(TABLES).await;
    let desk = team.serve(&["writes = true", JOBS, "discard = \"delete from jobs where id = $1\""].concat()).await;
    let letter = desk.dead_letter_of("A").await;
    assert!(desk.act(&format!("{letter}/retry")).await.text.contains("has no `retry`"));
    desk.act(&format!("{letter}/discard")).await.ok();
    desk.until_state(&letter, "discarded").await;
    assert_eq!(team.count("select count(*) from jobs").await, 1);
    assert_eq!(desk.act(&format!("{letter}/restore")).await.status, 409);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_source_may_name_addresses_for_retry_and_compensate() {
    let mut team = Team::with_tables(TABLES).await;
    let addresses = "writes = true\nretry = \"SERVICE/retry\"\ncompensate = \"SERVICE/compensate\"";
    let sagas = "[QUERY.sagas]\nsql = \"select id, ord as order_id, status as state from sagas\"";
    let desk = team.serve(&[addresses, JOBS, sagas].concat()).await;
    let letter = desk.dead_letter_of("B").await;
    desk.act(&format!("{letter}/retry")).await.ok();
    let call = team.world.service.call("/retry", 1).await.json;
    assert_eq!((&call["order_id"], &call["id"]), (&json!("B"), &desk.get(&letter).await["message_id"]));
    team.run("update jobs set status = 'sent' where ord = 'B'").await;
    desk.until_state(&letter, "settled").await;

    let saga = desk.only("/sagas").await;
    desk.act(&format!("/sagas/{saga}/compensate")).await.ok();
    let call = team.world.service.call("/compensate", 1).await.json;
    assert_eq!((&call["order_id"], &call["id"]), (&json!("A"), &json!("1")));
    desk.until_entry("A", "Billing took the call to compensate").await;
    assert_eq!(desk.state(&saga).await, "needs_attention", "only the source can say that it has been undone");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_compensation_that_has_shown_no_outcome_is_not_asked_for_twice() {
    let mut team = Team::with_tables(TABLES).await;
    let sagas = "[QUERY.sagas]\nsql = \"select id, ord as order_id, status as state from sagas\"";
    let desk = team.serve(&["writes = true\ncompensate = \"SERVICE/compensate\"\n", sagas].concat()).await;
    let compensate = format!("/sagas/{}/compensate", desk.only("/sagas").await);
    desk.act(&compensate).await.ok();
    team.world.service.call("/compensate", 1).await;
    assert!(desk.act(&compensate).await.text.contains("is on its way to billing already"));
    team.run("update sagas set status = 'rollback_failed'").await;
    eventually("it can be asked for again", async || (desk.act(&compensate).await.status == 200).then_some(())).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_retry_that_has_no_effect_or_cannot_reach_its_source_is_given_up() {
    let mut team = Team::with_tables(TABLES).await;
    let desk = team.serve(&["writes = true", JOBS, &RETRY.replace("status = 'new', ", "")].concat()).await;
    let (letter, ageing) =
        (desk.dead_letter_of("A").await, "update sagadesk.source_writes set since = now() - interval '6 min'");
    desk.act(&format!("{letter}/retry")).await.ok();
    desk.until_entry("A", "Ship handed back to billing").await;
    team.world.run_sql(ageing).await;
    desk.until_entry("A", "Ship has not changed in billing since it was asked to").await;

    team.run("alter role writer nologin").await;
    team.run("select pg_terminate_backend(pid) from pg_stat_activity where usename = 'writer'").await;
    desk.until_sources_are("down").await;
    desk.act(&format!("{letter}/retry")).await.ok();
    team.world.run_sql(ageing).await;
    desk.until_state(&letter, "open").await;
    team.run("alter role writer login").await;
    desk.until_sources_are("live").await;
    assert_eq!(team.count(RETRIES).await, 1);
}
