use super::Snapshot;
use crate::access::{Caller, Permission};
use crate::listing::{Filter, Page};
use crate::reconciliation::{self, DifferenceView, ProviderView, Run, store};
use crate::{Desk, Result, payment};
use std::collections::BTreeMap;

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

/// Those in the config or, for a command that was given none, those that have taken payments lately.
pub async fn providers(desk: &Desk, caller: &Caller) -> Result<Vec<ProviderView>> {
    let mut at = Snapshot::take(desk, caller, Permission::Read).await?;
    let config = desk.config.load_full();
    let configured = config.providers.iter().map(|(name, provider)| {
        (name.clone(), provider.can_be_asked_for_its_record().then_some(provider.reconcile_every.as_secs()))
    });
    let mut providers: BTreeMap<_, _> = configured.collect();
    if providers.is_empty() {
        providers.extend(payment::store::recent_providers(&mut at.db).await?.into_iter().map(|name| (name, None)));
    }
    Ok(providers
        .into_iter()
        .map(|(id, reconciled_every_seconds)| ProviderView { id, reconciled_every_seconds })
        .collect())
}
