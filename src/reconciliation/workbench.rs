//! Lays a provider's lines beside our payments, order by order, in temporary tables that end with the
//! transaction. Those tables are unknown at compile time, so these queries are checked by the tests alone.

use super::compare::{Group, Ours, Scope, Theirs};
use crate::db::{Connection, Transaction};
use crate::money::Money;
use crate::{DateTime, Result};
use sqlx::Row;
use sqlx::postgres::PgRow;
use std::fs::File;

pub struct Workbench {
    pub db: Transaction,
    /// The group that the next rows may still add to.
    unfinished: Option<(String, Group)>,
}

const LINES: &str = r#"
    create temporary table lines (
        number bigint, kind text, state text, reference text collate "C", alias text collate "C",
        charge_reference text collate "C", message uuid, named_order text collate "C", amount bigint, currency text,
        refunded bigint, at timestamptz
    ) on commit drop"#;

/// Nearly every line names a payment outright, and is found by one join. Only the rest are looked up one by one.
const RESOLVE: &str = "
    create temporary table resolved on commit drop as
    select lines.*, coalesce(named.id, other.id) as payment_id, coalesce(named.order_id, other.order_id) as order_id,
           coalesce(named.parent_id, other.parent_id) as parent_id,
           coalesce(named.made_at, named.created_at, other.created_at) as created_at,
           coalesce(named.settled_at, other.settled_at) as settled_at, other.is_awaited
    from lines
    left join sagadesk.payments named
        on (named.reference, named.provider, named.kind) = (lines.reference, $1, lines.kind)
    left join lateral (
        select case when kind = lines.kind then id end as id, order_id, parent_id, is_awaited,
               case when kind = lines.kind then created_at end as created_at,
               case when kind = lines.kind then settled_at end as settled_at
        from (
            select id, order_id, kind, parent_id, coalesce(made_at, created_at), settled_at, false
            from sagadesk.payments
            where id = lines.message and provider = $1
            union all
            select id, order_id, kind, parent_id, coalesce(made_at, created_at), settled_at, false
            from sagadesk.payments
            where lower(alias) = lower(coalesce(lines.charge_reference, lines.reference)) and alias is not null
              and provider = $1 and kind = 'charge'
            union all
            select id, order_id, kind, parent_id, coalesce(made_at, created_at), settled_at, false
            from sagadesk.payments
            where reference = coalesce(lines.charge_reference, lines.reference) and provider = $1
            union all
            select null, order_id, null, null, null, null, true from sagadesk.sagas
            where adopts = coalesce(lines.charge_reference, lines.reference)
            union all
            select id, order_id, kind, parent_id, coalesce(made_at, created_at), settled_at, false
            from sagadesk.payments
            where order_id = lines.named_order and provider = $1 and kind = lines.kind and amount = lines.amount
              and (lines.reference is null or reference = id::text)
            union all
            select null, id, null, null, null, null, false from sagadesk.orders where id = lines.named_order
        ) found (id, order_id, kind, parent_id, created_at, settled_at, is_awaited)
        where named.id is null limit 1
    ) other on true";

/// What retention has removed is not missing from our record.
const PASS_OVER_REMOVED: &str = "
    delete from resolved where exists (select from sagadesk.removed_ids) and payment_id is null and exists (
        select from sagadesk.removed_ids
        where id = sagadesk.digest('payment', $1::text, coalesce(charge_reference, reference)))";

/// The refund of a charge that is not on our record goes with that charge.
const GATHER_STRAYS: &str = "
    update resolved refund set order_id = charge.order_id
    from (select unnest(array[reference, alias]) as reference, order_id from resolved
          where kind = 'charge' and payment_id is null and order_id is not null) charge
    where refund.order_id is null and refund.charge_reference = charge.reference";

/// A provider dates a capture by its hold or by itself, so each end takes the narrower reading.
const MATCHED_STRETCH: &str = "
    select min(resolved.settled_at), max(coalesce(hold.made_at, hold.created_at, resolved.created_at))
    from resolved left join sagadesk.payments hold on hold.id = resolved.parent_id and resolved.kind = 'charge'";

/// A refund recorded by hand never went through the provider.
const SIDE_BY_SIDE: &str = r#"
    declare side_by_side no scroll cursor for
    select coalesce(order_id, chr(1) || coalesce(charge_reference, reference, named_order)) collate "C" as grouping,
           order_id, false as is_ours, kind, state, reference, alias, amount, currency, refunded as owed_or_refunded,
           at, null::timestamptz as settled_at, message as id, null::uuid as parent_id, number, charge_reference,
           named_order, is_awaited
    from resolved
    union all
    select own.order_id, own.order_id, true, own.kind, own.state, nullif(own.reference, own.id::text), own.alias,
           own.amount, own.currency, own.owed,
           coalesce(own.made_at, own.created_at),
           own.settled_at, own.id, own.parent_id, null, null, null, null
    from sagadesk.payments own
    where own.provider = $1 and own.origin <> 'elsewhere' and own.order_id in (
        select order_id from resolved
        union
        select order_id from sagadesk.payments
        where kind in ('charge', 'refund') and created_at between $2 and $3 and provider = $1)
    order by 1"#;

impl Workbench {
    pub async fn load(mut db: Transaction, lines: File, provider: &str) -> Result<Self> {
        sqlx::raw_sql(LINES).execute(&mut *db).await?;
        let mut copy = db.copy_in_raw("copy lines from stdin (format csv)").await?;
        copy.read_from(tokio::fs::File::from_std(lines)).await?;
        copy.finish().await?;
        sqlx::raw_sql("analyze lines").execute(&mut *db).await?;
        sqlx::query(RESOLVE).bind(provider).persistent(false).execute(&mut *db).await?;
        sqlx::query(PASS_OVER_REMOVED).bind(provider).persistent(false).execute(&mut *db).await?;
        sqlx::raw_sql("drop table lines; analyze resolved").execute(&mut *db).await?;
        sqlx::raw_sql(GATHER_STRAYS).execute(&mut *db).await?;
        Ok(Self { db, unfinished: None })
    }

    /// By our own clock, the first and last of our payments that the lines name.
    pub async fn matched_stretch(&mut self) -> Result<(Option<DateTime>, Option<DateTime>)> {
        Ok(sqlx::query_as(MATCHED_STRETCH).persistent(false).fetch_one(&mut *self.db).await?)
    }

    pub async fn open(&mut self, scope: &Scope) -> Result<()> {
        let (from, to) = scope.covered.unzip();
        let declare = sqlx::query(SIDE_BY_SIDE).bind(&scope.provider).bind(from).bind(to).persistent(false);
        declare.execute(&mut *self.db).await?;
        Ok(())
    }

    /// `None` after the last.
    pub async fn next_groups(&mut self) -> Result<Option<Vec<Group>>> {
        let rows = fetch(&mut self.db).await?;
        if rows.is_empty() {
            return Ok(self.unfinished.take().map(|(_, last)| vec![finished(last)]));
        }
        let mut groups = Vec::new();
        for row in rows {
            let grouping: &str = row.try_get(0)?;
            groups.extend(self.unfinished.take_if(|(key, _)| key != grouping).map(|(_, group)| finished(group)));
            let order = row.try_get("order_id")?;
            let (_, group) =
                self.unfinished.get_or_insert_with(|| (grouping.to_owned(), Group { order, ..Group::default() }));
            add(group, &row)?;
        }
        Ok(Some(groups))
    }
}

async fn fetch(db: &mut Connection) -> Result<Vec<PgRow>> {
    Ok(sqlx::query("fetch 10000 from side_by_side").persistent(false).fetch_all(db).await?)
}

/// By position, which is much quicker than by name.
fn add(group: &mut Group, row: &PgRow) -> Result<()> {
    let (kind, state, reference, alias) = (row.try_get(3)?, row.try_get(4)?, row.try_get(5)?, row.try_get(6)?);
    let money = Money { amount: row.try_get(7)?, currency: row.try_get(8)? };
    if row.try_get(2)? {
        let (owed, began_at, settled_at) = (row.try_get(9)?, row.try_get(10)?, row.try_get(11)?);
        let (id, parent_id) = (row.try_get(12)?, row.try_get(13)?);
        group.ours.push(Ours { id, parent_id, kind, state, reference, alias, money, owed, began_at, settled_at });
    } else {
        let (refunded, at, message, number) = (row.try_get(9)?, row.try_get(10)?, row.try_get(12)?, row.try_get(14)?);
        let (charge_reference, named_order) = (row.try_get(15)?, row.try_get(16)?);
        group.is_awaited |= row.try_get::<Option<bool>, _>(17)? == Some(true);
        group.theirs.push(Theirs {
            number,
            kind,
            state,
            reference,
            alias,
            charge_reference,
            message,
            named_order,
            money,
            refunded,
            at,
        });
    }
    Ok(())
}

/// A capture began with its hold.
fn finished(mut group: Group) -> Group {
    for place in 0..group.ours.len() {
        let is_its_hold =
            |hold: &&Ours| Some(hold.id) == group.ours[place].parent_id && !group.ours[place].kind.returns_money();
        if let Some(began_at) = group.ours.iter().find(is_its_hold).map(|hold| hold.began_at) {
            group.ours[place].began_at = began_at;
        }
    }
    group
}
