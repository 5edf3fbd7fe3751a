//! The keys by which a repeated start is known.

use super::store::NewSaga;
use super::{SagaId, SagaState};
use crate::Result;
use crate::db::{Connection, column};
use crate::personal::Personal;
use std::collections::HashMap;

/// An order's page reads them all.
pub const MOST_OF_AN_ORDER: i64 = 1000;

pub struct Original {
    pub id: SagaId,
    pub state: SagaState,
    pub fingerprint: i64,
    pub input: Option<Personal>,
}

/// The saga that holds a start's key.
pub async fn holder(db: &mut Connection, new: &NewSaga<'_>) -> Result<Option<Original>> {
    Ok(sqlx::query_as!(
        Original,
        r#"select id as "id: _", state as "state: _", fingerprint, input as "input: _" from sagadesk.sagas
           where idempotency_key = $1 and idempotency_key >= ' '
              or ($1 is null and order_id = $2 and name = $3 and idempotency_key is null)"#,
        new.idempotency_key,
        new.stored.saga.order_id as _,
        new.stored.saga.definition.name,
    )
    .fetch_optional(db)
    .await?)
}

pub enum Refusal {
    /// Its key started a saga that retention has removed.
    Spent {
        id: SagaId,
        state: SagaState,
        fingerprint: i64,
    },
    TooMany,
}

/// Deletes those of the rows just inserted that may not start. Asked before the insert, it could miss a saga that was
/// being removed at that moment.
pub async fn take_back_refused(db: &mut Connection, new: &[NewSaga<'_>]) -> Result<HashMap<SagaId, Refusal>> {
    let query = sqlx::query!(
        r#"with refused as materialized (
               select new.id, spent.saga_id, spent.state, spent.fingerprint
               from unnest($1::uuid[], $2::text[], $3::text[], $4::text[]) as new (id, order_id, name, key)
               left join lateral (
                   select * from sagadesk.spent_keys
                   where exists (select from sagadesk.spent_keys) and digest = sagadesk.start_key(order_id, name, key)
                   offset 0) spent on true
               where spent.saga_id is not null
                  or key is not null and exists (select from sagadesk.sagas where order_id = new.order_id offset $5)),
           deleted as (delete from sagadesk.sagas where id = any(array(select id from refused)))
           select id as "id!: SagaId", saga_id as "saga_id?: SagaId", state as "state?: SagaState",
                  fingerprint as "fingerprint?" from refused"#,
        column(new, |new| new.stored.saga.id) as _,
        column(new, |new| &new.stored.saga.order_id) as _,
        column(new, |new| &new.stored.saga.definition.name) as _,
        column(new, |new| new.idempotency_key) as _,
        MOST_OF_AN_ORDER,
    );
    let refusals = query.fetch_all(db).await?.into_iter().map(|row| match (row.saga_id, row.state, row.fingerprint) {
        (Some(id), Some(state), Some(fingerprint)) => (row.id, Refusal::Spent { id, state, fingerprint }),
        _ => (row.id, Refusal::TooMany),
    });
    Ok(refusals.collect())
}
