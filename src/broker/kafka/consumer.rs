//! Reads topics in a consumer group. An offset is stored only for what the desk has committed.

use super::{Kafka, Witness, fault};
use crate::broker::{Batch, Broker, Fault, Header, Inlet, MOST_IN_A_BATCH, Parcel, Reading, Received};
use bytes::Bytes;
use futures::{FutureExt, StreamExt};
use rdkafka::consumer::{Consumer, StreamConsumer};
use rdkafka::message::{BorrowedMessage, Headers};
use rdkafka::{Message, Offset, TopicPartitionList};
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use tokio_util::task::TaskTracker;

const MOST_BATCH_BYTES: usize = 4 << 20;
const CONSUMING: [(&str, &str); 10] = [
    ("isolation.level", "read_committed"),
    ("auto.offset.reset", "earliest"),
    ("enable.auto.offset.store", "false"),
    ("auto.commit.interval.ms", "1000"),
    ("session.timeout.ms", "10000"),
    // So soon is a new topic or partition found.
    ("topic.metadata.refresh.interval.ms", "10000"),
    // What is fetched ahead. With so little, the usual wait for room would be most of the time.
    ("queued.max.messages.kbytes", "4096"),
    ("queued.min.messages", "10000"),
    ("fetch.max.bytes", "4194304"),
    ("fetch.queue.backoff.ms", "20"),
];

struct Member {
    consumer: Option<StreamConsumer<Witness>>,
    leaving: TaskTracker,
}

/// Leaving a group blocks for as long as its broker is down.
impl Drop for Member {
    fn drop(&mut self) {
        let leaving = (self.consumer.take(), self.leaving.token());
        std::thread::spawn(move || drop(leaving));
    }
}

impl Kafka {
    pub(in crate::broker) fn read(&self, broker: &Broker, inlet: &Inlet) -> Result<Reading, Fault> {
        let group = match inlet {
            Inlet::Events => format!("{}.events", broker.group),
            Inlet::Replies => format!("{}.replies", broker.group),
            Inlet::DeadLetters(topic) => format!("{}.dead-letters.{topic}", broker.group),
        };
        let settings = self.with(CONSUMING.into_iter().chain([("group.id", &*group)]));
        let consumer: StreamConsumer<_> =
            settings.create_with_context(Witness::default()).map_err(|error| fault(&error))?;
        let topics = broker.names(inlet);
        consumer.subscribe(&Vec::from_iter(topics.iter().map(String::as_str))).map_err(|error| fault(&error))?;
        let member = Arc::new(Member { consumer: Some(consumer), leaving: self.leaving.clone() });
        let batches = futures::stream::unfold(member, async |member| Some((member.batch().await?, member)));
        Ok(batches
            .flat_map(|(batch, fault)| futures::stream::iter([Ok(batch)].into_iter().chain(fault.map(Err))))
            .boxed())
    }
}

impl Member {
    /// What has come, and the error that followed it. `None` where this consumer cannot go on.
    async fn batch(self: &Arc<Self>) -> Option<(Batch, Option<Fault>)> {
        let consumer = self.consumer.as_ref().filter(|own| own.client().fatal_error().is_none())?;
        let (mut stream, mut messages, mut bytes) = (consumer.stream(), Vec::new(), 0);
        let mut next = stream.next().await;
        let error = loop {
            match next {
                Some(Ok(message)) => {
                    bytes += message.payload_len();
                    messages.push(received(&message));
                }
                Some(Err(error)) => break Some(fault(&error)),
                None => break None,
            }
            let has_room = messages.len() < MOST_IN_A_BATCH && bytes < MOST_BATCH_BYTES;
            next = has_room.then(|| stream.next().now_or_never()).flatten().flatten();
        };
        let places = messages.iter().filter_map(|own| Some((own.parcel.from.as_str(), own.place?)));
        let mut offsets = TopicPartitionList::new();
        for ((topic, partition), last) in
            BTreeMap::from_iter(places.map(|(topic, (partition, at))| ((topic, partition), at)))
        {
            offsets.add_partition_offset(topic, partition, Offset::Offset(last + 1)).ok()?;
        }
        // This fails for a partition that has gone to another instance, which then reads these messages again.
        let member = self.clone();
        let acknowledge = async move { member.consumer.iter().for_each(|own| drop(own.store_offsets(&offsets))) };
        Some((Batch { messages, acknowledge: acknowledge.boxed() }, error))
    }
}

fn received(message: &BorrowedMessage) -> Received {
    let headers = message.headers().into_iter().flat_map(|all| {
        // rdkafka panics at a name that is not UTF-8, which Kafka's protocol forbids.
        (0..all.count()).filter_map(|place| catch_unwind(AssertUnwindSafe(|| all.try_get(place))).ok()?)
    });
    let parcel = Parcel {
        from: message.topic().to_owned(),
        key: message.key().map(Bytes::copy_from_slice),
        headers: headers
            .map(|own| Header { name: own.key.to_owned(), value: own.value.map(Bytes::copy_from_slice) })
            .collect(),
        sent_at_ms: message.timestamp().to_millis(),
        is_tombstone: message.payload().is_none(),
        body: Bytes::copy_from_slice(message.payload().unwrap_or_default()),
        ..Parcel::default()
    };
    Received { parcel, place: Some((message.partition(), message.offset())), first_arrival: None }
}
