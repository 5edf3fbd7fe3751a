use super::{Payment, PaymentKind, PaymentState};
use crate::Result;
use crate::db::{Connection, column};
use crate::message::MessageId;
use crate::money::{Currency, Money, Totals};
use crate::order::OrderId;
use crate::saga::SagaId;

/// Oldest first.
pub async fn of_orders(db: &mut Connection, orders: &[&OrderId]) -> Result<Vec<Payment>> {
    if orders.is_empty() {
        return Ok(Vec::new());
    }
    let rows = sqlx::query!(
        r#"select id as "id: MessageId", order_id as "order_id: OrderId", saga_id as "saga_id: SagaId",
                  kind as "kind: PaymentKind", parent_id as "parent_id: MessageId", state as "state: PaymentState",
                  provider, reference, amount, currency as "currency: Currency", owed, created_at
           from sagadesk.payments where order_id = any($1) order by created_at, id"#,
        orders as _,
    )
    .fetch_all(db)
    .await?;
    let payments = rows.into_iter().map(|row| Payment {
        id: row.id,
        order_id: row.order_id,
        saga_id: row.saga_id,
        kind: row.kind,
        parent_id: row.parent_id,
        state: row.state,
        provider: row.provider,
        reference: row.reference,
        money: Money { amount: row.amount, currency: row.currency },
        owed: row.owed,
        created_at: row.created_at,
    });
    Ok(payments.collect())
}

/// The database refuses a new refund that would pass its charge's ceiling.
pub async fn write(db: &mut Connection, payments: &[&Payment]) -> Result<()> {
    if payments.is_empty() {
        return Ok(());
    }
    sqlx::query!(
        "insert into sagadesk.payments
             (id, order_id, saga_id, kind, parent_id, state, provider, reference, amount, currency, owed, created_at)
         select * from unnest($1::uuid[], $2::text[], $3::uuid[], $4::text[], $5::uuid[], $6::text[], $7::text[],
                              $8::text[], $9::bigint[], $10::text[], $11::bigint[], $12::timestamptz[])
         on conflict (id) do update set state = excluded.state, reference = excluded.reference, owed = excluded.owed",
        column(payments, |payment| payment.id) as _,
        column(payments, |payment| &payment.order_id) as _,
        column(payments, |payment| payment.saga_id) as _,
        column(payments, |payment| payment.kind) as _,
        column(payments, |payment| payment.parent_id) as _,
        column(payments, |payment| payment.state) as _,
        column(payments, |payment| &payment.provider) as _,
        column(payments, |payment| &payment.reference) as _,
        column(payments, |payment| payment.money.amount) as _,
        column(payments, |payment| payment.money.currency) as _,
        column(payments, |payment| payment.owed) as _,
        column(payments, |payment| payment.created_at) as _,
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Of these payments, the ones whose new reference another payment of the same provider and kind already has.
pub async fn with_taken_references(db: &mut Connection, claims: &[(MessageId, &str)]) -> Result<Vec<MessageId>> {
    if claims.is_empty() {
        return Ok(Vec::new());
    }
    Ok(sqlx::query_scalar!(
        r#"select own.id as "id: MessageId"
           from unnest($1::uuid[], $2::text[]) as claim (id, reference)
           join sagadesk.payments own on own.id = claim.id
           join sagadesk.payments other on other.reference = claim.reference and other.id <> own.id
                                       and other.provider = own.provider and other.kind = own.kind"#,
        column(claims, |(id, _)| *id) as _,
        column(claims, |(_, reference)| *reference) as _,
    )
    .fetch_all(db)
    .await?)
}

#[derive(Default)]
pub struct Unsettled {
    pub unknown: i64,
    pub unknown_worth: Totals,
    pub owed: i64,
    pub owed_worth: Totals,
}

pub async fn unsettled(db: &mut Connection) -> Result<Unsettled> {
    let rows = sqlx::query!(
        r#"select currency as "currency: Currency",
                  count(*) filter (where state = 'unknown') as "unknown!",
                  coalesce(sum(amount) filter (where state = 'unknown'), 0)::bigint as "unknown_amount!",
                  count(*) filter (where owed > 0) as "owed!", sum(owed)::bigint as "owed_amount!"
           from sagadesk.payments where state = 'unknown' or owed > 0 group by currency"#
    )
    .fetch_all(db)
    .await?;
    let mut sums = Unsettled::default();
    for row in rows {
        sums.unknown += row.unknown;
        sums.unknown_worth.add(Money { amount: row.unknown_amount, currency: row.currency });
        sums.owed += row.owed;
        sums.owed_worth.add(Money { amount: row.owed_amount, currency: row.currency });
    }
    Ok(sums)
}
