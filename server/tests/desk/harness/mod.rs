mod client;
mod events;
pub mod framework;
pub mod history;
mod kafka;
mod money;
pub mod office;
mod pooler;
pub mod process;
mod rabbitmq;
mod service;
mod stripe;
mod team;
mod template;
pub mod track;
pub mod views;
mod wire;

pub use client::{Client, Reply};
pub use events::{FLOW, assert_all_in_turn, event};
pub use kafka::Kafka;
pub use process::{Instance, Program, sagadesk};
pub use rabbitmq::RabbitMq;
pub use serde_json::{Value, json};
pub use service::{Answer, Service};
pub use stripe::{Till, stripe_step};
pub use team::Team;
pub use wire::Wire;

use sagadesk::postgres::PrivatePostgres;
use sqlx::{ConnectOptions, PgConnection};
use std::time::Duration;

/// Quick pacing for steps whose failures a test waits out.
pub const QUICK: &str = "attempts = 3\nbackoff = \"20ms\"\n";

/// So that an alert fires and resolves while a test waits.
pub const ALERT_SOON: &str =
    "[alerts]\ncheck_every = \"100ms\"\ncalm_for = \"1s\"\nrunbook = \"https://wiki.example/{kind}\"\n";

/// Gives the first `Some`, or fails after a time that only a fault would take.
pub async fn eventually<T>(what: &str, mut look: impl AsyncFnMut() -> Option<T>) -> T {
    let looking = async {
        loop {
            match look().await {
                Some(found) => return found,
                None => tokio::time::sleep(Duration::from_millis(20)).await,
            }
        }
    };
    let found = tokio::time::timeout(Duration::from_secs(60), looking).await;
    found.unwrap_or_else(|_| panic!("gave up waiting until {what}"))
}

/// `scripts/chaos` runs at full size what the usual tests run small.
pub fn sized(usual: usize, full: usize) -> usize {
    if std::env::var_os("FULL_SIZE").is_some() { full } else { usual }
}

/// It lies below those that the system hands out, so that nothing takes it while its owner is down.
pub fn free_port() -> u16 {
    let tries = std::iter::repeat_with(|| rand::random_range(10_000..32_000));
    tries.into_iter().find(|port| std::net::TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap()
}

/// A step of the saga `checkout` that calls `/{name}` and is undone at `/undo-{name}`.
pub fn step(name: &str, more: &str) -> String {
    let addresses = format!("action = \"SERVICE/{name}\"\nundo = \"SERVICE/undo-{name}\"");
    format!("[[sagas.checkout.steps]]\nname = \"{name}\"\n{addresses}\n{more}\n")
}

/// A step that charges at `/charge`. `addresses` are the provider's further keys.
pub fn charge(more: &str, addresses: &[&str]) -> String {
    let addresses: String =
        ["charge", "refund"].iter().chain(addresses).map(|key| format!("{key} = \"SERVICE/{key}\"\n")).collect();
    let step = format!("[[sagas.checkout.steps]]\nname = \"charge\"\npayment = \"cards\"\n{more}");
    format!("[payments.cards]\nkind = \"service\"\n{addresses}\n{step}\n")
}

/// A database, a service, and an admin's token.
pub struct World {
    pub service: Service,
    pub postgres: PrivatePostgres,
    pub folder: tempfile::TempDir,
    token: String,
    /// As the desk is given it.
    pub database_url: String,
    _pooler: Option<pooler::Pooler>,
}

impl World {
    pub async fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        template::copy_into(folder.path());
        Self::in_folder(folder).await
    }

    /// With `PGBOUNCER` naming that program, the desk reaches its database through it.
    pub async fn in_folder(folder: tempfile::TempDir) -> Self {
        let postgres = PrivatePostgres::start(folder.path()).unwrap();
        let pooler = match std::env::var_os("PGBOUNCER") {
            Some(program) => Some(pooler::Pooler::before(&postgres, &program).await),
            None => None,
        };
        let database_url = pooler.as_ref().map_or(postgres.url(), |pooler| pooler.url.clone());
        let service = Service::start().await;
        let mut world = Self { service, postgres, folder, token: String::new(), database_url, _pooler: pooler };
        world.token = world.cli(&["token", "create", "tests", "--role", "admin"]);
        world
    }

    pub async fn with_steps(steps: &[String]) -> (Self, Instance) {
        let world = Self::new().await;
        let desk = world.serve(&steps.concat());
        (world, desk)
    }

    /// `SERVICE` in the config stands for the service's address.
    pub fn serve(&self, config: &str) -> Instance {
        self.serve_with(config, &[])
    }

    pub fn serve_with(&self, config: &str, options: &[&str]) -> Instance {
        std::fs::write(self.folder.path().join("sagadesk.toml"), config.replace("SERVICE", &self.service.url)).unwrap();
        Instance::start(self.command().arg("serve").args(options), &self.token)
    }

    /// What a command that must fail prints on standard error.
    pub fn refusal_of(&self, arguments: &[&str]) -> String {
        let output = self.command().args(arguments).output().unwrap();
        assert!(!output.status.success(), "{arguments:?} succeeded");
        String::from_utf8(output.stderr).unwrap()
    }

    pub fn command(&self) -> std::process::Command {
        let mut command = sagadesk(self.folder.path());
        command.env("DATABASE_URL", &self.database_url);
        command
    }

    pub fn cli(&self, arguments: &[&str]) -> String {
        let output = self.command().args(arguments).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
    }

    /// What `sagadesk check` prints of a config, on both streams, and whether it passes.
    pub fn check(&self, config: &str) -> (bool, String) {
        std::fs::write(self.folder.path().join("check.toml"), config).unwrap();
        let output = self.command().args(["check", "--config", "check.toml"]).output().unwrap();
        (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    }

    pub fn as_role(&self, desk: &Client, name: &str, role: &str) -> Client {
        Client::new(&desk.url, &self.cli(&["token", "create", name, "--role", role]))
    }

    pub fn as_person(&self, desk: &Client, name: &str, role: &str) -> Client {
        self.cli(&["user", "add", name, "--role", role]);
        self.as_role(desk, name, role)
    }

    pub async fn sql(&self) -> PgConnection {
        self.postgres.connect_options().connect().await.unwrap()
    }

    /// As if they had last come through single sign-on so long ago.
    pub async fn hand_to_provider(&self, name: &str, ago: &str) {
        self.run_sql(&format!(
            "update sagadesk.people set sso_issuer = 'x', sso_subject = name, vouched_at = now() - interval '{ago}'
             where name = '{name}'"
        ))
        .await;
    }

    pub async fn run_sql(&self, statements: &str) {
        sqlx::raw_sql(sqlx::AssertSqlSafe(statements)).execute(&mut self.sql().await).await.unwrap();
    }

    pub async fn count(&self, query: &'static str) -> i64 {
        sqlx::query_scalar(query).fetch_one(&mut self.sql().await).await.unwrap()
    }
}
