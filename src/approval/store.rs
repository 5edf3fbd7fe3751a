use super::{Evidence, Measure, RequestId, RequestState};
use crate::access::Caller;
use crate::db::{Connection, column, from_json, to_json};
use crate::listing::{self, Filter, Page};
use crate::money::{Currency, Money, Totals};
use crate::order::OrderId;
use crate::personal::Personal;
use crate::saga::SagaId;
use crate::{DateTime, Problem, Result};

#[derive(Clone, Debug)]
pub struct StoredRequest {
    pub id: RequestId,
    pub order_id: OrderId,
    pub saga_id: SagaId,
    pub measure: Measure,
    pub title: String,
    pub money: Money,
    pub state: RequestState,
    pub requested_at: DateTime,
    pub requested_by: String,
    pub token_makers: Vec<String>,
    pub reason: Personal,
    pub decided_at: Option<DateTime>,
    pub decided_by: Option<String>,
    pub decision_note: Option<Personal>,
    pub evidence: Option<Evidence>,
    pub access_note: Option<String>,
}

pub struct NewRequest<'a> {
    pub order_id: &'a OrderId,
    pub saga_id: SagaId,
    pub measure: &'a Measure,
    pub title: &'a str,
    pub money: Money,
    pub by: &'a Caller,
    pub reason: &'a str,
}

pub async fn insert(db: &mut Connection, new: NewRequest<'_>, now: DateTime) -> Result<RequestId> {
    Ok(sqlx::query_scalar!(
        r#"insert into sagadesk.requests
               (order_id, saga_id, measure, title, amount, currency, state, requested_at, requested_by, token_makers,
                reason)
           values ($1, $2, $3::text::jsonb, $4, $5, $6, 'requested', $7, $8, $9, $10) returning id as "id: RequestId""#,
        new.order_id as _,
        new.saga_id as _,
        to_json(new.measure)?,
        new.title,
        new.money.amount,
        new.money.currency as _,
        now,
        new.by.name,
        &new.by.token_makers,
        new.reason,
    )
    .fetch_one(db)
    .await?)
}

pub struct Ruling<'a> {
    pub state: RequestState,
    pub by: &'a str,
    pub note: Option<&'a str>,
    pub evidence: &'a Evidence,
    pub access_note: Option<&'a str>,
}

/// A request changes only under its saga's lock.
pub async fn decide(db: &mut Connection, id: RequestId, ruling: Ruling<'_>, now: DateTime) -> Result<()> {
    sqlx::query!(
        "update sagadesk.requests
         set state = $2, decided_by = $3, decision_note = $4, evidence = $5::text::jsonb, decided_at = $6,
             access_note = $7
         where id = $1",
        id as _,
        ruling.state as _,
        ruling.by,
        ruling.note,
        to_json(ruling.evidence)?,
        now,
        ruling.access_note,
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Keeps approved requests in step with their refunds. Of two states for one request, the later counts.
pub async fn follow(db: &mut Connection, states: &[(RequestId, RequestState)]) -> Result<()> {
    if states.is_empty() {
        return Ok(());
    }
    sqlx::query!(
        "update sagadesk.requests set state = new.state
         from (select distinct on (id) id, state
               from unnest($1::bigint[], $2::text[]) with ordinality as given (id, state)
               order by id, ordinality desc) new
         where requests.id = new.id and requests.state <> new.state",
        column(states, |(id, _)| *id) as _,
        column(states, |(_, state)| *state) as _,
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Those with these ids and those of these orders, oldest first.
pub async fn find(db: &mut Connection, ids: &[RequestId], orders: &[OrderId]) -> Result<Vec<StoredRequest>> {
    let rows = sqlx::query!(
        r#"select id as "id: RequestId", order_id as "order_id: OrderId", saga_id as "saga_id: SagaId",
                  measure::text as "measure!", title, amount, currency as "currency: Currency",
                  state as "state: RequestState", requested_at, requested_by, token_makers,
                  reason as "reason: Personal",
                  decided_at, decided_by, decision_note as "decision_note: Personal", evidence::text, access_note
           from sagadesk.requests where id = any($1) or order_id = any($2) order by id"#,
        ids as _,
        orders as _,
    )
    .fetch_all(db)
    .await?;
    let requests = rows.into_iter().map(|row| {
        Ok(StoredRequest {
            id: row.id,
            order_id: row.order_id,
            saga_id: row.saga_id,
            measure: from_json(&row.measure)?,
            title: row.title,
            money: Money { amount: row.amount, currency: row.currency },
            state: row.state,
            requested_at: row.requested_at,
            requested_by: row.requested_by,
            token_makers: row.token_makers,
            reason: row.reason,
            decided_at: row.decided_at,
            decided_by: row.decided_by,
            decision_note: row.decision_note,
            access_note: row.access_note,
            evidence: row.evidence.as_deref().map(from_json).transpose()?,
        })
    });
    requests.collect()
}

pub async fn get(db: &mut Connection, id: RequestId) -> Result<StoredRequest> {
    find(db, &[id], &[]).await?.pop().ok_or_else(|| Problem::not_found("request", id))
}

/// Those that wait are a queue, oldest first. Every other list is newest first.
pub async fn list(db: &mut Connection, filter: &Filter) -> Result<Page<RequestId>> {
    let state = match filter.state.as_deref() {
        Some("all") => None,
        _ => listing::one_of("state", &filter.state, RequestState::ALL)?,
    };
    let ids = sqlx::query_scalar!(
        r#"select id as "id: RequestId" from sagadesk.requests
           where ($1::text is null or state = $1) and ($2::text is null or order_id = $2)
             and ($3::text is null or requested_by = $3)
             and ($4::bigint is null or $6 and id > $4 or not $6 and id < $4)
           order by case when $6 then id end, case when not $6 then id end desc limit $5"#,
        state as _,
        filter.order_id()? as _,
        listing::text("actor", &filter.actor)?,
        filter.after::<RequestId>()? as _,
        filter.rows()?,
        state == Some(RequestState::Requested),
    )
    .fetch_all(db)
    .await?;
    filter.page(ids, |id| *id)
}

/// How many wait, and what approving them all would pay out.
pub async fn waiting(db: &mut Connection) -> Result<(i64, Totals)> {
    let rows = sqlx::query!(
        r#"select currency as "currency: Currency", count(*) as "requests!",
                  coalesce(sum(amount) filter (where measure ->> 'kind' in ('refund', 'compensate')), 0)::bigint
                      as "amount!"
           from sagadesk.requests where state = 'requested' group by currency"#
    )
    .fetch_all(db)
    .await?;
    let worth = rows.iter().map(|row| Money { amount: row.amount, currency: row.currency }).collect();
    Ok((rows.iter().map(|row| row.requests).sum(), worth))
}
