//! Finds Postgres's programs on this machine and runs them as a user that they accept.

use anyhow::{Context, Result, bail, ensure};
use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

const OLDEST_VERSION: u32 = 15;
/// Where packages keep one folder for each version, off the PATH.
const VERSIONED_PARENTS: [&str; 4] = ["/usr/lib/postgresql", "/usr", "/opt/homebrew/opt", "/usr/local/opt"];

const HOW_TO_INSTALL: &str = "Install it (`sudo apt install postgresql`, `sudo dnf install postgresql-server` or \
    `brew install postgresql`), name the folder of its programs in SAGADESK_POSTGRES_BIN, or set DATABASE_URL to \
    use a server that is running";

/// The folder of the newest version, or of `needed` where there is data of that version.
pub fn find(needed: Option<u32>) -> Result<PathBuf> {
    let folders: Vec<PathBuf> = match std::env::var_os("SAGADESK_POSTGRES_BIN") {
        Some(folder) => vec![folder.into()],
        None => {
            let versioned = VERSIONED_PARENTS
                .iter()
                .flat_map(fs::read_dir)
                .flatten()
                .flatten()
                .map(|entry| entry.path().join("bin"));
            versioned.chain(std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())).collect()
        }
    };
    let installed = folders.iter().filter_map(|folder| {
        let folder = folder.join("initdb").canonicalize().ok()?.parent()?.to_owned();
        Some((version_in(&folder)?, folder))
    });
    let fitting =
        installed.filter(|(version, _)| needed.map_or(*version >= OLDEST_VERSION, |needed| needed == *version));
    match (fitting.min_by_key(|(version, _)| std::cmp::Reverse(*version)), needed) {
        (Some((_, folder)), _) => Ok(folder),
        (None, Some(version)) => bail!("its data needs Postgres {version}, which was not found. {HOW_TO_INSTALL}"),
        (None, None) => bail!("no Postgres {OLDEST_VERSION} or later was found. {HOW_TO_INSTALL}"),
    }
}

fn version_in(folder: &Path) -> Option<u32> {
    let printed = String::from_utf8(Command::new(folder.join("pg_ctl")).arg("--version").output().ok()?.stdout).ok()?;
    printed.split(|letter: char| !letter.is_ascii_digit()).find_map(|number| number.parse().ok())
}

pub struct Programs {
    bin: PathBuf,
    /// Postgres refuses to run as root, so root runs it as this user and group.
    stand_in: Option<(u32, u32)>,
    home: PathBuf,
    _home_handle: File,
}

impl Programs {
    pub fn new(bin: PathBuf, home: &Path) -> Result<Self> {
        let stand_in = rustix::process::geteuid().is_root().then(|| {
            let user = ["postgres", "nobody"].into_iter().find_map(uzers::get_user_by_name);
            user.map(|user| (user.uid(), user.primary_group_id()))
                .context("root needs a user `postgres` or `nobody` to run it as")
        });
        // An inherited handle lets the stand-in reach its folder through parents that it may not enter, and
        // keeps the socket's path short.
        let handle = File::open(home)?;
        rustix::io::fcntl_setfd(&handle, rustix::io::FdFlags::empty())?;
        let through_handle = PathBuf::from(format!("/proc/self/fd/{}", handle.as_raw_fd()));
        let reachable = if through_handle.is_dir() { through_handle } else { home.to_owned() };
        let programs = Self { bin, stand_in: stand_in.transpose()?, home: reachable, _home_handle: handle };
        programs.hand_over(home)?;
        Ok(programs)
    }

    /// The server's folder, by a path that its programs can follow.
    pub fn home(&self) -> &Path {
        &self.home
    }

    pub fn hand_over(&self, path: &Path) -> Result<()> {
        let (user, group) = self.stand_in.unzip();
        Ok(std::os::unix::fs::lchown(path, user, group)?)
    }

    pub fn run(&self, program: &str, arguments: &[&str]) -> Result<()> {
        let mut command = Command::new(self.bin.join(program));
        // The desk's secrets and any PG* settings stay out of the server's environment.
        command.args(arguments).env_clear().env("PATH", "/usr/bin:/bin").env("LC_ALL", "C").current_dir("/");
        // In a group of its own, so that Ctrl-C reaches only the desk.
        command.stdin(Stdio::null()).process_group(0);
        if let Some((user, group)) = self.stand_in {
            command.uid(user).gid(group);
        }
        let output = command.output().with_context(|| format!("cannot run {}", self.bin.join(program).display()))?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
        Ok(())
    }
}
