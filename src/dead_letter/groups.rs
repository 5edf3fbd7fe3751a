//! The open dead letters, by cause. A group's id comes from its cause, so it has the same owner and notes if it returns.

use super::{DeadLetterState, Group};
use crate::db::{Connection, column};
use crate::listing::{self, Filter, Page};
use crate::message::MessageId;
use crate::money::{Currency, Money};
use crate::personal::{Personal, Sight};
use crate::{DateTime, Problem, Result};
use chrono::TimeDelta;

const TREND_BARS: i32 = 24;

struct Size {
    id: String,
    dead_letters: i64,
    orders: i64,
    worth: crate::money::Totals,
    since: DateTime,
}

/// Most dead letters first.
pub async fn list(db: &mut Connection, filter: &Filter, now: DateTime) -> Result<Page<Group>> {
    let admitted = admitted_by(db, filter, &[DeadLetterState::Open]).await?;
    let rows = sqlx::query!(
        r#"select group_id, currency as "currency?: Currency", sum(letters)::bigint as "dead_letters!",
                  count(order_id) as "orders!", sum(amount)::bigint as amount, min(since) as "since!"
           from (select group_id, order_id, count(*) as letters, min(died_at) as since from sagadesk.dead_letters
                 where state = 'open' and ($1::text[] is null or group_id = any($1)) group by 1, 2) own
           left join sagadesk.orders on orders.id = order_id
           group by 1, 2 order by 1"#,
        admitted.as_deref(),
    );
    let rows = rows.fetch_all(&mut *db).await?;
    let mut sizes = Vec::from_iter(rows.chunk_by(|one, next| one.group_id == next.group_id).map(|rows| Size {
        id: rows[0].group_id.clone(),
        dead_letters: rows.iter().map(|row| row.dead_letters).sum(),
        orders: rows.iter().map(|row| row.orders).sum(),
        worth: rows.iter().filter_map(|row| Money::from_columns(row.amount, row.currency)).collect(),
        since: rows.iter().fold(rows[0].since, |earliest, row| earliest.min(row.since)),
    }));
    sizes.sort_by_key(|size| std::cmp::Reverse(size.dead_letters));
    let Page { items, next } = filter.page_of_all(sizes)?;
    Ok(Page { items: described(db, items, now).await?, next })
}

async fn described(db: &mut Connection, sizes: Vec<Size>, now: DateTime) -> Result<Vec<Group>> {
    let trend_from = |size: &Size| size.since.min(now - TimeDelta::minutes(TREND_BARS.into()));
    let rows = sqlx::query!(
        r#"select message_id as "sample: MessageId", route, type as message_type, service, cause, died_at,
                  detail as "detail: Personal", (select owner from sagadesk.group_owners where group_id = asked.id),
                  array(select coalesce(letters, 0) from generate_series(0, $4 - 1) bar left join (
                            select least(floor(date_part('epoch', died_at - start) / width)::integer, $4 - 1) as own,
                                   count(*) as letters
                            from sagadesk.dead_letters where group_id = asked.id and state = 'open' group by 1
                        ) counted on own = bar order by bar) as "trend!"
           from unnest($1::text[], $2::timestamptz[]) with ordinality as asked (id, start, place),
                lateral (select date_part('epoch', $3::timestamptz - start) / $4::integer as width) bars,
                lateral (select * from sagadesk.dead_letters where group_id = asked.id and state = 'open'
                         order by died_at desc limit 1) latest
           join sagadesk.messages on messages.id = message_id order by place"#,
        column(&sizes, |size| &size.id) as _,
        column(&sizes, trend_from) as _,
        now,
        TREND_BARS,
    );
    let groups = sizes.into_iter().zip(rows.fetch_all(db).await?).map(|(size, row)| Group {
        trend_from: trend_from(&size),
        id: size.id,
        route: row.route,
        message_type: row.message_type,
        service: row.service,
        error: row.detail.as_ref().and_then(Personal::cause).filter(|error| *error != row.cause),
        cause: row.cause,
        dead_letters: size.dead_letters,
        orders: size.orders,
        worth: size.worth,
        since: size.since,
        last_at: row.died_at,
        trend: row.trend,
        sample: row.sample,
        sample_detail: row.detail.and_then(|detail| detail.show_explanation(Sight::Masked)),
        owner: row.owner,
    });
    Ok(groups.collect())
}

/// The groups that a filter's `group`, `route` and `service` leave, if it has any of them. It hops along the index from
/// one to the next.
pub async fn admitted_by(
    db: &mut Connection,
    filter: &Filter,
    states: &[DeadLetterState],
) -> Result<Option<Vec<String>>> {
    let (route, service) = (listing::text("route", &filter.route)?, listing::text("service", &filter.service)?);
    let group = listing::text("group", &filter.group)?;
    if route.or(service).is_none() {
        return Ok(group.map(|id| vec![id.to_owned()]));
    }
    let query = sqlx::query_scalar!(
        r#"with recursive samples as (
               select first.* from unnest($3::text[]) wanted, lateral (
                   select state, group_id, message_id from sagadesk.dead_letters
                   where state = wanted order by group_id limit 1) first
               union all
               select next.* from samples, lateral (
                   select state, group_id, message_id from sagadesk.dead_letters
                   where state = samples.state and group_id > samples.group_id order by group_id limit 1) next)
           select distinct group_id as "id!" from samples join sagadesk.messages on id = message_id
           where ($1::text is null or route = $1) and ($2::text is null or service = $2)
             and ($4::text is null or group_id = $4)"#,
        route,
        service,
        states as _,
        group,
    );
    Ok(Some(query.fetch_all(db).await?))
}

/// The type of its messages and its owner, if it has an open dead letter.
pub async fn heading(db: &mut Connection, id: &str) -> Result<(String, Option<String>)> {
    crate::problem::check_line("id", id, 100)?;
    let query = sqlx::query!(
        "select type as message_type, (select owner from sagadesk.group_owners where group_id = $1)
         from sagadesk.dead_letters join sagadesk.messages on id = message_id
         where group_id = $1 and state = 'open' limit 1",
        id,
    );
    let found = query.fetch_optional(db).await?.map(|row| (row.message_type, row.owner));
    found.ok_or_else(|| Problem::not_found("group of open dead letters", id))
}

pub async fn assign(db: &mut Connection, id: &str, owner: Option<&str>) -> Result<()> {
    sqlx::query!(
        "with released as (delete from sagadesk.group_owners where group_id = $1 and $2::text is null)
         insert into sagadesk.group_owners (group_id, owner) select $1, $2 where $2 is not null
         on conflict (group_id) do update set owner = $2",
        id,
        owner,
    )
    .execute(db)
    .await?;
    Ok(())
}
