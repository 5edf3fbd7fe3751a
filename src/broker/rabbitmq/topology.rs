//! Queues, exchanges and bindings. Each question has a channel of its own, since a no closes it.

use super::line::{Line, fault, short};
use crate::broker::Fault;
use lapin::ExchangeKind;
use lapin::options::{ExchangeDeclareOptions, QueueDeclareOptions};
use lapin::types::FieldTable;

impl Line {
    pub async fn find_queue(&self, queue: &str) -> Result<(), Fault> {
        self.declare_queue(queue, QueueDeclareOptions { passive: true, ..Default::default() }).await
    }

    /// One that the team has made, as a quorum queue for instance, is used as it is.
    pub async fn provide_queue(&self, queue: &str) -> Result<(), Fault> {
        match self.find_queue(queue).await {
            Err(Fault::Declined(_)) => self.declare_queue(queue, QueueDeclareOptions::durable()).await,
            outcome => outcome,
        }
    }

    pub async fn find_exchange(&self, exchange: &str) -> Result<(), Fault> {
        self.declare_fanout(exchange, ExchangeDeclareOptions { passive: true, ..Default::default() }).await
    }

    /// It leads to that queue alone, and goes when the queue does.
    pub async fn provide_exchange_to(&self, queue: &str, exchange: &str) -> Result<(), Fault> {
        self.find_queue(queue).await?;
        self.declare_fanout(
            exchange,
            ExchangeDeclareOptions { auto_delete: true, durable: true, ..Default::default() },
        )
        .await?;
        self.bind(queue, exchange, "").await
    }

    pub async fn bind(&self, queue: &str, exchange: &str, key: &str) -> Result<(), Fault> {
        let (channel, none) = (self.channel().await?, FieldTable::default());
        channel.queue_bind(short(queue)?, short(exchange)?, short(key)?, Default::default(), none).await.map_err(fault)
    }

    async fn declare_queue(&self, queue: &str, options: QueueDeclareOptions) -> Result<(), Fault> {
        let channel = self.channel().await?;
        channel.queue_declare(short(queue)?, options, FieldTable::default()).await.map(drop).map_err(fault)
    }

    async fn declare_fanout(&self, exchange: &str, options: ExchangeDeclareOptions) -> Result<(), Fault> {
        let channel = self.channel().await?;
        channel
            .exchange_declare(short(exchange)?, ExchangeKind::Fanout, options, FieldTable::default())
            .await
            .map_err(fault)
    }
}
