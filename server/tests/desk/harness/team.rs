use super::{Client, Instance, Value, World, eventually};
use sagadesk::postgres::PrivatePostgres;
use sqlx::{AssertSqlSafe, ConnectOptions, PgConnection};
use std::fs::{Permissions, set_permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};

/// A team's own database, beside the desk's on the same server.
pub struct Team {
    pub world: World,
    pub db: PgConnection,
}

impl Team {
    /// The role `reader` may only select, and `writer` may change rows too.
    pub async fn with_tables(tables: &str) -> Self {
        let world = World::new().await;
        world.run_sql("create database team").await;
        world
            .run_sql("create role reader login password 'r' connection limit 2; create role writer login password 'w'")
            .await;
        let db = world.postgres.connect_options().database("team").connect().await.unwrap();
        let mut team = Self { world, db };
        team.run(
            "alter default privileges grant select on tables to reader;
                  alter default privileges grant all on tables to writer",
        )
        .await;
        team.run(tables).await;
        team
    }

    pub fn url(&self, role: &str) -> String {
        let options = self.world.postgres.url();
        format!("postgres://{role}:{}@localhost/team?{}", &role[..1], options.split_once('?').unwrap().1)
    }

    /// `keys` go under `[sources.NAME]`, and `[QUERY` in them starts one of its queries.
    pub fn source(&self, name: &str, keys: &str) -> String {
        let url = self.url(if keys.contains("writes = true") { "writer" } else { "reader" });
        let keys = keys.replace("[QUERY.", &format!("[sources.{name}.queries."));
        format!("[sources.{name}]\nurl = \"{url}\"\npoll_every = \"50ms\"\n{keys}\n")
    }

    /// As the source `billing`.
    pub async fn serve(&self, keys: &str) -> Instance {
        let desk = self.world.serve(&self.source("billing", keys));
        desk.until_sources_are("live").await;
        desk
    }

    pub async fn connect(&self) -> PgConnection {
        self.world.postgres.connect_options().database("team").connect().await.unwrap()
    }

    pub async fn run(&mut self, statements: &str) {
        sqlx::raw_sql(AssertSqlSafe(statements)).execute(&mut self.db).await.unwrap();
    }

    pub async fn count(&mut self, query: &str) -> i64 {
        sqlx::query_scalar(AssertSqlSafe(query)).fetch_one(&mut self.db).await.unwrap()
    }

    pub async fn until(&mut self, query: &str, count: i64) {
        eventually(&format!("{query} gives {count}"), async || (self.count(query).await == count).then_some(())).await;
    }
}

/// A standby that streams from the team's server.
pub struct Replica {
    pub url: String,
    pub postgres: PrivatePostgres,
    _folder: tempfile::TempDir,
}

impl Replica {
    pub async fn lose_primary(&self) {
        let mut db = self.postgres.connect_options().connect().await.unwrap();
        for statement in ["alter system set primary_conninfo = ''", "select pg_reload_conf()"] {
            sqlx::raw_sql(statement).execute(&mut db).await.unwrap();
        }
    }
}

impl Team {
    pub async fn replica(&mut self) -> Replica {
        let folder = tempfile::tempdir().unwrap();
        self.run("select pg_backup_start('replica', true)").await;
        super::template::copy_server(self.world.folder.path(), folder.path());
        let label: String =
            sqlx::query_scalar("select labelfile from pg_backup_stop(false)").fetch_one(&mut self.db).await.unwrap();
        let server = folder.path().join("postgres/server");
        for stale in ["data/postmaster.pid", ".s.PGSQL.5432", ".s.PGSQL.5432.lock"] {
            std::fs::remove_file(server.join(stale)).unwrap();
        }
        let owner = std::fs::metadata(&server).unwrap().uid();
        // The primary's folder is closed to the user that the server runs as.
        [self.world.folder.path(), &self.world.folder.path().join("postgres")]
            .iter()
            .for_each(|path| set_permissions(path, Permissions::from_mode(0o711)).unwrap());
        let following = format!("primary_conninfo = '{}'", self.world.postgres.url());
        for (file, text) in
            [("backup_label", label), ("standby.signal", String::new()), ("postgresql.auto.conf", following)]
        {
            std::fs::write(server.join("data").join(file), text).unwrap();
            std::os::unix::fs::chown(server.join("data").join(file), Some(owner), None).unwrap();
        }
        let postgres = PrivatePostgres::start(folder.path()).unwrap();
        let url = format!("postgres://reader:r@localhost/team?{}", postgres.url().split_once('?').unwrap().1);
        Replica { url, postgres, _folder: folder }
    }
}

impl Client {
    pub async fn until_sources_are(&self, state: &str) {
        let is_reached =
            async || self.list("/sources").await.iter().all(|source| source["state"] == state).then_some(());
        eventually(&format!("every source is {state}"), is_reached).await;
    }

    /// Waits until the JSON at a path, which may not exist yet, has a value at a pointer.
    pub async fn until_at(&self, path: &str, pointer: &str, value: impl Into<Value>) {
        let (value, began) = (value.into(), std::time::Instant::now());
        eventually(&format!("{path} has {value} at {pointer}"), async || {
            let json = self.page(&format!("/api/v1{path}")).await.json;
            assert!(began.elapsed().as_secs() < 40, "{path} has no {value} at {pointer}: {json}");
            (json.pointer(pointer) == Some(&value)).then_some(())
        })
        .await;
    }

    pub async fn until_entry(&self, order: &str, text: &str) {
        let began = std::time::Instant::now();
        eventually(&format!("{order} has “{text}”"), async || {
            let timeline = self.page(&format!("/api/v1/orders/{order}/timeline")).await.json;
            assert!(began.elapsed().as_secs() < 40, "{order} has no “{text}”: {timeline}");
            timeline["items"].as_array()?.iter().any(|entry| entry["text"] == text).then_some(())
        })
        .await;
    }
}

impl Team {
    /// With the SDK's outbox table, and a desk that relays it to the destination `out`.
    pub async fn relaying(url: &str, more: &str) -> (Self, Instance) {
        let team = Self::with_tables(sagadesk_sdk::outbox::SCHEMA).await;
        let desk = team
            .serve(&format!("preset = \"sagadesk\"\nwrites = true\n[destinations.out]\nurl = \"{url}\"\n{more}"))
            .await;
        (team, desk)
    }

    /// Each has its number as `n`, and its order is `A-` and that number's remainder by `orders`.
    pub async fn relay(&mut self, kind: &str, numbers: std::ops::Range<usize>, orders: usize) {
        self.run(&format!(
            "insert into sagadesk_outbox (order_id, destination, type, payload)
             select 'A-' || n % {orders}, 'out', {kind}, json_build_object('n', n) from generate_series({}, {} - 1) n",
            numbers.start, numbers.end,
        ))
        .await;
    }
}
