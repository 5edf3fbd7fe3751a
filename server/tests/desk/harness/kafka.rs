//! librdkafka's mock cluster, which speaks Kafka's protocol on loopback, with kcat as the team's client.

use super::{Program, Value};
use rdkafka::mocking::MockCluster;
use rdkafka::producer::DefaultProducerContext;
use std::io::Write;
use std::process::{Command, Stdio};

pub struct Kafka {
    pub cluster: MockCluster<'static, DefaultProducerContext>,
}

impl Kafka {
    pub fn with_topics(topics: &[&str], partitions: i32) -> Self {
        let cluster = MockCluster::new(1).unwrap();
        topics.iter().for_each(|topic| cluster.create_topic(topic, partitions, 1).unwrap());
        Self { cluster }
    }

    /// `more` is its further keys.
    pub fn config(&self, more: &str) -> String {
        format!("[brokers.main]\nkind = \"kafka\"\nurl = \"{}\"\n{more}\n", self.cluster.bootstrap_servers())
    }

    fn kcat(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("kcat");
        command.args(["-q", "-b", &self.cluster.bootstrap_servers()]).args(arguments);
        command
    }

    /// Each line is a message, as `key|body`. `headers` are `name=value`.
    pub fn produce(&self, topic: &str, headers: &[&str], lines: impl AsRef<[u8]>) {
        let mut kcat = self.kcat(&["-P", "-t", topic, "-K", "|", "-X", "partitioner=murmur2_random"]);
        kcat.args(headers.iter().flat_map(|header| ["-H", header])).stdin(Stdio::piped());
        let mut kcat = kcat.spawn().expect("kcat, which scripts/test installs");
        kcat.stdin.as_mut().unwrap().write_all(lines.as_ref()).unwrap();
        assert!(kcat.wait().unwrap().success());
    }

    /// Prints each of a topic's messages, from the first on, with its `key`, `headers`, `payload` and `partition`.
    pub fn follow(&self, topic: &str) -> Program {
        Program::start(&mut self.kcat(&["-C", "-t", topic, "-o", "beginning", "-J", "-u", "-E"]))
    }

    pub fn header<'a>(message: &'a Value, name: &str) -> &'a str {
        let mut pairs = message["headers"].as_array().unwrap().chunks(2);
        pairs.find(|pair| pair[0] == name).map_or("", |pair| pair[1].as_str().unwrap())
    }
}
