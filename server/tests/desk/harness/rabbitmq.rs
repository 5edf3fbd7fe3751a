//! A real RabbitMQ on loopback.

use super::{Program, Value, eventually};
use lapin::message::Delivery;
use lapin::options::{BasicGetOptions, ExchangeDeclareOptions, QueueDeclareOptions};
use lapin::types::{AMQPValue, FieldTable};
use lapin::{BasicProperties, Channel, Connection, ExchangeKind};
use std::process::{Child, Command, Stdio};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

pub struct RabbitMq {
    pub folder: tempfile::TempDir,
    pub url: String,
    /// AMQP's, Erlang's two, and one for TLS.
    pub ports: [u16; 4],
    process: Option<Child>,
    link: Option<(Connection, Channel)>,
}

fn table(fields: Value) -> FieldTable {
    let mut table = FieldTable::default();
    for (name, value) in fields.as_object().into_iter().flatten() {
        let text = || AMQPValue::LongString(value.as_str().unwrap().into());
        table.insert(name.as_str().into(), value.as_i64().map_or_else(text, AMQPValue::LongLongInt));
    }
    table
}

impl RabbitMq {
    pub fn stopped() -> Self {
        let ports = std::array::from_fn(|_| super::free_port());
        let url = format!("amqp://guest:guest@127.0.0.1:{}/", ports[0]);
        Self { folder: tempfile::tempdir().unwrap(), url, ports, process: None, link: None }
    }

    pub async fn new() -> Self {
        let mut broker = Self::stopped();
        broker.start().await;
        broker
    }

    pub async fn start(&mut self) {
        let mut command = Command::new(format!("{ROOT}/server/tests/brokers/rabbitmq"));
        command.args(self.ports.map(|port| port.to_string())).current_dir(self.folder.path()).stdin(Stdio::piped());
        let (process, url) = (self.process.insert(command.spawn().unwrap()), format!("{}%2f", self.url));
        let port = self.ports[0];
        let connection = eventually("RabbitMQ answers", async || {
            assert_eq!(process.try_wait().unwrap(), None, "RabbitMQ has ended");
            // lapin can miss a refusal that comes at once, and then waits for ever.
            tokio::net::TcpStream::connect(("127.0.0.1", port)).await.ok()?;
            Connection::connect(&url, Default::default()).await.ok()
        })
        .await;
        let channel = connection.create_channel().await.unwrap();
        channel.confirm_select(Default::default()).await.unwrap();
        self.link = Some((connection, channel));
    }

    /// As `kill -9` does.
    pub fn crash(&mut self) {
        if let Some(mut process) = self.process.take() {
            process.wait().unwrap();
        }
    }

    /// `more` is its further keys.
    pub fn config(&self, more: &str) -> String {
        format!("[brokers.main]\nkind = \"rabbitmq\"\nurl = \"{}\"\n{more}\n", self.url)
    }

    /// A Python program in the repository, given the broker's address.
    pub fn run(&self, program: &str) -> Program {
        let program = format!("{ROOT}/{program}");
        Program::start(Command::new("python3").args([&program, &self.url]).current_dir(self.folder.path()))
    }

    pub fn channel(&self) -> &Channel {
        &self.link.as_ref().unwrap().1
    }

    pub async fn exchange(&self, name: &str) {
        let durable = ExchangeDeclareOptions { durable: true, ..Default::default() };
        self.channel().exchange_declare(name.into(), ExchangeKind::Topic, durable, Default::default()).await.unwrap();
    }

    pub async fn queue(&self, name: &str, arguments: Value) {
        self.channel().queue_declare(name.into(), QueueDeclareOptions::durable(), table(arguments)).await.unwrap();
    }

    pub async fn bind(&self, queue: &str, exchange: &str, key: &str) {
        let (queue, exchange, key) = (queue.into(), exchange.into(), key.into());
        self.channel().queue_bind(queue, exchange, key, Default::default(), Default::default()).await.unwrap();
    }

    /// How many messages wait in a queue, and how many consumers it has.
    pub async fn load(&self, queue: &str) -> Option<(u32, u32)> {
        let (channel, look) = (
            self.link.as_ref()?.0.create_channel().await.ok()?,
            QueueDeclareOptions { passive: true, ..Default::default() },
        );
        let queue = channel.queue_declare(queue.into(), look, Default::default()).await.ok()?;
        Some((queue.message_count(), queue.consumer_count()))
    }

    pub async fn until_read(&self, queue: &str) {
        eventually(&format!("{queue} is read"), async || {
            self.load(queue).await.filter(|(waiting, readers)| *waiting == 0 && *readers > 0)
        })
        .await;
    }

    /// Returns once the broker has confirmed it.
    pub async fn publish(&self, exchange: &str, key: &str, headers: Value, body: impl AsRef<[u8]>) {
        let properties = BasicProperties::default().with_delivery_mode(2).with_headers(table(headers));
        let confirm =
            self.channel().basic_publish(exchange.into(), key.into(), Default::default(), body.as_ref(), properties);
        assert!(confirm.await.unwrap().await.unwrap().is_ack());
    }

    /// Takes all that waits in a queue.
    pub async fn drain(&self, queue: &str) -> Vec<Delivery> {
        let mut all = Vec::new();
        while let Some(got) = self.channel().basic_get(queue.into(), BasicGetOptions { no_ack: true }).await.unwrap() {
            all.push(got.delivery);
        }
        all
    }

    pub async fn next(&self, queue: &str) -> Delivery {
        let mut all = eventually(&format!("{queue} has a message"), async || {
            Some(self.drain(queue).await).filter(|all| !all.is_empty())
        })
        .await;
        assert_eq!(all.len(), 1);
        all.remove(0)
    }
}

impl Drop for RabbitMq {
    fn drop(&mut self) {
        self.crash();
        if std::thread::panicking() {
            let output = std::fs::read_to_string(self.folder.path().join("output")).unwrap_or_default();
            output.lines().filter(|line| line.contains("error")).take(10).for_each(|line| eprintln!("{line}"));
        }
    }
}
