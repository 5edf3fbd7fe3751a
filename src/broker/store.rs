use crate::Result;
use crate::db::Connection;
use crate::order::OrderId;
use std::collections::HashSet;
use uuid::Uuid;

/// Gives those that are new.
pub async fn note_receipts(db: &mut Connection, receipts: &[Uuid]) -> Result<HashSet<Uuid>> {
    let query = sqlx::query_scalar!(
        "insert into sagadesk.broker_receipts select * from unnest($1::uuid[]) on conflict do nothing returning digest",
        receipts,
    );
    Ok(query.fetch_all(db).await?.into_iter().collect())
}

/// One of these orders that has a broker's dead letter which is neither sent back nor archived.
pub async fn any_unsent_of(db: &mut Connection, orders: &[OrderId]) -> Result<Option<OrderId>> {
    let query = sqlx::query_scalar!(
        r#"select order_id as "id!: OrderId" from sagadesk.dead_letters
           where order_id = any($1) and state in ('open', 'retrying')
             and (select wrapping is not null from sagadesk.messages where id = message_id) limit 1"#,
        orders as _,
    );
    Ok(query.fetch_optional(db).await?)
}
