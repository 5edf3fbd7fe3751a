//! Turns a run's differences into cases, once each, and closes those that it finds gone. The statements that
//! use the workbench's temporary tables are not checked at compile time.

use super::compare::{Difference, Scope};
use super::{DifferenceKind, DifferenceView, RunId};
use crate::case::{CaseId, CaseState};
use crate::db::{Connection, column};
use crate::listing::{Filter, Page};
use crate::order::OrderId;
use crate::payment::PaymentKind;
use crate::personal::{Personal, Sight};
use crate::{DateTime, Result};
use sha2::Digest;
use uuid::Uuid;

const FOUND: &str = r#"
    create temporary table found (
        key uuid, kind text, order_id text collate "C", payment_id uuid, reference text collate "C", currency text,
        title text, began_at timestamptz, settled_at timestamptz, is_in_total boolean, is_old boolean
    ) on commit drop"#;

const NOTE: &str = "
    insert into found select * from unnest($1::uuid[], $2::text[], $3::text[], $4::uuid[], $5::text[], $6::text[],
                                           $7::text[], $8::timestamptz[], $9::timestamptz[],
                                           $10::boolean[], $11::boolean[])";

/// Money that is owed has a case already where its refund has failed, and gets no second one.
const OPEN: &str = "
    with new as materialized (
        select *, coalesce(shared_case, nextval('sagadesk.cases_id_seq')) as case_id
        from (select distinct on (key) *, case when kind = 'money_kept' then (
                  select min(id) from sagadesk.cases
                  where order_id = found.order_id and cases.kind = 'refund_failed' and resolution is null) end as shared_case
              from found
              where not is_old and not exists (select from sagadesk.differences where key = found.key and gone_by is null)
              order by key) unknown
    ), cases as (
        insert into sagadesk.cases (id, order_id, kind, title, opened_at) overriding system value
        select case_id, order_id, 'difference', title, $3 from new where shared_case is null
    ), entries as (
        insert into sagadesk.timeline (order_id, id, at, event)
        select order_id, nextval('sagadesk.timeline_ids'), $3,
               json_build_object('kind', 'case_opened', 'case', case_id::text)
        from new where shared_case is null and order_id is not null
    ), added as (
        insert into sagadesk.differences
            (key, provider, kind, payment_id, reference, currency, began_at, settled_at, is_in_total, as_of,
             case_id, found_by)
        select key, $2, kind, payment_id, reference, currency, began_at, settled_at, is_in_total, $4, case_id, $1
        from new returning id
    ), seen as (
        insert into sagadesk.run_differences (run_id, first_id, last_id)
        select $1, min(id), max(id) from added having count(*) > 0
        union all
        select $1, id, id from sagadesk.differences
        where provider = $2 and gone_by is null and key in (select key from found where not is_old)
    )
    select count(*) from new where shared_case is null";

/// Only a run that has looked at a difference's payment, and could have seen it again, may call it gone.
const CLOSE: &str = "
    with missing as materialized (
        select * from sagadesk.differences known
        where provider = $2 and gone_by is null and not exists (select from found where found.key = known.key)
          and case when is_in_total then $9 and (as_of is null or as_of <= $10)
                   when kind like 'refund%' then $4 and (as_of is null or as_of <= $10)
                   else $5 or kind = 'amount_differs' end
    ), gone as (
        update sagadesk.differences set gone_by = $1 where id in (
            select id from missing where payment_id in (select payment_id from resolved)
            union
            select id from missing
            where reference in (select unnest(array[coalesce(reference, named_order), alias]) from resolved)
            union
            select id from missing where not is_in_total and began_at >= $6 and settled_at <= $7
              and ($8::text[] is null or currency = any($8)))
        returning case_id
    ), closed as (
        update sagadesk.cases set resolution = 'gone', resolved_at = $3, version = version + 1
        where id in (select case_id from gone) and kind = 'difference' and resolution is null returning id, order_id
    ), entries as (
        insert into sagadesk.timeline (order_id, id, at, event)
        select order_id, nextval('sagadesk.timeline_ids'), $3,
               json_build_object('kind', 'case_closed', 'case', id::text, 'resolution', 'gone')
        from closed where order_id is not null
    )
    select count(*) from closed";

/// Runs for one provider take turns from here to their commit.
pub async fn begin(db: &mut Connection, provider: &str) -> Result<()> {
    sqlx::query!("select from pg_advisory_xact_lock(hashtext('sagadesk.differences'), hashtext($1))", provider)
        .execute(&mut *db)
        .await?;
    sqlx::raw_sql(FOUND).execute(db).await?;
    Ok(())
}

pub async fn note(db: &mut Connection, provider: &str, found: &[Difference]) -> Result<()> {
    if found.is_empty() {
        return Ok(());
    }
    let note = sqlx::query(NOTE)
        .bind(column(found, |difference| key(provider, difference)))
        .bind(column(found, |difference| difference.kind))
        .bind(column(found, |difference| &difference.order))
        .bind(column(found, |difference| difference.payment_id))
        .bind(column(found, |difference| &difference.reference))
        .bind(column(found, |difference| difference.currency))
        .bind(column(found, |difference| &difference.title))
        .bind(column(found, |difference| difference.began_at))
        .bind(column(found, |difference| difference.settled_at))
        .bind(column(found, |difference| difference.is_in_total))
        .bind(column(found, |difference| difference.is_old));
    note.persistent(false).execute(db).await?;
    Ok(())
}

fn key(provider: &str, difference: &Difference) -> Uuid {
    let Difference { kind, subject, currency, amounts, .. } = difference;
    let named = format!("{provider}\0{kind}\0{subject}\0{}\0{}\0{}", currency.as_ref(), amounts.theirs, amounts.ours);
    Uuid::from_u128(sha2::Sha256::digest(named).iter().take(16).fold(0, |sum, byte| sum << 8 | u128::from(*byte)))
}

/// Gives the numbers of cases opened and closed.
pub async fn settle(db: &mut Connection, run: RunId, scope: &Scope, now: DateTime) -> Result<(u64, u64)> {
    sqlx::raw_sql("analyze found").execute(&mut *db).await?;
    let (from, to) = scope.covered.filter(|_| scope.is_whole).unzip();
    let close = sqlx::query_scalar(CLOSE)
        .bind(run)
        .bind(&scope.provider)
        .bind(now)
        .bind(scope.kinds.contains(&PaymentKind::Refund));
    let close = close.bind(scope.kinds.contains(&PaymentKind::Charge)).bind(from).bind(to).bind(&scope.currencies);
    let close = close.bind(scope.has_refund_totals || scope.is_live).bind(scope.as_of);
    let closed: i64 = close.persistent(false).fetch_one(&mut *db).await?;
    let open = sqlx::query_scalar(OPEN).bind(run).bind(&scope.provider).bind(now).bind(scope.as_of);
    let opened: i64 = open.persistent(false).fetch_one(db).await?;
    Ok((opened.unsigned_abs(), closed.unsigned_abs()))
}

/// The provider's references of the latest differences whose cases are open.
pub async fn open_references(db: &mut Connection, provider: &str, most: i64) -> Result<Vec<String>> {
    let query = sqlx::query_scalar!(
        r#"select distinct reference as "reference!" from (
               select reference from sagadesk.differences join sagadesk.cases on cases.id = case_id
               where provider = $1 and gone_by is null and resolution is null and reference is not null
               order by differences.id desc limit $2) latest"#,
        provider,
        most,
    );
    Ok(query.fetch_all(db).await?)
}

pub async fn of_run(db: &mut Connection, run: RunId, filter: &Filter) -> Result<Page<DifferenceView>> {
    let rows = sqlx::query!(
        r#"select differences.id, differences.kind as "kind: DifferenceKind", reference, case_id as "case_id: CaseId",
                  found_by as "found_by: RunId", title as "title: Personal", order_id as "order_id: OrderId", resolution
           from (select * from sagadesk.run_differences where run_id = $1 and last_id > $2 order by last_id limit $3) span
           cross join lateral (
               select * from sagadesk.differences
               where id between first_id and last_id and id > $2 and (first_id = last_id or found_by = $1)
               order by id limit $3) differences join sagadesk.cases on cases.id = case_id
           order by differences.id limit $3"#,
        run as _,
        filter.after::<i64>()?.unwrap_or(0),
        filter.rows()?,
    )
    .fetch_all(db)
    .await?;
    Ok(filter.page(rows, |row| row.id)?.map(|row| DifferenceView {
        id: row.id.to_string(),
        kind: row.kind,
        title: row.title.show(Sight::Masked),
        order_id: row.order_id,
        reference: row.reference,
        case_id: row.case_id,
        case_state: if row.resolution.is_some() { CaseState::Resolved } else { CaseState::Open },
        found_by: row.found_by,
    }))
}
