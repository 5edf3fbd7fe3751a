use super::{CaseId, CaseKind, CaseState, Resolution};
use crate::db::Connection;
use crate::listing::{self, Filter, Page};
use crate::order::OrderId;
use crate::personal::Personal;
use crate::saga::SagaId;
use crate::{DateTime, Problem, Result};

#[derive(Clone, Debug)]
pub struct StoredCase {
    pub id: CaseId,
    pub order_id: Option<OrderId>,
    pub saga_id: Option<SagaId>,
    pub step: Option<i16>,
    pub kind: CaseKind,
    pub title: Personal,
    pub owner: Option<String>,
    pub ticket_url: Option<String>,
    pub version: i64,
    pub opened_at: DateTime,
    pub opened_by: Option<String>,
    pub resolution: Option<Resolution>,
    pub resolved_at: Option<DateTime>,
    pub resolved_by: Option<String>,
}

impl StoredCase {
    /// The timeline that holds its notes.
    pub fn timeline(&self) -> OrderId {
        self.order_id.clone().unwrap_or_else(|| OrderId::standing_in_for(self.id))
    }
}

/// What a case is about. A saga has at most one open case of each kind for each step.
#[derive(Clone, Debug)]
pub struct Matter {
    pub order_id: OrderId,
    pub step: Option<(SagaId, usize)>,
    pub kind: CaseKind,
}

/// `None` if the matter has an open case already.
pub async fn open(
    db: &mut Connection,
    matter: &Matter,
    title: &str,
    by: Option<&str>,
    now: DateTime,
) -> Result<Option<CaseId>> {
    Ok(sqlx::query_scalar!(
        r#"insert into sagadesk.cases (order_id, saga_id, step, kind, title, opened_by, opened_at)
           values ($1, $2, $3, $4, $5, $6, $7) on conflict do nothing returning id as "id: CaseId""#,
        matter.order_id as _,
        matter.step.map(|(saga, _)| saga) as _,
        matter.step.map(|(_, step)| step as i16),
        matter.kind as _,
        title,
        by,
        now,
    )
    .fetch_optional(db)
    .await?)
}

pub async fn open_about(db: &mut Connection, matter: &Matter) -> Result<Option<CaseId>> {
    Ok(sqlx::query_scalar!(
        r#"select id as "id: CaseId" from sagadesk.cases
           where saga_id = $1 and step = $2 and kind = $3 and resolution is null"#,
        matter.step.map(|(saga, _)| saga) as _,
        matter.step.map(|(_, step)| step as i16),
        matter.kind as _,
    )
    .fetch_optional(db)
    .await?)
}

pub async fn resolve(
    db: &mut Connection,
    id: CaseId,
    resolution: Resolution,
    by: Option<&str>,
    now: DateTime,
) -> Result<()> {
    sqlx::query!(
        "update sagadesk.cases set resolution = $2, resolved_by = $3, resolved_at = $4, version = version + 1
         where id = $1",
        id as _,
        resolution as _,
        by,
        now,
    )
    .execute(db)
    .await?;
    Ok(())
}

pub async fn assign(db: &mut Connection, id: CaseId, owner: Option<&str>, ticket_url: Option<&str>) -> Result<()> {
    sqlx::query!(
        "update sagadesk.cases set owner = $2, ticket_url = $3, version = version + 1 where id = $1",
        id as _,
        owner,
        ticket_url,
    )
    .execute(db)
    .await?;
    Ok(())
}

pub async fn lock(db: &mut Connection, id: CaseId) -> Result<()> {
    sqlx::query!("select id from sagadesk.cases where id = $1 for update", id as _).fetch_optional(db).await?;
    Ok(())
}

async fn find(db: &mut Connection, ids: &[CaseId], order: Option<&OrderId>) -> Result<Vec<StoredCase>> {
    Ok(sqlx::query_as!(
        StoredCase,
        r#"select id as "id: _", order_id as "order_id: _", saga_id as "saga_id: _", step, kind as "kind: _",
                  title as "title: _", owner, ticket_url, version, opened_at, opened_by,
                  resolution as "resolution: _", resolved_at, resolved_by
           from sagadesk.cases where id = any($1) or order_id = $2 order by id desc"#,
        ids as _,
        order as _,
    )
    .fetch_all(db)
    .await?)
}

pub async fn get(db: &mut Connection, id: CaseId) -> Result<StoredCase> {
    find(db, &[id], None).await?.pop().ok_or_else(|| Problem::not_found("case", id))
}

pub async fn of_order(db: &mut Connection, order: &OrderId) -> Result<Vec<StoredCase>> {
    find(db, &[], Some(order)).await
}

/// Newest first.
pub async fn list(db: &mut Connection, filter: &Filter) -> Result<Page<StoredCase>> {
    let ids = sqlx::query_scalar!(
        r#"select id as "id: CaseId" from sagadesk.cases
           where ($1::text is null or $1 = 'open' and resolution is null or $1 = 'resolved' and resolution is not null)
             and ($2::text is null or order_id = $2) and ($3::text is null or owner = $3)
             and ($4::bigint is null or id < $4) and ($6::text is null or kind = $6)
             and ($7::text is null or owner = $7 or opened_by = $7)
           order by id desc limit $5"#,
        filter.state_or(CaseState::Open, CaseState::ALL)? as _,
        filter.order_id()? as _,
        listing::text("owner", &filter.owner)?,
        filter.after::<CaseId>()? as _,
        filter.rows()?,
        listing::one_of("kind", &filter.kind, CaseKind::ALL)? as _,
        listing::text("actor", &filter.actor)?,
    )
    .fetch_all(&mut *db)
    .await?;
    filter.page(find(db, &ids, None).await?, |case| case.id)
}

pub async fn count_open(db: &mut Connection) -> Result<i64> {
    let query = sqlx::query_scalar!(r#"select count(*) as "open!" from sagadesk.cases where resolution is null"#);
    Ok(query.fetch_one(db).await?)
}
