use super::contents::Contents;
use super::{Definition, Saga, SagaId, SagaState};
use crate::db::{Connection, column, digest, from_json, to_json};
use crate::money::{Currency, Money};
use crate::order::OrderId;
use crate::personal::Personal;
use crate::{DateTime, Result};
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::Arc;

#[derive(Clone, Debug)]
pub struct StoredSaga {
    pub saga: Saga,
    pub version: i64,
    pub state: SagaState,
    pub started_at: DateTime,
    pub state_since: DateTime,
    pub wake_at: Option<DateTime>,
    /// Only the `traceparent`, unless the saga was loaded with a lock.
    pub contents: Contents,
}

/// A stored definition never changes, so each is read once.
#[derive(Debug, Default)]
pub struct Definitions(Mutex<HashMap<i64, Arc<Definition>>>);

impl Definitions {
    pub fn id_of(definition: &Definition) -> Result<i64> {
        to_json(definition).map(digest)
    }

    /// Registers it, and gives the one copy that its sagas share.
    pub async fn adopt(db: &mut Connection, definition: Definition) -> Result<Arc<Definition>> {
        Self::register(db, &definition).await?;
        Ok(Arc::new(definition))
    }

    pub async fn register(db: &mut Connection, definition: &Definition) -> Result<()> {
        sqlx::query!(
            "insert into sagadesk.definitions (id, definition) values ($1, $2::text::jsonb) on conflict do nothing",
            Self::id_of(definition)?,
            to_json(definition)?,
        )
        .execute(db)
        .await?;
        Ok(())
    }

    async fn get(&self, db: &mut Connection, id: i64) -> Result<Arc<Definition>> {
        let known = || self.0.lock();
        if let Some(definition) = known().get(&id) {
            return Ok(definition.clone());
        }
        let json =
            sqlx::query_scalar!(r#"select definition::text as "json!" from sagadesk.definitions where id = $1"#, id)
                .fetch_one(db)
                .await?;
        Ok(known().entry(id).or_insert(Arc::new(from_json(&json)?)).clone())
    }
}

struct Row {
    id: SagaId,
    order_id: OrderId,
    definition_id: i64,
    state: SagaState,
    progress: String,
    version: i64,
    amount: Option<i64>,
    currency: Option<Currency>,
    started_at: DateTime,
    state_since: DateTime,
    wake_at: Option<DateTime>,
    traceparent: Option<String>,
    payment_method: Option<Personal>,
    input: Option<Personal>,
    results: Option<Personal>,
}

async fn from_rows(db: &mut Connection, definitions: &Definitions, rows: Vec<Row>) -> Result<Vec<StoredSaga>> {
    let mut sagas = Vec::with_capacity(rows.len());
    for row in rows {
        let Row { id, order_id, version, state, started_at, state_since, wake_at, .. } = row;
        let Row { traceparent, payment_method, input, results, .. } = row;
        let saga = Saga {
            id,
            order_id,
            definition: definitions.get(db, row.definition_id).await?,
            total: Money::from_columns(row.amount, row.currency),
            progress: from_json(&row.progress)?,
            payments: Vec::new(),
        };
        let contents = Contents { traceparent, payment_method, input, results };
        sagas.push(StoredSaga { saga, version, state, started_at, state_since, wake_at, contents });
    }
    Ok(sagas)
}

/// Locks in order of id, so that two batches cannot deadlock.
pub async fn lock(db: &mut Connection, definitions: &Definitions, ids: &[SagaId]) -> Result<Vec<StoredSaga>> {
    let rows = sqlx::query_as!(
        Row,
        r#"select id as "id: _", order_id as "order_id: _", definition_id, state as "state: _",
                  progress::text as "progress!", version, amount, currency as "currency: _",
                  started_at, state_since, wake_at, traceparent,
                  payment_method as "payment_method: _", input as "input: _", results as "results: _"
           from sagadesk.sagas where id = any($1) order by id for no key update"#,
        ids as _,
    )
    .fetch_all(&mut *db)
    .await?;
    from_rows(db, definitions, rows).await
}

/// The sagas with these ids and those of these orders, oldest first.
pub async fn find(
    db: &mut Connection,
    definitions: &Definitions,
    ids: &[SagaId],
    orders: &[OrderId],
) -> Result<Vec<StoredSaga>> {
    let rows = sqlx::query_as!(
        Row,
        r#"select id as "id: _", order_id as "order_id: _", definition_id, state as "state: _",
                  progress::text as "progress!", version, amount, currency as "currency: _",
                  started_at, state_since, wake_at, traceparent,
                  null::text as "payment_method: _", null::bytea as "input: _", null::bytea as "results: _"
           from sagadesk.sagas where id = any($1) or order_id = any($2) order by id"#,
        ids as _,
        orders as _,
    )
    .fetch_all(&mut *db)
    .await?;
    from_rows(db, definitions, rows).await
}

pub struct NewSaga<'a> {
    pub stored: &'a StoredSaga,
    pub definition_id: i64,
    pub idempotency_key: Option<&'a str>,
    pub fingerprint: i64,
}

/// Gives the ids of those whose key was not taken.
/// Where they `cannot_clash`, it looks for none, which is quicker, and gives nothing.
pub async fn insert(db: &mut Connection, sagas: &[NewSaga<'_>], cannot_clash: bool) -> Result<Vec<SagaId>> {
    let progress = sagas.iter().map(|new| to_json(&new.stored.saga.progress)).collect::<Result<Vec<_>>>()?;
    Ok(sqlx::query_scalar!(
        r#"with new as not materialized (
               select id, order_id, name, definition_id, state, progress::json, 1, amount, currency, started_at, since,
                      at_step, at_route, wake_at, key, fingerprint, traceparent, adopts, is_ledger,
                      convert_from(payment_method, 'utf8'), input
               from unnest($1::uuid[], $2::text[], $3::text[], $4::bigint[], $5::text[], $6::text[], $7::bigint[],
                           $8::text[], $9::timestamptz[], $10::text[], $11::bigint[], $12::text[], $13::bytea[],
                           $14::bytea[], $16::text[],
                           $15::timestamptz[], $17::timestamptz[], $18::boolean[], $19::text[], $20::text[])
                    as new (id, order_id, name, definition_id, state, progress, amount,
                            currency, wake_at, key, fingerprint, traceparent, payment_method, input, adopts,
                            started_at, since, is_ledger, at_step, at_route)
           ), added as (insert into sagadesk.sagas select * from new where $21)
           insert into sagadesk.sagas select * from new where not $21 order by order_id
           on conflict do nothing
           returning id as "id: SagaId""#,
        column(sagas, |new| new.stored.saga.id) as _,
        column(sagas, |new| &new.stored.saga.order_id) as _,
        column(sagas, |new| &new.stored.saga.definition.name) as _,
        column(sagas, |new| new.definition_id) as _,
        column(sagas, |new| new.stored.state) as _,
        progress as _,
        column(sagas, |new| new.stored.saga.total.map(|total| total.amount)) as _,
        column(sagas, |new| new.stored.saga.total.map(|total| total.currency)) as _,
        column(sagas, |new| new.stored.wake_at) as _,
        column(sagas, |new| new.idempotency_key) as _,
        column(sagas, |new| new.fingerprint) as _,
        column(sagas, |new| new.stored.contents.traceparent.as_deref()) as _,
        column(sagas, |new| new.stored.contents.payment_method.as_ref()) as _,
        column(sagas, |new| new.stored.contents.input.as_ref()) as _,
        column(sagas, |new| new.stored.started_at) as _,
        column(sagas, |new| new.stored.saga.progress.adopts.as_deref()) as _,
        column(sagas, |new| new.stored.state_since) as _,
        column(sagas, |new| new.stored.saga.ledger().is_some()) as _,
        column(sagas, |new| new.stored.saga.at_step()) as _,
        column(sagas, |new| new.stored.saga.at_route()) as _,
        cannot_clash,
    )
    .fetch_all(db)
    .await?)
}

pub async fn update(db: &mut Connection, sagas: &[&StoredSaga]) -> Result<()> {
    if sagas.is_empty() {
        return Ok(());
    }
    let progress = sagas.iter().map(|stored| to_json(&stored.saga.progress)).collect::<Result<Vec<_>>>()?;
    sqlx::query!(
        "update sagadesk.sagas
         set state = new.state, progress = new.progress::json, version = new.version,
             state_since = new.state_since, wake_at = new.wake_at, results = new.results,
             at_step = new.at_step, at_route = new.at_route,
             filed_under = case when sagas.at_step is distinct from new.at_step then '' else filed_under end
         from unnest($1::uuid[], $2::text[], $3::text[], $4::bigint[], $5::timestamptz[], $6::timestamptz[], $7::bytea[],
                     $8::text[], $9::text[])
              as new (id, state, progress, version, state_since, wake_at, results, at_step, at_route)
         where sagas.id = new.id",
        column(sagas, |stored| stored.saga.id) as _,
        column(sagas, |stored| stored.state) as _,
        progress as _,
        column(sagas, |stored| stored.version) as _,
        column(sagas, |stored| stored.state_since) as _,
        column(sagas, |stored| stored.wake_at) as _,
        column(sagas, |stored| stored.contents.results.as_ref()) as _,
        column(sagas, |stored| stored.saga.at_step()) as _,
        column(sagas, |stored| stored.saga.at_route()) as _,
    )
    .execute(db)
    .await?;
    Ok(())
}

pub async fn redefine(db: &mut Connection, StoredSaga { saga, .. }: &StoredSaga) -> Result<()> {
    sqlx::query!(
        "update sagadesk.sagas set name = $2, definition_id = $3, progress = $4::text::json where id = $1",
        saga.id as _,
        saga.definition.name,
        Definitions::id_of(&saga.definition)?,
        to_json(&saga.progress)?,
    )
    .execute(db)
    .await?;
    Ok(())
}

pub async fn ids_of_orders(db: &mut Connection, orders: &[OrderId]) -> Result<Vec<SagaId>> {
    let query =
        sqlx::query_scalar!(r#"select id as "id: SagaId" from sagadesk.sagas where order_id = any($1)"#, orders as _);
    Ok(query.fetch_all(db).await?)
}

/// These, and the other sagas of their orders.
pub async fn with_their_orders(db: &mut Connection, ids: &[SagaId]) -> Result<Vec<SagaId>> {
    let query = sqlx::query_scalar!(
        r#"select id as "id: SagaId" from sagadesk.sagas
           where order_id = any(array(select order_id from sagadesk.sagas where id = any($1)))"#,
        ids as _,
    );
    Ok(query.fetch_all(db).await?)
}

pub async fn state_of(db: &mut Connection, id: SagaId) -> Result<SagaState> {
    let query = sqlx::query_scalar!(r#"select state as "state: SagaState" from sagadesk.sagas where id = $1"#, id as _);
    Ok(query.fetch_one(db).await?)
}

pub async fn due(db: &mut Connection, now: DateTime, most: i64) -> Result<Vec<SagaId>> {
    Ok(sqlx::query_scalar!(
        r#"select id as "id: SagaId" from sagadesk.sagas where wake_at <= $1 order by wake_at limit $2"#,
        now,
        most,
    )
    .fetch_all(db)
    .await?)
}
