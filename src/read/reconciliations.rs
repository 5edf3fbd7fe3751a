use super::Snapshot;
use crate::access::{Caller, Permission};
use crate::listing::{Filter, Page};
use crate::reconciliation::{self, DifferenceView, ProviderView, Run, store};
use crate::{Desk, Result};

pub async fn reconciliations(desk: &Desk, caller: &Caller, filter: &Filter) -> Result<Page<Run>> {
    store::list(&mut Snapshot::take(desk, caller, Permission::Read).await?.db, None, filter).await
}

pub async fn reconciliation(desk: &Desk, caller: &Caller, id: &str) -> Result<Run> {
    store::get(&mut Snapshot::take(desk, caller, Permission::Read).await?.db, id.parse()?).await
}

pub async fn differences(desk: &Desk, caller: &Caller, id: &str, filter: &Filter) -> Result<Page<DifferenceView>> {
    let mut at = Snapshot::take(desk, caller, Permission::Read).await?;
    let run = store::get(&mut at.db, id.parse()?).await?.id;
    reconciliation::differences::of_run(&mut at.db, run, filter).await
}

pub async fn providers(desk: &Desk, caller: &Caller) -> Result<Vec<ProviderView>> {
    crate::standing::providers::all(desk, &mut Snapshot::take(desk, caller, Permission::Read).await?.db).await
}
