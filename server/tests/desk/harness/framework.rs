//! The workers and fixtures in `tests/frameworks`, which share the desk's test database.

use super::{Client, Instance, Value, World, eventually};
use std::fs::{self, File};
use std::process::{Child, Command};

const PROGRAMS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/frameworks");

/// New tables would otherwise go into the desk's schema, which has the role's name.
pub const INTO_PUBLIC: &str = "alter role sagadesk set search_path = public";

/// A framework's real worker, whose handler fails for all but `ord-1001` until mended. It is killed when dropped.
pub struct Worker {
    process: Child,
    folder: tempfile::TempDir,
}

impl Worker {
    /// Returns once each order has had its first try, so the framework's tables exist.
    pub async fn start(world: &World, interpreter: &str, program: &str, arguments: &[&str]) -> Self {
        world.run_sql(INTO_PUBLIC).await;
        let folder = tempfile::tempdir().unwrap();
        File::create(folder.path().join("broken")).unwrap();
        File::create(folder.path().join("journal")).unwrap();
        let log = File::create(folder.path().join("log")).unwrap();
        let process = Command::new(interpreter)
            .arg(format!("{PROGRAMS}/{program}"))
            .args(arguments)
            .current_dir(folder.path())
            .env("DATABASE_URL", world.postgres.url())
            .stdout(log.try_clone().unwrap())
            .stderr(log)
            .spawn()
            .unwrap_or_else(|error| panic!("cannot run {interpreter}, which scripts/test installs: {error}"));
        let mut worker = Self { process, folder };
        for line in ["shipped ord-1001", "failed ord-1002", "failed ord-1003"] {
            worker.until(line, 1).await;
        }
        worker
    }

    pub fn mend(&self) {
        fs::remove_file(self.folder.path().join("broken")).unwrap();
    }

    /// How many times the handlers have done something, such as "shipped ord-1002".
    pub fn times(&self, done: &str) -> usize {
        self.read("journal").lines().filter(|line| *line == done).count()
    }

    pub async fn until(&mut self, done: &str, times: usize) {
        eventually(&format!("the worker has {done} {times} times"), async || {
            assert_eq!(self.process.try_wait().unwrap(), None, "the worker has ended");
            (self.times(done) >= times).then_some(())
        })
        .await;
    }

    fn read(&self, file: &str) -> String {
        fs::read_to_string(self.folder.path().join(file)).unwrap_or_default()
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
        if std::thread::panicking() {
            eprintln!("{}{}", self.read("journal"), self.read("log"));
        }
    }
}

impl World {
    /// `more` is the source's further keys.
    pub fn serve_preset(&self, preset: &str, more: &str) -> Instance {
        let url = self.postgres.url();
        self.serve(&format!("[sources.shop]\nurl = \"{url}\"\npreset = \"{preset}\"\npoll_every = \"100ms\"\n{more}\n"))
    }

    pub async fn until_rows(&self, query: &'static str, rows: i64) {
        eventually(&format!("{query} gives {rows}"), async || (self.count(query).await == rows).then_some(())).await;
    }
}

impl Client {
    /// A list's first item for an order, once it has one.
    pub async fn item_of(&self, list: &str, order: &str) -> Value {
        eventually(&format!("{list} has {order}"), async || {
            self.list(list).await.into_iter().find(|item| item["order_id"] == order)
        })
        .await
    }

    /// The path of an order's dead letter, once it has one.
    pub async fn dead_letter_of(&self, order: &str) -> String {
        format!("/dead-letters/{}", self.item_of("/dead-letters", order).await["id"].as_str().unwrap())
    }

    pub async fn until_state(&self, path: &str, state: &str) {
        let is_reached = async || (self.get(path).await["state"] == state).then_some(());
        eventually(&format!("{path} is {state}"), is_reached).await;
    }

    /// Waits until a list holds these orders and no others. They are given sorted, and once each.
    pub async fn until_orders(&self, list: &str, expected: &[&str]) {
        eventually(&format!("{list} has {expected:?}"), async || {
            let items = self.list(list).await;
            let mut orders: Vec<_> = items.iter().map(|item| item["order_id"].as_str().unwrap_or("none")).collect();
            orders.sort_unstable();
            orders.dedup();
            (orders == expected).then_some(())
        })
        .await;
    }

    pub async fn until_on_timeline(&self, order: &str, message_type: &str) {
        eventually(&format!("{order} has {message_type} on its timeline"), async || {
            // The order itself is unknown until its first row has been mirrored.
            let timeline = self.page(&format!("/api/v1/orders/{order}/timeline")).await.json;
            timeline["items"].as_array()?.iter().any(|entry| entry["message_type"] == message_type).then_some(())
        })
        .await;
    }

    /// Retries a dead letter whose statement is expected to change nothing, which leaves it open.
    pub async fn retry_in_vain(&self, letter: &str) {
        self.act(&format!("{letter}/retry")).await.ok();
        self.until_state(letter, "open").await;
    }
}
