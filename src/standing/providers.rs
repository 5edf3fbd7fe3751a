use crate::db::Connection;
use crate::reconciliation::ProviderView;
use crate::{Desk, Result, payment};
use std::collections::BTreeMap;

/// Those in the config or, for a command that was given none, those that have taken payments lately.
pub async fn all(desk: &Desk, db: &mut Connection) -> Result<Vec<ProviderView>> {
    let config = desk.config.load_full();
    let configured = config.providers.iter().map(|(name, provider)| {
        (name.clone(), provider.can_be_asked_for_its_record().then_some(provider.reconcile_every.as_secs()))
    });
    let mut providers: BTreeMap<_, _> = configured.collect();
    if providers.is_empty() {
        providers.extend(payment::store::recent_providers(db).await?.into_iter().map(|name| (name, None)));
    }
    Ok(providers
        .into_iter()
        .map(|(id, reconciled_every_seconds)| ProviderView { id, reconciled_every_seconds })
        .collect())
}
