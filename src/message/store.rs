use super::{Envelope, MessageId};
use crate::db::{Connection, column};
use crate::personal::Personal;
use crate::{Problem, Result};
use std::collections::HashMap;

#[derive(Clone, Debug)]
pub struct Message {
    pub envelope: Envelope,
    /// `None` once erased, or where it was not asked for.
    pub body: Option<Personal>,
    /// The key and headers of one that was taken from a broker. They come and go with its body.
    pub wrapping: Option<Personal>,
}

impl Message {
    pub fn new(envelope: Envelope, body: Option<Personal>) -> Self {
        Self { envelope, body, wrapping: None }
    }

    /// Of its body.
    pub fn bytes(&self) -> usize {
        self.body.as_ref().map_or(0, |body| body.bytes().len())
    }
}

pub async fn insert(db: &mut Connection, messages: &[Message]) -> Result<()> {
    if messages.is_empty() {
        return Ok(());
    }
    sqlx::query!(
        "insert into sagadesk.messages
             (id, order_id, saga_id, type, route, service, caused_by, created_at, traceparent, body, their_id, wrapping)
         select * from unnest($1::uuid[], $2::text[], $3::uuid[], $4::text[], $5::text[], $6::text[], $7::uuid[],
                              $8::timestamptz[], $9::text[], $10::bytea[], $11::text[], $12::bytea[])",
        column(messages, |message| message.envelope.id) as _,
        column(messages, |message| &message.envelope.order_id) as _,
        column(messages, |message| message.envelope.saga_id) as _,
        column(messages, |message| &message.envelope.message_type) as _,
        column(messages, |message| &message.envelope.route) as _,
        column(messages, |message| &message.envelope.service) as _,
        column(messages, |message| message.envelope.caused_by) as _,
        column(messages, |message| message.envelope.created_at) as _,
        column(messages, |message| &message.envelope.traceparent) as _,
        column(messages, |message| &message.body) as _,
        column(messages, |message| &message.envelope.their_id) as _,
        column(messages, |message| &message.wrapping) as _,
    )
    .execute(db)
    .await?;
    Ok(())
}

pub async fn find(db: &mut Connection, ids: &[MessageId], with_bodies: bool) -> Result<HashMap<MessageId, Message>> {
    let rows = sqlx::query!(
        r#"select id as "id: MessageId", order_id as "order_id: crate::order::OrderId",
                  saga_id as "saga_id: crate::saga::SagaId", type as message_type, route, service,
                  caused_by as "caused_by: MessageId", created_at, traceparent, their_id,
                  case when $2 then body end as "body: Personal", case when $2 then wrapping end as "wrapping: Personal"
           from sagadesk.messages where id = any($1)"#,
        ids as _,
        with_bodies,
    )
    .fetch_all(db)
    .await?;
    let messages = rows.into_iter().map(|row| {
        let envelope = Envelope {
            id: row.id,
            order_id: row.order_id,
            saga_id: row.saga_id,
            message_type: row.message_type,
            route: row.route,
            service: row.service,
            caused_by: row.caused_by,
            created_at: row.created_at,
            traceparent: row.traceparent,
            their_id: row.their_id,
        };
        (row.id, Message { envelope, body: row.body, wrapping: row.wrapping })
    });
    Ok(messages.collect())
}

pub async fn get(db: &mut Connection, id: MessageId) -> Result<Message> {
    find(db, &[id], true).await?.remove(&id).ok_or_else(|| Problem::not_found("message", id))
}

/// A webhook's order is known only once it has been followed up.
pub async fn assign(db: &mut Connection, id: MessageId, order: &crate::order::OrderId) -> Result<()> {
    let query = sqlx::query!(
        "update sagadesk.messages
         set order_id = $2, body = case when not exists (select from sagadesk.erasures where order_id = $2) then body end
         where id = $1",
        id as _,
        order as _,
    );
    query.execute(db).await?;
    Ok(())
}

pub async fn empty(db: &mut Connection, id: MessageId) -> Result<()> {
    sqlx::query!("update sagadesk.messages set body = null, wrapping = null where id = $1", id as _)
        .execute(db)
        .await?;
    Ok(())
}

/// For a notice that has been repeated, so that repeats do not pile up.
pub async fn forget(db: &mut Connection, id: MessageId) -> Result<()> {
    sqlx::query!("delete from sagadesk.messages where id = $1", id as _).execute(db).await?;
    Ok(())
}

/// A saga's messages lie together in the primary key, so this needs no index of its own.
pub async fn caused_by(db: &mut Connection, saga: crate::saga::SagaId, cause: MessageId) -> Result<Vec<MessageId>> {
    Ok(sqlx::query_scalar!(
        r#"select id as "id: MessageId" from sagadesk.messages
           where id between $1 and $2 and caused_by = $3 order by created_at"#,
        saga as _,
        saga.last_message() as _,
        cause as _,
    )
    .fetch_all(db)
    .await?)
}

/// Those that are stored, or were until retention removed them.
pub async fn known(db: &mut Connection, ids: &[MessageId]) -> Result<Vec<MessageId>> {
    let query = sqlx::query_scalar!(
        r#"select id as "id!: MessageId" from sagadesk.messages where id = any($1)
           union all select id from sagadesk.removed_ids where id = any($1)"#,
        ids as _,
    );
    Ok(query.fetch_all(db).await?)
}
