use super::Snapshot;
use crate::access::{Caller, Permission};
use crate::listing::{Filter, Page};
use crate::standing::sources::all;
use crate::view::SourceView;
use crate::{Desk, Problem, Result};

pub async fn sources(desk: &Desk, caller: &Caller, filter: &Filter) -> Result<Page<SourceView>> {
    filter.page_of_all(all(desk, &mut Snapshot::take(desk, caller, Permission::Read).await?.db).await?)
}

pub async fn source(desk: &Desk, caller: &Caller, id: &str) -> Result<SourceView> {
    let all = all(desk, &mut Snapshot::take(desk, caller, Permission::Read).await?.db).await?;
    all.into_iter().find(|source| source.id == id).ok_or_else(|| Problem::not_found("source", id))
}
