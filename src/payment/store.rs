use super::{Origin, Particulars, Payment, PaymentKind, PaymentState};
use crate::approval::RequestId;
use crate::db::{Connection, column};
use crate::message::MessageId;
use crate::money::{Currency, Money, Totals};
use crate::order::OrderId;
use crate::saga::SagaId;
use crate::{DateTime, Result};
use std::collections::HashMap;

/// Oldest first.
pub async fn of_orders(db: &mut Connection, orders: &[&OrderId]) -> Result<Vec<Payment>> {
    if orders.is_empty() {
        return Ok(Vec::new());
    }
    let rows = sqlx::query!(
        r#"select id as "id: MessageId", order_id as "order_id: OrderId", saga_id as "saga_id: SagaId",
                  kind as "kind: PaymentKind", parent_id as "parent_id: MessageId", origin as "origin: Origin",
                  state as "state: PaymentState", is_final, provider, reference, alias, card_last4, bank_reference,
                  expires_at, made_at, amount, currency as "currency: Currency", owed, written_off,
                  request_id as "request_id: RequestId", rule, evidence, created_at, settled_at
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
        origin: row.origin,
        state: row.state,
        is_final: row.is_final,
        provider: row.provider,
        reference: row.reference,
        particulars: Particulars {
            alias: row.alias,
            card_last4: row.card_last4,
            bank_reference: row.bank_reference,
            expires_at: row.expires_at,
            made_at: row.made_at,
        },
        money: Money { amount: row.amount, currency: row.currency },
        owed: row.owed,
        written_off: row.written_off,
        request_id: row.request_id,
        rule: row.rule,
        evidence: row.evidence,
        created_at: row.created_at,
        settled_at: row.settled_at,
    });
    Ok(payments.collect())
}

/// The database refuses a new refund of ours that would pass its charge's ceiling.
pub async fn write(db: &mut Connection, payments: &[&Payment], now: DateTime) -> Result<()> {
    // What was observed may pass the ceiling, so it goes in after our own refunds have been checked.
    let (observed, own): (Vec<_>, Vec<_>) = payments.iter().partition(|payment: &&&Payment| {
        payment.origin == Origin::Observed && payment.kind.returns_money() && payment.state.may_have_moved_money()
    });
    upsert(db, &own, now).await?;
    upsert(db, &observed, now).await
}

async fn upsert(db: &mut Connection, payments: &[&Payment], now: DateTime) -> Result<()> {
    if payments.is_empty() {
        return Ok(());
    }
    sqlx::query!(
        "insert into sagadesk.payments as known (
             id, order_id, saga_id, kind, parent_id, origin, state, is_final, provider, reference, alias, card_last4,
             bank_reference, expires_at, amount, currency, owed, written_off, request_id, rule, evidence, created_at,
             settled_at, made_at, changed_at)
         select *, $25 from unnest(
             $1::uuid[], $2::text[], $3::uuid[], $4::text[], $5::uuid[], $6::text[], $7::text[], $8::boolean[],
             $9::text[], $10::text[], $11::text[], $12::text[], $13::text[], $14::timestamptz[], $15::bigint[],
             $16::text[], $17::bigint[], $18::bigint[], $19::bigint[], $20::text[], $21::text[], $22::timestamptz[],
             $23::timestamptz[], $24::timestamptz[])
         on conflict (id) do update
         set state = excluded.state, is_final = excluded.is_final, reference = excluded.reference,
             alias = excluded.alias, card_last4 = excluded.card_last4, bank_reference = excluded.bank_reference,
             expires_at = excluded.expires_at, made_at = excluded.made_at, amount = excluded.amount,
             currency = excluded.currency, owed = excluded.owed,
             written_off = excluded.written_off, settled_at = excluded.settled_at, changed_at = excluded.changed_at,
             revision = case when (known.state, known.amount, known.currency, known.written_off)
                                  = (excluded.state, excluded.amount, excluded.currency, excluded.written_off)
                             then known.revision else excluded.revision end",
        column(payments, |payment| payment.id) as _,
        column(payments, |payment| &payment.order_id) as _,
        column(payments, |payment| payment.saga_id) as _,
        column(payments, |payment| payment.kind) as _,
        column(payments, |payment| payment.parent_id) as _,
        column(payments, |payment| payment.origin) as _,
        column(payments, |payment| payment.state) as _,
        column(payments, |payment| payment.is_final) as _,
        column(payments, |payment| &payment.provider) as _,
        column(payments, |payment| &payment.reference) as _,
        column(payments, |payment| &payment.particulars.alias) as _,
        column(payments, |payment| &payment.particulars.card_last4) as _,
        column(payments, |payment| &payment.particulars.bank_reference) as _,
        column(payments, |payment| payment.particulars.expires_at) as _,
        column(payments, |payment| payment.money.amount) as _,
        column(payments, |payment| payment.money.currency) as _,
        column(payments, |payment| payment.owed) as _,
        column(payments, |payment| payment.written_off) as _,
        column(payments, |payment| payment.request_id) as _,
        column(payments, |payment| &payment.rule) as _,
        column(payments, |payment| &payment.evidence) as _,
        column(payments, |payment| payment.created_at) as _,
        column(payments, |payment| payment.settled_at) as _,
        column(payments, |payment| payment.particulars.made_at) as _,
        now,
    )
    .execute(db)
    .await?;
    Ok(())
}

pub async fn move_to(db: &mut Connection, saga: &crate::saga::Saga, provider: &str) -> Result<()> {
    let query = sqlx::query!(
        "update sagadesk.payments set provider = $3 where order_id = $1 and saga_id = $2",
        saga.order_id as _,
        saga.id as _,
        provider
    );
    query.execute(db).await?;
    Ok(())
}

pub struct Revision {
    pub id: MessageId,
    pub order_id: OrderId,
    pub revision: i64,
}

/// Earliest change first.
pub async fn revisions(db: &mut Connection, orders: &[OrderId]) -> Result<Vec<Revision>> {
    Ok(sqlx::query_as!(
        Revision,
        r#"select id as "id: _", order_id as "order_id: _", revision from sagadesk.payments
           where order_id = any($1) order by revision"#,
        orders as _,
    )
    .fetch_all(db)
    .await?)
}

pub async fn first_made_at(db: &mut Connection) -> Result<Option<DateTime>> {
    let query = sqlx::query_scalar!(
        "select least((select min(created_at) from sagadesk.payments where kind = 'charge'),
                      (select min(created_at) from sagadesk.payments where kind = 'hold'))"
    );
    Ok(query.fetch_one(db).await?)
}

/// Those of the latest charges, which is quick and finds every provider in use.
pub async fn recent_providers(db: &mut Connection) -> Result<Vec<String>> {
    let query = sqlx::query_scalar!(
        "select distinct provider
         from (select provider from sagadesk.payments where kind = 'charge'
               order by created_at desc limit 10000) recent"
    );
    Ok(query.fetch_all(db).await?)
}

/// The saga that has this payment, by the message noted on it or by its reference, or that is to adopt it.
pub async fn owner(
    db: &mut Connection,
    provider: &str,
    message: Option<MessageId>,
    reference: &str,
) -> Result<Option<(SagaId, OrderId)>> {
    let row = sqlx::query!(
        r#"select saga_id as "saga_id!: SagaId", order_id as "order_id!: OrderId" from (
               select saga_id, order_id from sagadesk.payments where id = $2 and provider = $1
               union all
               select saga_id, order_id from sagadesk.payments where reference = $3 and provider = $1
               union all
               select id, order_id from sagadesk.sagas where adopts = $3
           ) owners limit 1"#,
        provider,
        message as _,
        reference,
    )
    .fetch_optional(db)
    .await?;
    Ok(row.map(|row| (row.saga_id, row.order_id)))
}

/// The saga that has each of these references, as a refund's or as another payment's.
pub async fn owners(
    db: &mut Connection,
    provider: &str,
    references: &[String],
) -> Result<HashMap<(String, bool), SagaId>> {
    let rows = sqlx::query!(
        r#"select reference as "reference!", kind = 'refund' as "is_refund!", saga_id as "saga_id: SagaId"
           from sagadesk.payments where reference = any($2) and provider = $1"#,
        provider,
        references,
    )
    .fetch_all(db)
    .await?;
    Ok(rows.into_iter().map(|row| ((row.reference, row.is_refund), row.saga_id)).collect())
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
