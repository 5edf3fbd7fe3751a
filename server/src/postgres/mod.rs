//! A private Postgres under the data folder. It listens only on a socket in a folder that no other user can
//! enter, and asks for a password besides. Every process that uses it holds a shared lock, and the last one
//! to leave stops it. After a `kill -9` it is still running, and the next start takes it over.

mod programs;

use anyhow::{Context, Result, bail, ensure};
use programs::Programs;
use rand::distr::{Alphanumeric, SampleString};
use sqlx::postgres::PgConnectOptions;
use std::fs::{self, DirBuilder, File, Permissions};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

const USER: &str = "sagadesk";
const SOCKET: &str = ".s.PGSQL.5432";
/// A socket's whole path must fit in 104 bytes.
const LONGEST_SOCKET_FOLDER: usize = 85;
const LONGEST_START: Duration = Duration::from_secs(120);

/// One of Postgres's client programs, of the newest version on this machine.
pub fn client(program: &str) -> std::process::Command {
    let beside_a_server = programs::find(None).map(|bin| bin.join(program));
    std::process::Command::new(beside_a_server.unwrap_or_else(|_| program.into()))
}

pub struct PrivatePostgres {
    /// Ours alone. The server's own folder is inside it.
    folder: PathBuf,
    programs: Programs,
    password: String,
    in_use: File,
}

impl PrivatePostgres {
    pub fn start(data_dir: &Path) -> Result<Self> {
        let folder = std::path::absolute(data_dir)?.join("postgres");
        Self::start_in(&folder).with_context(|| format!("cannot start a private Postgres in {}", folder.display()))
    }

    fn start_in(folder: &Path) -> Result<Self> {
        let version =
            fs::read_to_string(folder.join("server/data/PG_VERSION")).ok().and_then(|text| text.trim().parse().ok());
        let bin = programs::find(version)?;
        DirBuilder::new().recursive(true).mode(0o700).create(folder.join("server"))?;
        ensure!(
            fs::metadata(folder)?.uid() == rustix::process::geteuid().as_raw(),
            "it belongs to another user. Run this as that user, or choose another --data-dir"
        );
        fs::set_permissions(folder, Permissions::from_mode(0o700))?;

        let turn = take_turn(folder)?;
        let in_use = File::create(folder.join("in-use.lock"))?;
        in_use.lock_shared()?;
        let programs = Programs::new(bin, &folder.join("server"))?;
        if !folder.join("server/data").exists() {
            initialise(folder, &programs)?;
        }
        let password = fs::read_to_string(folder.join("password"))?;
        drop(turn);
        let postgres = Self { folder: folder.to_owned(), programs, password, in_use };
        postgres.ensure_running()?;
        Ok(postgres)
    }

    /// Stops the server and deletes its data, unless another process is using it.
    pub fn discard(data_dir: &Path) -> Result<()> {
        if !data_dir.join("postgres").exists() {
            return Ok(());
        }
        let postgres = Self::start(data_dir)?;
        ensure!(
            postgres.in_use.try_lock().is_ok(),
            "another sagadesk is using {}; choose a --data-dir",
            data_dir.display()
        );
        drop(postgres);
        Ok(fs::remove_dir_all(data_dir.join("postgres"))?)
    }

    pub fn ensure_running(&self) -> Result<()> {
        let _turn = take_turn(&self.folder)?;
        let began = Instant::now();
        // Its pid file may be stale, or what is left of a killed server may take a moment to go.
        while UnixStream::connect(self.socket_folder().join(SOCKET)).is_err() {
            let home = self.programs.home().display();
            let (data, log, socket) = (format!("{home}/data"), format!("{home}/log"), format!("-k '{home}'"));
            let timeout = LONGEST_START.as_secs().to_string();
            match self.programs.run("pg_ctl", &["start", "-w", "-t", &timeout, "-D", &data, "-l", &log, "-o", &socket])
            {
                Ok(()) => break,
                Err(_) if began.elapsed() < Duration::from_secs(10) => std::thread::sleep(Duration::from_millis(500)),
                Err(_) if self.has_full_disk() => {
                    bail!("the disk of {} is full. Make room on it", self.folder.display())
                }
                Err(error) => bail!("{error:#}\nIts log is {}", self.folder.join("server/log").display()),
            }
        }
        Ok(())
    }

    /// It has no room for another file of the write-ahead log.
    fn has_full_disk(&self) -> bool {
        rustix::fs::statvfs(&self.folder).is_ok_and(|disk| disk.f_bavail.saturating_mul(disk.f_frsize) < 16 << 20)
    }

    /// As a crash would: the next start recovers from the write-ahead log.
    pub fn crash(&self) -> Result<()> {
        self.stop("immediate")
    }

    pub fn connect_options(&self) -> PgConnectOptions {
        let options = PgConnectOptions::new_without_pgpass().socket(self.socket_folder()).port(5432);
        options
            .username(USER)
            .password(&self.password)
            .database("postgres")
            .ssl_mode(sqlx::postgres::PgSslMode::Disable)
    }

    pub fn url(&self) -> String {
        let folder = self.socket_folder();
        let host =
            percent_encoding::percent_encode(folder.as_os_str().as_encoded_bytes(), percent_encoding::NON_ALPHANUMERIC);
        format!("postgres://{USER}:{}@localhost:5432/postgres?host={host}&sslmode=disable", self.password)
    }

    fn socket_folder(&self) -> PathBuf {
        let plain = self.folder.join("server");
        if plain.as_os_str().len() <= LONGEST_SOCKET_FOLDER { plain } else { self.programs.home().to_owned() }
    }

    fn stop(&self, mode: &str) -> Result<()> {
        self.programs
            .run("pg_ctl", &["stop", "-w", "-m", mode, "-D", &format!("{}/data", self.programs.home().display())])
    }
}

impl Drop for PrivatePostgres {
    fn drop(&mut self) {
        if let Ok(_turn) = take_turn(&self.folder)
            && self.in_use.try_lock().is_ok()
            && let Err(error) = self.stop("fast")
        {
            tracing::warn!(error = format!("{error:#}"), "cannot stop the private Postgres");
        }
        let _ = self.in_use.unlock();
    }
}

/// Starting and stopping take turns among processes.
fn take_turn(folder: &Path) -> Result<File> {
    let lock = File::create(folder.join("turn.lock"))?;
    lock.lock()?;
    Ok(lock)
}

/// In a folder apart that is then renamed, so that a half-made one is never mistaken for data.
fn initialise(folder: &Path, programs: &Programs) -> Result<()> {
    let password = Alphanumeric.sample_string(&mut rand::rng(), 40);
    let mut kept = File::create(folder.join("password"))?;
    kept.write_all(password.as_bytes())?;
    kept.sync_all()?;

    let (server, home) = (folder.join("server"), programs.home().display());
    if server.join("new").exists() {
        fs::remove_dir_all(server.join("new"))?;
    }
    fs::write(server.join("password"), &password)?;
    programs.hand_over(&server.join("password"))?;
    let (data, password_file) = (format!("--pgdata={home}/new"), format!("--pwfile={home}/password"));
    // Nobody can listen in on its socket, and in a debug build SCRAM is so slow that a burst of connections times out.
    let (by_socket, by_network) = ("--auth-local=password", "--auth-host=scram-sha-256");
    programs
        .run("initdb", &[&data, &password_file, "-U", USER, by_socket, by_network, "--encoding=UTF8", "--no-locale"])?;
    fs::remove_file(server.join("password"))?;

    let mut settings = File::options().append(true).open(server.join("new/postgresql.conf"))?;
    settings.write_all(include_bytes!("postgresql.conf"))?;
    settings.sync_all()?;
    Ok(fs::rename(server.join("new"), server.join("data"))?)
}
