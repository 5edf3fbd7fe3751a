//! The SDK's in-request chain, alone and reporting to a desk.

use crate::harness::*;
use sagadesk_sdk::chain::{Chain, Step, StepError};
use sagadesk_sdk::report::{Order, Reporter, UndoRequest};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio::sync::Notify;

const UNDONE_AT: &str = "[destinations.kiosk]\nurl = \"SERVICE/undo\"\n[chains.till]\npublish_to = \"kiosk\"";

#[derive(Clone, Debug, Default)]
struct Journal(Arc<(Mutex<Vec<String>>, Notify)>);

/// Its name, and how its run and its undo go.
struct Scripted(&'static str, &'static str, &'static str);

impl Journal {
    fn read(&self) -> String {
        self.0.0.lock().unwrap().join(" ")
    }

    async fn until(&self, calls: &str) {
        eventually(calls, async || (self.read() == calls).then_some(())).await;
    }

    async fn play(&self, call: String, script: &str) -> Result<(), StepError> {
        let is_first = !self.read().contains(&call);
        self.0.0.lock().unwrap().push(call);
        match script {
            "refuse" => return Err(StepError::refused("no")),
            "fail" => drop("x".parse::<u8>()?),
            "fail once" if is_first => return Err("not yet".into()),
            "panic" => panic!("a bug"),
            "wait" => self.0.1.notified().await,
            _ => {}
        }
        Ok(())
    }
}

impl Step<Journal> for Scripted {
    async fn run(&self, journal: &mut Journal) -> Result<(), StepError> {
        journal.play(format!("+{}", self.0), self.1).await
    }

    async fn undo(&self, journal: &mut Journal) -> Result<(), StepError> {
        journal.play(format!("-{}", self.0), self.2).await
    }
}

/// Of the steps a, b and c.
fn chain(undo_of_b: &'static str, run_of_c: &'static str) -> Chain<Journal> {
    Chain::new("till")
        .step("a", Scripted("a", "", ""))
        .step("b", Scripted("b", "", undo_of_b))
        .step("c", Scripted("c", run_of_c, ""))
}

#[tokio::test]
async fn it_undoes_in_reverse_whatever_may_have_happened_and_tells_of_every_failure() {
    assert_eq!(chain("", "").run(Journal::default()).await.unwrap().read(), "+a +b +c");
    let rows = [
        ("", "refuse", "-b -a", "“c” was refused: no", None),
        ("", "fail", "-c -b -a", "“c” failed: invalid digit found in string", None),
        ("fail once", "panic", "-c -b -b -a", "“c” panicked: a bug", None),
        ("panic", "refuse", "-b -b -b -a", "“c” was refused: no; undoing “b” panicked: a bug", Some(3)),
        ("refuse", "refuse", "-b -a", "“c” was refused: no; undoing “b” was refused: no", Some(1)),
    ];
    for (undo, run, undos, text, attempts) in rows {
        let failed =
            chain(undo, run).retry_undos(3, Duration::from_millis(1)).run(Journal::default()).await.unwrap_err();
        assert_eq!((failed.context.read(), failed.to_string()), (format!("+a +b +c {undos}"), text.to_owned()));
        assert_eq!(
            (failed.failed_undos.first().map(|undo| undo.attempts), failed.needs_manual_cleanup()),
            (attempts, attempts.is_some())
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_dropped_run_lets_its_step_end_and_undoes_all_that_it_did() {
    let (_world, desk) = World::with_steps(&[]).await;
    let (reporter, journal, chain) =
        (Reporter::new(&desk.url, &desk.token, "kiosk").unwrap(), Journal::default(), chain("", "wait"));
    tokio::select! {
        ended = reporter.run(&chain, Order::new("A"), journal.clone()) => panic!("{ended:?}"),
        () = journal.until("+a +b +c") => journal.0.1.notify_one(),
    }
    journal.until("+a +b +c -c -b -a").await;
    desk.until_at("/orders/A", "/state", "compensated").await;
    assert_eq!(desk.explanation("A").await, "It was turned back: its caller hung up. Nobody needs to act.");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_stranded_side_effect_becomes_a_case_and_a_desk_that_is_down_fails_no_chain() {
    let (_world, mut desk) = World::with_steps(&[]).await;
    let reporter = Reporter::new(&desk.url, &desk.token, "kiosk").unwrap();
    reporter
        .run(&chain("", ""), Order::new("A").worth(900, "EUR").placed_by("a@example.com"), Journal::default())
        .await
        .unwrap();
    reporter.run(&chain("fail", "refuse"), Order::new("B"), Journal::default()).await.unwrap_err();
    reporter.flush().await;
    let (sold, stranded) = (desk.get("/orders/A").await, desk.get("/orders/B").await);
    assert_eq!(
        (&sold["state"], &sold["total"]["amount"], &stranded["state"]),
        (&json!("completed"), &json!(900), &json!("needs_attention"))
    );
    let steps = stranded["sagas"][0]["steps"].as_array().unwrap().iter().map(|step| &step["status"]);
    assert!(steps.eq(["Done, then undone", "Done; undo failed", "Refused"]), "{stranded}");
    assert_eq!(stranded["cases"][0]["title"], "“b” could not be undone");
    desk.act(&format!("/cases/{}/resolve", desk.only("/cases").await)).await.ok();
    assert_eq!(desk.get("/orders/B").await["state"], "compensated");

    reporter.run(&chain("", ""), Order::new("B"), Journal::default()).await.unwrap();
    reporter.flush().await;
    let again = desk.get("/orders/B").await;
    assert!(
        again["summary"]
            .as_str()
            .unwrap()
            .starts_with("Its “till” saga is complete. An earlier “till” saga was cancelled.")
    );
    assert!(again["customer_text"].as_str().unwrap().starts_with("Your order B has been processed."));

    desk.signal(rustix::process::Signal::KILL);
    desk.exit_status().await;
    reporter.run(&chain("", ""), Order::new("C"), Journal::default()).await.unwrap();
}

#[tokio::test(flavor = "multi_thread")]
async fn a_process_that_dies_midway_becomes_a_case() {
    let (_world, desk) = World::with_steps(&[]).await;
    let reporter = Reporter::new(&desk.url, &desk.token, "kiosk").unwrap().steps_take_at_most(Duration::from_secs(2));
    // With its runtime gone, nothing of it runs again.
    let process = tokio::runtime::Runtime::new().unwrap();
    process.spawn(async move { reporter.run(&chain("", "wait"), Order::new("A"), Journal::default()).await });
    desk.until_at("/orders/A", "/sagas/0/at_step", "c").await;
    process.shutdown_background();
    desk.until_at("/cases", "/items/0/title", "“till” stopped reporting at “c”, and may be half done").await;
    assert!(desk.explanation("A").await.contains("Its process may have died."));
    desk.act(&format!("/cases/{}/resolve", desk.only("/cases").await)).await.ok();
    assert_eq!(desk.get("/orders/A").await["state"], "resolved");
}

/// Does as its service would when the desk calls for the `nth` time, and gives the calls that the chain makes.
async fn undo_on_request(world: &World, desk: &Client, nth: usize, chain: &Chain<Journal>) -> String {
    let request: UndoRequest = serde_json::from_slice(&world.service.call("/undo", nth).await.bytes).unwrap();
    let (reporter, journal) = (Reporter::new(&desk.url, &desk.token, "kiosk").unwrap(), Journal::default());
    assert!(
        reporter.undo(&Chain::new("other").step("b", Scripted("b", "", "")), &request, journal.clone()).await.is_err()
    );
    reporter.undo(chain, &request, journal.clone()).await.unwrap();
    reporter.flush().await;
    journal.read()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_retry_has_its_service_run_the_undo_that_failed_and_its_success_closes_the_case() {
    let (world, desk) = World::with_steps(&[UNDONE_AT.to_owned()]).await;
    let reporter = Reporter::new(&desk.url, &desk.token, "kiosk").unwrap();
    reporter.run(&chain("fail", "refuse"), Order::new("A"), Journal::default()).await.unwrap_err();
    reporter.flush().await;
    let (saga, case) = (desk.only("/sagas").await, format!("/cases/{}", desk.only("/cases").await));
    for (nth, undo, state, case_state) in [(1, "fail", "needs_attention", "open"), (2, "", "compensated", "resolved")] {
        desk.act(&format!("/sagas/{saga}/retry")).await.ok();
        assert_eq!(undo_on_request(&world, &desk, nth, &chain(undo, "")).await, "-b");
        assert_eq!([desk.state(&saga).await, desk.get(&case).await["state"].clone()], [state, case_state]);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn compensating_one_whose_process_died_undoes_every_step() {
    let (world, desk) = World::with_steps(&[UNDONE_AT.to_owned()]).await;
    let report = |order: &str, within_ms: u64| {
        let steps = json!([{"name": "a", "run": "done"}, {"name": "b"}, {"name": "c"}]);
        let mut report = event(order, "sagadesk.chain");
        report["data"] = json!({"chain": "till", "run": "1", "within_ms": within_ms, "steps": steps});
        report
    };
    desk.post_batch([report("A", 1), report("B", 600_000)]).await;
    let (dead, live) = (desk.only("/sagas?state=needs_attention").await, desk.only("/sagas?state=running").await);
    assert_eq!(desk.act(&format!("/sagas/{live}/compensate")).await.status, 409);
    assert_eq!(desk.act(&format!("/sagas/{dead}/retry")).await.status, 409);
    desk.act(&format!("/sagas/{dead}/compensate")).await.ok();
    assert_eq!(undo_on_request(&world, &desk, 1, &chain("", "")).await, "-c -b -a");
    assert_eq!((desk.state(&dead).await, desk.list("/cases").await.len()), (json!("compensated"), 0));
}
