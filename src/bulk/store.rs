use super::course::Course;
use super::selection::Member;
use super::{BulkId, BulkState, BulkVerb, ItemState, Items};
use crate::access::Caller;
use crate::db::{Connection, column, from_json, to_json};
use crate::listing::{self, Filter, Page};
use crate::order::OrderId;
use crate::personal::Personal;
use crate::{DateTime, Problem, Result};
use uuid::Uuid;

#[derive(Clone, Debug)]
pub struct Plan {
    pub action: BulkVerb,
    pub items: Items,
    pub title: String,
    /// As they were when they confirmed it. Each item is acted on in their name.
    pub caller: Caller,
    pub reason: Personal,
}

#[derive(Clone, Debug)]
pub struct StoredBulk {
    pub id: BulkId,
    pub plan: Plan,
    pub course: Course,
    pub started_at: DateTime,
    pub ended_at: Option<DateTime>,
}

#[derive(Clone, Debug)]
pub struct Item {
    pub place: i32,
    pub target: Uuid,
    pub version: i64,
    pub order_id: Option<OrderId>,
    pub state: ItemState,
    pub why: Option<String>,
    pub sent_at: Option<DateTime>,
    pub mark: i64,
    pub was_forward: bool,
}

/// Sets are frozen one at a time, so that no item gets into two.
pub async fn take_turn(db: &mut Connection) -> Result<()> {
    sqlx::query!("select from pg_advisory_xact_lock(hashtext('sagadesk.bulk_items'))").execute(db).await?;
    Ok(())
}

pub async fn insert(
    db: &mut Connection,
    plan: &Plan,
    course: &Course,
    members: &[Member],
    now: DateTime,
) -> Result<BulkId> {
    let query = sqlx::query_scalar!(
        r#"insert into sagadesk.bulk_actions (action, items, title, state, course, is_busy, caller, reason, started_at)
           values ($1, $2, $3, $4, $5::text::jsonb, true, $6::text::jsonb, convert_from($7, 'utf8'), $8)
           returning id as "id: BulkId""#,
        plan.action as _,
        plan.items as _,
        plan.title,
        course.state as _,
        to_json(course)?,
        to_json(&plan.caller)?,
        plan.reason as _,
        now,
    );
    let id = query.fetch_one(&mut *db).await?;
    // In parts, each well within a statement's time.
    for (part, members) in (0..).step_by(20_000).zip(members.chunks(20_000)) {
        let query = sqlx::query!(
            "insert into sagadesk.bulk_items (bulk_id, place, target, version, order_id, state)
             select $1, $2::integer + place, target, version, order_id, 'waiting'
             from unnest($3::uuid[], $4::bigint[], $5::text[]) with ordinality as new (target, version, order_id, place)",
            id as _,
            part,
            column(members, |member| member.target) as _,
            column(members, |member| member.version) as _,
            column(members, |member| &member.order_id) as _,
        );
        query.execute(&mut *db).await?;
    }
    Ok(id)
}

/// Newest first.
async fn find(db: &mut Connection, ids: &[BulkId]) -> Result<Vec<StoredBulk>> {
    let query = sqlx::query!(
        r#"select id as "id: BulkId", action as "action: BulkVerb", items as "items: Items", title,
                  course::text as "course!", caller::text as "caller!", reason as "reason: Personal",
                  started_at, ended_at
           from sagadesk.bulk_actions where id = any($1) order by id desc"#,
        ids as _,
    );
    let runs = query.fetch_all(db).await?.into_iter().map(|row| {
        let (action, items, caller) = (row.action, row.items, from_json(&row.caller)?);
        let (plan, course) =
            (Plan { action, items, title: row.title, caller, reason: row.reason }, from_json(&row.course)?);
        Ok(StoredBulk { id: row.id, plan, course, started_at: row.started_at, ended_at: row.ended_at })
    });
    runs.collect()
}

pub async fn get(db: &mut Connection, id: BulkId) -> Result<StoredBulk> {
    find(db, &[id]).await?.pop().ok_or_else(|| Problem::not_found("bulk action", id))
}

pub async fn lock(db: &mut Connection, id: BulkId) -> Result<StoredBulk> {
    sqlx::query!("select from sagadesk.bulk_actions where id = $1 for update", id as _).execute(&mut *db).await?;
    get(db, id).await
}

/// `None` while another instance takes its turn.
pub async fn try_lock(db: &mut Connection, id: BulkId) -> Result<Option<StoredBulk>> {
    let query = sqlx::query!("select from sagadesk.bulk_actions where id = $1 for update skip locked", id as _);
    Ok(if query.fetch_optional(&mut *db).await?.is_some() { find(db, &[id]).await?.pop() } else { None })
}

pub async fn busy(db: &mut Connection) -> Result<Vec<BulkId>> {
    let query =
        sqlx::query_scalar!(r#"select id as "id: BulkId" from sagadesk.bulk_actions where is_busy order by id"#);
    Ok(query.fetch_all(db).await?)
}

/// Newest first. `open` is every state in which it still holds its set.
pub async fn list(db: &mut Connection, filter: &Filter) -> Result<Page<StoredBulk>> {
    let states = Vec::from_iter(BulkState::ALL.iter().map(AsRef::as_ref).chain(["open"]));
    let query = sqlx::query_scalar!(
        r#"select id as "id: BulkId" from sagadesk.bulk_actions
           where ($1::text is null or state = $1 or $1 = 'open' and ended_at is null) and ($2::bigint is null or id < $2)
           order by id desc limit $3"#,
        listing::one_of("state", &filter.state, &states)?,
        filter.after::<BulkId>()? as _,
        filter.rows()?,
    );
    let ids = query.fetch_all(&mut *db).await?;
    filter.page(find(db, &ids).await?, |run| run.id)
}

/// One that has ended frees the rest of its set.
pub async fn update(db: &mut Connection, id: BulkId, course: &Course, now: DateTime) -> Result<()> {
    let query = sqlx::query!(
        "with freed as (
             update sagadesk.bulk_items set state = 'freed' where bulk_id = $1 and state = 'waiting' and $5)
         update sagadesk.bulk_actions
         set state = $2, course = $3::text::jsonb, is_busy = $4,
             ended_at = coalesce(ended_at, case when $5 then $6::timestamptz end) where id = $1",
        id as _,
        course.state as _,
        to_json(course)?,
        course.is_busy(),
        course.state.has_ended(),
        now,
    );
    query.execute(db).await?;
    Ok(())
}

/// In their order.
pub async fn items(
    db: &mut Connection,
    id: BulkId,
    state: Option<ItemState>,
    after: i32,
    most: i64,
) -> Result<Vec<Item>> {
    let query = sqlx::query_as!(
        Item,
        r#"select place as "place!", target as "target!", version as "version!", order_id as "order_id: _",
                  state as "state!: _", why, sent_at, mark as "mark!", was_forward as "was_forward!"
           from unnest($2::text[]) wanted, lateral (
               select * from sagadesk.bulk_items where bulk_id = $1 and state = wanted and place > $3
               order by place limit $4) own
           order by place limit $4"#,
        id as _,
        state.as_ref().map_or(ItemState::ALL, std::slice::from_ref) as _,
        after,
        most,
    );
    Ok(query.fetch_all(db).await?)
}

/// They were all in the state `from`.
pub async fn move_items(db: &mut Connection, id: BulkId, from: ItemState, items: &[Item]) -> Result<()> {
    if items.is_empty() {
        return Ok(());
    }
    let query = sqlx::query!(
        "update sagadesk.bulk_items own
         set state = new.state, why = new.why, sent_at = new.sent_at, mark = new.mark, was_forward = new.was_forward
         from unnest($3::integer[], $4::text[], $5::text[], $6::timestamptz[], $7::bigint[], $8::boolean[])
             as new (place, state, why, sent_at, mark, was_forward),
             lateral (select ctid from sagadesk.bulk_items where bulk_id = $1 and state = $2 and place = new.place offset 0) found
         where own.ctid = found.ctid",
        id as _,
        from as _,
        column(items, |item| item.place) as _,
        column(items, |item| item.state) as _,
        column(items, |item| &item.why) as _,
        column(items, |item| item.sent_at) as _,
        column(items, |item| item.mark) as _,
        column(items, |item| item.was_forward) as _,
    );
    query.execute(db).await?;
    Ok(())
}
