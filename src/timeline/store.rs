use super::{Event, Reported, Turn};
use crate::db::{Connection, column, from_json, to_json};
use crate::message::MessageId;
use crate::order::OrderId;
use crate::personal::Personal;
use crate::saga::SagaId;
use crate::{DateTime, Result};
use std::collections::HashMap;

/// Of one order's entries.
pub const MOST_READ: usize = 50_000;

#[derive(Clone, Debug)]
pub struct NewEntry {
    pub order_id: OrderId,
    pub saga_id: Option<SagaId>,
    pub message_id: Option<MessageId>,
    pub event: Event,
    pub detail: Option<Personal>,
}

#[derive(Clone, Debug)]
pub struct StoredEntry {
    pub id: i64,
    pub at: DateTime,
    pub saga_id: Option<SagaId>,
    pub message_id: Option<MessageId>,
    pub event: Event,
}

impl StoredEntry {
    /// By its source's own word, where it has one.
    pub fn happened_at(&self) -> DateTime {
        match &self.event {
            Event::Mirrored(seen) => seen.at.unwrap_or(self.at),
            Event::Reported(reported) => reported.at,
            _ => self.at,
        }
    }
}

/// Sources are read in no particular order. The desk's own entries stay as they were written, whatever its clock did.
fn in_order_of_time(entries: Vec<StoredEntry>) -> Vec<StoredEntry> {
    let mut latest = DateTime::MIN_UTC;
    let mut timed = Vec::from_iter(entries.into_iter().map(|entry| {
        latest = latest.max(entry.at);
        let began_it = matches!(&entry.event, Event::Mirrored(seen) if seen.turn == Some(Turn::Began));
        ((if entry.happened_at() < entry.at { entry.happened_at() } else { latest }, !began_it), entry)
    }));
    timed.sort_by_key(|(place, _)| *place);
    timed.into_iter().map(|(_, entry)| entry).collect()
}

pub async fn append(db: &mut Connection, entries: &[NewEntry], now: DateTime) -> Result<()> {
    if entries.is_empty() {
        return Ok(());
    }
    let events = entries.iter().map(|entry| to_json(&entry.event)).collect::<Result<Vec<_>>>()?;
    sqlx::query!(
        "with new as materialized (
             select nextval('sagadesk.timeline_ids') as id, *
             from unnest($1::text[], $2::uuid[], $3::uuid[], $4::text[], $5::bytea[])
                  as new (order_id, saga_id, message_id, event, detail)
         ), details as (
             insert into sagadesk.timeline_details (order_id, entry_id, detail)
             select order_id, id, detail from new where detail is not null
               and not exists (select from sagadesk.erasures where order_id = new.order_id and event::json ->> 'kind' = 'attempt')
         )
         insert into sagadesk.timeline (order_id, id, at, saga_id, message_id, event)
         select order_id, id, $6, saga_id, message_id, event::json from new",
        column(entries, |entry| &entry.order_id) as _,
        column(entries, |entry| entry.saga_id) as _,
        column(entries, |entry| entry.message_id) as _,
        events as _,
        column(entries, |entry| &entry.detail) as _,
        now,
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Oldest first. Of more than [`MOST_READ`], the latest, after an entry that says so.
pub async fn of_order(db: &mut Connection, order: &OrderId) -> Result<Vec<StoredEntry>> {
    // Forwards, so that the disk can read ahead.
    let rows = sqlx::query!(
        r#"select id, at, saga_id as "saga_id: SagaId", message_id as "message_id: MessageId", event::text as "event!"
           from sagadesk.timeline where order_id = $1 and id >= coalesce(
               (select id from sagadesk.timeline where order_id = $1 order by id desc offset $2 limit 1), 0)
           order by id"#,
        order as _,
        MOST_READ as i64,
    )
    .fetch_all(db)
    .await?;
    let entries = (0..rows.len()).rev().zip(rows).map(|(later, row)| match later {
        MOST_READ => {
            Ok(StoredEntry { id: row.id, at: row.at, saga_id: None, message_id: None, event: Event::Abridged })
        }
        _ => {
            let event = from_json(&row.event)?;
            Ok(StoredEntry { id: row.id, at: row.at, saga_id: row.saga_id, message_id: row.message_id, event })
        }
    });
    entries.collect::<Result<_>>().map(in_order_of_time)
}

/// The events that have come for these orders.
pub async fn reported(db: &mut Connection, orders: &[&OrderId]) -> Result<HashMap<OrderId, Vec<Reported>>> {
    let query = sqlx::query!(
        r#"select order_id as "order_id: OrderId", event::text as "event!" from sagadesk.timeline
           where order_id = any($1) and event ->> 'kind' = 'reported'"#,
        orders as _,
    );
    let mut events = HashMap::<_, Vec<_>>::new();
    for row in query.fetch_all(db).await? {
        events.entry(row.order_id).or_default().push(from_json(&row.event)?);
    }
    Ok(events)
}

/// The first `most_bytes` of each of these entries' details.
pub async fn details(
    db: &mut Connection,
    order: &OrderId,
    ids: &[i64],
    most_bytes: i32,
) -> Result<HashMap<i64, Personal>> {
    let rows = sqlx::query!(
        r#"select entry_id, substr(detail, 1, $3) as "detail!: Personal"
           from sagadesk.timeline_details where order_id = $1 and entry_id = any($2)"#,
        order as _,
        ids,
        most_bytes,
    )
    .fetch_all(db)
    .await?;
    Ok(rows.into_iter().map(|row| (row.entry_id, row.detail)).collect())
}
