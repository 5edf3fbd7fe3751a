use super::Client;
use rustix::process::{Pid, Resource, Rlimit, Signal, kill_process, prlimit};
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, ExitStatus, Stdio};

pub fn sagadesk(folder: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_sagadesk"));
    command.current_dir(folder).env_remove("DATABASE_URL").env_remove("RUST_LOG").env("SAGADESK_LISTEN", "127.0.0.1:0");
    command
}

/// A running `sagadesk`. It is killed when dropped.
pub struct Instance {
    client: Client,
    pub process: Child,
    output: BufReader<ChildStdout>,
    log: tempfile::NamedTempFile,
}

impl std::ops::Deref for Instance {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl Instance {
    pub fn start(command: &mut Command, token: &str) -> Self {
        let log = tempfile::NamedTempFile::new().unwrap();
        let mut process = command.stdout(Stdio::piped()).stderr(log.reopen().unwrap()).spawn().unwrap();
        let output = BufReader::new(process.stdout.take().unwrap());
        let mut instance = Self { client: Client::new("", token), process, output, log };
        instance.client.url = instance.printed_address();
        instance
    }

    /// The next one on standard output.
    pub fn printed_address(&mut self) -> String {
        let found = (&mut self.output)
            .lines()
            .find_map(|line| Some(format!("http://{}", line.unwrap().split_once("http://")?.1)));
        found.unwrap_or_else(|| panic!("it printed no address:\n{}", self.log()))
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(self.log.path()).unwrap()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.process), signal).unwrap();
    }

    /// An allocation past it then ends the process.
    pub fn cap_memory(&self, megabytes: u64) {
        let cap = Rlimit { current: Some(megabytes << 20), maximum: None };
        prlimit(Some(Pid::from_child(&self.process)), Resource::Data, cap).unwrap();
    }

    pub fn open_files(&self) -> usize {
        std::fs::read_dir(format!("/proc/{}/fd", self.process.id())).unwrap().count()
    }

    pub async fn exit_status(&mut self) -> ExitStatus {
        super::eventually("the process ends", async || self.process.try_wait().unwrap()).await
    }

    pub fn megabytes(&self, figure: &str) -> u64 {
        megabytes(self.process.id(), figure).unwrap()
    }
}

/// A figure from Linux's status of a process, such as `VmRSS`. `None` once it has ended.
pub fn megabytes(process: u32, figure: &str) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let line = status.lines().find(|line| line.starts_with(figure))?;
    Some(line.split_whitespace().nth(1)?.parse::<u64>().ok()? / 1024)
}

impl Drop for Instance {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
        if std::thread::panicking() {
            self.log()
                .lines()
                .rev()
                .take(30)
                .collect::<Vec<_>>()
                .into_iter()
                .rev()
                .for_each(|line| eprintln!("{line}"));
        }
    }
}

/// Some other program, which prints lines of JSON. It is killed when dropped.
pub struct Program {
    pub process: Child,
    output: tempfile::NamedTempFile,
}

impl Program {
    pub fn start(command: &mut Command) -> Self {
        let output = tempfile::NamedTempFile::new().unwrap();
        let started = command.stdout(output.reopen().unwrap()).spawn();
        Self { process: started.unwrap_or_else(|error| panic!("cannot run {command:?}: {error}")), output }
    }

    pub fn lines(&self) -> Vec<super::Value> {
        let printed = std::fs::read_to_string(self.output.path()).unwrap();
        printed
            .split_inclusive('\n')
            .filter(|line| line.ends_with('\n'))
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    pub async fn until_lines(&self, count: usize) -> Vec<super::Value> {
        super::eventually(&format!("it has printed {count} lines"), async || {
            Some(self.lines()).filter(|own| own.len() >= count)
        })
        .await
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
