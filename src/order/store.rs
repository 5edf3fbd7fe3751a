use super::{OrderId, fold};
use crate::db::{Connection, column};
use crate::listing::{self, Filter, Page, TimeAnd};
use crate::money::{Currency, Money};
use crate::personal::Personal;
use crate::problem::Code;
use crate::saga::SagaState;
use crate::time::Zone;
use crate::{DateTime, Problem, Result, retention};

#[derive(Clone, Debug)]
pub struct StoredOrder {
    pub id: OrderId,
    pub placed_at: DateTime,
    pub amount: Option<i64>,
    pub currency: Option<Currency>,
    pub customer_id: Option<String>,
    pub email: Option<Personal>,
    pub name: Option<Personal>,
    pub items: Option<Personal>,
    pub source: Option<String>,
    pub their_state: Option<String>,
}

pub struct NewOrder<'a> {
    pub id: &'a OrderId,
    pub total: Option<Money>,
    pub customer_id: Option<&'a str>,
    pub email: Option<&'a str>,
    pub name: Option<&'a str>,
}

/// An order that exists keeps what it has, and gains what it lacked.
pub async fn place(db: &mut Connection, orders: &[NewOrder<'_>], now: DateTime) -> Result<()> {
    if orders.is_empty() {
        return Ok(());
    }
    sqlx::query!(
        "insert into sagadesk.orders as known (id, folded_id, amount, currency, customer_id, email, name, placed_at)
         select distinct on (id) *, $8::timestamptz
         from unnest($1::text[], $2::text[], $3::bigint[], $4::text[], $5::text[], $6::text[], $7::text[]) as new (id)
         order by id
         on conflict (id) do update
         set amount = coalesce(known.amount, excluded.amount), currency = coalesce(known.currency, excluded.currency),
             customer_id = coalesce(known.customer_id, excluded.customer_id),
             email = coalesce(known.email, excluded.email), name = coalesce(known.name, excluded.name)",
        column(orders, |order| order.id) as _,
        column(orders, |order| fold(order.id.as_ref())) as _,
        column(orders, |order| order.total.map(|total| total.amount)) as _,
        column(orders, |order| order.total.map(|total| total.currency)) as _,
        column(orders, |order| order.customer_id) as _,
        column(orders, |order| order.email.map(fold)) as _,
        column(orders, |order| order.name) as _,
        now,
    )
    .execute(db)
    .await?;
    Ok(())
}

/// In the order of `ids`.
pub async fn find(db: &mut Connection, ids: &[OrderId]) -> Result<Vec<StoredOrder>> {
    Ok(sqlx::query_as!(
        StoredOrder,
        r#"select id as "id: _", placed_at, amount, currency as "currency: _", customer_id,
                  email as "email: _", name as "name: _", items as "items: _", source, their_state
           from sagadesk.orders where id = any($1) order by array_position($1, id)"#,
        ids as _,
    )
    .fetch_all(db)
    .await?)
}

pub async fn get(db: &mut Connection, id: &str) -> Result<StoredOrder> {
    let Ok(order) = id.parse::<OrderId>() else { return Err(Problem::not_found("order", id)) };
    match find(db, std::slice::from_ref(&order)).await?.pop() {
        Some(found) => Ok(found),
        None if retention::had_order(db, &order).await? => Err(Problem::new(
            Code::NotFound,
            format!("Order “{id}” had finished, and was removed when its retention period ended."),
        )),
        None => Err(Problem::not_found("order", id)),
    }
}

/// Retention cannot remove it until the transaction ends.
pub async fn hold(db: &mut Connection, id: &str) -> Result<OrderId> {
    let order = id.parse::<OrderId>().ok();
    sqlx::query!("select from sagadesk.orders where id = $1 for key share", order as _).execute(&mut *db).await?;
    Ok(get(db, id).await?.id)
}

/// Newest first.
pub async fn list(db: &mut Connection, filter: &Filter, zone: &Zone) -> Result<Page<OrderId>> {
    let (from, to) = filter.period(zone)?;
    let after = filter.after::<TimeAnd<OrderId>>()?;
    let rows = sqlx::query!(
        r#"select id as "id: OrderId", placed_at from sagadesk.orders
           where ($1::text is null or id = $1)
             and ($2::timestamptz is null or placed_at >= $2) and ($3::timestamptz is null or placed_at < $3)
             and ($7::text is null or id = any(array(
                 select order_id from sagadesk.payments
                 where $7 = 'unknown' and state = 'unknown' or $7 = 'pending' and state in ('pending', 'unknown')
                    or $7 = 'owed' and owed > 0)))
             and ($8::text is null or exists (select from sagadesk.sagas where order_id = orders.id and state = $8 and not is_ledger))
             and ($4::timestamptz is null or (placed_at, id) < ($4, $5))
           order by placed_at desc, id desc limit $6"#,
        filter.order_id()? as _,
        from,
        to,
        after.as_ref().map(|after| after.0),
        after.as_ref().map(|after| &after.1) as _,
        filter.rows()?,
        listing::one_of("money", &filter.money, &["unknown", "pending", "owed"])?,
        listing::one_of("state", &filter.state, SagaState::ALL)? as _,
    )
    .fetch_all(db)
    .await?;
    Ok(filter.page(rows, |row| TimeAnd(row.placed_at, row.id.clone()))?.map(|row| row.id))
}
