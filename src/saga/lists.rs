//! Sagas in their numbers: lists, and the sum of those that are stuck.

use super::{SagaId, SagaState};
use crate::db::Connection;
use crate::listing::{self, Filter, Page};
use crate::money::{Currency, Money, Totals};
use crate::time::Zone;
use crate::{DateTime, Result};

/// Newest first. With `one_per_order`, an order's older sagas in the same state are left out.
pub async fn list(db: &mut Connection, filter: &Filter, zone: &Zone, one_per_order: bool) -> Result<Page<SagaId>> {
    let (from, to) = filter.period(zone)?;
    let (state, step) =
        (listing::one_of("state", &filter.state, SagaState::ALL)?, listing::text("step", &filter.step)?);
    let may_be_at_the_step =
        |own: &SagaState| step.is_some() && !own.has_ended() && state.is_none_or(|state| state == *own);
    let ids = sqlx::query_scalar!(
        r#"with matching as not materialized (
               select id, state, filed_under from sagadesk.sagas
               where ($1::text is null or $9::text is not null or state = $1) and ($2::text is null or order_id = $2)
                 and ($3::text is null or name = $3) and not is_ledger and ($4::uuid is null or id < $4)
                 and ($5::uuid is null or id >= $5) and ($6::uuid is null or id < $6)
                 and (not $7 or not exists (
                     select from sagadesk.sagas newer
                     where newer.order_id = sagas.order_id and newer.state = sagas.state and newer.id > sagas.id
                       and not newer.is_ledger))
                 and ($9::text is null or at_step = $9)
                 and (not $10 or not (select * from sagadesk.has_open_dead_letter(order_id))))
           select id as "id!: SagaId" from (
               (select id from matching where $9::text is null order by id desc limit $8)
               union all
               -- Those that are filed under the step and those that are not filed yet, in an order that only their
               -- index has.
               select id from unnest($11::text[]) unfinished, unnest(array['', sagadesk.step_label($9)]) label, lateral (
                   select id from matching
                   where state not in ('completed', 'compensated', 'resolved')
                     and filed_under = any(array[label]) and state collate "C" = unfinished
                   order by filed_under desc, id desc limit $8) own
           ) found order by id desc limit $8"#,
        state as _,
        filter.order_id()? as _,
        listing::text("saga", &filter.saga)?,
        filter.after::<SagaId>()? as _,
        from.map(SagaId::first_at) as _,
        to.map(SagaId::first_at) as _,
        one_per_order,
        filter.rows()?,
        step,
        listing::one_of("dead_letters", &filter.dead_letters, &["none"])?.is_some(),
        Vec::from_iter(SagaState::ALL.iter().copied().filter(may_be_at_the_step)) as _,
    )
    .fetch_all(db)
    .await?;
    filter.page(ids, |id| *id)
}

/// Files some unfinished sagas that began `before`, and says whether there may be more. Most sagas end sooner, and so
/// never pay for an index on their step.
pub async fn file_by_step(db: &mut Connection, before: DateTime) -> Result<bool> {
    const MOST_AT_ONCE: i64 = 1000;
    let query = sqlx::query!(
        "update sagadesk.sagas set filed_under = sagadesk.step_label(at_step) where id = any(array(
             select id from sagadesk.sagas
             where filed_under = any(array['']) and state not in ('completed', 'compensated', 'resolved')
               and id < $1 order by filed_under limit $2 for no key update skip locked))",
        SagaId::first_at(before) as _,
        MOST_AT_ONCE,
    );
    Ok(query.execute(db).await?.rows_affected() as i64 == MOST_AT_ONCE)
}

pub struct Stuck {
    pub orders: i64,
    pub with_no_total: i64,
    pub worth: Totals,
    pub since: Option<DateTime>,
}

/// An order counts once, for the largest of its stuck sagas.
pub async fn stuck(db: &mut Connection) -> Result<Stuck> {
    let rows = sqlx::query!(
        r#"select currency as "currency: Currency", count(*) as "orders!", sum(amount)::bigint as amount,
                  (select min(state_since) from sagadesk.sagas where state = 'needs_attention') as since
           from (select distinct on (order_id) coalesce(sagas.currency, orders.currency) as currency,
                        coalesce(sagas.amount, orders.amount) as amount
                 from sagadesk.sagas left join lateral (
                     select * from sagadesk.orders where id = order_id and sagas.amount is null limit 1) orders on true
                 where state = 'needs_attention' order by order_id, sagas.amount desc nulls last) stuck_orders
           group by currency"#
    )
    .fetch_all(db)
    .await?;
    Ok(Stuck {
        orders: rows.iter().map(|row| row.orders).sum(),
        with_no_total: rows.iter().filter(|row| row.currency.is_none()).map(|row| row.orders).sum(),
        worth: rows.iter().filter_map(|row| Money::from_columns(row.amount, row.currency)).collect(),
        since: rows.first().and_then(|row| row.since),
    })
}
